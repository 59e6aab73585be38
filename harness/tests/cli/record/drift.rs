//! `drift`.

use super::{Parrot, RECIPE};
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
    parrot.project.edit(RECIPE, r#""adds""#, r#""renames""#);
    drift(&parrot, "").exits(1).says("end: /text removed").says("`ok` was true, and is now false");
}

#[test]
fn evidence_that_cannot_be_ordered_again_still_counts() {
    let parrot = recorded();
    parrot.project.write("run.log", parrot.saved("limit.stdout.jsonl"));
    parrot.run("capture parrot limit --from-log run.log").exits(0);
    parrot.project.edit(RECIPE, "[errors.limit]", "[errors.failure-other]");
    drift(&parrot, "").exits(0).says("not recorded afresh: limit");
}
