//! `approval`: each way to cut a corner is listed, and an honest pull request needs none.

use std::fs;

use crate::support::{Project, Ran};

const FOLDER: &str = "providers-under-test/kimi";

fn in_folder(file: &str) -> String {
    format!("{FOLDER}/{file}")
}

fn pull_request() -> Project {
    let project = Project::with("kimi");
    project.write("clausal.toml", "coverage = 50\n");
    project.git(&["init", "--initial-branch", "base"]);
    project.commit();
    project.git(&["switch", "--create", "change"]);
    project
}

fn approval(project: &Project, more: &[&str]) -> Ran {
    project
        .clausal(&[&["verify", "--changed-since", "base", "--clause", "approval", "--format", "json"], more].concat())
}

#[track_caller]
fn needs(code: &str, words: &str, change: impl Fn(&Project)) {
    let project = pull_request();
    change(&project);
    assert_eq!(approval(&project, &[]).exits(1).says(words).codes(), [format!("approval/{code}")]);
    approval(&project, &["--approved"]).exits(0).says("approved: ");
}

fn editing(file: &'static str, old: &'static str, new: &'static str) -> impl Fn(&Project) {
    move |project| project.edit(&in_folder(file), old, new)
}

#[test]
fn a_change_to_the_meta_that_only_a_person_can_judge() {
    let meta = |new| editing("meta.json", "\"waivers\": {", new);
    needs("waiver", "leading-dash", meta(r#""waivers": {"prompt-intact/leading-dash": "It is rare","#));
    needs("less-evidence", "leave out kimi", meta(r#""cliVersions": "<2", "waivers": {"#));
    needs("trust", "network true", meta(r#""needs": {"network": true}, "waivers": {"#));
    needs("trust", "`author` changes", editing("meta.json", "The clausal project", "Another project"));
}

#[test]
fn evidence_that_is_removed_or_that_no_script_can_repeat() {
    let removing = |files: &'static [&str]| {
        move |it: &Project| files.iter().for_each(|file| fs::remove_file(it.path(&in_folder(file))).unwrap())
    };
    needs(
        "less-evidence",
        "captures are removed: limit",
        removing(&["captures/limit.meta.json", "captures/limit.stdout.jsonl", "captures/limit.stderr.txt"]),
    );
    needs("less-evidence", "record.toml is removed", removing(&["record.toml"]));
    needs("less-evidence", "record.toml is changed", editing("record.toml", "extends", "timeout_s = 9\nextends"));
    needs("less-evidence", "expect.reply of hello", editing("captures/hello.meta.json", "\"reply\"", "\"comment\""));
    needs("unrepeatable", "captures: hello", editing("captures/hello.meta.json", "scripted-model", "account"));
    needs("unrepeatable", "rustc 1.0", editing("provider.lock", "[built]\n", "[built]\n\"rustc 1.0\" = \"12\"\n"));
    needs("baseline", "gains success-reported/reply", |project| {
        project.write(
            "clausal-baseline.json",
            r#"{"version": 1, "providers": {"kimi": {"success-reported/reply": ["x"]}}}"#,
        );
    });
}

#[test]
fn a_test_or_an_argument_that_goes() {
    needs("less-evidence", "tests of its own, and has", editing("tests/provider.rs", "#[test]", "#[allow(dead_code)]"));
    needs("less-evidence", "switched off", editing("tests/provider.rs", "#[test]", "#[test]\n#[ignore]"));

    let project = Project::with("codex");
    project.git(&["init", "--initial-branch", "base"]);
    project.commit();
    project.edit("providers-under-test/codex/src/lib.rs", "(\"required\", json!(true)),", "");
    approval(&project, &[]).exits(1).says("no longer passes `mcp_servers.thread.required=true`");
}

#[test]
fn a_provider_that_claims_less_or_answers_otherwise() {
    needs("less-evidence", "no longer claims liveEvents", editing("src/lib.rs", "live_events: true,", ""));
    needs("result", "`reply` changes for", editing("src/lib.rs", "event[\"content\"]", "event[\"role\"]"));
}

#[test]
fn a_change_outside_the_providers_opens_the_review() {
    for file in ["kit/src/lib.rs", "vitest.config.ts", "docs/conftest.py", ".github/workflows/gate.yml"] {
        needs("shared", file, |project| project.write(file, ""));
    }
    let project = pull_request();
    project.write("vitest.config.ts", "");
    project.edit(&in_folder("record.toml"), "extends", "timeout_s = 9\nextends");
    let review = project.clausal(&["review", "--against", "base"]).exits(0).says("timeout_s = 9").stdout;
    assert!(
        review.starts_with("Review of (registry)\n\nNeeds approval\n") && review.contains("vitest.config.ts"),
        "{review}"
    );
}

#[test]
fn a_new_provider_needs_it_only_for_a_cli_or_a_mode_that_the_catalog_lacks() {
    let project = pull_request();
    project.copy("providers-under-test/aider", "providers-under-test/aider");
    project.edit(&in_folder("tests/provider.rs"), "#[test]", "// Mended.\n#[test]");
    ["README.md", "docs/picture.svg", "index.json"].iter().for_each(|file| project.write(file, "{}"));
    assert_eq!(approval(&project, &[]).exits(0).with_status("pass"), ["approval"; 2]);

    project.edit("providers-under-test/aider/src/lib.rs", "[\"--no-pretty\"]", "[\"--no-pretty\", \"--verbose\"]");
    approval(&project, &[]).exits(1).says("of which the catalog has no captures");
    project.edit("providers-under-test/aider/src/lib.rs", "\"aider\", \"aider\"", "\"aider\", \"helper\"");
    approval(&project, &[]).exits(1).says("approval/arguments").says("`--no-pretty`");
}

#[test]
fn a_setting_holds_at_once_if_it_is_stricter() {
    let project = pull_request();
    let check = || project.clausal(&["verify", "--changed-since", "base", "--clause", "captures", "--approved"]);
    project.write("clausal.toml", "coverage = 50\nlimits.json_depth = 1\n");
    check().exits(1).says("captures/unreadable");
    project.commit();
    project.git(&["branch", "--force", "base"]);
    project.write("clausal.toml", "coverage = 50\n");
    check().exits(1).says("captures/unreadable");
}

#[test]
fn a_capture_that_was_made_under_the_providers_own_settings_is_not_recorded_again() {
    let project = Project::with("pi");
    project.git(&["init", "--initial-branch", "base"]);
    project.commit();
    project.edit("providers-under-test/pi/captures/read-only.meta.json", "catalogSettings", "comment");
    approval(&project, &[]).exits(1).says("no script can repeat these captures: read-only");
}
