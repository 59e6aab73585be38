//! Whether the npm packages that a subject needs are installed.

use std::collections::BTreeMap;
use std::path::Path;

use clausal_clauses::core::text;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::contracts::Setup;
use crate::launch::Install;
use crate::registry::Program;
use crate::sys::{Error, Result};

const MANIFEST: &str = "package.json";

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    dependencies: BTreeMap<String, IgnoredAny>,
}

/// Without this, a missing package would pass for a subject that dies at its start.
pub fn require(setup: &Setup) -> Result<()> {
    let (dir, Program::Command(words)) = (&setup.provider.dir, &setup.program) else { return Ok(()) };
    if !dir.join(MANIFEST).exists() {
        return Ok(());
    }
    words.first().map(|name| Install::of_command(name, dir, &[])).transpose()?;
    let source = text::read(&dir.join(MANIFEST), MANIFEST, text::SETTINGS_LIMIT)?;
    let Manifest { dependencies } = text::parse_json(&source, MANIFEST)?;
    let has = |above: &Path, name: &str| above.join("node_modules").join(name).exists();
    let Some(missing) = dependencies.keys().find(|name| !dir.ancestors().any(|above| has(above, name))) else {
        return Ok(());
    };
    let verb = if dir.join("package-lock.json").exists() { "ci" } else { "install" };
    let folder = text::label(
        dir,
        &std::env::current_dir().ok().filter(|working_dir| dir.starts_with(working_dir)).unwrap_or_default(),
    );
    let command = shlex::try_join(["npm", verb, "--ignore-scripts", "--prefix", &folder]).unwrap_or_default();
    Err(Error::NoRuntime(format!("the package {} is not installed: run `{command}`", text::clip(missing, 100))))
}
