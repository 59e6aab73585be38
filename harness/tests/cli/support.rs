//! A throwaway registry, and the command run in it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const ALLOW_UNCONFINED: &str = "CLAUSAL_ALLOW_UNCONFINED";

/// The root of this repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A `PATH` with these folders first. It ends with the system's, as tests need a shell where the user's `PATH` has none.
pub fn path_from(first: &[PathBuf]) -> OsString {
    let usual = std::env::var_os("PATH").unwrap();
    let folders = first.iter().cloned().chain(std::env::split_paths(&usual)).chain(["/usr/bin".into(), "/bin".into()]);
    std::env::join_paths(folders).unwrap()
}

/// The folder that holds this build of clausal.
pub fn built_folder() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_clausal")).with_file_name("")
}

/// Compares a generated file of this repository with what is generated now. `CLAUSAL_BLESS` renews it.
#[track_caller]
pub fn assert_current(file: &str, current: &str) {
    let path = repository().join(file);
    if std::env::var_os("CLAUSAL_BLESS").is_some() {
        fs::write(&path, current).unwrap();
    }
    let written = fs::read_to_string(path).unwrap();
    similar_asserts::assert_eq!(written, current, "renew {file} with `CLAUSAL_BLESS=1 cargo test --test cli`");
}

/// Copies a folder, without what a build leaves. A `Cargo.toml.in` arrives as `Cargo.toml`.
pub fn copy_tree(from: &Path, to: &Path) {
    let wanted =
        |entry: &walkdir::DirEntry| !["target", "node_modules", ".venv"].iter().any(|it| entry.file_name() == *it);
    for entry in walkdir::WalkDir::new(from).into_iter().filter_entry(wanted).map(Result::unwrap) {
        let mut target = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_name() == "Cargo.toml.in" {
            target.set_file_name("Cargo.toml");
        }
        if entry.file_type().is_file() {
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

pub struct Project {
    dir: TempDir,
}

impl Project {
    /// A folder with nothing in it.
    pub fn bare() -> Self {
        Self { dir: TempDir::new().unwrap() }
    }

    /// A registry with no providers.
    pub fn empty() -> Self {
        let project = Self::bare();
        fs::create_dir(project.path("providers-under-test")).unwrap();
        project
    }

    /// A registry with a copy of one of this repository's providers.
    pub fn with(provider: &str) -> Self {
        let project = Self::empty();
        let folder = format!("providers-under-test/{provider}");
        project.copy(&folder, &folder);
        project
    }

    /// A copy of `examples/typescript`, built.
    pub fn typescript_example() -> Self {
        let (project, esbuild) = (Self::bare(), repository().join("node_modules/.bin/esbuild"));
        project.copy("examples/typescript", "");
        Ran::of(Command::new(esbuild).args(["adapter.ts", "--outdir=dist"]).current_dir(project.root())).exits(0);
        project
    }

    pub fn root(&self) -> &Path {
        self.dir.path()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root().join(relative)
    }

    /// Lays a folder of this repository over one of the project's.
    pub fn copy(&self, from: &str, to: &str) {
        copy_tree(&repository().join(from), &self.path(to));
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), contents).unwrap();
    }

    /// Replaces the first `old`, which must be there.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{file} does not hold {old:?}");
        self.write(file, text.replacen(old, new, 1));
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_clausal"));
        command.args(args).current_dir(self.root()).stdin(Stdio::null());
        // The providers are our own, and plain `cargo test` must pass on a machine that cannot confine them.
        command.env(ALLOW_UNCONFINED, "1").env("PATH", path_from(&[]));
        command
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> Ran {
        let settings = ["user.name=Test", "user.email=test@example.invalid", "commit.gpgsign=false"];
        let settings = settings.into_iter().flat_map(|setting| ["-c", setting]);
        Ran::of(Command::new("git").args(settings).args(args).current_dir(self.root())).exits(0)
    }

    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message", "A change"]);
    }

    pub fn clausal(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        if command.get_envs().all(|(name, _)| name != "PATH") {
            command.env("PATH", path_from(&[]));
        }
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that one of the two streams holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "no {text:?} in:\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.output().contains(text), "{text:?} in:\n{}", self.output());
        self
    }

    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}", self.output()))
    }

    /// Every check of a JSON report.
    #[track_caller]
    pub fn checks(&self) -> Vec<Value> {
        let report = self.json();
        let providers = report["providers"].as_array().unwrap();
        providers.iter().flat_map(|provider| provider["checks"].as_array().unwrap().clone()).collect()
    }

    /// The ids of the checks that have this status in a JSON report.
    #[track_caller]
    pub fn with_status(&self, status: &str) -> Vec<String> {
        let checks = self.checks().into_iter().filter(|check| check["status"] == status);
        checks.map(|check| check["id"].as_str().unwrap().into()).collect()
    }

    /// The ids of the checks that did not pass. `sandbox` is left out where this machine can only skip it.
    pub fn not_passed(&self) -> Vec<String> {
        let is_left_out =
            |check: &Value| check["status"] == "pass" || check["id"] == "sandbox" && check["status"] == "skip";
        self.checks()
            .iter()
            .filter(|check| !is_left_out(check))
            .map(|check| check["id"].as_str().unwrap().into())
            .collect()
    }

    /// The distinct codes of the findings that no waiver covers in a JSON report.
    #[track_caller]
    pub fn codes(&self) -> Vec<String> {
        let findings = self.checks().into_iter().flat_map(|check| check["findings"].as_array().unwrap().clone());
        let open = findings.filter(|finding| finding["waived"].is_null());
        let mut codes: Vec<String> = open.map(|finding| finding["code"].as_str().unwrap().into()).collect();
        codes.sort();
        codes.dedup();
        codes
    }
}
