//! What a provider's `meta.json` says of its port and its intervals.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use clausal_clauses::codebolt::environment::protocol::Pace;
use clausal_clauses::core::{BadFile, text};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::contracts::codebolt::port::Port;
use crate::registry::{META_FILE, Meta};
use crate::sys::Result;

/// The port that Codebolt's own providers dial.
const USUAL_PORT: u16 = 3001;

#[derive(Clone)]
pub struct Settings {
    port: u16,
    variables: Variables,
}

/// The names of the environment variables that the provider reads.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a JSON object")]
struct Variables {
    port: Option<String>,
    provider_heartbeat_ms: Option<String>,
    environment_heartbeat_ms: Option<String>,
    registration_timeout_ms: Option<String>,
}

impl Settings {
    pub fn of(meta: &Meta) -> Result<Self> {
        let port = member::<NonZeroU16>(meta, "port")?.map_or(USUAL_PORT, NonZeroU16::get);
        Ok(Self { port, variables: member(meta, "variables")?.unwrap_or_default() })
    }

    /// A port of its own for each run, if the provider can be told one.
    pub fn take_port(&self, has_own_network: bool) -> Result<Port> {
        Port::take(Some(self.port).filter(|_| self.variables.port.is_none()), has_own_network)
    }

    /// Codebolt's intervals, with those that can be set divided by `speed`.
    pub fn pace(&self, speed: u32) -> Pace {
        let (named, usual) = (&self.variables, Pace::CODEBOLT);
        let hurried = |variable: &Option<String>, usual: u32| if variable.is_some() { usual / speed } else { usual };
        Pace {
            provider_heartbeat_ms: hurried(&named.provider_heartbeat_ms, usual.provider_heartbeat_ms),
            environment_heartbeat_ms: hurried(&named.environment_heartbeat_ms, usual.environment_heartbeat_ms),
            registration_timeout_ms: hurried(&named.registration_timeout_ms, usual.registration_timeout_ms),
        }
    }

    pub fn environment(&self, port: &Port, pace: Pace) -> BTreeMap<String, String> {
        let values = [
            (&self.variables.port, port.number.into()),
            (&self.variables.provider_heartbeat_ms, pace.provider_heartbeat_ms),
            (&self.variables.environment_heartbeat_ms, pace.environment_heartbeat_ms),
            (&self.variables.registration_timeout_ms, pace.registration_timeout_ms),
        ];
        values.into_iter().filter_map(|(name, value)| Some((name.clone()?, value.to_string()))).collect()
    }
}

fn member<T: DeserializeOwned>(meta: &Meta, key: &str) -> Result<Option<T>> {
    let wrong = |error| BadFile::new(META_FILE, meta.line_of(key), format!("`{key}`: {}", text::json_problem(&error)));
    Ok(meta.others.get(key).map(T::deserialize).transpose().map_err(wrong)?)
}
