//! The gate, own tests and coverage, on the overlays of `fixtures/crates`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde::Deserialize;

use crate::support::{Project, Ran, repository};

pub const SUBJECT: &str = "providers-under-test/subject";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Overlay {
    base: Option<String>,
    remove: Option<String>,
    append: BTreeMap<String, String>,
    replace: BTreeMap<String, [String; 2]>,
    finding: Option<String>,
    at: Option<String>,
    percent: Option<f64>,
}

/// A registry with one of the fixture crates: `sealed` or `process`.
pub fn with_crate(base: &str) -> Project {
    let project = Project::empty();
    project.copy(&format!("fixtures/crates/{base}"), SUBJECT);
    project
}

pub fn inside(file: &str) -> String {
    format!("{SUBJECT}/{file}")
}

fn overlays(check: &str) -> BTreeMap<String, Overlay> {
    let source = fs::read_to_string(repository().join("fixtures/crates/overlays.toml")).unwrap();
    toml::from_str::<BTreeMap<String, _>>(&source).unwrap().remove(check).unwrap()
}

fn laid_over(overlay: &Overlay) -> Project {
    let project = with_crate(overlay.base.as_deref().unwrap_or("sealed"));
    if let Some(path) = overlay.remove.as_deref().map(|path| project.path(&inside(path))) {
        fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).unwrap();
    }
    overlay.replace.iter().for_each(|(file, [old, new])| project.edit(&inside(file), old, new));
    for (file, more) in &overlay.append {
        project.write(&inside(file), fs::read_to_string(project.path(&inside(file))).unwrap_or_default() + more);
    }
    project
}

fn each_overlay_earns_its_finding(check: &str) {
    let mut earned = BTreeSet::new();
    for (name, overlay) in overlays(check) {
        let ran = laid_over(&overlay).clausal(&["verify", "--clause", check, "--format", "json"]);
        let context = format!("{check}.{name}\n{}", ran.output());
        assert_eq!(ran.code, Some(overlay.finding.is_some().into()), "{context}");
        assert_eq!(ran.codes(), overlay.finding.as_slice(), "{context}");
        let outcome = &ran.checks()[0];
        let place =
            format!("{}:{}", outcome["findings"][0]["file"].as_str().unwrap_or(""), outcome["findings"][0]["line"]);
        assert!(overlay.at.is_none_or(|at| at == place), "{context}");
        assert!(overlay.percent.is_none_or(|percent| outcome["percent"] == percent), "{context}");
        earned.extend(overlay.finding);
    }
    // The codes after those of a crate have tests of their own.
    let explained = Project::empty().clausal(&["explain", check]).stdout;
    let codes = explained.lines().filter_map(|line| line.strip_prefix("- `")?.split('`').next());
    let mut codes: Vec<_> = codes.collect();
    codes.truncate(codes.iter().position(|code| *code == "gate/compile").map_or(usize::MAX, |last| last + 1));
    assert_eq!(earned, codes.into_iter().map(String::from).collect(), "a code lacks its fixture");
}

#[test]
fn gate_fixtures() {
    each_overlay_earns_its_finding("gate");
}

#[test]
fn own_test_fixtures() {
    each_overlay_earns_its_finding("tests");
}

#[test]
#[ignore = "needs cargo-llvm-cov and LLVM"]
fn coverage_fixtures() {
    each_overlay_earns_its_finding("coverage");
}

#[test]
fn a_build_script_never_runs_and_one_check_fails() {
    let project = Project::with("codex");
    let script = format!("fn main() {{ std::fs::write({:?}, \"\").unwrap() }}", project.path("ran"));
    project.write("providers-under-test/codex/build.rs", script);
    let ran = project.clausal(&["verify", "--format", "json"]).exits(1);
    assert_eq!((ran.with_status("fail"), ran.with_status("pass")), (vec!["gate".to_owned()], vec![]));
    project.clausal(&["build"]).exits(1).says("gate/build-script");
    assert!(!project.path("ran").exists());
}

#[test]
fn the_compilers_message_is_shown_once_even_under_a_filter() {
    let project = laid_over(&overlays("gate")["type-error"]);
    for args in [&["check"][..], &["check", "--clause", "identity"]] {
        let ran = project.clausal(args).exits(1).says("--> src/lib.rs:19").never_says("stages");
        assert_eq!(ran.output().matches("error[E0308]").count(), 1);
    }
}

#[test]
fn a_missing_coverage_tool_is_exit_3_with_the_command_that_installs_it() {
    let project = with_crate("process");
    let path = std::env::var_os("PATH").unwrap();
    for tool in ["cargo", "rustc", "cc", "ld"] {
        fs::create_dir_all(project.path("bin")).unwrap();
        #[cfg(unix)]
        std::os::unix::fs::symlink(which::which_in(tool, Some(&path), ".").unwrap(), project.path("bin").join(tool))
            .unwrap();
    }
    project.clausal(&["verify", "--clause", "tests"]).exits(0);
    let mut coverage = project.command(&["coverage"]);
    coverage.env("PATH", project.path("bin")).env("CARGO_HOME", project.path("cargo"));
    Ran::of(&mut coverage).exits(3).says("cargo install --locked cargo-llvm-cov");
}
