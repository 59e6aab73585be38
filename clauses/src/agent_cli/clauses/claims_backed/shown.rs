//! Claims that a replay shows directly.

use serde_json::Value;

use super::{NO_VERDICT, NOT_LIVE, NOT_REPORTED, NOT_STRUCTURAL, WRONG_VALUE, no_capture};
use crate::agent_cli::clause_run::Trial;
use crate::agent_cli::clauses::{failure_honest, limit_reported};
use crate::agent_cli::replay::{Ending, Replay};
use crate::agent_cli::replay_result::Played;
use crate::agent_cli::suite::Suite;
use crate::agent_cli::vary::{scrambled, spread};
use crate::core::finding::Finding;
use crate::core::text::shown;
use crate::formats::capture::Scenario;

const MOST_CUTS: usize = 32;

pub fn compaction(trial: &mut Trial<'_>, capability: &str) -> Option<Finding> {
    let suite = trial.suite;
    let is_compacted = |played: &Played| match played.result["compacted"].as_bool() {
        Some(compacted) => compacted,
        None => {
            let says_so = |(path, value): &(String, &Value)| {
                path.to_lowercase().contains("compact") && **value != false && **value != 0
            };
            suite.manifest.has_foreign_fields() && played.leaves().iter().any(says_so)
        }
    };
    let Some(tape) = suite.of(Scenario::Compact).find(|tape| tape.capture.is_ok()) else {
        return no_capture(trial, capability, "a `compact` capture");
    };
    for (tape, expected, code) in [(tape, true, &NOT_REPORTED), (suite.hello(), false, &WRONG_VALUE)] {
        let played = trial.plain(tape)?;
        if is_compacted(played) != expected {
            let finding = code.finding(format!("`{capability}` is claimed, but `compacted` is wrong for `{tape}`"));
            return Some(tape.at_end(finding.compared(format!("compacted: {expected}"), played.shown("compacted"))));
        }
    }
    // Echoing the request would be wrong whenever the CLI declines.
    let declined = suite.replay(suite.session().0).asking(|request| *request = tape.capture.asked().request);
    let played = trial.play(&declined.under("a compaction is asked for, and the CLI only answers"))?;
    if is_compacted(&played) {
        let finding =
            played.finding(&WRONG_VALUE, format!("`{capability}` is claimed, but `compacted` follows the request"));
        return Some(suite.session().0.at_end(finding.compared("compacted: false", played.shown("compacted"))));
    }
    trial.backed_by(tape.evidence(capability, &tape.capture.stdout_file));
    None
}

pub fn auth_status(trial: &mut Trial<'_>, capability: &str) -> Option<Finding> {
    let suite = trial.suite;
    let mut answers = Vec::new();
    for tape in suite.of(Scenario::Auth) {
        let played = trial.plain(tape)?;
        let foreign = || {
            let leaves =
                played.leaves().into_iter().filter(|(path, _)| path != "/known" && suite.manifest.has_foreign_fields());
            leaves.into_iter().find_map(|(_, value)| value.as_bool())
        };
        let answer = played.result["loggedIn"].as_bool().or_else(foreign).filter(|_| played.result["known"] == true);
        if let Some(expected) = tape.capture.meta.expect.logged_in.filter(|expected| answer != Some(*expected)) {
            let code = if answer.is_some() { &WRONG_VALUE } else { &NOT_REPORTED };
            let finding = code.finding(format!("`{capability}` is claimed, but the answer for `{tape}` is wrong"));
            return Some(tape.at_end(
                finding.compared(format!(r#"{{"known":true,"loggedIn":{expected}}}"#), shown(&played.result)),
            ));
        }
        answers.push((answer, tape));
    }
    let [Some(logged_in), Some(logged_out)] =
        [true, false].map(|wanted| answers.iter().find(|(answer, _)| *answer == Some(wanted)))
    else {
        return no_capture(trial, capability, "two `auth` captures between which `loggedIn` differs");
    };
    let missing = trial.attempt(&suite.replay(logged_in.1).ending(Ending::NotFound))?;
    if missing.result["loggedIn"] == true {
        let message = format!("`{capability}` is claimed, but a CLI that cannot start counts as logged in");
        return Some(missing.finding(&WRONG_VALUE, message).compared(r#"{"known":false}"#, shown(&missing.result)));
    }
    for (_, tape) in [logged_in, logged_out] {
        trial.backed_by(tape.evidence(capability, &tape.capture.stdout_file));
    }
    None
}

pub fn text_limit(trial: &mut Trial<'_>, capability: &str) -> Option<Finding> {
    let Some(tape) = trial.suite.limits().next() else { return no_capture(trial, capability, "a `limit` capture") };
    trial.backed_by(tape.evidence(capability, &tape.capture.stdout_file));
    None
}

pub fn structural_limit(trial: &mut Trial<'_>, capability: &str) -> Option<Finding> {
    let suite = trial.suite;
    let Some(first) = suite.limits().next() else { return no_capture(trial, capability, "a `limit` capture") };
    let change = "every sentence in it is scrambled";
    for tape in suite.limits() {
        let replay = suite.replay(tape).stdout(tape.stdout.without_prose()).stderr(scrambled(&tape.stderr.text));
        if trial.play(&replay.under(change))?.has_limit() {
            trial.backed_by(tape.evidence(capability, &tape.capture.stdout_file));
            return None;
        }
    }
    trial.unless_found(&limit_reported::RULE, |other| other.code == limit_reported::MISSED.id)?;
    let finding =
        NOT_STRUCTURAL.finding(format!("`{capability}` is claimed, but the limit is found only by its wording"));
    Some(first.at_end(finding.compared("a rateLimit", "rateLimit: null").under(change)))
}

/// Runs that did not end well, each with the byte of stdout at which it ends.
fn unfinished(suite: &Suite) -> Vec<(Replay<'_>, Option<usize>)> {
    let mut replays = vec![(suite.replay(suite.hello()).silent(), None)];
    replays.extend(suite.bad().map(|tape| (suite.replay(tape), None)));
    for tape in suite.named("hello").chain(suite.named("tool-notice")) {
        let reply_line = suite.reply_places(tape).first().map(|place| place.last_line());
        let lines = reply_line.map_or(0, |line| line + 1).min(tape.stdout.last_line().unwrap_or(0));
        replays.extend(spread(lines, MOST_CUTS).map(|index| {
            let line = &tape.stdout.lines[index];
            let replay = suite.replay(tape).stdout(tape.stdout.through(index));
            (replay.under(format!("the output ends after line {}", line.number)), Some(line.span.start))
        }));
    }
    replays
}

pub fn turn_verdict(trial: &mut Trial<'_>, capability: &str) -> Option<Finding> {
    for (replay, end) in unfinished(trial.suite) {
        let tape = replay.tape;
        let played = trial.play(&replay.ending(Ending::Exit(0)))?;
        if played.is_ok() {
            trial.unless_failing(&[&failure_honest::RULE])?;
            let message = format!("`{capability}` is claimed, but a turn that did not finish is ok under exit 0");
            let finding = played.finding(&NO_VERDICT, message).compared("ok: false", "ok: true");
            return Some(match end {
                Some(offset) => tape.at(finding, offset),
                None => tape.at_end(finding),
            });
        }
    }
    let hello = trial.suite.hello();
    trial.backed_by(hello.evidence(capability, hello.cite(hello.stdout.text.len())));
    None
}

pub fn live_events(trial: &mut Trial<'_>, capability: &str) -> Option<Finding> {
    let suite = trial.suite;
    for tape in [suite.hello()].into_iter().chain(suite.named("tool-notice")) {
        let mut replay = suite.replay(tape).under("the lines arrive while the CLI still runs");
        replay.early_bytes = replay.stdout.len();
        if trial.play(&replay)?.live_events > 0 {
            replay.call.no_listener = true;
            trial.play(&replay.under("the host passes no `onEvent`"))?;
            trial.backed_by(tape.evidence(capability, &tape.capture.stdout_file));
            return None;
        }
    }
    let finding = NOT_LIVE.finding(format!("`{capability}` is claimed, but no event is emitted before the CLI exits"));
    Some(suite.hello().at(finding, 0))
}

/// `session-resumes` judges it. This only names the place.
pub fn session_id(trial: &mut Trial<'_>, capability: &str) -> Option<Finding> {
    let (resume, id) = trial.suite.session();
    let in_hello = trial.suite.beside(resume, "hello").and_then(|hello| Some(hello.cite(hello.stdout.text.find(id)?)));
    trial.backed_by(resume.evidence(capability, in_hello.unwrap_or_else(|| resume.capture.meta_file.clone())));
    None
}
