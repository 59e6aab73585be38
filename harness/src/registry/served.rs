//! The module that the Node bridge serves, and the tests that mirror it in a larger tree.

use std::path::{Path, PathBuf};

use clausal_clauses::core::text;
use walkdir::{DirEntry, WalkDir};

use super::Provider;
use crate::sys::RealPath;

/// In a `command`, the file of the Node bridge.
pub const BRIDGE_WORD: &str = "{bridge}";

/// A module that lies outside its provider's folder, as in a checkout of AX.
pub struct Mirrored {
    /// Its file, or every file of the folder whose `index` it is.
    pub sources: Vec<PathBuf>,
    /// Those that mirror it, and those in the provider's folder.
    pub tests: Vec<PathBuf>,
}

impl Provider {
    pub fn mirrored(&self) -> Option<Mirrored> {
        let module = self.served_module()?.real_path().ok().filter(|module| !module.starts_with(&self.dir))?;
        let sources = match module.parent().filter(|_| module.with_extension("").ends_with("index")) {
            Some(folder) => files_in(folder).collect(),
            None => vec![module.clone()],
        };
        let is_test = |file: &PathBuf| [".test.", ".spec."].iter().any(|it| text::label(file, &self.dir).contains(it));
        let tests: Vec<_> = mirrors(&module).into_iter().filter(is_test).collect();
        (!tests.is_empty()).then(|| Mirrored {
            sources,
            tests: tests.into_iter().chain(files_in(&self.dir).filter(is_test)).collect(),
        })
    }

    pub fn served_module(&self) -> Option<PathBuf> {
        let words = self.meta.as_ref().ok()?.command.as_ref()?;
        let after = words.iter().position(|word| word == BRIDGE_WORD)? + 1;
        Some(self.dir.join(words.get(after).map_or("index.mjs", String::as_str)))
    }
}

/// For `src/a/b.ts`, the files `tests/a/b.*`. For `src/a/b/index.ts`, also all under `tests/a/b`.
pub fn mirrors(module: &Path) -> Vec<PathBuf> {
    let Some(source_root) = module.ancestors().find(|folder| folder.ends_with("src")) else { return Vec::new() };
    let inner = module.strip_prefix(source_root).unwrap_or(module).with_extension("");
    let inner = if inner.ends_with("index") { inner.parent().unwrap_or(&inner) } else { &inner };
    let roots = ["tests", "test"].map(|name| source_root.with_file_name(name));
    let is_mirror = |file: &Path, root: &Path| {
        let mirror = root.join(inner);
        file.starts_with(&mirror) || (file.parent() == mirror.parent() && file.file_prefix() == mirror.file_name())
    };
    roots.iter().flat_map(|root| files_in(root).filter(|file| is_mirror(file, root))).collect()
}

/// All but what tools have left.
pub fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(text::is_litter(&name) || name == "target" || name == "node_modules")
    });
    entries.flatten().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}
