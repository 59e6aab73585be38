//! Where the parts of a JSON text stand, so that one can change while every other byte stays.

use std::ops::Range;

/// The strings, numbers, words and brackets of valid JSON. Commas, colons and space are left out.
pub fn tokens(json: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = json.as_bytes();
    let is_gap = |byte: &u8| matches!(byte, b',' | b':') || byte.is_ascii_whitespace();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| !is_gap(byte))?;
        let rest = &json[start..];
        end = start
            + match bytes[start] {
                b'{' | b'}' | b'[' | b']' => 1,
                b'"' => string_length(rest),
                _ => rest.bytes().position(|byte| is_gap(&byte) || matches!(byte, b'}' | b']')).unwrap_or(rest.len()),
            };
        Some(start..end)
    })
}

fn string_length(json: &str) -> usize {
    let is_escaped = |quote: usize| json[..quote].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
    let mut quotes = json.match_indices('"').skip(1).map(|(offset, _)| offset);
    quotes.find(|quote| !is_escaped(*quote)).map_or(json.len(), |quote| quote + 1)
}

/// How deep valid JSON is nested.
pub fn depth(json: &str) -> usize {
    let depths = tokens(json).scan(0_usize, |depth, token| {
        match json.as_bytes()[token.start] {
            b'{' | b'[' => *depth += 1,
            b'}' | b']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
