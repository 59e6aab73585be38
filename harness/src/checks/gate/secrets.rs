//! Secrets in the files of a provider's folder, all of which a pull request makes public.

use std::path::Path;

use clausal_clauses::core::{BadFile, Finding, secrets, text};
use clausal_clauses::formats::capture::Captures;
use walkdir::WalkDir;

use super::SECRET;
use crate::sys::{Result, git};

const OF_TOOLS: [&str; 2] = [".git", "node_modules"];

/// A finding for each file that holds one, unless git ignores it or `captures` reads it.
pub fn in_folder(dir: &Path, file_limit: u64) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for label in files(dir)? {
        let (in_captures, name) = (label.starts_with("captures/"), label.rsplit('/').next().unwrap_or_default());
        if in_captures && !label.split('/').any(text::is_litter) && Captures::reads(name) {
            continue;
        }
        // Nobody makes up a password for these.
        let is_data = in_captures || name == ".env" || name.ends_with(".env");
        let first = if is_data { secrets::first } else { secrets::first_certain };
        let found =
            text::read_bytes(&dir.join(&label), &label, file_limit).map(|bytes| first(&text::decode_lossy(&bytes)));
        if !matches!(found, Ok(None)) && !git::ignores(dir, &label) {
            findings.extend(found?.map(|found| finding(found, &label)));
        }
    }
    Ok(findings)
}

/// All but links. Of what tools fetch or build, only the files that git tracks.
fn files(dir: &Path) -> Result<Vec<String>> {
    let (mut files, mut entries) = (Vec::new(), WalkDir::new(dir).min_depth(1).sort_by_file_name().into_iter());
    while let Some(entry) = entries.next() {
        let entry = entry.map_err(|error| BadFile::new(".", None, format!("cannot be read: {error}")))?;
        let label = text::label(entry.path(), dir);
        if !entry.file_type().is_dir() {
            files.extend((!entry.path_is_symlink()).then_some(label));
        } else if OF_TOOLS.iter().any(|name| entry.file_name() == *name) || entry.path().join("CACHEDIR.TAG").exists() {
            entries.skip_current_dir();
            let is_a_file = |file: &String| dir.join(file).symlink_metadata().is_ok_and(|found| found.is_file());
            files.extend(git::tracked(dir, &label).into_iter().filter(is_a_file));
        }
    }
    Ok(files)
}

pub fn in_source(source: &str, label: &str) -> Option<Finding> {
    secrets::first_certain(source).map(|found| finding(found, label))
}

fn finding((kind, line): (&str, usize), label: &str) -> Finding {
    SECRET.finding(format!("this line holds what looks like {kind}")).at(label, line)
}
