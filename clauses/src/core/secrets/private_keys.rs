//! The body of a private key, whatever stands around its lines: numbers, grep's file names, a diff's signs, or JSON.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{COLOUR, Secret, values};
use crate::core::json_spans;

/// The most that stands between two lines of one key: an event's other fields, or a PGP block's comments.
const WIDEST_GAP: usize = 1000;
const SHORTEST_FULL_LINE: usize = 40;

/// A header, a footer, or how the encoding of an RSA, PKCS #8, EC, Ed25519 or OpenSSH key begins.
static MARK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:BEGIN|END) [A-Z0-9 ]{0,24}(?:PRIVATE|SECRET) KEY|Private-Lines:|",
        r"MII.{3}IBA(?:AK[BC]|DANBgkq)|MHcCAQEEI|MIGHAgEAMBMG|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE"
    ))
});
/// Base64 as JSON may spell it, or an escape, whose letters belong to no line.
static RUN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"((?:[A-Za-z0-9+/=]|\\+(?:/|u00(?:2[bBfF]|3[dD])))+)|\\*{COLOUR}|\\+(?:u[0-9a-fA-F]{{4}}|[a-z])?"
    ))
});

fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).unicode(false).build().expect("the pattern is constant")
}

pub fn find(text: &str) -> Vec<(Secret, Range<usize>)> {
    let marks: Vec<_> = MARK.find_iter(text.as_bytes()).map(|mark| mark.start()).collect();
    let is_footer = |mark: usize| text[mark..].starts_with("END");
    let starts = [None].into_iter().chain(marks.iter().copied().map(Some));
    let ends = marks.iter().copied().map(Some).chain([None]);
    let lines = starts.zip(ends).flat_map(|(start, end)| {
        let span = start.unwrap_or(0)..end.unwrap_or(text.len());
        body(text, span, start.is_some_and(|mark| !is_footer(mark)), end.is_some_and(is_footer))
    });
    lines.map(|line| (Secret::new("a private key", true), line)).collect()
}

/// The lines of base64 that follow a header, or that lead up to a footer, as `tail` shows them.
fn body(text: &str, span: Range<usize>, has_header: bool, has_footer: bool) -> Vec<Range<usize>> {
    let (mut lines, mut end) = (Vec::new(), span.start);
    // Where the lines begin that only a footer can vouch for.
    let mut detached = (!has_header).then_some(0);
    let runs = RUN.captures_iter(&text.as_bytes()[span.clone()]).take_while(|_| has_header || has_footer);
    for run in runs.filter_map(|groups| groups.get(1)) {
        let place = span.start + run.start()..span.start + run.end();
        let is_near = place.start - end <= WIDEST_GAP;
        if !is_near && !has_footer {
            break;
        }
        if is_full_line(&text[place.clone()]) {
            if !is_near {
                lines.truncate(*detached.get_or_insert(lines.len()));
            }
            end = place.end;
            lines.push(place);
        } else if is_near && !lines.is_empty() && is_last_line(text, end, place.clone(), has_footer) {
            lines.push(place);
        }
    }
    if let Some(first) = detached.filter(|_| span.end - end > WIDEST_GAP) {
        lines.truncate(first);
    }
    lines
}

fn is_full_line(run: &str) -> bool {
    let has_both_cases = run.contains(char::is_uppercase) && run.contains(char::is_lowercase);
    run.len() >= SHORTEST_FULL_LINE && has_both_cases && (values::is_scrambled(run) || run.contains("AAAA"))
}

/// The short line at a key's end, or a PGP block's checksum. `full_line` is where the line before it ends.
fn is_last_line(text: &str, full_line: usize, place: Range<usize>, has_footer: bool) -> bool {
    let (gap, run, after) = (&text[full_line..place.start], &text[place.clone()], &text[place.end..]);
    (has_footer || run.ends_with('='))
        && run.len() >= 4
        && (after.is_empty() || after.starts_with(['\\', '"', '\'', '\r', '\n', ' ', '$', '^']))
        && !json_spans::is_valid(run)
        && !after.trim_start_matches(['\\', '"', ' ']).starts_with(':')
        && !gap.contains(['{', '}'])
        && !gap.contains("\":")
}
