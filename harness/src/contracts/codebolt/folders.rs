//! The scratch folder of one run, and what a subject calls the places in it.

use std::path::{Path, PathBuf};

use crate::launch::Mount;
use crate::sys::{IoContext, Result, Scratch};

const SYSTEM_TEMP: &str = "/tmp";

pub struct Folders {
    scratch: Scratch,
    /// The subject sees [`Self::temp`] as `/tmp` too.
    has_own_temp: bool,
    /// What its confinement has put there, to mount other folders on.
    pub mount_points: Vec<PathBuf>,
}

impl Folders {
    pub fn new() -> Result<Self> {
        let folders = Self { scratch: Scratch::new()?, has_own_temp: false, mount_points: Vec::new() };
        for folder in [folders.home(), folders.temp(), folders.project()] {
            std::fs::create_dir_all(&folder).cannot("create", &folder)?;
        }
        Ok(folders)
    }

    pub fn root(&self) -> &Path {
        self.scratch.path()
    }

    pub fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    pub fn temp(&self) -> PathBuf {
        self.root().join("tmp")
    }

    pub fn project(&self) -> PathBuf {
        self.root().join("work").join("project")
    }

    pub fn temp_mount(&self) -> Mount {
        Mount::Write { from: self.temp(), at: SYSTEM_TEMP.into() }
    }

    /// Call it once a subject has been started with [`Self::temp_mount`].
    pub fn note_own_temp(&mut self) {
        self.has_own_temp = true;
        self.mount_points = self.temp().read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    }

    /// Where a path that the subject names lies on this machine.
    pub fn locate(&self, named: &Path) -> PathBuf {
        match named.strip_prefix(SYSTEM_TEMP) {
            Ok(rest) if self.has_own_temp && !named.starts_with(self.root()) => self.temp().join(rest),
            _ => named.into(),
        }
    }

    /// Puts `/scratch` for the scratch folder, in a URL too, so that two runs read alike.
    pub fn anonymiser(&self) -> impl Fn(&str) -> String {
        let real = self.root().to_string_lossy();
        let in_url = real.replace('/', "%2F");
        move |text| text.replace(&*real, "/scratch").replace(&in_url, "%2Fscratch")
    }
}
