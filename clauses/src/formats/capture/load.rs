//! Reading a folder of captures.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use walkdir::WalkDir;

use super::{Capture, Digests, Format, Meta, Scenario};
use crate::core::text::{self, MIB};
use crate::core::{BadFile, json_spans};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Of one stream.
    pub bytes: u64,
    pub json_depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { bytes: 64 * MIB, json_depth: 128 }
    }
}

/// All sets of one provider.
#[derive(Clone, Debug, Default)]
pub struct Captures {
    /// The folder's name in a finding.
    pub label: String,
    /// Those that could be read, by set and then by name.
    pub all: Vec<Capture>,
    /// One for each that could not.
    pub problems: Vec<BadFile>,
    /// The name and text of each JSON Lines file that is no stream, such as `thread.jsonl`.
    pub side_files: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Meta,
    Stdout(Format),
    Stderr,
}

/// The folder in which a capture waits while it is saved. It stands in for one whose saving was cut off.
pub const UNFINISHED: &str = ".saving";
pub const META_SUFFIX: &str = ".meta.json";
const SUFFIXES: [(&str, Part); 4] = [
    (META_SUFFIX, Part::Meta),
    (".stdout.jsonl", Part::Stdout(Format::JsonLines)),
    (".stdout.txt", Part::Stdout(Format::Text)),
    (".stderr.txt", Part::Stderr),
];

/// The capture that a file of this name belongs to.
pub fn name_of_part(file_name: &str) -> Option<String> {
    part_of(file_name).map(|(name, _)| name)
}

fn part_of(file_name: &str) -> Option<(String, Part)> {
    let lowercase = file_name.to_ascii_lowercase();
    SUFFIXES.iter().find_map(|(suffix, part)| Some((lowercase.strip_suffix(suffix)?.into(), *part)))
}

/// Where each part is to be had, and its name in a finding.
type Parts<Source = PathBuf> = BTreeMap<Part, (Source, String)>;

impl Captures {
    /// Reads `dir` and the sets below it. A missing folder holds no captures.
    pub fn load(dir: &Path, label: &str, limits: Limits) -> Self {
        let mut captures = Self { label: label.into(), ..Self::default() };
        for ((set, name), parts) in captures.find_files(dir, limits) {
            let capture = read(set, &name, &parts, |path, label, limit| text::read(path, label, limit), limits);
            match capture.and_then(|capture| check_lines(&capture, limits.json_depth).map(|()| capture)) {
                Ok(capture) => captures.all.push(capture),
                Err(problem) => captures.problems.push(problem),
            }
        }
        captures
    }

    /// One set of the catalog, from the name and the text of each of its files.
    pub fn built_in<'a>(set: &str, files: impl Iterator<Item = (String, &'a str)>) -> Result<Vec<Capture>, BadFile> {
        let mut found = BTreeMap::<String, Parts<&str>>::new();
        for (label, text) in files {
            if let Some((name, part)) = part_of(label.rsplit('/').next().unwrap_or(&label)) {
                found.entry(name).or_default().insert(part, (text, label));
            }
        }
        let text_of = |text: &&str, _: &str, _| Ok(text.replace("\r\n", "\n"));
        let read = |(name, parts): (&String, _)| read(set.into(), name, parts, text_of, Limits::default());
        found.iter().map(|it| read(it).map(|capture| Capture { is_built_in: true, ..capture })).collect()
    }

    /// Whether [`Self::load`] reads a file of this name.
    pub fn reads(file_name: &str) -> bool {
        file_name.to_ascii_lowercase().ends_with(".jsonl") || part_of(file_name).is_some()
    }

    fn find_files(&mut self, dir: &Path, limits: Limits) -> BTreeMap<(String, String), Parts> {
        let mut found = BTreeMap::<(String, String), Parts>::new();
        let walk = WalkDir::new(dir).min_depth(1).sort_by_file_name().into_iter();
        let is_taken = |name: &str| name == UNFINISHED || !text::is_litter(name);
        for entry in walk.filter_entry(|entry| is_taken(&entry.file_name().to_string_lossy())) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(_) if !dir.exists() => break,
                Err(error) => {
                    self.problems.push(BadFile::new(&self.label, None, format!("cannot be read: {error}")));
                    continue;
                }
            };
            let relative = text::label(entry.path(), dir);
            let (set, file_name) = relative.rsplit_once('/').unwrap_or(("", &relative));
            if !Self::reads(file_name) {
                continue;
            }
            let label = format!("{}/{relative}", self.label);
            // A link could show a file of the checking machine in a report.
            if entry.path_is_symlink() && !leads_inside(entry.path(), dir) {
                self.problems.push(BadFile::new(&label, None, "is a link that leads out of the captures' folder"));
            } else if let Some((name, part)) = part_of(file_name) {
                let parts = found.entry((set.into(), name)).or_default();
                if let Some((_, twin)) = parts.insert(part, (entry.into_path(), label.clone())) {
                    self.problems.push(BadFile::new(&label, None, format!("differs from {twin} only in letter case")));
                }
            } else {
                match text::read(entry.path(), &label, limits.bytes) {
                    Ok(content) => self.side_files.push((label, content)),
                    Err(problem) => self.problems.push(problem),
                }
            }
        }
        let waiting: Vec<_> = found.extract_if(.., |(set, _), _| set.rsplit('/').next() == Some(UNFINISHED)).collect();
        for ((set, name), parts) in waiting.into_iter().filter(|(_, parts)| parts.contains_key(&Part::Meta)) {
            let saved = found.entry((set.rsplit_once('/').unwrap_or_default().0.into(), name)).or_default();
            if !saved.contains_key(&Part::Meta) {
                *saved = parts;
            }
        }
        found
    }

    /// The capture of exactly this name in one set.
    pub fn in_set(&self, set: &str, name: &str) -> Option<&Capture> {
        let found = self.all.binary_search_by_key(&(set, name), |capture| (&capture.set, &capture.name));
        found.ok().map(|index| &self.all[index])
    }

    /// The captures of exactly this name, one for each set that has it.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Capture> {
        self.all.iter().filter(move |capture| capture.name == name)
    }

    pub fn of(&self, scenario: Scenario) -> impl Iterator<Item = &Capture> {
        self.all.iter().filter(move |capture| capture.scenario == Some(scenario))
    }
}

fn leads_inside(link: &Path, dir: &Path) -> bool {
    matches!((link.canonicalize(), dir.canonicalize()), (Ok(target), Ok(dir)) if target.starts_with(&dir))
}

fn read<Source>(
    set: String,
    name: &str,
    parts: &Parts<Source>,
    text_of: impl Fn(&Source, &str, u64) -> Result<String, BadFile>,
    limits: Limits,
) -> Result<Capture, BadFile> {
    let some_file = parts.values().next().map_or(name, |(_, label)| label);
    let lacks = |what: String| BadFile::new(some_file, None, format!("has no {what} beside it"));
    let (meta_path, meta_file) = parts.get(&Part::Meta).ok_or_else(|| lacks(format!("{name}.meta.json")))?;
    let stdout_as = |format| parts.get(&Part::Stdout(format));
    let (format, (stdout_path, stdout_file)) = match (stdout_as(Format::JsonLines), stdout_as(Format::Text)) {
        (Some(file), None) => (Format::JsonLines, file),
        (None, Some(file)) => (Format::Text, file),
        (None, None) => return Err(lacks(format!("{name}.stdout.jsonl or {name}.stdout.txt"))),
        (Some((_, json)), Some((_, plain))) => {
            return Err(BadFile::new(plain, None, format!("stands beside {json}: a capture has one stdout")));
        }
    };
    let meta_source = text_of(meta_path, meta_file, text::SETTINGS_LIMIT)?;
    let meta = Meta::parse(&meta_source, meta_file)?;
    let stderr = parts.get(&Part::Stderr);
    Ok(Capture {
        name: name.into(),
        set,
        is_built_in: false,
        scenario: Scenario::of(name),
        meta,
        meta_source,
        format,
        stdout: text_of(stdout_path, stdout_file, limits.bytes)?,
        stderr: stderr.map(|(path, label)| text_of(path, label, limits.bytes)).transpose()?.unwrap_or_default(),
        meta_file: meta_file.clone(),
        stdout_file: stdout_file.clone(),
        stderr_file: match stderr {
            Some((_, label)) => label.clone(),
            None => format!("{}.stderr.txt", &meta_file[..meta_file.len() - META_SUFFIX.len()]),
        },
    })
}

/// Banners are fine. A broken event is too, if the digest shows that the CLI really printed it so.
fn check_lines(capture: &Capture, most_depth: usize) -> Result<(), BadFile> {
    let mut broken = None;
    for (number, line) in (1..).zip(capture.stdout.lines().map(str::trim_start)) {
        if capture.format == Format::Text || !line.starts_with(['{', '[']) {
            continue;
        }
        match serde_json::from_str::<IgnoredAny>(line) {
            Ok(_) if json_spans::depth(line) > most_depth => {
                let message = format!("is nested more than {most_depth} deep, which is the limit `json_depth`");
                return Err(BadFile::new(&capture.stdout_file, number, message));
            }
            Err(error) if line.starts_with('{') && broken.is_none() => {
                broken = Some(BadFile::new(&capture.stdout_file, number, text::json_line_fault(line, &error)));
            }
            _ => {}
        }
    }
    let is_as_recorded = || capture.meta.sha256.as_ref().is_some_and(|sha256| sha256.fits_stdout(&capture.stdout));
    broken.filter(|_| !is_as_recorded()).map_or(Ok(()), Err)
}

impl Digests {
    pub fn fits_stdout(&self, stdout: &str) -> bool {
        self.stdout.trim().eq_ignore_ascii_case(&crate::core::digest::of_stream(stdout))
    }

    pub fn fits_stderr(&self, stderr: &str) -> bool {
        match &self.stderr {
            Some(stated) => stated.trim().eq_ignore_ascii_case(&crate::core::digest::of_stream(stderr)),
            None => stderr.trim().is_empty(),
        }
    }
}
