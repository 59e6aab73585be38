//! Every file operation gets one reply, and does what it says.

use serde_json::Value;

use super::protocol::Op;
use super::timeline::{self, Exchange, Phase, Timeline};
use super::workspace::{self, Files, Item};
use crate::codebolt::{Clause, Entry, Event, items_of, text_of};
use crate::core::{Code, Findings, Rule, Waivable, text};

const UNANSWERED: Code = Code::new(
    "files-answered/unanswered",
    "Register a handler for this request, and reply `{type: \"remoteProviderEvent\", action: \"<type>Response\"}`, \
     with `error` if it fails.",
);
const ANSWERED_TWICE: Code =
    Code::new("files-answered/answered-twice", "Reply once: return after you have sent an error.");
const FAILED: Code = Code::new(
    "files-answered/failed",
    "Make this operation work. A write creates the folders above its file, and a name may hold spaces or two dots.",
);
const READ_DIFFERS: Code = Code::new(
    "files-answered/read-differs",
    "Write and read the content as it is, in UTF-8, with no trimming and no change of line ends.",
);
const MISSING_NOT_ERROR: Code =
    Code::new("files-answered/missing-not-error", "Reply with `error` when the file is not there.");
const NOT_DONE: Code = Code::new(
    "files-answered/not-done",
    "Finish the operation in the workspace before you reply. Copy a file as bytes, not as text.",
);
const LISTING_WRONG: Code = Code::new(
    "files-answered/listing-wrong",
    "Reply with one `{id, name, path, isFolder, size, lastModified}` for each item in the folder. `root` is the \
     workspace.",
);
const BROKE_DOWN: Code = Code::new("files-answered/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "files-answered",
    summary: "Every file operation gets one reply, and does what it says",
    rule: "Read, write, delete, rename, copy, create-folder and list each get exactly one reply, an error \
           included. What is written reads back the same, as a bare string or as `{content}`, and is on the \
           disk. Reading a file that is not there is an error. A listing names what is in the folder, with true sizes. \
           A copy of a binary file has the same bytes. Names and \
           contents are tried with spaces, non-ASCII text, CRLF and nothing at all.",
    why: "The application's file tree and editor wait without a timeout, and an empty reply to a missing file \
          is then saved as an empty file.",
    codes: &[UNANSWERED, ANSWERED_TWICE, FAILED, READ_DIFFERS, MISSING_NOT_ERROR, NOT_DONE, LISTING_WRONG, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a file operation");

fn judge(timeline: &Timeline, findings: &mut Findings) {
    let (mut files, mut root) = (Files::default(), None);
    for entry in timeline.entries {
        match timeline.exchange_at(entry) {
            Some(exchange) if exchange.op.is_lifecycle() => (files, root) = (Files::default(), None),
            Some(exchange) if exchange.op.is_file() => {
                judge_reply_count(timeline, exchange, findings);
                if exchange.phase == Phase::Running {
                    judge_result(timeline, exchange, &files, findings);
                    files.apply(exchange);
                    // Where no probe can tell, a failed read of what was never written shows that it is not there.
                    if let (Op::Read, Some(_), [path]) = (exchange.op, exchange.error(), &exchange.paths()[..])
                        && timeline.is_remote()
                        && timeline.run.setting("clause") == CLAUSE.rule.id
                        && files.get(path).is_none()
                    {
                        files.set(path, Item::Absent);
                    }
                    root = exchange.workspace;
                }
            }
            // Beyond a link, paths no longer mean what they spell.
            _ if entry.is(Event::Symlink) => return judge_reply_counts_after(timeline, entry, findings),
            _ if entry.is(Event::FsProbe) => {
                if let Some(path) = root.and_then(|root| workspace::inside(root, text_of(entry.get("path")))) {
                    judge_probe(timeline, entry, &path, &mut files, findings);
                }
            }
            _ => {}
        }
    }
}

fn judge_reply_counts_after(timeline: &Timeline, entry: &Entry, findings: &mut Findings) {
    let later =
        timeline.exchanges.iter().filter(|exchange| exchange.op.is_file() && exchange.request.index > entry.index);
    later.for_each(|exchange| judge_reply_count(timeline, exchange, findings));
}

fn judge_reply_count(timeline: &Timeline, exchange: &Exchange, findings: &mut Findings) {
    let name = exchange.op.name();
    match exchange.replies.as_slice() {
        [] if timeline.is_unanswered(exchange) => {
            findings.fail(timeline.finding(&UNANSWERED, format!("`{name}` got no reply"), &exchange.request));
        }
        [] => {}
        [_] => findings.exercise(),
        [_, again, ..] => findings.fail(timeline.finding(&ANSWERED_TWICE, format!("`{name}` got two replies"), again)),
    }
}

fn judge_result(timeline: &Timeline, exchange: &Exchange, files: &Files, findings: &mut Findings) {
    let (Some(paths), Some(reply)) = (workspace::plain_paths(exchange), exchange.reply()) else { return };
    let (item, shown) = (files.get(&paths[0]), text::shown(&exchange.paths()[0]));
    if let Some(error) = exchange.error() {
        if must_work(exchange.op, &paths, files) {
            findings.fail(timeline.finding(
                &FAILED,
                format!("`{}` of {shown} failed: {error}", exchange.op.name()),
                reply,
            ));
        }
        return;
    }
    let message = &reply.frame()["message"];
    let content = message.as_str().or(message["content"].as_str());
    match (exchange.op, item) {
        (Op::Read, Some(Item::File(written))) if content != Some(written) => {
            let finding =
                timeline.finding(&READ_DIFFERS, format!("{shown} does not read back as it was written"), reply);
            findings.fail(finding.compared(text::shown(&written), text::shown(&content)));
        }
        (Op::Read | Op::Rename | Op::CopyFile, Some(Item::Absent)) => {
            let message = format!("`{}` of {shown}, which is not there, gave no error", exchange.op.name());
            findings.fail(timeline.finding(&MISSING_NOT_ERROR, message, reply));
        }
        (Op::Read, None) if content.is_none_or(str::is_empty) => {
            let message = format!("reading {shown}, which was never written, gave neither content nor an error");
            findings.fail(timeline.finding(&MISSING_NOT_ERROR, message, reply));
        }
        (Op::Tree, _) => {
            if let Some(problem) = listing_problem(message, files, &paths[0]) {
                findings.fail(timeline.finding(&LISTING_WRONG, format!("the listing of {shown} {problem}"), reply));
            }
        }
        _ => {}
    }
}

/// Whether all that the operation needs is known to be there.
fn must_work(op: Op, paths: &[String], files: &Files) -> bool {
    let is_free = |path: &String| matches!(files.get(path), None | Some(Item::Absent));
    let has_folder =
        |path: &String| path.rsplit_once('/').is_none_or(|(above, _)| files.get(above) == Some(Item::Folder));
    let target_is_ready =
        paths.get(1).is_none_or(|to| is_free(to) && has_folder(to) && !workspace::is_under(to, &paths[0]));
    target_is_ready
        && match (op, files.get(&paths[0])) {
            _ if paths[0].is_empty() => op == Op::Tree,
            _ if paths.iter().any(|path| workspace::is_under(path, ".git")) => false,
            (Op::Write | Op::CreateFolder, None | Some(Item::Absent)) => true,
            (Op::Write | Op::Read | Op::DeleteFile | Op::CopyFile | Op::Rename, Some(Item::File(_))) => true,
            (Op::Tree | Op::DeleteFolder | Op::CopyFolder | Op::Rename, Some(Item::Folder)) => true,
            _ => false,
        }
}

fn listing_problem(listing: &Value, files: &Files, folder: &str) -> Option<String> {
    if !listing.is_array() {
        return Some("is no array".into());
    }
    let mut children =
        files.beneath(folder).into_iter().filter(|(name, _)| !name.contains('/') && !name.starts_with('.'));
    children.find_map(|(name, item)| {
        let listed = items_of(listing).iter().find(|listed| listed["name"] == name.as_str());
        let problem = match (item, listed) {
            (Item::File(_) | Item::Folder, None) => "lacks",
            (Item::Absent, Some(_)) => "still has",
            (Item::File(_) | Item::Folder, Some(listed)) if listed["isFolder"] != (item == Item::Folder) => {
                "has the wrong `isFolder` for"
            }
            (Item::File(content), Some(listed))
                if listed["size"].as_u64().is_some_and(|size| size != content.len() as u64) =>
            {
                "has the wrong `size`, in bytes, for"
            }
            _ => return None,
        };
        Some(format!("{problem} {}", text::shown(&name)))
    })
}

fn judge_probe<'a>(timeline: &Timeline, probe: &Entry<'a>, path: &str, files: &mut Files<'a>, findings: &mut Findings) {
    let (exists, content) = (probe.get("exists") == true, probe.get("content").as_str());
    let problem = match files.get(path) {
        _ if probe.get("intact") == false => "has other bytes than the binary file that it is a copy of",
        Some(Item::File(_) | Item::Folder) if !exists => "is not in the workspace",
        Some(Item::File(written)) if content.is_some_and(|content| content != written) => {
            "has other content on the disk"
        }
        Some(Item::Absent) if exists => "is still in the workspace",
        None | Some(Item::Unknown) if !exists && !path.is_empty() => return files.set(path, Item::Absent),
        _ => return,
    };
    let message = format!("the reply reported success, but {} {problem}", text::shown(&path));
    findings.fail(timeline.finding(&NOT_DONE, message, probe));
    files.set(path, Item::Unknown);
}
