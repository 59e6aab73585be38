//! One turn on the person's own CLI, of which nothing is saved.

use std::path::PathBuf;
use std::time::Duration;

use clausal_clauses::agent_cli::subject::CallResult;
use clausal_clauses::core::{json_spans, text};
use clausal_kit::protocol::Method;
use clausal_kit::run::watch::Stop;
use clausal_kit::run::{self, Cancel};
use clausal_kit::{Context, McpServer, Pin, Request};
use serde_json::json;

use super::cli_run::real_call;
use super::recorder::Recorder;
use super::runner::{Bounds, CliOutput, Direct, Runner};
use crate::sys::{Error, Result};

pub struct Asked {
    pub request: Request,
    pub pin: Option<Pin>,
    pub mcp: Option<McpServer>,
    pub dir: PathBuf,
    pub timeout: Duration,
}

/// The provider's result, which is an object, and why the CLI was stopped.
pub fn turn(
    recorder: &Recorder,
    Asked { request, pin, mcp, dir, timeout }: &Asked,
    cancel: &Cancel,
    on_event: &dyn Fn(&str),
) -> Result<(CallResult, Option<Stop>)> {
    let Recorder { name, binary, .. } = recorder;
    let host = Context { pin: pin.clone(), mcp: mcp.clone(), ..run::this_machine(binary) };
    if let Some(claim) = run::unclaimed(&recorder.manifest.0["capabilities"], &host, request) {
        return Err(Error::Input(format!("nothing was run: an option needs `{claim}`, which {name} does not claim")));
    }
    let launcher = Direct { program: &recorder.install()?.program, workspace: dir, env: None };
    let mut runner = Runner::new(binary, &launcher, Bounds { time: *timeout, bytes: run::MOST_BYTES });
    (runner.cancel, runner.on_event) = (cancel.clone(), on_event);
    let called = recorder.subject().call(&real_call(Method::Execute, host, request.clone()), &runner);
    let wrong = |what: String| Error::Unable(format!("{name} {what}: `clausal check` says how to mend it"));
    let mut result = called.map_err(|crash| wrong(format!("crashed with {}", text::shown(&crash.message))))?;
    if !result.json.is_object() {
        return Err(wrong(format!("returned {}", text::shown(&result.json))));
    }
    match runner.take_stop() {
        None => Ok((result, None)),
        Some(stop @ (Stop::OtherProgram(_) | Stop::Io(_))) => Err(Error::Unable(format!("`{binary}` {stop}"))),
        stop => {
            result.json["ok"] = false.into();
            let resumed = request.session_id.as_deref().filter(|_| !request.fork);
            result.json["sessionId"] = json!(result.session_id().or(resumed));
            Ok((result, stop))
        }
    }
}

/// Why a turn failed, to follow a sentence: the last error that an event puts in words, or else the likeliest lines.
pub fn cause(stdout: String, stderr: String) -> String {
    let in_event = |line: &str| {
        let event = clausal_kit::json::event(line)?;
        let is_an_error = event["is_error"] == true || event["type"].as_str().is_some_and(|it| it.contains("error"));
        let pointers = json_spans::scalars(line).into_iter().map(|(pointer, _)| pointer);
        let mut of_errors = pointers.filter(|pointer| is_an_error || pointer.to_lowercase().contains("error"));
        of_errors.find_map(|pointer| event.pointer(&pointer)?.as_str().filter(|it| it.contains(' ')).map(String::from))
    };
    match stdout.lines().rev().find_map(in_event) {
        Some(words) => format!(": {}", text::clip(&words, 600)),
        None => CliOutput { stdout, stderr, exit: Ok(1) }.last_words(),
    }
}
