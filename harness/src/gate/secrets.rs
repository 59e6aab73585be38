//! Secrets in the files of a provider's folder, all of which a pull request makes public.

use std::path::Path;

use clausal_clauses::capture::Captures;
use clausal_clauses::finding::Finding;
use clausal_clauses::secrets;
use clausal_clauses::text::{self, BadFile};
use walkdir::{DirEntry, WalkDir};

use super::SECRET;
use crate::error::Result;
use crate::git;

const NEVER_COMMITTED: [&str; 2] = [".git", "node_modules"];

/// A finding for each file that holds one, unless git ignores it or `captures` reads it.
pub fn in_folder(dir: &Path, file_limit: u64) -> Result<Vec<Finding>> {
    let is_taken = |entry: &DirEntry| {
        let is_a_cache = entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
        let is_passed_over = is_a_cache || NEVER_COMMITTED.iter().any(|name| entry.file_name() == *name);
        !is_passed_over || entry.depth() == 0
    };
    let mut findings = Vec::new();
    for entry in WalkDir::new(dir).sort_by_file_name().into_iter().filter_entry(is_taken) {
        let entry = entry.map_err(|error| BadFile::new(".", None, format!("cannot be read: {error}")))?;
        let label = text::label(entry.path(), dir);
        let in_captures = label.starts_with("captures/");
        let is_a_capture = in_captures
            && !label.split('/').any(text::is_litter)
            && Captures::reads(&entry.file_name().to_string_lossy());
        if !entry.file_type().is_file() || is_a_capture {
            continue;
        }
        let found = text::read_bytes(entry.path(), &label, file_limit).map(|bytes| {
            let content = text::decode_lossy(&bytes);
            if in_captures {
                secrets::first(&content).map(|found| finding(found, &label))
            } else {
                in_source(&content, &label)
            }
        });
        if !matches!(found, Ok(None)) && !git::ignores(dir, &label) {
            findings.extend(found?);
        }
    }
    Ok(findings)
}

pub fn in_source(source: &str, label: &str) -> Option<Finding> {
    secrets::first_certain(source).map(|found| finding(found, label))
}

fn finding((kind, line): (&str, usize), label: &str) -> Finding {
    SECRET.finding(format!("this line holds what looks like {kind}")).at(label, line)
}
