//! The steps of this repository's own gate, run in a clean clone as a runner would.

use std::process::Command;

use yaml_rust2::YamlLoader;

use crate::support::{Project, Ran, repository};

/// What a runner makes of each expression in a step's `env`, by the variable's name.
fn variables(runner: &Project, clone: &Project, base: &str) -> [(&'static str, String); 12] {
    let in_runner = |path| runner.path(path).display().to_string();
    [
        ("BINARY", env!("CARGO_BIN_EXE_clausal").into()),
        ("TOOLS", clone.path(".tools").display().to_string()),
        ("BASE", base.into()),
        ("APPROVED", String::new()),
        ("PARTITION", String::new()),
        ("GH_TOKEN", String::new()),
        ("CLAUSAL_ALLOW_UNCONFINED", String::new()),
        ("GITHUB_ACTION_PATH", clone.path("ci").display().to_string()),
        ("GITHUB_EVENT_PATH", in_runner("event.json")),
        ("GITHUB_OUTPUT", in_runner("output")),
        ("GITHUB_STEP_SUMMARY", in_runner("summary")),
        ("RUNNER_TEMP", in_runner("")),
    ]
}

#[test]
#[ignore = "slow: it installs packages and a release of codex"]
fn slow_the_gates_steps_pass_a_pull_request_in_a_clean_clone() {
    let (runner, clone) = (Project::bare(), Project::bare());
    clone.git(&["clone", repository().to_str().unwrap(), "."]);
    let base = clone.git(&["rev-parse", "HEAD"]).stdout;
    for file in ["codex/tests/provider.rs", "sdk-agent/README.md"].map(|it| format!("providers-under-test/{it}")) {
        clone.write(&file, std::fs::read_to_string(clone.path(&file)).unwrap_or_default() + "// A change.\n");
    }
    clone.commit();
    runner.write("event.json", "{}");

    let known = variables(&runner, &clone, base.trim());
    let action = YamlLoader::load_from_str(&clone.read("ci/action.yml")).unwrap().remove(0);
    for step in action["runs"]["steps"].as_vec().unwrap() {
        let is_for_githubs_machines = step["if"].as_str().is_some_and(|it| it.contains("github-hosted"));
        let Some(script) = step["run"].as_str().filter(|_| !is_for_githubs_machines) else { continue };
        let mut names = step["env"].as_hash().into_iter().flat_map(|env| env.keys()).flat_map(|name| name.as_str());
        assert!(names.all(|name| known.iter().any(|(known, _)| *known == name)), "{script}");
        let mut bash = Command::new("bash");
        Ran::of(bash.args(["-eo", "pipefail", "-c", script]).envs(known.clone()).current_dir(clone.root())).exits(0);
    }
    let summary = runner.read("summary");
    assert!(
        ["| codex | agent-cli | pass", "| sdk-agent | agent | pass"].iter().all(|it| summary.contains(it)),
        "{summary}"
    );
}
