//! The `service` contract's driver: it plays every scenario once, each at a new process, and has the rows judged.

mod capture;
mod categories;
mod host;
mod link;
mod map;
mod own_tests;
mod probe;
mod scaffold;
mod scenarios;
mod subject;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use clausal_clauses::core::{BadFile, Contract, Rule, Verdict};
use clausal_clauses::formats::conversation::Conversation;
use clausal_clauses::service::{self, CONTRACT, Variation, captures};
use serde_json::Value;

use self::host::{Progress, ServiceHost, Stop};
use self::link::Link;
use self::scenarios::Pace;
use self::subject::Subject;
use super::{Driver, ProviderChecks, Setup};
use crate::checks::sandbox;
use crate::registry::{Registry, waiver};
use crate::sys::{Error, Result, files};

const SAVED_FILE: &str = "service.jsonl";

pub struct Service;

impl Driver for Service {
    fn contract(&self) -> &'static Contract {
        &CONTRACT
    }

    fn captures_rule(&self) -> &'static Rule {
        &captures::RULE
    }

    fn prepare(&self, setup: Setup) -> Box<dyn ProviderChecks> {
        let setup = Arc::new(setup);
        Box::new(ServiceChecks { subject: Subject::read(&setup), setup, verdicts: OnceLock::new() })
    }

    fn adopt(&self, registry: &Registry, name: &str, dir: &Path) -> Result<()> {
        scaffold::finish(registry, name, dir)
    }

    fn judge_recorded(&self, clause: &Rule, conversation: &Conversation, registry: &Registry) -> Result<Verdict> {
        let subjects = conversation.rows.iter().filter_map(|row| row.value["subject"].as_str());
        let named: BTreeSet<_> = subjects.filter_map(service::category_name).collect();
        let mut known = BTreeMap::new();
        for name in categories::names(registry).into_iter().filter(|name| named.contains(name.as_str())) {
            known.insert(name.clone(), categories::load(registry, &name, &registry.root, None)?);
        }
        Ok(service::judge(conversation, &known)?.remove(clause.id).unwrap_or_default())
    }
}

struct ServiceChecks {
    setup: Arc<Setup>,
    subject: std::result::Result<Subject, BadFile>,
    verdicts: OnceLock<Result<BTreeMap<&'static str, Verdict>>>,
}

impl ProviderChecks for ServiceChecks {
    fn sandbox(&self) -> Result<Verdict> {
        let (probed, scratch) = (sandbox::probed(&self.setup.access()?)?, files::Scratch::new()?);
        let started = Link::open(&self.setup, scratch.path())?.map(drop);
        Ok(match started {
            Ok(()) => probed,
            Err(crash) => {
                Verdict::of([sandbox::NO_START.finding(format!("the provider did not start: it {crash}")).help(
                    "Call `clausal_kit::service::serve` in `main`, or serve a module with \
                 \"command\": [\"node\", \"{bridge}\", \"index.mjs\"] in meta.json.",
                )])
            }
        })
    }

    fn captures(&self) -> Result<Verdict> {
        Ok(match &self.subject {
            Ok(subject) => captures::check(&subject.category, subject.is_durable()),
            Err(problem) => Verdict::of([captures::MALFORMED.in_file(problem)]),
        })
    }

    fn clause(&self, clause: &Rule) -> Result<Verdict> {
        let Some(subject) = self.subject.as_ref().ok().filter(|subject| subject.category.is_recorded()) else {
            return Ok(Verdict::blocked("`captures` did not pass"));
        };
        let verdicts = self.verdicts.get_or_init(|| judge(subject)).as_ref().map_err(Error::clone)?;
        Ok(verdicts.get(clause.id).cloned().unwrap_or_default())
    }

    fn record(&self, captures: &[String], out: Option<&Path>, force: bool) -> Result<Vec<PathBuf>> {
        capture::record(self.subject.as_ref().map_err(BadFile::clone)?, captures, out, force)
    }
}

fn judge(subject: &Subject) -> Result<BTreeMap<&'static str, Verdict>> {
    let rows = play(subject)?;
    if let Some(folder) = &subject.setup.save_to {
        files::write_atomically(
            &folder.join(SAVED_FILE),
            rows.iter().map(|row| format!("{row}\n")).collect::<String>(),
        )?;
    }
    let categories = BTreeMap::from([(subject.settings.category.clone(), subject.category.clone())]);
    let mut verdicts = service::judge(&Conversation::of("", rows), &categories)?;
    service::keep_root_causes(&mut verdicts, |code| waiver::names(&subject.setup.meta, code));
    Ok(verdicts)
}

fn play(subject: &Subject) -> Result<Vec<Value>> {
    let mut scenarios = scenarios_of(subject);
    if let Some(case) = &subject.setup.case {
        let names: Vec<_> = scenarios.iter().map(|(name, _)| name.clone()).collect();
        scenarios.retain(|(name, _)| name == case);
        if scenarios.is_empty() {
            return Err(Error::Input(format!("there is no case `{case}`: choose from {}", names.join(", "))));
        }
    }
    let mut rows = Vec::new();
    for (name, scenario) in scenarios {
        let mut host = ServiceHost::new(subject, &name)?;
        let played = scenario(&mut host);
        rows.append(&mut host.rows);
        match played {
            Err(Stop::Harness(error)) => return Err(error),
            Err(Stop::Provider) if service::is_essential(&name) => break,
            _ => {}
        }
    }
    Ok(rows)
}

type Moves = Box<dyn Fn(&mut ServiceHost) -> Progress>;

fn scenarios_of(subject: &Subject) -> Vec<(String, Moves)> {
    let opening: [(&str, scenarios::Moves); 4] = [
        ("allowlisted", map::allowlisted),
        ("tests-mirrored", own_tests::tests_mirrored),
        ("creates", scenarios::creates),
        ("creates:lacking", scenarios::creates_lacking),
    ];
    let boxed = |(name, scenario): (&str, scenarios::Moves)| (name.into(), Box::new(scenario) as Moves);
    let mut all = Vec::from(opening.map(boxed));
    for variation in Variation::ALL.into_iter().filter(|it| *it != Variation::Restarted || subject.is_durable()) {
        for capture in &subject.category.captures {
            let Some(steps) = variation.apply(&subject.category, capture) else { continue };
            let play = move |host: &mut ServiceHost| {
                scenarios::capture(host, &steps, Pace::Replaying, |replay, step, reply| {
                    _ = replay.accepts(step, &reply.outcome, &reply.callbacks)
                })
            };
            all.push((variation.scenario(capture), Box::new(play)));
        }
    }
    all.extend(scenarios::PROBING.iter().copied().map(boxed));
    all
}
