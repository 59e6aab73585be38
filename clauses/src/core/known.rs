//! The findings of one provider that its registry's baseline lists.

use std::collections::{BTreeMap, BTreeSet};

use super::Finding;

/// The starts of codes that are never put off: they are dangers, or leave nothing to judge.
const NEVER: [&str; 9] = [
    "gate/",
    "sandbox/",
    "waiver/",
    "baseline/",
    "captures/secret",
    "captures/unreadable",
    "identity/binary",
    "own-cli-only/other-program",
    "no-ambient-secrets/",
];

/// By code, the [`Finding::key`] of each.
pub type Keys = BTreeMap<String, BTreeSet<String>>;

#[derive(Clone, Debug)]
pub enum Known {
    Listed(Keys),
    /// While the baseline is written.
    All,
}

impl Default for Known {
    fn default() -> Self {
        Self::Listed(Keys::new())
    }
}

impl Known {
    pub fn may_hold(code: &str) -> bool {
        !NEVER.iter().any(|start| code.starts_with(start)) && code != "captures/missing"
    }

    pub fn holds(&self, finding: &Finding) -> bool {
        Self::may_hold(finding.code)
            && match self {
                Self::Listed(keys) => keys.get(finding.code).is_some_and(|keys| keys.contains(finding.key())),
                Self::All => true,
            }
    }
}
