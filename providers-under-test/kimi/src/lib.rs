//! Drives Kimi Code through `kimi --output-format stream-json --prompt=…`.
//!
//! It prints no token counts and no model, and reports a failure only on stderr.
#![no_std]

extern crate alloc;

use alloc::format;
use alloc::vec::Vec;

use clausal_kit::json::{self, Value};
use clausal_kit::{
    Capabilities, Host, Manifest, Provider, RateLimit, Request, SessionIdSource, TextRateLimit, Turn, reset,
};

/// What a tool prints goes to stderr too, and comes before this.
const BEFORE_THE_CAUSE: &str = "error: failed to run prompt: ";
/// A plan's limit comes under the status 403.
const LIMIT_WORDINGS: [&str; 3] = ["provider.rate_limit", "APIProviderRateLimitError", "usage limit"];

pub static PROVIDER: Kimi = Kimi;

pub struct Kimi;

impl Provider for Kimi {
    fn manifest(&self) -> Manifest {
        let capabilities = Capabilities {
            live_events: true,
            session_id_source: SessionIdSource::FromStream,
            text_rate_limit: TextRateLimit::Verified,
            turn_verdict: true,
            ..Capabilities::NONE
        };
        Manifest::new("kimi", "kimi", capabilities)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        let invocation = host
            .invocation(["--output-format", "stream-json"])
            .option("--model", host.model())
            .option("--session", request.session_id.as_deref())
            .args([format!("--prompt={}", request.prompt)]);
        let mut turn = Turn::from(host.run_emitting(&invocation));
        let events: Vec<Value> = json::events(&turn.stdout).collect();
        // Only a turn that ended well has it.
        let closing = json::last(&events, &["session.resume_hint"]);

        turn.session_id = json::text(&closing["session_id"]);
        turn.ok &= !closing.is_null();
        if turn.ok {
            let last = events.iter().rfind(|event| event["role"] == "assistant");
            turn.reply =
                last.filter(|event| event["tool_calls"].is_null()).and_then(|event| json::text(&event["content"]));
        } else {
            turn.rate_limit = rate_limit(host, &turn.stderr);
        }
        turn
    }
}

fn rate_limit(host: &Host, stderr: &str) -> Option<RateLimit> {
    let message = stderr.lines().rev().find_map(|line| line.strip_prefix(BEFORE_THE_CAUSE))?;
    LIMIT_WORDINGS.iter().find(|words| message.contains(**words))?;
    Some(RateLimit { resets_at: reset::in_message(host.now(), host.time_zone(), message), message: message.into() })
}
