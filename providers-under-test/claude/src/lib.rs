//! Drives Claude Code through `claude --print --output-format stream-json`.
#![no_std]

extern crate alloc;

use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;

use clausal_kit::json::{self, Value, json};
use clausal_kit::{
    Capabilities, Host, Invocation, Manifest, Provider, Quota, RateLimit, Request, SessionIdSource, TextRateLimit,
    ThreadTools, Timestamp, Turn, Usage, reset,
};

/// The API's `input_tokens` leaves the cache out.
const INPUT_TOKENS: &[&str] = &["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"];

pub static PROVIDER: Claude = Claude;

pub struct Claude;

impl Provider for Claude {
    fn manifest(&self) -> Manifest {
        let capabilities = Capabilities {
            context_per_inference: true,
            live_events: true,
            quota_reporting: true,
            reports_model: true,
            session_id_source: SessionIdSource::FromStream,
            structural_rate_limit: true,
            text_rate_limit: TextRateLimit::None,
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
}

fn invocation(host: &Host, request: &Request) -> Invocation {
    let mut invocation = host
        .invocation(["--print", "--output-format", "stream-json", "--verbose"])
        .option("--model", host.model())
        .option("--effort", host.effort())
        .option("--resume", request.session_id.as_deref());
    if let Some(server) = host.mcp() {
        let config = json!({"mcpServers": {&server.name: {"command": server.command, "args": server.args}}});
        invocation = invocation
            .args(["--mcp-config", &config.to_string()])
            .args(["--allowedTools", &format!("mcp__{}", server.name)]);
    }
    invocation.stdin(&request.prompt)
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
