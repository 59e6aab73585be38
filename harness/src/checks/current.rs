//! Which program the contract judges: the build of today's `src/`, where that can be made.

use clausal_clauses::core::{Finding, Verdict};

use super::sandbox::NO_START;
use super::script::USUAL_ENTRY;
use super::{gate, rebuild};
use crate::registry::{DIST_FOLDER, MODULE_FILE, Program, Provider, Registry};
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
        if provider.builds_dist() {
            return Self::of_dist(provider, registry);
        }
        let (Program::Module { source: committed, .. }, true) = (admitted, provider.has_module_sources()) else {
            return Ok(Self::Admitted);
        };
        if registry.config.javascript.build.is_none() && !provider.dir.join(USUAL_ENTRY).exists() {
            return Ok(Self::Unknown(format!("there is no {USUAL_ENTRY}: set `[javascript] build` in clausal.toml")));
        }
        let built = match rebuild::build_module(provider, registry) {
            Ok(Ok(built)) => String::from_utf8_lossy(&built).into_owned(),
            Ok(Err(findings)) => return Ok(Self::unbuilt(findings)),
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

    /// A `command` runs the files in its folder, so an old `dist/` is refused.
    fn of_dist(provider: &Provider, registry: &Registry) -> Result<Self> {
        match rebuild::dist::build(provider, registry) {
            Ok(Ok(built)) => Ok(match rebuild::dist::difference(&built, provider, registry)? {
                Some(finding) => Self::Broken(vec![Finding { code: NO_START.id, ..finding }]),
                None => Self::Admitted,
            }),
            Ok(Err(findings)) => Ok(Self::unbuilt(findings)),
            Err(Error::NoRuntime(why)) if provider.dir.join(DIST_FOLDER).is_dir() => Ok(Self::Unknown(why)),
            Err(error) => Err(error),
        }
    }

    fn unbuilt(findings: Vec<Finding>) -> Self {
        let unstarted =
            |it: Finding| Finding { code: NO_START.id, message: format!("src/ does not build: {}", it.message), ..it };
        Self::Broken(findings.into_iter().map(unstarted).collect())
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
