//! Measuring a crate: cargo-llvm-cov instruments it, and LLVM's tools read exactly what that run of its tests built.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clausal_clauses::text;

use super::lcov::Lines;
use crate::cache::Cache;
use crate::config::Limits;
use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::process::Finished;
use crate::provider::Provider;
use crate::sources::Sources;
use crate::stage::{self, PROFILE, Package, Stage};
use crate::toolchain::{self, Toolchain};

const INSTALL: &str = "cargo install --locked cargo-llvm-cov";

struct Tools {
    driver: PathBuf,
    cov: PathBuf,
    profdata: PathBuf,
    ar: PathBuf,
}

impl Tools {
    fn find() -> Result<Self> {
        let in_cargo_home = || which::which(toolchain::home("CARGO_HOME", ".cargo").join("bin/cargo-llvm-cov"));
        let driver = which::which("cargo-llvm-cov")
            .or_else(|_| in_cargo_home())
            .map_err(|_| Error::Unable(format!("cargo-llvm-cov is not installed: run `{INSTALL}`")))?;
        Ok(Self { driver, cov: llvm_tool("cov")?, profdata: llvm_tool("profdata")?, ar: llvm_tool("ar")? })
    }
}

/// Only the LLVM release that rustc was built with reads its profiles.
fn llvm_tool(name: &str) -> Result<PathBuf> {
    let toolchain = Toolchain::find()?;
    let major = toolchain.field("LLVM version").split('.').next().unwrap_or_default();
    let of_rustup = toolchain.sysroot().join("lib/rustlib").join(toolchain.field("host")).join("bin");
    let named = std::env::var_os(format!("LLVM_{}", name.to_uppercase())).map(PathBuf::from);
    let is_of_release = |tool: &PathBuf| {
        toolchain::ask(&tool.to_string_lossy(), &["--version"])
            .is_some_and(|text| text.contains(&format!("version {major}.")))
    };
    let places =
        named.into_iter().chain([of_rustup.join(format!("llvm-{name}")), format!("llvm-{name}-{major}").into()]);
    let found = places.filter_map(|place| which::which(place).ok()).next();
    found.or_else(|| which::which(format!("llvm-{name}")).ok().filter(is_of_release)).ok_or_else(|| {
        Error::Unable(format!(
            "llvm-{name} {major} is not installed: run `rustup component add llvm-tools`, or `apt-get install llvm-{major}`"
        ))
    })
}

/// None for a crate with no test in `tests/`.
pub fn measure(provider: &Provider, package: &Package, limits: Limits) -> Result<Option<Lines>> {
    let (tools, files) = (Tools::find()?, Sources::for_tests(&provider.dir, limits.capture_bytes())?);
    if !files.0.keys().any(|path| path.starts_with("tests/") && path.ends_with(".rs")) {
        return Ok(None);
    }
    // Only the provider is instrumented, so the stage's compiled dependencies serve.
    let (stage, scratch) = (Stage::cached(&Cache::open()?, "build", package, limits)?, Scratch::new()?);
    stage.add(&files)?;
    let mut test = stage.cargo(&["test", "--package", package.staged_name(), "--test", "*", "--profile", PROFILE]);
    instrument(&mut test, &stage, &tools)?;
    test.env("LLVM_PROFILE_FILE", scratch.path().join("%p-%m.profraw"));
    let ran = succeed(&stage, test.arg("--message-format=json").args(package.lock_flag()))?;

    let mut objects = Vec::new();
    for artifact in stage::artifacts(&ran.stdout, &stage.provider_dir()).iter().filter(|artifact| artifact.is_provider)
    {
        objects.extend(artifact.executable.clone());
        // Tests that call only generic or inline functions link none of the library, so its own object is added.
        for library in artifact.files.iter().filter(|file| file.extension().is_some_and(|kind| kind == "rlib")) {
            succeed(&stage, Command::new(&tools.ar).arg("x").arg(library).current_dir(scratch.path()))?;
        }
    }
    objects.extend(with_extension(scratch.path(), "o"));

    let profile = scratch.path().join("profile");
    let mut merge = Command::new(&tools.profdata);
    succeed(
        &stage,
        merge.args(["merge", "-sparse", "-o"]).arg(&profile).args(with_extension(scratch.path(), "profraw")),
    )?;
    let mut export = Command::new(&tools.cov);
    export.args(["export", "-format=lcov", "-skip-functions", "-instr-profile"]).arg(&profile);
    let report = succeed(&stage, export.args(objects.iter().flat_map(|object| [Path::new("-object"), object])))?;
    Ok(Some(Lines::parse(&report.stdout, stage::source_path)))
}

/// Gives Cargo the variables by which cargo-llvm-cov instruments a workspace's own crates.
fn instrument(cargo: &mut Command, stage: &Stage, tools: &Tools) -> Result<()> {
    let mut ask = stage.tool(&tools.driver);
    // With `cfg(coverage)` set, code could hide from the measurement.
    ask.args(["llvm-cov", "show-env", "--sh", "--no-cfg-coverage"]).env("CARGO_LLVM_COV_SETUP", "no");
    let shown = succeed(stage, ask.envs([("LLVM_COV", &tools.cov), ("LLVM_PROFDATA", &tools.profdata)]))?;
    let words = shlex::split(&shown.stdout).unwrap_or_default();
    cargo.envs(words.iter().filter_map(|word| word.split_once('=')));
    match words.iter().any(|word| word.starts_with("RUSTC_WRAPPER=")) {
        true => Ok(()),
        false => Err(Error::Unable(format!("cargo-llvm-cov is too old: run `{INSTALL}`"))),
    }
}

fn succeed(stage: &Stage, command: &mut Command) -> Result<Finished> {
    let finished = stage.run(command)?;
    match finished.succeeded() {
        true => Ok(finished),
        false => {
            // A test that fails only in this run says why on stdout, among Cargo's JSON.
            let failures = finished.stdout.split_once("\nfailures:\n").map_or("", |(_, failures)| failures);
            let (program, words) = (command.get_program().display(), stage.words_of(&finished));
            Err(Error::Unable(format!("{program} failed:\n{words}{}", text::clip(failures, 2000))))
        }
    }
}

fn with_extension(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file.extension().is_some_and(|kind| kind == extension)).collect()
}
