//! A merge as a patch carries all of the work.

use super::protocol::Op;
use super::timeline::{self, Timeline};
use crate::codebolt::{Clause, items_of, text_of};
use crate::core::{Code, Findings, Rule, Waivable, text};

const MALFORMED: Code =
    Code::new("patch-applies/malformed", "Give the patch as git prints it, with its final newline.");
const INCOMPLETE: Code = Code::new(
    "patch-applies/incomplete",
    "Run `git add --all` first, and compare with the commit at which the environment began. A plain `git diff` \
     lacks new files.",
);
const BROKE_DOWN: Code = Code::new("patch-applies/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "patch-applies",
    summary: "A merge as a patch carries all of the work",
    rule: "Files are changed, added and deleted, and `providerMergeAsPatch` is sent. Its reply has a patch, as a bare \
           string or as `{patch}`, from which `git apply` makes the same files. Or it has none, and the project \
           itself now has those changes. \
           With no reply or an error, the clause is skipped.",
    why: "The workspace is removed after a merge, and with it all that the patch lacks.",
    codes: &[MALFORMED, INCOMPLETE, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a `providerMergeAsPatch` after a change");

fn judge(timeline: &Timeline, findings: &mut Findings) {
    for (_, reply) in timeline.supported(Op::Patch, findings) {
        let Some(delivery) = timeline.delivery(reply) else { continue };
        findings.exercise();
        if let Some(error) = delivery.get("error").as_str() {
            findings.fail(timeline.finding(
                &MALFORMED,
                format!("the patch does not apply: {}", text::clip(error, 300)),
                reply,
            ));
        } else if !items_of(delivery.get("missing")).is_empty() {
            let paths: Vec<_> = items_of(delivery.get("missing")).iter().map(text_of).collect();
            let message = format!("the merge succeeded without the changes to {}", text::shown(&paths));
            findings.fail(timeline.finding(&INCOMPLETE, message, reply));
        }
    }
}
