//! Scenarios of starting, relaying, beating and stopping. Each gives `None` where the provider lets it go no further.

use std::time::Duration;

use clausal_clauses::codebolt::agent::script::Act;
use clausal_clauses::codebolt::environment::protocol::{self, Op};
use clausal_clauses::codebolt::environment::script::Welcome;
use clausal_clauses::codebolt::{Event, Link, text_of};
use serde_json::{Value, json};

use super::disk;
use super::host::{self, EnvironmentHost, REDIAL, milliseconds};
use crate::contracts::codebolt::server::Server;

/// Time for a provider that would go on too early to do so.
const HESITATION: Duration = Duration::from_millis(150);

/// Sends a start, and waits until the provider has dialled a server that says nothing yet.
fn begin_handshake(host: &mut EnvironmentHost) -> usize {
    host.welcome(Welcome::StaySilent);
    let mark = host.request(Op::Start, json!({}));
    let is_dial = |row: &Value| row["link"] == Link::AgentServer.name() && protocol::is_dial(text_of(&row["url"]));
    let timeout = host.session.patience() + milliseconds(host.pace.registration_timeout_ms);
    host.session.find(mark, timeout, |row| is_dial(row) || Op::of_reply(&row["frame"]) == Some(Op::Start));
    mark
}

fn finish_handshake(host: &mut EnvironmentHost) {
    host.session.pause(HESITATION);
    host.welcome(Welcome::Register);
    host.session.with(Link::AgentServer, Server::register);
}

pub fn start_slowly(host: &mut EnvironmentHost) -> Option<()> {
    if !host.settings.has_server {
        return host.start().map(|()| host.session.pause(HESITATION));
    }
    let mark = begin_handshake(host);
    finish_handshake(host);
    let reply = host.reply(Op::Start, mark)?;
    host.inspect_workspace(&reply)?;
    host.session.pause(HESITATION);
    Some(())
}

pub fn fail_to_start(host: &mut EnvironmentHost, welcome: Welcome) -> Option<()> {
    host.welcome(welcome);
    if host.start().is_none() && host.answers(Op::Start) {
        host.settle(REDIAL);
        host.welcome(Welcome::Register);
        host.start()?;
    }
    Some(())
}

pub fn start_twice(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    host.put("work-so-far.txt", "work\n")?;
    host.start()?;
    host.session.pause(HESITATION);
    host.probe("work-so-far.txt");
    Some(())
}

pub fn restart(host: &mut EnvironmentHost) -> Option<()> {
    for _ in 0..2 {
        host.start()?;
        host.put("uncommitted.txt", "work\n");
        host.ask(Op::Stop, json!({}))?;
    }
    host.start()
}

pub fn relay(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    let start = json!({"type": Op::AgentStart.name(), "userMessage": Act::new("Read \"naïve\" 日本語\n", []).prompt});
    let mark = host.session.mark();
    host.ask(Op::AgentStart, start.clone());
    host.await_relayed(Link::App, &[start], mark);
    let nested = json!({"list": [1, 2.5, null, false, {"": []}], "text": "a\\b \"c\"\r\n\u{2028} 🦀", "type": "inner"});
    let large = "0123456789".repeat(20_000);
    host.relay(
        Link::AgentServer,
        &[
            json!({"type": "__ping", "timestamp": 1}),
            json!({"type": "inference", "message": {"prompt": large}, "requestId": "a-1"}),
            json!({"type": "fsEvent", "action": "readFile", "message": nested, "requestId": "a-2"}),
            json!({"type": "sendMessage", "message": "from the agent", "timestamp": "its own"}),
            json!({"type": "processStoped", "error": "with one p"}),
        ],
    );
    host.relay(
        Link::App,
        &[
            json!({"type": "llmResponse", "content": large, "requestId": "a-1"}),
            json!({"type": "readFileResponse", "success": false, "data": nested, "requestId": "a-2"}),
            json!({"type": "newsFromTheFuture", "timestamp": 7}),
        ],
    );
    Some(())
}

pub fn beat(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    // Past the second beat of the environment, and past the time at which it counts as missing.
    let (mark, interval) = (host.session.mark(), milliseconds(host.pace.environment_heartbeat_ms));
    host.session.pause(interval * 21 / 10);
    let is_beat = |row: &&Value| host::is_from(row, Link::App) && row["frame"]["type"] == "environmentHeartbeat";
    host.session.wait(interval / 2, |session| session.rows()[mark..].iter().filter(is_beat).count() >= 2);
    Some(())
}

/// A timer that a stop or a second start leaves running doubles the beats.
pub fn beat_after_restart(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    host.ask(Op::Stop, json!({}))?;
    host.start()?;
    beat(host)
}

pub fn lose_link(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    let mark = host.session.mark();
    host.drop_link(true);
    host.session.find(mark, REDIAL * 2, host::is_registration)?;
    // Only a frame that has crossed shows that the provider has taken up its new link.
    host.relay(Link::AgentServer, &[json!({"type": "sendMessage", "message": "back again", "requestId": "a-1"})]);
    host.relay(Link::App, &[json!({"type": "llmResponse", "content": "welcome back", "requestId": "a-2"})]);
    Some(())
}

pub fn lose_server(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    host.welcome(Welcome::Refuse);
    host.drop_link(false);
    host.relay(Link::App, &[json!({"type": "llmResponse", "content": "to nobody", "requestId": "a-1"})]);
    host.file(Op::Tree, &["root"]);
    host.session.pause(REDIAL);
    Some(())
}

pub fn end(host: &mut EnvironmentHost, op: Op) -> Option<()> {
    host.start()?;
    host.write("uncommitted.txt", "work\n");
    host.ask(op, json!({}))?;
    // Long enough for either timer to fire again.
    host.settle(REDIAL.max(milliseconds(host.pace.environment_heartbeat_ms) * 11 / 10));
    let changes = disk::project_changes(&host.session.folders.project());
    host.session.record(Event::ProjectChanges.row(json!({"value": changes})));
    Some(())
}

pub fn end_unstarted(host: &mut EnvironmentHost) -> Option<()> {
    host.ask(Op::Stop, json!({}));
    host.ask(Op::Close, json!({})).map(drop)
}

/// `registered` comes after the stop, and must not bring the start back to life.
pub fn end_in_handshake(host: &mut EnvironmentHost, op: Op) -> Option<()> {
    begin_handshake(host);
    let mark = host.request(op, json!({}));
    finish_handshake(host);
    host.reply(op, mark);
    host.settle(REDIAL);
    Some(())
}

pub fn stop_unlinked(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    host.welcome(Welcome::Refuse);
    host.session.with(Link::AgentServer, |server| server.hang_up(true));
    host.session.pause(HESITATION);
    host.ask(Op::Stop, json!({}))?;
    host.settle(REDIAL);
    Some(())
}

/// Bare, in double quotes or in single ones, a shell would make this file in the provider's home.
pub fn start_under_shell_name(host: &mut EnvironmentHost) -> Option<()> {
    let request = json!({"environmentName": "env$(cd;touch name-ran)'$(cd;touch name-ran)'"});
    if host.ask(Op::Start, request.clone()).is_some() {
        host.ask(Op::Stop, request);
    }
    let has_run = host.session.folders.home().join("name-ran").symlink_metadata().is_ok();
    host.session.record(Event::ShellRan.row(json!({"value": has_run})));
    Some(())
}

pub fn ask_status(host: &mut EnvironmentHost) -> Option<()> {
    let request =
        json!({"environmentId": host::NAME, "providerId": host::NAME, "timestamp": "2026-01-01T00:00:00.000Z"});
    host.start()?;
    host.ask(Op::Status, request.clone())?;
    if host.settings.has_server {
        host.welcome(Welcome::Refuse);
        host.drop_link(false);
        host.ask(Op::Status, request.clone());
    }
    host.ask(Op::Stop, json!({}))?;
    host.ask(Op::Status, request).map(drop)
}

pub fn foresee(host: &mut EnvironmentHost) -> Option<()> {
    host.ask(Op::ProspectivePath, json!({}))?;
    host.start()
}
