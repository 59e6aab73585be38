//! Drives Claude Code through `claude --print --output-format stream-json`.
//!
//! A prompt that begins with the name of a slash command, such as `/context`, runs that command.
#![no_std]

extern crate alloc;

use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;

use clausal_kit::json::{self, Value, json};
use clausal_kit::{
    AuthStatus, Capabilities, Host, Invocation, Manifest, Provider, Quota, RateLimit, Request, SessionIdSource,
    ThreadTools, Timestamp, Turn, Usage, reset,
};

/// The API's `input_tokens` leaves the cache out.
const INPUT_TOKENS: &[&str] = &["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"];

/// Leaving tools out holds whatever the person's settings allow, which no permission mode but `plan` does.
/// And `plan` refuses the thread's tools too.
const READING_TOOLS: &str = "Read,Grep,Glob";

pub static PROVIDER: Claude = Claude;

pub struct Claude;

impl Provider for Claude {
    fn manifest(&self) -> Manifest {
        let capabilities = Capabilities {
            auth_status: true,
            autocompact_window: true,
            concurrent_calls_same_workspace: true,
            context_per_inference: true,
            inference_count: true,
            live_events: true,
            manual_compaction: true,
            per_call_budget: true,
            quota_reporting: true,
            read_only_execution: true,
            reports_model: true,
            sandbox_writable_roots: true,
            session_fork: true,
            session_id_source: SessionIdSource::FromStream,
            standing_instructions: true,
            structural_compaction: true,
            structural_rate_limit: true,
            thread_tools: ThreadTools::ConfigOverride,
            token_reporting: true,
            turn_verdict: true,
            usd_reporting: true,
            ..Capabilities::NONE
        };
        Manifest::new("claude", "claude", capabilities)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        let mut turn = Turn::from(host.run_emitting(&invocation(host, request)));
        let events: Vec<Value> = json::events(&turn.stdout).collect();
        let result = json::last(&events, &["result"]);
        let allowance = &json::last(&events, &["rate_limit_event"])["rate_limit_info"];

        // Hook events come first on a resume, under a throwaway id.
        let named = events.iter().rfind(|event| event["type"] == "result" || event["subtype"] == "init");
        turn.session_id = named.and_then(|event| json::text(&event["session_id"]));
        // `subtype` is "success" even when the API refused.
        turn.ok &= result["is_error"] == false;
        if turn.ok {
            turn.reply = json::text(&result["result"]);
        }
        turn.rate_limit = rate_limit(result, allowance);
        turn.quota = quota(allowance);
        turn.usage = usage(result);
        turn.cost_usd = result["total_cost_usd"].as_f64();
        turn.cost_cumulative = true;
        turn.compacted = events.iter().any(|event| event["subtype"] == "compact_boundary");
        let answers: Vec<&Value> = events.iter().filter(|event| is_from_the_main_model(event)).collect();
        // `init` names the model that was asked first, which a fallback may have replaced.
        if let Some(answer) = answers.last() {
            turn.model = json::text(&answer["message"]["model"]);
            turn.context_tokens = Some(json::total([&answer["message"]["usage"]], INPUT_TOKENS));
            // Each block of a response is an event of its own, and `num_turns` counts every tool call.
            let responses = answers.chunk_by(|one, next| one["message"]["id"] == next["message"]["id"]);
            turn.inferences = Some(responses.count() as u64);
        }
        turn
    }

    fn auth_status(&self, host: &Host) -> AuthStatus {
        let status = host.run(&host.invocation(["auth", "status"])).ok().and_then(|output| json::event(&output.stdout));
        status.and_then(|status| status["loggedIn"].as_bool()).map_or(AuthStatus::UNKNOWN, AuthStatus::known)
    }
}

fn invocation(host: &Host, request: &Request) -> Invocation {
    let mut invocation = host
        .invocation(["--print", "--output-format", "stream-json", "--verbose"])
        .option("--model", host.model())
        .option("--effort", host.effort())
        .option("--resume", request.session_id.as_deref())
        .flag("--fork-session", request.fork && request.session_id.is_some())
        .option("--tools", request.read_only.then_some(READING_TOOLS))
        .option("--max-budget-usd", request.budget_usd.map(|dollars| dollars.to_string()))
        .option("--autocompact", request.autocompact_tokens.map(|tokens| tokens.to_string()))
        .args(request.writable_roots.iter().flat_map(|root| ["--add-dir", root]));
    if let Some(instructions) = &request.instructions {
        // With the snapshot, a resumed session keeps its first instructions and ignores these.
        invocation = invocation.args(["--append-system-prompt", instructions, "--system-prompt-snapshot", "off"]);
    }
    if let Some(server) = host.mcp() {
        let config = json!({"mcpServers": {&server.name: {"command": server.command, "args": server.args}}});
        invocation = invocation
            .args(["--mcp-config", &config.to_string()])
            .args(["--allowedTools", &format!("mcp__{}", server.name)]);
    }
    invocation.stdin(if request.compact { "/compact" } else { &request.prompt })
}

/// Neither a subagent's message nor an error that Claude Code words as one.
fn is_from_the_main_model(event: &Value) -> bool {
    event["type"] == "assistant" && event["parent_tool_use_id"].is_null() && event["message"]["model"] != "<synthetic>"
}

/// Only the result decides: a retried 429 and a rejected overage both show in turns that are served.
fn rate_limit(result: &Value, allowance: &Value) -> Option<RateLimit> {
    (result["api_error_status"] == 429).then(|| RateLimit {
        resets_at: resets_at(allowance).filter(|_| allowance["status"] == "rejected"),
        message: json::text(&result["result"]).unwrap_or_default(),
    })
}

/// The window that binds. Its use stands at the top only in a warning.
fn quota(allowance: &Value) -> Option<Quota> {
    let window = &allowance["unifiedWindows"][allowance["rateLimitType"].as_str()?];
    let used_fraction = allowance["utilization"].as_f64().or(window["utilization"].as_f64())?;
    Some(Quota { used_fraction, resets_at: resets_at(allowance) })
}

fn resets_at(allowance: &Value) -> Option<Timestamp> {
    reset::epoch_seconds(allowance["resetsAt"].as_i64()?)
}

/// `usage` is zero after a compaction or a spent budget, so it serves only releases that have nothing better.
fn usage(result: &Value) -> Option<Usage> {
    if let Some(models) = result["model_usage_since_last_result"].as_object() {
        let total = |pointers| json::total(models.values(), pointers);
        return Some(Usage {
            input_tokens: total(&["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens"]),
            cached_input_tokens: total(&["/cacheReadInputTokens"]),
            output_tokens: total(&["/outputTokens"]),
            cumulative: false,
        });
    }
    let counts = result.get("usage")?;
    Some(Usage {
        input_tokens: json::total([counts], INPUT_TOKENS),
        cached_input_tokens: json::count(&counts["cache_read_input_tokens"]),
        output_tokens: json::count(&counts["output_tokens"]),
        cumulative: false,
    })
}
