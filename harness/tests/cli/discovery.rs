//! Which providers and checks a command line chooses, and what a wrong one is told.

use crate::support::{Project, Ran};

const CODEX: &str = "providers-under-test/codex";

fn names(ran: &Ran) -> Vec<String> {
    ran.json()["providers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|provider| provider["name"].as_str().unwrap().into())
        .collect()
}

fn gate(project: &Project, args: &[&str]) -> Ran {
    project.clausal(&[&["check", "--clause", "gate", "--format", "json"], args].concat())
}

#[test]
fn finding_no_provider_is_exit_2_and_says_where_it_looked() {
    let project = Project::empty();
    project.write("providers-under-test/.DS_Store", "");
    project.write("providers-under-test/removed/target/debug/left", "");
    project.clausal(&["check"]).exits(2).says("found no provider in").says("providers-under-test");
}

#[test]
fn a_provider_is_named_by_name_folder_parent_or_registry() {
    let project = Project::with("codex");
    for path in ["codex", CODEX, "providers-under-test/", ".", "providers-under-test/codex/Cargo.toml"] {
        assert_eq!(names(&gate(&project, &[path, "codex"]).exits(0)), ["codex"]);
    }
    assert_eq!(names(&gate(&Project::empty(), &[project.root().to_str().unwrap()]).exits(0)), ["codex"]);
    gate(&project, &["codx"]).exits(2).says("did you mean `codex`?");
    project.clausal(&["check", "--clause", "idenity"]).exits(2).says("did you mean `identity`?");
}

#[test]
fn partitions_take_every_provider_once() {
    let project = Project::empty();
    ["a", "b", "c"].iter().for_each(|name| project.copy(CODEX, &format!("providers-under-test/{name}")));
    let share = |share| names(&gate(&project, &["--partition", share]).exits(0));
    assert_eq!([share("1/2"), share("2/2"), share("4/4")], [vec!["a", "c"], vec!["b"], vec![]]);
    gate(&project, &["--partition", "0/2"]).exits(2);
}

#[test]
fn a_broken_meta_names_its_line_and_the_other_providers_still_run() {
    let project = Project::with("codex");
    project.copy(CODEX, "providers-under-test/broken");
    for (meta, message) in
        [("{\n\"author\": 7}", "meta.json:2"), ("{\n\n\"contract\": \"x\"}", "meta.json:3: there is no contract")]
    {
        project.write("providers-under-test/broken/meta.json", meta);
        let ran = project.clausal(&["check", "--clause", "identity", "--format", "json"]).exits(2).says(message);
        assert_eq!(
            (ran.with_status("error"), ran.with_status("pass")),
            (vec!["gate".to_owned()], vec!["identity".to_owned()])
        );
    }
}

#[test]
fn a_providers_own_folder_does_not_set_its_rules() {
    let project = Project::with("codex");
    project.edit(&format!("{CODEX}/Cargo.toml"), "[dependencies]", "[dependencies]\nregex = \"1\"");
    project.write(&format!("{CODEX}/clausal.toml"), "[allowlist]\nagent-cli = [\"regex\"]\n");
    assert_eq!(gate(&project, &[CODEX]).exits(1).codes(), ["gate/dependency"]);
}

#[test]
fn explain_takes_a_check_a_code_or_a_test_name() {
    for id in ["pin-verbatim", "Pin-Verbatim/effort", "codex::pin-verbatim"] {
        Project::empty().clausal(&["explain", id]).exits(0).says("Why: ").says("`pin-verbatim/model`");
    }
    Project::empty().clausal(&["explain", "sandbx"]).exits(2).says("did you mean `sandbox`?");
}

#[test]
#[cfg(unix)]
fn an_empty_folder_and_a_dangling_link_are_named() {
    let project = Project::with("codex");
    std::fs::create_dir(project.path("providers-under-test/empty")).unwrap();
    std::os::unix::fs::symlink("../moved", project.path("providers-under-test/linked")).unwrap();
    let ran = gate(&project, &[]).exits(1).says("it is a link to ../moved, which does not exist");
    assert_eq!(
        (names(&ran), ran.with_status("fail").len()),
        (["codex", "empty", "linked"].map(String::from).into(), 2)
    );
}
