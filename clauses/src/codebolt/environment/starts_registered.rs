//! A start succeeds only after `registered`, and names a workspace that exists.

use super::timeline::{self, Phase, Timeline};
use crate::codebolt::Clause;
use crate::core::{Code, Findings, Rule, Waivable};

const NEVER_CONNECTED: Code = Code::new(
    "starts-registered/never-connected",
    "Dial `ws://localhost:$SOCKET_PORT/codebolt` as soon as the process starts.",
);
const START_FAILED: Code = Code::new(
    "starts-registered/start-failed",
    "Make a plain start succeed. The provider may write only in the project, `$HOME`, `$TMPDIR` and `/tmp`. It must dial \
     the agent server, with a query, on the `port` of its meta.json (3001 by default). `start` there adds to the request.",
);
const BEFORE_REGISTERED: Code = Code::new(
    "starts-registered/before-registered",
    "Wait for the agent server's `registered` frame before you reply. An open socket is not enough. If there \
     is no such server, put `\"agentServer\": false` in meta.json.",
);
const HAS_SERVER: Code = Code::new("starts-registered/has-server", "Remove `\"agentServer\": false` from meta.json.");
const NO_WORKSPACE: Code = Code::new(
    "starts-registered/no-workspace",
    "Create the workspace in the project, `$HOME` or `$TMPDIR` before you reply, and give its absolute path as \
     `message.workspacePath`. If it is no folder of this machine, put `\"workspace\": \"remote\"` in meta.json.",
);
const BROKE_DOWN: Code = Code::new("starts-registered/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "starts-registered",
    summary: "A start succeeds only after `registered`, and names a workspace that exists",
    rule: "The provider dials the application, and on `providerStart` dials the agent server. It reports \
           success only once that server has sent `registered`, which is tried at once, late and never. The reply's \
           `workspacePath` is a folder that exists. A provider that cannot get this far fails here alone, and \
           the other clauses are skipped.",
    why: "The application starts an agent as soon as it hears of success. Before `registered`, that message is \
          lost.",
    codes: &[NEVER_CONNECTED, START_FAILED, BEFORE_REGISTERED, HAS_SERVER, NO_WORKSPACE, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a `providerStart`");

fn judge(timeline: &Timeline, findings: &mut Findings) {
    if let Some(entry) = timeline.run.never_connected() {
        let how = timeline.run.ending().map_or(String::new(), |ending| format!(": it {ending}"));
        let finding = NEVER_CONNECTED.finding(format!("the provider never connected to the application{how}"));
        return findings.fail(timeline.run.locate_with_output(finding, entry));
    }
    for start in timeline.starts().filter(|start| matches!(start.phase, Phase::New | Phase::Failed)) {
        if let Some(reply) = start.success() {
            findings.exercise();
            let dial = timeline.entries.iter().find(|entry| timeline::is_dial(entry));
            if let Some(dial) = dial.filter(|_| !timeline.has_server()) {
                let message = "the provider dialled an agent server, though its meta.json says that it has none";
                findings.fail(timeline.finding(&HAS_SERVER, message, dial));
            } else if timeline.has_server() && !timeline.was_registered(start) {
                let message = "the start succeeded before the agent server had sent `registered`";
                findings.fail(timeline.finding(&BEFORE_REGISTERED, message, reply));
            }
            if let Some(problem) = timeline.workspace_problem(start) {
                findings.fail(timeline.finding(&NO_WORKSPACE, format!("the start's reply {problem}"), reply));
            }
        } else if start.phase == Phase::New
            && timeline.run.setting("clause") != super::name_inert::CLAUSE.rule.id
            && (timeline.run.setting("clause") == CLAUSE.rule.id || !timeline.handshake_failed(start))
            && let Some(failure) = timeline.failure(start)
        {
            findings.fail(timeline.failed(&START_FAILED, format!("the first `providerStart` {failure}"), start));
        }
    }
}
