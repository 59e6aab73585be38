//! What the `meta.json` of a provider or an agent adds to every scenario.

use std::collections::BTreeMap;

use clausal_clauses::core::{BadFile, text};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::registry::{META_FILE, Meta};
use crate::sys::{Error, Result};

/// They tie a subject to its scenario.
const OUR_VARIABLES: [&str; 4] = ["SOCKET_PORT", "HOME", "TMPDIR", "CLAUSAL_UNRELATED"];

/// `env`: further variables.
pub fn variables(meta: &Meta) -> Result<BTreeMap<String, String>> {
    let all: BTreeMap<String, String> = member(meta, "env")?.unwrap_or_default();
    let is_unfit = |name: &str, value: &str| {
        OUR_VARIABLES.contains(&name) || name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
    };
    match all.iter().find(|(name, value)| is_unfit(name, value)) {
        Some((name, _)) => Err(refusal(meta, "env", &format!("{} cannot be set", text::shown(name)))),
        None => Ok(all),
    }
}

/// `replies`: what the application answers, by the `action` or else the `type` of a request.
pub fn replies(meta: &Meta) -> Result<BTreeMap<String, Map<String, Value>>> {
    Ok(member(meta, "replies")?.unwrap_or_default())
}

pub fn member<T: DeserializeOwned>(meta: &Meta, key: &str) -> Result<Option<T>> {
    meta.others
        .get(key)
        .map(T::deserialize)
        .transpose()
        .map_err(|error| refusal(meta, key, &text::json_problem(&error)))
}

pub fn refusal(meta: &Meta, key: &str, problem: &str) -> Error {
    BadFile::new(META_FILE, meta.line_of(key), format!("`{key}`: {problem}")).into()
}
