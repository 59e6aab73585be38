//! Each fault of `fixtures/codebolt/` gives its codes and no other.
//!
//! All faults of a subject go into one copy of its sources, each behind a switch, so that it is built once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::Mutex;

use clausal_clauses::codebolt::{agent, environment};
use clausal_clauses::core::Contract;
use serde::Deserialize;

use crate::support::{Project, Ran, repository};

const SWITCH: &str = r#"
fn has_fault(name: &str) -> bool {
    static META: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| std::fs::read_to_string("meta.json").unwrap());
    META.contains(&format!("\"fault\": \"{name}\""))
}
"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fault {
    file: String,
    #[serde(default)]
    after: String,
    old: String,
    new: String,
    codes: Vec<String>,
    #[serde(default)]
    quick: bool,
    #[serde(default)]
    meta: serde_json::Map<String, serde_json::Value>,
}

pub struct Faults {
    contract: &'static Contract,
    pub subject: &'static str,
    all: BTreeMap<String, Fault>,
}

impl Faults {
    pub fn of_environment() -> Self {
        Self::read(&environment::CONTRACT, "git-worktree")
    }

    pub fn of_agent() -> Self {
        Self::read(&agent::CONTRACT, "tool-loop")
    }

    fn read(contract: &'static Contract, subject: &'static str) -> Self {
        let table = fs::read_to_string(repository().join(format!("fixtures/codebolt/{}.toml", contract.id))).unwrap();
        Self { contract, subject, all: toml::from_str(&table).unwrap() }
    }

    /// A registry whose one provider has this fault.
    pub fn project(&self, fault: &str) -> Project {
        let project = Project::with(self.subject);
        let path = |file: &str| format!("providers-under-test/{}/{file}", self.subject);
        for file in self.all.values().map(|fault| &fault.file).collect::<BTreeSet<_>>() {
            project.write(&path(file), self.with_switches(file, project.read(&path(file))));
        }
        project.write(&path("src/lib.rs"), project.read(&path("src/lib.rs")) + SWITCH);
        let settings = self.all.get(fault).into_iter().flat_map(|fault| &fault.meta);
        let settings: String = settings.map(|(key, value)| format!("{key:?}: {value},")).collect();
        project.edit(&path("meta.json"), "{", &format!("{{\"fault\": \"{fault}\",{settings}"));
        project
    }

    fn with_switches(&self, file: &str, mut source: String) -> String {
        let mut insertions = Vec::new();
        for (name, Fault { after, old, new, .. }) in self.all.iter().filter(|(_, fault)| fault.file == file) {
            let start = source.find(after).and_then(|anchor| Some(anchor + source[anchor..].find(old)?));
            let start = start.unwrap_or_else(|| panic!("{name}: {file} does not hold {old:?}"));
            let switch = format!("(if crate::has_fault({name:?}) {{ {new} }} else {{");
            insertions.extend([(start, Some(Reverse(old.len())), switch), (start + old.len(), None, "})".into())]);
        }
        insertions.sort();
        insertions.iter().rev().for_each(|(place, _, text)| source.insert_str(*place, text));
        source
    }

    /// The conversation that shows a fault, and the same one without it, for the tests of the clauses.
    fn keep_conversations(&self, name: &str, fault: &Fault, project: &Project, ran: &Ran) {
        let findings = ran.checks().into_iter().flat_map(|check| check["findings"].as_array().unwrap().clone());
        let Some(finding) = findings.into_iter().next() else { return };
        let (case, clause) = (finding["case"].as_str().unwrap(), fault.clauses().next().unwrap());
        // A flood is too long to keep.
        let first = self
            .all
            .iter()
            .find(|(name, other)| other.quick && *name != "floods" && other.clauses().next() == Some(clause));
        if first.is_some_and(|(first, _)| first == name) {
            let (good, machine_path) = (self.project("none"), regex::Regex::new(r#""PATH":"[^"]*","#).unwrap());
            good.clausal(&["check", "--clause", clause, "--case", case, "--save=saved"]).exits(0);
            let folder = repository().join("fixtures/codebolt/conversations").join(self.contract.id);
            fs::create_dir_all(&folder).unwrap();
            for (project, ending) in [(project, "bad"), (&good, "good")] {
                let saved = project.path(&format!("saved/{}/{case}.jsonl", self.subject));
                let rows = machine_path.replace(&fs::read_to_string(saved).unwrap(), "").into_owned();
                fs::write(folder.join(format!("{clause}.{ending}.jsonl")), rows).unwrap();
            }
        }
    }

    /// Checks one fault against these clauses.
    pub fn check(&self, fault: &str, clauses: &[&str]) -> Ran {
        let chosen = clauses.iter().flat_map(|clause| ["--clause", clause]);
        self.project(fault).clausal(&["check", "--format=json"].into_iter().chain(chosen).collect::<Vec<_>>())
    }

    /// Checks faults side by side, a quick one against all clauses, and any other against those that it breaks.
    fn assert_codes(&self) {
        let waiting = Mutex::new(self.all.iter().collect::<Vec<_>>());
        let (next, wrong) = (|| waiting.lock().unwrap().pop(), Mutex::new(Vec::new()));
        let check = |(name, fault): (&String, &Fault)| {
            let mut args = vec!["check", "--format=json"];
            args.extend(fault.clauses().filter(|_| !fault.quick).flat_map(|clause| ["--clause", clause]));
            let project = self.project(name);
            let ran = project.clausal(&[&args[..], &["--save=saved"]].concat());
            if fault.quick && std::env::var_os("CLAUSAL_BLESS").is_some() {
                self.keep_conversations(name, fault, &project, &ran);
            }
            if ran.codes() != fault.codes || ran.code != Some((!fault.codes.is_empty()).into()) {
                wrong.lock().unwrap().push(format!("{name} should give {:?}, but:\n{}", fault.codes, failures(&ran)));
            }
        };
        std::thread::scope(|scope| (0..12).for_each(|_| _ = scope.spawn(|| std::iter::from_fn(next).for_each(check))));
        let wrong = wrong.into_inner().unwrap();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

impl Fault {
    fn clauses(&self) -> impl Iterator<Item = &str> {
        self.codes.iter().filter_map(|code| code.split('/').next())
    }
}

fn failures(ran: &Ran) -> String {
    let checks = ran.checks().into_iter().filter(|check| check["status"] != "pass");
    let lines = checks.flat_map(|check| {
        let brief = |found: &serde_json::Value| format!("  {} {} {}\n", found["code"], found["case"], found["message"]);
        let error = (check["status"] == "error").then(|| format!("  {}\n", check["reason"]));
        check["findings"].as_array().unwrap().iter().map(brief).chain(error).collect::<Vec<_>>()
    });
    lines.collect()
}

#[test]
fn every_code_has_a_fault_and_every_clause_a_quick_one() {
    for faults in [Faults::of_environment(), Faults::of_agent()] {
        let broken: BTreeSet<_> = faults.all.values().filter(|fault| fault.quick).flat_map(Fault::clauses).collect();
        let given: BTreeSet<_> = faults.all.values().flat_map(|fault| &fault.codes).map(String::as_str).collect();
        // A manifest is no code: `live` breaks it.
        let rules = || faults.contract.clauses.iter().filter(|rule| rule.id != "manifest");
        assert_eq!(broken, rules().map(|rule| rule.id).collect());
        assert_eq!(given, rules().flat_map(|rule| rule.codes).map(|code| code.id).collect());
    }
}

#[test]
#[ignore = "slow: it checks every fault"]
fn slow_every_fault_is_caught_a_quick_one_by_no_other_clause_and_no_near_miss_by_any() {
    for faults in [Faults::of_environment(), Faults::of_agent()] {
        faults.assert_codes();
    }
}
