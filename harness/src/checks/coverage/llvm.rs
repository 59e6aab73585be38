//! Measuring a crate: cargo-llvm-cov instruments it, and LLVM's tools read exactly what that run of its tests built.

use std::fs;
use std::path::{Path, PathBuf};

use clausal_clauses::core::text;
use clausal_kit::testing::SPOIL_VARIABLE;

use super::Measured;
use super::lcov::Lines;
use super::words::Stretches;
use crate::build::stage::{self, Package, Stage};
use crate::build::toolchain::{self, Toolchain};
use crate::launch::{Access, Launch, Mount};
use crate::registry::{Provider, Registry, Sources};
use crate::sys::cache::Cache;
use crate::sys::process::Finished;
use crate::sys::{Error, RealPath, Result, Scratch};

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
pub(super) fn measure(
    provider: &Provider,
    package: &Package,
    registry: &Registry,
    spoils: bool,
) -> Result<Option<Measured>> {
    let (access, limits) = (Access::of(provider, registry)?, registry.config.limits);
    let (tools, files) = (Tools::find()?, Sources::for_tests(&provider.dir, limits.capture_bytes())?);
    if !files.0.keys().any(|path| path.starts_with("tests/") && path.ends_with(".rs")) {
        return Ok(None);
    }
    // Only the provider is instrumented, so the stage's compiled dependencies serve.
    let mut stage = Stage::cached(&Cache::open()?, "build", package, limits)?;
    stage.add(&files)?;
    let (variables, driver) = (instrumentation(&stage, &tools)?, tools.driver.clone());
    stage.adjust = Box::new(move |cargo| {
        cargo.command.envs(variables.iter().cloned());
        cargo.mount(driver.real_path().into_iter().chain([driver.clone()]).map(Mount::read));
    });
    let artifacts = stage.compile(package, &["test", "--package", package.staged_name(), "--test", "*", "--no-run"])?;
    let artifacts = artifacts.map_err(|_| Error::Unable("the tests do not compile with coverage".into()))?;
    let (profiles, scratch) = (Scratch::new()?, Scratch::new()?);
    let ran = stage.test(&access, &artifacts, |test| {
        test.command.env("LLVM_PROFILE_FILE", profiles.path().join("%p-%m.profraw"));
        test.mount([Mount::write(profiles.path())]);
    })?;
    let Some(ran) = ran else { return Ok(None) };
    if !ran.succeeded() {
        let failures = ran.stdout.split_once("\nfailures:\n").map_or(&*ran.stderr, |(_, failures)| failures);
        return Err(Error::Unable(format!("the tests fail with coverage:\n{}", text::clip(failures, 2000))));
    }

    let llvm = |tool: &Path, args: &[&str], files: Vec<&Path>| {
        let mut launch = toolchain::launch(tool);
        launch.command.args(args).args(files).current_dir(scratch.path());
        succeed(&stage, launch)
    };
    let mut objects = Vec::new();
    for artifact in artifacts.iter().filter(|artifact| artifact.is_provider) {
        objects.extend(artifact.executable.clone());
        // Tests that call only generic or inline functions link none of the library, so its own object is added.
        for library in artifact.files.iter().filter(|file| file.extension().is_some_and(|kind| kind == "rlib")) {
            llvm(&tools.ar, &["x"], vec![library])?;
        }
    }
    objects.extend(with_extension(scratch.path(), "o"));
    let raw = with_extension(profiles.path(), "profraw");
    llvm(&tools.profdata, &["merge", "-sparse", "-o", "profile"], raw.iter().map(PathBuf::as_path).collect())?;
    let objects: Vec<_> = objects.iter().flat_map(|object| [Path::new("-object"), object]).collect();
    let export =
        |format| llvm(&tools.cov, &["export", format, "-skip-functions", "-instr-profile", "profile"], objects.clone());
    let lines = Lines::parse(&export("-format=lcov")?.stdout, stage::source_path);
    let stretches = Stretches::of_llvm(
        &serde_json::from_str(&export("-format=text")?.stdout).unwrap_or_default(),
        stage::source_path,
    );
    let spoiled = |test: &mut Launch| _ = test.command.env("LLVM_PROFILE_FILE", "/dev/null").env(SPOIL_VARIABLE, "1");
    let misses_spoiled_results = spoils && stage.test(&access, &artifacts, spoiled)?.is_some_and(|ran| ran.succeeded());
    Ok(Some(Measured { lines, stretches, unmeasured: Vec::new(), misses_spoiled_results }))
}

/// The variables by which cargo-llvm-cov has Cargo instrument a workspace's own crates.
fn instrumentation(stage: &Stage, tools: &Tools) -> Result<Vec<(String, String)>> {
    // With `cfg(coverage)` set, code could hide from the measurement.
    let mut ask = stage.tool(&tools.driver, &["llvm-cov", "show-env", "--sh", "--no-cfg-coverage"]);
    ask.command.env("CARGO_LLVM_COV_SETUP", "no").envs([("LLVM_COV", &tools.cov), ("LLVM_PROFDATA", &tools.profdata)]);
    let words = shlex::split(&succeed(stage, ask)?.stdout).unwrap_or_default();
    let variables = words.iter().filter_map(|word| word.split_once('='));
    match words.iter().any(|word| word.starts_with("RUSTC_WRAPPER=")) {
        true => Ok(variables.map(|(name, value)| (name.into(), value.into())).collect()),
        false => Err(Error::Unable(format!("cargo-llvm-cov is too old: run `{INSTALL}`"))),
    }
}

fn succeed(stage: &Stage, launch: Launch) -> Result<Finished> {
    let program = launch.program().display().to_string();
    let finished = stage.run(launch)?;
    match finished.succeeded() {
        true => Ok(finished),
        false => Err(Error::Unable(format!("{program} failed:\n{}", stage.words_of(&finished)))),
    }
}

fn with_extension(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(dir).into_iter().flatten().flatten();
    let files = files.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())).map(|entry| entry.path());
    files.filter(|file| file.extension().is_some_and(|kind| kind == extension)).collect()
}
