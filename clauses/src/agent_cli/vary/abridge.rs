//! A short form of a long stream, so that hundreds of variations do not each cost its whole size.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::spliced;
use crate::core::json_spans;
use crate::formats::capture::NOTICE;

pub const ABRIDGE_ABOVE: usize = 256 << 10;
/// What is kept of the first lines, of the last, and of those between that hold the notice.
const BYTES_PER_PART: usize = 24 << 10;
/// What is kept of each end of a long string.
const BYTES_PER_END: usize = 512;

/// The lines to keep, each with its number in the whole.
pub fn abridged(text: &str) -> BTreeMap<usize, Cow<'_, str>> {
    let count = text.lines().count();
    let forwards = || (1..).zip(text.lines());
    let mut kept = BTreeMap::new();
    keep(&mut kept, forwards());
    keep(&mut kept, (1..=count).rev().zip(text.lines().rev()));
    keep(&mut kept, forwards().filter(|(_, line)| line.contains(NOTICE)));
    kept
}

fn keep<'a>(kept: &mut BTreeMap<usize, Cow<'a, str>>, lines: impl Iterator<Item = (usize, &'a str)>) {
    let mut bytes = 0;
    for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
        let line = kept.remove(&number).unwrap_or_else(|| shortened_line(line));
        if line.len() <= ABRIDGE_ABOVE {
            bytes += line.len();
            kept.insert(number, line);
        }
        if bytes > BYTES_PER_PART {
            break;
        }
    }
}

fn shortened_line(line: &str) -> Cow<'_, str> {
    let is_long = |text: &str| text.len() > 8 * BYTES_PER_END;
    if !is_long(line) {
        return line.into();
    }
    if !json_spans::is_valid(line) {
        return shortened(line).into();
    }
    let long_strings = json_spans::tokens(line).filter(|token| is_long(&line[token.clone()]));
    let edits = long_strings.map(|token| {
        let text: String = serde_json::from_str(&line[token.clone()]).unwrap_or_default();
        (token, json_spans::quoted(&shortened(&text)))
    });
    spliced(line, edits).into()
}

fn shortened(text: &str) -> String {
    let head = &text[..text.floor_char_boundary(BYTES_PER_END)];
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(BYTES_PER_END)).max(head.len())..];
    let is_notice_lost = text.contains(NOTICE) && !head.contains(NOTICE) && !tail.contains(NOTICE);
    [head, if is_notice_lost { NOTICE } else { "" }, tail].concat()
}
