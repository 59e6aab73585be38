//! Drives GitHub Copilot CLI through `copilot --output-format json`.
//!
//! It prints no token counts, and no time at which a limit of another vendor's API ends.
#![no_std]

extern crate alloc;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use clausal_kit::json::{self, Value, json};
use clausal_kit::{
    Capabilities, Host, Invocation, Manifest, Provider, RateLimit, Request, SessionIdSource, TextRateLimit,
    ThreadTools, Turn, reset,
};

pub static PROVIDER: Copilot = Copilot;

pub struct Copilot;

impl Provider for Copilot {
    fn manifest(&self) -> Manifest {
        let capabilities = Capabilities {
            live_events: true,
            reports_model: true,
            session_id_source: SessionIdSource::FromStream,
            structural_rate_limit: true,
            text_rate_limit: TextRateLimit::None,
            thread_tools: ThreadTools::ConfigOverride,
            turn_verdict: true,
            ..Capabilities::NONE
        };
        Manifest::new("copilot", "copilot", capabilities)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        let mut turn = Turn::from(host.run_emitting(&invocation(host, request)));
        // A sub-agent's events have the same types.
        let events: Vec<Value> = json::events(&turn.stdout).filter(|event| event["agentId"].is_null()).collect();
        let (result, last) =
            (json::last(&events, &["result"]), json::last(&events, &["assistant.message", "session.error"]));

        turn.session_id = json::text(&result["sessionId"]);
        turn.ok &= result["exitCode"] == 0 && last["type"] == "assistant.message";
        if turn.ok {
            turn.reply = json::text(&last["data"]["content"]).map(|end| earlier_pieces(&events) + &end);
            turn.model = json::text(&last["data"]["model"]);
        }
        if last["type"] == "session.error" {
            turn.rate_limit = rate_limit(host, &last["data"]);
        }
        turn
    }
}

fn invocation(host: &Host, request: &Request) -> Invocation {
    let mut invocation = host
        .invocation(["--output-format", "json"])
        .option("--model", host.model())
        .option("--reasoning-effort", host.effort())
        // Its value is optional, and so must be joined to it.
        .args(request.session_id.iter().map(|id| format!("--resume={id}")));
    if let Some(server) = host.mcp() {
        let config =
            json!({"mcpServers": {&server.name: {"command": server.command, "args": server.args, "tools": ["*"]}}});
        invocation = invocation.args(["--additional-mcp-config", &config.to_string(), "--allow-tool", &server.name]);
    }
    invocation.stdin(&request.prompt)
}

/// A response that reached the output limit is printed only as deltas, and the next one goes on from it.
fn earlier_pieces(events: &[Value]) -> String {
    let responses = events.rsplit(|event| event["type"] == "assistant.turn_start").skip(1);
    let has = |response: &[Value], kind: &str| response.iter().any(|event| event["type"] == kind);
    let cut: Vec<_> =
        responses.take_while(|it| has(it, "assistant.turn_end") && !has(it, "assistant.message")).collect();
    let deltas = cut.into_iter().rev().flatten().filter(|event| event["type"] == "assistant.message_delta");
    deltas.filter_map(|event| event["data"]["deltaContent"].as_str()).collect()
}

/// A monthly quota that is used up has the status 402.
fn rate_limit(host: &Host, error: &Value) -> Option<RateLimit> {
    let message = error["message"].as_str().unwrap_or_default();
    let is_limit = error["errorType"] == "rate_limit" || error["errorType"] == "quota" || error["statusCode"] == 402;
    is_limit.then(|| RateLimit {
        resets_at: reset::in_message(host.now(), host.time_zone(), message),
        message: message.into(),
    })
}
