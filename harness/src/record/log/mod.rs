//! A capture from output that was saved earlier.

mod stated;
mod streams;

use clausal_clauses::formats::capture::{Digests, Expect, Meta, NOTICE, Origin, Scenario};
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use self::streams::KnownEvents;
use super::cli_run::{self, Recording};
use super::redact::Redactor;
use crate::sys::{Error, Result};

/// What the person says of a log.
pub struct Circumstances {
    pub exit_code: Option<i32>,
    pub at: Option<Timestamp>,
    /// When its file was last written.
    pub written: Option<Timestamp>,
    pub zone: TimeZone,
    pub cli_version: Option<String>,
    pub session_id: Option<String>,
    pub resets_at: Option<Timestamp>,
    pub known_events: KnownEvents,
}

pub struct Imported {
    pub recording: Recording,
    /// Neither the person nor the log gave it.
    pub assumes_exit_code: bool,
    pub assumes_time: bool,
}

pub fn recording(
    name: &str,
    scenario: Scenario,
    log: &str,
    given: Circumstances,
    redactor: &Redactor,
) -> Result<Imported> {
    let refuse = |why: &str| Err(Error::Input(format!("the log is no `{name}`: {why}")));
    let (stdout, stderr) = streams::split(log, &given.known_events);
    let at = given.at.or_else(|| stated::time(log, &stdout, &given.zone));
    let (stdout, stderr) = (redactor.text(&stdout), redactor.text(&stderr));
    let is_ok = scenario.default_ok().or((scenario == Scenario::SubAgent).then_some(true));
    // In a good run, a code that is not 0 is some later step's.
    let known_exit_code =
        given.exit_code.or_else(|| stated::exit_code(&stderr).filter(|code| is_ok != Some(true) || *code == 0));
    let exit_code = known_exit_code.unwrap_or(i32::from(is_ok == Some(false)));
    match scenario {
        _ if log.trim().is_empty() && given.exit_code.is_none() => {
            return refuse("it is empty. If the CLI really printed nothing, give its --exit-code");
        }
        _ if log.trim().is_empty() && is_ok == Some(true) => return refuse("it is empty, and a good run is not"),
        _ if is_ok.is_none() => return refuse("a log cannot show that effect. Record it with --scripted"),
        _ if is_ok == Some(true) && exit_code != 0 => return refuse("that is a good run, which exits 0"),
        Scenario::ToolNotice if !stdout.contains(NOTICE) => return refuse(&format!("it does not hold \"{NOTICE}\"")),
        _ if at.zip(given.resets_at).is_some_and(|(at, reset)| reset < at) => {
            return refuse("--resets-at lies before the run");
        }
        Scenario::Resume if given.session_id.is_none() => {
            return refuse("give the id that it resumed with --session-id");
        }
        _ => {}
    }
    let meta = Meta {
        exit_code,
        session_id: given.session_id,
        cli_version: given.cli_version,
        platform: Some(clausal_kit::run::this_machine("").platform),
        captured_at: at.or(given.written).unwrap_or_else(cli_run::now),
        source: Some("Taken from a saved log.".into()),
        origin: Some(Origin::Log),
        time_zone: Some(given.zone.iana_name().unwrap_or("UTC").into()),
        expect: Expect {
            ok: is_ok,
            limit: Some(scenario == Scenario::Limit),
            resets_at: given.resets_at.map(Some),
            ..Expect::default()
        },
        sha256: Some(Digests::of(&stdout, &stderr)),
        ..Meta::default()
    };
    let recording = Recording { name: name.into(), meta, stdout, stderr, posts: Vec::new() };
    Ok(Imported { recording, assumes_exit_code: known_exit_code.is_none(), assumes_time: at.is_none() })
}
