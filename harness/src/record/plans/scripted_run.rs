//! One scripted call: the run of the CLI, beside what the model heard.

use clausal_clauses::core::text;
use clausal_clauses::formats::capture::{Asked, Expect, ExpectedUsage, HELLO_PROMPT};
use clausal_kit::Request;
use clausal_kit::protocol::Method;

use crate::record::cli_run::{CliRun, NotRecorded, Recording};
use crate::record::model::{Log, SIDE_REPLY, Script, Tokens};
use crate::record::scripted_env::{STALE_FOLDER, ScriptedEnv};
use crate::registry::record_config::DialectName;
use crate::registry::record_config::template;

pub struct ScriptedRun {
    pub cli_run: CliRun,
    pub log: Log,
    /// What the session had spent before.
    earlier: Tokens,
}

pub fn asking(request: Request) -> Asked {
    Asked { request, ..Asked::default() }
}

impl ScriptedEnv<'_> {
    /// A call in which the CLI need not ask the model anything.
    pub(super) fn attempt(&self, asked: Asked, script: Script) -> Result<ScriptedRun, NotRecorded> {
        let call = || self.context(|context| context.call(Method::Execute, asked.clone()));
        let (cli_run, log) = self.model.play(script.clone(), call);
        let cli_run = cli_run?;
        // Where the answer to such a request is printed, and no other came, that was the turn.
        if log.heard.is_empty()
            && log.toolless > 0
            && cli_run.ended.stdout.contains(&SIDE_REPLY[..SIDE_REPLY.len() / 2])
        {
            self.scripted.note_no_tools();
            self.model.expect_no_tools();
            return self.attempt(asked, script);
        }
        cli_run.require_an_end(match log.heard.len() {
            0 => "it asked the model nothing: it may wait for a login, or call another address than {{url}}",
            _ => "it may be waiting to retry: switch its retries off in record.toml, or raise `timeout_s`",
        })?;
        Ok(ScriptedRun { cli_run, log, earlier: Tokens::default() })
    }

    /// A call whose prompt must reach the model.
    pub(super) fn ask(&self, asked: Asked, script: Script) -> Result<ScriptedRun, NotRecorded> {
        let prompt = asked.request.prompt.clone();
        let run = self.attempt(asked, script)?;
        self.require_prompt(&run.cli_run, &run.log, &prompt)?;
        Ok(run)
    }

    /// A first turn that goes well, for a later one to build on.
    pub(super) fn greet(&self, script: Script) -> Result<ScriptedRun, NotRecorded> {
        let run = self.ask(asking(Request::new(HELLO_PROMPT)), script)?;
        run.require_success()?;
        Ok(run)
    }

    /// A further turn on the session of `earlier`, whose history must reach the model.
    pub(super) fn follow(
        &self,
        earlier: &ScriptedRun,
        request: Request,
        script: Script,
    ) -> Result<ScriptedRun, NotRecorded> {
        let mut run = self.ask(asking(request.resuming(earlier.cli_run.session()?)), script)?;
        let before = earlier.cli_run.meta.request.as_ref().map_or("", |asked| &asked.request.prompt);
        let why = "the session's history did not reach the model: the CLI began afresh";
        run.cli_run.require(run.log.heard[0].text.contains(before), why)?;
        run.earlier = earlier.earlier + earlier.spent();
        Ok(run)
    }

    pub(super) fn require_prompt(&self, cli_run: &CliRun, log: &Log, prompt: &str) -> Result<(), NotRecorded> {
        let Some(first) = log.heard.first() else {
            // A shell's codes for a program that it cannot run or find.
            let is_hidden = self.scripted.confinement.is_some() && [126, 127].contains(&cli_run.meta.exit_code);
            let help = if is_hidden { "\n    help: show the sandbox a missing folder with --mount DIR" } else { "" };
            return Err(cli_run.wrong(silence(log) + help));
        };
        let why = "the CLI works in the folder that `PWD` names, which a host may leave at its own\n    \
                   help: set the variable `PWD` to `.` in the provider's invocation";
        cli_run.require(!first.text.contains(&*self.seen.home.join(STALE_FOLDER).to_string_lossy()), why)?;
        let wrapper = self.record_config().prompt.as_ref().map_or("{{prompt}}", |wrapper| wrapper.get_ref());
        let wanted = template::fill(wrapper, &vec![("prompt", prompt.into())], None);
        if first.prompts.iter().any(|heard| stands_whole(heard, &wanted)) {
            return Ok(());
        }
        let nearest = first.prompts.iter().rfind(|heard| heard.contains(prompt)).or(first.prompts.last());
        Err(cli_run.wrong(format!(
            "the prompt that the model saw is not the one asked for\n    asked: {}\n    seen: {}\n    \
             help: if the CLI itself adds that, say so with `prompt` in record.toml",
            text::shown(&wanted),
            text::shown(&nearest)
        )))
    }
}

fn silence(log: &Log) -> String {
    let strays: Vec<_> = log.strays.iter().map(String::as_str).collect();
    let cause = if log.side_requests > 0 {
        "only side requests came, which offer no tools or match a [[side]] of record.toml".into()
    } else if strays.is_empty() {
        "the CLI went somewhere else, wants a login, or refused its arguments".into()
    } else if let Some((path, dialect)) = strays.iter().find_map(|path| Some((path, DialectName::serving(path)?))) {
        format!("the CLI asked for {path}, which needs `dialect = \"{dialect}\"` in record.toml")
    } else {
        format!("the CLI asked only for {}, which record.toml's `dialect` does not have", strays.join(", "))
    };
    format!("the scripted model saw no request: {cause}")
}

/// CLIs set a prompt among lines or tags of their own. Quotes around it, or words on its line, change it.
fn stands_whole(message: &str, prompt: &str) -> bool {
    message.match_indices(prompt).any(|(start, _)| {
        let (before, after) =
            (message[..start].trim_end_matches(' '), message[start + prompt.len()..].trim_start_matches(' '));
        let opens = before.is_empty() || before.ends_with(['\n', '>']);
        opens && (after.is_empty() || after.starts_with(['\r', '\n', '<']))
    })
}

fn usage(tokens: Tokens) -> ExpectedUsage {
    ExpectedUsage {
        input_tokens: Some(tokens.input),
        cached_input_tokens: Some(tokens.cache_read),
        output_tokens: Some(tokens.output),
        cumulative: None,
    }
}

impl ScriptedRun {
    fn spent(&self) -> Tokens {
        self.log.spent.iter().chain(&self.log.agent_spent).fold(Tokens::default(), |sum, tokens| sum + *tokens)
    }

    pub fn went_well(&self) -> bool {
        self.log.finished && self.cli_run.meta.exit_code == 0
    }

    pub fn require_success(&self) -> Result<(), NotRecorded> {
        self.cli_run.require(self.log.finished, "the CLI ended the turn before the model had replied")?;
        self.cli_run.require(self.went_well(), "the CLI failed, although the model replied")
    }

    /// What is true of a turn that ended with this reply.
    pub fn truth(&self, reply: &str) -> Expect {
        let was_retried = self.log.heard.len() > self.log.spent.len();
        Expect {
            ok: Some(true),
            limit: Some(false),
            reply: Some(reply.into()),
            usage: Some(usage(self.spent())),
            session_usage: Some(usage(self.earlier + self.spent())),
            model: self.log.heard.last().map(|heard| heard.model.clone()).filter(|model| !model.is_empty()),
            // Whether a refused request counts is the CLI's choice.
            inferences: (!was_retried).then_some(self.log.spent.len() as u64),
            context_tokens: self.log.spent.last().map(|tokens| tokens.input),
            ..Expect::default()
        }
    }

    pub fn success(&self, name: &str, source: &str, reply: &str) -> Result<Recording, NotRecorded> {
        self.require_success()?;
        Ok(self.cli_run.recording(name, source, self.truth(reply)))
    }

    /// What the CLI last told the model of a tool, and which tools it has, to show beside a refusal.
    pub fn tool_answer(&self, env: &ScriptedEnv) -> String {
        let result = self.log.heard.last().and_then(|heard| heard.tool_results.last());
        let shown = result.map(|result| text::shown(&env.redactor.text(result.trim())));
        let told = shown.map(|result| format!("\n    the model was told: {result}"));
        let names = self.log.heard.first().map(|heard| heard.tool_names.join(", ")).filter(|names| !names.is_empty());
        let offered = names.map(|names| format!("\n    the CLI offers: {}", text::clip(&names, 600)));
        told.into_iter().chain(offered).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::stands_whole;

    #[test]
    fn a_prompt_may_stand_among_lines_and_tags_but_not_in_quotes() {
        for message in ["say hi", "context\nsay hi\n", "<query> say hi </query>"] {
            assert!(stands_whole(message, "say hi"), "{message}");
        }
        for message in ["\"say hi\"", "--tools say hi", "say", "say hi there"] {
            assert!(!stands_whole(message, "say hi"), "{message}");
        }
    }
}
