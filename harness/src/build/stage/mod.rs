//! A stage: a Cargo workspace outside the registry, in which one provider at a time is built.
//!
//! Every provider takes the same place in it, so dependencies compile once and no path depends on who is built.

mod compiler;
mod messages;
mod package;
mod testing;

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use clausal_clauses::core::digest;

pub use self::messages::{Artifact, CompileError};
pub use self::package::{KIT, LOCK_FILE, Package, dependency_tables, package_of};
use super::toolchain::{self, Toolchain};
use crate::launch::sealed::STAGED_FOLDER;
use crate::launch::{self, Launch};
use crate::registry::{Limits, Sources};
use crate::sys::cache::{self, Cache};
use crate::sys::files::write_atomically;
use crate::sys::process::Finished;
use crate::sys::{Error, IoContext, Result, Scratch};

const PROFILE: &str = "stage";
/// What a built file knows every stage as.
const REMAPPED_ROOT: &str = "/stage";

/// A path that a built file holds, relative to the provider's folder if it lies there.
pub fn source_path(built_in: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in built_in.strip_prefix(REMAPPED_ROOT).unwrap_or(built_in).split('/') {
        match part {
            ".." => drop(parts.pop()),
            "" | "." => {}
            name => parts.push(name),
        }
    }
    parts.strip_prefix(&[STAGED_FOLDER]).map(|inside| inside.join("/"))
}

/// Why Cargo would not build a provider.
pub enum BuildFailure {
    /// Cargo's own words.
    Manifest(String),
    StaleLockfile,
    /// Never empty.
    Source(Vec<CompileError>),
}

/// Locked until it is dropped.
pub struct Stage {
    pub root: PathBuf,
    pub toolchain: &'static Toolchain,
    /// Changes each compilation last, for a rebuild's variations or for coverage.
    pub adjust: Box<dyn Fn(&mut Launch)>,
    limits: Limits,
    lock: File,
}

impl Stage {
    /// The cache's stage for this purpose, toolchain and kind of package.
    pub fn cached(cache: &Cache, purpose: &str, package: &Package, limits: Limits) -> Result<Self> {
        let toolchain = digest::of_bytes(&Toolchain::find()?.description);
        Self::at(cache.stage(&format!("{purpose}-{}-{}", package.kind(), &toolchain[..12])), package, limits)
    }

    /// Waits until the stage at `root` is free, and lays the package out in it.
    pub fn at(root: PathBuf, package: &Package, limits: Limits) -> Result<Self> {
        let take = || {
            fs::create_dir_all(root.parent().unwrap_or(&root))?;
            cache::lock_file(&root).and_then(|lock| lock.lock().map(|()| lock))
        };
        let lock = take().cannot("lock", &root)?;
        let stage = Self { root, toolchain: Toolchain::find()?, adjust: Box::new(|_| {}), limits, lock };
        stage.lay_out(package)?;
        Ok(stage)
    }

    fn lay_out(&self, package: &Package) -> Result<()> {
        let _absent_at_first = fs::remove_dir_all(self.provider_dir());
        for (path, contents) in package.workspace_files() {
            // Cargo goes by modification times, so what is unchanged is left alone.
            if !fs::read(self.root.join(&path)).is_ok_and(|present| present == contents) {
                write_atomically(&self.root.join(path), contents)?;
            }
        }
        Ok(())
    }

    pub fn provider_dir(&self) -> PathBuf {
        self.root.join(STAGED_FOLDER)
    }

    /// Adds files to the provider's folder. Only tests may see them, so it comes after the build.
    pub fn add(&self, files: &Sources) -> Result<()> {
        files.0.iter().try_for_each(|(path, contents)| write_atomically(&self.provider_dir().join(path), contents))
    }

    /// A tool that fetches or asks, and compiles nothing.
    pub fn tool(&self, program: &Path, args: &[&str]) -> Launch {
        self.settled(toolchain::launch(program), args)
    }

    /// In this stage, with settings that no variable or configuration file of the machine changes.
    fn settled(&self, mut launch: Launch, args: &[&str]) -> Launch {
        let cargo_home = toolchain::home("CARGO_HOME", ".cargo");
        let library_sources = self.toolchain.sysroot().join("lib/rustlib/src/rust");
        let remapped = [
            (cargo_home.as_path(), "/cargo".to_owned()),
            (&library_sources, format!("/rustc/{}", self.toolchain.field("commit-hash"))),
            (&self.root, REMAPPED_ROOT.to_owned()),
        ];
        // A mirror of crates.io unpacks into a folder of another name.
        let mirrors = fs::read_dir(cargo_home.join("registry/src")).into_iter().flatten().flatten();
        let remapped = remapped.map(|(from, to)| (from.to_owned(), to)).into_iter();
        let remapped = remapped.chain(mirrors.map(|mirror| (mirror.path(), "/crates".into())));
        let mut flags: Vec<_> =
            remapped.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())).collect();
        if self.toolchain.field("host").ends_with("-msvc") {
            // That linker would write the time, and the id of a file of debug symbols.
            flags.extend(["-Clink-arg=/Brepro", "-Clink-arg=/DEBUG:NONE"].map(String::from));
        }
        launch.command.args(args).current_dir(&self.root).envs::<_, _, OsString>([
            ("CARGO_BUILD_BUILD_DIR", self.root.join("target").into()),
            ("CARGO_BUILD_TARGET", self.toolchain.field("host").into()),
            ("CARGO_ENCODED_RUSTFLAGS", flags.join("\u{1f}").into()),
            ("CARGO_HOME", cargo_home.into()),
            ("CARGO_INCREMENTAL", "0".into()),
            ("CARGO_TARGET_DIR", self.root.join("target").into()),
            ("CARGO_TERM_COLOR", "never".into()),
            ("RUSTC_WORKSPACE_WRAPPER", "".into()),
            ("RUSTC_WRAPPER", "".into()),
            ("RUSTUP_HOME", toolchain::home("RUSTUP_HOME", ".rustup").into()),
        ]);
        launch
    }

    pub fn run(&self, launch: Launch) -> Result<Finished> {
        launch.run(self.limits.tool_time())
    }

    /// Runs a Cargo command that compiles. It fetches what is missing, and mends a damaged target folder.
    pub fn compile(
        &self,
        package: &Package,
        args: &[&str],
    ) -> Result<std::result::Result<Vec<Artifact>, BuildFailure>> {
        let attempt = || {
            let scratch = Scratch::new()?;
            let mut cargo = match launch::confinement_if_possible()? {
                Some(confinement) => {
                    self.settled(compiler::confined(confinement, self.toolchain, &self.root, scratch.path())?, args)
                }
                None => self.tool(Path::new("cargo"), args),
            };
            cargo.command.args(["--profile", PROFILE, "--offline", "--message-format=json"]).args(package.lock_flag());
            (self.adjust)(&mut cargo);
            let finished = self.run(cargo)?;
            if finished.status.is_none() {
                let seconds = self.limits.tool_seconds;
                return Err(Error::Unable(format!("the build took over {seconds} s, the limit `tool_seconds`")));
            }
            let (artifacts, errors) = messages::parse(&finished.stdout, &self.provider_dir(), &package.sources);
            Ok(match finished.succeeded() {
                true => Ok(Ok(artifacts)),
                false if errors.is_empty() => Err(finished),
                false => Ok(Err(BuildFailure::Source(errors))),
            })
        };
        if let Ok(compiled) = attempt()? {
            return Ok(compiled);
        }
        if let Some(failure) = self.fetch(package)? {
            return Ok(Err(failure));
        }
        if let Ok(compiled) = attempt()? {
            return Ok(compiled);
        }
        let _damaged = fs::remove_dir_all(self.root.join("target"));
        attempt()?.map_err(|failed| {
            Error::Unable(format!(
                "Cargo failed:\n{}{}",
                messages::other_errors(&failed.stdout),
                self.words_of(&failed)
            ))
        })
    }

    fn fetch(&self, package: &Package) -> Result<Option<BuildFailure>> {
        let mut cargo = self.tool(Path::new("cargo"), &["fetch", "--target", self.toolchain.field("host")]);
        cargo.command.args(package.lock_flag());
        let fetched = self.run(cargo)?;
        let words = self.words_of(&fetched);
        let says_any = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        match () {
            () if fetched.succeeded() => Ok(None),
            () if says_any(&["--locked was passed", "parse lock file"]) => Ok(Some(BuildFailure::StaleLockfile)),
            () if says_any(&["parse manifest", "load manifest", "select a version", "no matching package"]) => {
                Ok(Some(BuildFailure::Manifest(words)))
            }
            () => Err(Error::Unable(format!("Cargo cannot fetch the dependencies:\n{words}"))),
        }
    }

    /// Cargo's errors without its progress, and with paths as the provider's author knows them.
    pub fn words_of(&self, finished: &Finished) -> String {
        let errors = finished.stderr.find("error").map_or(&*finished.stderr, |start| &finished.stderr[start..]);
        let inside = |folder: &Path| format!("{}{}", folder.display(), std::path::MAIN_SEPARATOR);
        errors.replace(&inside(&self.provider_dir()), "").replace(&inside(&self.root), "")
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // A child that is just being forked shares the descriptor, so closing it may not be enough.
        let _closed_anyway = self.lock.unlock();
    }
}
