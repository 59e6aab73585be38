//! The whole path of a new author, outside this checkout and with an installed `clausal`.
//!
//! Every Cargo run here shares this checkout's folder of intermediate files, so that no dependency is compiled again.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use toml::Table;

use crate::support::{Project, Ran, path_from, repository};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PROVIDER: &str = "registry/providers-under-test/parrot";

/// A folder that holds Cargo's settings, an installed `clausal` in `bin/`, and `registry/`.
struct Machine {
    project: Project,
}

impl Machine {
    /// `patches` stand in for crates.io, which does not have this version.
    fn new(patches: Table) -> Self {
        let project = Project::empty();
        fs::rename(project.path("providers-under-test"), project.path("registry")).unwrap();
        let mut workspace: Table = fs::read_to_string(repository().join("Cargo.toml")).unwrap().parse().unwrap();
        let profile = workspace.remove("profile").unwrap();
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap().to_str().unwrap();
        let own = project.path("target").display().to_string();
        let settings = toml::toml! {
            profile = profile
            build = { build-dir = shared, target-dir = own, incremental = false }
            patch = { crates-io = patches }
        };
        project.write(".cargo/config.toml", settings.to_string());
        Self { project }
    }

    fn run(&self, program: impl AsRef<Path>, args: &[&str], dir: &Path) -> Ran {
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(dir).env("PATH", path_from(std::slice::from_ref(&crate::record::INSTALLED)));
        Ran::of(command.env_remove("CARGO_TARGET_DIR"))
    }

    fn cargo(&self, args: &[&str], dir: &Path) -> Ran {
        let settings = self.project.path(".cargo/config.toml");
        self.run(env!("CARGO"), &[&["--config", settings.to_str().unwrap()], args].concat(), dir).exits(0)
    }

    fn install(&self, source: &[&str]) {
        let root = self.project.root();
        self.cargo(&[&["install", "--debug", "--locked", "--root", root.to_str().unwrap()], source].concat(), root);
    }

    fn clausal(&self, args: &[&str]) -> Ran {
        self.run(self.project.path("bin/clausal"), args, &self.project.path("registry"))
    }

    /// From an empty folder to a provider that passes the gate. Gives its `provider.lock`.
    fn write_a_provider(&self, init: &[&str]) -> String {
        self.clausal(init).exits(0);
        self.clausal(&["new", "parrot", "--binary", "parrot"]).exits(0);
        self.clausal(&["check"]).exits(1).says("clausal capture parrot --scripted");
        let record_config = format!("{PROVIDER}/record.toml");
        self.project.edit(&record_config, r#"OPENAI_BASE_URL = "{{url}}/v1""#, r#"PARROT_URL = "{{url}}""#);
        self.project.edit(&record_config, r#"tool = "bash""#, r#"tool = "sh""#);
        self.clausal(&["capture", "parrot", "--scripted"]).exits(0).says("recorded hello-pinned");
        self.clausal(&["check"]).exits(0);

        let tested = self.cargo(&["test"], &self.project.path("registry"));
        for test in ["parrot::gate", "parrot::no-false-limit", "parrot::tests"] {
            let has_passed = |line: &str| line.contains(test) && line.ends_with("ok");
            assert!(tested.stdout.lines().any(has_passed), "{test} did not pass:\n{}", tested.output());
        }

        self.clausal(&["build"]).exits(0);
        self.clausal(&["index"]).exits(0);
        let passed = self.clausal(&["verify", "--strict", "--format", "json"]).exits(0).with_status("pass");
        assert!(
            passed.ends_with(&["tests", "coverage", "rebuild", "index", "reproduced"].map(String::from)),
            "{passed:?}"
        );
        self.project.read(&format!("{PROVIDER}/provider.lock"))
    }
}

/// A repository with one commit of this working tree. Its path is fixed, so that Cargo keeps one copy of it.
fn snapshot() -> PathBuf {
    let snapshot = Path::new(env!("CARGO_TARGET_TMPDIR")).join("installed.git");
    let _absent = fs::remove_dir_all(&snapshot);
    Ran::of(Command::new("git").args(["init", "--bare"]).arg(&snapshot)).exits(0);
    for args in [&["add", "--all"][..], &["commit", "--no-gpg-sign", "--message", "A snapshot"]] {
        let mut git = Command::new("git");
        for role in ["AUTHOR", "COMMITTER"] {
            let fields = [("NAME", "Test"), ("EMAIL", "test@example.invalid"), ("DATE", "2026-01-01T00:00:00Z")];
            git.envs(fields.map(|(field, value)| (format!("GIT_{role}_{field}"), value)));
        }
        Ran::of(git.arg("--git-dir").arg(&snapshot).args(["--work-tree", "."]).args(args).current_dir(repository()))
            .exits(0);
    }
    snapshot
}

fn from_git() -> String {
    let (machine, url) = (Machine::new(Table::new()), format!("file://{}", snapshot().display()));
    machine.install(&["--git", &url, "clausal"]);
    crate::guides::reader::Reader::with_path(path_from(&[machine.project.path("bin")]))
        .follow("docs/guides/tutorial.md");
    machine.write_a_provider(&["init", "--harness", &url])
}

fn from_packages() -> String {
    let packer = Machine::new(Table::new());
    packer.cargo(&["package", "--workspace", "--no-verify", "--allow-dirty"], repository());
    let mut patches = Table::new();
    for name in ["clausal-kit", "clausal-clauses", "clausal"] {
        let package = format!("target/package/{name}-{VERSION}.crate");
        packer.run("tar", &["xzf", &package], packer.project.root()).exits(0);
        let path = packer.project.path(&format!("{name}-{VERSION}")).display().to_string();
        patches.insert(name.into(), toml::toml! { path = path }.into());
    }

    let (machine, harness) = (Machine::new(patches), packer.project.path(&format!("clausal-{VERSION}")));
    // Points the packaged lockfile to the patches, and keeps its other versions.
    machine.cargo(&["update", "--workspace"], &harness);
    machine.install(&["--path", harness.to_str().unwrap()]);
    machine.write_a_provider(&["init"])
}

#[test]
#[ignore = "slow: it builds clausal twice"]
fn slow_both_kinds_of_install_take_a_new_provider_through_the_gate_to_the_same_bytes() {
    let (lock, other) = std::thread::scope(|scope| {
        let other = scope.spawn(from_packages);
        (from_git(), other.join().unwrap())
    });
    assert!(lock.parse::<Table>().unwrap()["built"].as_table().is_some_and(|built| built.len() == 1), "{lock}");
    assert_eq!(lock, other);
}
