//! What the events say of a turn, apart from its limits.

use alloc::string::String;
use alloc::vec::Vec;

use clausal_kit::json::{self, Value};
use clausal_kit::{Request, Turn, Usage};

/// The API's `input_tokens` leaves the cache out.
const INPUT_TOKENS: &[&str] = &["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"];
/// How Claude Code begins to ask for the rest of a reply that reached the output limit.
const GO_ON: &str = "Output token limit hit";

pub fn read(turn: &mut Turn, events: &[Value], request: &Request) {
    let result = result(events);
    // Hook events come first on a resume, under a throwaway id.
    let init = events.iter().rfind(|event| event["subtype"] == "init").unwrap_or(&Value::Null);
    // A session that could not be resumed has a result with a new id, which names none.
    let has_begun = result["num_turns"] != 0 || result["is_error"] != true;
    turn.session_id = json::text(&result["session_id"]).filter(|_| has_begun).or(json::text(&init["session_id"]));
    turn.compacted = events.iter().any(|event| event["subtype"] == "compact_boundary");

    // `subtype` is "success" when the API refused, and some releases leave `is_error` false when the turns ran out.
    let is_success =
        result["is_error"] == false && !result["subtype"].as_str().is_some_and(|it| it.starts_with("error"));
    // No model was asked after a slash command, or where a hook refused the prompt.
    let was_answered = result["num_turns"] != 0 || (request.compact && turn.compacted);
    turn.ok &= is_success && was_answered && result["stop_reason"] != "tool_use";
    if turn.ok {
        turn.reply = reply(events, result);
        turn.model = json::text(&init["model"]);
    }
    turn.usage = usage(events, request);
    turn.cost_usd = json::last(events, &["result"])["total_cost_usd"].as_f64();
    turn.cost_cumulative = true;
    let answers: Vec<&Value> = events.iter().filter(|event| is_from_the_main_model(event)).collect();
    // `init` names the model that was asked first, which a fallback may have replaced.
    if let Some(answer) = answers.last() {
        turn.model = json::text(&answer["message"]["model"]);
        turn.context_tokens = Some(json::total([&answer["message"]["usage"]], INPUT_TOKENS));
        // Each block of a response is an event of its own, and `num_turns` counts every tool call.
        let responses = answers.chunk_by(|one, next| one["message"]["id"] == next["message"]["id"]);
        turn.inferences = Some(responses.count() as u64).filter(|_| !has_sub_agent(events));
    }
}

/// The last one, but for those with which a task in the background ends unanswered.
pub fn result(events: &[Value]) -> &Value {
    let is_silent = |event: &Value| event["num_turns"] == 0 && event["is_error"] == false && !event["origin"].is_null();
    let result = events.iter().rfind(|event| event["type"] == "result" && !is_silent(event));
    result.unwrap_or(&Value::Null)
}

/// Neither a sub-agent's message nor an error that Claude Code words as one.
pub fn is_from_the_main_model(event: &Value) -> bool {
    event["type"] == "assistant" && event["parent_tool_use_id"].is_null() && event["message"]["model"] != "<synthetic>"
}

fn has_sub_agent(events: &[Value]) -> bool {
    events.iter().any(|event| event["parent_tool_use_id"].is_string())
}

pub fn texts(event: &Value) -> impl Iterator<Item = &str> {
    event["message"]["content"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str())
}

/// The result holds only the last piece of a reply in several, and in some releases nothing.
fn reply(events: &[Value], result: &Value) -> Option<String> {
    let opens_an_answer = |event: &Value| {
        let is_input = event["type"] == "user" && event["parent_tool_use_id"].is_null();
        event["subtype"] == "init" || (is_input && !texts(event).any(|text| text.starts_with(GO_ON)))
    };
    let mut parts = events.rsplit(opens_an_answer);
    let last = parts.next()?.iter().filter(|event| is_from_the_main_model(event));
    let (pieces, stated): (Vec<_>, _) = (last.flat_map(texts).collect(), json::text(&result["result"]));
    if pieces.len() > 1 || stated.as_deref().is_none_or(str::is_empty) { Some(pieces.concat()) } else { stated }
}

/// Each result counts what came since the one before. Its `usage` leaves out sub-agents, and is zero after a compaction.
fn usage(events: &[Value], request: &Request) -> Option<Usage> {
    let results: Vec<&Value> = events.iter().filter(|event| event["type"] == "result").collect();
    let recent: Vec<_> =
        results.iter().filter_map(|result| result["model_usage_since_last_result"].as_object()).collect();
    if !recent.is_empty() {
        return Some(of_models(recent.into_iter().flat_map(|models| models.values()).collect()));
    }
    if has_sub_agent(events) {
        // Whether it counts the earlier turns of a session differs between releases.
        let models = results.last()?["modelUsage"].as_object().filter(|_| request.session_id.is_none())?;
        return Some(of_models(models.values().collect()));
    }
    let counts: Vec<&Value> = results.iter().filter_map(|result| result.get("usage")).collect();
    let total = |pointers| json::total(counts.iter().copied(), pointers);
    (!counts.is_empty()).then(|| Usage {
        input_tokens: total(INPUT_TOKENS),
        cached_input_tokens: total(&["/cache_read_input_tokens"]),
        output_tokens: total(&["/output_tokens"]),
        cumulative: false,
    })
}

fn of_models(models: Vec<&Value>) -> Usage {
    let total = |pointers| json::total(models.iter().copied(), pointers);
    Usage {
        input_tokens: total(&["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens"]),
        cached_input_tokens: total(&["/cacheReadInputTokens"]),
        output_tokens: total(&["/outputTokens"]),
        cumulative: false,
    }
}
