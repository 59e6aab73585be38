//! The host's side of a conversation, as something to play at a provider.

use serde_json::Value;

use super::protocol::Op;
use super::timeline::{self, Exchange, Timeline};
use crate::codebolt::{Entry, Event, Kind, Link, Run, typos};
use crate::core::BadFile;
use crate::formats::conversation::Conversation;

/// How the agent server meets a provider that dials.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Welcome {
    Register,
    StaySilent,
    HangUp,
    /// It answers the upgrade with an HTTP error.
    Refuse,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Start(Value, Welcome),
    Send(Link, Value),
    /// The agent server closes the link.
    DropLink,
}

/// What the host did in the first run of a capture. It may leave out the provider's own frames.
pub fn steps(capture: &Conversation) -> Result<Vec<Step>, BadFile> {
    let runs = Run::all(capture)?;
    typos::refuse(&runs, slip)?;
    let steps = |run| {
        let timeline = Timeline::of(run);
        timeline.entries.iter().filter_map(|entry| step(&timeline, entry)).collect::<Vec<_>>()
    };
    let steps = runs.first().map(steps).filter(|steps| !steps.is_empty());
    steps.ok_or_else(|| BadFile::new(&capture.file, None, "has no `to_subject` row, so there is nothing to play"))
}

fn slip(entry: &Entry) -> Option<String> {
    if entry.is(Event::Expect) {
        return Some("`expect` is for an agent: remove the row, as the clauses judge a provider's replies".into());
    }
    let request = Some(entry.frame()).filter(|_| entry.is_to(Link::App))?;
    let Some(op) = Op::of_request(request) else { return typos::misspelt("request", entry.frame_type(), Op::names()) };
    let missing = || op.path_keys().iter().copied().filter(|key| request.get(key).is_none());
    request.as_object()?.keys().find_map(|key| typos::misspelt("member", key, missing()))
}

fn step(timeline: &Timeline, entry: &Entry) -> Option<Step> {
    match timeline.exchange_at(entry) {
        Some(start) if start.op == Op::Start => Some(Step::Start(entry.frame().clone(), welcome(timeline, start))),
        _ if timeline::is_registration(entry) || timeline::is_answer(entry) => None,
        _ if entry.kind == Kind::ToSubject => Some(Step::Send(entry.link, entry.frame().clone())),
        _ if timeline.is_link_loss(entry) && entry.get("by") != "subject" => Some(Step::DropLink),
        _ => None,
    }
}

fn welcome(timeline: &Timeline, start: &Exchange) -> Welcome {
    let rows = timeline.handshake(start);
    if !timeline.handshake_failed(start) {
        Welcome::Register
    } else if !rows.iter().any(timeline::is_dial) {
        Welcome::Refuse
    } else if rows.last().is_some_and(|last| timeline.links_after(last) > 0 || last.get("by") == "subject") {
        Welcome::StaySilent
    } else {
        Welcome::HangUp
    }
}
