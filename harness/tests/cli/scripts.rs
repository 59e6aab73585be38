//! The workflows, and the commands that they call.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::{Value, json};

use crate::scaffold::registry;
use crate::support::{Project, Ran, repository};

#[test]
#[ignore = "needs Node and the packages of ci/install-node.sh"]
fn ci_judges_a_pull_request_and_writes_its_summary() {
    let project = registry(&[]);
    symlink(repository().join("node_modules"), project.path("node_modules")).unwrap();
    ["package.json", "tsconfig.json"]
        .iter()
        .for_each(|file| project.write(file, fs::read(repository().join(file)).unwrap()));
    project.git(&["init", "--initial-branch", "base"]);
    project.commit();
    project.git(&["switch", "--create", "change"]);
    project.copy("providers-under-test/codex-ts", "providers-under-test/codex-ts");
    let ci = |more: &[&str]| {
        project.write("target/summary", "");
        let mut command = project.command(&[&["ci", "--changed-since", "base", "--partition", "1/1"], more].concat());
        command.envs([("GITHUB_ACTIONS", "true"), ("GITHUB_STEP_SUMMARY", "target/summary")]);
        (Ran::of(command.env_remove("GITHUB_WORKSPACE")), project.read("target/summary"))
    };

    let (ran, summary) = ci(&[]);
    ran.exits(1)
        .says("::error file=index.json,title=codex-ts%3A%3Aindex::index/unlisted")
        .says("approval/unrepeatable");
    assert!(summary.contains("index/unlisted") && summary.contains("### Needs approval"), "{summary}");

    project.clausal(&["index"]).exits(0);
    let (ran, summary) = ci(&["--approved"]);
    ran.exits(0).never_says("::error");
    assert!(summary.contains("no check failed") && summary.contains("## Review of codex-ts"), "{summary}");
    assert!(["junit.xml", "report.html"].iter().all(|file| project.path("target/reports").join(file).is_file()));
}

/// With an invented `gh`, for which only `keeper` may write.
fn event(event: &Value, reviews: &[(&str, &str, &str)]) -> String {
    let project = Project::bare();
    let review = |(login, state, commit): &(&str, &str, &str)| json!([{"user": {"login": login}, "state": state, "commit_id": commit}]);
    project.write("reviews", reviews.iter().map(review).map(|page| page.to_string()).collect::<String>());
    project.write("event.json", event.to_string());
    let answers =
        r#"*/keeper/permission) echo '{"permission":"write"}';; */permission) echo '{"permission":"read"}';;"#;
    project.write(
        "bin/gh",
        format!("#!/bin/sh\ncase $3 in {answers} repos/acme/all/pulls/7/reviews) /bin/cat reviews;; *) exit 1;; esac"),
    );
    fs::set_permissions(project.path("bin/gh"), fs::Permissions::from_mode(0o755)).unwrap();
    Ran::of(project.command(&["ci-event"]).env("PATH", project.path("bin")).env("GITHUB_EVENT_PATH", "event.json"))
        .exits(0)
        .stdout
}

#[test]
fn only_a_maintainers_own_branch_or_approval_of_this_very_commit_counts() {
    let request = |author: &str, fork_of: &str| {
        let head = json!({"sha": "f00d", "repo": {"full_name": format!("{fork_of}/all"), "owner": {"login": fork_of}}});
        let base = json!({"sha": "ba5e", "repo": {"full_name": "acme/all"}});
        json!({"sender": {"login": "keeper"}, "pull_request": {"number": 7, "user": {"login": author}, "head": head, "base": base}})
    };
    let (stranger, approval) = (request("stranger", "stranger"), ("keeper", "APPROVED", "f00d"));
    for (request, reviews, is_approved) in [
        (&request("keeper", "keeper"), &[][..], true),
        (&request("keeper", "stranger"), &[], false),
        (&request("helper[bot]", "acme"), &[], false),
        (&stranger, &[("other", "APPROVED", "f00d")], false),
        (&stranger, &[("keeper", "APPROVED", "01d")], false),
        (&stranger, &[approval, ("keeper", "CHANGES_REQUESTED", "f00d")], false),
        (&stranger, &[approval, ("keeper", "COMMENTED", "f00d")], true),
    ] {
        assert_eq!(event(request, reviews), format!("base=ba5e\napproved={is_approved}\n"), "{request} {reviews:?}");
    }
    assert_eq!(event(&json!({"before": "ba5e", "pusher": {}}), &[]), "base=ba5e\napproved=true\n");
    assert_eq!(event(&json!({"before": "0000", "created": true, "pusher": {}}), &[]), "base=\napproved=true\n");
    assert_eq!(event(&json!({"schedule": "* * * * *"}), &[]), "base=\napproved=false\n");
}

#[test]
#[ignore = "needs actionlint, shellcheck and zizmor"]
fn the_linters_accept_every_workflow() {
    let registries = [
        registry(&[]),
        registry(&["--harness", "https://example.com/it's: a #fork"]),
        registry(&["--harness", repository().to_str().unwrap()]),
    ];
    for root in registries.iter().map(Project::root).chain([repository()]) {
        let files = |folder: &str, extension: &str| {
            let paths = fs::read_dir(root.join(folder)).unwrap().map(|entry| entry.unwrap().path());
            paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect::<Vec<_>>()
        };
        assert!(files(".github/workflows", "yml").len() >= 2);
        Ran::of(Command::new("zizmor").arg("--offline").args(files(".github/workflows", "yml"))).exits(0);
        Ran::of(Command::new("actionlint").args(files(".github/workflows", "yml")).current_dir(root)).exits(0);
    }
}
