//! The kinds of row in a conversation with a Codebolt subject. `docs/reference/conversations.md` gives the members of each.

use serde_json::{Value, json};
use strum::{EnumString, IntoStaticStr, VariantNames};

/// What the recorder saw or did, beside the frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    Canary,
    Close,
    Connect,
    Delivered,
    EntryPoint,
    Exit,
    Expect,
    Flood,
    FsProbe,
    GaveUp,
    GitBranches,
    Manifest,
    NoReply,
    Note,
    Outside,
    ProjectChanges,
    Refuse,
    ShellRan,
    Spawn,
    Symlink,
    TerminateByDriver,
    WorkspaceChanges,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    ToSubject,
    FromSubject,
    Event(Event),
    /// Another recorder's.
    UnknownEvent,
}

impl Event {
    /// A row of this event, with these further members.
    pub fn row(self, mut members: Value) -> Value {
        members["event"] = <&str>::from(self).into();
        members
    }

    pub fn is_of(self, row: &Value) -> bool {
        Kind::of(row) == Ok(Kind::Event(self))
    }
}

impl Kind {
    pub fn of(row: &Value) -> Result<Self, String> {
        match (row["event"].as_str(), &row["dir"]) {
            (Some(event), Value::Null) => Ok(event.parse().map_or(Self::UnknownEvent, Self::Event)),
            (None, Value::Null) => Err("a row needs an `event`, or a `dir` and a `frame`".into()),
            _ if row.get("frame").is_none() => Err("a row with a `dir` needs a `frame`".into()),
            (_, dir) if dir == "to_subject" => Ok(Self::ToSubject),
            (_, dir) if dir == "from_subject" => Ok(Self::FromSubject),
            (_, dir) => {
                Err(format!("`dir` must be \"to_subject\" or \"from_subject\", not {}", crate::core::text::shown(dir)))
            }
        }
    }

    pub fn is_of(self, row: &Value) -> bool {
        Self::of(row) == Ok(self)
    }
}

pub fn sent(frame: &Value) -> Value {
    json!({"dir": "to_subject", "frame": frame})
}

pub fn received(frame: &Value) -> Value {
    json!({"dir": "from_subject", "frame": frame})
}
