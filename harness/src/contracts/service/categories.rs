//! Reading a category from the registry, or else from those that ship with clausal.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use clausal_clauses::core::text::{self, BadFile};
use clausal_clauses::service::category::{self, Category};

use crate::registry::config::Registry;

pub const FOLDER: &str = "categories";
const CAPTURE_ENDING: &str = ".jsonl";

macro_rules! shipped {
    ($($path:literal),* $(,)?) => {
        /// A copy of this repository's `categories/`, as a packaged crate holds only its own files.
        pub const SHIPPED: &[(&str, &str)] = &[$(($path, include_str!(concat!("../../../templates/categories/", $path)))),*];
    };
}

shipped![
    "credentials/category.toml",
    "credentials/captures/lifecycle.jsonl",
    "memory/category.toml",
    "memory/captures/lifecycle.jsonl",
    "memory/captures/owners.jsonl",
    "memory/captures/search.jsonl",
    "notifications/category.toml",
    "notifications/captures/channels.jsonl",
    "workspace/category.toml",
    "workspace/captures/commits.jsonl",
    "workspace/captures/mounts.jsonl",
];

/// The name of every category that this registry can use.
pub fn names(registry: &Registry) -> BTreeSet<String> {
    let own = entries(&registry.root.join(FOLDER)).into_iter().filter(|(_, path)| path.is_dir()).map(|(name, _)| name);
    own.chain(SHIPPED.iter().filter_map(|(path, _)| Some(path.split_once('/')?.0.into()))).collect()
}

pub fn folder(registry: &Registry, name: &str) -> PathBuf {
    registry.root.join(FOLDER).join(name)
}

/// Reads one of [`names`]. Files are named from `seen_from`, and `captures` replaces the category's own folder of them.
pub fn load(registry: &Registry, name: &str, seen_from: &Path, captures: Option<&Path>) -> Result<Category, BadFile> {
    let folder = folder(registry, name);
    let is_own = folder.is_dir();
    let shipped =
        SHIPPED.iter().filter_map(|(path, source)| Some((path.strip_prefix(name)?.strip_prefix('/')?, *source)));
    let shipped_label = |path: &str| format!("{FOLDER}/{name}/{path} (built in)");
    let mut category = match shipped.clone().find(|(path, _)| *path == category::FILE && !is_own) {
        Some((path, source)) => Category::parse(source, &shipped_label(path))?,
        None => {
            let path = folder.join(category::FILE);
            let file = label(&path, seen_from);
            Category::parse(&text::read(&path, &file, text::SETTINGS_LIMIT)?, &file)?
        }
    };
    if !is_own && captures.is_none() {
        for (path, source) in shipped {
            if let Some(capture) = path.strip_prefix("captures/").and_then(capture_name) {
                category.add_capture(capture, source, &shipped_label(path))?;
            }
        }
    }
    for (file_name, path) in entries(captures.unwrap_or(&folder.join("captures"))) {
        let file = label(&path, seen_from);
        match capture_name(&file_name) {
            Some(capture) => category.add_capture(
                capture,
                &text::read(&path, &file, registry.config.limits.capture_bytes())?,
                &file,
            )?,
            // A capture that is passed over in silence checks nothing.
            None if file_name.to_lowercase().contains(".json") => {
                return Err(BadFile::new(&file, None, format!("a capture's name ends in {CAPTURE_ENDING}")));
            }
            None => {}
        }
    }
    Ok(category)
}

fn capture_name(file_name: &str) -> Option<&str> {
    let (name, ending) = file_name.split_at_checked(file_name.len().checked_sub(CAPTURE_ENDING.len())?)?;
    ending.eq_ignore_ascii_case(CAPTURE_ENDING).then_some(name)
}

fn entries(folder: &Path) -> BTreeSet<(String, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    named.filter(|(name, _)| !text::is_litter(name)).collect()
}

/// The way from the folder `from` to `path`, with forward slashes.
pub fn label(path: &Path, from: &Path) -> String {
    match from.ancestors().enumerate().find(|(_, ancestor)| path.starts_with(ancestor) && ancestor.parent().is_some()) {
        Some((steps_up, ancestor)) => "../".repeat(steps_up) + &text::label(path, ancestor),
        None => text::label(path, Path::new("")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_categories_are_those_of_this_repository() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(FOLDER);
        for file in walkdir::WalkDir::new(&root).min_depth(2).into_iter().flatten().filter(|file| file.path().is_file())
        {
            let path = text::label(file.path(), &root);
            let shipped = SHIPPED.iter().find(|(shipped, _)| *shipped == path).map(|(_, source)| source.to_string());
            assert_eq!(shipped, fs::read_to_string(file.path()).ok(), "copy {path} to harness/templates/{FOLDER}");
        }
    }
}
