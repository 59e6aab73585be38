//! The verdicts on one provider. Clauses may run side by side or alone, and give the same ones.

use std::sync::OnceLock;

use clausal_kit::Invocation;

use super::clause_run::{Crashed, Judged};
use super::clauses::{CLAUSES, captures, output_tolerant, own_cli_only, process, success_reported};
use super::manifest::Manifest;
use super::subject::CrashKind;
use super::suite::{ProviderInfo, Start};
use super::{Clause, ClauseRun, Suite, capture_validation};
use crate::core::{Code, Finding, Rule, Verdict};
use crate::formats::capture::Captures;

const RUNAWAY_HELP: &str = "Make every loop and every wait end, whatever the output holds. Start the CLI once for a \
                            turn, and keep no more than its output.";

const HANG_HELP: &str = "Settle the call when the process closes, whatever it printed, and start the CLI once for a \
                         turn. If the adapter waits on purpose, raise `deadlines.call` in its table.";
const DEATH_HELP: &str = "An error that nobody handles ends the host. Catch errors in each callback, skip a line that \
                          does not parse, and give every stream and promise a handler.";
const SHAPE_HELP: &str = "Have the glue return an object with a boolean `ok` for every call.";

/// The case that was asked for does not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownCase(pub String);

pub struct Verdicts {
    suite: Suite,
    /// `captures` and the clauses, by rank.
    clauses: Vec<(&'static Clause, OnceLock<Judged>)>,
}

impl Verdicts {
    pub fn new(provider: ProviderInfo, captures: Captures, start: Start) -> Self {
        let flaws = capture_validation::flaws(&captures, &Manifest(provider.manifest.clone()), &provider);
        let others = [&captures::CLAUSE].into_iter().chain(provider.adapter.as_ref().map(|_| &process::CLAUSE));
        let mut clauses: Vec<_> = CLAUSES.iter().copied().chain(others).map(|it| (it, OnceLock::new())).collect();
        clauses.sort_by_key(|(clause, _)| clause.rank);
        Self { suite: Suite::new(provider, captures, flaws, start), clauses }
    }

    /// Every invocation that the provider builds, each with the name of its mode.
    pub fn invocations(&self) -> Vec<(String, Invocation)> {
        self.suite.invocations()
    }

    pub fn summary(&self) -> super::Summary {
        self.suite.summary()
    }

    pub fn replays_the_catalog(&self) -> bool {
        self.suite.captures.iter().any(|capture| capture.saved.is_built_in)
    }

    /// The verdict of `captures` or of a clause.
    pub fn judge(&self, rule: &Rule) -> Result<Verdict, UnknownCase> {
        let place = self.place_of(rule.id).expect("the rule is one of this contract's");
        if let Some(case) = &self.suite.provider.case {
            match case.split('/').next().and_then(|id| self.place_of(id)) {
                Some(owner) if owner != place => return Ok(Verdict::skip(format!("`{case}` is another check's"))),
                Some(_) if !self.judged(place).is_untried() => {}
                _ => return Err(UnknownCase(case.clone())),
            }
        }
        let (clause, judged) = (self.clauses[place].0, self.judged(place));
        let mut findings = judged.findings.clone();
        for crashed in &judged.crashes {
            if let Some(code) = code_of(crashed.crash.kind).filter(|code| self.findings_of(code).next().is_some()) {
                findings.block(format!("part of it cannot be judged until `{}` passes", code.check()));
                continue;
            }
            // Those of a lower rank are run only if there is a crash.
            let has_met = |earlier: &usize| self.judged(*earlier).crashes.iter().any(|other| crashed.is_like(other));
            match ((0..place).find(has_met), crash_finding(&clause.rule, crashed, self.suite.is_adapter())) {
                (Some(owner), _) => findings.block(format!(
                    "the {} crashes, which `{}` reports",
                    self.suite.noun(),
                    self.clauses[owner].0.rule.id
                )),
                (None, Some(finding)) if self.suite.provider.known.holds(&finding) => findings.add(finding),
                (None, Some(finding)) => findings.fail_once("", finding),
                (None, None) => {}
            }
        }
        let mut verdict = clause.verdict(findings);
        for finding in verdict.findings.iter_mut().filter(|_| self.suite.is_adapter()) {
            let code = clause.rule.codes.iter().find(|code| code.id == finding.code);
            if let Some((usual, own)) = code.and_then(|code| Some((code.help, code.adapter_help?))) {
                finding.help = finding.help.replacen(usual, own, 1);
            }
        }
        Ok(verdict)
    }

    fn place_of(&self, id: &str) -> Option<usize> {
        self.clauses.iter().position(|(clause, _)| clause.rule.id == id)
    }

    fn judged(&self, place: usize) -> &Judged {
        let (clause, judged) = &self.clauses[place];
        judged.get_or_init(|| {
            let is_found = |code: &Code| self.is_found(code);
            let mut run = ClauseRun::new(&self.suite, clause.rule.id, &is_found);
            match self.obstacle(clause.rule.id) {
                Some(reason) => run.block(reason),
                None => (clause.judge)(&mut run),
            }
            run.finish()
        })
    }

    fn findings_of(&self, code: &Code) -> impl Iterator<Item = &Finding> {
        let found = self.place_of(code.check()).map_or(&[][..], |place| self.judged(place).findings.all());
        found.iter().filter(|finding| finding.code == code.id)
    }

    fn is_found(&self, code: &Code) -> bool {
        self.findings_of(code).any(|finding| !self.suite.excuses(finding))
    }

    /// Why this check would only repeat what another one reports.
    fn obstacle(&self, id: &str) -> Option<String> {
        let suite = &self.suite;
        match id {
            "identity" | "captures" => None,
            "mcp-additive" if suite.is_adapter() => None,
            _ if captures::is_spoilt(suite) => Some("the captures cannot be replayed: see `captures`".into()),
            _ if suite.manifest.missing_methods().contains(&"execute") => {
                Some("there is no `execute`: see `identity`".into())
            }
            _ if !suite.can_say_hello() => {
                let code = suite.plain_hello().crash.as_ref().and_then(|crash| code_of(crash.kind));
                let owner = code.map_or("success-reported", Code::check);
                (id != owner).then(|| format!("the {} cannot replay `hello`: see `{owner}`", suite.noun()))
            }
            "output-tolerant" => None,
            _ => output_tolerant::drift(suite)
                .map(|_| format!("the {}'s results depend on earlier calls: see `output-tolerant`", suite.noun())),
        }
    }
}

/// The finding that tells of such a crash, where that has a code of its own.
fn code_of(kind: CrashKind) -> Option<&'static Code> {
    match kind {
        CrashKind::Refused => Some(&own_cli_only::UNKNOWN_ARGUMENT),
        CrashKind::StdinOpen => Some(&process::STDIN_OPEN),
        CrashKind::Unanswered => Some(&process::UNANSWERED_REQUEST),
        CrashKind::Invalid => Some(&process::INVALID_MESSAGE),
        _ => None,
    }
}

/// `None` for a check with no `crashed` code, which makes only calls that another one makes too.
fn crash_finding(rule: &Rule, Crashed { crash, context }: &Crashed, is_adapter: bool) -> Option<Finding> {
    let unsupported = rule.codes.iter().find(|code| **code == success_reported::UNSUPPORTED);
    let crashed = rule.codes.iter().find(|code| code.id.ends_with("/crashed"));
    let code = unsupported.filter(|_| crash.kind == CrashKind::Unsupported).or(crashed)?;
    let help = match crash.kind {
        CrashKind::Unsupported => success_reported::UNSUPPORTED.help,
        CrashKind::Runaway if is_adapter => HANG_HELP,
        CrashKind::Runaway => RUNAWAY_HELP,
        CrashKind::Died => DEATH_HELP,
        CrashKind::Threw if is_adapter => SHAPE_HELP,
        kind => code_of(kind).map_or(code.help, |cause| cause.adapter_help.unwrap_or(cause.help)),
    };
    let message =
        format!("the {} gave no result: {}", if is_adapter { "adapter" } else { "provider" }, context.message);
    Some(Finding { code: code.id, message, help: help.into(), ..context.clone() })
}
