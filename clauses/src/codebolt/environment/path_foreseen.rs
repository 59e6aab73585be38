//! The prospective path is the one that a start then takes.

use serde_json::Value;

use super::protocol::Op;
use super::timeline::{self, Timeline};
use crate::codebolt::Clause;
use crate::core::{Code, Findings, Rule, Waivable, text};

const DIFFERS: Code = Code::new(
    "path-foreseen/differs",
    "Work out the path in one function, for the preview and for the start, and give it as `message.resolvedPath`.",
);
const BROKE_DOWN: Code = Code::new("path-foreseen/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "path-foreseen",
    summary: "The prospective path is the one that a start then takes",
    rule: "`providerProspectivePath` is sent with the name and the project of the start that follows. Its \
           `resolvedPath` is the path that this start names. \
           With no reply or an error, the clause is skipped.",
    why: "The preview tells people where their files will be, before they agree to the start.",
    codes: &[DIFFERS, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a `providerProspectivePath`, and then a start");

const PATH_KEYS: [&str; 5] = ["workspacePath", "resolvedPath", "environmentPath", "worktreePath", "path"];

fn judge(timeline: &Timeline, findings: &mut Findings) {
    for (asked, reply) in timeline.supported(Op::ProspectivePath, findings) {
        let name = &asked.request.frame()["environmentName"];
        let mut later = timeline.starts().filter(|start| start.request.index > reply.index);
        let Some(started) =
            later.find(|start| start.request.frame()["environmentName"] == *name).and_then(|start| start.success())
        else {
            continue;
        };
        findings.exercise();
        let preview = reply.frame().get("message").unwrap_or(&reply.frame()["data"]);
        let foreseen = preview["resolvedPath"].as_str().or(paths(preview).next());
        if !paths(&started.frame()["message"]).any(|path| Some(path) == foreseen) {
            let finding = timeline.finding(&DIFFERS, "the start took another path than the one foreseen", reply);
            findings.fail(
                finding.compared(text::shown(&started.frame()["message"]["workspacePath"]), text::shown(&foreseen)),
            );
        }
    }
}

fn paths(message: &Value) -> impl Iterator<Item = &str> {
    PATH_KEYS.iter().filter_map(|key| message[key].as_str())
}
