//! The `environment` and `agent` contracts.

mod faults;
mod live;
mod recorded;
#[cfg(unix)]
mod setups;
