//! The cases of `process`, in lanes that are played side by side.

use super::{CANCEL, EARLY_EXIT, KILLED, LONG_LINE, MISSING, SPLIT_CHARACTER, STDERR_FLOOD, STDIN_OPEN};
use super::{OPEN_REQUEST, OUT_OF_ORDER, UNANSWERED_REQUEST, UNKNOWN_MESSAGE};
use crate::agent_cli::adapter::Conduct;
use crate::agent_cli::{ParsedCapture, Replay, Suite, faults};
use crate::core::Code;
use crate::formats::capture::NOTICE;
use crate::formats::capture::dialogue::{PERMISSION, Protocol};
use crate::formats::catalog::probes;

const WIDE_REPLY: &str = "Grüße, 世界 🙂";
const LENGTHS: [(&str, usize); 3] = [("100-kb", 100_000), ("1-mib", 1 << 20), ("5-mb", 5_000_000)];

pub struct Case<'s> {
    pub name: String,
    pub code: &'static Code,
    pub replay: Replay<'s>,
    /// What to compare it with, where that is no capture as recorded. It also shows a death that comes late.
    pub after: Option<Replay<'s>>,
}

type Lane<'s> = Vec<Case<'s>>;

impl<'s> Case<'s> {
    fn new(name: impl Into<String>, code: &'static Code, replay: Replay<'s>) -> Self {
        Self { name: name.into(), code, replay, after: None }
    }

    fn then(self, after: Replay<'s>) -> Self {
        Self { after: Some(after), ..self }
    }
}

/// An earlier lane's finding is known when a later one is judged.
pub fn all(suite: &Suite) -> Vec<Lane<'_>> {
    let hello = || suite.replay(suite.hello());
    let killed =
        hello().stdout(suite.hello().unfinished()).conduct(Conduct::Killed, "the CLI dies of SIGKILL in the turn");
    let missing = hello().conduct(Conduct::Missing, "the CLI is not there");
    let waiting = hello().conduct(Conduct::AwaitsStdin, "the CLI waits for the end of stdin");
    let child = hello().conduct(Conduct::LeavesAChild, "a child of the CLI keeps stdout open");
    let one_way = |case| suite.protocol().is_none().then_some(case);
    let lanes = [
        early_exit(suite).into_iter().chain(one_way(Case::new("stdin-open", &STDIN_OPEN, waiting))).collect(),
        [split_character(suite)].into_iter().chain(long_stdout(suite)).collect(),
        long_stderr(suite),
        [Case::new("killed", &KILLED, killed).then(hello())]
            .into_iter()
            .chain(one_way(Case::new("child", &KILLED, child)))
            .collect(),
        vec![Case::new("missing", &MISSING, missing).then(hello())],
    ];
    of_a_dialogue(suite).unwrap_or_default().into_iter().chain(lanes).collect()
}

pub fn cancels(suite: &Suite) -> [Lane<'_>; 2] {
    let hello = suite.hello();
    let kinds =
        [("cancel", false, "the CLI hangs"), ("cancel-sigterm-ignored", true, "the CLI hangs, and ignores SIGTERM")];
    kinds.map(|(name, ignores_sigterm, change)| {
        let replay = suite.replay(hello).stdout(hello.opening()).conduct(Conduct::Hangs { ignores_sigterm }, change);
        vec![Case::new(name, &CANCEL, replay.under("the call is cancelled")).then(suite.replay(hello))]
    })
}

fn named<'s>(suite: &'s Suite, name: &str) -> Option<&'s ParsedCapture> {
    suite.captures.iter().find(|capture| capture.saved.name == name)
}

fn of_a_dialogue(suite: &Suite) -> Option<Vec<Lane<'_>>> {
    let (protocol, asking) = (suite.protocol()?, named(suite, PERMISSION)?);
    let (hello, permission) = (|| suite.replay(suite.hello()), || suite.replay(asking));
    let unknown = |name: &str, is_a_request| {
        let replay = hello().stdout(suite.hello().with_unknown_message(is_a_request)?);
        Some(Case::new(
            format!("unknown-{name}"),
            &UNKNOWN_MESSAGE,
            replay.under(format!("the CLI sends an unknown {name}")),
        ))
    };
    let dies_asked = hello().stdout("").conduct(Conduct::DiesAsked, "the CLI dies before it answers a request");
    let dies_asking = permission().stdout(asking.until_it_asks()?);
    let dies_asking = dies_asking.conduct(Conduct::Killed, "the CLI dies before its own request is answered");
    let change = match protocol {
        Protocol::Acp => "answers come late, and a request of the CLI has the id of the client's open one",
        _ => "answers come late, after the turn's first notifications",
    };
    let late =
        Case::new("out-of-order", &OUT_OF_ORDER, permission().conduct(Conduct::OutOfOrder, change)).then(permission());
    Some(vec![
        vec![Case::new("unanswered-request", &UNANSWERED_REQUEST, permission().under("the CLI asks for permission"))],
        vec![unknown("notification", false)?, unknown("request", true)?],
        // Claude's turn is no request, and its ids are unlike a client's.
        (protocol != Protocol::Control).then_some(late).into_iter().collect(),
        vec![
            Case::new("open-request", &OPEN_REQUEST, dies_asked).then(hello()),
            Case::new("open-request-of-the-cli", &OPEN_REQUEST, dies_asking).then(hello()),
        ],
    ])
}

/// On a failure that comes before the model is asked, and that only stderr explains.
fn early_exit(suite: &Suite) -> Option<Case<'_>> {
    let mut failures = ["failure-settings", probes::REFUSAL].into_iter().filter_map(|name| named(suite, name));
    let capture = failures.find(|capture| capture.stdout.lines.is_empty())?;
    let prompt = "Summarise this log.\n".to_owned() + &"a line of a long build log\n".repeat(24_000);
    let replay = suite.replay(capture).asking(|request| request.prompt = prompt);
    let replay = replay.conduct(Conduct::ExitsUnread, "the CLI exits before it reads a prompt of 650 kB");
    Some(Case::new("early-exit", &EARLY_EXIT, replay).then(suite.replay(suite.hello())))
}

fn split_character(suite: &Suite) -> Case<'_> {
    let hello = suite.hello();
    let whole = suite.replay(hello).stdout(hello.stdout.planted(&suite.reply_places(hello), WIDE_REPLY));
    let change = format!("the reply is {WIDE_REPLY:?}, and comes in pieces that end inside characters and lines");
    Case::new("split-character", &SPLIT_CHARACTER, whole.clone().conduct(Conduct::InPieces, &change)).then(whole)
}

/// In a tool's output. A mode that shows none has no line of such a length.
fn long_stdout(suite: &Suite) -> Lane<'_> {
    let is_echoed =
        |tool: &ParsedCapture| suite.baselines().plain[tool.index].result.reply().is_some_and(|it| it.contains(NOTICE));
    let Some(tool) = suite.named("tool-notice").find(|tool| !is_echoed(tool)) else { return Vec::new() };
    let case = |(name, length): (&str, usize)| {
        let replay = suite.replay(tool).stdout(tool.with_long_output(length)?);
        Some(Case::new(
            format!("long-line-{name}"),
            &LONG_LINE,
            replay.under(format!("a tool prints {length} bytes, in one event")),
        ))
    };
    LENGTHS.into_iter().filter_map(case).collect()
}

fn long_stderr(suite: &Suite) -> Lane<'_> {
    let hello = suite.hello();
    let with =
        |more: String, change: String| suite.replay(hello).stderr(hello.stderr.text.clone() + &more).under(change);
    let flood = with(faults::flood(), "the CLI writes 2 MB of lines to stderr".into());
    let lines = LENGTHS.map(|(name, length)| {
        let replay = with(faults::filling(length) + "\n", format!("the CLI writes a line of {length} bytes to stderr"));
        Case::new(format!("long-line-stderr-{name}"), &LONG_LINE, replay)
    });
    [Case::new("stderr-flood", &STDERR_FLOOD, flood)].into_iter().chain(lines).collect()
}
