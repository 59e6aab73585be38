//! Drives OpenAI's Codex CLI through `codex exec --json`.
#![no_std]

extern crate alloc;

use alloc::format;
use alloc::vec::Vec;

use clausal_kit::json::{self, Value, json};
use clausal_kit::{
    AuthStatus, Capabilities, Host, Invocation, Manifest, Provider, RateLimit, Request, SessionIdSource, TextRateLimit,
    ThreadTools, Turn, Usage, reset,
};

/// Codex gives a failure no code. These are the ways in which it begins the report of a limit.
const LIMIT_OPENINGS: [&str; 7] = [
    "You’ve hit your usage limit",
    // As older releases spell it.
    "You've hit your usage limit",
    "You hit your spend cap",
    "Your workspace is out of credits",
    "exceeded retry limit, last status: 429",
    "rate limit exceeded",
    "Quota exceeded",
];

pub static PROVIDER: Codex = Codex;

pub struct Codex;

impl Provider for Codex {
    fn manifest(&self) -> Manifest {
        let capabilities = Capabilities {
            auth_status: true,
            autocompact_window: true,
            concurrent_calls_same_workspace: true,
            live_events: true,
            read_only_execution: true,
            sandbox_writable_roots: true,
            session_fork: true,
            session_id_source: SessionIdSource::FromStream,
            standing_instructions: true,
            text_rate_limit: TextRateLimit::Verified,
            thread_tools: ThreadTools::ConfigOverride,
            token_reporting: true,
            turn_verdict: true,
            ..Capabilities::NONE
        };
        Manifest::new("codex", "codex", capabilities)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        let mut turn = Turn::from(host.run_emitting(&invocation(host, request)));
        let events: Vec<Value> = json::events(&turn.stdout).collect();
        // `error` events are no verdict: a turn that retries and then succeeds has them too.
        let verdict = json::last(&events, &["turn.completed", "turn.failed"]);

        turn.session_id = json::text(&json::last(&events, &["thread.started"])["thread_id"]);
        // Given an id that is no UUID, Codex silently starts a new thread.
        let lost_history = request.session_id.is_some() && !request.fork && request.session_id != turn.session_id;
        turn.ok &= verdict["type"] == "turn.completed" && !lost_history;
        turn.usage = usage(&verdict["usage"]);
        turn.rate_limit = verdict["error"]["message"].as_str().and_then(|message| rate_limit(host, message));
        if turn.ok {
            let message = events.iter().rfind(|event| event["item"]["type"] == "agent_message");
            turn.reply = message.and_then(|event| json::text(&event["item"]["text"]));
        }
        turn
    }

    fn auth_status(&self, host: &Host) -> AuthStatus {
        let Ok(output) = host.run(&host.invocation(["login", "status"])) else { return AuthStatus::UNKNOWN };
        // It also exits 1 when it cannot read its settings.
        let is_known = output.exit_code == 0 || output.stderr.contains("Not logged in");
        if is_known { AuthStatus::known(output.exit_code == 0) } else { AuthStatus::UNKNOWN }
    }
}

fn invocation(host: &Host, request: &Request) -> Invocation {
    // A resumed thread keeps neither model, effort nor sandbox, so they go with every call.
    let mut invocation = host
        .invocation(["exec", "--json", "--skip-git-repo-check"])
        .option("--model", host.model())
        .option("--sandbox", request.read_only.then_some("read-only"))
        .args(request.writable_roots.iter().flat_map(|root| ["--add-dir", root]));
    if let Some(effort) = host.effort() {
        invocation = configure(invocation, "model_reasoning_effort", json!(effort));
    }
    // A thread keeps its first instructions, and ignores any that come later.
    if let Some(instructions) = &request.instructions {
        invocation = configure(invocation, "developer_instructions", json!(instructions));
    }
    if let Some(tokens) = request.autocompact_tokens {
        invocation = configure(invocation, "model_auto_compact_token_limit", json!(tokens));
    }
    if let Some(server) = host.mcp() {
        let settings = [
            ("command", json!(server.command)),
            ("args", json!(server.args)),
            ("default_tools_approval_mode", json!("approve")),
            // Otherwise a server that takes over a second to start is silently left out.
            ("required", json!(true)),
        ];
        for (key, value) in settings {
            invocation = configure(invocation, &format!("mcp_servers.{}.{key}", server.name), value);
        }
    }
    let continuation = if request.fork { "fork" } else { "resume" };
    invocation.option(continuation, request.session_id.as_deref()).args(["-"]).stdin(&request.prompt)
}

/// Codex reads the value as TOML, which spells strings, arrays and booleans as JSON does.
fn configure(invocation: Invocation, key: &str, value: Value) -> Invocation {
    invocation.args(["-c", &format!("{key}={value}")])
}

fn usage(counts: &Value) -> Option<Usage> {
    Some(Usage {
        input_tokens: counts["input_tokens"].as_u64()?,
        cached_input_tokens: json::count(&counts["cached_input_tokens"]),
        output_tokens: json::count(&counts["output_tokens"]),
        cumulative: true,
    })
}

fn rate_limit(host: &Host, message: &str) -> Option<RateLimit> {
    LIMIT_OPENINGS.iter().find(|opening| message.starts_with(**opening))?;
    // The time is local and names no zone. "Try" begins a sentence on some plans only.
    let resets_at = match message.rsplit_once("ry again at ") {
        Some((_, time)) => reset::wall_clock(host.now(), host.time_zone(), time),
        None => message.rsplit_once("ry again in ").and_then(|(_, wait)| reset::after(host.now(), wait)),
    };
    Some(RateLimit { resets_at, message: message.into() })
}
