//! Recordings of an agent CLI.

mod meta;
mod scenario;

pub use meta::{Asked, Built, Digests, Expect, ExpectedUsage, Meta, Origin, parse_instant};
pub use scenario::{HELLO_PROMPT, NOTICE, RESUME_PROMPT, Scenario};
