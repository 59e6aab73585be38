//! Finding credentials in text, and taking them out while every other byte stays.

mod assignments;
mod names;
pub mod pieces;
mod private_keys;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use self::pieces::Piece;

pub const REDACTED: &str = "[redacted]";

/// A terminal's code, as it is or as a string literal spells it.
const COLOUR: &str = r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))[\[(][0-9;:?]*[A-Za-z]";

/// A pattern for what ends in a letter or a digit, and yet is no part of the word after it.
pub fn escape_pattern() -> String {
    format!(r"(?:{COLOUR}|\\[nrt]|(?:\\u[0-9a-fA-F]{{2}}|\\x|%(?:25)?)[0-9a-fA-F]{{2}})")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Secret {
    /// Such as "an API key".
    pub kind: &'static str,
    /// Its shape gives it away, and not only its name. What a person makes up for a test is not certain.
    pub is_certain: bool,
    replacement: &'static str,
}

impl Secret {
    fn new(kind: &'static str, is_certain: bool) -> Self {
        Self { kind, is_certain, replacement: REDACTED }
    }
}

/// Each secret and its place, by where it starts. Places may overlap.
pub fn find(text: &str) -> Vec<(Secret, Range<usize>)> {
    let mut found = pieces::search(text, &|piece: Piece<'_>| {
        let mut found = assignments::find(piece);
        found.extend(shapes::find(piece.text));
        found
    });
    // A key's lines may be spread over many strings.
    found.extend(private_keys::find(text));
    found.sort_by_key(|(secret, place)| (place.start, !secret.is_certain));
    found
}

/// The kind and the line of the first secret in a recording.
pub fn first(text: &str) -> Option<(&'static str, usize)> {
    first_where(text, |_| true)
}

/// The same in what a person wrote, where a made-up password is at home.
pub fn first_certain(text: &str) -> Option<(&'static str, usize)> {
    first_where(text, |secret| secret.is_certain)
}

fn first_where(text: &str, counts: fn(&Secret) -> bool) -> Option<(&'static str, usize)> {
    let (secret, place) = find(text).into_iter().find(|(secret, _)| counts(secret))?;
    Some((secret.kind, crate::core::text::line_at(text, place.start)))
}

/// The text with each secret replaced. JSON stays JSON, also inside a string.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    // Taking one secret out can uncover its neighbour.
    for _ in 0..4 {
        let found = find(&text);
        if found.is_empty() {
            break;
        }
        text = pieces::replace(&text, found.into_iter().map(|(secret, place)| (secret.replacement, place))).into();
    }
    text
}
