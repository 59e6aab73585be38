//! Which of the two contracts a recorded conversation belongs to.

use super::environment::protocol::Op;
use super::{Kind, Run, agent, environment, type_of};
use crate::formats::conversation::Conversation;

/// Where the host's frames tell.
pub fn contract_of(conversation: &Conversation) -> Option<&'static str> {
    let runs = Run::all(conversation).ok()?;
    let entries = || runs.iter().flat_map(|run| &run.entries);
    let sent = || entries().filter(|entry| entry.kind == Kind::ToSubject).map(|entry| entry.frame());
    if sent().any(|frame| Op::of_request(frame).is_some()) {
        return Some(environment::CONTRACT.id);
    }
    sent().any(|frame| type_of(frame) == agent::protocol::PROMPT).then_some(agent::CONTRACT.id)
}
