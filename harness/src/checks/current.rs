//! Which module the contract judges: the build of today's `src/`, where that can be made.

use clausal_clauses::core::{Finding, Verdict};

use super::sandbox::NO_START;
use super::script::USUAL_ENTRY;
use super::{gate, rebuild};
use crate::registry::{MODULE_FILE, Program, Provider, Registry};
use crate::sys::{Error, Result};

pub enum Current {
    /// What passed the gate has no other sources, or is their build.
    Admitted,
    Rebuilt(Program),
    /// Why the sources could not be built here.
    Unknown(String),
    Broken(Vec<Finding>),
}

impl Current {
    pub fn of(provider: &Provider, admitted: &Program, registry: &Registry) -> Result<Self> {
        let (Program::Module { source: committed, .. }, true) = (admitted, provider.has_module_sources()) else {
            return Ok(Self::Admitted);
        };
        if registry.config.javascript.build.is_none() && !provider.dir.join(USUAL_ENTRY).exists() {
            return Ok(Self::Unknown(format!("there is no {USUAL_ENTRY}: set `[javascript] build` in clausal.toml")));
        }
        let built = match rebuild::build_module(provider, registry) {
            Ok(Ok(built)) => String::from_utf8_lossy(&built).into_owned(),
            Ok(Err(findings)) => {
                let unstarted = |it: Finding| Finding {
                    code: NO_START.id,
                    message: format!("src/ does not build: {}", it.message),
                    ..it
                };
                return Ok(Self::Broken(findings.into_iter().map(unstarted).collect()));
            }
            Err(Error::NoRuntime(why)) => return Ok(Self::Unknown(why)),
            Err(error) => return Err(error),
        };
        if built == **committed {
            return Ok(Self::Admitted);
        }
        let label = format!("{MODULE_FILE} (as built from src/)");
        let findings = gate::module(&built, &label)?;
        Ok(match findings.is_empty() {
            true => Self::Rebuilt(Program::Module { label, source: built.into() }),
            false => Self::Broken(findings),
        })
    }

    /// The verdict of `sandbox`, which `start` gives unless there is nothing to start.
    pub fn started(&self, provider: &Provider, start: impl FnOnce() -> Result<Verdict>) -> Result<Verdict> {
        match self {
            Self::Broken(findings) => Ok(Verdict::of(findings.clone())),
            Self::Rebuilt(_) => {
                let name = &provider.name;
                Ok(start()?
                    .note(format!("{MODULE_FILE} is behind src/, so src/ was judged: run `clausal build {name}`")))
            }
            Self::Admitted | Self::Unknown(_) => start(),
        }
    }
}
