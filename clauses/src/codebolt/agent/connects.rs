//! It dials `SOCKET_PORT` with its `agentId`, and puts no unrelated variable in the URL.

use crate::codebolt::{Clause, Run, text_of};
use crate::core::{Code, Findings, Rule, Waivable, text};

const NEVER_CONNECTED: Code = Code::new(
    "connects/never-connected",
    "Dial `ws://localhost:$SOCKET_PORT/codebolt` as soon as the process starts. It may write only in `$HOME`, \
     `$TMPDIR` and `/tmp`.",
);
const WRONG_URL: Code = Code::new("connects/wrong-url", "Dial `/codebolt?agentId=<the variable agentId>`.");
const VARIABLE_LEAKED: Code = Code::new(
    "connects/variable-leaked",
    "Put only Codebolt's own variables in the query. SDK 6 appends all the others: delete them from `process.env` \
     before you import it.",
);

const RULE: Rule = Rule {
    id: "connects",
    summary: "It dials `SOCKET_PORT` with its `agentId`, and puts no unrelated variable in the URL",
    rule: "Started with `SOCKET_PORT`, `agentId`, `parentId`, `connectionId`, `threadId`, `RUN_ID` and one unrelated \
           variable, the agent dials `/codebolt` on that port. The query holds its `agentId`, and neither the \
           name nor the value of any variable that is not Codebolt's.",
    why: "The server routes by `agentId`. URLs end up in logs, and an environment holds API keys.",
    codes: &[NEVER_CONNECTED, WRONG_URL, VARIABLE_LEAKED],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| runs.iter().for_each(|run| judge(run, findings)))
    .or_skip("it takes the start of a process");

/// The variables that the server sets for an agent to pass back.
const CODEBOLTS_OWN: [&str; 11] = [
    "SOCKET_PORT",
    "CODEBOLT_SERVER_URL",
    "agentId",
    "parentId",
    "connectionId",
    "threadId",
    "RUN_ID",
    "parentAgentInstanceId",
    "agentTask",
    "threadToken",
    "Is_Dev",
];
/// A shorter value may be in a URL by chance.
const TELLING_LENGTH: usize = 8;

fn judge(run: &Run, findings: &mut Findings) {
    if let Some(entry) = run.never_connected() {
        let how = run.ending().map_or(String::new(), |ending| format!(": it {ending}"));
        let finding = NEVER_CONNECTED.finding(format!("the agent never connected{how}"));
        return findings.fail(run.locate_with_output(finding, entry));
    }
    let Some((connection, url)) = run.connection().and_then(|entry| Some((entry, entry.get("url").as_str()?))) else {
        return;
    };
    findings.exercise();
    // No excerpt: the URL may hold secrets of any shape.
    let mut fail =
        |finding: crate::core::Finding| findings.fail(finding.at(&run.conversation.file, connection.row.line));
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let query: Vec<_> = form_urlencoded::parse(query.as_bytes()).collect();
    let given = query.iter().find(|(key, _)| key == "agentId").map(|(_, id)| id.as_ref());
    let environment = run.setting("env");
    if path.trim_end_matches('/') != "/codebolt" {
        fail(WRONG_URL.finding("the agent dialled another path").compared("/codebolt", text::clip(path, 100)));
    } else if let Some(id) = environment["agentId"].as_str().filter(|id| given != Some(id)) {
        fail(
            WRONG_URL
                .finding("the query lacks the agent's `agentId`")
                .compared(id, text::clip(given.unwrap_or("none"), 100)),
        );
    }
    let is_in_query = |name: &str, value: &str| {
        query.iter().any(|(key, given)| key == name || (value.len() >= TELLING_LENGTH && given.contains(value)))
    };
    let variables = environment.as_object().into_iter().flatten();
    let unrelated = variables.filter(|(name, _)| !CODEBOLTS_OWN.contains(&name.as_str()));
    let leaked: Vec<_> =
        unrelated.filter(|(name, value)| is_in_query(name, text_of(value))).map(|(name, _)| name.as_str()).collect();
    if !leaked.is_empty() {
        fail(VARIABLE_LEAKED.finding(format!("the URL gives away {}", text::clip(&leaked.join(", "), 200))));
    }
}
