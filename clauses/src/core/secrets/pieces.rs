//! Text as its reader sees it: the decoded strings of any JSON in it, and the plain text between.

use std::ops::Range;

/// JSON inside a string inside JSON, and so on.
const DEEPEST: usize = 6;

#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    pub text: &'a str,
    /// For a value in JSON: its key, the flag before it in a list, or the `name` beside a `value`.
    pub name: Option<&'a str>,
    /// The name is only that of its list, or the first of a pair.
    pub is_loosely_named: bool,
    /// It is a JSON number, which only a number can replace.
    pub is_number: bool,
}

type Found<T> = Vec<(T, Range<usize>)>;

/// What `find` sees in each piece, with places in `text`, in order. No place cuts an escape or leaves its string.
pub fn search<T>(text: &str, find: &dyn Fn(Piece<'_>) -> Found<T>) -> Found<T> {
    search_at(Piece { text, name: None, is_loosely_named: false, is_number: false }, DEEPEST, find)
}

/// Of places that overlap, the first replacement stands for all. None may need an escape in JSON.
pub fn replace(text: &str, edits: impl IntoIterator<Item = (impl AsRef<str>, Range<usize>)>) -> String {
    let (mut replaced, mut done) = (String::with_capacity(text.len()), 0);
    for (replacement, place) in edits {
        if place.start >= done {
            replaced.extend([&text[done..place.start], replacement.as_ref()]);
        }
        done = done.max(place.end);
    }
    replaced + &text[done..]
}

fn search_at<T>(piece: Piece<'_>, depth: usize, find: &dyn Fn(Piece<'_>) -> Found<T>) -> Found<T> {
    let (text, mut found) = (piece.text, Vec::new());
    let shifted = |found: Found<T>, by| found.into_iter().map(move |(it, at)| (it, at.start + by..at.end + by));
    let plain = |span: Range<usize>| {
        let name = piece.name.filter(|_| span.len() == text.len());
        shifted(find(Piece { text: &text[span.clone()], name, ..piece }), span.start)
    };
    let (mut done, mut next) = (0, 0);
    while let Some(start) = json_start(text, next).filter(|_| depth > 0) {
        let (scalars, end, seen) = read_json(text, start);
        next = seen.max(start + 1);
        if scalars.is_empty() {
            continue;
        }
        if !text[done..start].trim().is_empty() {
            found.extend(plain(done..start));
        }
        for Scalar { span, name, is_loosely_named, is_number } in scalars {
            let (raw, name) = (&text[span.clone()], name.map(|name| &text[name]));
            let piece = Piece { text: raw, name, is_loosely_named, is_number };
            let inside = match raw.contains('\\') {
                true => {
                    let decoded: String = characters(raw).map(|(_, character)| character).collect();
                    in_raw(raw, search_at(Piece { text: &decoded, ..piece }, depth - 1, find))
                }
                false => find(piece),
            };
            found.extend(shifted(inside, span.start));
        }
        (done, next) = (end, next.max(end));
    }
    found.extend(plain(done..text.len()));
    found.sort_by_key(|(_, place)| place.start);
    found
}

/// An object anywhere, a list that is no subscript and no value of a key before it, or a string that starts a line.
fn json_start(text: &str, from: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    (from..bytes.len()).find(|&at| match (bytes[at], at.checked_sub(1).map(|before| bytes[before])) {
        (b'{', _) | (b'[' | b'"', None | Some(b'\n')) => true,
        (b'[', Some(before)) => {
            !before.is_ascii_alphanumeric() && !b"_)]".contains(&before) && !text[..at].ends_with("\": ")
        }
        _ => false,
    })
}

struct Scalar {
    /// Without quotes.
    span: Range<usize>,
    name: Option<Range<usize>>,
    is_loosely_named: bool,
    is_number: bool,
}

/// The strings and named numbers of what reads as JSON from `start`, where that ends, and how far it was read.
///
/// It is lenient, as a line may be cut short, and source code has literals that are nearly JSON.
fn read_json(text: &str, start: usize) -> (Vec<Scalar>, usize, usize) {
    let bytes = text.as_bytes();
    let mut scalars: Vec<Scalar> = Vec::new();
    let (mut at, mut depth) = (start, 0_usize);
    // The name of the next value, what names this object's `value`, and what names this list's items.
    let [mut name, mut label, mut list]: [Option<Range<usize>>; 3] = Default::default();
    let is = |name: &Option<Range<usize>>, endings: &[&str]| {
        name.clone().is_some_and(|name| endings.iter().any(|ending| text[name.clone()].ends_with(ending)))
    };
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'{' => (depth, label, list) = (depth + 1, name.take(), None),
            b'[' => (depth, label, list) = (depth + 1, None, name.take()),
            b'}' | b']' if depth == 1 => return (scalars, at + 1, at + 1),
            b'}' | b']' => (depth, name, label, list) = (depth - 1, None, None, None),
            b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' => {}
            b'"' => {
                let span = at + 1..string_end(bytes, at + 1);
                at = span.end + usize::from(bytes.get(span.end) == Some(&b'"'));
                let after = text[at..].trim_start_matches([' ', '\t', '\r']);
                if depth == 0 {
                    let is_alone = at > span.end && (after.is_empty() || after.starts_with('\n'));
                    scalars.extend(is_alone.then_some(Scalar {
                        span,
                        name: None,
                        is_loosely_named: false,
                        is_number: false,
                    }));
                    return (scalars, at, start);
                }
                let is_key = after.starts_with(':');
                let own = name.take().filter(|_| !is_key);
                if is(&own, &["name", "Name", "key", "Key"]) {
                    label = Some(span.clone());
                }
                name = (is_key || text[span.clone()].starts_with("--")).then(|| span.clone());
                let own = if is(&own, &["value", "Value"]) { label.clone().or(own) } else { own };
                let loose = list.clone().filter(|_| own.is_none() && !is_key);
                if list.is_none() && bytes[span.start - 2] == b'[' {
                    list = Some(span.clone());
                }
                scalars.push(Scalar { span, is_loosely_named: loose.is_some(), name: own.or(loose), is_number: false });
                continue;
            }
            _ => {
                let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-._".contains(byte);
                let span = at..at + bytes[at..].iter().take_while(is_part).count();
                let word = &text[span.clone()];
                let is_number = !byte.is_ascii_alphabetic() && word.parse::<f64>().is_ok();
                if !is_number && !["true", "false", "null"].contains(&word) {
                    // A name whose value is no JSON is plain text, with that value.
                    let end = name.and_then(|_| scalars.pop()).map_or(at, |name| name.span.start - 1);
                    return (scalars, end, at);
                }
                at = span.end;
                let name = name.take();
                scalars.extend((is_number && name.is_some()).then_some(Scalar {
                    span,
                    name,
                    is_loosely_named: false,
                    is_number,
                }));
                continue;
            }
        }
        at += 1;
    }
    (scalars, at, at)
}

/// The closing quote, or else the end of the line.
fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(byte) = bytes.get(at).filter(|byte| !matches!(byte, b'"' | b'\n')) {
        at += if *byte == b'\\' && matches!(bytes.get(at + 1), Some(b'"' | b'\\')) { 2 } else { 1 };
    }
    at
}

/// Each character of a string's inside, with its offset. Half a surrogate pair reads as U+FFFD.
fn characters(raw: &str) -> impl Iterator<Item = (usize, char)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = &raw[at..];
        let first = rest.chars().next()?;
        let escaped = || match rest.as_bytes().get(1)? {
            b'u' => Some((char::from_u32(u32::from_str_radix(rest.get(2..6)?, 16).ok()?).unwrap_or('\u{fffd}'), 6)),
            letter => Some((char::from(b"\"\\/\x08\x0c\n\r\t"[b"\"\\/bfnrt".iter().position(|it| it == letter)?]), 2)),
        };
        let (character, length) = (first == '\\').then(escaped).flatten().unwrap_or((first, first.len_utf8()));
        at += length;
        Some((at - length, character))
    })
}

/// Moves places in a decoded string to the string as it is written.
fn in_raw<T>(raw: &str, mut found: Found<T>) -> Found<T> {
    let mut bounds: Vec<_> = found.iter_mut().flat_map(|(_, place)| [&mut place.start, &mut place.end]).collect();
    bounds.sort();
    let (mut characters, mut decoded) = (characters(raw).peekable(), 0);
    for bound in bounds {
        while let Some((_, character)) = characters.next_if(|_| decoded < *bound) {
            decoded += character.len_utf8();
        }
        *bound = characters.peek().map_or(raw.len(), |(offset, _)| *offset);
    }
    found
}
