//! `verify --changed-since`.

use crate::support::{Project, Ran};

/// Two providers on the branch `base`, and a branch off it.
fn pull_request() -> Project {
    let project = Project::empty();
    ["a", "b"].iter().for_each(|name| project.copy("fixtures/crates/sealed", &format!("providers-under-test/{name}")));
    project.git(&["init", "--initial-branch", "base"]);
    project.commit();
    project.git(&["switch", "--create", "change"]);
    project
}

fn verify(project: &Project) -> Ran {
    project.clausal(&["verify", "--changed-since", "base", "--clause", "gate", "--format", "json"])
}

fn checked(project: &Project) -> String {
    let report = verify(project).exits(0).json();
    report["providers"].as_array().unwrap().iter().map(|provider| provider["name"].as_str().unwrap()).collect()
}

#[test]
fn only_what_changed_is_checked_unless_it_is_shared() {
    let project = pull_request();
    project.write("README.md", "Prose");
    assert_eq!(checked(&project), "");
    project.write("providers-under-test/b/captures/naïve.txt", "");
    assert_eq!(checked(&project), "b");
    project.commit();
    assert_eq!(checked(&project), "b");
    project.write("index.json", r#"{"providers": [{"name": "a", "file": {"url": "elsewhere"}}]}"#);
    assert_eq!(checked(&project), "ab");
    std::fs::remove_file(project.path("index.json")).unwrap();
    project.write("kit/src/lib.rs", "");
    assert_eq!(checked(&project), "ab");
}

#[test]
fn a_pull_request_does_not_set_its_own_rules() {
    let project = pull_request();
    project.edit("providers-under-test/a/Cargo.toml", "\n[dependencies]", "\n[dependencies]\nregex = \"1\"");
    project.write("clausal.toml", "providers = \"elsewhere\"\n[allowlist]\nagent-cli = [\"regex\"]\n");
    assert_eq!(verify(&project).exits(1).codes(), ["gate/dependency"]);
}

#[test]
fn new_waivers_come_first() {
    let project = pull_request();
    project.write("providers-under-test/b/meta.json", r#"{"waivers": {"pin-verbatim/effort": "no flag"}}"#);
    let ran = project.clausal(&["verify", "--changed-since", "base", "--clause", "gate"]).exits(0);
    assert!(ran.stdout.starts_with("new waiver b pin-verbatim/effort: no flag\n"), "{}", ran.stdout);
    project.commit();
    project.clausal(&["verify", "--changed-since", "HEAD", "--clause", "gate"]).exits(0).never_says("new waiver");
}

#[test]
fn an_unknown_commit_a_shallow_clone_and_no_repository_are_told_apart() {
    let project = pull_request();
    for name in ["nowhere", "--output=written"] {
        project.clausal(&["verify", &format!("--changed-since={name}")]).exits(2).says("is no commit");
    }
    let shallow = Project::empty();
    std::fs::remove_dir(shallow.path("providers-under-test")).unwrap();
    verify(&shallow).exits(2).says("needs a git repository");
    shallow.git(&["clone", "--depth=1", &format!("file://{}", project.root().display()), "."]);
    verify(&shallow).exits(2).says("git fetch --unshallow");
}
