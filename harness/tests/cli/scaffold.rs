//! `init`, `new` and `completions`.

use std::fs;

use crate::support::{Project, repository};

const WORKFLOWS: [&str; 2] = [".github/workflows/gate.yml", ".github/workflows/drift.yml"];

fn bare_folder() -> Project {
    let project = Project::empty();
    fs::remove_dir(project.path("providers-under-test")).unwrap();
    project
}

pub fn registry(args: &[&str]) -> Project {
    let project = bare_folder();
    project.clausal(&[&["init"], args].concat()).exits(0);
    project
}

#[test]
fn init_makes_a_registry_that_fetches_no_clausal_by_name() {
    let project = registry(&[]);
    for file in [".gitattributes", ".github/pull_request_template.md", "kit/src/lib.rs", "tests/contract.rs"] {
        assert!(project.path(file).is_file(), "{file}");
    }
    assert!(
        registry(&["--owner", "acme/team"])
            .read(".github/CODEOWNERS")
            .contains("* @acme/team\n/providers-under-test/\n")
    );
    assert!(!project.read("Cargo.toml").contains("dependencies"));
    for workflow in WORKFLOWS.map(|file| project.read(file)) {
        assert!(workflow.contains("--harness URL, and commit'; exit 1") && !workflow.contains("--locked clausal"));
    }
    assert!(project.read("README.md").contains(&format!("--path {} clausal", env!("CARGO_MANIFEST_DIR"))));
    project.clausal(&["index", "--check"]).exits(0);
    project.clausal(&["init"]).exits(0).says("already");
}

#[test]
fn a_source_that_is_chosen_later_reaches_the_tests_and_the_workflows() {
    let project = registry(&[]);
    project.edit(WORKFLOWS[0], "timeout-minutes: 60", "timeout-minutes: 9");
    project.clausal(&["init", "--harness", "git@example.com:team/clausal.git#abc123"]).exits(0);
    assert!(
        project.read("tests/contract.rs").contains(r#""ssh://git@example.com/team/clausal.git", "--rev", "abc123""#)
    );
    for file in WORKFLOWS.into_iter().chain(["README.md"]) {
        assert!(project.read(file).contains("--git ssh://git@example.com/team/clausal.git --rev abc123"), "{file}");
    }
    assert!(project.read(WORKFLOWS[0]).contains("timeout-minutes: 9"));

    let project = registry(&["--harness", repository().to_str().unwrap()]);
    assert!(project.read(WORKFLOWS[0]).contains(&format!("--path {} clausal", env!("CARGO_MANIFEST_DIR"))));
    bare_folder().clausal(&["init", "--harness", "nowhere"]).exits(2).says("neither a checkout");
}

#[test]
#[cfg(unix)]
fn a_registrys_own_tests_compile_nothing_but_themselves() {
    let project = registry(&[]);
    project.copy("providers-under-test/codex-ts", "providers-under-test/codex-ts");
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["test", "failure-honest"]).current_dir(project.root()).env_remove("CARGO_TARGET_DIR");
    let ran = crate::support::Ran::of(&mut cargo).exits(0).says("codex-ts::failure-honest ... ok");
    assert_eq!(ran.output().matches("Compiling").count(), 1);
}

#[test]
fn init_keeps_what_is_there() {
    let project = bare_folder();
    project.write("README.md", "Mine");
    project.write(".gitignore", "\u{feff}secret.txt\r\ntarget/");
    project.write("Cargo.toml", "[workspace]");
    project.clausal(&["init"]).exits(2).says("Cargo.toml");
    assert_eq!(fs::read_dir(project.root()).unwrap().count(), 3);

    fs::remove_file(project.path("Cargo.toml")).unwrap();
    project.clausal(&["init"]).exits(0);
    assert_eq!(project.read("README.md"), "Mine");
    assert!(project.read(".gitignore").starts_with("secret.txt\ntarget/\nnode_modules/\n"));
}

#[test]
fn a_second_init_fills_in_what_was_deleted_and_keeps_edits() {
    let project = registry(&[]);
    project.write(".github/workflows/gate.yml", "mine");
    ["kit", "tests"].iter().for_each(|folder| fs::remove_dir_all(project.path(folder)).unwrap());
    project.clausal(&["init"]).exits(0).says(".github/workflows/gate.yml");
    assert!(project.read(".github/workflows/gate.yml") == "mine" && project.path("kit/src/lib.rs").is_file());
}

#[test]
fn check_on_a_new_provider_names_the_command_to_run_next() {
    let project = registry(&[]);
    // A Rust keyword, and a real CLI.
    project.clausal(&["new", "continue", "--binary", "cn"]).exits(0).says("clausal capture continue");
    let ran = project.clausal(&["check", "--format", "json"]).exits(1).says("clausal capture continue");
    assert_eq!(ran.with_status("fail"), ["captures"]);
}

#[test]
fn a_new_provider_for_a_cli_of_the_catalog_can_be_recorded_as_it_is() {
    let project = registry(&[]);
    project
        .clausal(&["new", "mine", "--binary", "codex"])
        .exits(0)
        .never_says("record.toml")
        .says("--scripted --release 0.");
    let settings: toml::Table = project.read("providers-under-test/mine/record.toml").parse().unwrap();
    assert_eq!(settings, toml::toml! { extends = "codex" });
}

#[test]
fn new_refuses_a_bad_call_and_writes_nothing() {
    let project = Project::empty();
    project.write("providers-under-test/taken/notes.txt", "mine");
    let calls: [(&[&str], &str); 6] = [
        (&["../x", "--binary", "x"], "no provider's name"),
        (&["Acme", "--binary", "x"], "lowercase"),
        (&["acme"], "--binary CLI"),
        (&["acme", "--binary", "npx acme"], "bare program name"),
        (&["acme", "--contract", "agent-clj"], "agent-cli"),
        (&["taken", "--binary", "x"], "exists already"),
    ];
    for (args, message) in calls {
        project.clausal(&[&["new"], args].concat()).exits(2).says(message);
    }
    assert_eq!(walkdir::WalkDir::new(project.root()).into_iter().count(), 4);
    bare_folder().clausal(&["new", "acme", "--binary", "acme"]).exits(2).says("clausal init");
}

#[test]
fn new_brings_the_kit_to_a_registry_that_lacks_it() {
    let project = bare_folder();
    project.write("clausal.toml", "providers = 'all/adapters'");
    project.clausal(&["new", "acme", "--binary", "acme"]).exits(0);
    assert!(project.read("all/adapters/acme/Cargo.toml").contains(r#""../../../kit""#));
    assert!(project.path("kit/Cargo.toml").is_file());
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        Project::empty().clausal(&["completions", shell]).exits(0).says("review").says("against");
    }
    Project::empty().clausal(&["completions", "cmd"]).exits(2).says("bash");
}
