//! Rebuilding a `provider.mjs` with the registry's command.

use std::path::Path;

use clausal_clauses::core::{Verdict, text};

use super::variation::{self, Variation};
use super::{EDITED, FAILED, a_second_apart, agreed, first_difference};
use crate::checks::gate::Gated;
use crate::checks::mirror::{PACKAGES, mirror};
use crate::checks::script::Script;
use crate::registry::{MODULE_FILE, Provider, Registry};
use crate::sys::{Result, Scratch};

pub fn check(provider: &Provider, committed: &str, registry: &Registry) -> Result<Verdict> {
    let built = agreed(a_second_apart(|variations| {
        if !variations.contains(&Variation::Path) {
            return build_in(&registry.root, provider, registry, Some(variations));
        }
        let copy = Scratch::new()?;
        // A bundler names a linked package by its real path, so packages that end up in the module are copied.
        mirror(registry, provider, copy.path(), committed.contains(PACKAGES))?;
        build_in(copy.path(), provider, registry, Some(variations))
    }))?;
    Ok(match built {
        Ok(built) if built == committed.as_bytes() => {
            Verdict::default().note(format!("two builds agree with {MODULE_FILE}"))
        }
        Ok(built) => {
            let (offset, expected, actual) = first_difference(&built, committed.as_bytes());
            let message = format!(
                "{MODULE_FILE} is not the build of src/, from byte {offset}: it was edited by hand, or not rebuilt"
            );
            Verdict::of([EDITED
                .finding(message)
                .at(MODULE_FILE, text::line_at(committed, offset))
                .compared(expected, actual)])
        }
        Err(findings) => Verdict::of(findings),
    })
}

/// What the registry's command makes of a provider's sources.
pub fn build(provider: &Provider, registry: &Registry) -> Result<Gated<Vec<u8>>> {
    build_in(&registry.root, provider, registry, None)
}

fn build_in(
    root: &Path,
    provider: &Provider,
    registry: &Registry,
    variations: Option<&[Variation]>,
) -> Result<Gated<Vec<u8>>> {
    let (scratch, spare) = (Scratch::new()?, Scratch::new()?);
    let out = scratch.path().join(MODULE_FILE);
    let vary =
        |command: &mut _| variations.iter().for_each(|variations| variation::apply(command, variations, spare.path()));
    let ran = Script::build(provider, registry).run(root, &scratch, MODULE_FILE, vary)?;
    if !ran.succeeded() || !out.exists() {
        let what = if ran.succeeded() { "wrote nothing to `{out}`" } else { "failed" };
        return Ok(Err(vec![FAILED.finding(format!("the build command {what}")).excerpt(ran.stderr.trim())]));
    }
    Ok(Ok(text::read(&out, MODULE_FILE, registry.config.limits.module_bytes())?.into_bytes()))
}
