//! A slip in a real provider fails the one right check, and says what to do.

use serde_json::Value;

use crate::support::{Project, Ran};

const SOURCE: &str = "providers-under-test/codex/src/lib.rs";

/// Checks codex after one edit, which must earn this code alone. Gives the finding, and the report for people.
#[track_caller]
fn slip(old: &str, new: &str, code: &str) -> (Value, Ran) {
    let project = Project::with("codex");
    project.edit(SOURCE, old, new);
    let checked = project.clausal(&["check", "--format", "json"]).exits(1);
    assert_eq!(checked.codes(), [code], "{}", checked.stdout);
    let failed = checked.checks().into_iter().find(|check| check["status"] == "fail").unwrap();
    let finding = failed["findings"][0].clone();
    let command = shlex::split(finding["replay"].as_str().unwrap()).unwrap();
    let replayed = project.clausal(&command[1..].iter().map(String::as_str).collect::<Vec<_>>());
    (finding, replayed.exits(1).says(code))
}

#[test]
fn searching_all_of_stdout_for_a_limit() {
    let search = r#"        if turn.rate_limit.is_none() && turn.stdout.to_lowercase().contains("rate limit") {
            turn.rate_limit = Some(RateLimit::default());
            turn.ok = false;
        }
        turn
"#;
    let (finding, report) = slip("        turn\n", search, "no-false-limit/from-content");
    assert_eq!(finding["expected"], "rateLimit: null");
    report.says("Rate limit reached. Try again in 5 hours.").says("not in all of its output");
}

#[test]
fn ignoring_the_exit_code() {
    let (finding, report) = slip("turn.ok &= verdict", "turn.ok = verdict", "failure-honest/exit-ignored");
    assert_eq!(finding["variation"], "the CLI exits 1");
    report.says("the CLI exits 1, but the result is ok");
}

#[test]
fn not_passing_the_session_id() {
    let (_, report) = slip(".option(continuation, request.session_id.as_deref())", "", "session-resumes/not-passed");
    report.says("captures/resume.meta.json").says("does not reach the CLI");
}

#[test]
fn not_returning_the_session_id() {
    let (finding, _) = slip(r#"["thread_id"]"#, r#"["id"]"#, "session-resumes/not-returned");
    assert_eq!((&finding["file"], &finding["line"]), (&"captures/hello.stdout.jsonl".into(), &1.into()));
}

#[test]
fn hard_coding_the_token_counts() {
    let (finding, report) =
        slip(r#"counts["input_tokens"].as_u64().filter(|count| *count > 0)?"#, "1000", "claims-backed/wrong-value");
    assert_eq!(finding["actual"], "usage.inputTokens: 1000");
    report.says("Read the value from the CLI's output");
}

#[test]
fn claiming_a_cost_that_the_cli_never_prints() {
    let claim = "token_reporting: true, usd_reporting: true,";
    let (_, report) = slip("token_reporting: true,", claim, "claims-backed/not-reported");
    report.says("`usdReporting` is claimed").says("set the capability to false");
}

#[test]
#[ignore = "needs AutoDev's captures, in the folder CLAUSAL_AUTODEV_CAPTURES"]
#[cfg(feature = "javascript")]
fn outside_captures_from_an_account_pass_the_plainest_provider() {
    let (project, captures) = (Project::empty(), std::env::var("CLAUSAL_AUTODEV_CAPTURES").unwrap());
    let file = crate::support::repository().join("fixtures/odd/codex-plainest.mjs");
    let checked = project.clausal(&["check", file.to_str().unwrap(), "--captures", &captures, "--format", "json"]);
    assert_eq!(checked.exits(0).with_status("skip"), ["limit-reported"]);
    crate::support::copy_tree(captures.as_ref(), &project.path("template/captures"));
    project.write("template/provider.mjs", std::fs::read(file).unwrap());
    project.clausal(&["check", "template/provider.mjs"]).exits(0).says("captures of codex 0.177.3");
}
