//! A scripted run in confinement. The model stays outside, and listens on the confinement's own loopback.

use std::net::TcpListener;
use std::path::Path;

use clausal_kit::Invocation;

use super::model::Model;
use super::runner::Launcher;
use crate::launch::{Confinement, HOME, Install, Launch, Mount};

/// What the two sides share, such as the thread.
pub const EXCHANGE: &str = "/clausal/run";
pub const PORT: u16 = 8317;

/// The CLI over a folder that holds `home`, `tmp` and `run`.
pub struct Confined<'a> {
    pub confinement: &'a Confinement,
    pub install: &'a Install,
    pub model: &'a Model,
    pub port: u16,
    pub folder: &'a Path,
    pub workspace: &'a Path,
    pub env: &'a [(String, String)],
}

impl Launcher for Confined<'_> {
    fn launch(&self, invocation: &Invocation) -> Launch {
        let mut launch = Launch::new(&self.install.program, Some(self.confinement.clone()));
        let own = [("home", HOME), ("tmp", "/tmp"), ("run", EXCHANGE)];
        launch.mount(own.map(|(from, at)| Mount::Write { from: self.folder.join(from), at: at.into() }));
        launch.mount(self.install.needs().into_iter().chain(["/opt".into()]).map(Mount::read));
        launch.command.args(&invocation.args).current_dir(self.workspace);
        launch.command.envs(self.env.iter().cloned()).envs(&invocation.env);
        Launch { name: Some(self.install.binary.as_str().into()), ports: vec![self.port], ..launch }
    }

    fn serve(&self, listener: TcpListener) {
        self.model.serve(listener);
    }
}

/// Reads a file that a confined run left. A link there could lead to any file of the person's.
pub fn read_left_file(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    clausal_clauses::core::text::read(path, "", clausal_clauses::core::text::SETTINGS_LIMIT).ok()
}
