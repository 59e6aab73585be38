//! Reaching a provider's workspace: on the disk where it is local, and else through its file operations.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use clausal_clauses::codebolt::Event;
use clausal_clauses::codebolt::environment::protocol::Op;
use serde_json::{Value, json};

use super::disk;
use super::host::EnvironmentHost;
use super::settings::Place;
use crate::sys::RealPath;

#[derive(Clone)]
pub struct Workspace {
    /// As the provider calls it.
    pub named: PathBuf,
    pub real: PathBuf,
}

impl EnvironmentHost {
    pub fn is_remote(&self) -> bool {
        self.settings.workspace == Place::Remote
    }

    /// `None` unless the start succeeds and names a usable workspace.
    pub fn start(&mut self) -> Option<()> {
        let reply = self.ask(Op::Start, json!({}))?;
        self.inspect_workspace(&reply)
    }

    pub fn inspect_workspace(&mut self, start_reply: &Value) -> Option<()> {
        let named = Path::new(start_reply["message"]["workspacePath"].as_str()?);
        if self.is_remote() {
            return Some(());
        }
        let folders = &self.session.folders;
        let real = folders.locate(named).real_path().ok().filter(|_| named.is_absolute());
        let is_foreign = real.as_ref().is_some_and(|real| {
            !real.is_dir()
                || real == folders.root()
                || !real.starts_with(folders.root())
                || folders.mount_points.contains(real)
        });
        self.session
            .record(Event::FsProbe.row(json!({"path": named, "exists": real.is_some(), "foreign": is_foreign})));
        self.workspace = real.filter(|_| !is_foreign).map(|real| Workspace { named: named.into(), real });
        self.workspace.as_ref().map(drop)
    }

    /// Records whether something is in the workspace, and a file's text.
    pub fn probe(&mut self, relative: &str) {
        let Some(Workspace { named, real }) = &self.workspace else {
            return drop(self.is_remote().then(|| self.file(Op::Read, &[relative])));
        };
        let real = real.join(relative).real_path().ok().filter(|real| real.starts_with(self.session.folders.root()));
        let (path, content) = (named.join(relative), real.as_deref().and_then(disk::content));
        self.session.record(Event::FsProbe.row(json!({"path": path, "exists": real.is_some(), "content": content})));
    }

    pub fn text(&mut self, relative: &str) -> Option<String> {
        if !self.is_remote() {
            return disk::content(&self.on_disk(relative)?);
        }
        let reply = self.file(Op::Read, &[relative])?;
        reply["message"].as_str().or(reply["message"]["content"].as_str()).map(String::from)
    }

    /// Writes a file as an agent would, and so behind the provider's back if that can be done.
    pub fn put(&mut self, relative: &str, content: &str) -> Option<()> {
        if self.is_remote() {
            return self.write(relative, content).map(drop);
        }
        let path = self.on_disk(relative)?;
        fs::remove_file(&path).ok();
        fs::File::create_new(path).and_then(|mut file| file.write_all(content.as_bytes())).ok()
    }

    pub fn remove(&mut self, relative: &str) -> Option<()> {
        match self.is_remote() {
            true => self.file(Op::DeleteFile, &[relative]).map(drop),
            false => fs::remove_file(self.on_disk(relative)?).ok(),
        }
    }

    /// The harness is not confined, so no link of the provider's may lead it out of the scratch folder.
    fn on_disk(&self, relative: &str) -> Option<PathBuf> {
        let path = self.workspace.as_ref()?.real.join(relative);
        let folder = path.parent()?.real_path().ok().filter(|real| real.starts_with(self.session.folders.root()))?;
        Some(folder.join(path.file_name()?))
    }
}
