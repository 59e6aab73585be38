//! The API's errors, and the reset times in them.

use clausal_clauses::formats::capture::Scenario;
use jiff::Timestamp;
use regex::Regex;

use crate::record::model::HttpError;
use crate::record::scripted_env::ScriptedEnv;
use crate::registry::record_config::{Table, template};

const USUAL_RESET_HOURS: u16 = 5;

/// The answers of `[errors.NAME]` in order, or else one with `status`. The last one stays.
pub fn answers(env: &ScriptedEnv, name: Option<&str>, status: Option<u16>) -> Vec<HttpError> {
    let usual_status = status.unwrap_or(if name.and_then(Scenario::of) == Some(Scenario::Failure) { 401 } else { 429 });
    let Some(table) = name.and_then(|name| env.record_config().error(name)) else {
        return vec![HttpError { status: usual_status, ..HttpError::default() }];
    };
    let fill = |headers: &Table| -> Vec<_> {
        headers.iter().map(|(header, value)| (header.clone(), env.fill(value))).collect()
    };
    let mut texts = table.headers.values().chain(&table.body).map(|text| text.get_ref());
    let names_a_time = texts.any(|text| template::uses(text, "reset") || template::uses(text, "reset_in"));
    let hours = table.reset_hours.map_or(USUAL_RESET_HOURS, u16::from);
    // A whole minute, which any CLI can print. Never a whole number of hours ahead, which a provider might guess.
    let reset = (Timestamp::now().as_second() / 60 + i64::from(hours) * 60 - 23) * 60;
    let lasting = HttpError {
        status: table.status.as_ref().map_or(usual_status, |status| *status.get_ref()),
        headers: fill(&table.headers),
        body: table.body.as_ref().map(|body| env.fill(body)),
        reset: Timestamp::from_second(reset).ok().filter(|_| names_a_time),
    };
    let early = table.first.iter().flat_map(|first| {
        let headers = [lasting.headers.clone(), fill(&first.headers)].concat();
        vec![HttpError { headers, ..lasting.clone() }; first.times.into()]
    });
    early.chain([lasting.clone()]).collect()
}

/// Whether the output gives the time to the minute: as an epoch, a wait or a time on the clock.
pub fn shows(output: &str, reset: Timestamp, now: Timestamp, zone: &str) -> bool {
    let (epoch, wait) = (reset.as_second(), reset.as_second() - now.as_second());
    let numbers = Regex::new(r"(?-u)\b([0-9]{4,13})(?:m?s)?\b").expect("the pattern is constant");
    let mut numbers = numbers.captures_iter(output).filter_map(|found| found[1].parse::<i64>().ok());
    let is_near = |seconds: i64| [epoch, wait].iter().any(|wanted| (seconds - wanted).abs() <= 60);
    let clocks = ["UTC", zone].into_iter().filter_map(|zone| reset.in_tz(zone).ok()).map(|time| {
        let minute = if time.minute() == 0 { "(:00| ?[ap]m)".into() } else { format!(":{:02}", time.minute()) };
        format!("0?({}|{}){minute}", time.hour(), (time.hour() + 11) % 12 + 1)
    });
    let waits =
        [0, 1].map(|more| wait / 60 + more).map(|all| format!("{all} ?m|{} ?h[a-z, ]*{} ?m", all / 60, all % 60));
    let spellings = format!("(?i-u)(^|[ T~(])({})", clocks.chain(waits).collect::<Vec<_>>().join("|"));
    numbers.any(|number| is_near(number) || is_near(number / 1000))
        || Regex::new(&spellings).is_ok_and(|spellings| spellings.is_match(output))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_time_counts_as_shown_only_to_the_minute() {
        let (now, reset) = ("2026-11-01T11:23:10Z".parse().unwrap(), "2026-11-01T16:00:00Z".parse().unwrap());
        let shows = |output| super::shows(output, reset, now, "Asia/Kolkata");
        let shown = ["at 4pm", "at 9:30 PM", "2026-11-01T16:00:00Z", ":1793548800}", "\"16610\"", "in 16610s"];
        for output in
            shown.into_iter().chain(["16610000 ms", "in ~277 min", "in 4h36m50s", "in 4 hours and 37 minutes"])
        {
            assert!(shows(output), "{output}");
        }
        for output in ["429 Too Many Requests", "in 5 hours", "2026-11-01T11:16:00Z", "id a16610b", "1793532190000"] {
            assert!(!shows(output), "{output}");
        }
    }
}
