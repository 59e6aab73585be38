//! Usage limits. opencode passes on the API's answer: release 1 under `data`, and release 2 in fields of its own.

use clausal_kit::json::{self, Value};
use clausal_kit::{Host, RateLimit, Timestamp, reset};

/// Some APIs send these under 400, 401 or 403.
const WORDINGS: [&str; 3] = ["usage limit", "spending limit", "quota exceeded"];

/// It may print two errors, of which the first names the cause. A `retry` ends the output if the host gave up waiting.
pub fn rate_limit(host: &Host, events: &[Value]) -> Option<RateLimit> {
    let mut parts = events.rsplit(|event| event["type"] == "step_finish" || event["type"] == "text");
    let closing = parts.next()?;
    let mut errors = closing.iter().filter(|event| event["type"] == "error").peekable();
    match errors.peek() {
        Some(_) => errors.find_map(|event| of_event(host, event)),
        None => of_event(host, json::last(closing, &["retry"])),
    }
}

fn of_event(host: &Host, event: &Value) -> Option<RateLimit> {
    let error = event["error"].get("data").unwrap_or(&event["error"]);
    let message = error["message"].as_str().unwrap_or_default();
    let lowercase = message.to_lowercase();
    let is_limit = error["statusCode"] == 429
        || error["status"] == 429
        || ["provider.quota", "provider.rate-limit", "provider.free-limit"].iter().any(|kind| error["type"] == *kind)
        || WORDINGS.iter().any(|words| lowercase.contains(words));
    is_limit.then(|| RateLimit { resets_at: resets_at(host, event, error, message), message: message.into() })
}

fn resets_at(host: &Host, event: &Value, error: &Value, message: &str) -> Option<Timestamp> {
    let time = |milliseconds: &Value| Timestamp::from_millisecond(milliseconds.as_i64()?).ok();
    // A wait counts from the refusal, which may come long after the call began.
    let refused_at = time(&event["timestamp"]).unwrap_or(host.now());
    let header = error["responseHeaders"]["retry-after-ms"].as_str().and_then(|text| text.parse().ok());
    let wait = error["retryAfterMs"].as_i64().or(event["retryAfterMs"].as_i64()).or(header);
    let body = error["responseBody"].as_str().or(error["response"]["body"].as_str()).and_then(json::event);
    time(&event["nextRetryAt"])
        .or_else(|| Timestamp::from_millisecond(refused_at.as_millisecond().checked_add(wait?)?).ok())
        .or_else(|| reset::retry_after(refused_at, error["responseHeaders"]["retry-after"].as_str()?))
        .or_else(|| reset::epoch_seconds(body.as_ref()?["error"]["resets_at"].as_i64()?))
        .or_else(|| {
            reset::epoch_seconds(refused_at.as_second().checked_add(body?["error"]["resets_in_seconds"].as_i64()?)?)
        })
        .or_else(|| reset::in_message(refused_at, host.time_zone(), message))
}
