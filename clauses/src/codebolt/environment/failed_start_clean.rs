//! A handshake that fails gives an error in time, and leaves nothing.

use super::timeline::{self, Exchange, Phase, Timeline};
use crate::codebolt::{Clause, Entry, Event, items_of, text_of};
use crate::core::{Code, Findings, Rule, Waivable, text};

const NO_ERROR: Code = Code::new(
    "failed-start-clean/no-error",
    "Keep one deadline for the whole handshake, and reply `{type: \"providerStartResponse\", error}` when it passes \
     or the socket closes.",
);
const WORKSPACE_LEFT: Code =
    Code::new("failed-start-clean/workspace-left", "Remove the workspace before you report the error.");
const BRANCH_LEFT: Code =
    Code::new("failed-start-clean/branch-left", "Delete the branch that the start made before you report the error.");
const LINK_LEFT: Code =
    Code::new("failed-start-clean/link-left", "Close the socket to the agent server when you give up on it.");
const STILL_RUNNING: Code =
    Code::new("failed-start-clean/still-running", "Cancel the reconnect and heartbeat timers when a start fails.");
const RETRY_FAILED: Code = Code::new(
    "failed-start-clean/retry-failed",
    "Reset all state when a start fails, so that the next one begins afresh.",
);
const BROKE_DOWN: Code = Code::new("failed-start-clean/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "failed-start-clean",
    summary: "A handshake that fails gives an error in time, and leaves nothing",
    rule: "The agent server stays silent, hangs up, or refuses the upgrade. Each time the start is answered \
           with an error within the registration timeout (10 s) and a few seconds more. Afterwards no \
           workspace, branch or link is left, the provider neither redials nor reports health, and a new start \
           works.",
    why: "The application waits for ever on a start with no reply, and what a failed start leaves makes the \
          next one fail.",
    codes: &[NO_ERROR, WORKSPACE_LEFT, BRANCH_LEFT, LINK_LEFT, STILL_RUNNING, RETRY_FAILED, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a start whose handshake fails");

/// How long after the registration timeout an error is still in time, unless the `spawn` row says otherwise.
const PATIENCE_MS: u64 = 5000;

fn judge(timeline: &Timeline, findings: &mut Findings) {
    if !timeline.needs_server(findings) {
        return;
    }
    let timeout = u64::from(timeline.pace.registration_timeout_ms);
    let deadline = timeout.saturating_add(timeline.run.setting("patience_ms").as_u64().unwrap_or(PATIENCE_MS));
    let known = findings.all().len();
    for start in timeline.starts().filter(|start| start.success().is_none()) {
        if !timeline.handshake_failed(start) {
            if let Some(failure) =
                timeline.failure(start).filter(|_| start.phase == Phase::Failed && findings.all().len() == known)
            {
                findings.fail(timeline.failed(&RETRY_FAILED, format!("the start after a failed one {failure}"), start));
            }
            continue;
        }
        let last = start.reply().or(timeline.aftermath(&start.request).last()).unwrap_or(&start.request);
        let waited = last.ms_since(&start.request);
        let is_late =
            if start.reply().is_some() { waited > deadline } else { waited > timeout && timeline.is_unanswered(start) };
        if is_late {
            let message = "the handshake failed, and the start got no error in time";
            let expected = format!("an error once {timeout} ms have passed");
            findings
                .fail(timeline.failed(&NO_ERROR, message, start).compared(expected, format!("none for {waited} ms")));
        }
        // After a stop, what is left is that clause's matter.
        if let Some(reply) = start.reply().filter(|reply| timeline.phase_after(reply) == Phase::Failed) {
            findings.exercise();
            judge_leftovers(timeline, start, reply, findings);
        }
    }
}

fn judge_leftovers(timeline: &Timeline, start: &Exchange, reply: &Entry, findings: &mut Findings) {
    for probe in timeline.folders_left(reply, None) {
        let finding = timeline.finding(&WORKSPACE_LEFT, "the failed start left its workspace behind", probe);
        findings.fail(finding.compared("nothing", text_of(probe.get("path"))));
    }
    let aftermath = timeline.aftermath(reply);
    let name = text_of(&start.request.frame()["environmentName"]);
    if let Some(listing) = aftermath.iter().rfind(|entry| entry.is(Event::GitBranches))
        && let Some(branch) = items_of(listing.get("value")).iter().find(|branch| text_of(branch).contains(name))
    {
        let message = format!("the failed start left the branch {}", text::shown(branch));
        findings.fail(timeline.finding(&BRANCH_LEFT, message, listing));
    }
    // A dial that was under way as the error went out may still arrive.
    let is_redial =
        |entry: &Entry| (timeline::is_dial(entry) || entry.is(Event::Refuse)) && entry.ms_since(reply) > 100;
    let is_healthy = |entry: &Entry| timeline::is_heartbeat(entry) && entry.frame()["status"] == "healthy";
    if let Some(entry) = aftermath.iter().find(|entry| is_redial(entry) || is_healthy(entry)) {
        let what = if is_healthy(entry) { "reports `healthy`" } else { "dials the agent server" };
        findings.fail(timeline.finding(
            &STILL_RUNNING,
            format!("after the failed start, the provider still {what}"),
            entry,
        ));
    } else if let Some(entry) = timeline.link_left(reply) {
        findings.fail(timeline.finding(&LINK_LEFT, "the failed start left its link to the agent server open", entry));
    }
}
