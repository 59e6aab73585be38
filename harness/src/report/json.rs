//! The JSON report.

use clausal_clauses::core::secrets;
use serde::Serialize;

use crate::run::{NewWaiver, ProviderOutcome, Report, matrix};
use crate::sys::{Exit, console};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    format: u32,
    ok: bool,
    new_waivers: &'a [NewWaiver],
    notes: &'a [String],
    providers: &'a [ProviderOutcome],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    matrix: &'a [matrix::Row],
}

pub fn render(report: &Report) -> String {
    let Report { providers, new_waivers, matrix, notes } = report;
    printable(&Document { format: 1, ok: report.exit() == Exit::Passed, new_waivers, notes, providers, matrix })
}

/// JSON with no secret, and nothing that a terminal or a GitHub Actions log would act on.
pub fn printable(value: &impl Serialize) -> String {
    escaped(&secrets::redact(&serde_json::to_string_pretty(value).expect("reports have only string keys")))
}

/// The same JSON and a line's end, with nothing that a terminal or a log would act on.
pub fn escaped(json: &str) -> String {
    let mut printable = String::with_capacity(json.len());
    for character in json.chars().chain(['\n']) {
        match console::is_unprintable(character) {
            true => printable += &format!("\\u{:04x}", u32::from(character)),
            false => printable.push(character),
        }
    }
    printable.replace("##[", "##\\u005b")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn hostile_text_stays_text_and_secrets_go() {
        let hostile = "\u{9b}2J \u{202e} ##[error] \"q\", \\";
        let key = format!("a\nsk-{}", "a1B2".repeat(8));
        let printed = super::printable(&json!({"a": hostile, "b": [key, ""], "c": key}));
        assert!(printed.is_ascii() && !printed.contains("##["), "{printed}");
        let redacted = "a\n[redacted]";
        assert_eq!(
            serde_json::from_str::<Value>(&printed).unwrap(),
            json!({"a": hostile, "b": [redacted, ""], "c": redacted})
        );
    }
}
