//! The files of a provider's folder, as a build or its tests may see them.

use std::collections::BTreeMap;
use std::path::Path;

use crate::sys::RealPath;
use clausal_clauses::core::{BadFile, digest, text};
use walkdir::{DirEntry, WalkDir};

/// Left by tools, and never the provider's own.
const OUTPUT: [&str; 3] = ["target", "node_modules", "coverage"];
/// They are about the provider, so a change to them needs no new build.
const NOT_BUILT: [&str; 5] = ["captures", "tests", "meta.json", "record.toml", "provider.lock"];

/// Contents by relative path, with forward slashes.
#[derive(Clone, Debug, Default)]
pub struct Sources(pub BTreeMap<String, Vec<u8>>);

impl Sources {
    /// What a build may read. Text is decoded and has LF line ends, so that a Windows checkout is the same source.
    pub fn for_build(dir: &Path) -> Result<Self, BadFile> {
        let mut sources = Self::read(dir, text::SETTINGS_LIMIT, |name| !NOT_BUILT.contains(&name))?;
        for (path, bytes) in &mut sources.0 {
            if let Ok(text) = text::decode(bytes, path) {
                *bytes = text.into_bytes();
            }
        }
        Ok(sources)
    }

    /// What tests may read besides.
    pub fn for_tests(dir: &Path, file_limit: u64) -> Result<Self, BadFile> {
        Self::read(dir, file_limit, |name| NOT_BUILT.contains(&name) && name != "provider.lock")
    }

    /// All but the captures.
    pub fn all(dir: &Path, file_limit: u64) -> Result<Self, BadFile> {
        Self::read(dir, file_limit, |name| name != "captures")
    }

    /// What a build left in a folder, which may be missing.
    pub fn built(dir: &Path, file_limit: u64) -> Result<Self, BadFile> {
        if dir.is_dir() { Self::read(dir, file_limit, |_| true) } else { Ok(Self::default()) }
    }

    fn read(dir: &Path, file_limit: u64, wanted: impl Fn(&str) -> bool) -> Result<Self, BadFile> {
        let is_taken = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            if entry.depth() > 1 { !text::is_litter(&name) } else { wanted(&name) && !is_left_by_tools(&name) }
        };
        let mut files = BTreeMap::new();
        for entry in WalkDir::new(dir).min_depth(1).into_iter().filter_entry(is_taken) {
            let entry = entry.map_err(|error| BadFile::new(".", None, format!("cannot be read: {error}")))?;
            let label = text::label(entry.path(), dir);
            if entry.path_is_symlink() && !lies_in(entry.path(), dir) {
                return Err(BadFile::new(&label, None, "is a link that leads out of the provider's folder"));
            }
            if !entry.file_type().is_dir() {
                files.insert(label.clone(), text::read_bytes(entry.path(), &label, file_limit)?);
            }
        }
        Ok(Self(files))
    }

    pub fn digest(&self) -> String {
        digest::of_parts(self.0.iter().flat_map(|(path, bytes)| [path.as_bytes(), bytes]))
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        str::from_utf8(self.0.get(path)?).ok()
    }

    /// The file and line of the first Rust code that holds `needle`.
    pub fn find(&self, needle: &str) -> Option<(&str, usize)> {
        self.0.keys().filter(|path| path.ends_with(".rs")).find_map(|path| {
            let is_code = |line: &str| line.contains(needle) && !line.trim_start().starts_with("//");
            Some((path.as_str(), self.text(path)?.lines().position(is_code)? + 1))
        })
    }
}

/// Whether a name at the top of a provider's folder is litter or a build's output.
pub fn is_left_by_tools(name: &str) -> bool {
    text::is_litter(name) || OUTPUT.contains(&name)
}

fn lies_in(link: &Path, dir: &Path) -> bool {
    link.real_path().is_ok_and(|target| dir.real_path().is_ok_and(|dir| target.starts_with(dir)))
}
