//! Reading the time at which a usage limit ends.
//!
//! Each function gives `None` rather than a guess. All but [`in_message`] read the start of their text, and ignore the rest.

use jiff::civil::{Date, Time, Weekday};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// A time printed without seconds, by a call that took a while, may lie just behind the clock.
const JUST_PASSED: SignedDuration = SignedDuration::from_mins(10);
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The words after which CLIs and APIs give a wait, and those after which they give a time. Some may open a sentence.
const BEFORE_A_WAIT: [&str; 7] =
    ["ry again in ", "ry again after ", "etry in ", "etry after ", "esets in ", "eset in ", "eset after "];
const BEFORE_A_TIME: [&str; 4] = ["ry again at ", "esets ", "will reset ", "regain access on "];

/// The wait or the time that a limit's message names anywhere, as in "Please try again in 20s" or "resets 9pm".
///
/// A wait counts from `now`, and a time on the clock is in `zone` unless it names its own.
pub fn in_message(now: Timestamp, zone: &str, message: &str) -> Option<Timestamp> {
    let behind = |words: &&str| Some(message.rsplit_once(*words)?.1.trim_start_matches('~'));
    let wait = BEFORE_A_WAIT.iter().filter_map(behind).find_map(|text| after(now, text));
    wait.or_else(|| BEFORE_A_TIME.iter().filter_map(behind).find_map(|text| wall_clock(now, zone, text)))
}

/// Seconds since 1970.
pub fn epoch_seconds(seconds: i64) -> Option<Timestamp> {
    Timestamp::from_second(seconds).ok()
}

/// A wait from `now`: `18000s`, `5h0m0s`, `1.5s`, `20ms` or `2 days, 3 hours and 5 minutes`.
pub fn after(now: Timestamp, text: &str) -> Option<Timestamp> {
    let mut words = Words(text);
    let mut total = None;
    while let Some(seconds) = words.attempt(Words::wait) {
        total = Some(total.unwrap_or(0.0) + seconds);
        words.expect("and");
    }
    now.checked_add(SignedDuration::try_from_secs_f64(total?).ok()?).ok()
}

/// The value of a `retry-after` header: seconds from `now`, or an HTTP date.
pub fn retry_after(now: Timestamp, header: &str) -> Option<Timestamp> {
    match header.trim().parse() {
        Ok(seconds) => now.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok(),
        Err(_) => DateTimeParser::new().parse_timestamp(header.trim()).ok(),
    }
}

/// A time on a clock: `10:30 PM`, `22:10`, `Mon 12:00am`, `9pm (Asia/Tokyo)`, `Dec 28th, 2026 9:00 PM` or `2026-12-28 at 21:00 UTC`.
///
/// A zone in brackets wins over `zone`. Without a date or a year, it is the next such time from `now`.
pub fn wall_clock(now: Timestamp, zone: &str, text: &str) -> Option<Timestamp> {
    let mut words = Words(text);
    let weekday = words.attempt(Words::weekday);
    let date = words.attempt(Words::date).or_else(|| words.attempt(Words::iso_date));
    words.expect("at");
    let time = words.time()?;
    let mut ahead = words;
    let zone = match ahead.letters() {
        "UTC" | "GMT" => "UTC",
        // A short name such as CST stands for several zones.
        name if name.len() >= 2 && name.ends_with('T') && name.bytes().all(|it| it.is_ascii_uppercase()) => {
            return None;
        }
        _ => zone,
    };
    let zone = TimeZone::get(words.bracketed().unwrap_or(zone)).ok()?;
    let earliest = now.checked_sub(JUST_PASSED).ok()?;
    let today = zone.to_datetime(earliest).date();
    let candidates = match date {
        Some((month, day, Some(year))) => {
            return zone.to_timestamp(Date::new(year, month, day).ok()?.to_datetime(time)).ok();
        }
        Some((month, day, None)) => [0, 1].map(|years| Date::new(today.year() + years, month, day).ok()),
        None => match weekday {
            Some(day) => [Some(today).filter(|today| today.weekday() == day), today.nth_weekday(1, day).ok()],
            None => [Some(today), today.tomorrow().ok()],
        },
    };
    // When the clocks go back, one wall-clock time is two instants.
    let instants = candidates.into_iter().flatten().flat_map(|date| {
        let local = || zone.to_ambiguous_timestamp(date.to_datetime(time));
        [local().compatible(), local().later()]
    });
    instants.flatten().find(|instant| *instant >= earliest)
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    /// Runs `read`, and consumes nothing if it fails.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(&mut ahead)?;
        *self = ahead;
        Some(value)
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let text = self.0.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        let (taken, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
        self.0 = rest;
        taken
    }

    fn digits(&mut self) -> &'a str {
        self.take(|c| c.is_ascii_digit())
    }

    fn letters(&mut self) -> &'a str {
        self.take(|c| c.is_ascii_alphabetic())
    }

    fn expect(&mut self, word: &str) -> bool {
        self.attempt(|words| words.letters().eq_ignore_ascii_case(word).then_some(())).is_some()
    }

    fn wait(&mut self) -> Option<f64> {
        let amount: f64 = self.take(|c| c.is_ascii_digit() || c == '.').parse().ok()?;
        let unit = match self.letters().to_ascii_lowercase().as_str() {
            "ms" | "millisecond" | "milliseconds" => 0.001,
            "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86_400.0,
            _ => return None,
        };
        Some(amount * unit)
    }

    fn weekday(&mut self) -> Option<Weekday> {
        let name = self.letters().to_ascii_lowercase();
        let (day, _) = (1..).zip(WEEKDAYS).find(|(_, day)| name.len() >= 3 && day.starts_with(&name))?;
        Weekday::from_monday_one_offset(day).ok()
    }

    fn date(&mut self) -> Option<(i8, i8, Option<i16>)> {
        let name = self.letters().to_ascii_lowercase();
        let (month, _) = (1..).zip(MONTHS).find(|(_, month)| name.len() >= 3 && month.starts_with(&name))?;
        let day = self.digits().parse().ok()?;
        let _ordinal = ["st", "nd", "rd", "th"].iter().any(|suffix| self.expect(suffix));
        let year = self.attempt(|words| Some(words.digits()).filter(|year| year.len() == 4)?.parse().ok());
        Some((month, day, year))
    }

    fn iso_date(&mut self) -> Option<(i8, i8, Option<i16>)> {
        let date: Date = self.take(|c| c.is_ascii_digit() || c == '-').parse().ok()?;
        Some((date.month(), date.day(), Some(date.year())))
    }

    fn after_colon(&mut self) -> Option<i8> {
        self.0 = self.0.strip_prefix(':')?;
        self.digits().parse().ok()
    }

    fn time(&mut self) -> Option<Time> {
        let hour: i8 = self.digits().parse().ok()?;
        let minute = self.attempt(Self::after_colon);
        let second = self.attempt(Self::after_colon);
        let half = [("am", 0), ("pm", 12)].into_iter().find(|(word, _)| self.expect(word));
        let hour = match half {
            Some((_, offset)) if (1..=12).contains(&hour) => hour % 12 + offset,
            None if minute.is_some() => hour,
            _ => return None,
        };
        Time::new(hour, minute.unwrap_or(0), second.unwrap_or(0), 0).ok()
    }

    fn bracketed(&self) -> Option<&'a str> {
        let (inside, _) = self.0.trim_start().strip_prefix('(')?.split_once(')')?;
        (!inside.contains(' ')).then_some(inside)
    }
}
