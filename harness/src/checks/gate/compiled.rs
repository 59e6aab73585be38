//! What the compiler proves about a crate, and its errors as findings.

use std::path::{Component, Path, PathBuf};

use clausal_clauses::core::{Code, Finding, Hosting, text};

use super::{COMPILE, ENVIRONMENT, Gated, LOCKFILE, MANIFEST, OUTSIDE_FILE, STD, UNSAFE};
use crate::build::stage::{Artifact, BuildFailure, CompileError, LOCK_FILE, Package, Stage};
use crate::launch::sealed::STAGED_FOLDER;
use crate::registry::{MANIFEST_FILE, Sources};
use crate::sys::{IoContext, Result};

/// Builds a package in its stage, with the compiler's proof where it is sealed, and gives the executable.
pub fn build(stage: &Stage, package: &Package) -> Result<Gated<PathBuf>> {
    let findings = if package.hosting == Hosting::Sealed { guard(stage, package)? } else { Vec::new() };
    if findings.is_empty() { link(stage, package) } else { Ok(Err(findings)) }
}

/// Builds a package that has passed the gate.
pub fn link(stage: &Stage, package: &Package) -> Result<Gated<PathBuf>> {
    let name = if package.hosting == Hosting::Sealed { "serve" } else { package.staged_name() };
    let built = stage.compile(package, &["build", "--package", name])?;
    let executables = |artifacts: Vec<Artifact>| artifacts.into_iter().filter_map(|artifact| artifact.executable);
    Ok(match built.map(|artifacts| <[PathBuf; 1]>::try_from(executables(artifacts).collect::<Vec<_>>())) {
        Ok(Ok([executable])) => Ok(executable),
        Ok(Err(all)) => {
            let message = format!("the crate has {} binaries, and a provider has one", all.len());
            Err(vec![MANIFEST.finding(message).at(MANIFEST_FILE, None)])
        }
        Err(failure) => Err(compile_findings(&failure, &package.sources)),
    })
}

/// Checks a `no_std` crate that names the provider and has a panic handler: `std` would bring a second one.
fn guard(stage: &Stage, package: &Package) -> Result<Vec<Finding>> {
    let artifacts = match stage.compile(package, &["check", "--package", "guard"])? {
        Ok(artifacts) => artifacts,
        Err(failure) => return Ok(compile_findings(&failure, &package.sources)),
    };
    let dep_info = artifacts.iter().find(|artifact| artifact.is_provider).and_then(Artifact::dep_info);
    let Some(dep_info) = dep_info else {
        return Ok(vec![MANIFEST.finding("the crate has no library, such as src/lib.rs").at(MANIFEST_FILE, None)]);
    };
    let listed = std::fs::read_to_string(&dep_info).cannot("read", &dep_info)?;
    Ok(listed.lines().filter_map(|line| foreign_input(line, &package.sources)).collect())
}

/// Rustc lists each file that it read as `path:`, and each variable as `# env-dep:NAME=value`.
fn foreign_input(line: &str, sources: &Sources) -> Option<Finding> {
    if let Some(variable) = line.strip_prefix("# env-dep:") {
        let name = variable.split('=').next()?;
        return Some(locate(ENVIRONMENT.finding(format!("the build reads the variable {name}")), sources, name));
    }
    let path = line.strip_suffix(':')?.replace("\\ ", " ");
    let mut inside = Path::new(&path).strip_prefix(STAGED_FOLDER).map(Path::components).ok();
    let deeper = |depth: usize, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        _ => Some(depth + 1),
    };
    if inside.as_mut().and_then(|parts| parts.try_fold(0, deeper)).is_some() {
        return None;
    }
    let finding = OUTSIDE_FILE.finding(format!("the build reads {}", without_stage(&path)));
    Some(locate(finding, sources, path.rsplit(['/', '\\']).next()?))
}

pub fn compile_findings(failure: &BuildFailure, sources: &Sources) -> Vec<Finding> {
    let errors = match failure {
        BuildFailure::Manifest(output) => {
            return vec![MANIFEST.finding("Cargo refuses the manifest").at(MANIFEST_FILE, None).excerpt(output)];
        }
        BuildFailure::StaleLockfile => {
            return vec![LOCKFILE.finding("Cargo.lock does not match Cargo.toml").at(LOCK_FILE, None)];
        }
        BuildFailure::Source(errors) => errors,
    };
    let (code, first) =
        errors.iter().find_map(|error| Some((forbidden(error)?, error))).unwrap_or((&COMPILE, &errors[0]));
    let is_in_provider = first.file.is_some();
    vec![match first.code.as_deref() {
        Some("E0152") if !is_in_provider => {
            let finding = STD.finding("the provider links `std`, which reaches files, the network and processes");
            locate(finding.at("src/lib.rs", 1), sources, "extern crate std")
        }
        _ if !is_in_provider => COMPILE
            .finding(format!("the library exports no usable `PROVIDER`: {}", first.message))
            .at("src/lib.rs", None)
            .help("Add `pub static PROVIDER: Name = Name;`, where `Name` implements `clausal_kit::Provider`."),
        _ => {
            let shown = errors.iter().filter(|error| *code == COMPILE || forbidden(error) == Some(code));
            let rendered: String = shown.map(|error| error.rendered.as_str()).collect();
            let finding = code.finding(without_stage(&text::clip(&first.message, 300)));
            Finding { file: first.file.clone(), line: first.line, ..finding.excerpt(&without_stage(&rendered)) }
        }
    }]
}

/// The rule behind an error, where it is more than a slip.
fn forbidden(error: &CompileError) -> Option<&'static Code> {
    let says = |words| error.message.contains(words);
    match error.code.as_deref() {
        Some("unsafe_code") => Some(&UNSAFE),
        Some("E0453") if says("unsafe_code") => Some(&UNSAFE),
        Some("E0433") if says("`std`") => Some(&STD),
        None if says("environment variable") => Some(&ENVIRONMENT),
        None if says("couldn't read") && (says("..") || says("read `/")) => Some(&OUTSIDE_FILE),
        _ => None,
    }
}

fn locate(finding: Finding, sources: &Sources, needle: &str) -> Finding {
    let Some((file, line)) = sources.find(needle) else { return finding };
    finding.at(file, line).excerpt(sources.text(file).and_then(|text| text.lines().nth(line - 1)).unwrap_or(""))
}

pub fn without_stage(text: &str) -> String {
    text.replace(&format!("{STAGED_FOLDER}/src/"), "src/").replace(&format!("{STAGED_FOLDER}/tests/"), "tests/")
}
