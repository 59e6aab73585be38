//! The catalog: what clausal itself knows of each CLI. The folder `catalog/` ships inside this crate.

pub mod arguments;
pub mod classes;
mod cli;
pub mod help;
pub mod probes;
mod versions;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use include_dir::{Dir, include_dir};
use serde::Deserialize;

use self::arguments::Arguments;
use self::classes::Classes;
pub use self::cli::{Addition, Cli, Mode, ResetTime, StandIn, Switches, Within};
use self::probes::Probe;
pub use self::versions::VersionRange;
use super::capture::{Capture, Captures, Format, Meta, Scenario, name_of_part};
use crate::core::text;

pub const FOLDER: &str = "catalog";
pub const CLI_FILE: &str = "cli.toml";
const CLASSES_FILE: &str = "classes.toml";
pub const ARGUMENTS_FILE: &str = "arguments.toml";
const IS_TESTED: &str = "a test reads the whole catalog";

static SHIPPED: Dir = include_dir!("$CLAUSAL_CATALOG");

/// Each is read when it is first needed, as a stand-in starts often and needs one.
static UNREAD: LazyLock<Vec<(&str, OnceLock<Cli>)>> =
    LazyLock::new(|| SHIPPED.dirs().filter_map(|dir| Some((dir.path().to_str()?, OnceLock::new()))).collect());

/// Sorted by name.
pub static CLIS: LazyLock<Vec<&Cli>> = LazyLock::new(|| UNREAD.iter().filter_map(|(name, _)| find(name)).collect());

/// `common.toml`: what holds beyond the CLIs that have a folder.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Common {
    pub limit_wordings: Vec<String>,
    pub launchers: String,
    pub all: Switches,
    classes: Classes,
    pub only: std::collections::BTreeMap<String, Switches>,
}

pub static COMMON: LazyLock<Common> =
    LazyLock::new(|| text::parse_toml(file("common.toml").unwrap_or_default(), "common.toml").expect(IS_TESTED));

/// By way of its parents, as `Dir::get_dir` would compare the path with that of every file.
fn dir(path: &Path) -> Option<&'static Dir<'static>> {
    path.iter().try_fold(&SHIPPED, |parent, name| parent.dirs().find(|dir| dir.path().file_name() == Some(name)))
}

/// The text of a file, by its path in the catalog.
pub fn file(path: &str) -> Option<&'static str> {
    let path = Path::new(path);
    dir(path.parent()?)?.files().find(|file| file.path().file_name() == path.file_name())?.contents_utf8()
}

/// Each file in or below a folder, with its path in the catalog.
pub fn files(folder: &str) -> Vec<(String, &'static str)> {
    let mut open: Vec<_> = dir(Path::new(folder)).into_iter().collect();
    let mut found = Vec::new();
    while let Some(dir) = open.pop() {
        open.extend(dir.dirs());
        found.extend(dir.files().filter_map(|it| Some((text::label(it.path(), Path::new("")), it.contents_utf8()?))));
    }
    found
}

/// `Python3.12.exe` is `python`.
pub fn stem(binary: &str) -> String {
    let name = binary.to_ascii_lowercase();
    let name = [".exe", ".cmd", ".bat", ".com"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
    name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.').into()
}

pub fn find(binary: &str) -> Option<&'static Cli> {
    let name = binary.to_ascii_lowercase();
    let name = [".exe", ".cmd"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
    let (_, cli) = UNREAD.iter().find(|(known, _)| *known == name)?;
    let source = file(&format!("{name}/{CLI_FILE}"))?;
    Some(cli.get_or_init(|| Cli::parse(name, source, CLI_FILE).expect(IS_TESTED)))
}

/// [`find`], with a message that lists the CLIs.
pub fn require(name: &str) -> Result<&'static Cli, String> {
    find(name.trim()).ok_or_else(|| {
        let known: Vec<_> = CLIS.iter().map(|cli| cli.name.as_str()).collect();
        format!("the catalog has no CLI {}: it has {}", text::shown(&name), known.join(", "))
    })
}

impl Cli {
    pub fn has_captures(&self, release: &str, mode: &str) -> bool {
        dir(Path::new(&format!("{}/{release}/{mode}", self.name))).is_some()
    }

    pub fn classes(&self) -> Classes {
        let source = file(&format!("{}/{CLASSES_FILE}", self.name)).unwrap_or_default();
        text::parse_toml::<Classes>(source, CLASSES_FILE).expect(IS_TESTED).with(&COMMON.classes)
    }

    pub fn probes(&self, release: &str) -> probes::Probes {
        let source = file(&format!("{}/{release}/{}", self.name, probes::FILE)).unwrap_or("{}");
        text::parse_json(source, probes::FILE).expect(IS_TESTED)
    }

    /// Its refusal of an unknown flag, as a capture. In every mode that is a failure which only stderr explains.
    pub fn refusal(&self, release: &str) -> Option<Capture> {
        let Probe { stdout, stderr, exit_code, .. } = self.probes(release).unknown_flag?;
        let file = format!("{FOLDER}/{}/{release}/{}", self.name, probes::FILE);
        let source = "The CLI refused a flag, as a release does that is older than the flag.";
        Some(Capture {
            name: probes::REFUSAL.into(),
            set: self.set(release),
            is_built_in: true,
            scenario: Some(Scenario::Failure),
            meta: Meta { exit_code, source: Some(source.into()), ..Meta::default() },
            meta_source: String::new(),
            format: Format::Text,
            stdout,
            stderr,
            meta_file: file.clone(),
            stdout_file: file.clone(),
            stderr_file: file,
        })
    }

    /// The newest has no number, so that the name of a case outlives it.
    fn set(&self, release: &str) -> String {
        if release == self.newest() { FOLDER.into() } else { format!("{FOLDER}-{release}") }
    }

    /// Sorted by name. There are none where the release lacks the mode.
    pub fn captures(&self, release: &str, mode: &str) -> Vec<Capture> {
        let files = files(&format!("{}/{release}/{mode}", self.name));
        let files = files.into_iter().map(|(path, text)| (format!("{FOLDER}/{path}"), text));
        Captures::built_in(&self.set(release), files).expect(IS_TESTED)
    }

    /// One capture of a mode, or else of the mode that it is like.
    pub fn capture(&self, release: &str, mode: &Mode, name: &str) -> Option<Capture> {
        [&mode.name].into_iter().chain(&mode.like).find_map(|mode| {
            let parts = ["meta.json", "stdout.jsonl", "stdout.txt", "stderr.txt"];
            let paths = parts.into_iter().map(|part| format!("{}/{release}/{mode}/{name}.{part}", self.name));
            let files = paths.filter_map(|path| Some((format!("{FOLDER}/{path}"), file(&path)?)));
            Captures::built_in(&self.set(release), files).expect(IS_TESTED).pop()
        })
    }

    /// The names of all that [`Self::capture`] finds.
    pub fn scenarios(&self, release: &str, mode: &Mode) -> BTreeSet<String> {
        let files = [&mode.name]
            .into_iter()
            .chain(&mode.like)
            .flat_map(|mode| files(&format!("{}/{release}/{mode}", self.name)));
        files.filter_map(|(path, _)| name_of_part(path.rsplit('/').next()?)).collect()
    }

    /// What a release's help lists, and what `cli.toml` adds.
    pub fn arguments(&self, release: &str) -> Arguments {
        let source = file(&format!("{}/{release}/{ARGUMENTS_FILE}", self.name)).unwrap_or_default();
        Arguments::new(self, text::parse_toml(source, ARGUMENTS_FILE).expect(IS_TESTED))
    }
}
