//! This repository's providers against their real CLIs, always confined.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::support::{Project, Ran, repository};

/// Each recording takes all cores.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_the_clis(project: &Project, line: &str) -> Ran {
    let path = format!("{}/.tools/clis/node_modules/.bin:{}", repository().display(), std::env::var("PATH").unwrap());
    Ran::of(project.command(&line.split(' ').collect::<Vec<_>>()).env("PATH", path))
}

fn is_reproduced(name: &str) {
    let _alone = alone();
    let report = with_the_clis(&Project::with(name), &format!("drift {name} --format json")).exits(0).json();
    let captures = report["providers"][0]["captures"].as_array().unwrap();
    let own: Vec<_> = captures.iter().filter(|capture| !capture["capture"].as_str().unwrap().contains('/')).collect();
    assert!(own.iter().any(|capture| capture["capture"] == "limit"));
    let others: Vec<_> = own.iter().filter(|capture| capture["standing"] != "reproduced").collect();
    assert!(others.is_empty(), "{others:#?}");
}

#[test]
#[ignore = "slow: it runs the CLIs of ci/install-clis.sh"]
fn slow_claude_is_reproduced() {
    is_reproduced("claude");
}

#[test]
#[ignore = "slow: it runs the CLIs of ci/install-clis.sh"]
fn slow_codex_is_reproduced() {
    is_reproduced("codex");
}

#[test]
#[ignore = "slow: it runs the CLIs of ci/install-clis.sh"]
fn slow_gemini_is_reproduced() {
    is_reproduced("gemini");
}

#[test]
#[ignore = "slow: it runs the CLIs of ci/install-clis.sh"]
fn slow_opencode_is_reproduced() {
    is_reproduced("opencode");
}

#[test]
#[ignore = "slow: it runs the CLIs of ci/install-clis.sh"]
fn slow_codex_posts_on_the_thread_only_with_its_pre_approval() {
    let (_alone, project) = (alone(), Project::with("codex"));
    assert_eq!(with_the_clis(&project, "turn codex --scripted").exits(0).json()["author"], "codex");
    project.edit("providers-under-test/codex/src/lib.rs", r#"("default_tools_approval_mode", json!("approve")),"#, "");
    with_the_clis(&project, "turn codex --scripted").exits(1).says("must pre-approve");
}
