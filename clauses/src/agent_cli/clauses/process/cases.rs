//! The cases of `process`, in lanes that are played side by side.

use super::{CANCEL, EARLY_EXIT, KILLED, LONG_LINE, MISSING, SPLIT_CHARACTER, STDERR_FLOOD, STDIN_OPEN};
use crate::agent_cli::adapter::Conduct;
use crate::agent_cli::vary::Shape;
use crate::agent_cli::{Replay, Suite};
use crate::core::Code;
use crate::formats::capture::NOTICE;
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

impl<'s> Case<'s> {
    fn new(name: impl Into<String>, code: &'static Code, replay: Replay<'s>) -> Self {
        Self { name: name.into(), code, replay, after: None }
    }

    fn then(self, after: Replay<'s>) -> Self {
        Self { after: Some(after), ..self }
    }
}

/// An earlier lane's finding is known when a later one is judged.
pub fn all(suite: &Suite) -> Vec<Vec<Case<'_>>> {
    let hello = || suite.replay(suite.hello());
    let before_the_end = suite.hello().stdout.last_line().and_then(|last| last.checked_sub(1));
    let unfinished = before_the_end.filter(|_| suite.prints_events()).map_or("", |it| suite.hello().stdout.through(it));
    let killed = hello().stdout(unfinished).conduct(Conduct::Killed, "the CLI dies of SIGKILL before its last line");
    let missing = hello().conduct(Conduct::Missing, "the CLI is not there");
    let waiting = hello().conduct(Conduct::AwaitsStdin, "the CLI waits for the end of stdin");
    let child = hello().conduct(Conduct::LeavesAChild, "a child of the CLI keeps stdout open");
    vec![
        early_exit(suite).into_iter().chain([Case::new("stdin-open", &STDIN_OPEN, waiting)]).collect(),
        [split_character(suite)].into_iter().chain(long_stdout(suite)).collect(),
        long_stderr(suite),
        vec![Case::new("killed", &KILLED, killed).then(hello()), Case::new("child", &KILLED, child)],
        vec![Case::new("missing", &MISSING, missing).then(hello())],
    ]
}

pub fn cancels(suite: &Suite) -> [Vec<Case<'_>>; 2] {
    let hello = suite.hello();
    let opening = if suite.prints_events() && hello.stdout.lines.len() > 1 { hello.stdout.through(0) } else { "" };
    let kinds =
        [("cancel", false, "the CLI hangs"), ("cancel-sigterm-ignored", true, "the CLI hangs, and ignores SIGTERM")];
    kinds.map(|(name, ignores_sigterm, change)| {
        let replay = suite.replay(hello).stdout(opening).conduct(Conduct::Hangs { ignores_sigterm }, change);
        vec![Case::new(name, &CANCEL, replay.under("the call is cancelled")).then(suite.replay(hello))]
    })
}

/// On a failure that comes before the model is asked, and that only stderr explains.
fn early_exit(suite: &Suite) -> Option<Case<'_>> {
    let named = |name| suite.bad().find(|it| it.saved.name == name && it.stdout.lines.is_empty());
    let capture = ["failure-settings", probes::REFUSAL].into_iter().find_map(named)?;
    let prompt = "Summarise this log.\n".to_owned() + &"a line of a long build log\n".repeat(24_000);
    let replay = suite.replay(capture).asking(|request| request.prompt = prompt);
    let replay = replay.conduct(Conduct::ExitsUnread, "the CLI exits before it reads a prompt of 650 kB");
    Some(Case::new("early-exit", &EARLY_EXIT, replay).then(suite.replay(suite.hello())))
}

fn replying<'s>(suite: &'s Suite, reply: &str) -> Replay<'s> {
    let hello = suite.hello();
    suite.replay(hello).stdout(hello.stdout.planted(&suite.reply_places(hello), reply))
}

fn split_character(suite: &Suite) -> Case<'_> {
    let whole = replying(suite, WIDE_REPLY);
    let change = format!("the reply is {WIDE_REPLY:?}, and comes in pieces that end inside characters and lines");
    Case::new("split-character", &SPLIT_CHARACTER, whole.clone().conduct(Conduct::InPieces, &change)).then(whole)
}

/// In ASCII, as a split character is another mistake.
fn filling(length: usize) -> String {
    let words = "a long line of a build log. ";
    words.repeat(length.div_ceil(words.len()))
}

/// In a tool's output. A mode that shows none has no line of such a length.
fn long_stdout(suite: &Suite) -> Vec<Case<'_>> {
    let Some(tool) = suite.named("tool-notice").find(|tool| tool.stdout.shape == Shape::Events) else {
        return Vec::new();
    };
    let Some(place) = tool.notice_places().into_iter().find(|place| place.is_bare()) else { return Vec::new() };
    let plain = &suite.baselines().plain[tool.index];
    let lengths = LENGTHS.into_iter().filter(|_| !plain.result.reply().is_some_and(|reply| reply.contains(NOTICE)));
    let case = |(name, length): (&str, usize)| {
        let stdout = tool.stdout.planted(std::slice::from_ref(&place), &format!("{NOTICE} {}", filling(length)));
        let replay = suite.replay(tool).stdout(stdout).under(format!("a tool prints {length} bytes, in one event"));
        Case::new(format!("long-line-{name}"), &LONG_LINE, replay)
    };
    lengths.map(case).collect()
}

fn long_stderr(suite: &Suite) -> Vec<Case<'_>> {
    let hello = suite.hello();
    let with =
        |more: String, change: String| suite.replay(hello).stderr(hello.stderr.text.clone() + &more).under(change);
    let flood = with(format!("{}\n", filling(200)).repeat(10_000), "the CLI writes 2 MB of lines to stderr".into());
    let lines = LENGTHS.map(|(name, length)| {
        let replay = with(filling(length) + "\n", format!("the CLI writes a line of {length} bytes to stderr"));
        Case::new(format!("long-line-stderr-{name}"), &LONG_LINE, replay)
    });
    [Case::new("stderr-flood", &STDERR_FLOOD, flood)].into_iter().chain(lines).collect()
}
