//! Subjects that need a setting, scenarios that do not happen, and a busy machine.

use std::os::unix::fs::symlink;

use super::faults::Faults;
use crate::support::{Project, repository};

const SDK_PACKAGES: &str = "providers-under-test/sdk-agent/node_modules";

#[test]
fn a_scenario_in_which_the_subject_never_connects_is_a_finding() {
    for (faults, clause, code) in [
        (Faults::of_agent(), "tools-answered", "connects/never-connected"),
        (Faults::of_environment(), "diff-exact", "starts-registered/never-connected"),
    ] {
        let project = faults.project("dies-after-its-first-start");
        let marks = tempfile::tempdir().unwrap();
        let name = faults.subject;
        let settings = format!(r#"{{"needs": {{"write": [{0:?}]}}, "env": {{"MARKS": {0:?}}},"#, marks.path());
        project.edit(&format!("providers-under-test/{name}/meta.json"), "{", &settings);
        let ran = project.clausal(&["check", "--grant", name, "--clause", clause, "--format=json"]).exits(1);
        assert_eq!(ran.says("the lock is taken").codes(), [code]);
    }
}

#[test]
fn what_was_not_tried_is_a_skip_with_its_reason() {
    let skipped = Faults::of_agent().check("reads-files-itself", &["rejection-told"]);
    assert_eq!(skipped.says("no call for the user to reject").with_status("skip"), ["rejection-told"]);
    let skipped = Faults::of_environment().check("has-no-pull-requests", &["branch-pushed"]);
    assert_eq!(skipped.says("optional, and it failed: not supported").with_status("skip"), ["branch-pushed"]);
    let project = Faults::of_agent().project("needs-a-command");
    project.clausal(&["check", "--clause=prompt-forwarded"]).exits(0);
    project.edit("providers-under-test/tool-loop/meta.json", "{text}", "again");
    project.clausal(&["check", "--clause=prompt-forwarded"]).exits(3).says("takes no words of the user's");
    let blocked = Faults::of_environment().check("refuses-every-file-request", &["paths-contained"]).exits(1);
    assert_eq!(blocked.with_status("skip"), ["paths-contained"]);
}

#[test]
fn a_fault_that_shows_without_noise_is_not_blamed_on_it() {
    Faults::of_agent().check("trips-on-every-tool", &["survives-noise"]).exits(0);
}

#[test]
fn a_remote_workspace_is_judged_through_its_file_operations() {
    let clauses = ["start-idempotent", "files-answered", "paths-contained", "diff-exact", "patch-applies"];
    assert_eq!(Faults::of_environment().check("is-remote", &clauses).exits(0).not_passed(), [""; 0]);
}

#[test]
#[ignore = "needs Node, bubblewrap, and ci/install-codebolt-sdk.sh"]
fn a_provider_may_ask_for_the_project_write_to_tmp_and_have_no_server() {
    let project = Project::empty();
    project.copy("fixtures/codebolt/no-server", "providers-under-test/subject");
    symlink(repository().join(SDK_PACKAGES), project.path("node_modules")).unwrap();
    let clauses = ["starts-registered", "start-idempotent", "restarts", "relays"].map(|id| format!("--clause={id}"));
    let args: Vec<_> = ["check", "--format=json"].into_iter().chain(clauses.iter().map(String::as_str)).collect();
    assert_eq!(project.clausal(&args).exits(0).says("it has no agent server").not_passed(), ["relays"]);
    assert!(!std::path::Path::new("/tmp/clausal-fixture-workspace").exists());
}

#[test]
fn jobs_bounds_the_subjects_that_run_at_once() {
    let (project, marks) = (Faults::of_agent().project("needs-to-be-alone"), tempfile::tempdir().unwrap());
    let settings = format!(r#"{{"needs": {{"write": [{0:?}]}}, "env": {{"MARKS": {0:?}}},"#, marks.path());
    project.edit("providers-under-test/tool-loop/meta.json", "{", &settings);
    project.clausal(&["check", "--grant=tool-loop", "--clause=prompt-forwarded", "--jobs=1"]).exits(0);
    project.clausal(&["check", "--jobs=0"]).exits(2);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow: it keeps a core busy"]
fn slow_time_spent_waiting_for_a_core_does_not_count() {
    let project = Faults::of_agent().project("thinks-in-a-crowd");
    project.write("clausal.toml", "[limits]\nreplay_seconds = 1");
    project.clausal(&["check", "--clause=turn-ends", "--case=plain"]).exits(0);
    // In this crowd it never gets its second, so there is no verdict.
    let source = "providers-under-test/tool-loop/src/lib.rs";
    project.edit(source, "crowd = 8 *", "crowd = 100 *");
    project.edit(source, "as_secs() < 3 ", "as_secs() < 60 ");
    project.clausal(&["check", "--clause=turn-ends", "--case=plain"]).exits(3).says("too busy");
}

#[test]
#[ignore = "slow: it verifies two providers, and needs the packages of ci/install-node.sh and ci/install-codebolt-sdk.sh"]
fn slow_the_typescript_templates_pass_verify_as_written() {
    let project = Project::empty();
    symlink(repository().join("node_modules"), project.path("node_modules")).unwrap();
    for contract in ["environment", "agent"] {
        project.clausal(&["new", contract, "--contract", contract, "--typescript"]).exits(0);
        let packages = project.path(&format!("providers-under-test/{contract}/node_modules"));
        symlink(repository().join(SDK_PACKAGES), packages).unwrap();
    }
    project.clausal(&["build"]).exits(0);
    let ran = project.clausal(&["verify", "--strict", "--format=json"]).exits(0);
    assert_eq!(ran.with_status("skip"), ["captures", "index", "captures", "index"]);
}
