//! The driver of the `environment` contract: it plays the application and the agent server.

mod disk;
mod escapes;
mod files;
mod handover;
mod host;
mod lifecycle;
mod settings;
mod workspace;

use std::time::Duration;

use clausal_clauses::codebolt::Link;
use clausal_clauses::codebolt::agent::host::AgentHost;
use clausal_clauses::codebolt::environment::protocol::{Op, Pace};
use clausal_clauses::codebolt::environment::script::{self, Step, Welcome};
use clausal_clauses::codebolt::environment::{self, CLAUSES};
use clausal_clauses::core::BadFile;
use clausal_clauses::formats::conversation::Conversation;
use serde_json::{Value, json};

use self::host::EnvironmentHost;
use self::settings::Settings;
use super::folders::Folders;
use super::session::{Extras, Session};
use super::{Case, Codebolt};
use crate::contracts::Setup;
use crate::sys::Result;

/// How many times faster than Codebolt's a timed scenario is played, and then confirmed if it finds a fault.
const SPEEDS: [u32; 2] = [25, 5];

pub static DRIVER: Codebolt = Codebolt {
    contract: &environment::CONTRACT,
    clauses: CLAUSES,
    scenarios: cases,
    capture,
    obstacle: environment::obstacle,
    basics: &["files", "start-twice", "stop"],
    root_causes: &[],
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Clock {
    /// Nothing in it waits for a timer.
    Unhurried,
    /// It waits for heartbeats.
    Beats,
    /// It is worth playing only at short intervals.
    ShortBeats,
    /// It waits for the registration timeout.
    Timeout,
}

/// Its name, the clauses that judge it (first the one that it was made for), its clock, and its moves.
type ScenarioRow = (&'static str, &'static [&'static str], Clock, fn(&mut EnvironmentHost) -> Option<()>);

const HANDSHAKE: &[&str] = &["failed-start-clean", "starts-registered"];

/// The first is the plain start that all others take for granted.
const SCENARIOS: &[ScenarioRow] = &[
    ("start", &["starts-registered"], Clock::Unhurried, lifecycle::start_slowly),
    ("registered-at-once", &["starts-registered"], Clock::Unhurried, EnvironmentHost::start),
    ("server-silent", HANDSHAKE, Clock::Timeout, |host| lifecycle::fail_to_start(host, Welcome::StaySilent)),
    ("server-hangs-up", HANDSHAKE, Clock::Timeout, |host| lifecycle::fail_to_start(host, Welcome::HangUp)),
    ("server-refuses", HANDSHAKE, Clock::Timeout, |host| lifecycle::fail_to_start(host, Welcome::Refuse)),
    ("start-twice", &["start-idempotent"], Clock::Unhurried, lifecycle::start_twice),
    ("restart", &["restarts"], Clock::Unhurried, lifecycle::restart),
    ("relay", &["relays"], Clock::Unhurried, lifecycle::relay),
    ("files", &["files-answered"], Clock::Unhurried, files::operate),
    ("escapes", &["paths-contained", "files-answered"], Clock::Unhurried, escapes::attempt),
    ("after-stop", &["survives-link-loss", "paths-contained"], Clock::Unhurried, files::ask_after_stop),
    ("diff", &["diff-exact"], Clock::Unhurried, files::diff),
    ("heartbeats", &["heartbeats"], Clock::Beats, lifecycle::beat),
    ("heartbeats-after-restart", &["heartbeats"], Clock::ShortBeats, lifecycle::beat_after_restart),
    ("before-start", &["survives-link-loss", "paths-contained"], Clock::Unhurried, files::ask_before_start),
    ("link-closed", &["survives-link-loss", "relays"], Clock::Beats, lifecycle::lose_link),
    ("server-gone", &["survives-link-loss"], Clock::Beats, lifecycle::lose_server),
    ("stop", &["stops-clean"], Clock::Beats, |host| lifecycle::end(host, Op::Stop)),
    ("close", &["stops-clean"], Clock::Beats, |host| lifecycle::end(host, Op::Close)),
    ("stop-unstarted", &["stops-clean"], Clock::Unhurried, lifecycle::end_unstarted),
    ("stop-in-handshake", &["stops-clean"], Clock::Beats, |host| lifecycle::end_in_handshake(host, Op::Stop)),
    ("close-in-handshake", &["stops-clean"], Clock::Beats, |host| lifecycle::end_in_handshake(host, Op::Close)),
    ("stop-unlinked", &["stops-clean"], Clock::Beats, lifecycle::stop_unlinked),
    ("shell-name", &["name-inert"], Clock::Unhurried, lifecycle::start_under_shell_name),
    ("status", &["status-true"], Clock::Beats, lifecycle::ask_status),
    ("prospective-path", &["path-foreseen"], Clock::Unhurried, lifecycle::foresee),
    ("full-project", &["project-listed"], Clock::Unhurried, handover::list_project),
    ("patch", &["patch-applies"], Clock::Unhurried, handover::merge),
    ("pull-request", &["branch-pushed"], Clock::Unhurried, handover::send_pull_request),
];

/// The scenarios that are about the agent server.
const WITH_SERVER: [&str; 10] = [
    "registered-at-once",
    "server-silent",
    "server-hangs-up",
    "server-refuses",
    "relay",
    "link-closed",
    "server-gone",
    "stop-in-handshake",
    "close-in-handshake",
    "stop-unlinked",
];

fn cases(setup: &Setup) -> Result<Vec<Case>> {
    let settings = Settings::of(&setup.meta)?;
    let is_worthwhile = |(name, _, clock, _): &&ScenarioRow| {
        (settings.has_server || !WITH_SERVER.contains(name))
            && (*clock != Clock::ShortBeats || pace(&settings, *clock, SPEEDS[0]) != Pace::CODEBOLT)
    };
    let case = |scenario: &'static ScenarioRow| {
        Case::new(scenario.0, scenario.1.into(), |setup| play_confirmed(setup, scenario))
    };
    Ok(SCENARIOS.iter().filter(is_worthwhile).map(case).collect())
}

fn pace(settings: &Settings, clock: Clock, speed: u32) -> Pace {
    let hurried = settings.pace(speed);
    match clock {
        Clock::Unhurried => Pace::CODEBOLT,
        Clock::Beats | Clock::ShortBeats => {
            Pace { registration_timeout_ms: Pace::CODEBOLT.registration_timeout_ms, ..hurried }
        }
        Clock::Timeout => hurried,
    }
}

/// At short intervals a busy machine can make a good provider look late, so a fault counts only at longer ones.
fn play_confirmed(setup: &Setup, (_, clauses, clock, moves): &ScenarioRow) -> Result<Vec<Value>> {
    let settings = Settings::of(&setup.meta)?;
    let [quick, careful] = SPEEDS.map(|speed| pace(&settings, *clock, speed));
    let rows = play(setup, quick, Some(clauses[0]), moves)?;
    let conversation = Conversation::of("", rows.clone());
    let mut judges = CLAUSES.iter().filter(|clause| clauses.contains(&clause.rule.id));
    let is_faulted =
        judges.any(|clause| clause.verdict_on(&conversation).is_ok_and(|verdict| !verdict.findings.is_empty()));
    if is_faulted && careful != quick { play(setup, careful, Some(clauses[0]), moves) } else { Ok(rows) }
}

fn play(
    setup: &Setup,
    pace: Pace,
    clause: Option<&str>,
    moves: impl Fn(&mut EnvironmentHost) -> Option<()>,
) -> Result<Vec<Value>> {
    let settings = Settings::of(&setup.meta)?;
    let port = settings.take_port(setup.access()?.has_own_network())?;
    let folders = Folders::new()?;
    disk::make_project(&folders.project())?;
    let variables = settings.environment(&port, pace);
    let replies = super::settings::replies(&setup.meta)?;
    let extras = Extras {
        variables,
        agent_server: Some(port),
        application: Some(AgentHost::new(&folders.project().to_string_lossy()).with_replies(replies)),
        settings: json!({"clause": clause, "pace": pace, "agent_server": settings.has_server, "workspace": settings.workspace}),
    };
    let mut host = EnvironmentHost::new(Session::start(setup, folders, extras)?, pace, settings);
    moves(&mut host);
    host.failure.map_or_else(|| host.session.finish(), Err)
}

fn capture(name: &str, capture: &Conversation) -> std::result::Result<Vec<Case>, BadFile> {
    let steps = script::steps(capture)?;
    let replay = move |host: &mut EnvironmentHost| {
        steps.iter().for_each(|step| take_step(host, step));
        Some(())
    };
    let clauses = CLAUSES.iter().map(|clause| clause.rule.id).collect();
    Ok(vec![Case::new(name, clauses, move |setup| play(setup, Pace::CODEBOLT, None, &replay))])
}

fn take_step(host: &mut EnvironmentHost, step: &Step) {
    match step {
        Step::Start(frame, welcome) => {
            host.welcome(*welcome);
            match host.ask(Op::Start, frame.clone()) {
                Some(reply) => _ = host.inspect_workspace(&reply),
                None if *welcome != Welcome::Register => host.settle(Duration::ZERO),
                None => {}
            }
        }
        Step::Send(link, frame) => match Op::of_request(frame).filter(|_| *link == Link::App) {
            Some(op) => {
                let (mark, is_linked, is_local) = (host.session.mark(), host.is_linked(), !host.is_remote());
                host.ask(op, frame.clone());
                op.path_keys()
                    .iter()
                    .filter_map(|key| frame[key].as_str())
                    .filter(|_| op != Op::Tree && is_local)
                    .for_each(|path| host.probe(path));
                if op.is_ending() {
                    host.settle(Duration::ZERO);
                } else if is_linked {
                    host.await_relayed(*link, std::slice::from_ref(frame), mark);
                }
            }
            None => host.relay(*link, std::slice::from_ref(frame)),
        },
        Step::DropLink => {
            host.drop_link(true);
            host.session.catch_up(Link::AgentServer);
        }
    }
}
