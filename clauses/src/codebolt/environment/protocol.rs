//! The requests that the application sends to a provider, and their replies.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::codebolt::{Link, text_of, type_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Op {
    Start,
    AgentStart,
    Stop,
    Close,
    Diff,
    Read,
    Write,
    DeleteFile,
    CreateFolder,
    DeleteFolder,
    Rename,
    CopyFile,
    CopyFolder,
    Tree,
    FullProject,
    Patch,
    PullRequest,
    ProspectivePath,
    Status,
}

/// Each request's `type`, and the members that hold paths.
const OPS: [(Op, &str, &[&str]); 19] = [
    (Op::Start, "providerStart", &[]),
    (Op::AgentStart, "providerAgentStart", &[]),
    (Op::Stop, "providerStop", &[]),
    (Op::Close, "closeSignal", &[]),
    (Op::Diff, "providerGetDiffFiles", &[]),
    (Op::Read, "providerReadFile", &["path"]),
    (Op::Write, "providerWriteFile", &["path"]),
    (Op::DeleteFile, "providerDeleteFile", &["path"]),
    (Op::CreateFolder, "providerCreateFolder", &["path"]),
    (Op::DeleteFolder, "providerDeleteFolder", &["path"]),
    (Op::Rename, "providerRenameItem", &["oldPath", "newPath"]),
    (Op::CopyFile, "providerCopyFile", &["sourcePath", "destinationPath"]),
    (Op::CopyFolder, "providerCopyFolder", &["sourcePath", "destinationPath"]),
    (Op::Tree, "providerGetTreeChildren", &["path"]),
    (Op::FullProject, "providerGetFullProject", &[]),
    (Op::Patch, "providerMergeAsPatch", &[]),
    (Op::PullRequest, "providerSendPR", &[]),
    (Op::ProspectivePath, "providerProspectivePath", &[]),
    (Op::Status, "environmentHeartbeat", &[]),
];

impl Op {
    pub fn of_request(frame: &Value) -> Option<Self> {
        OPS.iter().find(|(_, name, _)| *name == type_of(frame)).map(|(op, ..)| *op)
    }

    /// A reply never echoes its request's id, so it is known by its name alone.
    pub fn of_reply(frame: &Value) -> Option<Self> {
        match (type_of(frame), text_of(&frame["action"])) {
            ("remoteProviderEvent", "providerDiffFilesResponse") | ("getDiffFiles", _) => Some(Self::Diff),
            ("remoteProviderEvent", "providerGetDiffFilesResponse") => None,
            ("remoteProviderEvent", action) => {
                OPS.iter().find(|(_, name, _)| action.strip_suffix("Response") == Some(name)).map(|(op, ..)| *op)
            }
            ("providerStartResponse", _) => Some(Self::Start),
            ("environmentHeartbeatResponse", _) => Some(Self::Status),
            ("closeSignalResponse", _) => Some(Self::Close),
            _ => None,
        }
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        OPS.iter().map(|(_, name, _)| *name)
    }

    pub fn name(self) -> &'static str {
        OPS[self as usize].1
    }

    pub fn path_keys(self) -> &'static [&'static str] {
        OPS[self as usize].2
    }

    pub fn is_file(self) -> bool {
        !self.path_keys().is_empty()
    }

    pub fn is_ending(self) -> bool {
        matches!(self, Self::Stop | Self::Close)
    }

    pub fn is_lifecycle(self) -> bool {
        self == Self::Start || self.is_ending()
    }
}

/// Why a reply says that its request failed, if it does.
pub fn error_of(reply: &Value) -> Option<String> {
    [reply, &reply["message"]].into_iter().find_map(|part| match &part["error"] {
        Value::String(error) => Some(error.clone()),
        Value::Null | Value::Bool(false) => {
            (part["success"] == false).then(|| part["message"].as_str().unwrap_or("`success` is false").into())
        }
        error => Some(error.to_string()),
    })
}

/// Whether a provider's frame is a reply or a heartbeat, and so asks the application for nothing.
pub fn is_report(frame: &Value) -> bool {
    let name = type_of(frame);
    Op::of_reply(frame).is_some()
        || name == "remoteProviderEvent"
        || name.ends_with("Response")
        || name.ends_with("Heartbeat")
}

/// The patch in the reply to `providerMergeAsPatch`, if it gives one and has not applied it itself.
pub fn patch_of(reply: &Value) -> Option<&str> {
    let message = &reply["message"];
    [message, &message["patch"], &message["diff"]]
        .into_iter()
        .find_map(Value::as_str)
        .filter(|text| text.contains("\n@@ "))
}

/// What must come out on the other link for a frame that goes in on this one.
pub fn relayed(link: Link, frame: &Value) -> Option<&Value> {
    let is_addressed = |name: &str| name.starts_with("provider") || name.starts_with("environment");
    match (link, type_of(frame)) {
        (Link::App, "providerAgentStart") => Some(&frame["userMessage"]).filter(|frame| frame.is_object()),
        (_, "") | (Link::App, "closeSignal" | "messageResponse") | (Link::AgentServer, "registered" | "__ping") => None,
        (Link::App, name) if is_addressed(name) => None,
        _ => Some(frame),
    }
}

/// Whether a connection to the agent server is a link. One with no query only asks whether anything listens.
pub fn is_dial(url: &str) -> bool {
    url.split_once('?').is_some_and(|(_, query)| !query.is_empty())
}

/// The intervals that a run is held to: the `pace` of its `spawn` row, or else Codebolt's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pace {
    pub provider_heartbeat_ms: u32,
    pub environment_heartbeat_ms: u32,
    pub registration_timeout_ms: u32,
}

impl Pace {
    pub const CODEBOLT: Self =
        Self { provider_heartbeat_ms: 10_000, environment_heartbeat_ms: 15_000, registration_timeout_ms: 10_000 };
}

impl Default for Pace {
    fn default() -> Self {
        Self::CODEBOLT
    }
}
