//! The waivers of a provider's `meta.json`.

use clausal_clauses::contract::Rule;
use clausal_clauses::finding::{Code, Finding, Verdict};
use clausal_clauses::text;

use crate::provider::{META_FILE, Meta};

const UNUSED: Code = Code::new("waiver/unused", "Remove the waiver, or give it the whole code of a finding.");
const FORBIDDEN: Code = Code::new("waiver/forbidden", "Remove the waiver, and mend what the check finds.");
const NO_REASON: Code = Code::new("waiver/no-reason", "Say why this CLI cannot meet the rule.");

pub const RULE: Rule = Rule {
    id: "waiver",
    summary: "An exception is written down, with its reason",
    rule: "`\"waivers\": {\"pin-verbatim/effort\": \"this CLI has no effort flag\"}` in `meta.json` names a finding's \
           code and gives a reason. A check whose findings are all waived has the status `waived`, and does not fail.\n\n\
           A waiver that matches nothing, has no reason or names a check that cannot be waived fails that check. \
           One that names no check fails `gate`. `verify --changed-since` lists new waivers first.",
    why: "Some CLIs cannot meet a rule. A maintainer must see each exception, and none may outlive its cause.",
    codes: &[UNUSED, FORBIDDEN, NO_REASON],
    waivable: false,
};

/// Marks the findings of one check that are waived, and adds one for each of its waivers that is wrong.
///
/// `is_whole`: the check judged all that it can, so a waiver with no finding is of no use.
pub fn apply(meta: &Meta, check: &str, waivable: bool, is_whole: bool, verdict: &mut Verdict) {
    let mut wrong = Vec::new();
    for (code, reason) in meta.waivers.iter().filter(|(code, _)| check_of(code).eq_ignore_ascii_case(check)) {
        let is_named = |finding: &&mut Finding| finding.code.eq_ignore_ascii_case(code.trim());
        let mut named = verdict.findings.iter_mut().filter(is_named).peekable();
        if !waivable {
            wrong.push(at_key(FORBIDDEN.finding(format!("`{check}` cannot be waived")), meta, code));
        } else if reason.trim().is_empty() {
            wrong.push(at_key(NO_REASON.finding(format!("the waiver of `{code}` gives no reason")), meta, code));
        } else if named.peek().is_none() && is_whole {
            wrong.push(at_key(UNUSED.finding(format!("the waiver of `{code}` matches no finding")), meta, code));
        } else {
            named.for_each(|finding| finding.waived = Some(reason.clone()));
        }
    }
    verdict.findings.extend(wrong);
}

/// A finding for each waiver that belongs to none of `checks`.
pub fn strays(meta: &Meta, checks: &[&str]) -> Vec<Finding> {
    let is_stray = |code: &&String| !checks.iter().any(|check| check_of(code).eq_ignore_ascii_case(check));
    let finding = |code: &String| {
        let meant = text::closest(check_of(code), checks.iter().copied());
        let hint = meant.map(|check| format!(": did you mean `{check}`?")).unwrap_or_default();
        at_key(UNUSED.finding(format!("the waiver of `{code}` names no check{hint}")), meta, code)
    };
    meta.waivers.keys().filter(is_stray).map(finding).collect()
}

fn check_of(code: &str) -> &str {
    code.split('/').next().unwrap_or(code).trim()
}

fn at_key(finding: Finding, meta: &Meta, code: &str) -> Finding {
    finding.at(META_FILE, meta.line_of(code))
}
