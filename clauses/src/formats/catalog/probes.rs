//! `probes.json`: what one release prints for starts that are no turn.

use serde::{Deserialize, Serialize};

pub const FILE: &str = "probes.json";
/// The flag whose refusal is recorded.
pub const UNKNOWN_FLAG: &str = "--zz-unknown";

/// The name of that refusal as a capture.
pub const REFUSAL: &str = "failure-flag";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Probe {
    pub args: Vec<String>,
    #[serde(default)]
    pub stdout: String,
    #[serde(default)]
    pub stderr: String,
    #[serde(default)]
    pub exit_code: i32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Probes {
    pub answers: Vec<Probe>,
    /// `None` for a release that takes any flag.
    pub unknown_flag: Option<Probe>,
    /// `None` for a release that works in any folder.
    pub outside_git: Option<Probe>,
}
