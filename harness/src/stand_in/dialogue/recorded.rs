//! Finding what the CLI printed after a method, in the catalog's captures of a two-way mode.

use clausal_clauses::formats::capture::Capture;
use clausal_clauses::formats::capture::dialogue::{CANCEL, Kind, Part, Protocol, REQUESTS, Role};
use serde_json::Value;

use crate::stand_in::{Called, ids};

/// Lines, and the ids that stand in them.
pub struct Recorded {
    pub text: String,
    pub session: Option<String>,
    pub turn: Option<String>,
    /// The id of the client's request that they follow.
    pub request: Option<Value>,
}

/// Of the mode at hand, or else of another with its protocol.
fn capture(called: Called<'_>, protocol: Protocol, name: &str) -> Option<Capture> {
    let modes = called.mode.into_iter().chain(&called.cli.modes).filter(|mode| mode.protocol == Some(protocol));
    modes.filter_map(|mode| called.cli.capture(called.release, mode, name)).find(|it| it.meta.dialogue.is_some())
}

fn part(called: Called<'_>, protocol: Protocol, name: &str, is_wanted: impl Fn(&Part<'_>) -> bool) -> Option<Recorded> {
    let capture = capture(called, protocol, name)?;
    let part = capture.parts().into_iter().find(is_wanted)?;
    Some(Recorded {
        session: capture.meta.observed.get("session").and_then(Value::as_str).map(String::from),
        turn: ids::turn_in(&capture.stdout).filter(|_| matches!(part.role, Role::Turn | Role::Cancel)),
        request: if let Kind::Request { id, .. } = protocol.kind(part.message) { Some(id) } else { None },
        text: part.text,
    })
}

pub fn after(called: Called<'_>, protocol: Protocol, method: &str) -> Option<Recorded> {
    ["hello", "resume", REQUESTS]
        .into_iter()
        .find_map(|name| part(called, protocol, name, |part| part.method == method))
}

/// Of a turn that waits for its model: what comes before a cancel, or after it.
pub fn of_a_cancel(called: Called<'_>, protocol: Protocol, role: Role) -> Option<Recorded> {
    part(called, protocol, CANCEL, |part| part.role == role)
}
