//! What the gate reads in `Cargo.toml`, before Cargo sees it.

use std::path::{Component, Path};

use clausal_clauses::core::{Code, Finding, Hosting, text};
use toml::{Table, Value};

use super::{BUILD_SCRIPT, DEPENDENCY, Gated, LOCKFILE, MANIFEST, OUTSIDE_FILE, PROC_MACRO};
use crate::build::stage::{KIT, LOCK_FILE, Package, dependency_tables, package_of};
use crate::registry::{MANIFEST_FILE, Sources};

/// Any other key of a dependency takes it from somewhere else than crates.io.
const DEPENDENCY_KEYS: [&str; 6] =
    ["version", "features", "default-features", "default_features", "optional", "package"];

pub fn read(dir: &Path, hosting: Hosting, allowlist: &[&str]) -> Gated<Package> {
    let mut sources = Sources::for_build(dir).map_err(|problem| vec![OUTSIDE_FILE.in_file(&problem)])?;
    let bytes = sources.0.get(MANIFEST_FILE).map_or(&[][..], Vec::as_slice);
    let source = text::decode(bytes, MANIFEST_FILE).map_err(|problem| vec![MANIFEST.in_file(&problem)])?;
    let mut manifest: Table =
        text::parse_toml(&source, MANIFEST_FILE).map_err(|problem| vec![MANIFEST.in_file(&problem)])?;

    let mut reader = Reader { source: &source, findings: Vec::new() };
    reader.package(&manifest, &sources);
    reader.targets(&manifest);
    for dependencies in dependency_tables(&mut manifest) {
        dependencies.iter().for_each(|(name, entry)| reader.dependency(name, entry, allowlist));
    }
    match hosting {
        // The stage brings its own, so a lockfile that `cargo test` left here is no source.
        Hosting::Sealed => drop(sources.0.remove(LOCK_FILE)),
        Hosting::Process if sources.0.contains_key(LOCK_FILE) => {}
        Hosting::Process => reader.findings.push(LOCKFILE.finding("there is no Cargo.lock").at(MANIFEST_FILE, None)),
    }
    if reader.findings.is_empty() { Ok(Package::new(hosting, manifest, sources)) } else { Err(reader.findings) }
}

struct Reader<'a> {
    source: &'a str,
    findings: Vec<Finding>,
}

impl Reader<'_> {
    fn package(&mut self, manifest: &Table, sources: &Sources) {
        let Some(package) = manifest.get("package").filter(|package| package.get("name").is_some_and(Value::is_str))
        else {
            return self.refuse(&MANIFEST, "package", "there is no `[package]` with a `name`".into());
        };
        if sources.0.keys().any(|path| path.eq_ignore_ascii_case("build.rs")) {
            self.findings.push(BUILD_SCRIPT.finding("the crate has a build script").at("build.rs", 1));
        } else if package.get("build").is_some_and(|build| build.as_bool() != Some(false)) {
            self.refuse(&BUILD_SCRIPT, "build", "the manifest names a build script".into());
        }
        for key in ["patch", "replace"].into_iter().filter(|key| manifest.contains_key(*key)) {
            self.refuse(&DEPENDENCY, key, format!("`[{key}]` swaps a dependency for other code"));
        }
        let fields = package.as_table().into_iter().flatten();
        for (key, _) in fields.filter(|(key, value)| *key == "workspace" || value.get("workspace").is_some()) {
            self.refuse(&MANIFEST, key, format!("`{key}` comes from a workspace, and a provider is built by itself"));
        }
    }

    fn targets(&mut self, manifest: &Table) {
        let listed = ["bin", "test", "bench", "example"].into_iter().filter_map(|kind| manifest.get(kind)?.as_array());
        for target in listed.flatten().chain(manifest.get("lib")) {
            let is_set = |key| target.get(key).is_some_and(|value| value.as_bool() != Some(false));
            let types = ["crate-type", "crate_type"].into_iter().filter_map(|key| target.get(key)?.as_array());
            if is_set("proc-macro")
                || is_set("proc_macro")
                || types.flatten().any(|kind| kind.as_str() == Some("proc-macro"))
            {
                self.refuse(
                    &PROC_MACRO,
                    "proc",
                    "the crate is a procedural macro, which runs inside the compiler".into(),
                );
            }
            let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            if let Some(path) = target.get("path").and_then(Value::as_str)
                && !Path::new(path).components().all(stays_inside)
            {
                self.refuse(&OUTSIDE_FILE, path, format!("the path {path:?} leaves the provider's folder"));
            }
        }
    }

    fn dependency(&mut self, name: &str, entry: &Value, allowlist: &[&str]) {
        let package = package_of(name, entry);
        // Whatever path the kit has, the stage puts the harness's own in its place.
        let is_foreign =
            |key: &&String| !DEPENDENCY_KEYS.contains(&key.as_str()) && (package, key.as_str()) != (KIT, "path");
        if package != KIT && !allowlist.contains(&package) {
            self.refuse(&DEPENDENCY, name, format!("`{package}` is not on the allowlist ({})", allowlist.join(", ")));
        } else if let Some(key) = entry.as_table().and_then(|entry| entry.keys().find(is_foreign)) {
            self.refuse(
                &DEPENDENCY,
                name,
                format!("`{package}` has the key `{key}`, so it is not the crate from crates.io"),
            );
        }
    }

    fn refuse(&mut self, code: &Code, key: &str, message: String) {
        let lines = || (1..).zip(self.source.lines()).filter(|(_, line)| !line.trim_start().starts_with('#'));
        let begins = lines().find(|(_, line)| line.trim_start_matches([' ', '[', '"']).starts_with(key));
        let finding = code.finding(message);
        self.findings.push(match begins.or_else(|| lines().find(|(_, line)| line.contains(key))) {
            Some((number, line)) => finding.at(MANIFEST_FILE, number).excerpt(line),
            None => finding.at(MANIFEST_FILE, None),
        });
    }
}
