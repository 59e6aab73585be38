//! Drives OpenAI's Codex CLI through `codex exec --json`.
//!
//! A read-only call is confined as far as Codex allows, which is not enough for the claim: no flag keeps the agent
//! from a tool that the person has approved on an MCP server of their own.
#![no_std]

extern crate alloc;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use clausal_kit::json::{self, Value, json};
use clausal_kit::{
    AuthStatus, Capabilities, Host, Invocation, Manifest, Provider, RateLimit, Request, SessionIdSource, TextRateLimit,
    ThreadTools, Turn, Usage, reset,
};

/// Codex gives a failure no code. These are its words for a limit, and those of the APIs that it quotes, in lowercase.
/// They may follow what it was doing, as in "Error running remote compact task: ".
const LIMIT_WORDINGS: [&str; 11] = [
    "exceeded your current quota",
    "hit your usage limit",
    "hit your spend cap",
    "your workspace is out of credits",
    "status: 429",
    "status 429",
    "rate limit exceeded",
    "rate limit is exceeded",
    "rate limit reached",
    "exceeded rate limit",
    "quota exceeded",
];
/// The kinds of item that are no step of the agent's work.
const REMARKS: [&str; 3] = ["reasoning", "error", "todo_list"];

pub static PROVIDER: Codex = Codex;

pub struct Codex;

impl Provider for Codex {
    fn manifest(&self) -> Manifest {
        let capabilities = Capabilities {
            auth_status: true,
            autocompact_window: true,
            concurrent_calls_same_workspace: true,
            live_events: true,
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
        // The tokens of a sub-agent are printed nowhere.
        let has_sub_agent = events.iter().any(|event| event["item"]["type"] == "collab_tool_call");
        turn.usage = usage(&verdict["usage"]).filter(|_| !has_sub_agent);
        turn.rate_limit = cause(verdict, &events).and_then(|message| rate_limit(host, message));
        if turn.ok {
            turn.reply = reply(&events);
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
        .option("--sandbox", sandbox(request))
        // A rule that allows a command runs it outside the sandbox.
        .flag("--ignore-rules", request.read_only)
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

/// By default, Codex may write nowhere, and so not in an added folder either.
fn sandbox(request: &Request) -> Option<&'static str> {
    if request.read_only {
        Some("read-only")
    } else {
        (!request.writable_roots.is_empty()).then_some("workspace-write")
    }
}

/// Codex reads the value as TOML, which spells strings, arrays and booleans as JSON does, but takes no bare DEL.
fn configure(invocation: Invocation, key: &str, value: Value) -> Invocation {
    invocation.args(["-c", &format!("{key}={}", value.to_string().replace('\x7f', "\\u007f"))])
}

/// The last message, unless the agent began more work after it.
fn reply(events: &[Value]) -> Option<String> {
    let items: Vec<&Value> = events.iter().filter_map(|event| event.get("item")).collect();
    let last =
        items.iter().rposition(|item| item["type"] == "agent_message" || item["item_type"] == "assistant_message")?;
    let is_new_work = |item: &&Value| {
        let has_begun_before =
            item["id"].is_string() && items[..last].iter().any(|earlier| earlier["id"] == item["id"]);
        !has_begun_before && !REMARKS.iter().any(|kind| item["type"] == *kind)
    };
    json::text(&items[last]["text"]).filter(|_| !items[last + 1..].iter().any(is_new_work))
}

/// Some releases end on the `error` event. One that announces a retry ends nothing.
fn cause<'a>(verdict: &'a Value, events: &'a [Value]) -> Option<&'a str> {
    let last_error =
        || json::last(events, &["error"])["message"].as_str().filter(|text| !text.starts_with("Reconnecting"));
    if verdict.is_null() { last_error() } else { verdict["error"]["message"].as_str() }
}

/// Codex prints zeros where the API gave no counts.
fn usage(counts: &Value) -> Option<Usage> {
    Some(Usage {
        input_tokens: counts["input_tokens"].as_u64().filter(|count| *count > 0)?,
        cached_input_tokens: json::count(&counts["cached_input_tokens"]),
        output_tokens: json::count(&counts["output_tokens"]),
        cumulative: true,
    })
}

fn rate_limit(host: &Host, message: &str) -> Option<RateLimit> {
    // The body of another error may quote anything.
    let lowercase = message.split('{').next()?.to_lowercase();
    LIMIT_WORDINGS.iter().find(|words| lowercase.contains(**words))?;
    // A time is local, and names no zone.
    Some(RateLimit { resets_at: reset::in_message(host.now(), host.time_zone(), message), message: message.into() })
}
