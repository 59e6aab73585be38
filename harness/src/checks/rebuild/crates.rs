//! Rebuilding a crate, and comparing it with its lock.

use std::path::Path;
use std::sync::OnceLock;

use clausal_clauses::core::{Verdict, digest, text};

use super::variation::{self, Variation};
use super::{NO_LOCK, OTHER_BYTES, STALE_LOCK, agreed};
use crate::build::lock::{self, Lock};
use crate::build::stage::{Package, Stage};
use crate::checks::gate::{self, Gated};
use crate::registry::{Limits, Provider};
use crate::sys::{Error, IoContext, Result, Scratch};

pub fn check(provider: &Provider, package: &Package, limits: Limits) -> Result<Verdict> {
    let Some(lock) = Lock::read(&provider.dir)? else {
        return Ok(Verdict::of([NO_LOCK.finding(format!("there is no {}", lock::FILE)).at(lock::FILE, None)]));
    };
    let line_of = |needle: &str| text::line_of(&lock.text, needle);
    if lock.source != package.sources.digest() {
        let finding = STALE_LOCK.finding("the lock is stale: the sources have changed since it was written");
        return Ok(Verdict::of([finding
            .at(lock::FILE, line_of("source"))
            .compared(package.sources.digest(), &lock.source)]));
    }
    let built = match agreed(|variations| build(package, variations, limits))? {
        Ok(bytes) => digest::of_bytes(bytes),
        Err(findings) => return Ok(Verdict::of(findings)),
    };
    let Some(key) = lock::key(package)? else {
        return Ok(
            Verdict::default().note("two builds agree; no lockfile pins all its dependencies, so no digest is kept")
        );
    };
    let mut verdict = match lock.built.get(&key) {
        Some(recorded) if *recorded == built => {
            Verdict::default().note(format!("two builds and the lock agree on {built}"))
        }
        Some(recorded) => {
            let finding = OTHER_BYTES.finding("two builds agree with each other, and not with the lock");
            Verdict::of([finding.at(lock::FILE, line_of(&key)).compared(built, recorded)])
        }
        None => Verdict::default().note(format!("two builds agree; `clausal build` would add: {key:?} = {built:?}")),
    };
    let others = lock.built.keys().filter(|other| **other != key);
    verdict
        .notes
        .extend(others.map(|other| format!("not checked, as it needs another toolchain: the digest for {other:?}")));
    Ok(verdict)
}

fn build(package: &Package, variations: &[Variation], limits: Limits) -> Result<Gated<Vec<u8>>> {
    // The two stages start empty in each run. Its providers share them, so dependencies compile twice and not each time.
    static SHARED: OnceLock<Result<Scratch>> = OnceLock::new();
    let scratch = SHARED.get_or_init(Scratch::new).as_ref().map_err(Error::clone)?.path();
    let place = if variations.contains(&Variation::Path) { "second/and-deeper" } else { "first" };
    let mut stage = Stage::at(scratch.join(place).join(package.kind()), package, limits)?;
    let (variations, spare) = (variations.to_vec(), Scratch::new()?);
    stage.adjust = Box::new(move |command| variation::apply(command, &variations, spare.path()));
    let read = |executable: &Path| std::fs::read(executable).cannot("read", executable);
    match gate::link(&stage, package)? {
        Ok(executable) => read(&executable).map(Ok),
        Err(findings) => Ok(Err(findings)),
    }
}
