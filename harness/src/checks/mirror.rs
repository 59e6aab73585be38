//! A copy of the registry, in which one provider is built or tested under other conditions.

use std::fs;
use std::path::Path;

use clausal_clauses::core::text;
use walkdir::{DirEntry, WalkDir};

use crate::registry::{Provider, Registry};
use crate::sys::{IoContext, Result, os};

pub const PACKAGES: &str = "node_modules";

/// Copies the registry, without its other providers, its history and what tools have left.
pub fn mirror(registry: &Registry, provider: &Provider, to: &Path, copies_packages: bool) -> Result<()> {
    let providers = registry.providers_dir();
    let is_wanted = |entry: &DirEntry| {
        let is_other_provider = entry.path().parent() == Some(&providers) && entry.path().join("captures").exists();
        let is_bulk = [".git", ".tools", "target"].iter().any(|name| entry.file_name() == *name);
        // The temporary folder may lie in the registry.
        let holds_the_copy = to.starts_with(entry.path());
        entry.path() == provider.dir || !(is_other_provider || holds_the_copy || (is_bulk && entry.depth() == 1))
    };
    let mut entries = WalkDir::new(&registry.root).min_depth(1).into_iter().filter_entry(is_wanted);
    while let Some(entry) = entries.next() {
        let entry = entry.map_err(std::io::Error::from).cannot("read", &registry.root)?;
        let (from, to) = (entry.path(), to.join(text::label(entry.path(), &registry.root)));
        let copied = match entry.file_type() {
            kind if kind.is_symlink() => fs::read_link(from).and_then(|target| os::link(&target, &to)),
            kind if kind.is_file() => fs::copy(from, &to).map(drop),
            kind if !kind.is_dir() => Ok(()),
            _ if entry.file_name() == PACKAGES && !copies_packages && os::link(from, &to).is_ok() => {
                entries.skip_current_dir();
                Ok(())
            }
            _ => fs::create_dir(&to),
        };
        copied.cannot("copy", from)?;
    }
    Ok(())
}
