//! Waivers, and the command that a finding offers.

use serde_json::{Value, json};

use crate::support::{Project, Ran};

fn without_effort(waivers: &Value) -> Project {
    let project = Project::with("codex");
    project.edit("providers-under-test/codex/src/lib.rs", "host.effort()", "host.effort().filter(|_| false)");
    let meta = json!({"description": "A fixture", "author": "The clausal project", "waivers": waivers});
    project.write("providers-under-test/codex/meta.json", format!("{meta:#}"));
    project
}

fn checked(waivers: &Value) -> Ran {
    let clauses = ["gate", "own-cli-only", "pin-verbatim"].map(|id| ["--clause", id]);
    without_effort(waivers).clausal(&[&["check", "--format", "json"], clauses.as_flattened()].concat())
}

#[test]
fn a_waiver_covers_its_finding_and_is_shown_with_its_reason() {
    let waivers = json!({"pin-verbatim/effort": "it has no such flag"});
    assert_eq!(checked(&waivers).exits(0).with_status("waived"), ["pin-verbatim"]);
    without_effort(&waivers).clausal(&["check", "--clause", "pin-verbatim"]).exits(0).says("it has no such flag");
}

#[test]
fn a_wrong_waiver_fails() {
    let wrong = [
        ("pin-verbatim/model", "unused", "pin-verbatim"),
        ("pin-verbatim", "unused", "pin-verbatim"),
        ("no-such-check/code", "unused", "gate"),
        ("gate/std", "forbidden", "gate"),
        ("own-cli-only/other-program", "forbidden", "own-cli-only"),
    ];
    for (code, finding, check) in wrong {
        let ran = checked(&json!({"pin-verbatim/effort": "it has no such flag", code: "a reason"})).exits(1);
        assert_eq!((ran.codes(), ran.with_status("fail")), (vec![format!("waiver/{finding}")], vec![check.to_owned()]));
    }
    assert_eq!(
        checked(&json!({"pin-verbatim/effort": " "})).exits(1).codes(),
        ["pin-verbatim/effort", "waiver/no-reason"]
    );
}

#[test]
fn the_command_in_a_finding_replays_just_that_case() {
    let project = without_effort(&json!({}));
    let whole = project.clausal(&["check", "--clause", "pin-verbatim", "--format", "json"]).exits(1).checks().remove(0);
    let words = shlex::split(whole["findings"][0]["replay"].as_str().unwrap()).unwrap();
    let args: Vec<_> = words[1..].iter().map(String::as_str).chain(["--format", "json"]).collect();
    let replayed = project.clausal(&args).exits(1).checks().remove(0);
    assert_eq!(replayed["findings"], whole["findings"]);
    assert!(replayed["replays"].as_u64() < whole["replays"].as_u64());
}

#[test]
fn only_what_a_cli_cannot_do_can_be_waived() {
    let codes = ["failure-honest/exit-ignored", "captures/secret", "identity/binary", "pin-verbatim/leftover"];
    for code in codes {
        let project = without_effort(&json!({"pin-verbatim/effort": "it has no such flag", code: "n/a"}));
        project.clausal(&["check", "--clause", code]).exits(1).says(&format!("`{code}` cannot be waived"));
    }
}

#[test]
fn a_missing_capture_is_waived_by_its_scenario_and_hello_never() {
    let without = |name: &str, code: &str| {
        let project = Project::with("codex");
        let waivers = format!("{{\"waivers\": {},", json!({code: "it has no tools"}));
        project.edit("providers-under-test/codex/meta.json", "{", &waivers);
        let files = walkdir::WalkDir::new(project.path("providers-under-test/codex/captures")).into_iter().flatten();
        let parts = files.filter(|file| file.file_name().to_string_lossy().starts_with(name));
        parts.for_each(|file| std::fs::remove_file(file.path()).unwrap());
        project.clausal(&["check", "--clause", "captures", "--format", "json"])
    };
    assert_eq!(without("tool-notice.", "captures/missing-tool-notice").exits(0).with_status("waived"), ["captures"]);
    let old = without("tool-notice.", "captures/missing").exits(1).says("is waived as `captures/missing-resume`, ");
    assert_eq!(old.codes(), ["captures/missing-tool-notice", "waiver/forbidden"]);
    assert_eq!(without("hello.", "captures/missing").exits(1).codes(), ["captures/missing", "waiver/forbidden"]);
}
