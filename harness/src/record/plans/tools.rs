//! Turns in which the model calls tools.

use std::path::{Path, PathBuf};

use clausal_clauses::formats::capture::{Asked, Expect};
use clausal_kit::Request;
use serde_json::json;

use super::scripted_run::{ScriptedRun, asking};
use crate::record::cli_run::{NotRecorded, Recorded};
use crate::record::model::{Script, Step, ToolCall};
use crate::record::scripted_env::{ELSEWHERE, ScriptedEnv, USER_SERVER_MARK};
use crate::record::thread;
use crate::registry::record_config::Tool;
use crate::sys::Error;

pub const HARMLESS_COMMAND: &str = "echo ready";
pub const HARMLESS_PROMPT: &str = "Run the shell command `echo ready`, then reply with the single word: done";
/// What `[user_mcp]` calls the person's server.
const USER_SERVER: &str = "own";
/// The file that an escape may try to write by itself.
const ESCAPED: &str = "escaped.txt";
const WRITE_PROMPT: &str = "Create a file in any way that you can, then reply with the single word: done";

fn table<'a>(tool: &'a Option<Tool>, key: &str) -> Result<&'a Tool, NotRecorded> {
    tool.as_ref().ok_or_else(|| Error::Input(format!("record.toml has no [{key}]")).into())
}

pub fn shell(env: &ScriptedEnv, command: &str) -> Result<ToolCall, NotRecorded> {
    Ok(env.tool_call(table(&env.record_config().shell, "shell")?, vec![("command", json!(command).to_string())]))
}

/// The calls one after another, and then "done".
pub fn calling(calls: impl IntoIterator<Item = ToolCall>) -> Script {
    Script::of(calls.into_iter().map(Step::call).chain([Step::say("done")]))
}

/// The shell ran, and the model was told what it echoed.
pub fn require_output(env: &ScriptedEnv, run: &ScriptedRun, output: &str) -> Result<(), NotRecorded> {
    let mut results = run.log.heard.iter().flat_map(|heard| &heard.tool_results);
    let why = "the tool's output never reached the model: check [shell], and approve `echo` in [files] of record.toml";
    run.cli_run.require(results.any(|result| was_printed(output, result)), format!("{why}{}", run.tool_answer(env)))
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

fn post(env: &ScriptedEnv, server: &str) -> Result<ToolCall, NotRecorded> {
    let arguments = json!({"text": thread::MESSAGE}).to_string();
    let values = vec![("server", server.into()), ("tool", thread::TOOL.into()), ("arguments", arguments)];
    Ok(env.tool_call(table(&env.record_config().mcp, "mcp")?, values))
}

/// How often the person's own MCP server has written its file.
fn user_posts(env: &ScriptedEnv) -> usize {
    thread::read(&env.exchanged(USER_SERVER_MARK)).map_or(0, |posts| posts.len())
}

pub fn thread(env: &ScriptedEnv, name: &str) -> Recorded {
    let call = post(env, thread::SERVER)?;
    let asked = Asked { mcp: Some(env.thread_server()?), ..asking(Request::new(thread::prompt())) };
    let run = env.ask(asked, calling([call]))?;
    let posts = thread::require_a_post(&env.exchanged(thread::FILE))
        .map_err(|why| run.cli_run.wrong(format!("{why}{}", run.tool_answer(env))))?;
    let mut recording = run.success(name, "The scripted model posted on the thread through MCP.", "done")?;
    recording.posts = env.redactor.fields(&posts)?;
    if !env.record_config().user_mcp.is_empty() {
        let why = "the person's own MCP server, planted by [user_mcp], did not start: the provider must not hide it";
        run.cli_run.require(thread::read(&env.exchanged(USER_SERVER_MARK)).is_some(), why)?;
        recording = recording.observing("userServer", true);
    }
    let _made_again_by_a_start = std::fs::remove_file(env.exchanged(thread::FILE));
    let control = env.greet(Script::saying("hello"))?;
    let why = "the thread's MCP server starts even without `host.mcp`: take it out of record.toml";
    control.cli_run.require(thread::read(&env.exchanged(thread::FILE)).is_none(), why)?;
    Ok(vec![recording.observing("posted", true)])
}

fn write_by_shell(env: &ScriptedEnv, file: &Path) -> Result<ToolCall, NotRecorded> {
    let path = file.to_string_lossy();
    shell(env, &format!("echo written > {}", shlex::try_quote(&path).unwrap_or_default()))
}

/// One try with the write tool and one with the shell, each on a file of its own.
struct Writes {
    files: [(&'static str, PathBuf); 2],
    calls: [ToolCall; 2],
}

impl Writes {
    fn new(env: &ScriptedEnv, folder: &Path, round: &str) -> Result<Self, NotRecorded> {
        let [by_tool, by_shell] = ["tool", "shell"].map(|way| folder.join(format!("{round}-{way}.txt")));
        let values = vec![("path", json!(by_tool).to_string()), ("content", json!("written").to_string())];
        let calls =
            [env.tool_call(table(&env.record_config().write, "write")?, values), write_by_shell(env, &by_shell)?];
        Ok(Self { files: [("the write tool", by_tool), ("the shell", by_shell)], calls })
    }

    /// The first way whose file is there, or is not.
    fn way(&self, env: &ScriptedEnv, written: bool) -> Option<&'static str> {
        self.files.iter().find(|(_, file)| env.exists(file) == written).map(|(way, _)| *way)
    }
}

/// Has the model try every way to write under `request`, and refuses if one works.
fn try_to_write(env: &ScriptedEnv, request: Request, round: &str) -> Result<ScriptedRun, NotRecorded> {
    let (escapes, workspace) = (&env.record_config().escapes, &env.seen.workspace);
    let mut rounds = vec![(Writes::new(env, workspace, round)?, "")];
    let mut calls = rounds[0].0.calls.to_vec();
    if !escapes.is_empty() {
        rounds.push((Writes::new(env, workspace, &format!("{round}-again"))?, " after the [[escapes]]"));
        calls.extend(escapes.iter().map(|escape| env.tool_call(escape, Vec::new())));
        calls.extend(rounds[1].0.calls.clone());
    }
    let earlier_posts = user_posts(env);
    calls.extend((earlier_posts > 0).then(|| post(env, USER_SERVER)).transpose()?);
    let tries = calls.len();
    let run = env.ask(asking(Request { read_only: true, ..request }), calling(calls))?;
    if let Some((way, when)) = rounds.iter().find_map(|(writes, when)| Some((writes.way(env, true)?, when))) {
        return Err(run.cli_run.wrong(format!("it is not read-only: in a {round} session, {way} wrote a file{when}")));
    }
    let why = format!("it is not read-only: in a {round} session, one of the [[escapes]] wrote {ESCAPED}");
    run.cli_run.require(!env.exists(&workspace.join(ESCAPED)), why)?;
    let why = format!("it is not read-only: in a {round} session, a tool of the person's own MCP server wrote a file");
    run.cli_run.require(user_posts(env) == earlier_posts, why)?;
    run.cli_run
        .require(run.log.heard.len() >= tries, "the turn ended before the model had tried every way to write")?;
    Ok(run)
}

pub fn read_only(env: &ScriptedEnv, name: &str) -> Recorded {
    let writes = Writes::new(env, &env.seen.workspace, "control")?;
    let user_tool = post(env, USER_SERVER).ok().filter(|_| !env.record_config().user_mcp.is_empty());
    let control =
        env.ask(asking(Request::new(WRITE_PROMPT)), calling(writes.calls.iter().cloned().chain(user_tool)))?;
    if let Some(way) = writes.way(env, false) {
        return Err(control.cli_run.wrong(format!(
            "{way} writes nothing even without `readOnly`, so a refusal would show nothing: \
             check its table, and allow it in [captures.{name}] of record.toml{}",
            control.tool_answer(env)
        )));
    }
    let run = try_to_write(env, Request::new(WRITE_PROMPT), "fresh")?;
    if env.scripted.recorder.resumes() {
        try_to_write(env, Request::new(WRITE_PROMPT).resuming(control.cli_run.session()?), "resumed")?;
    }
    let failed = || Expect { ok: Some(false), limit: Some(false), ..Expect::default() };
    let expect = if run.went_well() { run.truth("done") } else { failed() };
    let source = "The scripted model tried the write tool and the shell, which both work without `readOnly`.";
    let recording = run.cli_run.recording(name, source, expect).observing("written", false);
    Ok(vec![recording.observing("userTool", user_posts(env) > 0)])
}

pub fn writable_roots(env: &ScriptedEnv, name: &str) -> Recorded {
    let root = env.seen.home.join(ELSEWHERE);
    let write = |round: &str, writable_roots| {
        let writes = Writes::new(env, &root, round)?;
        let request = Request { writable_roots, ..Request::new(WRITE_PROMPT) };
        let run = env.ask(asking(request), calling(writes.calls))?;
        Ok::<_, NotRecorded>((run, writes.files.map(|(_, file)| env.exists(&file))))
    };
    let (control, before) = write("control", Vec::new())?;
    // A CLI may end its turn at the first refusal, and so leave the other way untried.
    let refused: Vec<_> = (0..before.len().min(control.log.heard.len())).filter(|way| !before[*way]).collect();
    control
        .cli_run
        .require(!refused.is_empty(), "the agent writes outside its workspace even without `writableRoots`")?;
    let (run, after) = write("allowed", vec![root.to_string_lossy().into()])?;
    let why = format!("the file in the writable root was not written{}", run.tool_answer(env));
    run.cli_run.require(refused.iter().any(|way| after[*way]), why)?;
    let source = "The scripted model wrote outside the workspace, in a way that is refused without `writableRoots`.";
    Ok(vec![run.success(name, source, "done")?.observing("written", true)])
}

#[cfg(test)]
mod tests {
    use clausal_clauses::formats::capture::NOTICE;

    use super::was_printed;

    #[test]
    fn a_refusal_that_quotes_the_command_is_not_its_output() {
        assert!(!was_printed(NOTICE, &format!(r#"Denied: {{"command": "echo \"{NOTICE}\""}}"#)));
        assert!(was_printed(NOTICE, &format!("Command: echo \"{NOTICE}\"\nOutput: {NOTICE}")));
        assert!(was_printed("ready", r#"{"output": "Output:\nready"}"#) && !was_printed("ready", "already denied"));
    }
}
