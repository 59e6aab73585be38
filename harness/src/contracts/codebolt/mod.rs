//! The drivers of Codebolt's two contracts. They play the host over real WebSockets on loopback.

pub mod agent;
mod checks;
mod clock;
pub mod environment;
mod folders;
mod packages;
mod port;
mod server;
mod session;
mod settings;

use clausal_clauses::codebolt::{self, Clause, RootCause};
use clausal_clauses::core::{BadFile, Contract, Rule, Verdict};
use clausal_clauses::formats::conversation::Conversation;
use serde_json::Value;

use self::checks::CodeboltChecks;
use super::{Driver, ProviderChecks, Setup};
use crate::registry::Registry;
use crate::sys::{Error, Result};

/// What is particular to one of the two contracts.
#[derive(Clone, Copy)]
pub struct Codebolt {
    contract: &'static Contract,
    clauses: &'static [&'static Clause],
    /// The first is the plain one that all others take for granted.
    scenarios: fn(&Setup) -> Result<Vec<Case>>,
    /// The cases that a capture makes, under this name.
    capture: fn(&str, &Conversation) -> std::result::Result<Vec<Case>, BadFile>,
    /// The clause that says why a scenario did not get under way. In the plain one, that leaves nothing else to try.
    obstacle: fn(&Conversation) -> Option<&'static str>,
    /// The scenarios whose moves others repeat, simplest first. A fault that shows there is not reported again.
    basics: &'static [&'static str],
    root_causes: &'static [RootCause],
}

type Play = Box<dyn Fn(&Setup) -> Result<Vec<Value>> + Send + Sync>;

/// One conversation to have with a subject.
struct Case {
    name: String,
    /// The clauses that judge it.
    clauses: Vec<&'static str>,
    starts_subject: bool,
    play: Play,
}

impl Case {
    fn new(
        name: &str,
        clauses: Vec<&'static str>,
        play: impl Fn(&Setup) -> Result<Vec<Value>> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), clauses, starts_subject: true, play: Box::new(play) }
    }
}

impl Codebolt {
    fn clause(&self, id: &str) -> &'static Clause {
        self.clauses.iter().find(|clause| clause.rule.id == id).expect("only this contract's clauses are asked for")
    }
}

impl Driver for Codebolt {
    fn contract(&self) -> &'static Contract {
        self.contract
    }

    fn captures_rule(&self) -> &'static Rule {
        &codebolt::captures::RULE
    }

    fn prepare(&self, setup: Setup) -> Box<dyn ProviderChecks> {
        Box::new(CodeboltChecks::new(*self, setup))
    }

    fn judge_recorded(&self, clause: &Rule, conversation: &Conversation, _: &Registry) -> Result<Verdict> {
        match codebolt::contract_of(conversation).filter(|id| *id != self.contract.id) {
            Some(id) => {
                Err(Error::Input(format!("{} is of the {id} contract: use --contract {id}", conversation.file)))
            }
            None => Ok(self.clause(clause.id).verdict_on(conversation)?),
        }
    }
}
