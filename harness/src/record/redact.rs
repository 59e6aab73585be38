//! Replacing secrets, and all that names a person or a machine, before anything is written or shown.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use clausal_clauses::secrets::{self, REDACTED};
use regex::{Captures, Regex};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::confine::{CLAUSAL, HOME, HOST, USER};
use super::install::Install;
use crate::error::{Error, Result};

const ADDRESS: &str = "user@example.com";
const SHORTEST_SECRET: usize = 8;
/// Accounts and hosts of these names identify nobody, and the words mean something else in a CLI's output.
const COMMON_NAMES: &str = "admin again agent app assistant build code default dev done error false hello home host \
    input item linux local localhost main message model node null output result root runner sandbox server shell \
    success system test text thread tmp tool true ubuntu user work";

static EMAIL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?-u)({})?[\w.+-]+@(?:[\w-]+\.)+[A-Za-z]{{2,}}\b", secrets::escape_pattern())));
static ENDS_IN_AN_ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?-u){}$", secrets::escape_pattern())));
/// Also those of other machines, as in a log or an older capture.
static ANY_HOME: LazyLock<Regex> = LazyLock::new(|| {
    let home = r"(?:/home/|(?:[A-Za-z]:)?/Users/)([\w.-]*\w)|[A-Za-z]:\\+Users\\+(?:([\w. -]+)\\|([\w.-]*\w))";
    // The regex crate is built without its Unicode tables, and names have letters of all scripts.
    pattern(&home.replace(r"\w", r"[[:word:]\u{c0}-\u{1fff}\u{3040}-\u{d7ff}]"))
});
static ANY_TEMPORARY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)(?:/private)?/var/folders/\w+/[\w+-]+/T\b"));
static SECRET_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is constant")
}

#[derive(Clone, Default)]
pub struct Redactor {
    /// The values of variables whose names say that they are secret.
    secrets: Vec<String>,
    /// Longest first.
    paths: Vec<(String, String)>,
    names: Vec<(String, &'static str)>,
    /// The CLI's name, which stays even if an account has it too.
    binary: String,
}

impl Redactor {
    pub fn of_this_machine(install: Option<&Install>) -> Self {
        let binary = install.map(|install| install.binary.clone()).unwrap_or_default();
        let variables = std::env::vars_os().filter(|(name, _)| SECRET_NAME.is_match(&name.to_string_lossy()));
        let values = variables.filter_map(|(_, value)| value.into_string().ok());
        let secrets = values.filter(|value| value.len() >= SHORTEST_SECRET).flat_map(|value| spellings(&value));
        let mut redactor = Self { secrets: secrets.collect(), binary, ..Self::default() };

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
        redactor.names.extend(users.map(|name| (name, USER)));
        let host = crate::os::host_name();
        let short_host = host.split('.').next().unwrap_or_default().into();
        redactor.names.extend([(host, HOST), (short_host, HOST)]);
        redactor
    }

    pub fn withhold(&mut self, secret: &str) {
        self.secrets.extend(spellings(secret));
    }

    /// Shows `path` as `usual`. The first rule for a path stands.
    pub fn hide(&mut self, path: &Path, usual: &str) {
        for path in [path.components().collect(), path.canonicalize().unwrap_or_default()] {
            if path.parent().is_some() {
                let path = path.to_string_lossy();
                self.paths.extend(spellings(&path).into_iter().map(|spelling| (spelling, usual.into())));
                if path.matches(['/', '\\']).count() > 1 {
                    self.paths.push((slug(&path), slug(usual)));
                }
            }
        }
        self.paths.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
    }

    pub fn text(&self, text: &str) -> String {
        let mut text = secrets::redact(text).into_owned();
        for secret in &self.secrets {
            text = text.replace(secret, REDACTED);
        }
        let owners: BTreeSet<String> = ANY_HOME.captures_iter(&text).map(|home| owner(&home).into()).collect();
        for (path, usual) in &self.paths {
            let is_slug = !path.contains(['/', '\\']);
            text = replace_whole(&text, path, usual, |next| is_slug || !next.starts_with('-'));
        }
        text = ANY_TEMPORARY.replace_all(&text, "/tmp").into_owned();
        text = ANY_HOME.replace_all(&text, anonymous_home).into_owned();
        text = EMAIL.replace_all(&text, format!("${{1}}{ADDRESS}")).into_owned();
        let owners = owners.into_iter().take(16).map(|name| (name, USER));
        for (name, usual) in self.names.iter().cloned().chain(owners).filter(|(name, _)| self.identifies(name)) {
            text = replace_whole(&text, &name, usual, |next| !next.starts_with("\":"));
        }
        text
    }

    /// A copy in which every string is redacted.
    pub fn fields<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<T> {
        let redact = || serde_json::from_value(self.strings(serde_json::to_value(value)?));
        redact().map_err(|error| Error::Unable(format!("cannot redact a capture's meta: {error}")))
    }

    fn strings(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(&text).into(),
            Value::Array(values) => values.into_iter().map(|value| self.strings(value)).collect(),
            Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, self.strings(value))).collect(),
            other => other,
        }
    }

    fn identifies(&self, name: &str) -> bool {
        let is_common = COMMON_NAMES.split(' ').chain([&*self.binary]).any(|word| word.eq_ignore_ascii_case(name));
        name.len() > 2 && name.contains(char::is_alphabetic) && !is_common
    }
}

fn owner<'a>(home: &Captures<'a>) -> &'a str {
    home.iter().skip(1).flatten().next().map_or("", |name| name.as_str())
}

fn anonymous_home(home: &Captures) -> String {
    let (before, after) = home[0].rsplit_once(owner(home)).unwrap_or_default();
    format!("{before}{USER}{after}")
}

/// As it is, inside a JSON string, inside one within another, and with forward slashes.
fn spellings(text: &str) -> BTreeSet<String> {
    let escaped = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    [text.into(), escaped(text), escaped(&escaped(text)), text.replace('\\', "/")].into()
}

/// CLIs name a project's folder of sessions so.
fn slug(path: &str) -> String {
    path.replace(|character: char| !character.is_alphanumeric(), "-")
}

/// Replaces `old` where it is no part of a longer word, and where `fits` takes the text after it.
fn replace_whole(text: &str, old: &str, new: &str, fits: impl Fn(&str) -> bool) -> String {
    let is_wordy = |character: char| character.is_alphanumeric() || character == '_';
    let mut replaced = String::with_capacity(text.len());
    let mut done = 0;
    for (start, _) in text.match_indices(old) {
        let (before, after) = (&text[..start], &text[start + old.len()..]);
        let starts_a_word = !before.ends_with(is_wordy) || ENDS_IN_AN_ESCAPE.is_match(before);
        if starts_a_word && !after.starts_with(is_wordy) && fits(after) {
            replaced.extend([&text[done..start], new]);
            done = start + old.len();
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn redactor() -> Redactor {
        let names = vec![("login7".into(), USER), ("text".into(), USER), ("box-12".into(), HOST)];
        let mut redactor = Redactor { secrets: vec!["plainpassphrase".into()], names, ..Redactor::default() };
        redactor.hide(Path::new("/srv/login7"), HOME);
        redactor.hide(Path::new("/srv/login7/tools/node_modules/"), "/usr/lib/node_modules");
        redactor
    }

    #[test]
    fn replaces_what_names_a_person_or_a_machine() {
        let cases = [
            ("in /srv/login7/a, /srv/login7.", "in /home/user/a, /home/user."),
            ("file:///srv/login7/tools/node_modules/x.js", "file:///usr/lib/node_modules/x.js"),
            ("projects/-srv-login7-app", "projects/-home-user-app"),
            (r"\nlogin7 on box-12", r"\nuser on host"),
            (r"to\nfirst.last+x@mail.example.org.", r"to\nuser@example.com."),
            ("\x1b[1mbob@corp.example\x1b[0m", "\x1b[1muser@example.com\x1b[0m"),
            (r"\u001b[1mlogin7 \u001b[2m/srv/login7 on%3Dbox-12", r"\u001b[1muser \u001b[2m/home/user on%3Dhost"),
            ("key plainpassphrase", "key [redacted]"),
            ("/Users/login8/x -Users-login8-x", "/Users/user/x -Users-user-x"),
            (r#""C:\\Users\\Login Nine\\x""#, r#""C:\\Users\\user\\x""#),
            ("/var/folders/ab/c1_d2/T/x", "/tmp/x"),
        ];
        for (text, redacted) in cases {
            assert_eq!(redactor().text(text), redacted);
            assert_eq!(redactor().text(redacted), redacted);
        }
    }

    #[test]
    fn leaves_what_only_looks_alike() {
        for text in [r#"{"type":"text","login7":1}"#, "/srv/login70", "login7_count", "@scope/cli@1.2.3", "x@builtin"] {
            assert_eq!(redactor().text(text), text);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]
        #[test]
        fn json_stays_json(text in r#"(/srv/login7|C:\\Users\\a b|a@b\.org|login7|[\\"\n\x01 n/]){0,10}"#) {
            let redacted = redactor().text(&json!({"text": text}).to_string());
            prop_assert!(serde_json::from_str::<Value>(&redacted).is_ok(), "{redacted}");
        }
    }
}
