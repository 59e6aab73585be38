//! `--real`, always confined.

use super::{Mock, events};
use crate::support::Project;

#[test]
fn a_scenario_with_no_script_is_answered_with_those_that_have_one() {
    Project::bare().clausal(&["mock", "codex", "auth-in", "--real", "--dir", "bin"]).exits(2).says("hello, ");
}

#[test]
#[ignore = "slow: it installs and runs a real CLI"]
fn slow_the_real_cli_keeps_its_session_and_the_models_requests() {
    let mock = Mock::new(&["codex", "hello", "resume", "limit", "--real", "--release", "0.177.3", "--reply", "Mine"]);
    let run = |args: &str| {
        let mut command = std::process::Command::new(mock.project.path("bin/codex"));
        crate::support::Ran::of(command.args(args.split(' ')).current_dir(mock.project.root()))
    };
    let first = run("exec --json --skip-git-repo-check quokka").exits(0).says("Mine");
    let id = events(&first.stdout)[0]["thread_id"].as_str().unwrap().to_owned();
    run(&format!("exec --json --skip-git-repo-check resume {id} wombat")).exits(0).says(&id);
    run("exec --json --skip-git-repo-check hi").exits(1).says("usage limit");
    let requests = mock.project.read("bin/requests.jsonl");
    assert!(requests.lines().any(|line| line.contains("quokka") && line.contains("wombat")) && mock.calls().len() == 3);
}

#[test]
#[ignore = "slow: it installs and runs a real CLI"]
fn slow_check_finds_what_only_the_real_cli_refuses() {
    let (project, check) =
        (Project::typescript_example(), ["check", "--real", "--release", "0.177.3", "--format", "json"]);
    assert!(project.clausal(&check).exits(0).with_status("pass").contains(&"real".into()));
    project.edit("dist/adapter.js", "\"--json\"", "\"--json\", \"-c\", \"model_reasoning_summary=sometimes\"");
    assert_eq!(project.clausal(&check).exits(1).says("sometimes").codes(), ["real/failed"]);
}
