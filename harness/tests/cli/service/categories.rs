//! The built-in categories that no provider of this repository implements, each against its fixture.

use serde_json::{Value, json};

use super::{add_module, check, fixture, providers_give};
use crate::support::Project;

const DIFFERS: &str = "answers-captures/differs";
const THREW: &str = "answers-captures/threw";
const LOST: &str = "answers-captures/lost";

fn add(project: &Project, category: &str, change: &str, meta: Value) {
    add_module(project, change, category, &fixture(&format!("{category}.mjs")), meta);
    project.write(&format!("providers-under-test/{change}/shared.mjs"), fixture("shared.mjs"));
}

/// Each change in the category's fixture, and the codes that it must give.
#[track_caller]
fn changes_give(category: &str, cases: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    for (change, _) in cases {
        add(&project, category, change, json!({}));
    }
    let has_no_subject = |check: &Value| {
        check["id"] != "answers-captures"
            && check["reason"].as_str().is_some_and(|why| why.starts_with("not exercised"))
    };
    providers_give(&project, cases, |check| check["status"] == "pass" || has_no_subject(check));
    project
}

#[test]
#[ignore = "needs Node"]
fn a_stream_is_read_to_its_end() {
    changes_give("llm", &[("correct", ""), ("chat-throws", THREW), ("never-done", DIFFERS)]);
}

#[test]
#[ignore = "needs Node"]
fn a_late_callback_belongs_to_its_call_and_its_id_may_vary() {
    changes_give("scheduler", &[("correct", ""), ("one-message-id", DIFFERS)]);
}

#[test]
#[ignore = "needs Node"]
fn a_durable_category_is_read_after_a_restart() {
    changes_give("audit", &[("saves-at-exit", ""), ("wipes-at-start", LOST), ("keeps-the-oldest", DIFFERS)]);
}

#[test]
#[ignore = "needs Node"]
fn methods_may_be_nested() {
    changes_give("storage", &[("correct", ""), ("lacks-documents", "creates/missing-method")]);
}

#[test]
#[ignore = "needs Node"]
fn notifications_may_keep_no_history_but_no_wrong_one() {
    let project =
        changes_give("notifications", &[("prints", ""), ("keeps-only-the-last", DIFFERS), ("gives-no-list", DIFFERS)]);
    check(&project, &["prints", "--clause", "answers-captures", "--case", "capture:channels"])
        .says("`list` never gives anything");
}

#[test]
#[ignore = "slow: it starts Node for each scenario of each change"]
fn slow_a_provider_may_say_that_it_is_durable() {
    let project = Project::empty();
    for change in ["correct", "encodes-paths"] {
        add_module(&project, change, "credentials", &fixture("credentials.mjs"), json!({"durable": true}));
    }
    // The second keeps its list of keys in memory.
    providers_give(&project, &[("correct", ""), ("encodes-paths", LOST)], |check| check["status"] == "pass");
}

#[test]
#[ignore = "slow: it starts Node for each scenario of each change"]
fn slow_each_fault_of_a_stream_fails() {
    let cases = [
        ("thinks-and-stutters", ""),
        ("breaks-midway", THREW),
        ("promises-a-stream", THREW),
        ("says-nothing", DIFFERS),
        ("talks-after-done", DIFFERS),
        ("never-ends", DIFFERS),
    ];
    changes_give("llm", &cases);
}

#[test]
#[ignore = "slow: it starts Node for each scenario of each change"]
fn slow_each_fault_of_a_callback_fails() {
    let cases =
        [("correct", ""), ("delivers-late", ""), ("stops-at-a-throw", DIFFERS), ("skips-after-unsubscribing", DIFFERS)];
    changes_give("eventbus", &cases);
    let cases =
        [("only-starts", ""), ("fires-twice", DIFFERS), ("overflows-the-timer", DIFFERS), ("wipes-at-start", LOST)];
    check(&changes_give("scheduler", &cases), &["only-starts"]).says("the capture `due` ends early");
}

#[test]
#[ignore = "slow: it starts Node for each scenario of each change"]
fn slow_each_fault_of_a_store_or_a_scanner_fails() {
    changes_give("audit", &[("correct", ""), ("needs-args", "strict-calls/tripped")]);
    changes_give("storage", &[("never-saves-a-removal", LOST), ("newest-first", DIFFERS)]);
    let cases = [
        ("correct", ""),
        ("gives-no-reason", ""),
        ("keeps-its-place", DIFFERS),
        ("one-canary", DIFFERS),
        ("checks-asynchronously", THREW),
    ];
    changes_give("scanner", &cases);
}
