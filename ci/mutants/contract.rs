// A provider's only test while `ci/mutants.sh` measures the contract.

use std::process::Command;

#[test]
fn the_contract_holds() {
    let clausal = std::env::var("CLAUSAL").expect("ci/mutants.sh names the command");
    let status = Command::new(clausal).args(["check", "."]).status().unwrap();
    // Only a verdict against the provider counts as a catch. A check that could not run is none.
    assert_ne!(status.code(), Some(1));
}
