//! What only a two-way mode has: a request for permission, a cancel, and requests beside the turn.

use std::time::Duration;

use clausal_clauses::formats::capture::dialogue::{CANCEL, DENIED, Kind, PERMISSION, REQUESTS};
use clausal_clauses::formats::capture::{Expect, HELLO_PROMPT};
use clausal_kit::Request;
use serde_json::Value;

use super::scripted_run::asking;
use super::{CapturePlan, tools};
use crate::record::cli_run::Recorded;
use crate::record::client::Way;
use crate::record::model::{Reply, Script, Step};
use crate::record::scripted_env::ScriptedEnv;

pub const WRITING_COMMAND: &str = "touch approved.txt";
const PERMISSION_PROMPT: &str = "Run the shell command `touch approved.txt`, then reply with the single word: done";

pub fn all(requests: &[(String, Value)]) -> impl Iterator<Item = CapturePlan> + use<> {
    let plan = |name, play, way| CapturePlan::new(name, play).set(|options| options.way = way);
    let denied = plan(DENIED, permission, Way { is_asked: true, denies: true, ..Way::default() });
    let others = plan(REQUESTS, more_requests, Way { requests: requests.into(), ..Way::default() });
    let always = [
        plan(PERMISSION, permission, Way { is_asked: true, ..Way::default() }),
        denied.set(|options| options.layers.insert(0, PERMISSION.into())),
        plan(CANCEL, cancel, Way { cancels: true, ..Way::default() }),
    ];
    always.into_iter().chain((!requests.is_empty()).then_some(others))
}

fn permission(env: &ScriptedEnv, name: &str) -> Recorded {
    let script = tools::calling([tools::shell(env, WRITING_COMMAND)?]);
    let run = env.ask(asking(Request::new(PERMISSION_PROMPT)), script)?;
    let (cli_run, is_allowed) = (&run.cli_run, name == PERMISSION);
    let protocol = cli_run.meta.dialogue.as_ref().map(|dialogue| dialogue.protocol);
    let mut messages =
        cli_run.ended.stdout.lines().filter_map(|line| Some((protocol?, serde_json::from_str(line).ok()?)));
    let has_asked = messages
        .any(|(protocol, it)| matches!(protocol.kind(&it), Kind::Request { method, .. } if protocol.asks_permission(&method)));
    cli_run.require(has_asked, "the CLI asked for no permission")?;
    let is_written = env.exists(&env.seen.workspace.join("approved.txt"));
    cli_run.require(is_written == is_allowed, "the CLI did not follow the client's answer")?;
    let recording = match is_allowed {
        true => run.success(name, "The CLI asked whether a command may run, and the client allowed it.", "done")?,
        false => {
            // Some CLIs end the turn there, and some tell the model.
            let expect = if run.went_well() { run.truth("done") } else { Expect::default() };
            cli_run.recording(name, "The CLI asked whether a command may run, and the client denied it.", expect)
        }
    };
    Ok(vec![recording.observing("written", is_written)])
}

/// It answers long after a client has given up.
pub fn slow_model() -> Script {
    Script::of([Step::Reply(Reply { text: Some("hello".into()), wait: Duration::from_secs(600), ..Reply::default() })])
}

fn cancel(env: &ScriptedEnv, name: &str) -> Recorded {
    let run = env.ask(asking(Request::new(HELLO_PROMPT)), slow_model())?;
    let expect = Expect { ok: Some(false), limit: Some(false), ..Expect::default() };
    Ok(vec![run.cli_run.recording(name, "The client cancelled the turn while the CLI waited for the model.", expect)])
}

fn more_requests(env: &ScriptedEnv, name: &str) -> Recorded {
    let run = env.greet(Script::saying("hello"))?;
    let expect = Expect { ok: Some(true), limit: Some(false), reply: Some("hello".into()), ..Expect::default() };
    Ok(vec![run.cli_run.recording(name, "After a turn, the client sent the other requests that clients use.", expect)])
}
