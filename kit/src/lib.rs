//! All that a clausal provider imports.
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
//! Build the structs of this crate with `..Default::default()` or a constructor: later releases may
//! add fields. [`json`] reads a CLI's events, [`reset`] reads the time at which a limit ends, and
//! the `testing` feature adds a host for the provider's own tests. A provider of the `service`
//! contract takes the `service` feature alone.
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
