//! One turn on the person's own CLI, of which nothing is saved.

use std::path::PathBuf;
use std::time::Duration;

use clausal_clauses::agent_cli::subject::CallResult;
use clausal_clauses::core::text;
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

/// The lines that are most likely to say why a turn failed.
pub fn last_words(stdout: String, stderr: String) -> String {
    CliOutput { stdout, stderr, exit: Ok(1) }.last_words()
}
