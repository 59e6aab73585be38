//! Wraps the correct provider in faults, and holds it to the contract.

use std::cell::RefCell;
use std::collections::BTreeSet;

use clausal_clauses::agent_cli::subject::{CallResult, Cli, Crash, CrashKind, Subject};
use clausal_clauses::agent_cli::{CAPTURES, CONTRACT, Folder, ProviderInfo, Verdicts};
use clausal_clauses::core::{Finding, Rule, Verdict};
use clausal_clauses::formats::capture::{Built, Captures, Limits};
use clausal_kit::protocol::{Call, Method, Seeded};
use clausal_kit::{Context, Invocation, Output, Request, RunError, Runner, json, serve};
use serde_json::{Value, json};

use crate::acme::Acme;
use crate::recordings::Recordings;

/// Where a fixture departs from the correct provider.
#[derive(Clone, Copy)]
pub enum Fault {
    Manifest(fn(&mut Value)),
    Claims(&'static str),
    Folder(fn(&mut ProviderInfo)),
    /// Changes the recordings, before their invocations are noted.
    Records(fn(&mut Recordings)),
    /// Changes the recordings as they are stored.
    Edits(fn(&mut Recordings)),
    /// Changes the call before the provider sees it.
    Hears(fn(&mut Call)),
    /// Changes a turn's invocation.
    Builds(fn(&Seen, &mut Invocation)),
    /// Makes further invocations after a turn's.
    AlsoRuns(fn(&Seen) -> Option<Invocation>),
    /// Changes what the provider parses. The streams in its result stay whole.
    Reads(fn(&mut Output)),
    /// Changes a turn's result.
    Returns(fn(&Seen, &mut Value)),
    /// Emits these in place of an event.
    Emits(fn(Value) -> Vec<Value>),
    /// Changes the answer of another method.
    Answers(Method, fn(&mut Value)),
    Crashes(CrashKind, fn(&Seen) -> bool),
    NeverRuns,
    NeverListens,
}

/// What a fault can look at.
#[derive(Clone)]
pub struct Seen {
    pub host: Context,
    pub request: Request,
    pub new_id: String,
    pub invocation: Invocation,
    pub stdout: String,
    pub stderr: String,
    /// `None` if the runner failed.
    pub exit_code: Option<i32>,
    /// The result of this provider's last turn, or null.
    pub earlier: Value,
    /// The turns that this process has taken.
    pub turns: usize,
}

impl Seen {
    pub fn events(&self) -> Vec<Value> {
        json::events(&self.stdout).collect()
    }

    pub fn event(&self, kind: &str) -> Value {
        json::last(&self.events(), &[kind]).clone()
    }
}

/// Replaces a flag and its value, if it is there.
pub fn replace_option(run: &mut Invocation, flag: &str, new: impl FnOnce(&str) -> Vec<String>) {
    if let Some(index) = run.args.iter().position(|arg| arg == flag) {
        let new = new(&run.args[index + 1]);
        run.args.splice(index..index + 2, new);
    }
}

pub fn drop_option(run: &mut Invocation, flag: &str) {
    replace_option(run, flag, |_| Vec::new());
}

pub fn add_args(run: &mut Invocation, args: &[&str]) {
    run.args.extend(args.iter().map(|arg| (*arg).into()));
}

/// Moves the prompt from stdin to an argument, after these.
pub fn prompt_in_argument(run: &mut Invocation, before: &[&str]) {
    add_args(run, before);
    run.args.extend(run.stdin.take());
}

pub fn fits_an_argument(seen: &Seen) -> bool {
    seen.request.prompt.len() < 8_000 && !seen.request.prompt.contains('\n')
}

pub fn some_limit() -> Value {
    json!({"resetsAt": null, "message": "limited"})
}

struct Faulty {
    faults: Vec<Fault>,
    earlier: Value,
    turns: usize,
}

struct Between<'a> {
    faults: &'a [Fault],
    cli: &'a dyn Cli,
    is_turn: bool,
    seen: RefCell<Seen>,
}

impl Runner for Between<'_> {
    fn run(&self, invocation: &Invocation, on_line: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError> {
        if !self.is_turn {
            return self.cli.run(invocation.clone(), None);
        }
        let (mut seen, mut invocation) = (self.seen.borrow_mut(), invocation.clone());
        let mut on_line = on_line;
        for fault in self.faults {
            match fault {
                Fault::Builds(change) => change(&seen, &mut invocation),
                Fault::NeverRuns => return Ok(Output::default()),
                Fault::NeverListens => on_line = None,
                _ => {}
            }
        }
        seen.invocation = invocation.clone();
        let (mut early, is_listening) = (String::new(), on_line.is_some());
        let mut stream = |lines: &str| {
            early += lines;
            on_line.iter_mut().for_each(|on_line| lines.lines().for_each(on_line));
        };
        let mut outcome = self.cli.run(invocation, is_listening.then_some(&mut stream));
        seen.stdout = early;
        if let Ok(output) = &mut outcome {
            output.stdout.insert_str(0, &seen.stdout);
            (seen.stdout, seen.stderr, seen.exit_code) =
                (output.stdout.clone(), output.stderr.clone(), Some(output.exit_code));
        }
        for fault in self.faults {
            match (fault, &mut outcome) {
                (Fault::Reads(change), Ok(output)) => change(output),
                (Fault::AlsoRuns(other), _) => drop(other(&seen).map(|other| self.cli.run(other, None))),
                _ => {}
            }
        }
        outcome
    }

    fn emit(&self, event: Value) {
        let changed = self
            .faults
            .iter()
            .find_map(|fault| if let Fault::Emits(change) = fault { Some(change(event.clone())) } else { None });
        changed.unwrap_or(vec![event]).iter().for_each(|event| self.cli.event(&event.to_string()));
    }

    fn new_id(&self) -> String {
        self.seen.borrow().new_id.clone()
    }
}

impl Subject for Faulty {
    fn call(&mut self, call: &Call, cli: &dyn Cli) -> Result<CallResult, Crash> {
        self.answer(call, cli).map(|json| CallResult { json })
    }
}

impl Faulty {
    fn answer(&mut self, call: &Call, cli: &dyn Cli) -> Result<Value, Crash> {
        let mut call = call.clone();
        for fault in &self.faults {
            if let Fault::Hears(change) = fault {
                change(&mut call);
            }
        }
        let seen = Seen {
            host: call.host.clone(),
            request: call.request.clone(),
            new_id: Seeded(call.seed).uuid(),
            invocation: Invocation::default(),
            stdout: String::new(),
            stderr: String::new(),
            exit_code: None,
            earlier: if call.fresh { Value::Null } else { self.earlier.take() },
            turns: self.turns,
        };
        let is_turn = call.method == Method::Execute;
        let between = Between { faults: &self.faults, cli, is_turn, seen: RefCell::new(seen) };
        let mut result = serve::answer(&Acme, &call, &between);
        let seen = between.seen.into_inner();
        if let Some(exit_code) = seen.exit_code {
            (result["stdout"], result["stderr"]) = (seen.stdout.as_str().into(), seen.stderr.as_str().into());
            result["exitCode"] = exit_code.into();
        }
        for fault in &self.faults {
            match fault {
                Fault::Returns(change) if is_turn => change(&seen, &mut result),
                Fault::Answers(method, change) if *method == call.method => change(&mut result),
                Fault::Crashes(kind, when) if is_turn && when(&seen) => {
                    return Err(Crash { file: Some("src/lib.rs".into()), line: Some(7), ..Crash::new(*kind, "boom") });
                }
                _ => {}
            }
        }
        self.turns += 1;
        self.earlier = result.clone();
        Ok(result)
    }
}

fn start(faults: &[Fault]) -> Faulty {
    Faulty { faults: faults.into(), earlier: Value::Null, turns: 0 }
}

/// Notes the first invocation, and fails.
#[derive(Default)]
struct Recorder(RefCell<Option<Invocation>>);

impl Cli for Recorder {
    fn run(&self, invocation: Invocation, _: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError> {
        self.0.borrow_mut().get_or_insert(invocation);
        Err(RunError::new("only the invocation is wanted"))
    }
}

pub struct Fixture {
    faults: Vec<Fault>,
    captures: Captures,
}

impl Fixture {
    /// `recorded_with` are the faults that the provider already had when its captures were made.
    pub fn new(faults: &[Fault], recorded_with: &[Fault]) -> Self {
        let mut recordings = Recordings::usual();
        for fault in faults {
            if let Fault::Records(change) = fault {
                change(&mut recordings);
            }
        }
        for (name, recording) in &mut recordings.0 {
            let method = if name.starts_with("auth") { Method::AuthStatus } else { Method::Execute };
            let request = serde_json::from_value(recording.meta["request"].clone()).unwrap();
            let (call, recorder) = (Call::new(method, 99, Context::default(), request), Recorder::default());
            let _ = start(recorded_with).call(&call, &recorder);
            recording.meta["invocation"] = json!(recorder.0.into_inner().map(Built::from));
        }
        for fault in faults {
            if let Fault::Edits(change) = fault {
                change(&mut recordings);
            }
        }
        let dir = tempfile::tempdir().unwrap();
        recordings.save(dir.path());
        Self { faults: faults.into(), captures: Captures::load(dir.path(), "captures", Limits::default()) }
    }

    pub fn suite(&self, case: Option<&str>) -> Verdicts {
        let folder =
            Folder { name: "acme".into(), description: Some("Invented".into()), author: Some("clausal".into()) };
        let mut provider = ProviderInfo {
            manifest: json!(clausal_kit::Provider::manifest(&Acme)),
            folder: Some(folder),
            case: case.map(String::from),
            ..ProviderInfo::default()
        };
        for fault in &self.faults {
            match fault {
                Fault::Manifest(change) => change(&mut provider.manifest),
                Fault::Claims(capability) => provider.manifest["capabilities"][capability] = true.into(),
                Fault::Folder(change) => change(&mut provider),
                _ => {}
            }
        }
        let faults = self.faults.clone();
        Verdicts::new(provider, self.captures.clone(), Box::new(move || Box::new(start(&faults))))
    }

    pub fn verdicts(&self) -> Vec<(&'static str, Verdict)> {
        let suite = self.suite(None);
        rules().map(|rule| (rule.id, suite.judge(rule).unwrap())).collect()
    }
}

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    [&CAPTURES].into_iter().chain(CONTRACT.clauses.iter().copied())
}

pub fn findings(verdicts: &[(&str, Verdict)]) -> Vec<Finding> {
    verdicts.iter().flat_map(|(_, verdict)| verdict.findings.clone()).collect()
}

/// Asserts that the provider earns this code and no other, and that the finding's case shows it by itself.
#[track_caller]
pub fn earns(code: &str, faults: &[Fault]) -> Finding {
    let fixture = Fixture::new(faults, &[]);
    let mut found = findings(&fixture.verdicts());
    assert_eq!(found.iter().map(|finding| finding.code).collect::<BTreeSet<_>>(), [code].into(), "{found:#?}");
    let finding = found.remove(0);
    if let Some(case) = &finding.case {
        let rule = rules().find(|rule| case.starts_with(rule.id)).unwrap();
        assert_eq!(fixture.suite(Some(case)).judge(rule).unwrap().findings.first(), Some(&finding));
    }
    finding
}

/// Asserts that no check finds anything, or waits for another.
#[track_caller]
pub fn passes(quirks: &[Fault]) -> Vec<(&'static str, Verdict)> {
    let verdicts = Fixture::new(quirks, quirks).verdicts();
    assert_eq!(findings(&verdicts), []);
    assert!(verdicts.iter().all(|(_, verdict)| !verdict.blocked), "{verdicts:#?}");
    verdicts
}

pub fn verdict<'a>(verdicts: &'a [(&str, Verdict)], id: &str) -> &'a Verdict {
    &verdicts.iter().find(|(other, _)| *other == id).unwrap().1
}

#[track_caller]
pub fn compares(finding: &Finding, expected: &str, actual: &str) {
    assert_eq!(
        (finding.expected.as_deref(), finding.actual.as_deref()),
        (Some(expected), Some(actual)),
        "{finding:#?}"
    );
}

#[track_caller]
pub fn stands_at(finding: &Finding, file: &str, line: usize) {
    assert_eq!((finding.file.as_deref(), finding.line), (Some(file), Some(line)), "{finding:#?}");
}
