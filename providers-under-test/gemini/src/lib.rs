//! Drives Gemini CLI through `gemini --output-format stream-json`.
//!
//! The CLI has no flag for effort, and none that adds an MCP server. Only a policy file makes it read-only.
#![no_std]

extern crate alloc;

use alloc::string::String;
use alloc::vec::Vec;

use clausal_kit::json::{self, Value};
use clausal_kit::{
    Capabilities, Host, Manifest, Provider, RateLimit, Request, RunError, SessionIdSource, TextRateLimit, Turn, Usage,
    reset,
};

/// The CLI exits with the HTTP status, of which Unix keeps the low byte.
const LIMIT_EXIT_CODES: [i32; 2] = [429, 173];
/// On stderr, what stands before this is about attempts that were retried.
const FINAL_ERROR: &str = "Error when talking to Gemini API";
/// Before August 2026 the CLI exited 1 at a limit, and only words tell. These are in lowercase.
const LIMIT_WORDINGS: [&str; 13] = [
    "reached your daily",
    "usage limit reached",
    "terminalquotaerror",
    "exhausted your",
    "exceeded your current quota",
    "quota exceeded",
    "quota reached",
    "resource has been exhausted",
    "resource exhausted",
    "resource_exhausted",
    "too many requests",
    "request a quota increase",
    "possible quota limitations",
];
/// A 429 that is the server's overload.
const NO_LIMIT: &str = "no capacity available";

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
            text_rate_limit: TextRateLimit::Verified,
            token_reporting: true,
            turn_verdict: true,
            ..Capabilities::NONE
        };
        Manifest::new("gemini", "gemini", capabilities)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        if let Some(why) = refusal(request) {
            return Turn::from(Err(RunError::new(why)));
        }
        let invocation = host
            .invocation(["--output-format", "stream-json", "--skip-trust"])
            .option("--model", host.model())
            .option("--resume", request.session_id.as_deref())
            .args(request.writable_roots.iter().flat_map(|root| ["--include-directories", root]))
            // By default, a headless turn has no tool that writes.
            .option("--approval-mode", (!request.writable_roots.is_empty()).then_some("auto_edit"))
            .stdin(&request.prompt);
        let mut turn = Turn::from(host.run_emitting(&invocation));
        let events: Vec<Value> = json::events(&turn.stdout).collect();
        let result = json::last(&events, &["result"]);

        turn.session_id = json::text(&json::last(&events, &["init"])["session_id"]);
        // It also says "success" and exits 0 when a loop, a hook or a full context has stopped the turn.
        let reply = reply(&events);
        turn.ok &= result["status"] == "success" && reply.is_some();
        turn.usage = usage(&result["stats"]);
        if turn.ok {
            turn.reply = reply;
            turn.model = model(&result["stats"]).or_else(|| asked_model(&events));
        }
        turn.rate_limit = rate_limit(host, result, &turn);
        turn
    }
}

/// What the CLI would take for more than text, with no switch to stop it.
fn refusal(request: &Request) -> Option<&'static str> {
    let prompt = &request.prompt;
    let first_word = prompt.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
    let names_a_file = |(at, _): (usize, &str)| {
        !prompt[..at].ends_with('\\')
            && prompt[at + 1..].starts_with(|next: char| !next.is_whitespace() && !",;!?()[]{}'`".contains(next))
    };
    if first_word.is_some_and(|word| !word.contains(['/', '*'])) {
        Some("Gemini CLI would run a prompt that opens with a slash as a command: open it with a word")
    } else if prompt.match_indices('@').any(names_a_file) {
        Some("Gemini CLI would send the model any file that matches what follows an @ in the prompt: write it as \\@")
    } else if request.writable_roots.iter().any(|root| root.contains(',')) {
        Some("Gemini CLI would split a writable root at its comma")
    } else {
        None
    }
}

/// The deltas after the last tool or error, if there are any: text before a tool call looks just the same.
fn reply(events: &[Value]) -> Option<String> {
    let mut steps =
        events.rsplit(|event| ["tool_use", "tool_result", "error"].iter().any(|kind| event["type"] == *kind));
    let deltas = steps.next()?.iter().filter(|event| event["type"] == "message" && event["role"] == "assistant");
    Some(deltas.filter_map(|event| event["content"].as_str()).collect()).filter(|text: &String| !text.is_empty())
}

/// For releases whose result lists no models.
fn asked_model(events: &[Value]) -> Option<String> {
    json::text(&json::last(events, &["init"])["model"]).filter(|name| name.starts_with("gemini-"))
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

fn rate_limit(host: &Host, result: &Value, turn: &Turn) -> Option<RateLimit> {
    let message = result["error"]["message"].as_str().unwrap_or_default();
    // For a daily quota the wait is on stderr alone, and in some releases so is the cause.
    let report = turn.stderr.rsplit_once(FINAL_ERROR).filter(|_| !turn.ok).map_or("", |(_, report)| report);
    let lowercase = [message, report.lines().next().unwrap_or_default()].concat().to_lowercase();
    let is_limit =
        LIMIT_EXIT_CODES.contains(&turn.exit_code) || LIMIT_WORDINGS.iter().any(|words| lowercase.contains(words));
    // It counts from the refusal, which may come long after the call began.
    let refused_at = result["timestamp"].as_str().and_then(|time| time.parse().ok()).unwrap_or(host.now());
    let resets_at =
        || [message, report].into_iter().find_map(|text| reset::in_message(refused_at, host.time_zone(), text));
    (is_limit && !lowercase.contains(NO_LIMIT)).then(|| RateLimit { resets_at: resets_at(), message: message.into() })
}
