//! One call in a studio: the provider's take, beside what the model heard.

use clausal_clauses::core::text;
use clausal_clauses::formats::capture::{Asked, Expect, ExpectedUsage, HELLO_PROMPT};
use clausal_kit::Request;
use clausal_kit::protocol::Method;

use crate::record::cli_run::{Recording, Refusal, Take};
use crate::record::model::{Log, Script, Tokens};
use crate::record::scripted_env::Studio;
use crate::registry::record_config::DialectName;
use crate::registry::record_config::template;

pub struct Shot {
    pub take: Take,
    pub log: Log,
    /// What the session had spent before.
    earlier: Tokens,
}

pub fn asking(request: Request) -> Asked {
    Asked { request, ..Asked::default() }
}

impl Studio<'_> {
    /// A call in which the CLI need not ask the model anything.
    pub(super) fn attempt(&self, asked: Asked, script: Script) -> Result<Shot, Refusal> {
        let (take, log) = self.model.play(script, || self.venue(|venue| venue.take(Method::Execute, asked)));
        let take = take?;
        take.require_an_end(match log.heard.len() {
            0 => "it asked the model nothing: it may wait for a login, or call another address than {{url}}",
            _ => "it may be waiting to retry: switch its retries off in record.toml, or raise `timeout_s`",
        })?;
        Ok(Shot { take, log, earlier: Tokens::default() })
    }

    /// A call whose prompt must reach the model.
    pub(super) fn shoot(&self, asked: Asked, script: Script) -> Result<Shot, Refusal> {
        let prompt = asked.request.prompt.clone();
        let shot = self.attempt(asked, script)?;
        self.require_prompt(&shot.take, &shot.log, &prompt)?;
        Ok(shot)
    }

    /// A first turn that goes well, for a later one to build on.
    pub(super) fn greet(&self, script: Script) -> Result<Shot, Refusal> {
        let shot = self.shoot(asking(Request::new(HELLO_PROMPT)), script)?;
        shot.require_success()?;
        Ok(shot)
    }

    /// A further turn on the session of `earlier`, whose history must reach the model.
    pub(super) fn follow(&self, earlier: &Shot, request: Request, script: Script) -> Result<Shot, Refusal> {
        let mut shot = self.shoot(asking(request.resuming(earlier.take.session()?)), script)?;
        let before = earlier.take.meta.request.as_ref().map_or("", |asked| &asked.request.prompt);
        let why = "the session's history did not reach the model: the CLI began afresh";
        shot.take.require(shot.log.heard[0].text.contains(before), why)?;
        shot.earlier = earlier.earlier + earlier.spent();
        Ok(shot)
    }

    pub(super) fn require_prompt(&self, take: &Take, log: &Log, prompt: &str) -> Result<(), Refusal> {
        let Some(first) = log.heard.first() else {
            // A shell's codes for a program that it cannot run or find.
            let is_hidden = self.scripted.confinement.is_some() && [126, 127].contains(&take.meta.exit_code);
            let help = if is_hidden { "\n    help: show the sandbox a missing folder with --mount DIR" } else { "" };
            return Err(take.wrong(silence(log) + help));
        };
        let wrapper = self.recipe().prompt.as_ref().map_or("{{prompt}}", |wrapper| wrapper.get_ref());
        let wanted = template::fill(wrapper, &vec![("prompt", prompt.into())], None);
        if first.prompts.iter().any(|heard| stands_whole(heard, &wanted)) {
            return Ok(());
        }
        let nearest = first.prompts.iter().rfind(|heard| heard.contains(prompt)).or(first.prompts.last());
        Err(take.wrong(format!(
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

impl Shot {
    fn spent(&self) -> Tokens {
        self.log.spent.iter().fold(Tokens::default(), |sum, tokens| sum + *tokens)
    }

    pub fn went_well(&self) -> bool {
        self.log.finished && self.take.meta.exit_code == 0
    }

    pub fn require_success(&self) -> Result<(), Refusal> {
        self.take.require(self.log.finished, "the CLI ended the turn before the model had replied")?;
        self.take.require(self.went_well(), "the CLI failed, although the model replied")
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

    pub fn success(&self, name: &str, source: &str, reply: &str) -> Result<Recording, Refusal> {
        self.require_success()?;
        Ok(self.take.recording(name, source, self.truth(reply)))
    }

    /// What the CLI last told the model of a tool, and which tools it has, to show beside a refusal.
    pub fn tool_answer(&self, studio: &Studio) -> String {
        let result = self.log.heard.last().and_then(|heard| heard.tool_results.last());
        let shown = result.map(|result| text::shown(&studio.redactor.text(result.trim())));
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
