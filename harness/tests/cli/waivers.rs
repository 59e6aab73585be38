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
        ("own-cli-only/anything", "forbidden", "own-cli-only"),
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
