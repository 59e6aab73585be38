//! Stop and close reply, and leave no workspace, link or heartbeat.

use super::timeline::{self, Phase, Timeline};
use crate::codebolt::{Clause, Entry, Event, text_of};
use crate::core::{Code, Findings, Rule, Waivable, text};

const FAILED: Code = Code::new(
    "stops-clean/failed",
    "Reply to a stop with the action `providerStopResponse`, and to a close with `{type: \"closeSignalResponse\"}`, \
     whatever state the start has reached.",
);
const WORKSPACE_LEFT: Code = Code::new(
    "stops-clean/workspace-left",
    "Remove the workspace on stop and on close, also when the start has not finished.",
);
const PROJECT_DAMAGED: Code = Code::new(
    "stops-clean/project-damaged",
    "Remove only what the start has made. The files in `projectPath` are the user's, even where they are the workspace.",
);
const LINK_LEFT: Code = Code::new(
    "stops-clean/link-left",
    "Close the socket to the agent server before you forget it, and cancel the reconnect that its closing would \
     begin.",
);
const HEARTBEATS_GO_ON: Code =
    Code::new("stops-clean/heartbeats-go-on", "Stop both heartbeat timers on stop and on close.");
const BROKE_DOWN: Code = Code::new("stops-clean/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "stops-clean",
    summary: "Stop and close reply, and leave no workspace, link or heartbeat",
    rule: "`providerStop` and `closeSignal` each get a reply. Afterwards the workspace is gone, the link to the \
           agent server is closed, no heartbeat comes, and the project's own files are as they were. \
           Both are also sent before any start, in the middle \
           of a handshake, and while the agent server is away.",
    why: "What a stop leaves piles up on the user's disk, and a stopped environment that still beats is shown \
          as running.",
    codes: &[FAILED, WORKSPACE_LEFT, PROJECT_DAMAGED, LINK_LEFT, HEARTBEATS_GO_ON, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a `providerStop` or a `closeSignal`");

fn judge(timeline: &Timeline, findings: &mut Findings) {
    for stop in timeline.exchanges.iter().filter(|exchange| exchange.op.is_ending()) {
        let name = stop.op.name();
        // With nothing running, an error is a fair reply.
        if let Some(failure) = timeline.failure(stop).filter(|_| stop.reply().is_none() || stop.phase == Phase::Running)
        {
            findings.fail(timeline.failed(&FAILED, format!("`{name}` {failure}"), stop));
            continue;
        }
        let Some(reply) = stop.reply() else { continue };
        findings.exercise();
        if timeline.is_remote() {
            findings.note("the workspace is remote, so its removal was not seen");
        }
        for probe in timeline.folders_left(reply, stop.workspace) {
            let finding = timeline.finding(&WORKSPACE_LEFT, format!("`{name}` left the workspace behind"), probe);
            findings.fail(finding.compared("nothing", text_of(probe.get("path"))));
        }
        let is_damage = |entry: &&Entry| entry.is(Event::ProjectChanges) && entry.get("value").get(0).is_some();
        if let Some(look) = timeline.aftermath(reply).iter().find(is_damage) {
            let files = text::shown(look.get("value"));
            let message = format!("after `{name}`, the project's own {files} are gone or changed");
            findings.fail(timeline.finding(&PROJECT_DAMAGED, message, look));
        }
        // A beat or a dial that was under way may still arrive.
        let grace = u64::from(timeline.pace.provider_heartbeat_ms) / 10;
        let later = |is: fn(&Entry) -> bool| {
            timeline.aftermath(reply).iter().find(|entry| is(entry) && entry.ms_since(reply) > grace)
        };
        if let Some(entry) = timeline.link_left(reply) {
            findings.fail(timeline.finding(
                &LINK_LEFT,
                format!("`{name}` left the link to the agent server open"),
                entry,
            ));
        } else if let Some(dial) = later(|entry| timeline::is_dial(entry) || entry.is(Event::Refuse)) {
            findings.fail(timeline.finding(&LINK_LEFT, format!("after `{name}`, the provider still dials"), dial));
        }
        if let Some(beat) = later(timeline::is_heartbeat) {
            findings.fail(timeline.finding(&HEARTBEATS_GO_ON, format!("heartbeats go on after `{name}`"), beat));
        }
    }
}
