//! Reading a category from the registry, or else from those that ship with clausal.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use clausal_clauses::core::{BadFile, text};
use clausal_clauses::service::{Category, category};
use include_dir::{Dir, include_dir};

use crate::registry::Registry;
use crate::sys::files;

pub const FOLDER: &str = "categories";
const CAPTURE_ENDING: &str = ".jsonl";

/// This repository's own.
static SHIPPED: Dir = include_dir!("$CLAUSAL_CATEGORIES");

/// The name of every category that this registry can use.
pub fn names(registry: &Registry) -> BTreeSet<String> {
    let own = entries(&registry.root.join(FOLDER)).into_iter().filter(|(_, path)| path.is_dir()).map(|(name, _)| name);
    own.chain(SHIPPED.dirs().map(|dir| text::label(dir.path(), Path::new("")))).collect()
}

pub fn folder(registry: &Registry, name: &str) -> PathBuf {
    registry.root.join(FOLDER).join(name)
}

/// Reads one of [`names`]. Files are named from `seen_from`, and `captures` replaces the category's own folder of them.
pub fn load(registry: &Registry, name: &str, seen_from: &Path, captures: Option<&Path>) -> Result<Category, BadFile> {
    let folder = folder(registry, name);
    let is_own = folder.is_dir();
    let built_in = SHIPPED.get_dir(name).into_iter().flat_map(|dir| dir.dirs().chain([dir])).flat_map(Dir::files);
    let shipped: Vec<_> =
        built_in.filter_map(|file| Some((text::label(file.path(), Path::new(name)), file.contents_utf8()?))).collect();
    let shipped_label = |path: &str| format!("{FOLDER}/{name}/{path} (built in)");
    let mut category = match shipped.iter().find(|(path, _)| path == category::FILE && !is_own) {
        Some((path, source)) => Category::parse(source, &shipped_label(path))?,
        None => {
            let path = folder.join(category::FILE);
            let file = files::relative(&path, seen_from);
            Category::parse(&text::read(&path, &file, text::SETTINGS_LIMIT)?, &file)?
        }
    };
    if !is_own && captures.is_none() {
        for (path, source) in &shipped {
            if let Some(capture) = path.strip_prefix("captures/").and_then(capture_name) {
                category.add_capture(capture, source, &shipped_label(path))?;
            }
        }
    }
    for (file_name, path) in entries(captures.unwrap_or(&folder.join("captures"))) {
        let file = files::relative(&path, seen_from);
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
