//! Tests through the real command, one topic per file.

mod scaffold;
mod cache;
mod changes;
mod crates;
mod discovery;
mod docs;
mod rebuild;
mod sandbox;
#[allow(dead_code)]
mod support;
mod waivers;
