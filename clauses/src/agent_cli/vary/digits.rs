//! Runs of digits: counts, waits and epoch times, in JSON or in prose.

use std::ops::Range;

use jiff::Timestamp;

const DAY: i64 = 86_400;

/// Each run of at most 18 digits, which always fits an `i64`.
pub fn runs(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut end = 0;
    let all = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(move |chunk| {
        end += chunk.len();
        (chunk[0].is_ascii_digit(), end - chunk.len()..end)
    });
    all.filter(|(is_digits, span)| *is_digits && span.len() <= 18).map(|(_, span)| (span.clone(), &text[span]))
}

/// `digits` plus `amount`, no narrower than it was.
pub fn added(digits: &str, amount: i64) -> Option<String> {
    let sum = digits.parse::<i64>().ok()?.checked_add(amount).filter(|sum| *sum >= 0)?;
    let width = if digits.starts_with('0') { digits.len() } else { 0 };
    Some(format!("{sum:0width$}"))
}

/// What moves a time of this many digits: one of its units, or an hour of an epoch time.
pub fn step(digits: &str) -> i64 {
    match digits.len() {
        ..=4 => 1,
        5..=12 => 3_600,
        _ => 3_600_000,
    }
}

/// The time that this run states, if it stands alone and lies from a day before `now` to 400 days after.
pub fn epoch(text: &str, span: &Range<usize>, now: Timestamp) -> Option<Timestamp> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    if text[..span.start].ends_with(is_word) || text[span.end..].starts_with(is_word) {
        return None;
    }
    let number = text[span.clone()].parse().ok()?;
    let time = match span.len() {
        10 => Timestamp::from_second(number).ok()?,
        13 => Timestamp::from_millisecond(number).ok()?,
        _ => return None,
    };
    is_plausible(time, now).then_some(time)
}

/// With each epoch time near `then` moved by so many seconds.
pub fn later(text: &str, then: Timestamp, seconds: i64) -> String {
    let times = runs(text).filter(|(span, _)| epoch(text, span, then).is_some());
    let amount = |run: &str| if run.len() == 10 { seconds } else { seconds * 1000 };
    super::spliced(text, times.filter_map(|(span, run)| Some((span, added(run, amount(run))?))))
}

pub fn is_plausible(time: Timestamp, now: Timestamp) -> bool {
    (-DAY..=400 * DAY).contains(&(time.as_second() - now.as_second()))
}
