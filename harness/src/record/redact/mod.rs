//! Replacing secrets, and all that names a person or a machine, before anything is written or shown.

mod addresses;
mod homes;
mod names;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use clausal_clauses::core::secrets::pieces::{self, Piece};
use clausal_clauses::core::secrets::{self, REDACTED};
use regex::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::names::Name;
use crate::launch::{CLAUSAL, HOME, Install};
use crate::sys::{Error, RealPath, Result};

const SHORTEST_SECRET: usize = 8;
/// Of the home folders in one text, whose owners are looked for in all of it.
const MOST_OWNERS: usize = 16;

static ENDS_IN_AN_ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{}$", secrets::escape_pattern())));
static ANY_TEMPORARY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)(?:/private)?/var/folders/\w+/[\w+-]+/T\b"));
static SECRET_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)(?:(?:^|_)(?:API_?KEY|KEY|PASS|AUTH|CREDENTIALS?)|TOKEN|SECRET|PASSW(?:OR)?D)$"));

/// A replacement, and its place.
type Edits<'a> = Vec<(&'a str, Range<usize>)>;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is constant")
}

#[derive(Clone, Default)]
pub struct Redactor {
    /// The values of variables whose names say that they are secret.
    secrets: Vec<String>,
    /// Longest first.
    paths: Vec<(String, String)>,
    names: Vec<Name>,
    /// The CLI's name, which stays even if an account has it too.
    binary: String,
}

impl Redactor {
    pub fn of_this_machine(install: Option<&Install>) -> Self {
        let binary = install.map(|install| install.binary.clone()).unwrap_or_default();
        let variables = std::env::vars_os().filter(|(name, _)| SECRET_NAME.is_match(&name.to_string_lossy()));
        let values = variables.filter_map(|(_, value)| value.into_string().ok());
        let secrets = values.filter(|value| value.len() >= SHORTEST_SECRET).collect();
        let mut redactor = Self { secrets, binary, ..Self::default() };

        let home = std::env::home_dir().unwrap_or_default();
        redactor.hide(&home, HOME);
        redactor.hide(&std::env::temp_dir(), "/tmp");
        redactor.hide(&std::env::current_exe().unwrap_or_default(), CLAUSAL);
        if let Some(install) = install {
            redactor.hide(&install.program, &format!("/usr/bin/{}", install.binary));
            let folders = install.wrapped.iter().chain([install]).map(Install::folder);
            for folder in folders.filter(|folder| !folder.starts_with("/usr") && !folder.starts_with("/bin")) {
                let usual = if folder.ends_with("node_modules") { "node_modules" } else { &install.binary };
                redactor.hide(folder, &format!("/usr/lib/{usual}"));
            }
        }
        let users = ["USER", "USERNAME", "LOGNAME"].into_iter().filter_map(|name| std::env::var(name).ok());
        redactor.names.extend(users.map(Name::User));
        let host = crate::sys::os::host_name();
        let short_host = host.split('.').next().unwrap_or_default().into();
        redactor.names.extend([host, short_host].map(Name::Host));
        redactor
    }

    pub fn withhold(&mut self, secret: &str) {
        self.secrets.push(secret.into());
    }

    /// Shows `path` as `usual`. The first rule for a path stands.
    pub fn hide(&mut self, path: &Path, usual: &str) {
        for path in [path.components().collect(), path.real_path().unwrap_or_default()] {
            if path.parent().is_some() {
                let path = path.to_string_lossy();
                let spellings = [path.to_string(), path.replace('\\', r"\\"), path.replace('\\', "/")];
                self.paths.extend(spellings.map(|spelling| (spelling, usual.into())));
                self.paths.extend(["%2F", "%2f"].map(|slash| (path.replace('/', slash), usual.replace('/', slash))));
                if path.matches(['/', '\\']).count() > 1 {
                    self.paths.push((slug(&path), slug(usual)));
                }
            }
        }
        self.paths.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        self.paths.dedup();
    }

    /// JSON stays JSON, and every byte that is not replaced stays as it was.
    pub fn text(&self, text: &str) -> String {
        let text = edited(text, |piece| {
            let places = self.secrets.iter().flat_map(|secret| places_of(secret, piece.text));
            places.map(|place| (REDACTED, place)).collect()
        });
        let text = secrets::redact(&text);
        let owners = pieces::search(&text, &|piece| {
            homes::owners(piece.text).into_iter().map(|place| (piece.text[place.clone()].to_string(), place)).collect()
        });
        let owners: std::collections::BTreeSet<_> = owners.into_iter().map(|(owner, _)| owner).collect();
        let names = self.names.iter().cloned().chain(owners.into_iter().take(MOST_OWNERS).map(Name::Owner));
        let names: Vec<_> = names.filter(|name| name.identifies(&self.binary)).collect();
        let text = edited(&text, |piece| self.known_paths(piece.text));
        let text = edited(&text, |piece| addresses::find(piece.text));
        edited(&text, |piece| {
            let named = names.iter().flat_map(|name| name.find(piece));
            homes::find(piece.text).into_iter().chain(named).collect()
        })
    }

    /// A copy in which every string is redacted.
    pub fn fields<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<T> {
        let redact = || serde_json::from_str(&self.text(&serde_json::to_string(value)?));
        redact().map_err(|error| Error::Unable(format!("cannot redact a capture's meta: {error}")))
    }

    fn known_paths(&self, text: &str) -> Edits<'_> {
        let mut edits: Edits = ANY_TEMPORARY.find_iter(text).map(|folder| ("/tmp", folder.range())).collect();
        for (path, usual) in &self.paths {
            let is_slug = !path.contains(['/', '\\', '%']);
            let is_whole = |place: &Range<usize>| {
                let after = &text[place.end..];
                starts_a_path(&text[..place.start])
                    && !after.starts_with(is_wordy)
                    && (is_slug || !after.starts_with('-'))
            };
            edits.extend(places_of(path, text).filter(is_whole).map(|place| (usual.as_str(), place)));
        }
        edits
    }
}

fn edited<'a>(text: &str, find: impl Fn(Piece<'_>) -> Edits<'a>) -> String {
    pieces::replace(text, pieces::search(text, &|piece| if piece.is_number { Vec::new() } else { find(piece) }))
}

fn places_of(part: &str, text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(part).map(|(start, part)| start..start + part.len())
}

/// CLIs name a project's folder of sessions so.
fn slug(path: &str) -> String {
    path.replace(|character: char| !character.is_alphanumeric(), "-")
}

fn is_wordy(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether a new word begins after this text.
fn starts_a_word(before: &str) -> bool {
    let last = &before[before.floor_char_boundary(before.len().saturating_sub(32))..];
    !before.ends_with(is_wordy) || ENDS_IN_AN_ESCAPE.is_match(last)
}

/// `/home` begins a path in `-I/home`, and not in `pages/home` or `./home`.
fn starts_a_path(before: &str) -> bool {
    let is_flag =
        matches!(before.as_bytes(), [.., b' ', b'-', letter] | [b'-', letter] if letter.is_ascii_alphabetic());
    let is_relative = before.ends_with(['@', '~', '*']) || before.ends_with('.') && !before.ends_with("...");
    is_flag || starts_a_word(before) && !is_relative
}
