//! Start, stop and start again works.

use super::timeline::{self, Phase, Timeline};
use crate::codebolt::Clause;
use crate::core::{Code, Findings, Rule, Waivable};

const FAILED: Code = Code::new(
    "restarts/failed",
    "Undo in the stop all that the start did (a worktree's branch too), or let the start take over what it finds.",
);
const HOLLOW: Code = Code::new(
    "restarts/hollow",
    "Forget the old start's result when you stop, so that the next start makes a workspace and a link.",
);
const BROKE_DOWN: Code = Code::new("restarts/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "restarts",
    summary: "Start, stop and start again works",
    rule: "After `providerStop`, the same environment is started again in the same process. That start \
           succeeds, with a registered link and a workspace that exists.",
    why: "People stop and start an environment under one name. Whatever the stop forgot, such as a git branch, \
          then blocks it for good.",
    codes: &[FAILED, HOLLOW, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a start after a stop");

fn judge(timeline: &Timeline, findings: &mut Findings) {
    if timeline.run.setting("clause") == CLAUSE.rule.id
        && timeline.exchanges.iter().any(|stop| stop.op.is_ending() && timeline.failure(stop).is_some())
    {
        findings.block("`stops-clean` did not pass");
    }
    for start in timeline.starts().filter(|start| start.phase == Phase::Stopped) {
        if let Some(reply) = start.success() {
            findings.exercise();
            let is_linked = !timeline.has_server() || timeline.was_registered(start) || timeline.links_after(reply) > 0;
            let unlinked = (!is_linked).then(|| "has no link to the agent server".into());
            if let Some(problem) = timeline.workspace_problem(start).or(unlinked) {
                findings.fail(timeline.finding(
                    &HOLLOW,
                    format!("the start after a stop succeeded, but {problem}"),
                    reply,
                ));
            }
        } else if let Some(failure) = timeline.failure(start).filter(|_| !timeline.handshake_failed(start)) {
            findings.fail(timeline.failed(&FAILED, format!("the start after a stop {failure}"), start));
        }
    }
}
