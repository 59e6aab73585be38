//! The library with which a clausal provider is written, tested and run.
//!
//! # Write a provider
//!
//! A provider turns a [`Request`] into the arguments of one agent CLI, and that CLI's output into a
//! [`Turn`]. It is a `no_std` library that exports a value named `PROVIDER`:
//!
//! ```
//! use clausal_kit::{Capabilities, Host, Manifest, Provider, Request, SessionIdSource, Turn, json};
//!
//! pub static PROVIDER: Acme = Acme;
//! pub struct Acme;
//!
//! impl Provider for Acme {
//!     fn manifest(&self) -> Manifest {
//!         let capabilities = Capabilities {
//!             session_id_source: SessionIdSource::FromStream,
//!             ..Capabilities::NONE
//!         };
//!         Manifest::new("acme", "acme", capabilities)
//!     }
//!
//!     fn execute(&self, host: &Host, request: &Request) -> Turn {
//!         let invocation = host
//!             .invocation(["run", "--json"])
//!             .option("--model", host.model())
//!             .option("--effort", host.effort())
//!             .option("--resume", request.session_id.as_deref())
//!             .stdin(&request.prompt);
//!         let mut turn = Turn::from(host.run(&invocation));
//!         let session_id = json::events(&turn.stdout).find_map(|event| json::text(&event["session"]));
//!         turn.session_id = session_id;
//!         turn
//!     }
//! }
//! ```
//!
//! # Test it
//!
//! With the feature `testing`, a `TestHost` answers the provider with a capture, which is a recording of the real CLI:
//!
//! ```
//! # #[cfg(feature = "testing")]
//! # fn test(provider: &dyn clausal_kit::Provider) {
//! use clausal_kit::{Request, testing::TestHost};
//!
//! let host = TestHost::replaying("hello"); // captures/hello.*
//! let turn = host.execute(provider, &Request::new("Say hello"));
//! assert!(turn.ok && turn.session_id.is_some());
//! # }
//! ```
//!
//! `clausal check` then holds the provider to the contract, and each finding says how to mend it.
//!
//! # Use it
//!
//! With the feature `run`, a host drives the installed CLI through the provider:
//!
//! ```
//! # #[cfg(feature = "run")]
//! # fn host(provider: &dyn clausal_kit::Provider) -> Result<(), clausal_kit::run::Error> {
//! use clausal_kit::{Request, run::Run};
//!
//! let turn = Run::new(provider).turn(&Request::new("Explain this folder"))?;
//! # Ok(()) }
//! ```
//!
//! # Where to look
//!
//! | to | see |
//! |---|---|
//! | say what the provider can do | [`Capabilities`] |
//! | build the CLI's arguments, and start it | [`Host`] and [`Invocation`] |
//! | read the CLI's JSON events | [`json`] |
//! | read when a usage limit ends | [`reset`] |
//! | run a turn with live events, a timeout and a cancel | the module `run` |
//! | write a provider of the `service` contract | the module `service`, with only the feature of that name |
//!
//! Build the structs of this crate with `..Default::default()` or a constructor, as later releases may add fields.
#![no_std]
#![warn(missing_docs)]

extern crate alloc;
#[cfg(any(feature = "serve", feature = "service"))]
extern crate std;

#[cfg(feature = "agent-cli")]
mod capabilities;
#[cfg(feature = "agent-cli")]
mod host;
#[cfg(feature = "agent-cli")]
mod invocation;
#[cfg(feature = "agent-cli")]
pub mod json;
#[cfg(feature = "serve")]
#[doc(hidden)]
pub mod protocol;
#[cfg(feature = "agent-cli")]
mod provider;
#[cfg(feature = "agent-cli")]
mod request;
#[cfg(feature = "agent-cli")]
pub mod reset;
#[cfg(feature = "run")]
pub mod run;
#[cfg(feature = "serve")]
#[doc(hidden)]
pub mod serve;
#[cfg(feature = "service")]
pub mod service;
#[cfg(feature = "sources")]
#[doc(hidden)]
pub mod sources;
#[cfg(feature = "testing")]
pub mod testing;
#[cfg(feature = "agent-cli")]
mod turn;

#[cfg(feature = "agent-cli")]
pub use {
    capabilities::{Capabilities, SessionIdSource, TextRateLimit, ThreadTools},
    host::{Context, Host, McpServer, Pin, Runner},
    invocation::{Invocation, Output, RunError},
    jiff::Timestamp,
    provider::{AuthStatus, Manifest, Provider},
    request::Request,
    turn::{Quota, RateLimit, Turn, Usage},
};
