//! `capture`, `scrub`, `turn` and `drift`, mostly on `parrot`, an invented CLI.

mod account;
mod bare_module;
mod confinement;
mod docs;
mod drift;
mod log;
mod real_clis;
mod redaction;
mod reproduced;
mod saving;
mod scripted;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use clausal_clauses::core::digest;
use serde_json::Value;

use crate::support::{Project, Ran, repository};

const SOURCES: &str = "harness/tests/cli/record/parrot";
const PROVIDER: &str = "providers-under-test/parrot/provider.mjs";
const RECORD_CONFIG: &str = "providers-under-test/parrot/record.toml";
const CAPTURES: &str = "providers-under-test/parrot/captures";

/// The folder that holds the built `parrot`. Test processes that run side by side share it.
pub static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = repository().join(SOURCES).join("cli.rs");
    let version = digest::of_bytes(std::fs::read(&source).unwrap());
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("parrot-{}", &version[..12]));
    if !folder.exists() {
        let draft = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut rustc = Command::new("rustc");
        Ran::of(rustc.args(["--edition=2024", "-Dwarnings", "-o"]).arg(draft.path().join("parrot")).arg(source))
            .exits(0);
        let _another_was_first = std::fs::rename(draft.path(), &folder);
    }
    folder
});

/// A made-up key of a real shape, put together here so that no scanner finds one in this file.
fn planted_key() -> String {
    format!("sk-ant-{}", "a1B2".repeat(8))
}

/// A registry with the provider of `parrot` and no captures, and a home and a temporary folder of its own.
struct Parrot {
    project: Project,
}

impl Parrot {
    fn new() -> Self {
        let project = Project::empty();
        project.copy(SOURCES, "providers-under-test/parrot");
        for folder in ["home", "tmp"] {
            std::fs::create_dir(project.path(folder)).unwrap();
        }
        Self { project }
    }

    /// With one more variable in scripted runs.
    fn with(variable: &str, value: &str) -> Self {
        let parrot = Self::new();
        parrot.set(variable, value);
        parrot
    }

    fn set(&self, variable: &str, value: &str) {
        self.project.edit(RECORD_CONFIG, "[env]\n", &format!("[env]\n{variable} = {}\n", Value::from(value)));
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.project.command(&line.split(' ').collect::<Vec<_>>());
        command.env("PATH", format!("{}:/usr/bin:/bin", INSTALLED.display())).env("TZ", "UTC");
        command.env("HOME", self.project.path("home")).env("TMPDIR", self.project.path("tmp"));
        command.env("CLAUSAL_CACHE_DIR", self.project.path("home/cache"));
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// Unconfined, so that plain `cargo test` needs no bubblewrap.
    fn capture(&self, scenarios: &str) -> Ran {
        self.run(format!("capture parrot --scripted --unconfined {scenarios}").trim_end())
    }

    fn saved(&self, file: &str) -> String {
        self.project.read(&format!("{CAPTURES}/{file}"))
    }

    /// Gives a capture this stderr and a digest that holds, as a release that redacted less would have.
    fn save_unredacted(&self, name: &str, stderr: &str) {
        let (mut meta, stdout) = (self.meta(name), self.saved(&format!("{name}.stdout.jsonl")));
        meta["sha256"] = serde_json::json!(clausal_clauses::formats::capture::Digests::of(&stdout, stderr));
        self.project.write(&format!("{CAPTURES}/{name}.meta.json"), meta.to_string());
        self.project.write(&format!("{CAPTURES}/{name}.stderr.txt"), stderr);
    }

    fn meta(&self, name: &str) -> Value {
        serde_json::from_str(&self.saved(&format!("{name}.meta.json"))).unwrap()
    }

    fn listing(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.project.path(folder)).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The text of all files in `captures/`.
    fn everything(&self) -> String {
        self.listing(CAPTURES).iter().map(|file| format!("{file}\n{}", self.saved(file))).collect()
    }
}

/// Waits, far longer than it should ever take, until `holds`.
#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(20));
    assert!((0..6000).any(|_| holds() || (pause(), false).1));
}
