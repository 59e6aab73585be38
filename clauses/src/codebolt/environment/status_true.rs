//! An environment is `active` only while it works.

use super::protocol::Op;
use super::timeline::{self, Phase, Timeline};
use crate::codebolt::{Clause, text_of};
use crate::core::{Code, Findings, Rule, Waivable, text};

const INVALID: Code = Code::new(
    "status-true/invalid",
    "Reply `{type: \"environmentHeartbeatResponse\", environmentId, status}`, with the `environmentId` of the request, \
     and `active`, `degraded` or `unreachable`.",
);
const WRONG: Code = Code::new(
    "status-true/wrong",
    "Give `active` while the environment runs and its link is up, and else `degraded` or `unreachable`.",
);
const BROKE_DOWN: Code = Code::new("status-true/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "status-true",
    summary: "An environment is `active` only while it works",
    rule: "The application sends `environmentHeartbeat` while the environment runs, once its agent server is gone, \
           and after its stop. The `status` is `active` the first time, and then `degraded` or `unreachable`. \
           With no reply or an error, the clause is skipped.",
    why: "A status that is always `active` hides a dead environment from its user.",
    codes: &[INVALID, WRONG, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes an `environmentHeartbeat` from the application");

const RUNNING: &str = "is running";

fn judge(timeline: &Timeline, findings: &mut Findings) {
    for (asked, reply) in timeline.supported(Op::Status, findings) {
        findings.exercise();
        let status = text_of(&reply.frame()["status"]);
        let state = match asked.phase {
            Phase::Running if timeline.has_server() && timeline.links_after(reply) == 0 => "has lost its agent server",
            Phase::Running => RUNNING,
            _ => "is not running",
        };
        if !["active", "degraded", "unreachable"].contains(&status) {
            findings.fail(timeline.finding(
                &INVALID,
                format!("the status is {}", text::shown(&reply.frame()["status"])),
                reply,
            ));
        } else if reply.frame()["environmentId"] != asked.request.frame()["environmentId"] {
            findings.fail(timeline.finding(&INVALID, "the status is that of another `environmentId`", reply));
        } else if (status == "active") != (state == RUNNING) {
            findings.fail(timeline.finding(
                &WRONG,
                format!("an environment that {state} is reported as `{status}`"),
                reply,
            ));
        }
    }
}
