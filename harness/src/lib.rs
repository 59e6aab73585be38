//! A contract test harness for the adapters that drive agent CLIs.
//!
//! Most people use the `clausal` command. A registry also calls [`test_main`] from a test target with
//! `harness = false`, and so gets one generated test for each provider and check.
// What only a command of an absent feature calls would warn in every registry that takes clausal by path.
#![cfg_attr(not(feature = "record"), allow(dead_code))]

#[cfg(test)]
mod any_input;
mod cache;
mod changes;
mod checks;
mod child;
mod cli;
mod commands;
mod config;
mod console;
mod discover;
mod drivers;
mod error;
mod files;
mod gate;
mod git;
mod index;
mod js;
mod launch;
mod lock;
mod os;
mod outcome;
mod plan;
mod process;
mod provider;
#[cfg(feature = "record")]
mod record;
mod report;
mod review;
mod run;
mod scaffold;
mod sources;
mod stage;
mod toolchain;
mod trials;
mod waiver;

#[doc(hidden)]
pub use cli::main;
pub use trials::test_main;
