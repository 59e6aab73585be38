//! The driver of the `agent` contract: it plays the application.

mod scenarios;

use std::path::Path;
use std::time::Duration;

use clausal_clauses::codebolt::agent::host::AgentHost;
use clausal_clauses::codebolt::agent::protocol::{self, END_OF_TURN, INFERENCE};
use clausal_clauses::codebolt::agent::script::{Act, Script};
use clausal_clauses::codebolt::agent::{self, manifest};
use clausal_clauses::codebolt::{self, Event, Kind, Link};
use clausal_clauses::core::{BadFile, text};
use clausal_clauses::formats::conversation::Conversation;
use serde_json::{Value, json};

use self::scenarios::{AgentScenario, Manner};
use super::folders::Folders;
use super::session::{Extras, Session};
use super::{Case, Codebolt, settings};
use crate::contracts::Setup;
use crate::registry::{META_FILE, Program};
use crate::sys::Result;

/// An agent that has sent nothing for this long is taken to be waiting, or to be done.
const LULL: Duration = Duration::from_millis(100);
const SCRIPT_EXTENSIONS: [&str; 6] = ["js", "mjs", "cjs", "ts", "py", "sh"];

pub static DRIVER: Codebolt = Codebolt {
    contract: &agent::CONTRACT,
    clauses: agent::CLAUSES,
    scenarios: cases,
    capture,
    obstacle: agent::obstacle,
    basics: &[],
    root_causes: &agent::ROOT_CAUSES,
};

fn cases(setup: &Setup) -> Result<Vec<Case>> {
    let mut cases: Vec<_> = scenarios::all(&prompt_pattern(setup)?).into_iter().map(case).collect();
    let folder = Case::new("folder", vec!["manifest"], |setup| Ok(folder_rows(setup)));
    cases.push(Case { starts_subject: false, ..folder });
    Ok(cases)
}

/// `prompt` in `meta.json`: what the agent needs around the text of a scenario, or in its place.
fn prompt_pattern(setup: &Setup) -> Result<String> {
    match settings::member::<String>(&setup.meta, "prompt")? {
        Some(pattern) if pattern.matches(protocol::TEXT_MARK).count() > 1 => {
            Err(settings::refusal(&setup.meta, "prompt", "write `{text}` at most once"))
        }
        pattern => Ok(pattern.unwrap_or_else(|| protocol::TEXT_MARK.into())),
    }
}

fn capture(name: &str, capture: &Conversation) -> std::result::Result<Vec<Case>, BadFile> {
    let script = Script::of(capture)?;
    if script.acts.is_empty() {
        return Ok(Vec::new());
    }
    let clauses =
        agent::CLAUSES.iter().map(|clause| clause.rule.id).filter(|id| !["manifest", "connects", "exits"].contains(id));
    let named = |name, script, manner| Case {
        name,
        ..case(AgentScenario { name: "", clauses: clauses.clone().collect(), script, manner })
    };
    let varied = named(format!("{name}+varied"), script.varied(), Manner::LastFirst);
    Ok(vec![named(name.into(), script, Manner::Plain), varied])
}

fn case(scenario: AgentScenario) -> Case {
    Case::new(scenario.name, scenario.clauses.clone(), move |setup| {
        if let Some(missing) = command_script(setup).filter(|row| row["exists"] == false) {
            return Ok(vec![missing]);
        }
        let mut rows = play(setup, &scenario, &scenario.script)?;
        if scenario.manner == Manner::Twice {
            rows.extend(play(setup, &scenario, &scenario.script)?);
        } else if agent::blames_noise(&Conversation::of("", rows.clone())) {
            rows.extend(play(setup, &scenario, &scenario.script.without_noise())?);
        }
        Ok(rows)
    })
}

fn play(setup: &Setup, scenario: &AgentScenario, script: &Script) -> Result<Vec<Value>> {
    let clause = scenario.clauses.first().filter(|_| !scenario.name.is_empty());
    let replies = settings::replies(&setup.meta)?;
    let settings = json!({"clause": clause, "prompt": prompt_pattern(setup)?, "rejects": script.rejects()});
    let mut session = Session::start(setup, Folders::new()?, Extras { settings, ..Extras::default() })?;
    let mut host = AgentHost::new(&session.folders.project().to_string_lossy()).with_replies(replies);
    for (line, frame) in &script.expected {
        session.record(Event::Expect.row(json!({"frame": frame, "capture_line": line})));
    }
    if script.acts.iter().all(|act| play_turn(&mut session, &mut host, act, scenario.manner))
        && matches!(scenario.manner, Manner::Closing | Manner::Vanishing)
    {
        session.with(Link::App, |server| server.hang_up(scenario.manner == Manner::Closing));
        session.await_exit(session.patience());
    }
    session.finish()
}

/// Answers the agent until it ends its turn, and says whether it did.
fn play_turn(session: &mut Session, host: &mut AgentHost, act: &Act, manner: Manner) -> bool {
    let send = |session: &mut Session, frame: &Value| {
        act.noise.iter().chain([frame]).for_each(|frame| session.send(Link::App, frame));
    };
    host.begin(act);
    let (began, mut mark, mut passed) = (session.clock.now(), session.mark(), Vec::new());
    let mut last_reply = began;
    send(session, &act.prompt);
    loop {
        let is_frame = |row: &Value| Kind::FromSubject.is_of(row);
        let found = match passed.is_empty() {
            true => {
                let left = session.patience().saturating_sub(session.clock.since(last_reply));
                session.expect(mark, left, is_frame)
            }
            false => session.find(mark, LULL, is_frame),
        };
        let Some(found) = found else {
            if passed.is_empty() {
                return false;
            }
            passed.drain(..).rev().for_each(|reply| send(session, &reply));
            last_reply = session.clock.now();
            continue;
        };
        mark = found + 1;
        let frame = session.rows()[found]["frame"].clone();
        match codebolt::type_of(&frame) {
            END_OF_TURN => {
                session.pause(LULL);
                session.catch_up(Link::App);
                return true;
            }
            INFERENCE if manner == Manner::Vanishing => return true,
            _ if host.is_exhausted() || session.clock.since(began) > session.patience() * 12 => {
                session.record(Event::GaveUp.row(json!({})));
                return false;
            }
            name => match host.answer(&frame) {
                // A timer sends these, so they show no progress.
                Some(reply) if protocol::is_heartbeat(&frame) => session.send(Link::App, &reply),
                Some(reply) if manner == Manner::LastFirst && name != INFERENCE => passed.push(reply),
                Some(reply) => {
                    send(session, &reply);
                    last_reply = session.clock.now();
                }
                None => {}
            },
        }
    }
}

fn folder_rows(setup: &Setup) -> Vec<Value> {
    let path = setup.provider.dir.join(manifest::FILE);
    let (row, named) = match text::read(&path, manifest::FILE, text::SETTINGS_LIMIT) {
        Ok(source) => (Event::Manifest.row(json!({"text": source})), manifest::entry_point(&source)),
        Err(_) if !path.exists() => (Event::Manifest.row(json!({})), None),
        Err(problem) => (Event::Manifest.row(json!({"error": problem.message})), None),
    };
    let named = named.map(|entry| entry_point_row(setup, &entry, manifest::FILE));
    [row].into_iter().chain(named).chain(command_script(setup)).collect()
}

/// The row for the script that `command` runs. A crate's entry point is the program that was just built.
fn command_script(setup: &Setup) -> Option<Value> {
    let Program::Command(words) = &setup.program else { return None };
    let is_script = |word: &&String| {
        let extension = Path::new(word).extension().and_then(|extension| extension.to_str());
        !word.starts_with('-') && extension.is_some_and(|extension| SCRIPT_EXTENSIONS.contains(&extension))
    };
    words.iter().skip(1).find(is_script).map(|script| entry_point_row(setup, script, META_FILE))
}

fn entry_point_row(setup: &Setup, path: &str, named_in: &str) -> Value {
    Event::EntryPoint
        .row(json!({"path": path, "named_in": named_in, "exists": setup.provider.dir.join(path).is_file()}))
}
