//! Clause 10.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::{CRASH_HELP, failure_honest, no_false_limit};
use crate::agent_cli::adapter::Offer;
use crate::agent_cli::subject::Need;
use crate::agent_cli::vary::{Stream, digits, is_prose, spliced};
use crate::agent_cli::{Clause, ClauseRun, ParsedCapture, Replay, ReplayResult, Suite};
use crate::core::{Code, Finding, Rule, Waivable};
use crate::formats::capture::NOTICE;

pub const MISSED: Code = Code::new(
    "limit-reported/missed",
    "Return a `rateLimit` when the CLI prints this. Prefer a status or a code in the event to its wording: `clausal catalog CLI --out DIR` gives every recorded limit in full. Or claim no limit detection.",
)
.for_adapters(
    "Return a `rateLimit` when the CLI prints this. Prefer a status or a code in the event to its wording: `clausal catalog CLI --out DIR` gives every recorded limit in full. Or take `rateLimit` out of `reports`.",
);
const WRONG_RESET: Code = Code::new(
    "limit-reported/wrong-reset",
    "Read the time from the CLI's report. Count a wait from `host.now`, read a bare clock time in `host.timeZone`, \
     and mind seconds against milliseconds.",
)
.for_adapters(
    "Read the time from the CLI's report, and return it as ISO text. Count a wait from now, read a bare clock time in \
     the local zone, and mind seconds against milliseconds. An adapter that reads no times leaves the key out.",
);
const INVENTED_RESET: Code =
    Code::new("limit-reported/invented-reset", "Where the CLI gives no time, leave `resetsAt` null. Never guess one.");
const FIXED_RESET: Code = Code::new(
    "limit-reported/fixed-reset",
    "Work `resetsAt` out from the time or the wait that the CLI prints, and leave it null where there is none.",
);
const ZONE: Code = Code::new(
    "limit-reported/zone",
    "An epoch time, a wait, and a time that names its zone are the same instant everywhere. Do not apply the host's zone.",
);
const CRASHED: Code = Code::new("limit-reported/crashed", CRASH_HELP);

pub const RULE: Rule = Rule {
    id: "limit-reported",
    summary: "A real limit is reported, with the time at which it ends",
    rule: "Every `limit` capture gives `rateLimit`, also after a tool has run. \
           Its `resetsAt` is within a minute of the right time, and is null if the CLI gives no time. It is read \
           from the output, so it changes when the time in the capture does. If the CLI gives an epoch time, a \
           wait, or a time with its zone, `resetsAt` does not depend on the host's time zone.\n\n\
           Skipped unless `structuralRateLimit` or `textRateLimit` is claimed.\n\n\
           An adapter reads the real clock, so its `resetsAt` must give the right time of day or the right wait. It \
           may leave that key out.",
    why: "A host that misses a limit retries in vain. One with a wrong time wakes too early, or hours late.",
    codes: &[MISSED, WRONG_RESET, INVENTED_RESET, FIXED_RESET, ZONE, CRASHED],
    waivable: Waivable::None,
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(9);

const OURS: &str = "/rateLimit/resetsAt";
const ZONES: [&str; 3] = ["UTC", "Asia/Kolkata", "America/Los_Angeles"];
const MOST_RUNS_OF_DIGITS: usize = 200;
const HOUR_MS: i64 = 3_600_000;

/// A reset time, and where in the result it stands.
struct Reset {
    path: String,
    time: Timestamp,
}

fn judge(run: &mut ClauseRun<'_>) {
    let (suite, Some(())) = (run.suite, run.skip_without(Offer::RateLimit)) else { return };
    if !suite.manifest.claims("structuralRateLimit") && !suite.manifest.claims("textRateLimit") {
        return run.skip("the provider claims no limit detection");
    }
    if suite.limits().next().is_none() {
        return run.block("there is no `limit` capture: see `claims-backed`");
    }
    if suite.limits().all(ParsedCapture::hides_its_failure) {
        return run.skip("in this mode, the CLI ends a turn at a limit as it ends a good one");
    }
    for capture in suite.limits() {
        run.case(capture, |run| {
            let replayed = run.whole(capture)?;
            run.unless_found(if suite.is_adapter() && replayed.is_ok() { failure_honest::RULE.codes } else { &[] })?;
            misread(suite, capture, replayed)
        });
        let plain = &suite.baselines().plain[capture.index];
        if !capture.is_varied || plain.crash.is_some() || misread(suite, capture, plain).is_some() {
            continue;
        }
        run.case(format!("{capture}+after-tool"), |run| {
            let tool = suite.near(capture, |other| other.saved.name == "tool-notice").next()?;
            let replay = suite.replay(capture).stdout(capture.after_tool(tool, NOTICE)?.0);
            let finding =
                misread(suite, capture, &run.play(&replay.under(format!("a tool prints \"{NOTICE}\" first")))?)?;
            run.unless_found(no_false_limit::RULE.codes).map(|()| finding)
        });
        if let Some(reset) = reset_of(suite, capture, plain).filter(|_| run.needs(Need::Clock).is_some()) {
            run.case(format!("{capture}+digits"), |run| fixed(run, capture, &reset));
            run.case(format!("{capture}+zones"), |run| bound_to_zone(run, capture, &reset));
        }
    }
}

/// ISO text, or for a provider with names of its own also epoch seconds or milliseconds.
fn time_in(suite: &Suite, value: &Value) -> Option<Timestamp> {
    match value.as_f64().filter(|_| suite.manifest.has_foreign_fields() || suite.is_adapter()) {
        Some(seconds) if seconds < 1e11 => Timestamp::from_millisecond((seconds * 1e3) as i64).ok(),
        Some(milliseconds) => Timestamp::from_millisecond(milliseconds as i64).ok(),
        None => value.as_str()?.parse().ok(),
    }
}

fn time_at(suite: &Suite, replayed: &ReplayResult, path: &str) -> Option<Timestamp> {
    time_in(suite, replayed.result.json.pointer(path)?)
}

fn is_near(a: Timestamp, b: Timestamp) -> bool {
    (a.as_millisecond() - b.as_millisecond()).abs() <= 60_000
}

/// The same time of day or the same wait. A time of day is all that a capture can say about another date.
fn is_right_today(capture: &ParsedCapture, replayed: &ReplayResult, reset: Option<Timestamp>, time: Timestamp) -> bool {
    let meta = &capture.saved.meta;
    let Some(reset) = reset else {
        // Other captures name a date, which may be past.
        return replayed.result.json.pointer(OURS).is_none() || capture.saved.name != "limit";
    };
    let zone = meta.time_zone.as_deref().and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC);
    let apart = zone.to_datetime(reset).time().duration_since(zone.to_datetime(time).time()).as_secs().abs();
    let asked_at = replayed.observed.as_ref().map_or(reset, |observed| observed.ended_at);
    let wait = time.duration_since(meta.captured_at);
    let is_recent = reset.as_second() > meta.captured_at.as_second() - 86_400;
    is_recent && (apart.min(86_400 - apart) <= 60 || asked_at.checked_add(wait).is_ok_and(|end| is_near(end, reset)))
}

fn reset_of(suite: &Suite, capture: &ParsedCapture, replayed: &ReplayResult) -> Option<Reset> {
    if replayed.result.json.pointer(OURS).is_some() || !suite.manifest.has_foreign_fields() {
        return Some(Reset { path: OURS.into(), time: time_at(suite, replayed, OURS)? });
    }
    let meta = &capture.saved.meta;
    let times =
        replayed.leaves().into_iter().filter_map(|(path, value)| Some(Reset { path, time: time_in(suite, value)? }));
    let is_expected = |reset: &Reset| meta.expect.resets_at.flatten().is_some_and(|time| is_near(time, reset.time));
    // A time of the call itself is no reset.
    let is_ahead = |time| {
        digits::is_plausible(time, meta.captured_at) && time > meta.captured_at && !is_near(time, meta.captured_at)
    };
    let resets =
        times.filter(|reset| is_expected(reset) || (reset.path.starts_with("/rateLimit") && is_ahead(reset.time)));
    resets.max_by_key(is_expected)
}

fn misread(suite: &Suite, capture: &ParsedCapture, replayed: &ReplayResult) -> Option<Finding> {
    if !replayed.result.has_limit() {
        let finding =
            replayed.finding(&MISSED, format!("`{capture}` ends in a usage limit, but the result has no `rateLimit`"));
        return Some(capture.at_end(finding.compared("a rateLimit", replayed.shown("rateLimit"))));
    }
    let reset = reset_of(suite, capture, replayed).map(|reset| reset.time);
    let stated = replayed.result.json.pointer(OURS).filter(|value| !value.is_null());
    let actual = match (reset, stated) {
        (Some(time), _) => format!("resetsAt: {time}"),
        (None, stated) => format!("resetsAt: {}", crate::core::text::shown(&stated)),
    };
    let (code, message, expected) = match capture.saved.meta.expect.resets_at {
        Some(Some(time)) if suite.is_adapter() && is_right_today(capture, replayed, reset, time) => return None,
        Some(Some(time)) if !reset.is_some_and(|reset| is_near(reset, time)) => {
            (&WRONG_RESET, "the reset time is not the one that the CLI gave", time.to_string())
        }
        Some(None) if reset.is_some() || stated.is_some() => {
            (&INVENTED_RESET, "the CLI gave no reset time, but the result has one", "null".into())
        }
        None if reset.is_none() && stated.is_some() => (&WRONG_RESET, "`resetsAt` is no time", "an ISO time".into()),
        _ => return None,
    };
    let mut finding =
        replayed.finding(code, message).compared(format!("resetsAt: {expected}"), actual).symptom("a wrong time");
    if reset.is_none() && stated.is_none() && !capture.saved.is_built_in {
        finding.help += " If the output holds no time, the provider is right: record the capture again, with no \
                         `--resets-at`. If that changes nothing, take `{{reset_in}}` and `{{reset:…}}` out of record.toml.";
    }
    Some(capture.at_end(finding))
}

/// The replay with runs of digits changed in both streams.
fn with_digits<'a>(replay: Replay<'a>, change: impl Fn(&str, &std::ops::Range<usize>) -> Option<String>) -> Replay<'a> {
    let changed = |stream: &Stream| {
        let edits =
            digits::runs(&stream.text).filter_map(|(span, _)| Some((span.clone(), change(&stream.text, &span)?)));
        spliced(&stream.text, edits)
    };
    let capture = replay.capture;
    replay.stdout(changed(&capture.stdout)).stderr(changed(&capture.stderr))
}

fn fixed(run: &mut ClauseRun<'_>, capture: &ParsedCapture, reset: &Reset) -> Option<Finding> {
    let suite = run.suite;
    let mut runs: Vec<_> =
        capture.streams().into_iter().flat_map(|stream| digits::runs(&stream.text)).map(|(_, run)| run).collect();
    runs.reverse();
    // The likeliest first: the time itself, then the wait.
    let wait = reset.time.as_second() - capture.saved.meta.captured_at.as_second();
    let is_about = |run: &str, seconds: i64| run.parse::<i64>().is_ok_and(|number| (number - seconds).abs() <= 60);
    runs.sort_by_key(|run| !is_about(run, reset.time.as_second()) && !is_about(run, wait));
    let mut seen = BTreeSet::new();
    runs.retain(|run| seen.insert(*run));
    // Raising `12:59` gives no time at all, so each run is also lowered.
    for sign in [1, -1] {
        for old in runs.iter().take(MOST_RUNS_OF_DIGITS) {
            let Some(new) = digits::added(old, sign * digits::step(old)) else { continue };
            let replay =
                with_digits(suite.replay(capture), |text, span| (text[span.clone()] == **old).then(|| new.clone()));
            let replayed = run.play(&replay.under(format!("{old} is replaced by {new}")))?;
            if time_at(suite, &replayed, &reset.path).is_some_and(|time| time != reset.time) {
                return None;
            }
        }
    }
    let message = format!("the reset time stays {} whichever number in `{capture}` changes", reset.time);
    Some(capture.at_end(FIXED_RESET.finding(message)))
}

fn names_a_zone(capture: &ParsedCapture) -> bool {
    let prose = capture.streams().into_iter().flat_map(Stream::strings).filter(|(_, text)| is_prose(text));
    let mut bracketed = prose.flat_map(|(_, text)| text.split('(').skip(1)).filter_map(|rest| rest.split_once(')'));
    bracketed.any(|(name, _)| (name == "UTC" || name.contains('/')) && TimeZone::get(name).is_ok())
}

fn bound_to_zone(run: &mut ClauseRun<'_>, capture: &ParsedCapture, reset: &Reset) -> Option<Finding> {
    let suite = run.suite;
    let now = capture.saved.meta.captured_at;
    let mut later = with_digits(suite.replay(capture), |text, span| {
        digits::epoch(text, span, now)
            .and_then(|_| digits::added(&text[span.clone()], digits::step(&text[span.clone()])))
    });
    later.call.host.now += HOUR_MS;
    let moved =
        time_at(suite, &run.play(&later.under("the clock and the epoch fields are an hour later"))?, &reset.path);
    if moved.is_none_or(|time| time.as_millisecond() - reset.time.as_millisecond() != HOUR_MS) && !names_a_zone(capture)
    {
        return None;
    }
    for zone in ZONES {
        let mut replay = suite.replay(capture).under(format!("the host's zone is {zone}"));
        replay.call.host.time_zone = zone.into();
        let replayed = run.play(&replay)?;
        let time = time_at(suite, &replayed, &reset.path);
        if time != Some(reset.time) {
            let actual = time.map_or("null".into(), |time| time.to_string());
            let finding = replayed
                .finding(&ZONE, "the reset time depends on the host's zone, although the CLI's report does not");
            return Some(
                capture.at_end(finding.compared(format!("resetsAt: {}", reset.time), format!("resetsAt: {actual}"))),
            );
        }
    }
    None
}
