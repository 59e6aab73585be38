//! The cache: built programs by the digest of their inputs, and the stages that build them.
//!
//! Entries arrive by rename and carry their own digest, so processes share it and damage only costs a rebuild.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use clausal_clauses::core::digest;
use walkdir::WalkDir;

use super::files::write_atomically;
use super::{Error, IoContext, Result};

const VARIABLE: &str = "CLAUSAL_CACHE_DIR";
/// An entry that was used this lately may be running in another process.
const IN_USE: Duration = Duration::from_secs(10 * 60);

pub struct Cache {
    root: PathBuf,
}

impl Cache {
    pub fn open() -> Result<Self> {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual =
            || Some(set("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("clausal"));
        let root =
            set(VARIABLE).or_else(usual).ok_or_else(|| Error::Unable(format!("no home folder: set {VARIABLE}")))?;
        let root = fs::create_dir_all(&root).and_then(|()| dunce::canonicalize(&root)).map_err(|error| {
            Error::Unable(format!(
                "cannot make the cache {}: {error}. Set {VARIABLE} to another folder",
                root.display()
            ))
        })?;
        Ok(Self { root })
    }

    pub fn stage(&self, name: &str) -> PathBuf {
        self.root.join("stages").join(name)
    }

    /// The file kept under `key`, if it is there and whole.
    pub fn get(&self, key: &str) -> Option<PathBuf> {
        let (file, seal) = self.entry(key);
        let is_whole = fs::read_to_string(&seal).ok()? == seal_of(&file).ok()?;
        let _marked_as_used =
            File::options().append(true).open(seal).and_then(|seal| seal.set_modified(SystemTime::now()));
        is_whole.then_some(file)
    }

    /// Moves a file in from one of the cache's stages. A copy would leave it open for writing, and so not executable.
    pub fn put(&self, key: &str, staged: &Path) -> Result<PathBuf> {
        let (file, seal) = self.entry(key);
        write_atomically(&seal, seal_of(staged).cannot("read", staged)?)?;
        fs::rename(staged, &file).cannot("write", &file)?;
        Ok(file)
    }

    /// Keeps the fact that `key` held.
    pub fn remember(&self, key: &str, fact: &str) -> Result<()> {
        let (file, seal) = self.entry(key);
        write_atomically(&file, fact)?;
        write_atomically(&seal, seal_of(&file).cannot("read", &file)?)
    }

    fn entry(&self, key: &str) -> (PathBuf, PathBuf) {
        let folder = self.root.join("built").join(&key[..32]);
        (folder.join("provider").with_extension(std::env::consts::EXE_EXTENSION), folder.join("seal"))
    }

    /// Removes what was used least lately, until at most `limit` bytes are left or all else is in use.
    pub fn prune(&self, limit: u64) {
        let folders = ["built", "stages"].into_iter().filter_map(|kind| fs::read_dir(self.root.join(kind)).ok());
        let folders = folders.flatten().flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
        let mut entries: Vec<_> = folders.map(|folder| (last_use_and_size(&folder), folder)).collect();
        entries.sort();
        let mut total: u64 = entries.iter().map(|((_, size), _)| size).sum();
        for ((used, size), folder) in entries {
            if total > limit && remove_unless_in_use(&folder, used) {
                total -= size;
            }
        }
    }
}

/// Opens the file whose lock guards a folder. It lies beside the folder, so that it outlives a removal.
pub fn lock_file(folder: &Path) -> std::io::Result<File> {
    File::create(folder.with_extension("lock"))
}

fn seal_of(file: &Path) -> std::io::Result<String> {
    Ok(format!("{} {:?}", digest::of_bytes(fs::read(file)?), file.metadata()?.permissions()))
}

fn last_use_and_size(folder: &Path) -> (SystemTime, u64) {
    let files = WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    files.filter(|file| file.is_file()).fold((SystemTime::UNIX_EPOCH, 0), |(used, size), file| {
        (used.max(file.modified().unwrap_or(used)), size + file.len())
    })
}

fn remove_unless_in_use(folder: &Path, used: SystemTime) -> bool {
    let remove = || fs::remove_dir_all(folder).is_ok();
    match folder.with_extension("lock").exists() {
        true => lock_file(folder).is_ok_and(|lock| lock.try_lock().is_ok() && remove()),
        false => used.elapsed().is_ok_and(|idle| idle > IN_USE) && remove(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache_with(keys: &[&str]) -> (tempfile::TempDir, Cache) {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache { root: dir.path().into() };
        keys.iter().for_each(|key| cache.remember(&key.repeat(32), &"x".repeat(1000)).unwrap());
        (dir, cache)
    }

    #[test]
    fn a_damaged_entry_is_a_miss() {
        let (_dir, cache) = cache_with(&["a"]);
        let file = cache.get(&"a".repeat(32)).unwrap();
        fs::write(file, "cut").unwrap();
        assert_eq!(cache.get(&"a".repeat(32)), None);
    }

    #[test]
    fn pruning_takes_the_oldest_and_spares_what_is_in_use() {
        let (_dir, cache) = cache_with(&["a", "b", "c"]);
        for (key, hours) in [("a", 2), ("b", 3)] {
            for file in <[PathBuf; 2]>::from(cache.entry(&key.repeat(32))) {
                let then = SystemTime::now() - Duration::from_secs(hours * 3600);
                File::options().append(true).open(file).unwrap().set_modified(then).unwrap();
            }
        }
        let kept = || ["a", "b", "c"].map(|key| cache.entry(&key.repeat(32)).0.exists());
        cache.prune(2500);
        assert_eq!(kept(), [true, false, true]);

        let stage = cache.stage("busy");
        write_atomically(&stage.join("file"), "x").unwrap();
        let lock = lock_file(&stage).unwrap();
        lock.lock().unwrap();
        cache.prune(0);
        assert_eq!((kept(), stage.exists()), ([false, false, true], true));
        lock.unlock().unwrap();
        cache.prune(0);
        assert!(!stage.exists());
    }
}
