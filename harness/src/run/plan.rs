//! The one list of checks that `cargo test`, `check` and `verify` filter, and what each check waits for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use clausal_clauses::agent_cli::{PROCESS, Summary};
use clausal_clauses::core::{BadFile, Contract, Finding, Known, Rule, Verdict};

use super::matrix;
use super::outcome::{Outcome, ProviderOutcome, Status};
use crate::checks::current::Current;
use crate::checks::gate::{self, Admitted, Gated};
use crate::checks::own_tests::{self, Tested};
use crate::checks::{coverage, index, rebuild, sandbox};
use crate::contracts::{self, Driver, ProviderChecks, Setup};
use crate::launch::Consent;
use crate::registry::{Found, META_FILE, MODULE_FILE, Meta, Program, Provider, Registry, WorkingDir, baseline, waiver};
use crate::sys::{Error, Result, os, process};

pub const DESCRIPTORS_PER_CHECK: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Gate,
    Sandbox,
    Captures,
    Clause(&'static Rule),
    Tests,
    Coverage,
    Rebuild,
    Index,
    /// One of [`Options::added`].
    Added(&'static Rule),
}

impl Check {
    pub const BEFORE_CLAUSES: [Self; 3] = [Self::Gate, Self::Sandbox, Self::Captures];
    /// Only an adapter has it.
    pub const PROCESS: Self = Self::Clause(&PROCESS);
    pub const AFTER_CLAUSES: [Self; 4] = [Self::Tests, Self::Coverage, Self::Rebuild, Self::Index];

    /// `captures` has none of its own: each contract describes its kind of capture.
    pub fn rule(self) -> Option<&'static Rule> {
        match self {
            Self::Gate => Some(&gate::RULE),
            Self::Sandbox => Some(&sandbox::RULE),
            Self::Captures => None,
            Self::Clause(rule) | Self::Added(rule) => Some(rule),
            Self::Tests => Some(&own_tests::RULE),
            Self::Coverage => Some(&coverage::RULE),
            Self::Rebuild => Some(&rebuild::RULE),
            Self::Index => Some(&index::RULE),
        }
    }

    pub fn id(self) -> &'static str {
        self.rule().map_or("captures", |rule| rule.id)
    }

    /// Whether a plain `clausal check` runs it.
    pub fn is_of_contract(self) -> bool {
        !Self::AFTER_CLAUSES.contains(&self) && !matches!(self, Self::Added(_))
    }
}

pub type Judge = Arc<dyn Fn(&Job) -> Result<Verdict> + Send + Sync>;

/// A check that a command adds, as it needs the recorder or another commit.
#[derive(Clone)]
pub struct Added {
    pub rule: &'static Rule,
    pub applies: fn(&Job) -> bool,
    pub judge: Judge,
    /// The subcommand and the flags that run it again.
    pub command: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Options {
    pub added: Vec<Added>,
    pub strict: bool,
    pub case: Option<String>,
    pub save_to: Option<PathBuf>,
    /// Hold it to this release of the catalog, whatever its `cliVersions` say.
    pub release: Option<String>,
    /// Take every finding for known that the baseline may hold.
    pub writes_baseline: bool,
    /// Judge a `provider.mjs` as it is, whatever its sources say.
    pub as_committed: bool,
    /// Own tests and builds that cannot run here are skips, and not errors.
    pub skips_tools: bool,
}

/// The checks of one provider. What several of them need is done once, by the first to ask.
pub struct Job {
    pub provider: Provider,
    pub registry: Arc<Registry>,
    pub(super) options: Options,
    known: Known,
    subject: Result<(Meta, &'static dyn Driver)>,
    admitted: OnceLock<Result<Gated<Admitted>>>,
    current: OnceLock<Result<Current>>,
    contract_checks: OnceLock<Box<dyn ProviderChecks>>,
    sandbox: OnceLock<Result<Verdict>>,
    captures: OnceLock<Result<Verdict>>,
    tests: OnceLock<Tested>,
}

impl Job {
    pub fn new(Found { provider, registry }: Found, options: &Options) -> Self {
        let subject = provider.meta.clone().and_then(|meta| match contracts::find(meta.contract.as_deref()) {
            Ok(driver) => Ok((meta, driver)),
            Err(problem) => Err(BadFile::new(META_FILE, meta.line_of("contract"), problem)),
        });
        Self {
            known: if options.writes_baseline { Known::All } else { Known::Listed(registry.known(&provider)) },
            subject: subject.map_err(Error::from),
            provider,
            registry,
            options: options.clone(),
            admitted: OnceLock::new(),
            current: OnceLock::new(),
            contract_checks: OnceLock::new(),
            sandbox: OnceLock::new(),
            captures: OnceLock::new(),
            tests: OnceLock::new(),
        }
    }

    /// None where `meta.json` does not tell.
    pub fn contract(&self) -> Option<&'static Contract> {
        self.subject.as_ref().ok().map(|(_, driver)| driver.contract())
    }

    pub fn checks(&self) -> Vec<Check> {
        let clauses = self.contract().into_iter().flat_map(|contract| contract.clauses).map(|rule| Check::Clause(rule));
        let process = self.provider.adapter.as_ref().map(|_| Check::PROCESS);
        let added =
            self.options.added.iter().filter(|added| (added.applies)(self)).map(|added| Check::Added(added.rule));
        Check::BEFORE_CLAUSES
            .into_iter()
            .chain(clauses)
            .chain(process)
            .chain(Check::AFTER_CLAUSES)
            .chain(added)
            .collect()
    }

    /// Holds the provider to the gate, and builds it.
    pub fn admitted(&self) -> Result<&Gated<Admitted>> {
        let (meta, driver) = self.subject.as_ref().map_err(Error::clone)?;
        let admit = || {
            require_descriptors().and_then(|()| gate::admit(&self.provider, meta, driver.contract(), &self.registry))
        };
        self.admitted.get_or_init(admit).as_ref().map_err(Error::clone)
    }

    pub fn run(&self, check: Check) -> Outcome {
        let started = Instant::now();
        let mut result = self.excused(check);
        if let Ok(verdict) = &mut result {
            if let Some(reason) =
                verdict.skipped.clone().filter(|_| verdict.blocked && self.is_hidden_by_baseline(check))
            {
                verdict.findings.push(
                    baseline::HIDES.finding(format!("a known finding keeps `{}` from running: {reason}", check.id())),
                );
            }
            verdict.findings.iter_mut().for_each(|finding| finding.replay = self.replay_command(check, finding));
        }
        Outcome { time: started.elapsed(), ..Outcome::of(check.id(), result, self.options.strict) }
    }

    /// Whether a check for what the baseline can never hold waits only for findings that it does hold.
    fn is_hidden_by_baseline(&self, check: Check) -> bool {
        let others =
            || self.checks().into_iter().filter(|other| other.is_of_contract()).map(|other| self.excused(other));
        let outcomes = || others().map(|result| Outcome::of("", result, false));
        matches!(check, Check::Clause(rule) if rule.codes.iter().any(|code| !Known::may_hold(code.id)))
            && (self.options.writes_baseline || !self.registry.known(&self.provider).is_empty())
            && outcomes().all(|other| other.passed())
            && outcomes().any(|other| other.status == Status::Known)
    }

    /// The verdict, with the waivers and the baseline applied.
    fn excused(&self, check: Check) -> Result<Verdict> {
        let mut result = match (self.verdict(check), process::shortage()) {
            (Ok(verdict), Some(why)) if !verdict.findings.is_empty() => Err(Error::Unable(why.into())),
            (Err(Error::NoRuntime(why)), _) if !check.is_of_contract() && !self.options.skips_tools => {
                Err(Error::Unable(why))
            }
            (result, _) => result,
        };
        if let (Ok(verdict), Ok((meta, driver))) = (&mut result, &self.subject) {
            self.waive(meta, check.rule().unwrap_or(driver.captures_rule()), verdict);
            if check.is_of_contract() {
                self.mark_known(check, verdict);
            }
        }
        result
    }

    fn mark_known(&self, check: Check, verdict: &mut Verdict) {
        let (registry, provider) = (&*self.registry, &self.provider);
        verdict.findings.iter_mut().for_each(|it| it.known = it.waived.is_none() && self.known.holds(it));
        if self.options.writes_baseline {
            return;
        }
        if self.is_whole(verdict) && self.options.release.is_none() && !provider.has_chosen_captures {
            baseline::require_current(registry, provider, check.id(), verdict);
        }
        if check == Check::Gate {
            let checks: Vec<_> = self.checks().into_iter().filter(|it| it.is_of_contract()).map(Check::id).collect();
            verdict.findings.extend(baseline::strays(registry, provider, &checks));
        }
        // One of each code says enough.
        let mut seen = BTreeSet::new();
        verdict.findings.retain(|finding| !finding.known || seen.insert(finding.code));
    }

    /// Whether the check judged all that it can, so that an excuse with no finding is of no use.
    fn is_whole(&self, verdict: &Verdict) -> bool {
        !verdict.blocked && !verdict.lacking && self.options.case.is_none()
    }

    /// Ask once `captures` has run.
    pub(super) fn replays_the_catalog(&self) -> bool {
        self.contract_checks.get().is_some_and(|contract_checks| contract_checks.replays_the_catalog())
    }

    /// For the index. `None` while the contract fails, as that would be one more finding of the same mistake.
    fn releases(&self) -> Option<Vec<String>> {
        let mut checks = self.checks().into_iter().filter(|check| check.is_of_contract());
        checks.all(|check| self.run(check).passed()).then(|| matrix::holding(self))
    }

    fn current(&self, admitted: &Admitted) -> &Result<Current> {
        self.current.get_or_init(|| match self.options.as_committed {
            true => Ok(Current::Admitted),
            false => Current::of(&self.provider, &admitted.program, &self.registry),
        })
    }

    /// What the contract judges.
    pub fn program(&self, admitted: &Admitted) -> Program {
        match self.current(admitted) {
            Ok(Current::Rebuilt(program)) => program.clone(),
            _ => admitted.program.clone(),
        }
    }

    /// The skip of `rebuild`, where a `provider.mjs` was judged that may be older than its sources.
    pub fn unknown_freshness(&self) -> Option<Outcome> {
        let Ok(Current::Unknown(why)) = self.current.get()? else { return None };
        let built = if self.provider.builds_dist() { "dist/" } else { MODULE_FILE };
        let skip = Verdict::lacking(format!("{built} was judged, and may be older than src/: {why}"));
        Some(Outcome::of(rebuild::RULE.id, Ok(skip), self.options.strict))
    }

    /// What it starts its CLI with, by mode. Ask once `sandbox` has passed.
    pub fn invocations(&self) -> Vec<(String, clausal_kit::Invocation)> {
        self.contract_checks.get().map(|contract_checks| contract_checks.invocations()).unwrap_or_default()
    }

    /// `None` for a provider of another contract, and for one that does not start.
    pub fn summary(&self) -> Option<Summary> {
        self.has_started().then(|| self.contract_checks.get()?.summary())?
    }

    pub fn has_started(&self) -> bool {
        let started = self.run(Check::Sandbox);
        started.passed() && !started.blocked && self.contract_checks.get().is_some()
    }

    pub fn found(&self) -> Found {
        Found { provider: self.provider.clone(), registry: Arc::clone(&self.registry) }
    }

    pub fn outcome(&self, working_dir: &WorkingDir, checks: Vec<Outcome>) -> ProviderOutcome {
        ProviderOutcome {
            is_adapter: self.provider.adapter.is_some(),
            name: self.provider.name.clone(),
            contract: self.contract().map_or("unknown", |contract| contract.id).into(),
            path: working_dir.label(&self.provider.dir),
            checks,
        }
    }

    /// Has a provider that passes the gate answer its captures.
    pub fn record(&self, captures: &[String], out: Option<&Path>, force: bool) -> Result<Vec<PathBuf>> {
        match self.admitted()? {
            Ok(admitted) => self.contract_checks(admitted).record(captures, out, force),
            Err(_) => Err(Error::Input(format!("`gate` did not pass: run `clausal check {}`", self.provider.name))),
        }
    }

    /// The checks that fail, and so block another. For a run that would otherwise leave them out.
    pub fn causes(&self, blocked: Check) -> Vec<Outcome> {
        let may_block = |check: &Check| match check {
            Check::Gate => true,
            Check::Tests => blocked == Check::Coverage,
            _ => {
                check.is_of_contract()
                    && (blocked.is_of_contract() || matches!(blocked, Check::Index | Check::Added(_)))
            }
        };
        self.checks().into_iter().filter(may_block).map(|check| self.run(check)).filter(|ran| !ran.passed()).collect()
    }

    fn added(&self, check: Check) -> Option<&Added> {
        self.options.added.iter().find(|added| Check::Added(added.rule) == check)
    }

    fn verdict(&self, check: Check) -> Result<Verdict> {
        if let Some(added) = self.added(check) {
            return (added.judge)(self);
        }
        if self.provider.adapter.is_some() && (check == Check::Gate || !check.is_of_contract()) {
            return Ok(Verdict::skip("it does not apply to an adapter"));
        }
        let admitted = match (check, self.admitted()) {
            (Check::Gate, admitted) => return admitted.map(|admitted| self.gate(admitted)),
            (_, Ok(Ok(admitted))) => admitted,
            (_, Err(Error::NoRuntime(why))) => return Ok(Verdict::lacking(why)),
            _ => return Ok(Verdict::blocked("`gate` did not pass")),
        };
        let contract_checks = || self.contract_checks(admitted);
        let start = || {
            self.current(admitted)
                .as_ref()
                .map_err(Error::clone)?
                .started(&self.provider, || contract_checks().sandbox())
        };
        let sandbox = || self.sandbox.get_or_init(start);
        let captures = || self.captures.get_or_init(|| contract_checks().captures());
        let tests = || self.tests.get_or_init(|| own_tests::check(&self.provider, admitted, &self.registry));
        let started = |then: &dyn Fn() -> Result<Verdict>| after(Check::Sandbox, sandbox(), then);
        match check {
            Check::Gate | Check::Added(_) => unreachable!("it returned above"),
            Check::Sandbox => sandbox().clone(),
            Check::Captures => started(&|| captures().clone()),
            Check::Clause(rule) => started(&|| match contract_checks().lets_clauses_start() || captures().is_ok() {
                true => contract_checks().clause(rule),
                false => after(Check::Captures, captures(), &|| captures().clone()),
            }),
            Check::Tests => tests().verdict.clone(),
            Check::Coverage => after(Check::Tests, &tests().verdict, &|| {
                coverage::check(&self.provider, admitted, &self.registry, tests().report.as_ref())
            }),
            Check::Index => index::check(&self.provider, admitted, &self.registry, || self.releases()),
            Check::Rebuild => rebuild::check(&self.provider, admitted, &self.registry),
        }
    }

    fn gate(&self, admitted: &Gated<Admitted>) -> Verdict {
        match admitted {
            Ok(Admitted { program: Program::Executable(_), package: None }) => {
                Verdict::skip("an executable has no sources to read: name its folder to have them gated")
            }
            Ok(_) => Verdict::default(),
            Err(findings) => Verdict::of(findings.clone()),
        }
    }

    fn contract_checks(&self, admitted: &Admitted) -> &dyn ProviderChecks {
        let (meta, driver) = self.subject.as_ref().expect("it has passed the gate");
        let setup = || Setup {
            provider: self.provider.clone(),
            meta: meta.clone(),
            program: self.program(admitted),
            registry: Arc::clone(&self.registry),
            case: self.options.case.clone(),
            release: self.options.release.clone(),
            known: self.known.clone(),
            save_to: self.options.save_to.as_ref().map(|folder| folder.join(&self.provider.name)),
        };
        &**self.contract_checks.get_or_init(|| driver.prepare(setup()))
    }

    fn waive(&self, meta: &Meta, rule: &Rule, verdict: &mut Verdict) {
        // A waiver may answer the catalog, which `--captures` leaves out.
        let is_whole = self.is_whole(verdict) && !(self.provider.has_chosen_captures && rule.id == "own-cli-only");
        waiver::apply(meta, rule, is_whole, verdict);
        if rule.id == gate::RULE.id {
            verdict
                .findings
                .extend(waiver::strays(meta, &self.checks().into_iter().map(Check::id).collect::<Vec<_>>()));
        }
    }

    fn replay_command(&self, check: Check, finding: &Finding) -> Option<String> {
        let mut words = vec!["clausal", if check.is_of_contract() { "check" } else { "verify" }];
        if let Some(added) = self.added(check) {
            words.splice(1.., added.command.iter().map(String::as_str));
        }
        words.extend(self.provider.selector.iter().map(String::as_str));
        words.extend(self.options.release.iter().flat_map(|release| ["--release", release]));
        words.extend(["--clause", check.id()]);
        words.extend(finding.case.iter().flat_map(|case| ["--case", case]));
        words.extend(Consent::given().flags(&self.provider.name));
        shlex::try_join(words).ok()
    }
}

/// With fewer, a file that cannot be opened would pass for a provider's fault.
fn require_descriptors() -> Result<()> {
    match os::descriptors() {
        ..DESCRIPTORS_PER_CHECK => {
            Err(Error::Unable(format!("too few file descriptors: run `ulimit -n {DESCRIPTORS_PER_CHECK}` or higher")))
        }
        _ => Ok(()),
    }
}

/// Goes on only if an earlier check found nothing.
fn after(earlier: Check, result: &Result<Verdict>, then: &dyn Fn() -> Result<Verdict>) -> Result<Verdict> {
    match result {
        Ok(verdict) if verdict.findings.is_empty() => then(),
        Err(Error::NoRuntime(reason)) => Ok(Verdict::blocked(reason)),
        _ => Ok(Verdict::blocked(format!("`{}` did not pass", earlier.id()))),
    }
}
