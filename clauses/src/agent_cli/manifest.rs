//! What a provider says of itself. Any part may be missing or of the wrong type.

use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub struct Manifest(pub Value);

/// The capabilities whose value is a string. The others are booleans.
const WORDED: [&str; 3] = ["sessionIdSource", "textRateLimit", "threadTools"];
/// The strings that we know. Hosts have others, and each of those is a claim.
const WORDS: [&str; 6] = ["none", "unknown", "verified", "from-stream", "assigned", "config-override"];

impl Manifest {
    pub fn binary(&self) -> &str {
        self.0["binary"].as_str().unwrap_or_default()
    }

    pub fn capabilities(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0["capabilities"].as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
    }

    /// A value of the wrong type is no claim: `identity` reports it.
    pub fn claims(&self, capability: &str) -> bool {
        let value = &self.0["capabilities"][capability];
        if WORDED.contains(&capability) { value.is_string() && is_claim(value) } else { value == true }
    }

    pub fn missing_methods(&self) -> Vec<&str> {
        self.0["missingMethods"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    pub fn has_sessions(&self) -> bool {
        self.claims("sessionIdSource")
    }

    pub fn assigns_ids(&self) -> bool {
        meant(&self.0["capabilities"]["sessionIdSource"]) == Some("assigned")
    }

    /// Whether a reported value may stand under a name other than ours.
    pub fn has_foreign_fields(&self) -> bool {
        self.0["foreignFields"] == true
    }
}

pub fn is_claim(value: &Value) -> bool {
    !(value.is_null() || value == false || matches!(meant(value), Some("none" | "unknown")))
}

/// The known word that a value is, or is a slip for. `identity` reports the slip.
pub fn meant(value: &Value) -> Option<&'static str> {
    crate::core::text::closest(value.as_str()?, WORDS)
}
