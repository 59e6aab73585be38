//! A capture from output that was saved earlier.

use std::sync::LazyLock;

use clausal_clauses::formats::capture::{Digests, Expect, Meta, NOTICE, Origin, Scenario};
use jiff::Timestamp;
use regex::Regex;

use super::cli_run::{self, Recording};
use super::redact::Redactor;
use super::store::is_event;
use crate::sys::{Error, Result};

/// What Windows PowerShell puts around the first line that a program writes to stderr.
static ERROR_RECORD: LazyLock<Regex> = LazyLock::new(|| {
    let record = r"(?m)^[[:word:].-]+ : (?<message>(?:.*\n){1,40}?)(?:.*:[0-9]+ [^ \n]+:[0-9]+\n(?:\+ .*\n)+)? +\+ CategoryInfo.*\n(?:.*\n){0,8}? +\+ FullyQualifiedErrorId *: NativeCommandError.*(?:\n *$)?\n?";
    Regex::new(record).expect("the pattern is constant")
});

/// What a log cannot say of itself.
pub struct Circumstances {
    pub exit_code: Option<i32>,
    pub at: Timestamp,
    pub zone: String,
    pub cli_version: Option<String>,
    pub session_id: Option<String>,
    pub resets_at: Option<Timestamp>,
    /// Other captures show that the CLI prints JSON Lines.
    pub prints_events: bool,
}

pub fn recording(
    name: &str,
    scenario: Scenario,
    log: &str,
    given: Circumstances,
    redactor: &Redactor,
) -> Result<Recording> {
    let refuse = |why: &str| Err(Error::Input(format!("the log is no `{name}`: {why}")));
    let (stdout, stderr) = split(log, given.prints_events);
    let (stdout, stderr) = (redactor.text(&stdout), redactor.text(&stderr));
    let is_ok = scenario.default_ok();
    let exit_code = given.exit_code.unwrap_or(i32::from(is_ok == Some(false)));
    match scenario {
        _ if log.trim().is_empty() && given.exit_code.is_none() => {
            return refuse("it is empty. If the CLI really printed nothing, give its --exit-code");
        }
        _ if log.trim().is_empty() && is_ok == Some(true) => return refuse("it is empty, and a good run is not"),
        _ if is_ok.is_none() => return refuse("a log cannot show that effect. Record it with --scripted"),
        _ if is_ok == Some(true) && exit_code != 0 => return refuse("that is a good run, which exits 0"),
        Scenario::ToolNotice if !stdout.contains(NOTICE) => return refuse(&format!("it does not hold \"{NOTICE}\"")),
        Scenario::Resume if given.session_id.is_none() => {
            return refuse("give the id that it resumed with --session-id");
        }
        _ => {}
    }
    let meta = Meta {
        exit_code,
        session_id: given.session_id,
        cli_version: given.cli_version,
        platform: Some(cli_run::platform().into()),
        captured_at: given.at,
        source: Some("Taken from a saved log.".into()),
        origin: Some(Origin::Log),
        time_zone: Some(given.zone),
        expect: Expect {
            ok: is_ok,
            limit: Some(scenario == Scenario::Limit),
            resets_at: given.resets_at.map(Some),
            ..Expect::default()
        },
        sha256: Some(Digests::of(&stdout, &stderr)),
        ..Meta::default()
    };
    Ok(Recording { name: name.into(), meta, stdout, stderr, posts: Vec::new() })
}

/// Stdout and stderr. Of a CLI that prints events, all else was stderr; of another, nothing tells them apart.
fn split(log: &str, prints_events: bool) -> (String, String) {
    let log = ERROR_RECORD.replace_all(log, "$message");
    // A spinner on stderr ends in no newline, and neither does a colour code.
    let lines = || log.split(['\n', '\r']).map(str::trim_end).filter(|line| !line.is_empty());
    let uncoloured = |line| anstream::adapter::strip_str(line).to_string();
    if !prints_events && !lines().any(|line| is_event(&uncoloured(line))) {
        return (log.into(), String::new());
    }
    let (mut stdout, mut stderr) = (String::new(), String::new());
    for line in lines() {
        let bare = if is_event(line) { line.into() } else { uncoloured(line) };
        // An event that was cut short is still stdout.
        match bare.starts_with("{\"") || is_event(&bare) {
            true => stdout.extend([&bare, "\n"]),
            false => stderr.extend([line, "\n"]),
        }
    }
    (stdout, stderr)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn split(log: &str) -> (String, String) {
        super::split(log, false)
    }

    #[test]
    fn powershell_decoration_is_dropped() {
        let log = "cli.exe : Reading input...\nAt line:1 char:1\n+ cli run 2>&1 > log\n+ ~~~~~~~\n    \
            + CategoryInfo          : NotSpecified: (Reading input...:String) [], RemoteException\n    \
            + FullyQualifiedErrorId : NativeCommandError\n \n{\"type\":\"a\"}\nmore\n";
        assert_eq!(split(log), ("{\"type\":\"a\"}\n".into(), "Reading input...\nmore\n".into()));
    }

    #[test]
    fn plain_text_is_all_stdout_and_a_cut_event_stays_an_event() {
        assert_eq!(split("a\n\nb"), ("a\n\nb".into(), String::new()));
        assert_eq!(split("{}\n{\n{\"cut"), ("{}\n{\"cut\n".into(), "{\n".into()));
    }

    #[test]
    fn an_event_is_found_behind_a_spinner_or_a_colour_code() {
        let log = "working\r{\"a\":1}  \n\u{1b}[0m{\"b\":2}\n";
        assert_eq!(split(log), ("{\"a\":1}\n{\"b\":2}\n".into(), "working\n".into()));
    }

    #[test]
    fn words_alone_from_a_cli_that_prints_events_are_stderr() {
        assert_eq!(super::split("No such session", true), (String::new(), "No such session\n".into()));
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
    }
}
