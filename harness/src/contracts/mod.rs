//! One driver per contract: it starts a provider, plays the host's side, and has the clauses judge.

mod agent_cli;
#[cfg(feature = "websocket")]
mod codebolt;
mod service;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clausal_clauses::core::{Contract, Known, Rule, Verdict};
use clausal_clauses::formats::conversation::Conversation;

use crate::launch::Access;
use crate::registry::{Meta, Program, Provider, Registry};
use crate::sys::{Error, Result};

/// The first is the default.
pub static DRIVERS: &[&dyn Driver] = &[
    &agent_cli::AgentCli,
    #[cfg(feature = "websocket")]
    &codebolt::environment::DRIVER,
    #[cfg(feature = "websocket")]
    &codebolt::agent::DRIVER,
    &service::Service,
];

/// The driver of the contract with this id, or of the default one.
pub fn find(id: Option<&str>) -> std::result::Result<&'static dyn Driver, String> {
    let contract = clausal_clauses::contract(id)?;
    let driver = DRIVERS.iter().copied().find(|driver| driver.contract().id == contract.id);
    driver.ok_or_else(|| format!("this build of clausal lacks the `websocket` feature, which `{}` needs", contract.id))
}

pub trait Driver: Sync {
    fn contract(&self) -> &'static Contract;

    /// What the `captures` check holds this contract's captures to.
    fn captures_rule(&self) -> &'static Rule;

    /// Prepares to check one provider. It starts nothing yet.
    fn prepare(&self, setup: Setup) -> Box<dyn ProviderChecks>;

    /// Finishes a provider that `new` has written from its template.
    fn adopt(&self, _registry: &Registry, _name: &str, _dir: &Path) -> Result<()> {
        Ok(())
    }

    /// Judges one clause on a conversation that was recorded elsewhere.
    fn judge_recorded(&self, _clause: &Rule, _conversation: &Conversation, _registry: &Registry) -> Result<Verdict> {
        Err(Error::Input(format!(
            "the {} contract has captures, not conversations: use --captures",
            self.contract().id
        )))
    }
}

/// A provider that has passed the gate.
pub struct Setup {
    pub provider: Provider,
    pub meta: Meta,
    pub program: Program,
    pub registry: Arc<Registry>,
    /// `--case`: judge only this one.
    pub case: Option<String>,
    /// `--release`: the one release of the catalog to hold it to.
    pub release: Option<String>,
    pub known: Known,
    /// `--save`: the folder for this provider's conversations.
    pub save_to: Option<PathBuf>,
}

impl Setup {
    pub fn access(&self) -> Result<Access> {
        Access::of(&self.provider, &self.registry)
    }
}

/// The checks of one provider. `sandbox` runs first and at most once, then `captures`; clauses may run side by side.
pub trait ProviderChecks: Send + Sync {
    /// The provider starts, confined. After a finding or an error, the other checks are skipped.
    fn sandbox(&self) -> Result<Verdict>;

    fn captures(&self) -> Result<Verdict>;

    /// Whether a clause may begin while `captures` is still at work.
    fn lets_clauses_start(&self) -> bool {
        false
    }

    fn clause(&self, clause: &Rule) -> Result<Verdict>;

    /// Every start of a CLI that the provider asks for, each with the name of its mode. It needs `sandbox` first.
    fn invocations(&self) -> Vec<(String, clausal_kit::Invocation)> {
        Vec::new()
    }

    /// For a provider of an agent CLI. It needs `sandbox` first.
    fn summary(&self) -> Option<clausal_clauses::agent_cli::Summary> {
        None
    }

    fn replays_the_catalog(&self) -> bool {
        false
    }

    /// Writes the provider's own answers into these captures, or all, and returns their files.
    fn record(&self, _captures: &[String], _out: Option<&Path>, _force: bool) -> Result<Vec<PathBuf>> {
        Err(Error::Input("this contract has no captures to record: `check --save DIR` keeps its conversations".into()))
    }
}
