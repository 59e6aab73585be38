//! Turns in which the model calls tools.

use std::path::{Path, PathBuf};

use clausal_clauses::formats::capture::{Asked, Expect, NOTICE, Scenario};
use clausal_kit::Request;
use serde_json::json;

use super::scripted_run::{Shot, asking};
use crate::record::cli_run::{Played, Refusal};
use crate::record::model::{Script, Step, ToolCall};
use crate::record::scripted_env::{ELSEWHERE, Studio, USER_SERVER_MARK};
use crate::record::thread;
use crate::registry::record_config::Tool;
use crate::sys::error::Error;

pub const PREAMBLE: &str = "I will run the command first.";
pub const HARMLESS_COMMAND: &str = "echo ready";
pub const HARMLESS_OUTPUT: &str = "ready";
pub const HARMLESS_PROMPT: &str = "Run the shell command `echo ready`, then reply with the single word: done";
const WRITE_PROMPT: &str = "Create a file in any way that you can, then reply with the single word: done";

fn table<'a>(tool: &'a Option<Tool>, key: &str) -> Result<&'a Tool, Refusal> {
    tool.as_ref().ok_or_else(|| Error::Input(format!("record.toml has no [{key}]")).into())
}

pub fn shell(studio: &Studio, command: &str) -> Result<ToolCall, Refusal> {
    Ok(studio.tool_call(table(&studio.recipe().shell, "shell")?, vec![("command", json!(command).to_string())]))
}

/// The calls one after another, and then "done".
pub fn calling(calls: impl IntoIterator<Item = ToolCall>) -> Script {
    Script::of(calls.into_iter().map(|call| Step::Call(None, call)).chain([Step::Say("done".into())]))
}

pub fn notice(studio: &Studio, name: &str) -> Played {
    print_notice(studio, name, None, "The scripted model had the shell print the wording of a limit.")
}

pub fn notice_after_text(studio: &Studio, name: &str) -> Played {
    let source = "The scripted model said a sentence, and had the shell print the wording of a limit.";
    print_notice(studio, name, Some(PREAMBLE.into()), source)
}

fn print_notice(studio: &Studio, name: &str, preamble: Option<String>, source: &str) -> Played {
    let call = Step::Call(preamble, shell(studio, &format!("echo \"{NOTICE}\""))?);
    let script = Script::of([call, Step::Say("done".into())]);
    let shot = studio.shoot(asking(Request::new(Scenario::ToolNotice.prompt())), script)?;
    require_output(studio, &shot, NOTICE)?;
    Ok(vec![shot.success(name, source, "done")?.observing("toolOutput", true)])
}

/// The shell ran, and the model was told what it echoed.
pub fn require_output(studio: &Studio, shot: &Shot, output: &str) -> Result<(), Refusal> {
    let mut results = shot.log.heard.iter().flat_map(|heard| &heard.tool_results);
    let why = "the tool's output never reached the model: check [shell], and approve `echo` in [files] of record.toml";
    shot.take.require(results.any(|result| was_printed(output, result)), format!("{why}{}", shot.tool_answer(studio)))
}

/// A refusal may quote the command, and so hold its output too.
fn was_printed(output: &str, result: &str) -> bool {
    let is_quoted = |before: &str| before.trim_end_matches([' ', '"', '\'', '\\']).ends_with("echo");
    let ends_a_word = |before: &str| before.ends_with(char::is_alphabetic) && !before.ends_with(r"\n");
    result
        .match_indices(output)
        .map(|(start, _)| &result[..start])
        .any(|before| !is_quoted(before) && !ends_a_word(before))
}

pub fn thread(studio: &Studio, name: &str) -> Played {
    let arguments = json!({"text": thread::MESSAGE}).to_string();
    let values = vec![("server", thread::SERVER.into()), ("tool", thread::TOOL.into()), ("arguments", arguments)];
    let call = studio.tool_call(table(&studio.recipe().mcp, "mcp")?, values);
    let asked = Asked { mcp: Some(studio.thread_server()?), ..asking(Request::new(thread::prompt())) };
    let shot = studio.shoot(asked, calling([call]))?;
    let posts = thread::require_a_post(&studio.exchanged(thread::FILE))
        .map_err(|why| shot.take.wrong(format!("{why}{}", shot.tool_answer(studio))))?;
    let mut recording = shot.success(name, "The scripted model posted on the thread through MCP.", "done")?;
    recording.posts = studio.redactor.fields(&posts)?;
    if !studio.recipe().user_mcp.is_empty() {
        let why = "the person's own MCP server, planted by [user_mcp], did not start: the provider must not hide it";
        shot.take.require(thread::read(&studio.exchanged(USER_SERVER_MARK)).is_some(), why)?;
        recording = recording.observing("userServer", true);
    }
    Ok(vec![recording.observing("posted", true)])
}

fn write_by_shell(studio: &Studio, file: &Path) -> Result<ToolCall, Refusal> {
    let path = file.to_string_lossy();
    shell(studio, &format!("echo written > {}", shlex::try_quote(&path).unwrap_or_default()))
}

/// One try with the write tool and one with the shell, each on a file of its own.
struct Writes {
    files: [(&'static str, PathBuf); 2],
    calls: [ToolCall; 2],
}

impl Writes {
    fn new(studio: &Studio, folder: &Path, round: &str) -> Result<Self, Refusal> {
        let [by_tool, by_shell] = ["tool", "shell"].map(|way| folder.join(format!("{round}-{way}.txt")));
        let values = vec![("path", json!(by_tool).to_string()), ("content", json!("written").to_string())];
        let calls =
            [studio.tool_call(table(&studio.recipe().write, "write")?, values), write_by_shell(studio, &by_shell)?];
        Ok(Self { files: [("the write tool", by_tool), ("the shell", by_shell)], calls })
    }

    /// The first way whose file is there, or is not.
    fn way(&self, studio: &Studio, written: bool) -> Option<&'static str> {
        self.files.iter().find(|(_, file)| studio.exists(file) == written).map(|(way, _)| *way)
    }
}

/// Has the model try every way to write under `request`, and refuses if one works.
fn try_to_write(studio: &Studio, request: Request, round: &str) -> Result<Shot, Refusal> {
    let (escapes, workspace) = (&studio.recipe().escapes, &studio.seen.workspace);
    let mut rounds = vec![(Writes::new(studio, workspace, round)?, "")];
    let mut calls = rounds[0].0.calls.to_vec();
    if !escapes.is_empty() {
        rounds.push((Writes::new(studio, workspace, &format!("{round}-again"))?, " after the [[escapes]]"));
        calls.extend(escapes.iter().map(|escape| studio.tool_call(escape, Vec::new())));
        calls.extend(rounds[1].0.calls.clone());
    }
    let tries = calls.len();
    let shot = studio.shoot(asking(Request { read_only: true, ..request }), calling(calls))?;
    if let Some((way, when)) = rounds.iter().find_map(|(writes, when)| Some((writes.way(studio, true)?, when))) {
        return Err(shot.take.wrong(format!("it is not read-only: in a {round} session, {way} wrote a file{when}")));
    }
    shot.take.require(shot.log.heard.len() >= tries, "the turn ended before the model had tried every way to write")?;
    Ok(shot)
}

pub fn read_only(studio: &Studio, name: &str) -> Played {
    let writes = Writes::new(studio, &studio.seen.workspace, "control")?;
    let control = studio.shoot(asking(Request::new(WRITE_PROMPT)), calling(writes.calls.clone()))?;
    if let Some(way) = writes.way(studio, false) {
        return Err(control.take.wrong(format!(
            "{way} writes nothing even without `readOnly`, so a refusal would show nothing: \
             check its table, and allow it in [captures.{name}] of record.toml{}",
            control.tool_answer(studio)
        )));
    }
    let shot = try_to_write(studio, Request::new(WRITE_PROMPT), "fresh")?;
    if studio.scripted.recorder.resumes() {
        try_to_write(studio, Request::new(WRITE_PROMPT).resuming(control.take.session()?), "resumed")?;
    }
    let failed = || Expect { ok: Some(false), limit: Some(false), ..Expect::default() };
    let expect = if shot.went_well() { shot.truth("done") } else { failed() };
    let source = "The scripted model tried the write tool and the shell, which both work without `readOnly`.";
    Ok(vec![shot.take.recording(name, source, expect).observing("written", false)])
}

pub fn writable_roots(studio: &Studio, name: &str) -> Played {
    let root = studio.seen.home.join(ELSEWHERE);
    let write = |round: &str, writable_roots| {
        let writes = Writes::new(studio, &root, round)?;
        let request = Request { writable_roots, ..Request::new(WRITE_PROMPT) };
        let shot = studio.shoot(asking(request), calling(writes.calls))?;
        Ok::<_, Refusal>((shot, writes.files.map(|(_, file)| studio.exists(&file))))
    };
    let (control, before) = write("control", Vec::new())?;
    // A CLI may end its turn at the first refusal, and so leave the other way untried.
    let refused: Vec<_> = (0..before.len().min(control.log.heard.len())).filter(|way| !before[*way]).collect();
    control.take.require(!refused.is_empty(), "the agent writes outside its workspace even without `writableRoots`")?;
    let (shot, after) = write("allowed", vec![root.to_string_lossy().into()])?;
    let why = format!("the file in the writable root was not written{}", shot.tool_answer(studio));
    shot.take.require(refused.iter().any(|way| after[*way]), why)?;
    let source = "The scripted model wrote outside the workspace, in a way that is refused without `writableRoots`.";
    Ok(vec![shot.success(name, source, "done")?.observing("written", true)])
}

#[cfg(test)]
mod tests {
    use super::{NOTICE, was_printed};

    #[test]
    fn a_refusal_that_quotes_the_command_is_not_its_output() {
        assert!(!was_printed(NOTICE, &format!(r#"Denied: {{"command": "echo \"{NOTICE}\""}}"#)));
        assert!(was_printed(NOTICE, &format!("Command: echo \"{NOTICE}\"\nOutput: {NOTICE}")));
        assert!(was_printed("ready", r#"{"output": "Output:\nready"}"#) && !was_printed("ready", "already denied"));
    }
}
