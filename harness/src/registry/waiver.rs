//! The waivers of a provider's `meta.json`.

use clausal_clauses::core::{Code, Finding, Rule, Verdict, Waivable, text};

use super::Meta;

const UNUSED: Code = Code::new("waiver/unused", "Remove the waiver, or give it the whole code of a finding.");
const FORBIDDEN: Code = Code::new("waiver/forbidden", "Remove the waiver, and mend what the check finds.");
const NO_REASON: Code = Code::new("waiver/no-reason", "Say why this CLI cannot meet the rule.");

pub const RULE: Rule = Rule {
    id: "waiver",
    summary: "An exception is written down, with its reason",
    rule: "`\"waivers\": {\"pin-verbatim/effort\": \"this CLI has no effort flag\"}` in `meta.json` names a finding's \
           code and gives a reason. An adapter has `waivers` in its table. A check whose findings are all waived has the status `waived`, and does not fail. \
           For `agent-cli`, only the codes that say what a CLI cannot do can be waived. Each check lists them.\n\n\
           A waiver that matches nothing, has no reason or names a code that cannot be waived fails that check. \
           One that names no check fails `gate`. `verify --changed-since` lists new waivers first.",
    why: "Some CLIs cannot meet a rule. A maintainer must see each exception, and none may outlive its cause.",
    codes: &[UNUSED, FORBIDDEN, NO_REASON],
    waivable: Waivable::None,
};

/// Whether the provider waives this code, with a reason.
pub fn names(meta: &Meta, code: &Code) -> bool {
    meta.waivers.iter().any(|(named, reason)| code.id.eq_ignore_ascii_case(named.trim()) && !reason.trim().is_empty())
}

/// Marks the findings of one check that are waived, and adds one for each of its waivers that is wrong.
///
/// `is_whole`: the check judged all that it can, so a waiver with no finding is of no use.
pub fn apply(meta: &Meta, rule: &Rule, is_whole: bool, verdict: &mut Verdict) {
    let mut wrong = Vec::new();
    for (code, reason) in meta.waivers.iter().filter(|(code, _)| check_of(code).eq_ignore_ascii_case(rule.id)) {
        let is_named = |finding: &&mut Finding| finding.code.eq_ignore_ascii_case(code.trim());
        let mut named = verdict.findings.iter_mut().filter(is_named).peekable();
        let is_among = |codes: &[Code]| codes.iter().any(|known| known.id.eq_ignore_ascii_case(code.trim()));
        if rule.waivable == Waivable::None || is_among(rule.codes) && !is_among(rule.waivable_codes()) {
            wrong.push(at_key(forbidden(code, rule), meta, code));
        } else if reason.trim().is_empty() {
            wrong.push(at_key(NO_REASON.finding(format!("the waiver of `{code}` gives no reason")), meta, code));
        } else if named.peek().is_none() && is_whole {
            let meant =
                text::closest(code.trim(), rule.codes.iter().map(|known| known.id)).filter(|_| !is_among(rule.codes));
            let hint = meant.map(|meant| format!(": did you mean `{meant}`?")).unwrap_or_default();
            wrong.push(at_key(UNUSED.finding(format!("the waiver of `{code}` matches no finding{hint}")), meta, code));
        } else {
            named.for_each(|finding| finding.waived = Some(reason.clone()));
        }
    }
    verdict.findings.extend(wrong);
}

fn forbidden(code: &str, rule: &Rule) -> Finding {
    let finding = FORBIDDEN.finding(format!("`{code}` cannot be waived"));
    let others: Vec<_> = rule.waivable_codes().iter().map(|code| format!("`{}`", code.id)).collect();
    match others.is_empty() {
        true => finding,
        false => finding.help(format!("{} What a CLI cannot do is waived as {}.", FORBIDDEN.help, others.join(", "))),
    }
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
    finding.at(meta.file(), meta.line_of(code))
}
