use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Not;

use serde::{Deserialize, Serialize};

/// What the host asks of one call. Every option but the session id belongs to a capability.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    /// The text for the agent.
    pub prompt: String,
    /// The session to continue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// Continue that session under a new id.
    #[serde(skip_serializing_if = "Not::not")]
    pub fork: bool,
    /// The agent must not write.
    #[serde(skip_serializing_if = "Not::not")]
    pub read_only: bool,
    /// Stop once this many dollars are spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<f64>,
    /// Standing instructions, beside the prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// Folders outside the workspace that the agent may write in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writable_roots: Vec<String>,
    /// The context size at which the CLI should compact by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub autocompact_tokens: Option<u64>,
    /// Compact the session's history instead of answering the prompt.
    #[serde(skip_serializing_if = "Not::not")]
    pub compact: bool,
}

impl Request {
    /// A fresh call with no options.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self { prompt: prompt.into(), ..Self::default() }
    }

    /// The same call on an earlier session.
    #[must_use]
    pub fn resuming(self, session_id: impl Into<String>) -> Self {
        Self { session_id: Some(session_id.into()), ..self }
    }
}
