//! Recordings of an agent CLI.

pub mod dialogue;
mod load;
mod meta;
mod scenario;

pub use load::{Captures, Limits, META_SUFFIX, UNFINISHED, name_of_part};
pub use meta::{Asked, Built, Digests, Expect, ExpectedUsage, Meta, Origin, parse_instant};
pub use scenario::{HELLO_PROMPT, NOTICE, RESUME_PROMPT, Scenario};

use clausal_kit::protocol::{Call, Method};
use clausal_kit::{Context, Output, Request};

use crate::core::text;

/// One run of a CLI.
#[derive(Clone, Debug, PartialEq)]
pub struct Capture {
    /// In lowercase, such as `limit-weekly`.
    pub name: String,
    /// Its subfolder. Empty for the top set.
    pub set: String,
    /// It is the catalog's.
    pub is_built_in: bool,
    pub scenario: Option<Scenario>,
    pub meta: Meta,
    /// The text that `meta` was read from.
    pub meta_source: String,
    pub format: Format,
    /// Decoded, with LF line ends.
    pub stdout: String,
    pub stderr: String,
    /// The files' names in a finding.
    pub meta_file: String,
    pub stdout_file: String,
    pub stderr_file: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    JsonLines,
    Text,
}

impl Capture {
    /// Its name, after its set's if it has one.
    pub fn id(&self) -> String {
        if self.set.is_empty() { self.name.clone() } else { format!("{}/{}", self.set, self.name) }
    }

    /// Whether the CLI reported a usage limit.
    pub fn is_limit(&self) -> bool {
        self.scenario == Some(Scenario::Limit) || self.meta.expect.limit == Some(true)
    }

    /// Whether the turn ended well. `expect` never makes a failure or a limit ok.
    pub fn is_ok(&self) -> bool {
        let by_scenario = self.scenario.and_then(Scenario::default_ok);
        by_scenario != Some(false)
            && !self.is_limit()
            && self.meta.expect.ok.or(by_scenario).unwrap_or(self.meta.exit_code == 0)
    }

    /// Whether a provider is free to fail the turn: it ended with no text, or its prompt could pass for more than text.
    pub fn has_no_verdict(&self) -> bool {
        let is_open =
            self.scenario == Some(Scenario::EmptyReply) && self.meta.exit_code == 0 && self.meta.expect.ok.is_none();
        is_open || self.observed("literal").is_some()
    }

    pub fn observed(&self, key: &str) -> Option<bool> {
        self.meta.observed.get(key)?.as_bool()
    }

    /// Whether it records `execute`, as all but `auth` do.
    pub fn is_turn(&self) -> bool {
        self.scenario != Some(Scenario::Auth)
    }

    /// What the provider was asked, or else what its scenario asks.
    pub fn asked(&self) -> Asked {
        let mut asked = self.meta.request.clone().unwrap_or_else(|| {
            let prompt = self.scenario.unwrap_or(Scenario::Hello).prompt();
            Asked { request: Request::new(prompt), ..Asked::default() }
        });
        asked.request.session_id = asked.request.session_id.or_else(|| self.meta.session_id.clone());
        asked
    }

    /// The call as it was recorded.
    pub fn call(&self, binary: &str, seed: u64) -> Call {
        let (meta, asked) = (&self.meta, self.asked());
        let host = Context {
            binary: binary.into(),
            pin: asked.pin,
            mcp: asked.mcp,
            platform: meta.platform.clone().unwrap_or_else(|| "linux".into()),
            now: meta.captured_at.as_millisecond(),
            time_zone: meta.time_zone.clone().unwrap_or_else(|| "UTC".into()),
        };
        Call::new(if self.is_turn() { Method::Execute } else { Method::AuthStatus }, seed, host, asked.request)
    }

    pub fn output(&self) -> Output {
        Output { stdout: self.stdout.clone(), stderr: self.stderr.clone(), exit_code: self.meta.exit_code }
    }

    /// The line of a key in the meta file.
    pub fn meta_line(&self, key: &str) -> Option<usize> {
        text::line_of(&self.meta_source, &format!("\"{key}\""))
    }
}
