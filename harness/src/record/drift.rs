//! Comparing saved captures with fresh ones.

use std::collections::{BTreeMap, BTreeSet};

use clausal_clauses::core::text;
use clausal_clauses::formats::capture::{Capture, Captures, Scenario};
use serde::Serialize;

use super::cli_run::Recording;
use super::comparison;
use super::recorder::Recorder;
use super::scripted::CapturePlan;
use super::store::Store;
use crate::sys::Result;

const MOST_NAMED: usize = 4;
/// Without one of these, no clause is judged.
const REQUIRED_AFTER_HELLO: [&str; 4] = ["resume", "tool-notice", "reply-notice", "failure"];
const STANDINGS: [(Standing, &str); 5] = [
    (Standing::Reproduced, "reproduced"),
    (Standing::Alike, "alike"),
    (Standing::Changed, "changed"),
    (Standing::NotRecorded, "not-recorded"),
    (Standing::New, "new"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Standing {
    /// The same version of the CLI gave the same shape and verdict.
    Reproduced,
    /// Another version gave the same shape and verdict.
    Alike,
    Changed,
    /// There is no fresh one to compare it with.
    NotRecorded,
    /// There is no saved one.
    New,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    /// After its set's name, if it has one.
    capture: String,
    standing: Standing,
    /// The version that the saved one was recorded with.
    was: Option<String>,
    changes: Vec<String>,
}

pub fn compare(recorder: &Recorder, saved: &Captures, fresh: &Captures) -> Vec<Comparison> {
    let against_fresh = |old: &Capture| {
        let new = fresh.in_set("", &old.name);
        let changes = new.map(|new| comparison::changes(recorder, old, new)).unwrap_or_default();
        let version = &old.meta.cli_version;
        let standing = match new {
            None => Standing::NotRecorded,
            Some(_) if !changes.is_empty() => Standing::Changed,
            Some(new) if version.is_some() && *version == new.meta.cli_version => Standing::Reproduced,
            Some(_) => Standing::Alike,
        };
        Comparison { capture: old.id(), standing, was: version.clone(), changes }
    };
    let unsaved = fresh.all.iter().filter(|new| saved.named(&new.name).next().is_none());
    let unsaved =
        unsaved.map(|new| Comparison { capture: new.id(), standing: Standing::New, was: None, changes: Vec::new() });
    saved.all.iter().map(against_fresh).chain(unsaved).collect()
}

/// The names of the captures that the scripted model can play.
fn playable(plans: &[CapturePlan]) -> impl Iterator<Item = &str> {
    plans.iter().filter(|plan| plan.obstacle.is_none()).flat_map(|plan| &plan.names).map(String::as_str)
}

pub fn was_refused(name: &str, plans: &[CapturePlan], fresh: &Store) -> bool {
    playable(plans).any(|playable| playable == name) && !fresh.has(name)
}

/// Adds, as further sets, the saved captures of scenarios that the scripted model cannot play: claims may rest on them.
pub fn keep_unorderable(saved: &Captures, plans: &[CapturePlan], fresh: &Store) -> Result<()> {
    let playable: BTreeSet<_> = playable(plans).map(Scenario::of).collect();
    saved
        .all
        .iter()
        .filter(|capture| !playable.contains(&capture.scenario))
        .try_for_each(|capture| keep(capture, fresh))
}

/// Adds the saved capture of each required run that was refused, and gives their names.
///
/// A refused run that backs a claim gets no stand-in, so that the claim fails.
pub fn keep_required(saved: &Captures, plans: &[CapturePlan], fresh: &Store) -> Result<Vec<&'static str>> {
    let stands_in = |name: &&str| was_refused(name, plans, fresh) && saved.named(name).next().is_some();
    let names: Vec<_> = REQUIRED_AFTER_HELLO.into_iter().filter(stands_in).collect();
    for capture in names.iter().flat_map(|name| saved.named(name)) {
        let first_half = saved.in_set(&capture.set, "hello").filter(|_| capture.name == "resume");
        first_half.into_iter().chain([capture]).try_for_each(|capture| keep(capture, fresh))?;
    }
    Ok(names)
}

fn keep(capture: &Capture, fresh: &Store) -> Result<()> {
    Store { dir: fresh.dir.join("saved").join(&capture.set), limits: fresh.limits }.save(&[as_recording(capture)], true)
}

fn as_recording(capture: &Capture) -> Recording {
    let Capture { name, meta, stdout, stderr, .. } = capture.clone();
    Recording { name, meta, stdout, stderr, posts: Vec::new() }
}

/// Saves the fresh capture for each scripted one that has changed, and gives their names. A pair goes together.
pub fn accept(
    comparisons: &[Comparison],
    plans: &[CapturePlan],
    fresh: &Captures,
    saved: &Store,
) -> Result<Vec<String>> {
    let has_changed =
        |name: &String| comparisons.iter().any(|it| it.capture == *name && it.standing == Standing::Changed);
    let mut taken = Vec::new();
    for CapturePlan { names, .. } in plans.iter().filter(|plan| plan.names.iter().any(has_changed)) {
        let recordings: Option<Vec<_>> = names.iter().map(|name| fresh.in_set("", name).map(as_recording)).collect();
        if let Some(recordings) = recordings.filter(|_| names.iter().all(|name| saved.protection(name).is_none())) {
            saved.save(&recordings, false)?;
            taken.extend(names.iter().cloned());
        }
    }
    Ok(taken)
}

/// The comparisons in words. A change that many captures share is told once.
pub fn account(provider: &str, version: Option<&str>, comparisons: &[Comparison]) -> String {
    let mut sets = BTreeMap::<&str, Vec<&Comparison>>::new();
    for comparison in comparisons {
        sets.entry(comparison.capture.rsplit_once('/').map_or("", |(set, _)| set)).or_default().push(comparison);
    }
    let mut text = format!("{provider} on {}\n", version.unwrap_or("an unknown version"));
    let has_own = sets.get("").is_some_and(|own| own.iter().any(|one| one.standing != Standing::New));
    for (set, members) in &sets {
        let named = |standing| -> Vec<&str> {
            members.iter().filter(|one| one.standing == standing).map(|one| one.capture.as_str()).collect()
        };
        let versions: BTreeSet<_> = members.iter().filter_map(|one| one.was.as_deref()).collect();
        let from = Vec::from_iter(versions).join(", ");
        let from = if from.is_empty() { from } else { format!(", saved from {from}") };
        let counts = STANDINGS.iter().map(|(standing, word)| (named(*standing).len(), word));
        let counts: Vec<_> =
            counts.filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
        text += &format!("  captures/{set}{from}: {}\n", counts.join(", "));
        // A further set is there because it differs.
        if has_own && !set.is_empty() {
            continue;
        }
        let headings = [
            (Standing::Alike, "alike (the same shape and verdict, from another version)"),
            (Standing::NotRecorded, "not-recorded"),
            (Standing::New, "new (not saved yet)"),
        ];
        for (names, heading) in headings.map(|(standing, heading)| (named(standing), heading)) {
            text.extend((!names.is_empty()).then(|| format!("    {heading}: {}\n", names.join(", "))));
        }
        text += &shared_changes(members);
    }
    text
}

fn shared_changes(comparisons: &[&Comparison]) -> String {
    let mut captures_by_change = BTreeMap::<&str, Vec<&str>>::new();
    for comparison in comparisons {
        for change in &comparison.changes {
            captures_by_change.entry(change).or_default().push(&comparison.capture);
        }
    }
    let mut changes_by_captures = BTreeMap::<Vec<&str>, String>::new();
    for (change, captures) in captures_by_change {
        *changes_by_captures.entry(captures).or_default() += &format!("      {}\n", text::clip(change, 300));
    }
    let told = changes_by_captures.into_iter().map(|(captures, changes)| match captures.split_at_checked(MOST_NAMED) {
        Some((first, rest @ [_, _, ..])) => {
            format!("    changed in {} and {} more:\n{changes}", first.join(", "), rest.len())
        }
        _ => format!("    changed in {}:\n{changes}", captures.join(", ")),
    });
    told.collect()
}
