//! Moving a recording's times, so that a reset lies as far ahead of now as it lay ahead then.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::digits;
use crate::formats::capture::Meta;
use crate::formats::catalog::{ResetTime, Within};

/// `now` is in the zone in which the CLI would word the time.
pub fn moved(text: &str, meta: &Meta, wordings: &[ResetTime], now: &ZonedDateTime) -> String {
    // By whole minutes, as a CLI prints no seconds.
    let seconds = (now.timestamp().as_second() - meta.captured_at.as_second() + 30).div_euclid(60) * 60;
    let text = digits::later(text, meta.captured_at, seconds);
    let zone = meta.time_zone.as_deref().and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC);
    let reworded = || {
        let reset = meta.expect.resets_at??;
        let old = worded(reset, &meta.captured_at.to_zoned_datetime(zone), wordings)?;
        let new = worded(reset.checked_add(SignedDuration::from_secs(seconds)).ok()?, now, wordings)?;
        Some(text.replace(&old, &new))
    };
    reworded().unwrap_or(text)
}

fn worded(time: Timestamp, now: &ZonedDateTime, wordings: &[ResetTime]) -> Option<String> {
    let time = time.to_zoned_datetime(now.time_zone().clone());
    let wording = wordings.iter().find(|wording| match wording.within {
        Some(Within::Today) => time.date() == now.date(),
        Some(Within::TwentyFourHours) => time.duration_since(now).as_secs() <= 86_400,
        Some(Within::ThisYear) => time.year() == now.year(),
        None => true,
    })?;
    let ending = match time.day() {
        1 | 21 | 31 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    };
    let format = wording.format.replace("{th}", ending).replace("{:mm}", if time.minute() == 0 { "" } else { ":%M" });
    jiff::fmt::strtime::format(format, &time).ok()
}
