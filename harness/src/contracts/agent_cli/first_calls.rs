//! An adapter's first calls. They show which output it asks for, and whether its glue is set up.

use std::sync::Arc;

use clausal_clauses::agent_cli::adapter::{AdapterInfo, Offer};
use clausal_clauses::agent_cli::subject::Cli;
use clausal_clauses::core::text;
use clausal_clauses::formats::capture::{Capture, Captures, HELLO_PROMPT};
use clausal_kit::protocol::{Call, Method};
use clausal_kit::{Context, Invocation, Output, Request, RunError};
use serde_json::Value;

use crate::launch::adapter::{AdapterSubject, Ended, Facts, Prepared};
use crate::sys::{Error, Result};

const SOME_SESSION: &str = "3f0c1b9e-52a7-4d18-9c64-7be0a1d5f382";
const LAST_LINES: usize = 8;

/// Answers a turn with `hello`, in whichever mode it asks for.
struct Hello<'a> {
    adapter: &'a Prepared,
    own: Option<&'a Capture>,
}

impl Cli for Hello<'_> {
    fn run(&self, invocation: Invocation, _: Option<&mut dyn FnMut(&str)>) -> std::result::Result<Output, RunError> {
        let Prepared { table, release, .. } = self.adapter;
        let of_mode = || table.cli.capture(release, self.adapter.mode_of(&invocation.args).1?, "hello");
        let hello =
            self.own.cloned().or_else(of_mode).ok_or_else(|| RunError::new("there is no `hello` in this mode"))?;
        Ok(hello.turn_only().output())
    }
}

/// `is_alone`: its own captures are replayed without the catalog's.
pub fn make(adapter: &Arc<Prepared>, own: &Captures, is_alone: bool, notes: &mut Vec<String>) -> Result<AdapterInfo> {
    let (table, hello) = (&adapter.table, Hello { adapter, own: own.named("hello").next() });
    let mut subject = AdapterSubject::new(adapter);
    let host = Context { time_zone: "UTC".into(), ..Context::default() };
    let call = |request| Call::new(Method::Execute, 1, host.clone(), request);
    let (ended, facts) = subject.try_call(&call(Request::new(HELLO_PROMPT)), &hello)?;
    if let Some(mistake) = mistake(&ended, &facts, &table.cli.name) {
        return Err(table.fault("command", mistake + &last_words(&ended, &facts)).into());
    }
    let (selection, mode) = facts.turn_args.as_ref().map(|args| adapter.mode_of(args)).unzip();
    let mode = mode.flatten().filter(|_| !is_alone);
    let Some(selection) = selection.clone().filter(|_| mode.is_some() || hello.own.is_some()) else {
        return Err(lacking(adapter, selection.as_ref().or(facts.unrecorded.last()), facts.turn_args.is_none()));
    };
    if let Some(method) = facts.unrecorded.last().filter(|_| facts.protocol.is_some() && facts.turns == 0) {
        return Err(Error::Unable(format!(
            "the adapter needs an answer to `{method}`, which the catalog lacks for `{selection}`"
        )));
    }
    if table.reports.contains(&Offer::Resume) && matches!(ended, Ended::Returned(_)) {
        let resumed = subject.try_call(&call(Request::new(HELLO_PROMPT).resuming(SOME_SESSION)), &hello)?.1;
        let other = resumed.turn_args.map(|args| adapter.mode_of(&args).0).filter(|other| *other != selection);
        if let Some(other) = other {
            return Err(Error::Unable(format!(
                "the adapter asks for `{selection}` in a fresh call and for `{other}` in a resumed one, and only one \
                 mode can be checked: take `resume` out of `reports`"
            )));
        }
    }
    adapter.selection.get_or_init(|| selection);
    notes.extend(facts.ignores_cwd.then(|| "the CLI is started outside the call's `cwd`".into()));
    notes.extend(facts.unrecorded.iter().map(|asked| format!("`{asked}` has no recording, and failed")));
    let mode = mode.map(|mode| mode.name.clone());
    Ok(AdapterInfo { cli: table.cli, reports: table.reports.clone(), mode, protocol: facts.protocol })
}

fn lacking(adapter: &Prepared, asked: Option<&String>, may_be_a_probe: bool) -> Error {
    let (cli, release) = (adapter.table.cli, &adapter.release);
    let modes = cli.modes.iter().filter(|mode| cli.has_captures(release, &mode.name));
    let modes: Vec<_> = modes.map(|mode| format!("`{}`", adapter.mode_of(&mode.args).0)).collect();
    let remedy = match may_be_a_probe {
        true => {
            "If that start is no turn, give its answer under `probes`. An adapter that talks to a server cannot be checked"
        }
        false => {
            "Ask for one of those. For a mode that is no dialogue, you can name a folder with your own `hello` as `captures`"
        }
    };
    Error::Unable(format!(
        "the adapter asks for `{}`, which the catalog lacks. Of {} {release} it has the modes {}. {remedy}",
        asked.map_or("", String::as_str),
        cli.name,
        modes.join(", ")
    ))
}

/// What is wrong with the glue or the table, rather than with the adapter.
fn mistake(ended: &Ended, facts: &Facts, cli: &str) -> Option<String> {
    let is_unwrapped = || facts.stray_lines.iter().any(|line| line.contains("\"ok\"") || line.contains("'ok'"));
    Some(match ended {
        Ended::Died(how) if !facts.was_ready => format!(
            "the glue does not start: it {how} before it said `ready`. It runs with no network and an empty HOME, and \
             can read but not write this folder. Install and build first, and name other folders in `mounts`"
        ),
        Ended::Hung(how) if !facts.was_ready => {
            format!("the glue {how}. It must first print the line {{\"ready\": {{}}}}, and flush stdout")
        }
        Ended::Hung(_) if is_unwrapped() => {
            "the glue returns the wrong shape. Print a result on one line, as {\"return\": {\"ok\": true}}".into()
        }
        Ended::Returned(returned) if let Some(fault) = wrong_shape(returned) => {
            format!(
                "the glue returns the wrong shape: {fault}. A result is such as {{\"ok\": true, \"reply\": \"hello\"}}"
            )
        }
        _ if facts.turn_args.is_none() && facts.unrecorded.is_empty() => format!(
            "the glue never started the stand-in for a turn. Pass the call's `binary` to the adapter as the path of \
             {cli}, as many adapters prefer a copy of their own to the one on PATH"
        ),
        _ if let Some(why) = facts.folder_refusal.as_ref().filter(|_| facts.turns == 0) => format!(
            "{cli} refuses the folder that it was started in: {}\nPass the call's `cwd`, which is a git repository, to \
             the adapter",
            text::clip(why, 300)
        ),
        _ => return None,
    })
}

fn wrong_shape(returned: &Value) -> Option<String> {
    let [reply, id, usage] = ["reply", "sessionId", "usage"].map(|key| &returned[key]);
    let fields = [
        ("reply", "a string", reply.is_string()),
        ("sessionId", "a string", id.is_string()),
        ("usage", "an object", usage.is_object()),
    ];
    let wrong = fields.into_iter().find(|(key, _, fits)| !returned[key].is_null() && !fits);
    match wrong {
        _ if !returned["ok"].is_boolean() => Some(format!("{} has no boolean `ok`", text::shown(returned))),
        wrong => wrong.map(|(key, kind, _)| format!("`{key}` is {}, and must be {kind}", text::shown(&returned[key]))),
    }
}

fn last_words(ended: &Ended, facts: &Facts) -> String {
    let what = match ended {
        Ended::Returned(returned) => format!("\nit returned: {}", text::clip(&returned.to_string(), 600)),
        Ended::Died(how) | Ended::Hung(how) if facts.was_ready => format!("\nit {how}"),
        _ => String::new(),
    };
    let stderr: Vec<_> =
        facts.stderr.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("    at ")).collect();
    let stderr = stderr[stderr.len().saturating_sub(LAST_LINES)..].iter().map(|line| ("stderr", *line));
    let lines = facts.stray_lines.iter().map(|line| ("stdout", line.as_str())).chain(stderr);
    what + &lines.map(|(stream, line)| format!("\n{stream}: {}", text::clip(line, 300))).collect::<String>()
}
