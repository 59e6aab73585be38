//! Rebuilding the `dist/` of a provider with a `command`, by the `build` of its `meta.json`.

use std::fs;
use std::path::Path;

use clausal_clauses::core::{Finding, Verdict, text};

use super::variation::{self, Variation};
use super::{EDITED, FAILED, a_second_apart, agreed, first_difference};
use crate::checks::gate::Gated;
use crate::checks::mirror::{PACKAGES, mirror};
use crate::checks::script::Script;
use crate::launch::Access;
use crate::registry::{DIST_FOLDER, Provider, Registry, Sources};
use crate::sys::{IoContext, Result, Scratch, files, os};

pub fn check(provider: &Provider, registry: &Registry) -> Result<Verdict> {
    let (usual, other, mut last) = (Scratch::new()?, Scratch::new()?, Sources::default());
    let built = agreed(a_second_apart(|variations| {
        let copy = if variations.contains(&Variation::Path) { &other } else { &usual };
        Ok(build_in(copy, provider, registry, variations)?.map(|built| {
            last = built;
            last.0.iter().flat_map(|(path, bytes)| [path.as_bytes(), b"\n", bytes].concat()).collect()
        }))
    }))?;
    Ok(match built {
        Ok(_) => match difference(&last, provider, registry)? {
            Some(finding) => Verdict::of([finding]),
            None => Verdict::default().note(format!("two builds agree with {DIST_FOLDER}/")),
        },
        Err(findings) => Verdict::of(findings),
    })
}

/// The files that the build makes, by their paths in `dist/`.
pub fn build(provider: &Provider, registry: &Registry) -> Result<Gated<Sources>> {
    build_in(&Scratch::new()?, provider, registry, &[])
}

/// Where the provider's `dist/` first differs from a build.
pub fn difference(built: &Sources, provider: &Provider, registry: &Registry) -> Result<Option<Finding>> {
    let present = read(&provider.dir, registry)?;
    let mut paths = built.0.keys().chain(present.0.keys());
    let Some(path) = paths.find(|path| built.0.get(*path) != present.0.get(*path)) else { return Ok(None) };
    let file = format!("{DIST_FOLDER}/{path}");
    let finding = match (built.0.get(path), present.0.get(path)) {
        (Some(built), Some(present)) => {
            let (offset, expected, actual) = first_difference(built, present);
            let line = present[..offset].iter().filter(|byte| **byte == b'\n').count() + 1;
            let message = format!("{file} is not the build of src/: it was edited by hand, or not rebuilt");
            EDITED.finding(message).at(&file, line).compared(expected, actual)
        }
        (Some(_), None) => EDITED.finding(format!("{file} has not been built")),
        (None, _) => EDITED.finding(format!("the build does not make {file}")),
    };
    let name = &provider.name;
    Ok(Some(finding.help(format!("Make changes in `src/`, run `clausal build {name}`, and commit `{DIST_FOLDER}/`."))))
}

/// Makes the provider's `dist/` hold just these files.
pub fn write(built: &Sources, provider: &Provider) -> Result<()> {
    let dist = provider.dir.join(DIST_FOLDER);
    remove(&dist)?;
    built.0.iter().try_for_each(|(path, bytes)| files::write_atomically(&dist.join(path), bytes))
}

fn read(dir: &Path, registry: &Registry) -> Result<Sources> {
    Ok(Sources::built(&dir.join(DIST_FOLDER), registry.config.limits.capture_bytes())?)
}

fn remove(folder: &Path) -> Result<()> {
    if folder.symlink_metadata().is_ok() { fs::remove_dir_all(folder).cannot("remove", folder) } else { Ok(()) }
}

fn build_in(
    copy: &Scratch,
    provider: &Provider,
    registry: &Registry,
    variations: &[Variation],
) -> Result<Gated<Sources>> {
    // A folder that is no registry may be anything, such as a home, and is not copied.
    let is_inside =
        provider.dir.starts_with(&registry.root) && Registry::root_above(&registry.root) == Some(&registry.root);
    let copied = Registry { root: if is_inside { &registry.root } else { &provider.dir }.clone(), ..registry.clone() };
    let root = copy.path().join("registry");
    let dir = root.join(provider.dir.strip_prefix(&copied.root).unwrap_or(Path::new("")));
    let attempt = |copies_packages| -> Result<Gated<Sources>> {
        remove(&root)?;
        fs::create_dir(&root).cannot("make", &root)?;
        mirror(&copied, provider, &root, copies_packages)?;
        if let Some(outer) = copied.root.parent().and_then(|above| Access::packages(above).next()) {
            os::link(&outer, &copy.path().join(PACKAGES)).cannot("link", &outer)?;
        }
        remove(&dir.join(DIST_FOLDER))?;
        let spare = Scratch::new()?;
        let vary = |launch: &mut _| variation::apply(launch, variations, spare.path());
        let ran = Script::own_build(provider, registry).run(&dir, copy, DIST_FOLDER, vary)?;
        let built = read(&dir, registry)?;
        if ran.succeeded() && !built.0.is_empty() {
            return Ok(Ok(built));
        }
        let what = if ran.succeeded() { format!("wrote nothing to {DIST_FOLDER}/") } else { "failed".into() };
        let output = format!("{}\n{}", ran.stderr.trim(), ran.stdout.trim());
        Ok(Err(vec![FAILED.finding(format!("the build command {what}")).excerpt(&text::clip(output.trim(), 2000))]))
    };
    // A bundler names a linked package by its real path, so packages that end up in the build are copied.
    let names_a_package = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains(&format!("/{PACKAGES}/"));
    match attempt(false)? {
        Ok(built) if built.0.values().any(names_a_package) => attempt(true),
        built => Ok(built),
    }
}
