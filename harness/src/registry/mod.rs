//! A registry on disk: its settings, its providers and their files. Nothing here runs a provider.

pub mod config;
pub mod discover;
pub mod provider;
pub mod record_config;
pub mod sources;
pub mod waiver;
