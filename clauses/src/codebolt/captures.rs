//! `captures`, for a provider whose captures are conversations.

use crate::core::{Code, Finding, Rule, Waivable, secrets};

pub const MALFORMED: Code = Code::new(
    "captures/malformed",
    "Write one JSON object on each line: `{\"dir\": \"to_subject\", \"frame\": …}` or `{\"event\": …}`.",
);
const SECRET: Code = Code::new("captures/secret", "Take the secret out of the file, and revoke it.");

pub static RULE: Rule = Rule {
    id: "captures",
    summary: "Every conversation parses, and holds no secret",
    rule: "Each `.jsonl` file under `captures/` is a conversation in which the host says something, and holds no \
           secret. None is required, as the harness has scenarios of its own.",
    why: "A capture that is passed over checks nothing, and a registry is public.",
    codes: &[MALFORMED, SECRET],
    waivable: Waivable::None,
};

/// The first secret in a capture.
pub fn secret_in(source: &str, file: &str) -> Option<Finding> {
    let (kind, line) = secrets::first(source)?;
    Some(SECRET.finding(format!("holds what looks like a secret ({kind})")).at(file, line))
}
