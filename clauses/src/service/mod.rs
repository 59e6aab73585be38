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

use std::collections::{BTreeMap, BTreeSet};

use category::Category;
use replay::Answer;
pub use transcript::category_name;
use transcript::{Blame, Transcript};

use crate::core::contract::{Contract, Hosting, Rule};
use crate::core::finding::Verdict;
use crate::core::text::{self, BadFile};
use crate::formats::conversation::Conversation;

pub static CONTRACT: Contract = Contract {
    id: "service",
    summary: "An AX-style provider: one implementation of a category, such as memory or credentials",
    hosting: Hosting::Process,
    allowlist: &["clausal-kit", "humantime", "jiff", "rusqlite", "serde", "serde_json", "sha2", "tempfile", "uuid"],
    clauses: &[
        &allowlisted::RULE,
        &creates::RULE,
        &answers_captures::RULE,
        &unknown_keys::RULE,
        &strict_calls::RULE,
        &paths_contained::RULE,
        &no_ambient_secrets::RULE,
        &instances_isolated::RULE,
        &tests_mirrored::RULE,
    ],
};

/// Lays its findings, and returns how many rows it judged.
type Check = fn(&Transcript, &mut Blame) -> usize;

/// Each clause, and what a conversation lacks that does not exercise it. Of two clauses that find fault with one
/// row, the earlier knows the cause better.
const CHECKS: [(&Rule, Check, &str); 9] = [
    (&allowlisted::RULE, allowlisted::check, "nothing is seen of the provider map"),
    (&instances_isolated::RULE, instances_isolated::check, "no instance reads after another has stored"),
    (&paths_contained::RULE, paths_contained::check, "no call has a path-like key"),
    (&creates::RULE, creates::check, "`create` is not called"),
    (&no_ambient_secrets::RULE, no_ambient_secrets::check, "neither the environment nor a file's mode is seen"),
    (&unknown_keys::RULE, unknown_keys::check, "no call reads a key that was never stored"),
    (&strict_calls::RULE, strict_calls::check, "no call is malformed"),
    (&answers_captures::RULE, answers_captures::check, "no instance makes the calls of a capture"),
    (&tests_mirrored::RULE, tests_mirrored::check, "the provider's tests are not listed"),
];

/// Judges every clause, by its id. A conversation with an empty `file` is live, and findings do not name its lines.
pub fn judge(
    conversation: &Conversation,
    categories: &BTreeMap<String, Category>,
) -> Result<BTreeMap<&'static str, Verdict>, BadFile> {
    let transcript = Transcript::read(conversation, categories)?;
    let mut blame = Blame::new(conversation);
    let verdicts = CHECKS.map(|(rule, check, lack)| {
        let judged = check(&transcript, &mut blame);
        let findings = blame.take();
        let verdict = match blame.blocked.take().or_else(|| cut_short(&transcript, rule)) {
            Some(reason) if findings.is_empty() => Verdict::blocked(reason),
            _ if judged == 0 && findings.is_empty() => Verdict::skip(format!("not exercised: {lack}")),
            _ => Verdict { replays: judged, ..Verdict::of(findings) },
        };
        let is_told_here = rule.id == answers_captures::RULE.id;
        (rule.id, unknown_categories(&transcript, categories).filter(|_| is_told_here).fold(verdict, Verdict::note))
    });
    Ok(verdicts.into())
}

/// A store that garbles plain keys or texts garbles odd ones too. That is told once, unless a waiver would hide it.
pub fn drop_echoes(verdicts: &mut BTreeMap<&'static str, Verdict>, is_waived: impl Fn(&str) -> bool) {
    let cause = answers_captures::DIFFERS.id;
    let garbles = verdicts.values().flat_map(|verdict| &verdict.findings).any(|finding| finding.code == cause);
    let echoes = [paths_contained::SHARED.id, paths_contained::NO_ANSWER.id];
    if let Some(verdict) = verdicts.get_mut(paths_contained::RULE.id).filter(|_| garbles && !is_waived(cause))
        && !verdict.findings.is_empty()
        && verdict.findings.iter().all(|finding| echoes.contains(&finding.code))
    {
        *verdict = Verdict::blocked(format!("`{}` did not pass", answers_captures::RULE.id));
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
