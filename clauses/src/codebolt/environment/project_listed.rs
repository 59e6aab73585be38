//! The full project names what is in the workspace.

use super::protocol::Op;
use super::timeline::{self, Timeline};
use crate::codebolt::{self, Clause, Event, items_of, text_of};
use crate::core::{Code, Findings, Rule, Waivable, text};

const FILE_MISSING: Code = Code::new(
    "project-listed/file-missing",
    "Build the reply from the workspace as it is now, or reply with `error` if you do not support this.",
);
const BROKE_DOWN: Code = Code::new("project-listed/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "project-listed",
    summary: "The full project names what is in the workspace",
    rule: "A file is added at the top of the workspace, and `providerGetFullProject` is sent. The reply names that \
           file. Its shape is free, as Codebolt fixes none. \
           With no reply or an error, the clause is skipped.",
    why: "An empty or stale reply is shown as the project.",
    codes: &[FILE_MISSING, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a `providerGetFullProject` after a change");

fn judge(timeline: &Timeline, findings: &mut Findings) {
    for (asked, reply) in timeline.supported(Op::FullProject, findings) {
        let seen = timeline.entries[..asked.request.index].iter().rfind(|entry| entry.is(Event::WorkspaceChanges));
        let added = seen.iter().flat_map(|seen| items_of(seen.get("value"))).filter(|file| file["status"] == "added");
        for name in added.map(|file| text_of(&file["path"])).filter(|path| !path.contains('/')) {
            findings.exercise();
            if !codebolt::mentions(&reply.frame()["message"], name) {
                findings.fail(timeline.finding(
                    &FILE_MISSING,
                    format!("the full project lacks {}", text::shown(&name)),
                    reply,
                ));
            }
        }
    }
}
