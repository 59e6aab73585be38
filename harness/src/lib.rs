//! A contract test harness for the adapters that drive agent CLIs.

mod checks;
mod child;
mod config;
mod console;
mod drivers;
mod error;
mod files;
mod hosted;
mod js;
mod os;
mod process;
mod provider;
