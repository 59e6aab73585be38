//! Tests through the real command, one topic per file.
#![allow(clippy::disallowed_methods, reason = "no test runs on Windows")]

#[cfg(unix)]
mod adapters;
mod agent_cli;
#[cfg(all(feature = "javascript", feature = "record"))]
mod approval;
mod baseline;
mod cache;
mod catalog;
mod changes;
#[cfg(feature = "websocket")]
mod codebolt;
#[cfg(all(target_os = "linux", feature = "javascript", feature = "websocket"))]
mod confinement;
mod crates;
mod discovery;
mod docs;
#[cfg(all(target_os = "linux", feature = "record", feature = "javascript"))]
mod guides;
mod index;
#[cfg(all(target_os = "linux", feature = "record", feature = "javascript"))]
mod install;
#[cfg(feature = "javascript")]
mod javascript;
#[cfg(all(feature = "javascript", target_os = "linux"))]
mod limits;
#[cfg(unix)]
mod mock;
mod odd_providers;
#[cfg(all(target_os = "linux", feature = "record", feature = "javascript"))]
mod packages;
#[cfg(unix)]
mod pictures;
mod rebuild;
#[cfg(all(unix, feature = "record", feature = "javascript"))]
mod record;
mod reports;
mod review;
#[cfg(all(unix, feature = "record", feature = "javascript"))]
mod run;
mod sandbox;
#[cfg(feature = "javascript")]
mod saved_files;
mod scaffold;
#[cfg(unix)]
mod scripts;
#[cfg(all(target_os = "linux", feature = "record", feature = "javascript"))]
mod seatbelt;
mod service;
#[cfg(feature = "javascript")]
mod snapshots;
mod support;
mod waivers;
#[cfg(target_os = "linux")]
mod workflow;
