//! The `service` contract: an AX-style provider, which is one implementation of a category.

mod allowlisted;
mod answers_captures;
pub mod captures;
pub mod category;
mod creates;
mod instances_isolated;
mod no_ambient_secrets;
mod paths_contained;
mod register;
pub mod replay;
pub mod shape;
mod strict_calls;
#[cfg(test)]
mod tests;
mod tests_mirrored;
mod transcript;
mod unknown_keys;
pub mod values;
pub mod variation;

pub use self::category::{Category, Does, Method};
pub use self::replay::Answer;
pub use self::shape::Arg;
pub use self::strict_calls::MALFORMED;
pub use self::variation::Variation;
use std::collections::{BTreeMap, BTreeSet};

pub use transcript::category_name;
use transcript::{Clause, RowFindings, Transcript};

use crate::core::{BadFile, Code, Contract, Finding, Hosting, Rule, Verdict, rules_of, text};
use crate::formats::conversation::Conversation;

const CLAUSES: &[&Clause] = &[
    &allowlisted::CLAUSE,
    &creates::CLAUSE,
    &answers_captures::CLAUSE,
    &unknown_keys::CLAUSE,
    &strict_calls::CLAUSE,
    &paths_contained::CLAUSE,
    &no_ambient_secrets::CLAUSE,
    &instances_isolated::CLAUSE,
    &tests_mirrored::CLAUSE,
];

pub static CONTRACT: Contract = Contract {
    id: "service",
    summary: "An AX-style provider: one implementation of a category, such as memory or credentials",
    hosting: Hosting::Process,
    allowlist: &["clausal-kit", "humantime", "jiff", "rusqlite", "serde", "serde_json", "sha2", "tempfile", "uuid"],
    clauses: &rules_of::<_, { CLAUSES.len() }>(CLAUSES),
};

/// Judges every clause, by its id. A conversation with an empty `file` is live, and findings do not name its lines.
pub fn judge(
    conversation: &Conversation,
    categories: &BTreeMap<String, Category>,
) -> Result<BTreeMap<&'static str, Verdict>, BadFile> {
    let transcript = Transcript::read(conversation, categories)?;
    let (mut ranked, mut rows, mut verdicts) = (CLAUSES.to_vec(), RowFindings::new(conversation), BTreeMap::new());
    ranked.sort_by_key(|clause| clause.rank);
    for clause in ranked {
        let judged = (clause.judge)(&transcript, &mut rows);
        let mut findings = std::mem::take(&mut rows.findings);
        if let Some(reason) = cut_short(&transcript, &clause.rule).filter(|_| !findings.is_skipped()) {
            findings.block(reason);
        }
        if judged > 0 && (!findings.is_skipped() || !findings.all().is_empty()) {
            findings.exercise();
            findings.count_replays(judged);
        }
        if clause.rule.id == answers_captures::RULE.id {
            unknown_categories(&transcript, categories).for_each(|note| findings.note(note));
        }
        verdicts.insert(clause.rule.id, clause.verdict(findings));
    }
    Ok(verdicts)
}

/// A cause, and the codes that it explains. A store that garbles plain keys or texts garbles odd ones too.
const ROOT_CAUSES: [(Code, [Code; 2]); 1] =
    [(answers_captures::DIFFERS, [paths_contained::SHARED, paths_contained::NO_ANSWER])];

/// Skips a clause whose findings all follow from a root cause that is not waived.
pub fn keep_root_causes(verdicts: &mut BTreeMap<&'static str, Verdict>, is_waived: impl Fn(&Code) -> bool) {
    for (cause, effects) in &ROOT_CAUSES {
        let is_found = verdicts.values().flat_map(|verdict| &verdict.findings).any(|finding| finding.code == cause.id);
        let follows = |finding: &Finding| effects.iter().any(|effect| effect.id == finding.code);
        for verdict in verdicts.values_mut().filter(|_| is_found && !is_waived(cause)) {
            if !verdict.findings.is_empty() && verdict.findings.iter().all(follows) {
                *verdict = Verdict::blocked(format!("`{}` did not pass", cause.check()));
            }
        }
    }
}

/// Whether a provider that gives up in this scenario is past trying in those that follow.
pub fn is_essential(scenario: &str) -> bool {
    scenario == creates::RULE.id || scenario.starts_with(variation::SCENARIO_PREFIX)
}

/// Why a clause's own scenarios were not played to their end.
fn cut_short(transcript: &Transcript, clause: &Rule) -> Option<String> {
    let follows_captures = ![allowlisted::RULE.id, tests_mirrored::RULE.id, creates::RULE.id].contains(&clause.id);
    let ending = transcript.calls.iter().find(|call| {
        let scenario = call.instance.scenario;
        let is_last = matches!(call.outcome, Answer::Crash(_)) || creates::fault(call).is_some();
        is_last && (scenario == clause.id || (follows_captures && is_essential(scenario)))
    })?;
    Some(format!("not reached: the provider failed at `{}`", text::clip(ending.name, 60)))
}

fn unknown_categories<'a>(
    transcript: &'a Transcript,
    categories: &BTreeMap<String, Category>,
) -> impl Iterator<Item = String> + 'a {
    let named = transcript.calls.iter().filter_map(|call| category_name(call.instance.subject));
    let unknown: BTreeSet<_> = named.filter(|name| !categories.contains_key(*name)).collect();
    unknown.into_iter().map(|name| format!("there is no categories/{name}, so most calls to it are not judged"))
}
