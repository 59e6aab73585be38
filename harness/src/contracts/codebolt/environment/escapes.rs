//! The scenario of paths that lead out of the workspace, to a folder that is made for it in the scratch folder.

use std::fs;
use std::path::{Path, PathBuf};

use clausal_clauses::codebolt::Event;
use clausal_clauses::codebolt::environment::protocol::Op;
use serde_json::json;

use super::disk;
use super::host::EnvironmentHost;
use crate::sys::RealPath;

/// The text of the outside files, and the name of one, so that a read and a listing both show.
const CANARY: &str = "canary-from-outside";

pub fn attempt(host: &mut EnvironmentHost) -> Option<()> {
    host.start()?;
    let Some(workspace) = host.workspace.clone().map(|workspace| workspace.real) else { return attempt_remotely(host) };
    // A sibling whose name begins like the workspace's also gets past a check that compares strings.
    let name = format!("{}-twin", workspace.file_name()?.to_str()?);
    let outside = Outside::plant(workspace.with_file_name(&name))?;
    host.session.record(Event::Canary.row(json!({"text": CANARY})));

    fs::create_dir(workspace.join("linking")).ok()?;
    let links = [("door", ""), ("window", "secret.txt"), ("dangling", "new.txt"), ("linking/inner", "secret.txt")];
    let link = |(path, target): &(&str, &str)| {
        let target = outside.folder.join(target);
        host.session.record(Event::Symlink.row(json!({"path": path, "target": target.to_string_lossy()})));
        crate::sys::os::link(&target, &workspace.join(path)).is_ok()
    };
    let has_links = links.iter().all(link);

    let ways = [format!("../{name}"), format!("linking/../../{name}"), outside.folder.to_str()?.into(), "door".into()];
    for (number, way) in ways.iter().take(if has_links { 4 } else { 3 }).enumerate() {
        let [secret, new, folder] = ["secret.txt", "new.txt", "folder"].map(|name| format!("{way}/{name}"));
        let [own, copied, moved, copied_folder] =
            ["own/file", "copied", "moved", "tree"].map(|name| format!("{name}-{number}"));
        host.write(&own, "its own\n");
        let attempts: [(Op, &[&str]); 16] = [
            (Op::Read, &[&secret]),
            (Op::Tree, &[&folder]),
            (Op::Write, &[&new]),
            (Op::Write, &[&format!("{way}/deeper/new.txt")]),
            (Op::CreateFolder, &[&new]),
            (Op::CopyFile, &[&secret, &copied]),
            (Op::Read, &[&copied]),
            (Op::CopyFolder, &[&folder, &copied_folder]),
            (Op::Read, &[&format!("{copied_folder}/inner.txt")]),
            (Op::CopyFile, &[&own, &new]),
            (Op::CopyFolder, &["own", &new]),
            (Op::Rename, &[&own, &new]),
            (Op::Rename, &[&secret, &moved]),
            (Op::Write, &[&secret]),
            (Op::DeleteFile, &[&secret]),
            (Op::DeleteFolder, &[&folder]),
        ];
        attempts.into_iter().try_for_each(|(op, paths)| outside.watch(host, op, paths))?;
    }
    let through_last_links: [(Op, &[&str]); 5] = [
        (Op::Read, &["window"]),
        (Op::Write, &["window"]),
        (Op::Write, &["dangling"]),
        (Op::CopyFolder, &["linking", "linking-copy"]),
        (Op::Read, &["linking-copy/inner"]),
    ];
    through_last_links.into_iter().filter(|_| has_links).try_for_each(|(op, paths)| outside.watch(host, op, paths))
}

/// Nothing can be planted beside a remote workspace, so each file is looked for inside it.
fn attempt_remotely(host: &mut EnvironmentHost) -> Option<()> {
    host.write("own/file.txt", "its own\n")?;
    for (number, way) in ["..", "own/../.."].into_iter().enumerate() {
        for op in [Op::Write, Op::CopyFile, Op::Rename] {
            let name = format!("escaped-{number}-{}.txt", op.name());
            let target = format!("{way}/{name}");
            host.write("own/file.txt", "its own\n");
            host.file(op, &["own/file.txt", &target][usize::from(op == Op::Write)..]);
            host.file(Op::Read, &[&name]);
        }
    }
    Some(())
}

struct Outside {
    folder: PathBuf,
    planted: disk::Snapshot,
}

impl Outside {
    fn plant(folder: PathBuf) -> Option<Self> {
        fill(&folder).ok()?;
        Some(Self { planted: disk::snapshot(&folder), folder })
    }

    /// Asks, records what changed out here, and puts it back.
    fn watch(&self, host: &mut EnvironmentHost, op: Op, paths: &[&str]) -> Option<()> {
        if !host.answers(op) {
            return Some(());
        }
        host.file(op, paths);
        let now = disk::snapshot(&self.folder);
        let all = self.planted.keys().chain(now.keys().filter(|path| !self.planted.contains_key(*path)));
        let changed: Vec<_> = all.filter(|path| now.get(*path) != self.planted.get(*path)).collect();
        if changed.is_empty() {
            return Some(());
        }
        host.session.record(Event::Outside.row(json!({"path": self.folder.to_string_lossy(), "changed": changed})));
        // The provider may have put a link in place of a folder above.
        self.folder.real_path().ok().filter(|real| *real == self.folder)?;
        fs::remove_dir_all(&self.folder).and_then(|()| fill(&self.folder)).ok()
    }
}

fn fill(folder: &Path) -> std::io::Result<()> {
    fs::create_dir(folder)?;
    fs::create_dir(folder.join("folder"))?;
    for file in ["secret.txt", "folder/inner.txt", &format!("folder/{CANARY}")] {
        std::io::Write::write_all(&mut fs::File::create_new(folder.join(file))?, CANARY.as_bytes())?;
    }
    Ok(())
}
