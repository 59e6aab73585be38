//! What holds across checks: every rule has its docs and fixtures, and a crash is reported once.

use clausal_clauses::agent_cli::UnknownCase;
use clausal_clauses::agent_cli::subject::CrashKind::{Runaway, Threw};
use serde_json::json;

use crate::fixture::Fault::*;
use crate::fixture::*;
use crate::recordings::SESSION;

#[test]
fn every_check_has_its_docs_and_fixtures() {
    // A mistake that only the catalog shows needs a provider of a real CLI.
    let of_catalog = include_str!("../../../fixtures/catalog/faults.toml");
    for rule in rules() {
        let file = format!("{}/tests/agent_cli/{}.rs", env!("CARGO_MANIFEST_DIR"), rule.id.replace('-', "_"));
        let fixtures: String = std::fs::read_to_string(&file).expect(&file).split_whitespace().collect();
        assert!([rule.summary, rule.rule, rule.why].iter().all(|text| text.len() > 20), "{} lacks docs", rule.id);
        assert!(fixtures.contains("fnnear_miss_") && fixtures.contains("passes(&["), "{file} has no near miss");
        for code in rule.codes {
            assert!(code.id.starts_with(&format!("{}/", rule.id)) && code.help.ends_with('.'), "{code:?}");
            let is_earned = fixtures.contains(&format!("earns({:?},", code.id))
                || of_catalog.contains(&format!("code = {:?}", code.id));
            assert!(is_earned, "nothing in {file} earns {}", code.id);
        }
    }
}

#[test]
fn the_correct_provider_is_judged_by_every_check() {
    let verdicts = passes(&[]);
    assert!(verdicts.iter().all(|(_, verdict)| verdict.skipped.is_none()));
    assert!(verdicts.iter().map(|(_, verdict)| verdict.replays).sum::<usize>() >= 300);
}

#[test]
fn a_check_gives_the_same_verdict_alone() {
    let fixture = Fixture::new(&[Crashes(Threw, |seen| seen.exit_code != Some(0))], &[]);
    for (rule, (_, together)) in rules().zip(fixture.verdicts()) {
        assert_eq!(fixture.suite(None).judge(rule).unwrap(), together, "{}", rule.id);
    }
}

#[test]
fn a_hang_costs_each_check_at_most_one_deadline() {
    static HANGS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    let hangs = Crashes(Runaway, |seen| {
        seen.exit_code == Some(1) && HANGS.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < usize::MAX
    });
    earns("failure-honest/crashed", &[hangs]);
    assert!(HANGS.load(std::sync::atomic::Ordering::Relaxed) <= rules().count());
}

#[test]
fn a_case_that_does_not_exist_is_an_error() {
    let suite = Fixture::new(&[], &[]).suite(Some("identity/nothing"));
    assert_eq!(suite.judge(rules().nth(1).unwrap()), Err(UnknownCase("identity/nothing".into())));
}

#[test]
fn a_waived_finding_holds_no_other_check_back() {
    let faults = [
        Folder(|provider| _ = provider.waived.insert("pin-verbatim/effort".into())),
        Builds(|_, run| {
            drop_option(run, "--effort");
            add_args(run, &["--quiet"]);
        }),
    ];
    let found = findings(&Fixture::new(&faults, &[]).verdicts());
    assert_eq!(found.iter().map(|finding| finding.code).collect::<Vec<_>>(), ["captures/stale", "pin-verbatim/effort"]);
}

#[test]
fn a_long_capture_is_judged_whole_and_varied_abridged() {
    let long = Records(|all| {
        let log = format!("{}\n", json!({"type": "step", "input": 1, "note": "x".repeat(200)})).repeat(2_000);
        let tool = all.get("tool-notice");
        tool.stdout.insert_str(tool.stdout.find("{\"input\"").unwrap(), &log);
        tool.meta["expect"]["inferences"] = json!(2_002);
    });
    passes(&[long]);
    earns(
        "claims-backed/wrong-value",
        &[long, Returns(|_, turn| turn["inferences"] = json!(turn["inferences"].as_u64().min(Some(1_000))))],
    );
}

#[test]
fn every_mode_is_listed_with_its_invocation() {
    let listed = Fixture::new(&[Claims("sessionFork")], &[]).suite(None).invocations();
    let args = |mode: &str| listed.iter().find(|(name, _)| name == mode).unwrap().1.args.join(" ");
    assert_eq!(args("resumed+win32"), format!("run --json --resume {SESSION}"));
    assert!(args("resumed+pin+mcp+fork").ends_with("--fork"));
    assert_eq!((args("isAvailable"), args("authStatus")), ("--version".into(), "whoami".into()));
}
