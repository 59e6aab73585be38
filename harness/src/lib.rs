//! A contract test harness for the adapters that drive agent CLIs.
//!
//! Most people use the `clausal` command. A package may also call [`test_main`] from a test target with
//! `harness = false`, and so gets one generated test for each provider and check.
// What only a command of an absent feature calls would warn in every registry that takes clausal by path.
#![cfg_attr(not(feature = "record"), allow(dead_code, unused_imports))]

mod build;
mod checks;
mod cli;
mod contracts;
mod launch;
#[cfg(test)]
mod parser_fuzz;
#[cfg(feature = "record")]
mod record;
mod registry;
mod report;
mod review;
mod run;
mod scaffold;
mod stand_in;
mod sys;

pub use cli::generated_tests::test_main;
#[doc(hidden)]
pub use cli::main;
