//! A lost link gives `degraded` or a reconnect, never a crash.

use super::timeline::{self, Phase, Timeline};
use crate::codebolt::{Clause, Entry, Event, Link};
use crate::core::{Code, Findings, Rule, Waivable};

const UNNOTICED: Code = Code::new(
    "survives-link-loss/unnoticed",
    "When the agent server's socket closes, dial again, and report `degraded` until `registered` comes.",
);
const BROKE_DOWN: Code = Code::new("survives-link-loss/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "survives-link-loss",
    summary: "A lost link gives `degraded` or a reconnect, never a crash",
    rule: "The agent server closes the link and accepts a new one; then it drops the link with no closing \
           handshake and refuses new ones. The provider reconnects or reports `degraded`. Frames from the \
           application while the link is down, also before a start and after a stop, do it no harm.",
    why: "Agent servers restart. A provider that dies with one loses the workspace, and one that stays \
          `healthy` hides that no agent can run.",
    codes: &[UNNOTICED, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a lost link, or a frame before the start");

fn judge(timeline: &Timeline, findings: &mut Findings) {
    if !timeline.needs_server(findings) {
        return;
    }
    let is_early = |entry: &Entry| entry.is_to(Link::App) && timeline.phase_after(entry) == Phase::New;
    if timeline.entries.iter().any(is_early) {
        findings.exercise();
    }
    let interval = u64::from(timeline.pace.provider_heartbeat_ms);
    for loss in timeline.entries.iter().filter(|entry| timeline.is_link_loss(entry)) {
        let rest =
            timeline.entries[loss.index..].iter().take_while(|entry| timeline.phase_after(entry) == Phase::Running);
        let reports = |entry: &Entry, status| timeline::is_heartbeat(entry) && entry.frame()["status"] == status;
        if rest.clone().any(|entry| timeline::is_registration(entry) || reports(entry, "degraded")) {
            findings.exercise();
            continue;
        }
        // A heartbeat may have been on its way as the link went.
        let denial = rest.clone().find(|entry| reports(entry, "healthy") && entry.ms_since(loss) > interval / 4);
        let redials = rest.clone().any(|entry| timeline::is_dial(entry) || entry.is(Event::Refuse));
        let silence = rest.last().filter(|last| last.ms_since(loss) > interval * 3 / 2 && !redials);
        if let Some(entry) = denial.or(silence).filter(|_| !timeline.broke_down()) {
            let message = "after its link was lost, the provider neither reconnected nor reported `degraded`";
            findings.fail(timeline.finding(&UNNOTICED, message, entry));
        }
    }
}
