//! What a log says of itself: its time, and the CLI's exit code.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex::Regex;
use serde_json::{Map, Value};

const TIME_KEYS: [&str; 7] = ["timestamp", "time", "ts", "written_at", "created_at", "createdAt", "@timestamp"];

/// A date and a time at the start of a line, or behind the few words that a logger puts first.
static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    let stamp =
        r"([0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z|[+-][0-9]{2}:?[0-9]{2})?)";
    let before = r"(?:[^\t{\n]*\t|\[[^\]\n]*\] *|[[:word:].-]+ +\| *|[A-Z]+ +|time(?:stamp)?=)*\[?";
    Regex::new(&format!("^{before}{stamp}")).expect("the pattern is constant")
});

/// Only a line that speaks of the run as a whole, and not of a command within it.
static EXIT: LazyLock<Regex> = LazyLock::new(|| {
    let said = r"(?:exited|completed|finished|failed)(?: with)?(?: exit)?(?: code| status)?:? (-?[0-9]{1,10})\b";
    let noted = r"^(?:\[(?u:[^\]])*\] *)*(?:exit(?:[ _]?(?:code|status))?|rc) *[:=]? *(-?[0-9]{1,10})$";
    Regex::new(&format!("(?i-u){said}|{noted}")).expect("the pattern is constant")
});

/// The last time that a logger or an event gives. One with no offset is in `zone`.
pub fn time(log: &str, stdout: &str, zone: &TimeZone) -> Option<Timestamp> {
    let written = |text: &str| {
        let text = text.replace('/', "-");
        text.parse().ok().or_else(|| zone.to_timestamp(text.parse().ok()?).ok())
    };
    let in_event = |line: &str| {
        let event: Map<String, Value> = serde_json::from_str(line).ok()?;
        TIME_KEYS.iter().find_map(|key| match event.get(*key)? {
            Value::String(text) => written(text),
            number => match number.as_f64()? {
                seconds @ 1e9..1e10 => Timestamp::from_millisecond((seconds * 1e3) as i64).ok(),
                milliseconds @ 1e12..1e13 => Timestamp::from_millisecond(milliseconds as i64).ok(),
                _ => None,
            },
        })
    };
    let in_line = |line: &str| written(&STAMP.captures(line)?[1]).or_else(|| in_event(line));
    let beside_an_event =
        || log.lines().rev().filter(|line| line.contains('{')).find_map(|it| in_line(it).or(in_event(it)));
    stdout.lines().rev().find_map(in_event).or_else(beside_an_event).or_else(|| log.lines().rev().find_map(in_line))
}

/// From the last lines that are no event, where they agree.
pub fn exit_code(stderr: &str) -> Option<i32> {
    let mut codes = stderr.lines().rev().take(3).filter_map(|line| {
        let found = EXIT.captures(line.trim())?;
        found.get(1).or(found.get(2))?.as_str().parse().ok()
    });
    let last = codes.next()?;
    codes.all(|code| code == last).then_some(last)
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    #[test]
    fn the_time_is_an_events_or_a_loggers_and_never_a_reset() {
        let time = |log: &str| super::time(log, log, &TimeZone::get("Asia/Tokyo").unwrap()).map(|it| it.to_string());
        let logs = [
            r#"{"timestamp":"2026-11-01T11:00:00Z"}\n{"timestamp":"2026-11-01T12:00:00Z"}\n{"resetsAt":1793548800}"#,
            r#"{"timestamp":1793534400000}"#,
            "[2026-11-01T12:00:00.000Z] [INFO] {}\n[2026-11-01T13:00:00Z] cleaned up",
            "job\tstep\t2026-11-01T12:00:00.0000000Z text",
            "2026/11/01 21:00:00 text",
            "INFO 2026-11-01 13:00:00,000+01:00 text",
        ];
        for log in logs {
            assert_eq!(time(&log.replace(r"\n", "\n")).as_deref(), Some("2026-11-01T12:00:00Z"), "{log}");
        }
        assert_eq!(time("Your limit will reset at 2026-11-26 04:01:55\n{\"time\":3}"), None);
    }

    #[test]
    fn the_exit_code_is_the_runs_and_not_a_commands() {
        for line in
            ["claude exited with code 173. See", "##[error]Process completed with exit code 173.", "EXIT:173", "rc=173"]
        {
            assert_eq!(super::exit_code(line), Some(173), "{line}");
        }
        for text in ["Push exit code: 0", "exited 1\nexited 0", "exit 1\na\nb\nc"] {
            assert_eq!(super::exit_code(text), None, "{text}");
        }
    }
}
