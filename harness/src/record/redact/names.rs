//! The name of an account or a machine, where it names that. It may be a word, a model or a folder too.

use std::ops::Range;
use std::sync::LazyLock;

use clausal_clauses::core::secrets::pieces::Piece;
use regex::Regex;

use super::{Edits, is_wordy, pattern, places_of, starts_a_word};
use crate::launch::{HOST, USER};

/// Accounts and hosts of these names identify nobody, and the words mean something else in a CLI's output.
const COMMON_NAMES: &str = "admin again agent app assistant build claude code codex default dev done error false \
    gemini hello home host input item linux local localhost main message model node null output result root runner \
    sandbox server shell success system test text thread tmp tool true ubuntu user work";
const LABELS: &str = "(?i-u:user(?:[ _-]?name)?|log(?:in|name)|owner|author|account|host(?:[ _-]?name)?|machine)";

static LABEL: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{LABELS}$")));
/// A label, a sign-in, `id`, `ls -l`, `uname -a`, a tilde, or the mount of a disk.
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"(?:{LABELS}["']?(?: ?[:=] *["']?| ["'])|(?:in|[Rr]unning) as |[0-9]\(|[rwxst-]{{9}}[.@+]? +[0-9]+ +(?:[^ ]+ +)?|(?:Linux|Darwin) |~|/(?:media|run/media|var/mail)/|-of-)$"#
    ))
});

#[derive(Clone)]
pub enum Name {
    /// The account that runs clausal.
    User(String),
    Host(String),
    /// Of a home folder in the same text.
    Owner(String),
}

impl Name {
    fn word(&self) -> &str {
        let (Self::User(word) | Self::Host(word) | Self::Owner(word)) = self;
        word
    }

    pub fn identifies(&self, binary: &str) -> bool {
        let word = self.word();
        let is_common = COMMON_NAMES.split(' ').chain([binary]).any(|common| common.eq_ignore_ascii_case(word));
        word.len() > 2 && word.contains(char::is_alphabetic) && !is_common
    }

    pub fn find(&self, piece: Piece<'_>) -> Edits<'static> {
        let usual = if matches!(self, Self::Host(_)) { HOST } else { USER };
        places_of(self.word(), piece.text).filter(|place| self.is_named(piece, place)).map(|at| (usual, at)).collect()
    }

    fn is_named(&self, piece: Piece<'_>, place: &Range<usize>) -> bool {
        let (before, after) = (&piece.text[..place.start], &piece.text[place.end..]);
        let goes_on = after.strip_prefix('-').unwrap_or(after).starts_with(is_wordy);
        if !starts_a_word(before) || goes_on {
            return false;
        }
        let is_whole_string = place.len() == piece.text.len();
        if is_whole_string && piece.name.is_none_or(|name| LABEL.is_match(name)) {
            return piece.name.is_some();
        }
        let is_own = !matches!(self, Self::Owner(_));
        // No word of a language has a digit or a sign, and `whoami` prints the name alone.
        let is_no_word = is_own && !self.word().chars().all(char::is_alphabetic) && !before.ends_with('-');
        let is_a_line = is_own && (before.is_empty() || before.ends_with('\n')) && after.starts_with(['\r', '\n']);
        let is_a_login = match self {
            Self::Host(_) => before.ends_with('@'),
            _ => after.strip_prefix('@').is_some_and(|host| host.starts_with(char::is_alphabetic)),
        };
        let lead = &before[before.floor_char_boundary(before.len().saturating_sub(80))..];
        is_no_word || is_a_line || is_a_login || LEAD.is_match(lead)
    }
}
