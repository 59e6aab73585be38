//! Recording against the scripted model: which plans to play, and playing them side by side.

use std::path::PathBuf;

use clausal_clauses::formats::capture::Scenario;

use super::cli_run::{NotRecorded, Recorded};
use super::plans;
pub use super::plans::CapturePlan;
use super::recorder::Recorder;
use super::scripted_env::{EnvOptions, ScriptedEnv};
use crate::launch::{self, Confinement, Install, Mount};
use crate::registry::record_config::{self, RecordConfig};
use crate::sys::{Error, Result, threads};

const MOST_AT_ONCE: usize = 6;

pub struct Scripted<'a> {
    pub(super) recorder: &'a Recorder,
    pub(super) record_config: &'a RecordConfig,
    pub(super) install: Install,
    /// `None`: unconfined.
    pub(super) confinement: Option<Confinement>,
    pub version: Option<String>,
}

/// The plans for these names, or with no name all that the provider's claims call for.
pub fn select(recorder: &Recorder, names: &[String]) -> Result<Vec<CapturePlan>> {
    let mut plans = plans::all(recorder, recorder.require_record_config()?);
    if names.is_empty() {
        plans.retain(|plan| plan.claim.is_none_or(|claim| recorder.claims(claim)));
        return Ok(plans);
    }
    let mut wanted = vec![false; plans.len()];
    for name in names {
        let matching = |fits: &dyn Fn(&String) -> bool| -> Vec<usize> {
            (0..plans.len()).filter(|index| plans[*index].names.iter().any(fits)).collect()
        };
        let mut found = matching(&|known| known == name);
        if found.is_empty() {
            found = matching(&|known| Scenario::of(known).is_some_and(|scenario| scenario.name() == name));
        }
        if found.is_empty() {
            let known: Vec<_> = plans.iter().flat_map(|plan| &plan.names).map(String::as_str).collect();
            let is_error = Scenario::of(name).is_some_and(record_config::takes_an_error);
            let remedy = if is_error { format!("add [errors.{name}] to record.toml, or ") } else { String::new() };
            return Err(Error::Input(format!(
                "there is no scripted `{name}`: {remedy}choose from {}",
                known.join(", ")
            )));
        }
        for index in found {
            if let Some(obstacle) = &plans[index].obstacle {
                return Err(Error::Input(format!("cannot record `{name}`: {obstacle}")));
            }
            wanted[index] = true;
        }
    }
    Ok(plans.into_iter().zip(wanted).filter_map(|(plan, wanted)| wanted.then_some(plan)).collect())
}

impl<'a> Scripted<'a> {
    pub fn prepare(recorder: &'a Recorder, mounts: &[PathBuf]) -> Result<Self> {
        let (record_config, install) = (recorder.require_record_config()?, recorder.install()?);
        let resolve = |folder: &PathBuf| {
            folder.canonicalize().map_err(|error| Error::Input(format!("--mount {}: {error}", folder.display())))
        };
        let mounts: Vec<_> = mounts.iter().map(resolve).collect::<Result<_>>()?;
        // It executes the provider's arguments and record.toml.
        let mut confinement = launch::confinement()?;
        if let Some(confinement) = &mut confinement {
            confinement.mounts.extend(mounts.into_iter().map(Mount::read));
        }
        let mut scripted = Self { recorder, record_config, install, confinement, version: None };
        let version = ScriptedEnv::open(&scripted, &EnvOptions::default())?.context(|context| context.ask_version())?;
        scripted.version = version;
        Ok(scripted)
    }

    pub fn play(&self, plan: &CapturePlan) -> Recorded {
        match &plan.obstacle {
            Some(obstacle) => Err(NotRecorded::NotShown(obstacle.clone())),
            None => (plan.play)(&ScriptedEnv::open(self, &plan.options)?, &plan.names[0]),
        }
    }

    /// Calls `each` for every plan, which says whether it went well, and gives the number left out.
    ///
    /// The first goes alone: where a CLI cannot say hello, the rest would only fail, or hang, in the same way.
    pub fn for_each(plans: &[CapturePlan], each: impl Fn(&CapturePlan) -> bool + Sync) -> usize {
        let mut rest = plans.iter();
        if plans.first().is_some_and(|first| first.names[0] == "hello") && !rest.next().is_some_and(&each) {
            return rest.len();
        }
        // One more than the cores, since a CLI also sleeps between its retries.
        threads::for_each(rest, (threads::cores() + 1).min(MOST_AT_ONCE), |plan| _ = each(plan));
        0
    }
}
