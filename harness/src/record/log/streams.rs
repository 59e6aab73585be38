//! Taking a log apart into the CLI's events and everything else.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use clausal_clauses::core::json_spans;
use regex::Regex;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::record::store::is_event;

/// What Windows PowerShell puts around the first line that a program writes to stderr.
static ERROR_RECORD: LazyLock<Regex> = LazyLock::new(|| {
    let record = r"(?m)^[[:word:].-]+ : (?<message>(?:.*\n){1,40}?)(?:.*:[0-9]+ [^ \n]+:[0-9]+\n(?:\+ .*\n)+)? +\+ CategoryInfo.*\n(?:.*\n){0,8}? +\+ FullyQualifiedErrorId *: NativeCommandError.*(?:\n *$)?\n?";
    Regex::new(record).expect("the pattern is constant")
});

/// What a logger puts before each line: times, levels, tags in brackets, and the names of jobs and streams.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let parts = [
        r"(?:[^\t{\n]{1,80}\t){1,2}[0-9]{4}-[^ \n]+",
        r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ][0-9:.,]+(?:Z|[+-][0-9:]{2,5})?",
        r"(?:[A-Z][a-z]{2} +[0-9]{1,2} )?[0-9]{1,2}:[0-9]{2}:[0-9]{2}[0-9.,]*",
        r"\[[^\]{\n]{1,80}\]:?",
        r"(?:[[:word:].-]+ )?[[:word:].-]+\[[0-9]+\]:",
        r"[[:word:].-]+ +\|",
        r"(?i-u:trace|debug|info|notice|warn|warning|stdout|stderr|out)(?::[[:word:].]+:|:|>| [FP])?",
        r"[[:word:].]+ -",
        r"[->|]",
    ];
    let part = format!("(?:{})", parts.join("|"));
    Regex::new(&format!(r"^{part}(?: +{part})*(?: |$)")).expect("the pattern is constant")
});

/// The keys by which CLIs name an event's kind.
const KIND_KEYS: [&str; 4] = ["type", "event", "role", "kind"];

/// The events that the CLI is known to print: the keys of each kind.
#[derive(Default)]
pub struct KnownEvents(BTreeMap<String, BTreeSet<String>>);

impl KnownEvents {
    pub fn learn(&mut self, stdout: &str) {
        for event in stdout.lines().filter_map(|line| serde_json::from_str::<Map<String, Value>>(line).ok()) {
            self.0.entry(kind_of(&event).unwrap_or_default().into()).or_default().extend(event.keys().cloned());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An API's error that a line of stderr quotes may have a known type, but has other keys.
    fn holds(&self, event: &Map<String, Value>) -> bool {
        let keys = self.0.get(kind_of(event).unwrap_or_default());
        let others = || event.keys().filter(|key| !KIND_KEYS.contains(&key.as_str()));
        keys.is_some_and(|keys| others().filter(|key| keys.contains(*key)).count() * 2 >= others().count())
            && !(kind_of(event) == Some("error") && others().all(|key| ["error", "request_id"].contains(&key.as_str())))
    }
}

fn kind_of(event: &Map<String, Value>) -> Option<&str> {
    KIND_KEYS.iter().find_map(|key| event.get(*key)?.as_str())
}

/// Stdout and stderr. Of a CLI that prints events, all else was stderr; of another, nothing tells them apart.
pub fn split(log: &str, known: &KnownEvents) -> (String, String) {
    let log = ERROR_RECORD.replace_all(log, "$message");
    let text = without_wrappers(&log, known);
    let (mut stdout, mut stderr, mut has_whole_lines) = (String::new(), String::new(), false);
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let line = rest.split('\n').next().unwrap_or(rest);
        let Some((before, event)) = event_from(rest, line.len(), known) else {
            // An event that was cut short is still stdout.
            let stream = if line.starts_with("{\"") { &mut stdout } else { &mut stderr };
            stream.extend([line, "\n"].into_iter().filter(|_| !line.trim().is_empty()));
            rest = rest.get(line.len() + 1..).unwrap_or_default();
            continue;
        };
        has_whole_lines |= !event.contains('\n');
        stderr.extend([before.trim_end(), "\n"].into_iter().filter(|_| !before.trim().is_empty()));
        stdout.extend([on_one_line(event).as_str(), "\n"]);
        rest = &rest[before.len() + event.len()..];
    }
    // One indented object alone may be just what the CLI prints.
    if known.is_empty() && !has_whole_lines && stdout.lines().count() < 2 {
        (log.into(), String::new())
    } else {
        (stdout, stderr)
    }
}

/// Each line without a logger's prefix, and without colour codes where it is no event.
fn without_wrappers(log: &str, known: &KnownEvents) -> String {
    let mut text = String::new();
    // A spinner on stderr ends in no newline, and neither does a colour code.
    for line in log.split(['\n', '\r']).map(str::trim_end).filter(|line| !line.is_empty()) {
        let plain = if is_event(line) { line.into() } else { anstream::adapter::strip_str(line).to_string() };
        let bare = &plain[PREFIX.find(&plain).map_or(0, |prefix| prefix.end())..];
        let is_json = bare.trim_start().starts_with(['{', '}', '[', ']', '"']) || bare.starts_with("  ");
        match logged_chunk(bare, known) {
            Some(chunk) => text += &chunk,
            None => text.extend([
                if is_json {
                    bare
                } else if plain.contains("{\"") {
                    &plain
                } else {
                    line
                },
                "\n",
            ]),
        }
    }
    text
}

/// What a logger that writes JSON kept of a stream. An event may go on in its next chunk.
fn logged_chunk(line: &str, known: &KnownEvents) -> Option<String> {
    let record = serde_json::from_str::<Map<String, Value>>(line).ok().filter(|record| !known.holds(record))?;
    let text = |key: &str| record.get(key)?.as_str();
    let chunk = ["chunk", "log"].into_iter().find_map(text).filter(|_| record.contains_key("stream"));
    let logged_event =
        || ["line", "msg", "message", "MESSAGE", "data"].into_iter().filter_map(text).find(|it| is_event(it));
    let is_a_logger = kind_of(&record).is_none() || record.contains_key("stream");
    chunk.map(String::from).or_else(|| logged_event().filter(|_| is_a_logger).map(|event| format!("{event}\n")))
}

/// The first event that begins within `line_length` bytes, and what stands before it.
fn event_from<'a>(text: &'a str, line_length: usize, known: &KnownEvents) -> Option<(&'a str, &'a str)> {
    let mut from = 0;
    while let Some(start) = text.get(from..line_length)?.find('{').map(|at| from + at) {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
        if let Err(error) = values.next()? {
            // What was read before the fault is inside a broken object, and so is no event.
            from = if error.line() == 1 {
                text.ceil_char_boundary(start + error.column().saturating_sub(1).max(1))
            } else {
                line_length
            };
            continue;
        }
        let (before, json) = (&text[..start], &text[start..start + values.byte_offset()]);
        let event: Map<String, Value> = serde_json::from_str(json).unwrap_or_default();
        let is_alone = before.trim().is_empty();
        let is_telling = kind_of(&event).is_some() && (known.is_empty() || is_alone);
        if (is_alone && !json.contains('\n') && !before.starts_with(' ')) || is_telling || known.holds(&event) {
            return Some((before, json));
        }
        from = start + json.len();
    }
    None
}

fn on_one_line(event: &str) -> String {
    if !event.contains('\n') {
        return event.into();
    }
    let (mut line, mut done) = (String::new(), 0);
    for token in json_spans::tokens(event) {
        line.extend([event[done..token.start].trim(), &event[token.clone()]]);
        done = token.end;
    }
    line
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::KnownEvents;

    const EVENTS: &str = "{\"type\":\"start\",\"id\":\"a\"}\n{\"type\":\"error\",\"message\":\"no {x}\",\"n\":[1,2]}\n";

    fn split(log: &str) -> (String, String) {
        super::split(log, &KnownEvents::default())
    }

    fn split_knowing(log: &str) -> (String, String) {
        let mut known = KnownEvents::default();
        known.learn(EVENTS);
        super::split(log, &known)
    }

    #[test]
    fn powershell_decoration_is_dropped() {
        let log = "cli.exe : Reading input...\nAt line:1 char:1\n+ cli run 2>&1 > log\n+ ~~~~~~~\n    \
            + CategoryInfo          : NotSpecified: (Reading input...:String) [], RemoteException\n    \
            + FullyQualifiedErrorId : NativeCommandError\n \n{\"type\":\"a\"}\nmore\n";
        assert_eq!(split(log), ("{\"type\":\"a\"}\n".into(), "Reading input...\nmore\n".into()));
    }

    #[test]
    fn plain_text_and_one_document_are_all_stdout_and_a_cut_event_stays_an_event() {
        for log in ["a\n\nb", "{\n  \"type\": \"result\"\n}\n", "[INFO] a {b}\n"] {
            assert_eq!(split(log), (log.into(), String::new()));
        }
        assert_eq!(split("{}\n{\n{\"cut"), ("{}\n{\"cut\n".into(), "{\n".into()));
    }

    #[test]
    fn an_event_is_found_behind_a_spinner_a_colour_code_or_a_notice() {
        let log = "working\r{\"a\":1}  \n\u{1b}[0m{\"b\":2}\n";
        assert_eq!(split(log), ("{\"a\":1}\n{\"b\":2}\n".into(), "working\n".into()));
        let glued = format!("See {{docs}}.{}", EVENTS.replacen('\n', "", 1).replace('\n', "Bye"));
        assert_eq!(split_knowing(&glued), (EVENTS.into(), "See {docs}.\nBye\n".into()));
    }

    #[test]
    fn words_and_an_apis_error_from_a_cli_that_prints_events_are_stderr() {
        let quoted = "ERROR api: {\"type\":\"error\",\"error\":{\"type\":\"overloaded\"}}\n";
        for log in ["No such session\n", quoted, "Failed: {\n  \"error\": {\n    \"code\": 429\n  }\n}\n"] {
            assert_eq!(split_knowing(log), (String::new(), log.into()));
        }
    }

    #[test]
    fn events_are_found_behind_any_loggers_prefix_on_one_line_or_on_many() {
        let prefixes = [
            "",
            "[2026-11-01T12:00:00.000Z] [INFO] ",
            "2026-11-01T12:00:00.1234567Z ",
            "build\tRun the agent\t2026-11-01T12:00:00.1234567Z ",
            "2026-11-01 12:00:00,123 - agent.run - DEBUG - ",
            "agent-1  | ",
            "Nov  1 12:00:00 box agent[412]: ",
            "2026-11-01T12:00:00Z stdout F ",
            "INFO:root: ",
            "12:00:00 [worker] stdout: ",
        ];
        let indented = "{\n  \"type\": \"start\",\n  \"id\": \"a\"\n}\n\
            {\n  \"type\": \"error\",\n  \"message\": \"no {x}\",\n  \"n\": [\n    1,\n    2\n  ]\n}\n";
        for (prefix, events) in prefixes.into_iter().flat_map(|prefix| [(prefix, EVENTS), (prefix, indented)]) {
            let log: String = events.lines().map(|line| format!("{prefix}{line}\n")).collect();
            assert_eq!(split_knowing(&log), (EVENTS.into(), String::new()), "{log}");
            assert_eq!(split(&log).0, EVENTS, "{log}");
        }
    }

    #[test]
    fn events_are_found_in_the_strings_of_a_json_logger() {
        let (first, second) = EVENTS.split_at(40);
        let chunks = [first, second].map(|chunk| serde_json::json!({"stream": "stdout", "chunk": chunk}).to_string());
        let lines = EVENTS.lines().map(|line| serde_json::json!({"level": 30, "msg": line}).to_string());
        for log in [chunks.join("\n"), lines.collect::<Vec<_>>().join("\n")] {
            assert_eq!(split_knowing(&log), (EVENTS.into(), String::new()), "{log}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]
        #[test]
        fn mixed_streams_come_apart(lines in prop::collection::vec((any::<bool>(), "[a-z][a-z :{}\"]{0,12}[a-z}]"), 0..12)) {
            let (mut log, mut stdout, mut stderr) = ("{}\n".to_string(), "{}\n".to_string(), String::new());
            for (is_event, text) in lines {
                let line = if is_event { format!("{}\n", serde_json::json!({"text": text})) } else { text + "\n" };
                log += &line;
                *(if is_event { &mut stdout } else { &mut stderr }) += &line;
            }
            prop_assert_eq!(split(&log), (stdout, stderr));
        }

        #[test]
        fn no_log_panics_it(log in r#"(\{|\}|"|é|\n|:|\\|\[INFO\] |"type":"start"| ){0,40}"#) {
            let (stdout, _) = split_knowing(&log);
            let are_objects = stdout.lines().all(|line| line.starts_with('{'));
            prop_assert!(are_objects);
        }
    }
}
