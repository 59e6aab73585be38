//! Recording against the scripted model: which scenes to play, and playing them side by side.

use std::path::PathBuf;

use clausal_clauses::formats::capture::Scenario;

use super::cli_run::{Played, Refusal};
use super::plans;
pub use super::plans::Scene;
use super::recorder::Recorder;
use super::scripted_env::{Setting, Studio};
use crate::launch::install::Install;
use crate::launch::{self, Confinement, Mount};
use crate::registry::record_config::{self, Recipe};
use crate::sys::error::{Error, Result};
use crate::sys::threads;

const MOST_AT_ONCE: usize = 6;

pub struct Scripted<'a> {
    pub(super) recorder: &'a Recorder,
    pub(super) recipe: &'a Recipe,
    pub(super) install: Install,
    /// `None`: unconfined.
    pub(super) confinement: Option<Confinement>,
    pub version: Option<String>,
}

/// The scenes for these names, or with no name all that the provider's claims call for.
pub fn select(recorder: &Recorder, names: &[String]) -> Result<Vec<Scene>> {
    let mut scenes = plans::all(recorder, recorder.require_recipe()?);
    if names.is_empty() {
        scenes.retain(|scene| scene.claim.is_none_or(|claim| recorder.claims(claim)));
        return Ok(scenes);
    }
    let mut wanted = vec![false; scenes.len()];
    for name in names {
        let matching = |fits: &dyn Fn(&String) -> bool| -> Vec<usize> {
            (0..scenes.len()).filter(|index| scenes[*index].names.iter().any(fits)).collect()
        };
        let mut found = matching(&|known| known == name);
        if found.is_empty() {
            found = matching(&|known| Scenario::of(known).is_some_and(|scenario| scenario.name() == name));
        }
        if found.is_empty() {
            let known: Vec<_> = scenes.iter().flat_map(|scene| &scene.names).map(String::as_str).collect();
            let is_error = Scenario::of(name).is_some_and(record_config::takes_an_error);
            let remedy = if is_error { format!("add [errors.{name}] to record.toml, or ") } else { String::new() };
            return Err(Error::Input(format!(
                "there is no scripted `{name}`: {remedy}choose from {}",
                known.join(", ")
            )));
        }
        for index in found {
            if let Some(obstacle) = &scenes[index].obstacle {
                return Err(Error::Input(format!("cannot record `{name}`: {obstacle}")));
            }
            wanted[index] = true;
        }
    }
    Ok(scenes.into_iter().zip(wanted).filter_map(|(scene, wanted)| wanted.then_some(scene)).collect())
}

impl<'a> Scripted<'a> {
    pub fn prepare(recorder: &'a Recorder, mounts: &[PathBuf]) -> Result<Self> {
        let (recipe, install) = (recorder.require_recipe()?, recorder.install()?);
        let resolve = |folder: &PathBuf| {
            folder.canonicalize().map_err(|error| Error::Input(format!("--mount {}: {error}", folder.display())))
        };
        let mounts: Vec<_> = mounts.iter().map(resolve).collect::<Result<_>>()?;
        // It executes the provider's arguments and record.toml.
        let mut confinement = launch::confinement()?;
        if let Some(confinement) = &mut confinement {
            confinement.mounts.extend(mounts.into_iter().map(Mount::read));
        }
        let mut scripted = Self { recorder, recipe, install, confinement, version: None };
        let version = Studio::open(&scripted, &Setting::default())?.venue(|venue| venue.ask_version())?;
        scripted.version = version;
        Ok(scripted)
    }

    pub fn play(&self, scene: &Scene) -> Played {
        match &scene.obstacle {
            Some(obstacle) => Err(Refusal::NotShown(obstacle.clone())),
            None => (scene.play)(&Studio::open(self, &scene.setting)?, &scene.names[0]),
        }
    }

    /// Calls `each` for every scene, which says whether it went well, and gives the number left out.
    ///
    /// The first goes alone: where a CLI cannot say hello, the rest would only fail, or hang, in the same way.
    pub fn for_each(scenes: &[Scene], each: impl Fn(&Scene) -> bool + Sync) -> usize {
        let mut rest = scenes.iter();
        if scenes.first().is_some_and(|first| first.names[0] == "hello") && !rest.next().is_some_and(&each) {
            return rest.len();
        }
        // One more than the cores, since a CLI also sleeps between its retries.
        threads::for_each(rest, (threads::cores() + 1).min(MOST_AT_ONCE), |scene| _ = each(scene));
        0
    }
}
