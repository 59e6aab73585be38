//! Claims that a replay shows directly.

use clausal_kit::protocol::Method;
use serde_json::Value;

use super::{NO_VERDICT, NOT_LIVE, NOT_REPORTED, NOT_STRUCTURAL, WRONG_VALUE, claimed, no_capture};
use crate::agent_cli::clauses::{failure_honest, limit_reported};
use crate::agent_cli::vary::{scrambled, spread};
use crate::agent_cli::{ClauseRun, Ending, Replay, ReplayResult, Suite};
use crate::core::Finding;
use crate::core::text::shown;
use crate::formats::capture::Scenario;

const MOST_CUTS: usize = 32;

pub fn compaction(run: &mut ClauseRun<'_>, capability: &str) -> Option<Finding> {
    let suite = run.suite;
    let is_compacted = |replayed: &ReplayResult| match replayed.result.json["compacted"].as_bool() {
        Some(compacted) => compacted,
        None => {
            let says_so = |(path, value): &(String, &Value)| {
                path.to_lowercase().contains("compact") && **value != false && **value != 0
            };
            suite.manifest.has_foreign_fields() && replayed.leaves().iter().any(says_so)
        }
    };
    if !suite.manifest.claims(capability) {
        let hello = run.plain(suite.hello()).filter(|hello| hello.result.json["compacted"] == true)?;
        let finding = WRONG_VALUE
            .finding("`compacted` is wrong for `hello`")
            .compared("compacted: false", hello.shown("compacted"));
        return Some(claimed(run, capability, suite.hello().at_end(finding)));
    }
    let Some(capture) = suite.of(Scenario::Compact).find(|capture| capture.saved.is_ok()) else {
        return no_capture(run, capability, "a `compact` capture");
    };
    for (capture, expected, code) in [(capture, true, &NOT_REPORTED), (suite.hello(), false, &WRONG_VALUE)] {
        let replayed = run.plain(capture)?;
        if is_compacted(replayed) != expected {
            let finding = code.finding(format!("`{capability}` is claimed, but `compacted` is wrong for `{capture}`"));
            return Some(
                capture.at_end(finding.compared(format!("compacted: {expected}"), replayed.shown("compacted"))),
            );
        }
    }
    // Echoing the request would be wrong whenever the CLI declines.
    let declined = suite.replay(suite.session().0).asking(|request| *request = capture.saved.asked().request);
    let replayed = run.play(&declined.under("a compaction is asked for, and the CLI only answers"))?;
    if is_compacted(&replayed) {
        let finding =
            replayed.finding(&WRONG_VALUE, format!("`{capability}` is claimed, but `compacted` follows the request"));
        return Some(suite.session().0.at_end(finding.compared("compacted: false", replayed.shown("compacted"))));
    }
    run.backed_by(capture.evidence(capability, &capture.saved.stdout_file));
    None
}

pub fn auth_status(run: &mut ClauseRun<'_>, capability: &str) -> Option<Finding> {
    let (suite, is_claimed) = (run.suite, run.suite.manifest.claims(capability));
    if suite.manifest.missing_methods().contains(&capability) {
        return None;
    }
    let mut answers = Vec::new();
    for capture in suite.of(Scenario::Auth) {
        let replayed = run.plain(capture)?;
        let answer = login(suite, replayed);
        let is_wrong = |expected: &bool| answer != Some(*expected) && (is_claimed || answer.is_some());
        if let Some(expected) = capture.saved.meta.expect.logged_in.filter(is_wrong) {
            let code = if answer.is_some() { &WRONG_VALUE } else { &NOT_REPORTED };
            let finding = claimed(run, capability, code.finding(format!("the answer for `{capture}` is wrong")));
            return Some(capture.at_end(
                finding.compared(format!(r#"{{"known":true,"loggedIn":{expected}}}"#), shown(&replayed.result.json)),
            ));
        }
        answers.push((answer, capture));
    }
    for ending in [Ending::NotFound, Ending::Exit(1)] {
        let replayed = run.attempt(&suite.replay(suite.hello()).method(Method::AuthStatus).silent().ending(ending))?;
        let message = match login(suite, &replayed) {
            Some(_) if replayed.invocations.is_empty() => "`authStatus` gives an answer without asking the CLI",
            Some(true) => "a CLI that fails counts as logged in",
            Some(false) if ending == Ending::NotFound => "a CLI that cannot start counts as logged out",
            _ => continue,
        };
        let finding =
            replayed.finding(&WRONG_VALUE, message).compared(r#"{"known":false}"#, shown(&replayed.result.json));
        return Some(claimed(run, capability, finding));
    }
    for wanted in [true, false].into_iter().filter(|_| is_claimed) {
        let Some((_, capture)) = answers.iter().find(|(answer, _)| *answer == Some(wanted)) else {
            return no_capture(run, capability, "two `auth` captures between which `loggedIn` differs");
        };
        run.backed_by(capture.evidence(capability, &capture.saved.stdout_file));
    }
    None
}

/// `None` where the provider cannot tell.
fn login(suite: &Suite, replayed: &ReplayResult) -> Option<bool> {
    let mut others =
        replayed.leaves().into_iter().filter(|(path, _)| path != "/known" && suite.manifest.has_foreign_fields());
    let answer = replayed.result.json["loggedIn"].as_bool().or_else(|| others.find_map(|(_, value)| value.as_bool()));
    answer.filter(|_| replayed.result.json["known"] == true)
}

pub fn text_limit(run: &mut ClauseRun<'_>, capability: &str) -> Option<Finding> {
    let Some(capture) = run.suite.limits().next() else { return no_capture(run, capability, "a `limit` capture") };
    run.backed_by(capture.evidence(capability, &capture.saved.stdout_file));
    None
}

pub fn structural_limit(run: &mut ClauseRun<'_>, capability: &str) -> Option<Finding> {
    let suite = run.suite;
    let Some(first) = suite.limits().next() else { return no_capture(run, capability, "a `limit` capture") };
    let change = "every sentence in it is scrambled";
    for capture in suite.limits() {
        let replay =
            suite.replay(capture).stdout(capture.stdout.without_prose()).stderr(scrambled(&capture.stderr.text));
        if run.play(&replay.under(change))?.result.has_limit() {
            run.backed_by(capture.evidence(capability, &capture.saved.stdout_file));
            return None;
        }
    }
    run.unless_found(&[limit_reported::MISSED])?;
    let finding =
        NOT_STRUCTURAL.finding(format!("`{capability}` is claimed, but the limit is found only by its wording"));
    Some(first.at_end(finding.compared("a rateLimit", "rateLimit: null").under(change)))
}

/// Runs that did not end well, each with the byte of stdout at which it ends.
fn unfinished(suite: &Suite) -> Vec<(Replay<'_>, Option<usize>)> {
    let mut replays = vec![(suite.replay(suite.hello()).silent(), None)];
    // With exit 0, a failure in which the model answered after all would be a good run.
    let unanswered = suite.bad().filter(|capture| capture.saved.observed("answered") != Some(true));
    replays.extend(unanswered.map(|capture| (suite.replay(capture), None)));
    for capture in suite.named("hello").chain(suite.named("tool-notice")) {
        let reply_line = suite.reply_places(capture).first().map(|place| place.last_line());
        let lines = reply_line.map_or(0, |line| line + 1).min(capture.stdout.last_line().unwrap_or(0));
        replays.extend(spread(lines, MOST_CUTS).map(|index| {
            let line = &capture.stdout.lines[index];
            let replay = suite.replay(capture).stdout(capture.stdout.through(index));
            (replay.under(format!("the output ends after line {}", line.number)), Some(line.span.start))
        }));
    }
    replays
}

pub fn turn_verdict(run: &mut ClauseRun<'_>, capability: &str) -> Option<Finding> {
    for (replay, end) in unfinished(run.suite) {
        let capture = replay.capture;
        let replayed = run.play(&replay.ending(Ending::Exit(0)))?;
        if replayed.is_ok() {
            run.unless_found(failure_honest::RULE.codes)?;
            let message = format!("`{capability}` is claimed, but a turn that did not finish is ok under exit 0");
            let finding = replayed.finding(&NO_VERDICT, message).compared("ok: false", "ok: true");
            return Some(match end {
                Some(offset) => capture.at(finding, offset),
                None => capture.at_end(finding),
            });
        }
    }
    let hello = run.suite.hello();
    run.backed_by(hello.evidence(capability, hello.cite(hello.stdout.text.len())));
    None
}

pub fn live_events(run: &mut ClauseRun<'_>, capability: &str) -> Option<Finding> {
    let suite = run.suite;
    for capture in [suite.hello()].into_iter().chain(suite.named("tool-notice")) {
        let mut replay = suite.replay(capture).under("the lines arrive while the CLI still runs");
        replay.early_bytes = replay.stdout.len();
        if run.play(&replay)?.live_events > 0 {
            replay.call.no_listener = true;
            run.play(&replay.under("the host passes no `onEvent`"))?;
            run.backed_by(capture.evidence(capability, &capture.saved.stdout_file));
            return None;
        }
    }
    let finding = NOT_LIVE.finding(format!("`{capability}` is claimed, but no event is emitted before the CLI exits"));
    Some(suite.hello().at(finding, 0))
}

/// `session-resumes` judges it. This only names the place.
pub fn session_id(run: &mut ClauseRun<'_>, capability: &str) -> Option<Finding> {
    let (resume, id) = run.suite.session();
    let in_hello = run.suite.beside(resume, "hello").and_then(|hello| Some(hello.cite(hello.stdout.text.find(id)?)));
    run.backed_by(resume.evidence(capability, in_hello.unwrap_or_else(|| resume.saved.meta_file.clone())));
    None
}
