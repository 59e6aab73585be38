//! `provider.lock`: the digest of a crate's sources, and of what each toolchain builds from them.

use std::collections::BTreeMap;
use std::path::Path;

use clausal_clauses::core::{BadFile, digest, text};
use serde::{Deserialize, Serialize};

use super::stage::Package;
use super::toolchain::Toolchain;
use crate::sys::Result;
use crate::sys::files::write_atomically;

pub const FILE: &str = "provider.lock";
const FORMAT: u32 = 1;
const HEADING: &str =
    "# Written by `clausal build`. On a merge conflict under [built], keep the lines of both sides.\n";

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    format: u32,
    pub source: String,
    /// One line for each key, so that two platforms never write the same one.
    #[serde(default)]
    pub built: BTreeMap<String, String>,
    #[serde(skip)]
    pub text: String,
}

impl Lock {
    pub fn read(dir: &Path) -> std::result::Result<Option<Self>, BadFile> {
        let path = dir.join(FILE);
        path.exists().then(|| Self::parse(text::read(&path, FILE, text::SETTINGS_LIMIT)?)).transpose()
    }

    pub fn parse(text: String) -> std::result::Result<Self, BadFile> {
        let bad = |needle: &str, message: &str| BadFile::new(FILE, text::line_of(&text, needle), message);
        if text.contains("<<<<<<<") {
            return Err(bad("<<<<<<<", "holds a merge conflict: run `clausal build`"));
        }
        let mut lock: Self = text::parse_toml(&text, FILE)?;
        if lock.format != FORMAT {
            return Err(bad("format", &format!("has format {}, which needs another release of clausal", lock.format)));
        }
        lock.built.values_mut().chain([&mut lock.source]).for_each(|digest| digest.make_ascii_lowercase());
        Ok(Self { text, ..lock })
    }

    /// Records a build, beside those of other toolchains from the same inputs. False if that changed nothing.
    pub fn update(dir: &Path, package: &Package, built: &[u8]) -> Result<bool> {
        let (mut entries, before) = match Self::read(dir) {
            Ok(Some(lock)) => (lock.built, lock.text),
            Ok(None) => Default::default(),
            Err(problem) if problem.message.contains("another release") => return Err(problem.into()),
            Err(_) => (salvage(dir), String::new()),
        };
        entries.retain(|key, _| key.ends_with(&inputs(package)));
        entries.extend(key(package)?.map(|key| (key, digest::of_bytes(built))));
        let lock = Self { format: FORMAT, source: package.sources.digest(), built: entries, text: String::new() };
        let after = format!("{HEADING}{}", toml::to_string(&lock).expect("a lock is valid TOML"));
        if after != before {
            write_atomically(&dir.join(FILE), &after)?;
        }
        Ok(after != before)
    }
}

/// The entries of a lock that a merge has broken, so that mending it loses no other platform's.
fn salvage(dir: &Path) -> BTreeMap<String, String> {
    let text = text::read(&dir.join(FILE), FILE, text::SETTINGS_LIMIT).unwrap_or_default();
    text.lines().filter_map(|line| toml::from_str::<BTreeMap<String, String>>(line).ok()).flatten().collect()
}

/// All that decides the built bytes. None for a crate whose dependencies no lockfile pins.
pub fn key(package: &Package) -> Result<Option<String>> {
    let rust = Toolchain::find()?;
    let (release, host) = (rust.field("release"), rust.field("host"));
    let key = || format!("rustc {release} {host}, tools {}, {}", &rust.digest_with_linker()[..12], inputs(package));
    Ok(package.lock_flag().map(|_| key()))
}

/// The sources, the kit, the lockfile and the profile.
fn inputs(package: &Package) -> String {
    format!("inputs {}", &digest::of_parts([&package.sources.digest(), Package::harness_digest()])[..12])
}
