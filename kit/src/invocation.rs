use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

/// One start of the CLI. Begin with [`Host::invocation`](crate::Host::invocation).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Invocation {
    /// The program. No shell is involved.
    pub binary: String,
    /// Its arguments, each passed as it is.
    pub args: Vec<String>,
    /// What to write to its stdin, which is then closed.
    pub stdin: Option<String>,
    /// Variables to add to its environment.
    pub env: BTreeMap<String, String>,
}

impl Invocation {
    /// Adds arguments.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Adds `flag` if `wanted`.
    #[must_use]
    pub fn flag(self, flag: &str, wanted: bool) -> Self {
        self.args(wanted.then_some(flag))
    }

    /// Adds `flag` and `value` if there is a value, and nothing otherwise.
    #[must_use]
    pub fn option(self, flag: &str, value: Option<impl Into<String>>) -> Self {
        match value {
            Some(value) => self.args([flag.into(), value.into()]),
            None => self,
        }
    }

    /// Sets what the CLI reads on stdin.
    #[must_use]
    pub fn stdin(mut self, input: impl Into<String>) -> Self {
        self.stdin = Some(input.into());
        self
    }

    /// Adds a variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }
}

/// What a CLI left when it exited by itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    /// All of its stdout.
    pub stdout: String,
    /// All of its stderr.
    pub stderr: String,
    /// Its exit code.
    pub exit_code: i32,
}

/// The CLI could not start, was killed or ran out of time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunError {
    /// What happened, for a person.
    pub message: String,
}

impl RunError {
    /// An error with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into() }
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl core::error::Error for RunError {}
