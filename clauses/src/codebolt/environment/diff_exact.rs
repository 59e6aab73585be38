//! The diff names exactly the changed files.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::protocol::Op;
use super::timeline::{self, Exchange, Phase, Timeline};
use super::workspace::{self, Files, Item};
use crate::codebolt::{Clause, Entry, Event, items_of, text_of};
use crate::core::{Code, Findings, Rule, Waivable, text};

const FAILED: Code = Code::new(
    "diff-exact/failed",
    "Reply `{type: \"remoteProviderEvent\", action: \"providerDiffFilesResponse\", message: {files}}`. The action \
     has no \"Get\".",
);
const FILE_MISSING: Code = Code::new(
    "diff-exact/file-missing",
    "List every changed, new and deleted file. With git, read `status --porcelain -z --untracked-files=all`, and do \
     not trim it.",
);
const FILE_EXTRA: Code = Code::new(
    "diff-exact/file-extra",
    "List only files that differ, each once, by its path in the workspace. A line of `git status --porcelain` may \
     begin with a space.",
);
const WRONG_STATUS: Code = Code::new(
    "diff-exact/wrong-status",
    "Give `added`, `modified`, `deleted` or `renamed`, as the file differs from the start.",
);
const WRONG_COUNT: Code = Code::new(
    "diff-exact/wrong-count",
    "Count `additions` and `deletions` as git does: a final newline ends a line, and begins no other.",
);
const BROKE_DOWN: Code = Code::new("diff-exact/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "diff-exact",
    summary: "The diff names exactly the changed files",
    rule: "`providerGetDiffFiles` is asked of an untouched workspace, and again after files were changed, added \
           and deleted, through the provider and behind its back. `files` names each changed file once, by its \
           path in the workspace, and no other. A `status` and the line count of a new or deleted file must be right where \
           they are given.",
    why: "People review and merge an agent's work from this list. A file that it lacks or misnames is merged \
          unseen, or lost.",
    codes: &[FAILED, FILE_MISSING, FILE_EXTRA, WRONG_STATUS, WRONG_COUNT, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a `providerGetDiffFiles` in a running environment");

#[derive(Clone, Copy, Default)]
struct Change<'a> {
    /// Whether it is sure to differ from the start.
    is_sure: bool,
    status: Option<&'a str>,
    lines: Option<u64>,
}

type Changes<'a> = BTreeMap<String, Change<'a>>;

fn judge(timeline: &Timeline, findings: &mut Findings) {
    let (mut files, mut seen) = (Files::default(), None);
    for entry in timeline.entries {
        match timeline.exchange_at(entry) {
            Some(exchange) if exchange.phase != Phase::Running => files = Files::default(),
            Some(exchange) if exchange.op.is_file() => files.apply(exchange),
            Some(exchange) if exchange.op == Op::Diff => {
                judge_diff(timeline, exchange, &seen.take().unwrap_or_else(|| implied(&files)), findings);
            }
            _ if entry.is(Event::WorkspaceChanges) => seen = Some(observed(entry)),
            _ => {}
        }
    }
}

fn observed<'a>(entry: &Entry<'a>) -> Changes<'a> {
    let change =
        |file: &'a Value| Change { is_sure: true, status: file["status"].as_str(), lines: file["lines"].as_u64() };
    items_of(entry.get("value")).iter().map(|file| (text_of(&file["path"]).into(), change(file))).collect()
}

fn implied<'a>(files: &Files) -> Changes<'a> {
    let change = |item: &Item| match item {
        Item::File(content) => {
            Some(Change { is_sure: true, status: None, lines: Some(content.lines().count() as u64) })
        }
        Item::Absent | Item::Unknown => Some(Change::default()),
        Item::Folder => None,
    };
    files.items.iter().filter_map(|(path, item)| Some((path.clone(), change(item)?))).collect()
}

fn judge_diff(timeline: &Timeline, diff: &Exchange, changes: &Changes, findings: &mut Findings) {
    if let Some(failure) = timeline.failure(diff) {
        return findings.fail(timeline.failed(&FAILED, format!("`providerGetDiffFiles` {failure}"), diff));
    }
    let Some(reply) = diff.reply() else { return };
    let Some(listed) = reply.frame()["message"]["files"].as_array() else {
        return findings.fail(timeline.finding(&FAILED, "the diff has no array `files`", reply));
    };
    findings.exercise();
    let mut fail = |code, message: String| findings.fail(timeline.finding(code, message, reply));
    let mut named = BTreeSet::new();
    for file in listed {
        // Codebolt's own providers use either member.
        let spelled = [file, &file["path"], &file["file"]].into_iter().find_map(Value::as_str).unwrap_or_default();
        let path = workspace::inside(diff.workspace.unwrap_or_default(), spelled).unwrap_or_else(|| spelled.into());
        let shown = text::shown(&spelled);
        let mut above = path.match_indices('/').filter_map(|(end, _)| changes.get(&path[..end]));
        match changes.get(&path).or_else(|| above.find(|folder| !folder.is_sure)) {
            _ if named.contains(&path) => fail(&FILE_EXTRA, format!("the diff names {shown} twice")),
            None => fail(&FILE_EXTRA, format!("the diff names {shown}, which is no changed file")),
            Some(change) => {
                if let Some((code, problem)) = detail_problem(file, change) {
                    fail(code, format!("the diff {problem} for {shown}"));
                }
            }
        }
        named.insert(path);
        named.extend(file["oldPath"].as_str().map(String::from));
    }
    for (path, _) in changes.iter().filter(|(path, change)| change.is_sure && !named.contains(*path)) {
        fail(&FILE_MISSING, format!("the diff lacks {}, which was changed", text::shown(path)));
    }
}

fn detail_problem(file: &Value, change: &Change) -> Option<(&'static Code, String)> {
    let status = file["status"].as_str()?;
    let is_known = ["added", "modified", "deleted", "renamed"].contains(&status);
    if !is_known || change.status.is_some_and(|real| real != status && (real, status) != ("added", "renamed")) {
        let instead = change.status.map_or(String::new(), |real| format!(", not \"{real}\","));
        return Some((&WRONG_STATUS, format!("has the status {}{instead}", text::shown(&status))));
    }
    let (member, kind) = match status {
        "added" => ("additions", "new"),
        "deleted" if change.status.is_some() => ("deletions", "deleted"),
        _ => return None,
    };
    let (counted, lines) = (file["changes"][member].as_u64()?, change.lines?);
    (counted != lines).then(|| (&WRONG_COUNT, format!("counts {counted} {kind} lines, not {lines},")))
}
