//! The contract for providers that drive an agent CLI.
//!
//! [`Verdicts`] judges one provider on its captures. A clause is a list of named cases, each of which
//! varies a replay of some capture and judges what the provider made of it.

pub mod adapter;
mod baselines;
mod capture_validation;
mod clause_run;
mod clauses;
mod faults;
mod from_catalog;
pub mod invocation_args;
mod listing;
mod manifest;
pub mod mock;
mod modes;
mod parsed_capture;
mod replay;
mod replay_result;
mod starts;
pub mod subject;
mod suite;
mod switches;
mod vary;
mod verdicts;

pub(crate) use self::modes::{Mode, PLATFORMS};

pub(crate) use self::clause_run::{Clause, ClauseRun};
pub(crate) use self::parsed_capture::ParsedCapture;
pub(crate) use self::replay::{Ending, Replay};
pub(crate) use self::replay_result::ReplayResult;
pub(crate) use self::suite::Suite;
pub use clauses::captures::RULE as CAPTURES;
pub use clauses::identity::{binary_finding, is_tag};
pub use clauses::process::RULE as PROCESS;
pub use from_catalog::CatalogUse;
pub use listing::Summary;
pub use manifest::{Manifest, is_claim};
pub use suite::{Folder, ProviderInfo, Start};
pub use verdicts::{UnknownCase, Verdicts};

use crate::core::{Contract, Hosting, rules_of};

pub static CONTRACT: Contract = Contract {
    id: "agent-cli",
    summary: "For a provider or an adapter that drives an agent CLI",
    hosting: Hosting::Sealed,
    allowlist: &["clausal-kit", "serde", "serde_json", "jiff"],
    clauses: &rules_of::<_, { clauses::CLAUSES.len() }>(clauses::CLAUSES),
};
