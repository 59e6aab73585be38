//! Each mistake gives its one finding, and all that goes with a finding works for an adapter.

use std::collections::BTreeMap;

use super::fixture;
use crate::support::repository;

/// Short, as these adapters do hang.
const DEADLINES: &str = "deadlines = { call = 6, cancel = 4 }";

fn each_way(is_taken: fn(&[String]) -> bool) {
    let expected = std::fs::read_to_string(repository().join("fixtures/adapters/expected.json")).unwrap();
    let expected: BTreeMap<String, Vec<String>> = serde_json::from_str(&expected).unwrap();
    for (ways, codes) in expected.into_iter().filter(|(_, codes)| is_taken(codes)) {
        let ran = fixture(&ways, DEADLINES).clausal(&["check", "--format", "json"]).exits(i32::from(!codes.is_empty()));
        let findings = ran.checks().into_iter().flat_map(|check| check["findings"].as_array().unwrap().clone());
        let found: Vec<_> = findings.map(|finding| finding["code"].as_str().unwrap().to_owned()).collect();
        assert_eq!(found, codes, "{ways}");
    }
}

#[test]
#[ignore = "needs Node"]
fn each_code_of_process_has_a_broken_adapter_that_gets_only_that_finding() {
    each_way(|codes| codes.iter().any(|code| code.starts_with("process/")));
    let expected = std::fs::read_to_string(repository().join("fixtures/adapters/expected.json")).unwrap();
    assert!(clausal_clauses::agent_cli::PROCESS.codes.iter().all(|code| expected.contains(code.id)));
}

#[test]
#[ignore = "needs Node"]
fn a_mistake_against_a_clause_gives_one_finding_and_an_odd_way_none() {
    each_way(|codes| !codes.iter().any(|code| code.starts_with("process/")));
}

#[test]
#[ignore = "needs Node"]
fn a_finding_shows_the_exchange_and_its_replay_shows_all_of_it() {
    let project = fixture("early-exit", "");
    let reports = ["--report=html=page.html", "--report=junit=junit.xml", "--report=markdown=summary.md"];
    let ran = project.clausal(&[&["check", "--clause", "process"][..], &reports].concat()).exits(1);
    let replay = "clausal check mine --clause process --case process/early-exit";
    ran.says("given: codex exec --json -- -").says("exited 1 with stdin unread").says("EPIPE").says(replay);
    assert!(["page.html", "junit.xml", "summary.md"].iter().all(|file| project.read(file).contains("stdin unread")));

    let args: Vec<_> = replay.split(' ').skip(1).chain(["-v"]).collect();
    project.clausal(&args).exits(1).says("to the glue | {\"call\"").says("stand-in stderr | Error loading config.toml");
    let passing = ["check", "--clause", "success-reported", "--case", "success-reported/catalog/hello", "-v"];
    project.clausal(&passing).exits(0).says("stand-in stdin | Reply with").says("glue stdout | {\"return\"");
}

#[test]
#[ignore = "needs Node"]
fn what_is_not_reported_is_skipped_and_wider_permissions_are_a_note() {
    let ran = fixture("wrong-usage wide-permissions", "reports = [\"Reply\"]").clausal(&["verify"]).exits(0);
    let ran = ran.says("skip   claims-backed        `reports` does not list `usage`");
    ran.says("left untried: `cancel`").says("`danger-full-access` switches").says("it does not apply to an adapter");
}

#[test]
#[ignore = "needs Node"]
fn waivers_and_the_baseline_hold_for_an_adapter() {
    let project = fixture("missing cause-lost", "reports = []\nwaivers = { \"process/missing\" = \"it is bundled\" }");
    assert_eq!(project.clausal(&["check", "--format", "json"]).exits(1).codes(), ["failure-honest/cause-lost"]);
    project.clausal(&["check", "--write-baseline"]).exits(0);
    assert!(project.read("clausal-baseline.json").contains("\"mine\""));
    project.clausal(&["check"]).exits(0).says("known  failure-honest");
    assert_eq!(project.clausal(&["check", "--format", "json"]).stdout.matches("it is bundled").count(), 1);

    project.edit("clausal.toml", ", \"missing\", \"cause-lost\"", "");
    project.clausal(&["check"]).exits(1).says("baseline/gone").says("waiver/unused").says("--> clausal.toml:6");
}

#[test]
#[ignore = "needs Node"]
fn a_pull_request_shows_its_new_waiver_and_gets_no_new_mount() {
    let (project, outside) = (fixture("missing", "reports = []"), crate::support::Project::bare());
    project.git(&["init"]);
    project.commit();
    outside.write("helper.mjs", "");
    let import = format!("import {:?};\nimport {{ spawn }}", outside.path("helper.mjs"));
    let more = format!("mounts = [{:?}]\nwaivers = {{ \"process/missing\" = \"rare\" }}", outside.root());
    project.edit("clausal.toml", "reports = []", &more);
    let verify = |more: &[&str]| project.clausal(&[&["verify", "--changed-since", "HEAD"], more].concat());
    verify(&[]).exits(1).says("approval/waiver").says("approval/trust");
    verify(&["--approved"]).exits(0).says("new waiver mine process/missing: rare");

    project.edit("adapter.mjs", "import { spawn }", &import);
    project.clausal(&["check", "--clause", "sandbox"]).exits(0);
    verify(&["--strict"]).exits(2).says("the glue does not start");
}
