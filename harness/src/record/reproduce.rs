//! Judges `reproduced`: it records the saved captures again, and compares.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use clausal_clauses::core::{Finding, Verdict, text};
use clausal_clauses::formats::capture::{Capture, Captures, Scenario};
use clausal_clauses::formats::catalog;

use super::scripted::{CapturePlan, Scripted};
use super::store::Store;
use super::{NotRecorded, Recorder, comparison, plans, release};
use crate::checks::reproduced::{DIFFERS, Fetching, REFUSED, is_repeatable};
use crate::run::Job;
use crate::sys::console::Progress;
use crate::sys::threads::lock;
use crate::sys::{Error, Result, Scratch};

/// What a CLI prints can depend on its timing.
const TRIES: usize = 3;
const MOST_CHANGES_SHOWN: usize = 12;

fn playable(recorder: &Recorder) -> Vec<CapturePlan> {
    let plans = recorder.record_config.iter().flat_map(|record_config| plans::all(recorder, record_config));
    plans.filter(|plan| plan.obstacle.is_none()).collect()
}

pub fn scripted_names(job: &Job) -> BTreeSet<String> {
    let recorder = Recorder::open(&job.found(), None).ok().and_then(std::result::Result::ok);
    recorder.map(|recorder| with_a_script(&recorder, &saved(job))).unwrap_or_default()
}

fn saved(job: &Job) -> Captures {
    Captures::load(&job.provider.captures, "captures", job.registry.config.limits.captures())
}

fn with_a_script(recorder: &Recorder, saved: &Captures) -> BTreeSet<String> {
    // Today's script takes the catalog's settings. Such a capture backs no claim either.
    let had_own_settings = |capture: &Capture| {
        capture.scenario.is_some_and(Scenario::tries_settings) && capture.observed("catalogSettings") != Some(true)
    };
    let names = playable(recorder).into_iter().flat_map(|plan| plan.names);
    names
        .filter(|name| recorder.catalog_config.is_none() || !saved.in_set("", name).is_some_and(had_own_settings))
        .collect()
}

pub fn check(job: &Job, fetching: Fetching) -> Result<Verdict> {
    /// Each recording takes all cores.
    static ALONE: Mutex<()> = Mutex::new(());
    let recorder = job.has_started().then(|| Recorder::open(&job.found(), None).ok()?.ok()).flatten();
    let Some(recorder) = recorder else { return Ok(Verdict::blocked("the provider cannot be recorded")) };
    let saved = saved(job);
    let scripted = with_a_script(&recorder, &saved);
    let (repeatable, others): (Vec<_>, Vec<_>) = saved.all.iter().partition(|it| is_repeatable(it, &scripted));
    if repeatable.is_empty() {
        return Ok(Verdict::skip("it has no capture that a script can repeat"));
    }
    let mut by_version = BTreeMap::<_, Vec<_>>::new();
    repeatable
        .iter()
        .for_each(|capture| by_version.entry(capture.meta.cli_version.as_deref()).or_default().push(*capture));

    let (_alone, _progress) = (lock(&ALONE), Progress::start(format!("recording {}", recorder.name)));
    let mut verdict = Verdict::default();
    for (version, captures) in by_version {
        match with_release(&recorder, version, fetching) {
            Ok(scripted) => verdict.findings.extend(repeat(job, &scripted, &captures)?),
            Err(Error::NoRuntime(_)) if !verdict.findings.is_empty() => {}
            Err(Error::NoRuntime(why)) => verdict = Verdict::lacking(why),
            Err(error) => return Err(error),
        }
    }
    if !verdict.findings.is_empty() {
        return Ok(Verdict::of(verdict.findings));
    }
    verdict.notes.extend((!verdict.lacking).then(|| format!("{} captures", repeatable.len())));
    verdict.notes.extend((!others.is_empty()).then(|| format!("no script can repeat {} more", others.len())));
    Ok(verdict)
}

/// `version` is the line that the CLI printed.
fn with_release<'r>(recorder: &'r Recorder, version: Option<&str>, fetching: Fetching) -> Result<Scripted<'r>> {
    let on_path =
        recorder.install().ok().map(|install| Scripted::asking_its_version(recorder, install, &[])).transpose()?;
    if let Some(scripted) = on_path.filter(|scripted| scripted.version.as_deref() == version) {
        return Ok(scripted);
    }
    let (binary, mut words) = (&recorder.binary, version.into_iter().flat_map(str::split_whitespace));
    let release = words.find_map(|word| {
        Some(word.trim_matches(['v', '.', ',', '(', ')']))
            .filter(|it| it.starts_with(char::is_numeric) && it.contains('.'))
    });
    let lacking = |remedy: &str| {
        Error::NoRuntime(format!("{binary} {} is not on PATH: {remedy}", release.unwrap_or("of the captures")))
    };
    let has_package = recorder.require_record_config()?.package.is_some();
    let install = match (release, catalog::find(binary)) {
        (None, _) => return Err(lacking("they name no release to install")),
        (_, None) if !has_package => return Err(lacking("record.toml names no `package` to install")),
        (_, None) if !fetching.installs || !fetching.is_approved => {
            return Err(lacking("`--install --approved` fetches it"));
        }
        _ if !fetching.installs => return Err(lacking("`--install` fetches it")),
        (Some(release), Some(cli)) => release::install(binary, &cli.package, cli.runtime.as_deref(), release)?,
        (Some(release), None) => recorder.install_release(release)?,
    };
    Scripted::asking_its_version(recorder, install, &[])
}

fn repeat(job: &Job, scripted: &Scripted<'_>, saved: &[&Capture]) -> Result<Vec<Finding>> {
    let scratch = Scratch::new()?;
    let of =
        |plan: &CapturePlan| -> Vec<_> { saved.iter().filter(|capture| plan.names.contains(&capture.name)).collect() };
    let once = |plan: &CapturePlan| -> Result<Vec<Finding>> {
        let recordings = match scripted.play(plan).map_err(cause) {
            Ok(recordings) => recordings,
            Err(why) => {
                let finding = REFUSED.finding(format!("`{}` cannot be recorded again", plan.names.join("` and `")));
                return Ok(vec![finding.at(&of(plan)[0].meta_file, None).excerpt(&why?)]);
            }
        };
        let store = Store { dir: scratch.path().join(&plan.names[0]), limits: job.registry.config.limits.captures() };
        store.save(&recordings, true)?;
        let compared = of(plan)
            .into_iter()
            .filter_map(|old| Some((old, comparison::changes(scripted.recorder, old, &store.capture(&old.name)?))));
        let finding = |(old, changes): (&&Capture, Vec<String>)| {
            let shown: Vec<_> = changes.iter().take(MOST_CHANGES_SHOWN).map(|change| text::clip(change, 400)).collect();
            DIFFERS
                .finding(format!("`{}` is not what the CLI gives now", old.name))
                .at(&old.meta_file, None)
                .excerpt(&shown.join("\n"))
        };
        Ok(compared.filter(|(_, changes)| !changes.is_empty()).map(finding).collect())
    };
    let plans: Vec<_> = playable(scripted.recorder).into_iter().filter(|plan| !of(plan).is_empty()).collect();
    let results = Mutex::new(BTreeMap::new());
    Scripted::for_each(&plans, |plan| {
        let mut tries = std::iter::repeat_with(|| once(plan)).take(TRIES);
        let first = tries.next().expect("there are tries");
        let is_settled = |result: &Result<Vec<Finding>>| result.as_ref().is_ok_and(Vec::is_empty);
        let result = if is_settled(&first) { first } else { tries.find(is_settled).unwrap_or(first) };
        let went_well = is_settled(&result);
        lock(&results).insert(plan.names[0].clone(), result);
        went_well
    });
    let results = std::mem::take(&mut *lock(&results)).into_values();
    Ok(results.collect::<Result<Vec<_>>>()?.concat())
}

/// The error is this machine's.
fn cause(refusal: NotRecorded) -> Result<String> {
    match refusal {
        NotRecorded::NotShown(why) | NotRecorded::Wrong(why) => Ok(why),
        NotRecorded::Halfway(_, refusal) => cause(*refusal),
        NotRecorded::Failed(error) => Err(error),
    }
}
