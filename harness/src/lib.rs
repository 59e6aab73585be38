//! A contract test harness for the adapters that drive agent CLIs.

mod config;
mod drivers;
mod error;
mod files;
mod os;
mod process;
mod provider;
