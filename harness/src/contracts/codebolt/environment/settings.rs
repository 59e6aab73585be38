//! What a provider's `meta.json` says of its start, its workspace, its port and its intervals.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use clausal_clauses::codebolt::environment::protocol::Pace;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::contracts::codebolt::port::Port;
use crate::contracts::codebolt::settings::{member, refusal};
use crate::registry::Meta;
use crate::sys::Result;

/// The port that Codebolt's own providers dial.
const USUAL_PORT: u16 = 3001;
/// The members of a start that each scenario sets.
const OUR_MEMBERS: [&str; 4] = ["type", "requestId", "environmentName", "projectPath"];

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    #[default]
    Local,
    /// It can be seen only through the provider.
    Remote,
}

#[derive(Clone)]
pub struct Settings {
    pub has_server: bool,
    pub workspace: Place,
    /// Further members of a start.
    pub start: Map<String, Value>,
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
        let start: Map<_, _> = member(meta, "start")?.unwrap_or_default();
        if let Some(key) = OUR_MEMBERS.iter().find(|key| start.contains_key(**key)) {
            return Err(refusal(meta, "start", &format!("each scenario sets `{key}` itself, so remove it")));
        }
        Ok(Self {
            has_server: member(meta, "agentServer")?.unwrap_or(true),
            workspace: member(meta, "workspace")?.unwrap_or_default(),
            start,
            port,
            variables: member(meta, "variables")?.unwrap_or_default(),
        })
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
