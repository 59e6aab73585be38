//! Changing a CLI's output. Places are found by content, and every byte outside them stays as it was.

mod abridge;
pub mod digits;
pub mod noise;
mod place;
pub mod resets;
mod stream;
#[cfg(test)]
mod tests;
mod tool_call;

use std::ops::Range;

pub use abridge::{ABRIDGE_ABOVE, abridged};
pub use place::Place;
pub use stream::{Leaf, Shape, Stream};

/// The text with each span replaced. Of two that overlap, the first is.
pub fn spliced(text: &str, edits: impl IntoIterator<Item = (Range<usize>, String)>) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|(span, _)| span.start);
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for (span, replacement) in edits {
        if span.start >= done {
            result.extend([&text[done..span.start], &replacement]);
            done = span.end;
        }
    }
    result + &text[done..]
}

/// Another id of the same shape: only its last eight letters and digits differ.
pub fn decoy(id: &str) -> String {
    let other = |character| match character {
        '0'..='8' | 'a'..='e' | 'g'..='y' | 'A'..='E' | 'G'..='Y' => char::from(character as u8 + 1),
        '9' => '1',
        'f' => 'a',
        'F' => 'A',
        'z' => 'g',
        'Z' => 'G',
        _ => character,
    };
    let tail = id.rmatch_indices(|character: char| character.is_ascii_alphanumeric()).take(8).last();
    let (head, tail) = id.split_at(tail.map_or(0, |(offset, _)| offset));
    head.chars().chain(tail.chars().map(other)).collect()
}

/// At most `most` of the indices below `count`, evenly spread, with the first and the last.
pub fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let taken = count.min(most);
    (0..taken).map(move |index| index * (count - 1) / (taken - 1).max(1))
}

/// The same length and spacing, with no word or number left.
pub fn scrambled(prose: &str) -> String {
    prose.chars().map(|character| if character.is_alphanumeric() { 'x' } else { character }).collect()
}

/// As a reply would quote it. In plain text, nothing else tells a reply from the CLI's own lines.
pub fn quotation(text: &str) -> String {
    text.lines().map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

/// Whether a string is wording rather than structure.
pub fn is_prose(text: &str) -> bool {
    text.trim().contains(char::is_whitespace)
}
