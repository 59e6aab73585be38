//! `drift`.

use super::{Parrot, RECORD_CONFIG};
use crate::support::Ran;

fn recorded() -> Parrot {
    let parrot = Parrot::new();
    parrot.capture("").exits(0);
    parrot
}

fn drift(parrot: &Parrot, flags: &str) -> Ran {
    parrot.run(format!("drift --unconfined {flags}").trim_end())
}

#[test]
fn the_same_release_is_reproduced_and_nothing_is_written() {
    let parrot = recorded();
    let before = parrot.everything();
    let report = drift(&parrot, "--format json").exits(0).json();
    let captures = report["providers"][0]["captures"].as_array().unwrap();
    assert!(captures.len() > 20 && captures.iter().all(|capture| capture["standing"] == "reproduced"), "{report}");
    assert_eq!(parrot.everything(), before);
}

#[test]
fn a_new_field_is_reported_and_only_a_broken_contract_fails() {
    let parrot = recorded();
    parrot.set("PARROT_VERSION", "2.0");
    parrot.set("PARROT_FAULT", "adds");
    drift(&parrot, "parrot").exits(0).says("parrot 2.0").says("end: /mood added (string)").never_says("reproduced");
    parrot.project.edit(RECORD_CONFIG, r#""adds""#, r#""renames""#);
    drift(&parrot, "").exits(1).says("end: /text removed").says("`ok` was true, and is now false");
}

#[test]
fn evidence_that_cannot_be_ordered_again_still_counts() {
    let parrot = recorded();
    parrot.project.write("run.log", parrot.saved("limit.stdout.jsonl"));
    parrot.run("capture parrot limit --from-log run.log").exits(0);
    parrot.project.edit(RECORD_CONFIG, "[errors.limit]", "[errors.failure-other]");
    drift(&parrot, "").exits(0).says("not-recorded: limit");
}

#[test]
fn another_version_with_the_same_output_is_alike() {
    let parrot = recorded();
    parrot.set("PARROT_VERSION", "2.0");
    drift(&parrot, "").exits(0).says(" alike\n    alike (").never_says("none of");
}

#[test]
fn a_saved_capture_stands_in_for_a_required_one_but_never_for_a_claim() {
    let parrot = recorded();
    parrot.set("PARROT_FAULT", "no shell");
    let ran = drift(&parrot, "").exits(1).says("`tool-notice` could not be recorded, so the checks used the saved one");
    ran.never_says("captures/missing").says("fail[claims-backed");

    parrot.project.edit(RECORD_CONFIG, "no shell", "ignores --resume");
    let report = drift(&parrot, "--format json").exits(1).json();
    assert_eq!(report["providers"][0]["standIns"], serde_json::json!(["resume"]));
    let mut checks = report["providers"][0]["checks"].as_array().unwrap().iter();
    assert!(checks.any(|check| check["id"] == "session-resumes" && check["status"] == "pass"), "{report}");

    parrot.project.edit(RECORD_CONFIG, "ignores --resume", "wants login");
    drift(&parrot, "").exits(1).says("there is nothing to check").never_says("captures/missing");
}

#[test]
fn accept_replaces_only_what_has_changed() {
    let parrot = recorded();
    let untouched = parrot.saved("auth-in.meta.json");
    parrot.set("PARROT_FAULT", "adds");
    drift(&parrot, "--accept").exits(0).says("/mood added (string)\n").says("parrot: replaced hello, resume");
    assert!(parrot.saved("hello.stdout.jsonl").contains("mood") && parrot.saved("auth-in.meta.json") == untouched);
    drift(&parrot, "--accept").exits(0).says("replaced no capture");
}

#[test]
fn with_a_release_it_leaves_out_a_provider_that_names_no_package() {
    let parrot = Parrot::new();
    parrot.project.write(RECORD_CONFIG, parrot.project.read(RECORD_CONFIG).replace("package =", "# "));
    drift(&parrot, "--release latest").exits(2).says("parrot: skipped");
}
