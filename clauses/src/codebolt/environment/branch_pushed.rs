//! A pull request pushes the work.

use super::protocol::Op;
use super::timeline::{self, Timeline};
use crate::codebolt::{Clause, items_of};
use crate::core::{Code, Findings, Rule, Waivable};

const NOT_PUSHED: Code = Code::new(
    "branch-pushed/not-pushed",
    "Push the branch of the workspace to `origin` before you reply, and reply with `error` if that fails.",
);
const BROKE_DOWN: Code = Code::new("branch-pushed/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "branch-pushed",
    summary: "A pull request pushes the work",
    rule: "The project is given an `origin` in the scratch folder. A new file is committed in the workspace, and \
           `providerSendPR` is sent. If that succeeds, a branch of `origin` holds the file. \
           With no reply or an error, the clause is skipped.",
    why: "Told that the pull request is sent, people stop the environment, and its branch goes with it.",
    codes: &[NOT_PUSHED, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a `providerSendPR` in a workspace on this machine");

fn judge(timeline: &Timeline, findings: &mut Findings) {
    for (_, reply) in timeline.supported(Op::PullRequest, findings) {
        let Some(delivery) = timeline.delivery(reply) else { continue };
        findings.exercise();
        if !items_of(delivery.get("missing")).is_empty() {
            let message = "`providerSendPR` succeeded, but no branch of `origin` has the work";
            findings.fail(timeline.finding(&NOT_PUSHED, message, reply));
        }
    }
}
