//! Heartbeats come every 10 s for the provider and every 15 s for the environment.

use jiff::Timestamp;

use super::protocol::Op;
use super::timeline::{self, Phase, Timeline};
use crate::codebolt::{Clause, Entry, Link, text_of};
use crate::core::{Code, Findings, Rule, Waivable, text};

const MISSING: Code =
    Code::new("heartbeats/missing", "Start both timers when the start succeeds, and keep them running until the stop.");
const WRONG_INTERVAL: Code = Code::new(
    "heartbeats/wrong-interval",
    "Send `providerHeartbeat` every 10 s and `environmentHeartbeat` every 15 s, or as the variables say, from one \
     timer each.",
);
const INVALID: Code = Code::new(
    "heartbeats/invalid",
    "Send `{providerId, timestamp, status}` for the provider and `{environmentId, providerId, timestamp}` for the \
     environment, with the time in ISO 8601.",
);
const FALSE_ALARM: Code = Code::new(
    "heartbeats/false-alarm",
    "Report `healthy` while the environment runs and its link, if it needs one, is up.",
);
const BROKE_DOWN: Code = Code::new("heartbeats/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "heartbeats",
    summary: "Heartbeats come every 10 s for the provider and every 15 s for the environment",
    rule: "From a start to its stop, `providerHeartbeat` and `environmentHeartbeat` keep their intervals: none \
           is more than half an interval late, and the usual gap is within a fifth of it. Each names its sender \
           and has an ISO time. The provider's status is `healthy`, `degraded` or `error`, and `healthy` while \
           its link is up. A provider that names `variables` for the intervals in its meta.json is checked at \
           short ones, and a miss is then confirmed at longer ones.",
    why: "The application takes a silent provider for a dead one, and shows the status to its user.",
    codes: &[MISSING, WRONG_INTERVAL, INVALID, FALSE_ALARM, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a heartbeat, or a provider that runs for 15 s");

const PROVIDER: &str = "providerHeartbeat";
const ENVIRONMENT: &str = "environmentHeartbeat";

fn judge(timeline: &Timeline, findings: &mut Findings) {
    for beat in timeline.entries.iter().filter(|entry| timeline::is_heartbeat(entry)) {
        findings.exercise();
        if let Some(problem) = shape_problem(beat) {
            findings.fail(timeline.finding(&INVALID, format!("`{}` {problem}", beat.frame_type()), beat));
        }
    }
    for started in timeline.starts().filter(|start| start.phase != Phase::Running).filter_map(|start| start.success()) {
        let span = timeline.after(started, Op::is_ending);
        judge_timing(timeline, started, span, (PROVIDER, timeline.pace.provider_heartbeat_ms.into()), findings);
        judge_timing(timeline, started, span, (ENVIRONMENT, timeline.pace.environment_heartbeat_ms.into()), findings);
        let mut linked = span.iter().take_while(|entry| !timeline.has_server() || timeline.links_after(entry) > 0);
        let is_alarm = |entry: &&Entry| matches!(text_of(&entry.frame()["status"]), "degraded" | "error");
        if let Some(beat) = linked.find(|entry| timeline::is_heartbeat(entry) && is_alarm(entry)) {
            let state = if timeline.has_server() { "its link is up" } else { "it runs, and needs no link" };
            let message = format!("the provider reports {} while {state}", beat.frame()["status"]);
            findings.fail(timeline.finding(&FALSE_ALARM, message, beat));
        }
    }
}

fn shape_problem(beat: &Entry) -> Option<String> {
    let (frame, is_provider) = (beat.frame(), beat.frame_type() == PROVIDER);
    let sender = if is_provider { "providerId" } else { "environmentId" };
    if text_of(&frame[sender]).is_empty() {
        Some(format!("has no `{sender}`"))
    } else if text_of(&frame["timestamp"]).parse::<Timestamp>().is_err() {
        Some("has no ISO 8601 `timestamp`".into())
    } else if is_provider && !["healthy", "degraded", "error"].contains(&text_of(&frame["status"])) {
        Some(format!("has the status {}, not `healthy`, `degraded` or `error`", text::shown(&frame["status"])))
    } else {
        None
    }
}

/// The beats of one kind that a timer sent, and not those that answer a `providerHeartbeatRequest`.
fn timed<'a>(span: &'a [Entry<'a>], kind: &str) -> Vec<&'a Entry<'a>> {
    let mut asked: Option<&Entry> = None;
    let is_timed = |entry: &&'a Entry<'a>| {
        if entry.is_to(Link::App) && entry.frame_type() == "providerHeartbeatRequest" && kind == PROVIDER {
            asked = Some(entry);
        }
        let is_beat = entry.is_from(Link::App) && entry.frame_type() == kind;
        is_beat && asked.take_if(|asked| asked.frame()["providerId"] == entry.frame()["providerId"]).is_none()
    };
    span.iter().filter(is_timed).collect()
}

fn judge_timing(
    timeline: &Timeline,
    started: &Entry,
    span: &[Entry],
    (kind, interval): (&str, u64),
    findings: &mut Findings,
) {
    let beats = timed(span, kind);
    let marks: Vec<_> = [started].into_iter().chain(beats.iter().copied()).chain(span.last()).collect();
    let mut gaps: Vec<_> = beats.windows(2).map(|pair| pair[1].ms_since(pair[0])).collect();
    gaps.sort_unstable();
    let every = format!("one every {interval} ms");
    if let Some(pair) = marks.windows(2).find(|pair| pair[1].ms_since(pair[0]) > interval * 3 / 2) {
        let finding = timeline.finding(&MISSING, format!("`{kind}` did not come when it was due"), pair[1]);
        findings.fail(finding.compared(every, format!("none for {} ms", pair[1].ms_since(pair[0]))));
    } else if let Some(usual) = gaps.get(gaps.len().saturating_sub(1) / 2)
        && usual.abs_diff(interval) > interval / 5
    {
        let finding = timeline.finding(&WRONG_INTERVAL, format!("`{kind}` does not keep its interval"), beats[1]);
        findings.fail(finding.compared(every, format!("one every {usual} ms")));
    }
}
