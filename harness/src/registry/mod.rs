//! A registry on disk: its settings, its providers and their files. Nothing here runs a provider.

mod adapter;
pub mod baseline;
pub mod config;
mod discover;
pub mod provider;
pub mod record_config;
pub mod served;
pub mod sources;
pub mod waiver;

pub use self::adapter::Adapter;
pub use self::config::{Limits, Registry};
pub use self::discover::{Found, WorkingDir};
pub use self::provider::{DIST_FOLDER, MANIFEST_FILE, META_FILE, MODULE_FILE, Meta, Program, Provider};
pub use self::served::BRIDGE_WORD;
pub use self::sources::Sources;
