//! Replacing the files of captures, so that no kill and no second writer mixes two runs or loses both.
//!
//! The new files wait whole in [`UNFINISHED`]. An old meta goes first and the new one comes last, and while a capture
//! has no meta, readers take the one that waits.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clausal_clauses::formats::capture::{META_SUFFIX, UNFINISHED, name_of_part};
use tempfile::NamedTempFile;

use crate::sys::{IoContext, Result, process};

/// Contents by file name.
pub type Files = BTreeMap<String, Vec<u8>>;

/// A folder of captures that no other clausal writes to while this lasts.
pub struct Locked {
    dir: PathBuf,
    _lock: Option<File>,
}

impl Locked {
    /// Waits for other writers, and finishes what a killed one began.
    pub fn open(dir: &Path) -> Result<Self> {
        fs::create_dir_all(dir).cannot("make", dir)?;
        // Windows opens no folder as a file, and some network drives lock none.
        let lock = File::open(dir).ok().filter(|folder| folder.lock().is_ok());
        let locked = Self { dir: dir.into(), _lock: lock };
        process::uninterrupted(|| locked.finish_interrupted())?;
        Ok(locked)
    }

    /// `vet` sees the new files in a folder of their own, before any old one is touched.
    pub fn replace(&self, files: &Files, vet: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let waiting = self.dir.join(UNFINISHED);
        process::uninterrupted(|| {
            let prepare = || {
                fs::create_dir(&waiting).cannot("make", &waiting)?;
                for (name, contents) in metas_last(files) {
                    persist(self.draft(name, contents)?, &waiting.join(name))?;
                }
                vet(&waiting)?;
                self.drafts(files)
            };
            let drafts = prepare().inspect_err(|_| _ = fs::remove_dir_all(&waiting))?;
            self.install(drafts)
        })
    }

    fn finish_interrupted(&self) -> Result<()> {
        let waiting = self.dir.join(UNFINISHED);
        if !waiting.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Ok(());
        }
        let has_meta = |dir: &Path, name: &str| parts_in(dir).any(|(capture, file)| capture == name && is_meta(&file));
        let mut files = Files::new();
        for (_, file) in parts_in(&waiting).filter(|(name, _)| has_meta(&waiting, name) && !has_meta(&self.dir, name)) {
            files.insert(file.clone(), fs::read(waiting.join(&file)).cannot("read", &waiting.join(file))?);
        }
        self.install(self.drafts(&files)?)
    }

    fn drafts<'a>(&self, files: &'a Files) -> Result<Vec<(&'a str, NamedTempFile)>> {
        metas_last(files).map(|(name, contents)| Ok((name, self.draft(name, contents)?))).collect()
    }

    fn draft(&self, name: &str, contents: &[u8]) -> Result<NamedTempFile> {
        let path = self.dir.join(name);
        let write = || {
            if path.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let mut draft =
                tempfile::Builder::new().make_in(self.dir.join(UNFINISHED), |path| File::create_new(path))?;
            draft.write_all(contents)?;
            draft.as_file().sync_all()?;
            Ok(draft)
        };
        write().cannot("write", &path)
    }

    fn install(&self, drafts: Vec<(&str, NamedTempFile)>) -> Result<()> {
        let names: Vec<_> = drafts.iter().filter_map(|(file, _)| name_of_part(file)).collect();
        let mut old: Vec<_> = parts_in(&self.dir).filter(|(name, _)| names.contains(name)).collect();
        old.sort_by_key(|(_, file)| !is_meta(file));
        for path in old.into_iter().map(|(_, file)| self.dir.join(file)) {
            fs::remove_file(&path).cannot("remove", &path)?;
        }
        drafts.into_iter().try_for_each(|(file, draft)| persist(draft, &self.dir.join(file)))?;
        let waiting = self.dir.join(UNFINISHED);
        fs::remove_dir_all(&waiting).cannot("remove", &waiting)
    }
}

/// The capture and the file name of each stream and meta in a folder.
pub fn parts_in(dir: &Path) -> impl Iterator<Item = (String, String)> + use<> {
    let files =
        fs::read_dir(dir).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    files.filter_map(|file| Some((name_of_part(&file)?, file)))
}

fn is_meta(file: &str) -> bool {
    file.to_lowercase().ends_with(META_SUFFIX)
}

fn metas_last(files: &Files) -> impl Iterator<Item = (&str, &[u8])> {
    let of_kind = |meta| files.iter().filter(move |(name, _)| is_meta(name) == meta);
    of_kind(false).chain(of_kind(true)).map(|(name, contents)| (name.as_str(), contents.as_slice()))
}

fn persist(draft: NamedTempFile, path: &Path) -> Result<()> {
    draft.persist(path).map(drop).map_err(Into::into).cannot("write", path)
}
