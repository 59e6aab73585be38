//! This repository's providers against their real CLIs, always confined.

use std::sync::{Mutex, MutexGuard, PoisonError};

use clausal_clauses::formats::catalog;

use crate::support::{Project, Ran};

/// Each recording takes all cores.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `COMMAND CLI …` on the catalog's newest release of that CLI.
fn with_the_clis(project: &Project, line: &str) -> Ran {
    let words: Vec<_> = line.split(' ').collect();
    project.clausal(&[&words[..], &["--release", catalog::find(words[1]).unwrap().newest()]].concat())
}

fn is_reproduced(name: &str) {
    let _alone = alone();
    let report = with_the_clis(&Project::with(name), &format!("drift {name} --format json")).exits(0).json();
    let captures = report["providers"][0]["captures"].as_array().unwrap();
    let own: Vec<_> = captures.iter().filter(|capture| !capture["capture"].as_str().unwrap().contains('/')).collect();
    assert!(own.iter().any(|capture| capture["capture"] == "limit"));
    let others: Vec<_> =
        own.iter().filter(|capture| !["reproduced", "new"].contains(&capture["standing"].as_str().unwrap())).collect();
    assert!(others.is_empty(), "{others:#?}");
}

#[test]
#[ignore = "slow: it installs and runs a real CLI"]
fn slow_claude_is_reproduced() {
    is_reproduced("claude");
}

#[test]
#[ignore = "slow: it installs and runs a real CLI"]
fn slow_codex_is_reproduced() {
    is_reproduced("codex");
}

#[test]
#[ignore = "slow: it installs and runs a real CLI"]
fn slow_gemini_is_reproduced() {
    is_reproduced("gemini");
}

#[test]
#[ignore = "slow: it installs and runs a real CLI"]
fn slow_opencode_is_reproduced() {
    is_reproduced("opencode");
}

#[test]
#[ignore = "slow: it installs and runs a real CLI"]
fn slow_codex_posts_on_the_thread_only_with_its_pre_approval() {
    let (_alone, project) = (alone(), Project::with("codex"));
    assert_eq!(with_the_clis(&project, "turn codex --scripted").exits(0).json()["author"], "codex");
    project.edit("providers-under-test/codex/src/lib.rs", r#"("default_tools_approval_mode", json!("approve")),"#, "");
    with_the_clis(&project, "turn codex --scripted").exits(1).says("must pre-approve");
}

#[test]
#[ignore = "slow: it installs and runs a real CLI"]
fn slow_the_other_four_are_reproduced() {
    ["copilot", "pi", "kimi", "aider"].into_iter().for_each(is_reproduced);
}

#[test]
#[ignore = "slow: it installs and runs a real CLI"]
fn slow_a_release_is_recorded_with_the_arguments_that_the_catalog_lists() {
    let (_alone, project) = (alone(), Project::empty());
    project.clausal(&["catalog", "codex", "--out", "."]).exits(0);
    let listed = project.read("codex/0.158.0/arguments.toml");
    std::fs::remove_dir_all(project.path("codex/0.158.0/json")).unwrap();
    project.write("codex/0.158.0/arguments.toml", "");
    project.clausal(&["capture-release", "codex", "0.158.0"]).exits(0).says("Saved 9 captures");
    assert_eq!(project.read("codex/0.158.0/arguments.toml"), listed);
}

#[test]
#[ignore = "slow: it installs and runs a real CLI"]
fn slow_the_recorder_refuses_each_way_in_which_a_provider_was_wrong() {
    let _alone = alone();
    let faults = [
        (
            "claude",
            r#".flag("--strict-mcp-config", request.read_only)"#,
            "read-only",
            "the person's own MCP server wrote",
        ),
        ("claude", r#", "--allowedTools", &rule_for_edits(root)"#, "writable-roots", "was not written"),
        ("codex", r#".flag("--ignore-rules", request.read_only)"#, "read-only", "wrote escaped.txt"),
        ("codex", "// A rule that allows", "read-only", "the person's own MCP server wrote"),
        ("opencode", r#".env("PWD", ".")"#, "hello", "the folder that `PWD` names"),
    ];
    for (cli, dropped, scenario, why) in faults {
        let project = Project::with(cli);
        project.edit(
            &format!("providers-under-test/{cli}/src/lib.rs"),
            dropped,
            if dropped.starts_with("//") { "//" } else { "" },
        );
        with_the_clis(&project, &format!("capture {cli} {scenario} --scripted")).exits(1).says(why);
    }
}
