//! Drives Gemini CLI through `gemini --output-format stream-json`.
//!
//! The CLI has no flag for effort, and none that adds an MCP server. Only a policy file makes it read-only.
//! It expands `@file` in a prompt, and runs one that is a slash command.
#![no_std]

extern crate alloc;

use alloc::string::String;
use alloc::vec::Vec;

use clausal_kit::json::{self, Value};
use clausal_kit::{
    Capabilities, Host, Manifest, Provider, RateLimit, Request, SessionIdSource, TextRateLimit, Turn, Usage, reset,
};

/// The CLI exits with the HTTP status, of which Unix keeps the low byte.
const LIMIT_EXIT_CODES: [i32; 2] = [429, 173];
/// On stderr, what stands before this is about attempts that were retried.
const FINAL_ERROR: &str = "Error when talking to Gemini API";
const BEFORE_A_WAIT: [&str; 3] = ["Suggested retry after ", "Please retry in ", "quota will reset after "];

pub static PROVIDER: Gemini = Gemini;

pub struct Gemini;

impl Provider for Gemini {
    fn manifest(&self) -> Manifest {
        let capabilities = Capabilities {
            concurrent_calls_same_workspace: true,
            live_events: true,
            reports_model: true,
            sandbox_writable_roots: true,
            session_id_source: SessionIdSource::FromStream,
            structural_rate_limit: true,
            text_rate_limit: TextRateLimit::None,
            token_reporting: true,
            turn_verdict: true,
            ..Capabilities::NONE
        };
        Manifest::new("gemini", "gemini", capabilities)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        let invocation = host
            .invocation(["--output-format", "stream-json", "--skip-trust"])
            .option("--model", host.model())
            .option("--resume", request.session_id.as_deref())
            .args(request.writable_roots.iter().flat_map(|root| ["--include-directories", root]))
            .stdin(&request.prompt);
        let mut turn = Turn::from(host.run_emitting(&invocation));
        let events: Vec<Value> = json::events(&turn.stdout).collect();
        let result = json::last(&events, &["result"]);

        turn.session_id = json::text(&json::last(&events, &["init"])["session_id"]);
        // An empty reply and a cut stream both exit 0.
        turn.ok &= result["status"] == "success";
        turn.usage = usage(&result["stats"]);
        if turn.ok {
            turn.reply = reply(&events);
            turn.model = model(&result["stats"]);
        }
        if LIMIT_EXIT_CODES.contains(&turn.exit_code) {
            turn.rate_limit = Some(rate_limit(host, result, &turn.stderr));
        }
        turn
    }
}

/// The deltas after the last tool: text before a tool call looks just the same.
fn reply(events: &[Value]) -> Option<String> {
    let last_step = events.rsplit(|event| event["type"] == "tool_result").next()?;
    let deltas = last_step.iter().filter(|event| event["type"] == "message" && event["role"] == "assistant");
    Some(deltas.filter_map(|event| event["content"].as_str()).collect())
}

/// `init` may say `auto` or an alias. Of the models that ran, a router is given far less to read.
fn model(stats: &Value) -> Option<String> {
    let (name, _) = stats["models"].as_object()?.iter().max_by_key(|(_, used)| json::count(&used["input_tokens"]))?;
    Some(name.clone())
}

fn usage(stats: &Value) -> Option<Usage> {
    let input_tokens = stats["input_tokens"].as_u64()?;
    // Thinking tokens show only in the total.
    let generated = json::count(&stats["total_tokens"]).saturating_sub(input_tokens);
    Some(Usage {
        input_tokens,
        cached_input_tokens: json::count(&stats["cached"]),
        output_tokens: generated.max(json::count(&stats["output_tokens"])),
        cumulative: false,
    })
}

fn rate_limit(host: &Host, result: &Value, stderr: &str) -> RateLimit {
    let message = result["error"]["message"].as_str().unwrap_or_default();
    // For a daily quota, the wait is on stderr alone.
    let report = stderr.rsplit_once(FINAL_ERROR).map_or("", |(_, report)| report);
    // It counts from the refusal, which may come long after the call began.
    let refused_at = result["timestamp"].as_str().and_then(|time| time.parse().ok()).unwrap_or(host.now());
    let resets_at = [message, report]
        .into_iter()
        .find_map(|text| BEFORE_A_WAIT.iter().find_map(|words| reset::after(refused_at, text.rsplit_once(words)?.1)));
    RateLimit { resets_at, message: message.into() }
}
