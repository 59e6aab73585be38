//! `rebuild`: the same sources give the same bytes, and those are the bytes on record.

mod crates;
pub mod dist;
mod modules;
mod variation;

use clausal_clauses::core::{Code, Finding, Rule, Verdict, Waivable};

pub use self::modules::build as build_module;
use self::variation::Variation;
use super::gate::{Admitted, Gated};
use crate::registry::{Program, Provider, Registry};
use crate::sys::Result;
use crate::sys::console::Progress;

const NO_LOCK: Code = Code::new("rebuild/no-lock", "Run `clausal build`, and commit `provider.lock`.");
const STALE_LOCK: Code = Code::new("rebuild/stale-lock", "Run `clausal build`, and commit `provider.lock`.");
const OTHER_BYTES: Code = Code::new(
    "rebuild/other-bytes",
    "Run `clausal build`, and commit `provider.lock`. Its digests are never written by hand.",
);
const EDITED: Code = Code::new(
    "rebuild/edited",
    "Make the change in `src/`, run `clausal build`, and commit `provider.mjs`. `[javascript] build` in `clausal.toml` sets the command.",
);
const UNSTABLE: Code =
    Code::new("rebuild/unstable", "Keep paths, times, random values and variables out of what the build writes.");
const FAILED: Code = Code::new("rebuild/failed", "Mend what the build command names.");

pub const NO_BUILD: &str =
    r#"meta.json does not say how dist/ is built: add a `build`, such as ["npm", "run", "build"]"#;

pub const RULE: Rule = Rule {
    id: "rebuild",
    summary: "The sources build to the same bytes every time, and to those on record",
    rule: "The provider is built twice with no cache. The builds differ in path, home folder, locale, time zone, umask, \
           `PATH` and extra variables, and must give the same bytes. If they do not, more builds find which of those \
           is the cause.\n\n\
           For a crate, the digest of its sources must be the one in `provider.lock`. So must that of the built file, \
           where the lock has an entry for this toolchain; a missing entry never fails. The report names each entry of another toolchain as not checked, and a new one needs approval.\n\n\
           A `provider.mjs` must be what the registry's build command makes of `src/`. One with no `src/` is its own \
           source, and the check is skipped.\n\n\
           The `dist/` of a provider with a `command` must be what the `build` of its `meta.json` makes.",
    why: "A reviewer reads the sources, and users run the built file.",
    codes: &[NO_LOCK, STALE_LOCK, OTHER_BYTES, EDITED, UNSTABLE, FAILED],
    waivable: Waivable::None,
};

pub fn check(provider: &Provider, admitted: &Admitted, registry: &Registry) -> Result<Verdict> {
    let _progress = Progress::start(format!("rebuilding {}", provider.name));
    match (&admitted.package, &admitted.program) {
        (Some(package), _) => crates::check(provider, package, registry.config.limits),
        (_, Program::Module { source, .. }) if provider.has_module_sources() => {
            modules::check(provider, source, registry)
        }
        _ if provider.file.is_some() => Ok(Verdict::skip("a built file has no sources: name its folder")),
        _ if provider.builds_dist() => dist::check(provider, registry),
        _ if provider.runs_dist() => Ok(Verdict::skip(NO_BUILD)),
        _ => Ok(Verdict::skip("it runs from its sources, so nothing is built")),
    }
}

/// A build may stamp the time to the second.
fn a_second_apart<T>(mut build: impl FnMut(&[Variation]) -> T) -> impl FnMut(&[Variation]) -> T {
    let mut is_first = true;
    move |variations| {
        if !std::mem::take(&mut is_first) {
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
        build(variations)
    }
}

/// The bytes that a plain build and a varied one agree on.
fn agreed(mut build: impl FnMut(&[Variation]) -> Result<Gated<Vec<u8>>>) -> Result<Gated<Vec<u8>>> {
    let plain = match build(&[])? {
        Ok(plain) => plain,
        failed => return Ok(failed),
    };
    let varied = match build(&Variation::ALL)? {
        Ok(varied) if varied == plain => return Ok(Ok(plain)),
        Ok(varied) => varied,
        Err(findings) => {
            let under = |finding: Finding| finding.under("another path, home, locale, zone, umask and environment");
            return Ok(Err(findings.into_iter().map(under).collect()));
        }
    };
    let mut cause = "several of the variations together";
    let singly = Variation::ALL.map(|variation| (vec![variation], variation.leak()));
    for (variations, leak) in [(Vec::new(), "the time or chance")].into_iter().chain(singly) {
        if build(&variations)?.as_ref() != Ok(&plain) {
            cause = leak;
            break;
        }
    }
    let (offset, expected, actual) = first_difference(&plain, &varied);
    let finding = UNSTABLE.finding(format!("two builds first differ at byte {offset}: the build depends on {cause}"));
    Ok(Err(vec![finding.under(cause).compared(expected, actual)]))
}

/// The first byte that differs, and what each side holds around it.
fn first_difference(one: &[u8], other: &[u8]) -> (usize, String, String) {
    let offset = one.iter().zip(other).take_while(|(one, other)| one == other).count();
    let around = |bytes: &[u8]| {
        clausal_clauses::core::text::shown(&String::from_utf8_lossy(
            &bytes[offset.saturating_sub(24)..bytes.len().min(offset + 40)],
        ))
    };
    (offset, around(one), around(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variation_that_leaks_is_named() {
        for leaking in Variation::ALL {
            let leaked = agreed(|variations| Ok(Ok(vec![0, u8::from(variations.contains(&leaking))])));
            let finding = &leaked.unwrap().unwrap_err()[0];
            assert_eq!(
                finding.message,
                format!("two builds first differ at byte 1: the build depends on {}", leaking.leak())
            );
        }
        assert_eq!(agreed(|_| Ok(Ok(vec![7]))), Ok(Ok(vec![7])));
    }
}
