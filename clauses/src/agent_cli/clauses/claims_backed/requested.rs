//! Claims whose effect only the recorder can see.

use std::collections::BTreeSet;

use super::{OPTION_IGNORED, claimed, no_capture};
use crate::agent_cli::clauses::{captures, session_resumes};
use crate::agent_cli::modes::Requested;
use crate::agent_cli::{ClauseRun, Mode, PLATFORMS, ParsedCapture, Replay, Suite};
use crate::core::Finding;
use crate::formats::capture::Scenario;

pub fn unbacked(run: &mut ClauseRun<'_>, requested: &'static Requested) -> Option<Finding> {
    let suite = run.suite;
    let Requested { capability, option, scenario, .. } = *requested;
    for entry in suite.modes().iter().filter(|(mode, _)| mode.option.is_some_and(|other| other.option == option)) {
        run.mode(entry)?;
    }
    if let Some(finding) = surroundings(suite, requested).into_iter().find_map(|call| ignored(run, requested, call)) {
        // An option on a session goes missing with the session's id.
        if requested.needs_session {
            run.unless_found(&[session_resumes::NOT_PASSED])?;
        }
        return Some(finding);
    }
    let is_evidence = |capture: &&ParsedCapture| {
        has_effect(capture)
            && capture.saved.meta.invocation.is_some()
            && (requested.is_set)(&capture.saved.asked().request)
    };
    let mut outdated = None;
    let needs_settings = suite.catalog.is_some() && scenario.tries_settings();
    let is_tried =
        |capture: &&ParsedCapture| !needs_settings || capture.saved.observed("catalogSettings") == Some(true);
    for capture in own(suite, scenario).filter(is_evidence).filter(is_tried) {
        let Some(stale) = captures::stale(run, capture) else {
            run.backed_by(observation(capture, capability));
            return None;
        };
        outdated = Some(stale);
    }
    let wanted = format!(
        "a capture `{}`, recorded {}with today's invocation for `{option}`, {}",
        scenario.name(),
        if needs_settings { "against the catalog's settings and " } else { "" },
        effect(scenario)
    );
    let finding = no_capture(run, capability, &wanted)?;
    let Some(stale) = outdated else { return Some(finding) };
    captures::unless_built_wrongly(run)?;
    run.unless_found(&[captures::STALE])?;
    let help = format!("Record `{}` again with `clausal capture`, or undo the change.", scenario.name());
    Some(Finding { code: finding.code, help, ..claimed(run, capability, stale) })
}

/// The calls to which the option is added, the simplest first.
fn surroundings<'s>(suite: &'s Suite, requested: &Requested) -> Vec<Replay<'s>> {
    let plain: Vec<_> =
        Mode::plain(&suite.manifest).filter(|mode| mode.is_resumed || !requested.needs_session).collect();
    let mut modes = plain.clone();
    for platform in PLATFORMS {
        modes.extend(plain.iter().map(|mode| Mode { platform, has_pin: true, has_mcp: true, ..*mode }));
    }
    // Any other option may give way to read-only, but never the reverse.
    if requested.scenario == Scenario::ReadOnly {
        let with_options = suite.modes().iter().map(|(mode, _)| *mode).filter(|mode| !mode.is_compaction());
        modes.extend(with_options.filter(|mode| mode.option.is_some_and(|other| other.option != requested.option)));
    }
    modes.into_iter().map(|mode| mode.replay(suite)).collect()
}

fn ignored(run: &mut ClauseRun<'_>, requested: &Requested, without: Replay<'_>) -> Option<Finding> {
    let Requested { capability, option, .. } = *requested;
    let replay = without.clone().asking(requested.set).under(format!("`{option}` is set"));
    let with = run.play(&replay)?;
    let other_value = requested.set_other.map(|set_other| (replay.asking(set_other), "the value of "));
    [(without, "")].into_iter().chain(other_value).find_map(|(other, what)| {
        let message = format!("`{capability}` is claimed, but {what}`{option}` does not change the invocation");
        (with.turn().is_none() || with.turn() == run.play(&other)?.turn())
            .then(|| with.finding(&OPTION_IGNORED, message).excerpt(&with.shown_turn()))
    })
}

pub fn thread_tools(run: &mut ClauseRun<'_>, capability: &str) -> Option<Finding> {
    match own(run.suite, Scenario::Thread).find(|capture| has_effect(capture)) {
        Some(capture) => run.backed_by(observation(capture, capability)),
        None if run.suite.provider.is_recordable => {
            return no_capture(run, capability, &format!("a `thread` capture {}", effect(Scenario::Thread)));
        }
        None => run.note("`threadTools` rests on the invocation alone: no capture shows a real call of the server"),
    }
    None
}

pub fn concurrency(run: &mut ClauseRun<'_>, capability: &str) -> Option<Finding> {
    let suite = run.suite;
    let mut sessions = BTreeSet::new();
    let mut captures = Vec::new();
    for capture in own(suite, Scenario::Concurrent).filter(|capture| has_effect(capture) && capture.saved.is_ok()) {
        let returned = run.plain(capture)?.result.session_id().map(String::from);
        let id = match suite.id_carrier() {
            Some(carrier) => suite.assigned_id(capture, carrier),
            None => returned,
        };
        if sessions.insert(id.unwrap_or_else(|| capture.to_string())) {
            captures.push(capture);
        }
    }
    if captures.len() < 2 {
        let wanted =
            format!("two good `concurrent` captures of different sessions, each {}", effect(Scenario::Concurrent));
        return no_capture(run, capability, &wanted);
    }
    captures.iter().take(2).for_each(|capture| run.backed_by(observation(capture, capability)));
    None
}

/// An effect rests on the arguments, so the catalog's captures cannot show it.
fn own(suite: &Suite, scenario: Scenario) -> impl Iterator<Item = &ParsedCapture> {
    suite.own().filter(move |capture| capture.is(scenario))
}

fn has_effect(capture: &ParsedCapture) -> bool {
    let effect = capture.saved.scenario.and_then(Scenario::effect);
    effect.is_some_and(|(key, value)| capture.saved.meta.observed.get(key).is_some_and(|seen| *seen == value))
}

fn effect(scenario: Scenario) -> String {
    scenario.effect().map(|(key, value)| format!("with `observed.{key}` {value}")).unwrap_or_default()
}

fn observation(capture: &ParsedCapture, capability: &str) -> crate::core::Evidence {
    let key = capture.saved.scenario.and_then(Scenario::effect).map_or("", |(key, _)| key);
    let line = capture.saved.meta_line("observed").unwrap_or(1);
    capture.evidence(capability, format!("{}:{line} /observed/{key}", capture.saved.meta_file))
}
