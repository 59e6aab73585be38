//! Scenarios of file operations and of the diff.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;

use clausal_clauses::codebolt::environment::protocol::Op;
use clausal_clauses::codebolt::{Event, Link};
use serde_json::json;

use super::disk;
use super::host::EnvironmentHost;
use super::workspace::Workspace;
use crate::registry::META_FILE;

pub fn operate(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    let long = "A longer line than the next.\n".repeat(4000);
    let writes = [
        ("notes/deep/b.txt", long.as_str()),
        ("notes/deep/b.txt", "b\n"),
        ("naïve name's 日本語.txt", "  \"quoted\" \\ 🦀\r\nno final newline "),
        ("..dots..txt", "two dots are a name too\n"),
        ("empty.txt", ""),
    ];
    for (path, content) in writes {
        host.write(path, content);
        host.probe(path);
        host.file(Op::Read, &[path]);
    }
    host.probe("none.txt");
    host.file(Op::Read, &["none.txt"]);
    let changes: [(Op, &[&str], &[&str]); 7] = [
        (Op::CreateFolder, &["e"], &["e"]),
        (Op::CopyFile, &["notes/deep/b.txt", "e/c.txt"], &["e/c.txt", "notes/deep/b.txt"]),
        (Op::CopyFolder, &["notes", "f"], &["f/deep/b.txt", "notes/deep/b.txt"]),
        (Op::Rename, &["e/c.txt", "e/x.txt"], &["e/x.txt", "e/c.txt"]),
        (Op::Rename, &["f", "g"], &["g/deep/b.txt", "f"]),
        (Op::DeleteFile, &["empty.txt"], &["empty.txt"]),
        (Op::DeleteFolder, &["g"], &["g"]),
    ];
    for (op, paths, probes) in changes {
        // What is not asked is not known, so a probe proves nothing.
        if host.answers(op) {
            host.file(op, paths);
            probes.iter().for_each(|path| host.probe(path));
        }
    }
    host.file(Op::Tree, &["root"]);
    host.file(Op::Tree, &["notes"]);
    host.file(Op::Tree, &["notes/deep"]);
    copy_binary(host);
    for op in [Op::CopyFile, Op::Rename, Op::DeleteFile, Op::Tree] {
        host.probe("none.txt");
        host.file(op, &["none.txt", "other.txt"]);
    }
    Some(())
}

/// No frame can carry such a file, so it is put there as an agent would.
fn copy_binary(host: &mut EnvironmentHost) -> Option<()> {
    const BYTES: &[u8] = b"\x89PNG\r\n\x1a\n\0\xff\xfe";
    let Workspace { named, real: workspace } = host.workspace.clone()?;
    fs::create_dir(workspace.join("images")).ok()?;
    fs::File::create_new(workspace.join("images/a.png")).and_then(|mut file| file.write_all(BYTES)).ok()?;
    let copies = [
        (Op::CopyFile, ["images/a.png", "b.png"], "b.png"),
        (Op::CopyFolder, ["images", "pictures"], "pictures/a.png"),
    ];
    for (op, paths, copy) in copies {
        host.file(op, &paths)?;
        let (path, is_intact) = (named.join(copy), disk::bytes(&workspace.join(copy))? == BYTES);
        host.session.record(Event::FsProbe.row(json!({"path": path, "exists": true, "intact": is_intact})));
    }
    Some(())
}

pub fn ask_before_start(host: &mut EnvironmentHost) -> Option<()> {
    host.relay(Link::App, &[json!({"type": "llmResponse", "content": "too early", "requestId": "a-1"})]);
    ask_of_own_folder(host)
}

pub fn ask_after_stop(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    host.ask(Op::Stop, json!({}))?;
    host.file(Op::Write, &["late.txt"]);
    ask_of_own_folder(host)
}

/// Requests that succeed if the provider falls back on its working folder or on the project.
fn ask_of_own_folder(host: &mut EnvironmentHost) -> Option<()> {
    host.file(Op::Read, &[META_FILE]);
    host.file(Op::Read, &[disk::PROJECT_FILES[0].0]).map(drop)
}

pub fn diff(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    let before = host.workspace.as_ref().map(|workspace| disk::snapshot(&workspace.real)).unwrap_or_default();
    ask_diff(host, &before)?;
    let [(changed, _), (deleted, _), (same, same_content), (nested, _)] = disk::PROJECT_FILES;
    host.write(changed, "changed\n");
    host.write(nested, "one\nthree\n");
    if !host.is_remote() {
        host.write(same, same_content);
    }
    host.write("new/deep/b.txt", "b\n");
    host.write("naïve name.txt", "one\ntwo");
    // An agent changes files without going through the provider.
    host.remove(deleted);
    host.put("by-the-agent.txt", "x\ny\nz\n");
    ask_diff(host, &before)
}

fn ask_diff(host: &mut EnvironmentHost, before: &disk::Snapshot) -> Option<()> {
    // Of a remote workspace, the clause knows what the requests imply.
    let Some(workspace) = &host.workspace else { return host.ask(Op::Diff, json!({})).map(drop) };
    let after = disk::snapshot(&workspace.real);
    let change = |path: &String| {
        let [old, new] = [before, &after].map(|snapshot| snapshot.get(path).and_then(Option::as_deref));
        let status = match (old, new) {
            _ if old == new => return None,
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "modified",
        };
        let lines = new.or(old).map(|text| text.lines().count());
        Some(json!({"path": path, "status": status, "lines": lines}))
    };
    let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let changes: Vec<_> = paths.into_iter().filter_map(change).collect();
    host.session.record(Event::WorkspaceChanges.row(json!({"value": changes})));
    host.ask(Op::Diff, json!({})).map(drop)
}
