//! Usage limits, which releases report in different fields, and the oldest only in words.

use clausal_kit::json::{self, Value};
use clausal_kit::{Host, Quota, RateLimit, Timestamp, reset};

use crate::output;

/// The oldest wording. The reset follows it, in seconds since 1970.
const BEFORE_AN_EPOCH: &str = "Claude AI usage limit reached|";
const WORDINGS: [&str; 10] = [
    "Spending cap reached",
    "You've hit your",
    "You've reached your",
    "You have reached your",
    "You're out of",
    "Your org is out of usage",
    "limit reached",
    "Limit reached",
    "Request rejected (429)",
    "API Error: 429",
];
/// A 429 that no wait ends, and one that is the server's overload.
const NO_LIMITS: [&str; 2] = ["Usage credits required", "not your usage limit"];

/// Only a failed turn has one: a retried 429 and a rejected allowance both show in turns that are served.
pub fn rate_limit(host: &Host, events: &[Value]) -> Option<RateLimit> {
    let (result, allowance) = (output::result(events), allowance(events));
    let message = result["result"].as_str().unwrap_or_default();
    let epoch =
        message.strip_prefix(BEFORE_AN_EPOCH).and_then(|seconds| reset::epoch_seconds(seconds.trim().parse().ok()?));
    let last_message =
        events.iter().rfind(|event| event["type"] == "assistant" && event["parent_tool_use_id"].is_null());
    let is_the_models = last_message.is_some_and(|event| {
        output::is_from_the_main_model(event) && output::texts(event).any(|text| message.contains(text))
    });
    let is_rejected = allowance["status"] == "rejected" && allowance["isUsingOverage"] != true;
    let is_limit = result["api_error_status"] == 429
        || is_rejected
        || last_message.is_some_and(|event| event["error"] == "rate_limit")
        || (!is_the_models
            && WORDINGS.iter().any(|words| message.contains(words))
            && !message.contains("Context limit"));
    let has_failed = result["is_error"] == true || (epoch.is_some() && !is_the_models);
    (has_failed && is_limit && !NO_LIMITS.iter().any(|words| message.contains(words))).then(|| {
        let stated = resets_at(allowance).filter(|_| is_rejected).or(epoch);
        let resets_at = stated.or_else(|| reset::in_message(host.now(), host.time_zone(), message));
        RateLimit { resets_at, message: message.into() }
    })
}

/// The window that binds. Its use stands at the top only in a warning.
pub fn quota(events: &[Value]) -> Option<Quota> {
    let allowance = allowance(events);
    let window = &allowance["unifiedWindows"][allowance["rateLimitType"].as_str()?];
    let used_fraction = allowance["utilization"].as_f64().or(window["utilization"].as_f64())?;
    Some(Quota { used_fraction, resets_at: resets_at(allowance) })
}

fn allowance(events: &[Value]) -> &Value {
    &json::last(events, &["rate_limit_event"])["rate_limit_info"]
}

fn resets_at(allowance: &Value) -> Option<Timestamp> {
    reset::epoch_seconds(allowance["resetsAt"].as_i64()?)
}
