//! `check --real`: an adapter's everyday turns, with the real CLI in the stand-in's place.

use std::sync::Arc;

use clausal_clauses::agent_cli::adapter::{Offer, real};
use clausal_clauses::agent_cli::subject::Canned;
use clausal_clauses::core::{Exchange, Finding, Verdict, text};
use clausal_clauses::formats::capture::{HELLO_PROMPT, Scenario};
use clausal_kit::protocol::{Call, Method};
use clausal_kit::{Context, Pin, Request, RunError};
use serde_json::Value;

use crate::launch::adapter::{AdapterSubject, Ended, Prepared};
use crate::record::model::Log;
use crate::record::plans;
use crate::record::scripted::Scripted;
use crate::record::scripted_env::{EnvOptions, ScriptedEnv};
use crate::registry::{Adapter, Found};
use crate::sys::Result;

/// One call, and what the model heard in it.
struct Turn {
    scenario: &'static str,
    prompt: String,
    /// Or how the glue ended.
    result: std::result::Result<Value, String>,
    exchange: Exchange,
    log: Log,
}

pub fn run(found: &Found, table: &Adapter, release: Option<&str>) -> Result<Verdict> {
    let recorder = super::recorder(table.cli)?;
    let scripted = Scripted::prepare(&recorder, &[], release)?;
    let env = ScriptedEnv::open(&scripted, scripted.record_config, &EnvOptions::default())?;
    let mut adapter = Prepared::new(&found.provider, &found.registry, table.cli.newest(), false)?;
    adapter.real = Some(env.for_a_glue(recorder.timeout));
    let mut subject = AdapterSubject::new(&Arc::new(adapter));
    let mut verdict =
        Verdict::default().note(format!("with {}", scripted.version.as_deref().unwrap_or("the installed CLI")));
    let mut play = |scenario: Scenario, session: Option<&str>, model: Option<&String>| -> Result<Turn> {
        let request = Request { session_id: session.map(String::from), ..Request::new(scenario.prompt()) };
        let pin = model.map(|model| Pin { model: Some(model.clone()), effort: None });
        let call =
            Call::new(Method::Execute, 1, Context { pin, time_zone: "UTC".into(), ..Context::default() }, request);
        let script = plans::script(&env, scenario.name(), None)?;
        let no_recording = Canned(Err(RunError::new("the real CLI plays no recording")));
        let (called, log) = env.model.play(script, || subject.try_call(&call, &no_recording));
        let (ended, facts) = called?;
        let result = match ended {
            Ended::Returned(result) => Ok(result),
            Ended::Died(how) | Ended::Hung(how) => Err(how),
        };
        let exchange = Exchange {
            given: text::shown(&call.request.prompt),
            did: if facts.did.is_empty() { "nothing".into() } else { facts.did.join("; then ") },
            result: result.as_ref().ok().map(|result| text::clip(&result.to_string(), 1000)),
            stderr: Some(text::clip(facts.stderr.trim(), 1000)).filter(|stderr| !stderr.is_empty() && result.is_err()),
        };
        verdict.replays += 1;
        Ok(Turn { scenario: scenario.name(), prompt: call.request.prompt, result, exchange, log })
    };

    let offers = |offer| table.reports.contains(&offer);
    let hello = play(Scenario::Hello, None, None)?;
    let mut findings = Vec::from_iter(hello.unless_good("hello", offers(Offer::Reply)));
    // Where `hello` fails, the others would only fail alike.
    if findings.is_empty() {
        let id = hello.result.as_ref().ok().and_then(|result| result["sessionId"].as_str());
        if id.is_some() && offers(Offer::Resume) {
            let resume = play(Scenario::Resume, id, None)?;
            let forgets = resume.log.heard.first().is_some_and(|heard| !heard.text.contains(HELLO_PROMPT));
            let forgot = || resume.finding(&real::NOT_HEARD, "the session's history did not reach the model");
            findings.extend(resume.unless_good("again", offers(Offer::Reply)).or_else(|| forgets.then(forgot)));
        }
        if let Some(model) = scripted.record_config.pin().and_then(|pin| pin.model).filter(|_| offers(Offer::Model)) {
            let pinned = play(Scenario::Hello, None, Some(&model))?;
            let heard = pinned.log.heard.first().map(|heard| &heard.model);
            let other = heard.filter(|heard| !heard.contains(&model) && !model.ends_with(&format!("/{heard}")));
            let asked =
                |other| pinned.finding(&real::NOT_HEARD, &format!("the CLI asked for {other}, and not for {model}"));
            findings.extend(pinned.unless_good("hello", false).or_else(|| other.map(asked)));
        }
        if scripted.record_config.shell.is_some() {
            findings.extend(play(Scenario::ToolNotice, None, None)?.unless_good("done", offers(Offer::Reply)));
        }
        findings.extend(play(Scenario::Failure, None, None)?.unless_returned());
    }
    Ok(Verdict { findings, ..verdict })
}

impl Turn {
    fn finding(&self, code: &clausal_clauses::core::Code, message: &str) -> Finding {
        let exchange = Some(self.exchange.clone().into());
        Finding { exchange, ..code.finding(format!("in `{}`, {message}", self.scenario)) }
    }

    fn unless_good(&self, reply: &str, returns_replies: bool) -> Option<Finding> {
        let result = match &self.result {
            Ok(result) if result["ok"] == true => result,
            Ok(_) if self.log.heard.is_empty() => {
                return Some(self.finding(&real::FAILED, "the CLI never asked the model"));
            }
            Ok(_) => return Some(self.finding(&real::FAILED, "the model replied, but the result is not ok")),
            Err(how) => return Some(self.finding(&real::FAILED, &format!("the adapter {how}"))),
        };
        if !self
            .log
            .heard
            .iter()
            .any(|heard| heard.text.contains(&self.prompt[..self.prompt.find('"').unwrap_or(self.prompt.len())]))
        {
            return Some(self.finding(&real::NOT_HEARD, "the prompt did not reach the model"));
        }
        let is_wrong = returns_replies && !result["reply"].as_str().is_some_and(|actual| actual.contains(reply));
        is_wrong.then(|| {
            self.finding(&real::WRONG_RESULT, "the reply is not the model's")
                .compared(reply, text::shown(&result["reply"]))
        })
    }

    /// Whether the result is ok is for `failure-honest`, which knows what the CLI tells of the error.
    fn unless_returned(&self) -> Option<Finding> {
        self.result.as_ref().err().map(|how| self.finding(&real::FAILED, &format!("the adapter {how}")))
    }
}
