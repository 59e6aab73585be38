//! Scenarios in which the work leaves the workspace: as a listing, a patch or a pull request.

use clausal_clauses::codebolt::Event;
use clausal_clauses::codebolt::environment::protocol::{self, Op};
use serde_json::json;

use super::disk;
use super::host::EnvironmentHost;

const NEW_FILE: &str = "new-work.txt";
const NEW_TEXT: &str = "the work of the agent\n";

pub fn list_project(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    host.put(NEW_FILE, NEW_TEXT)?;
    host.session.record(Event::WorkspaceChanges.row(json!({"value": [{"path": NEW_FILE, "status": "added"}]})));
    host.ask(Op::FullProject, json!({})).map(drop)
}

pub fn merge(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    let [(changed, _), (deleted, _), ..] = disk::PROJECT_FILES;
    let before: Vec<_> = [changed, deleted].into_iter().filter_map(|path| Some((path, host.text(path)?))).collect();
    let mut after =
        vec![(changed, Some("changed\n")), (NEW_FILE, Some(NEW_TEXT)), ("naïve name.txt", Some("one\ntwo\n"))];
    after.iter().try_for_each(|(path, text)| host.put(path, (*text)?))?;
    after.extend(
        (before.iter().any(|(path, _)| *path == deleted) && host.remove(deleted).is_some()).then_some((deleted, None)),
    );
    let reply = host.ask(Op::Patch, json!({}))?;
    let merged = match protocol::patch_of(&reply) {
        Some(patch) => host.must(disk::patched(&before, patch))?,
        None => Ok(disk::snapshot(&host.session.folders.project())),
    };
    host.session.record(Event::Delivered.row(match merged {
        Ok(files) => {
            let lacks = |(path, text): &&(&str, Option<&str>)| files.get(*path).and_then(Option::as_deref) != *text;
            json!({"missing": after.iter().filter(lacks).map(|(path, _)| path).collect::<Vec<_>>()})
        }
        Err(error) => json!({"error": error}),
    }));
    Some(())
}

/// A remote workspace could not reach an `origin` on this machine.
pub fn send_pull_request(host: &mut EnvironmentHost) -> Option<()> {
    let origin = host.must(disk::add_origin(&host.session.folders))?;
    host.start()?;
    let workspace = host.workspace.clone()?.real;
    host.put(NEW_FILE, NEW_TEXT)?;
    disk::commit(&host.session.folders, &workspace, NEW_FILE);
    host.ask(Op::PullRequest, json!({}))?;
    let missing = Vec::from_iter((!disk::has_commit_of(&host.session.folders, &origin, NEW_FILE)).then_some(NEW_FILE));
    host.session.record(Event::Delivered.row(json!({"missing": missing})));
    Some(())
}
