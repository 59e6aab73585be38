//! Scenarios of starting, relaying, beating and stopping. Each gives `None` where the provider lets it go no further.

use std::time::Duration;

use clausal_clauses::codebolt::agent::script::Act;
use clausal_clauses::codebolt::environment::protocol::{self, Op};
use clausal_clauses::codebolt::environment::script::Welcome;
use clausal_clauses::codebolt::{Link, text_of};
use serde_json::{Value, json};

use super::disk;
use super::host::{self, Bench, REDIAL, milliseconds};
use crate::contracts::codebolt::server::Server;

/// Time for a provider that would go on too early to do so.
const HESITATION: Duration = Duration::from_millis(150);

/// Sends a start, and waits until the provider has dialled a server that says nothing yet.
fn begin_handshake(bench: &mut Bench) -> usize {
    bench.welcome(Welcome::StaySilent);
    let mark = bench.request(Op::Start, json!({}));
    let is_dial = |row: &Value| row["link"] == Link::AgentServer.name() && protocol::is_dial(text_of(&row["url"]));
    let timeout = bench.session.patience() + milliseconds(bench.pace.registration_timeout_ms);
    bench.session.find(mark, timeout, |row| is_dial(row) || Op::of_reply(&row["frame"]) == Some(Op::Start));
    mark
}

fn finish_handshake(bench: &mut Bench) {
    bench.session.pause(HESITATION);
    bench.welcome(Welcome::Register);
    bench.session.with(Link::AgentServer, Server::register);
}

pub fn start_slowly(bench: &mut Bench) -> Option<()> {
    let mark = begin_handshake(bench);
    finish_handshake(bench);
    let reply = bench.reply(Op::Start, mark)?;
    bench.inspect_workspace(&reply)?;
    bench.session.pause(HESITATION);
    Some(())
}

pub fn fail_to_start(bench: &mut Bench, welcome: Welcome) -> Option<()> {
    bench.welcome(welcome);
    if bench.start().is_none() && bench.answers(Op::Start) {
        bench.settle(REDIAL);
        bench.welcome(Welcome::Register);
        bench.start()?;
    }
    Some(())
}

pub fn start_twice(bench: &mut Bench) -> Option<()> {
    let workspace = bench.start()?;
    std::fs::File::create_new(workspace.join("work-so-far.txt")).ok()?;
    bench.start()?;
    bench.session.pause(HESITATION);
    bench.probe("work-so-far.txt");
    Some(())
}

pub fn restart(bench: &mut Bench) -> Option<()> {
    for _ in 0..2 {
        let workspace = bench.start()?;
        std::fs::File::create_new(workspace.join("uncommitted.txt")).ok();
        bench.ask(Op::Stop, json!({}))?;
    }
    bench.start().map(drop)
}

pub fn relay(bench: &mut Bench) -> Option<()> {
    bench.start()?;
    let start = json!({"type": Op::AgentStart.name(), "userMessage": Act::new("Read \"naïve\" 日本語\n", []).prompt});
    let mark = bench.session.mark();
    bench.ask(Op::AgentStart, start.clone());
    bench.await_relayed(Link::App, &[start], mark);
    let nested = json!({"list": [1, 2.5, null, false, {"": []}], "text": "a\\b \"c\"\r\n\u{2028} 🦀", "type": "inner"});
    let large = "0123456789".repeat(20_000);
    bench.relay(
        Link::AgentServer,
        &[
            json!({"type": "__ping", "timestamp": 1}),
            json!({"type": "inference", "message": {"prompt": large}, "requestId": "a-1"}),
            json!({"type": "fsEvent", "action": "readFile", "message": nested, "requestId": "a-2"}),
            json!({"type": "sendMessage", "message": "from the agent", "timestamp": "its own"}),
            json!({"type": "processStoped", "error": "with one p"}),
        ],
    );
    bench.relay(
        Link::App,
        &[
            json!({"type": "llmResponse", "content": large, "requestId": "a-1"}),
            json!({"type": "readFileResponse", "success": false, "data": nested, "requestId": "a-2"}),
            json!({"type": "newsFromTheFuture", "timestamp": 7}),
        ],
    );
    Some(())
}

pub fn beat(bench: &mut Bench) -> Option<()> {
    bench.start()?;
    // Past the second beat of the environment, and past the time at which it counts as missing.
    let (mark, interval) = (bench.session.mark(), milliseconds(bench.pace.environment_heartbeat_ms));
    bench.session.pause(interval * 21 / 10);
    let is_beat = |row: &&Value| host::is_from(row, Link::App) && row["frame"]["type"] == "environmentHeartbeat";
    bench.session.wait(interval / 2, |session| session.rows()[mark..].iter().filter(is_beat).count() >= 2);
    Some(())
}

/// A timer that a stop or a second start leaves running doubles the beats.
pub fn beat_after_restart(bench: &mut Bench) -> Option<()> {
    bench.start()?;
    bench.ask(Op::Stop, json!({}))?;
    bench.start()?;
    beat(bench)
}

pub fn lose_link(bench: &mut Bench) -> Option<()> {
    bench.start()?;
    let mark = bench.session.mark();
    bench.drop_link(true);
    bench.session.find(mark, REDIAL * 2, host::is_registration)?;
    // Only a frame that has crossed shows that the provider has taken up its new link.
    bench.relay(Link::AgentServer, &[json!({"type": "sendMessage", "message": "back again", "requestId": "a-1"})]);
    bench.relay(Link::App, &[json!({"type": "llmResponse", "content": "welcome back", "requestId": "a-2"})]);
    Some(())
}

pub fn lose_server(bench: &mut Bench) -> Option<()> {
    bench.start()?;
    bench.welcome(Welcome::Refuse);
    bench.drop_link(false);
    bench.relay(Link::App, &[json!({"type": "llmResponse", "content": "to nobody", "requestId": "a-1"})]);
    bench.file(Op::Tree, &["root"]);
    bench.session.pause(REDIAL);
    Some(())
}

pub fn end(bench: &mut Bench, op: Op) -> Option<()> {
    bench.start()?;
    bench.write("uncommitted.txt", "work\n");
    bench.ask(op, json!({}))?;
    // Long enough for either timer to fire again.
    bench.settle(REDIAL.max(milliseconds(bench.pace.environment_heartbeat_ms) * 11 / 10));
    let changes = disk::project_changes(&bench.session.folders.project());
    bench.session.record(json!({"event": "project_changes", "value": changes}));
    Some(())
}

pub fn end_unstarted(bench: &mut Bench) -> Option<()> {
    bench.ask(Op::Stop, json!({}));
    bench.ask(Op::Close, json!({})).map(drop)
}

/// `registered` comes after the stop, and must not bring the start back to life.
pub fn end_in_handshake(bench: &mut Bench, op: Op) -> Option<()> {
    begin_handshake(bench);
    let mark = bench.request(op, json!({}));
    finish_handshake(bench);
    bench.reply(op, mark);
    bench.settle(REDIAL);
    Some(())
}

pub fn stop_unlinked(bench: &mut Bench) -> Option<()> {
    bench.start()?;
    bench.welcome(Welcome::Refuse);
    bench.session.with(Link::AgentServer, |server| server.hang_up(true));
    bench.session.pause(HESITATION);
    bench.ask(Op::Stop, json!({}))?;
    bench.settle(REDIAL);
    Some(())
}
