use alloc::string::String;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Output, RunError};

/// The result of one call. Begin with `Turn::from(host.run(…))`, and fill in what the CLI reported.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    /// The turn ended well.
    pub ok: bool,
    /// The CLI's exit code.
    pub exit_code: i32,
    /// The CLI's stdout, unchanged.
    pub stdout: String,
    /// The CLI's stderr, unchanged.
    pub stderr: String,
    /// The id that resumes this session.
    pub session_id: Option<String>,
    /// The usage limit that ended the turn.
    pub rate_limit: Option<RateLimit>,
    /// The agent's final answer.
    pub reply: Option<String>,
    /// Token counts.
    pub usage: Option<Usage>,
    /// The cost in dollars.
    pub cost_usd: Option<f64>,
    /// The cost is the whole session's, because the CLI gives no other.
    pub cost_cumulative: bool,
    /// The model that answered.
    pub model: Option<String>,
    /// How much of the plan's quota is used.
    pub quota: Option<Quota>,
    /// The number of requests made to the model.
    pub inferences: Option<u64>,
    /// The input size of the last request, cached tokens included.
    pub context_tokens: Option<u64>,
    /// The history was compacted during this call.
    pub compacted: bool,
}

/// `ok` from the exit code and the streams as they are; a CLI that could not run is a failed turn.
impl From<Result<Output, RunError>> for Turn {
    fn from(run: Result<Output, RunError>) -> Self {
        match run {
            Ok(Output { stdout, stderr, exit_code }) => {
                Self { ok: exit_code == 0, exit_code, stdout, stderr, ..Self::default() }
            }
            Err(error) => Self { exit_code: 1, stderr: error.message, ..Self::default() },
        }
    }
}

/// A usage limit that the CLI itself reported.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimit {
    /// When it ends, if the CLI says so. Never a guess.
    pub resets_at: Option<Timestamp>,
    /// The CLI's words.
    pub message: String,
}

/// Token counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// All input tokens, cached ones included.
    pub input_tokens: u64,
    /// The part of the input that was read from the cache.
    pub cached_input_tokens: u64,
    /// Output tokens, reasoning included.
    pub output_tokens: u64,
    /// The figures are the whole session's, because the CLI gives no others.
    pub cumulative: bool,
}

/// How much of a plan's quota is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Quota {
    /// From 0 to 1.
    pub used_fraction: f64,
    /// When the quota starts afresh.
    pub resets_at: Option<Timestamp>,
}
