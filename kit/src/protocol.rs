//! The messages between the harness and a provider. `docs/reference/protocols.md` is the reference.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Context, Invocation, Output, Request, RunError};

pub const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(clippy::large_enum_variant, reason = "one message is alive at a time")]
pub enum ToProvider {
    Call(Call),
    /// Whole lines of stdout, while the CLI still runs.
    Stdout(String),
    /// The CLI exited. `stdout` holds only what no `Stdout` message carried.
    Exit(Output),
    Failed(RunError),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FromProvider {
    Ready {
        protocol: u32,
    },
    Run {
        invocation: Invocation,
        live: bool,
    },
    /// Every line so far is handled.
    More {},
    /// Left as text, since the harness seldom reads one.
    Event(Box<RawValue>),
    Return(Value),
    /// A `Return` without `stdout` and `stderr`, which are those of the last run. It saves sending them back.
    Echo(serde_json::Map<String, Value>),
    Throw(Thrown),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    pub method: Method,
    /// Make the provider afresh. False continues with the one from the last call.
    pub fresh: bool,
    /// Seeds new ids and random numbers.
    pub seed: u64,
    pub host: Context,
    pub request: Request,
    /// The host passes no `onEvent`.
    #[serde(default)]
    pub no_listener: bool,
}

impl Call {
    /// On a provider that is made afresh.
    pub fn new(method: Method, seed: u64, host: Context, request: Request) -> Self {
        Self { method, fresh: true, seed, host, request, no_listener: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Method {
    Describe,
    Execute,
    IsAvailable,
    AuthStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Thrown {
    pub message: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    /// The provider used up a limit, so further calls would cost as much again.
    pub runaway: bool,
    /// The provider used something that its runtime lacks.
    pub unsupported: bool,
}

/// A seeded source of ids and numbers (SplitMix64), so that a replay repeats exactly.
#[derive(Clone, Debug)]
pub struct Seeded(pub u64);

impl Seeded {
    pub fn number(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// A version 4 UUID.
    pub fn uuid(&mut self) -> String {
        let hex = format!("{:016x}{:016x}", self.number(), self.number());
        format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
    }
}
