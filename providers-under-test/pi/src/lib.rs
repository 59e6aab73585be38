//! Drives pi through `pi --print --mode json`.
//!
//! It exits 0 when the API refuses, and no flag adds an MCP server.
#![no_std]

extern crate alloc;

use alloc::string::String;
use alloc::vec::Vec;

use clausal_kit::json::{self, Value};
use clausal_kit::{
    Capabilities, Host, Invocation, Manifest, Provider, RateLimit, Request, RunError, SessionIdSource, TextRateLimit,
    Turn, Usage, reset,
};

/// A response's `input` leaves the cache out.
const INPUT_TOKENS: &[&str] = &["/usage/input", "/usage/cacheRead", "/usage/cacheWrite"];
const READING_TOOLS: &str = "read,grep,find,ls";
/// In lowercase. An error has no field for its status.
const LIMIT_WORDINGS: [&str; 4] = ["(429)", "usage limit", "rate limit", "rate_limit"];

pub static PROVIDER: Pi = Pi;

pub struct Pi;

impl Provider for Pi {
    fn manifest(&self) -> Manifest {
        let capabilities = Capabilities {
            context_per_inference: true,
            inference_count: true,
            live_events: true,
            read_only_execution: true,
            reports_model: true,
            session_fork: true,
            session_id_source: SessionIdSource::FromStream,
            text_rate_limit: TextRateLimit::Verified,
            token_reporting: true,
            turn_verdict: true,
            usd_reporting: true,
            ..Capabilities::NONE
        };
        Manifest::new("pi", "pi", capabilities)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        let first_word = request.prompt.trim_start().strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
        if first_word.is_some_and(|word| !word.contains('/')) {
            let why = "pi would run a template or an extension of that name: open the prompt with a word, and no slash";
            return Turn::from(Err(RunError::new(why)));
        }
        let mut turn = Turn::from(host.run_emitting(&invocation(host, request)));
        let events: Vec<Value> = json::events(&turn.stdout).collect();
        let ended = events.iter().filter(|event| event["type"] == "message_end").map(|event| &event["message"]);
        let responses: Vec<&Value> = ended.filter(|message| message["role"] == "assistant").collect();
        let last = responses.last().copied().unwrap_or(&Value::Null);

        turn.session_id = json::text(&json::last(&events, &["session"])["id"]);
        turn.ok &=
            last["stopReason"] == "stop" && json::last(&events, &["agent_start", "agent_end"])["type"] == "agent_end";
        if turn.ok {
            turn.reply = Some(text(last));
            turn.model = json::text(&last["model"]);
        }
        turn.rate_limit = last["errorMessage"].as_str().and_then(|message| rate_limit(host, message));
        // The request for a summary is not among the responses.
        if json::last(&events, &["compaction_end"]).is_null() {
            add_up(&mut turn, &responses);
        }
        turn
    }
}

fn invocation(host: &Host, request: &Request) -> Invocation {
    host.invocation(["--print", "--mode", "json"])
        .option("--model", host.model())
        .option("--thinking", host.effort())
        .option(if request.fork { "--fork" } else { "--session" }, request.session_id.as_deref())
        .option("--tools", request.read_only.then_some(READING_TOOLS))
        // `--tools` leaves those of the person's own servers, which may write.
        .flag("--no-mcp", request.read_only)
        .stdin(&request.prompt)
}

fn text(response: &Value) -> String {
    response["content"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str()).collect()
}

fn add_up(turn: &mut Turn, responses: &[&Value]) {
    let Some(&last) = responses.last() else { return };
    let total = |pointers| json::total(responses.iter().copied(), pointers);
    turn.usage = Some(Usage {
        input_tokens: total(INPUT_TOKENS),
        cached_input_tokens: total(&["/usage/cacheRead"]),
        output_tokens: total(&["/usage/output"]),
        cumulative: false,
    });
    turn.cost_usd = responses.iter().map(|response| response["usage"]["cost"]["total"].as_f64()).sum();
    turn.inferences = Some(responses.len() as u64);
    turn.context_tokens = Some(json::total([last], INPUT_TOKENS));
}

fn rate_limit(host: &Host, message: &str) -> Option<RateLimit> {
    let lowercase = message.to_lowercase();
    let is_limit = message.starts_with("429") || LIMIT_WORDINGS.iter().any(|words| lowercase.contains(words));
    is_limit.then(|| RateLimit {
        resets_at: reset::in_message(host.now(), host.time_zone(), message),
        message: message.into(),
    })
}
