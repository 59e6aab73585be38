//! The catalog: listing it, replaying it at providers, and the matrix.
#![cfg(feature = "javascript")]

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::odd_providers;
use crate::support::{Project, Ran, repository};

pub const FEWEST: [&str; 3] = ["hello", "resume", "tool-notice"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fault {
    provider: String,
    old: String,
    new: String,
    code: String,
    case: Option<String>,
}

/// A registry with one provider of `fixtures/odd/` that has the fault of this kind, and that provider's file.
pub fn with_fault(kind: &str) -> (Project, String) {
    let (project, fault) = (Project::empty(), &faults()[kind]);
    let file = odd_providers::add(&project, &fault.provider, &FEWEST) + "/provider.mjs";
    project.edit(&file, &fault.old, &fault.new);
    (project, file)
}

fn faults() -> BTreeMap<String, Fault> {
    toml::from_str(&fs::read_to_string(repository().join("fixtures/catalog/faults.toml")).unwrap()).unwrap()
}

pub fn findings(ran: &Ran) -> Vec<Value> {
    let all = ran.checks().into_iter().flat_map(|check| check["findings"].as_array().unwrap().clone());
    all.filter(|finding| finding["waived"].is_null()).collect()
}

fn with_codex(old: &str, new: &str) -> Project {
    let project = Project::empty();
    project.edit(&(odd_providers::add(&project, "codex-class", &FEWEST) + "/provider.mjs"), old, new);
    project
}

#[test]
fn it_lists_eight_clis_anywhere_and_copies_their_files() {
    let project = Project::empty();
    let listed = project.clausal(&["catalog", "--format", "json"]).exits(0).json();
    let clis = listed["clis"].as_array().unwrap();
    let names: Vec<_> = clis.iter().map(|cli| cli["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["aider", "claude", "codex", "copilot", "gemini", "kimi", "opencode", "pi"]);
    assert!(clis.iter().all(|cli| cli["scenarios"].as_array().unwrap().contains(&json!("limit"))));
    assert_eq!(clis[2]["modes"], json!(["json", "text", "app-server"]));
    project.clausal(&["catalog", "Codex"]).exits(0).says("0.77.0, json: codex exec --json").says("limit-in-compaction");
    project.clausal(&["catalog", "kodex"]).exits(2).says("it has aider, claude");
    project.clausal(&["catalog", "pi", "--out", "copy"]).exits(0);
    assert_eq!(project.read("copy/pi/cli.toml"), fs::read_to_string(repository().join("catalog/pi/cli.toml")).unwrap());
}

#[test]
fn three_captures_are_enough_to_fail_a_mistake_of_each_kind() {
    let faults = faults();
    for (kind, Fault { code, case, .. }) in &faults {
        let checked = with_fault(kind).0.clausal(&["check", "--format", "json"]).exits(1);
        assert_eq!(checked.codes(), [code.as_str()], "{kind}");
        let case = case.as_ref().map(|case| format!("{}/{case}", code.split('/').next().unwrap()));
        assert!(case.is_none_or(|case| findings(&checked)[0]["case"] == case), "{kind}");
    }
    let sound = Project::empty();
    faults.values().for_each(|fault| drop(odd_providers::add(&sound, &fault.provider, &FEWEST)));
    sound.clausal(&["check"]).exits(0);
}

#[test]
fn a_finding_shows_the_catalogs_line_and_its_command_replays_it() {
    let (project, _) = with_fault("limits");
    let checked = project.clausal(&["check"]).exits(1);
    let checked =
        checked.says("--> catalog/codex/0.177.3/json/limit-in-compaction.stdout.jsonl:").says("remote compact task");
    let command = checked.stdout.lines().find_map(|line| line.trim().strip_prefix("replay: clausal ")).unwrap();
    project.clausal(&command.split(' ').collect::<Vec<_>>()).exits(1).says("limit-reported/missed");
}

#[test]
fn it_backs_a_claim_that_is_read_from_output_and_none_that_rests_on_an_argument() {
    let project = Project::empty();
    let folder = odd_providers::add(&project, "codex-streaming", &FEWEST);
    project.clausal(&["check", "--captures", &format!("{folder}/captures")]).exits(1).says("needs a `limit` capture");
    let forking = with_codex(r#"["resume", sessionId]"#, r#"[this.forks ? "fork" : "resume", sessionId]"#);
    let file = "providers-under-test/codex-class/provider.mjs";
    forking.edit(file, "{ sessionId } = {}) {", "{ sessionId, fork } = {}) { this.forks = fork;");
    forking.edit(file, "turnVerdict: true", "sessionFork: true");
    assert_eq!(forking.clausal(&["check", "--format", "json"]).exits(1).codes(), ["claims-backed/no-capture"]);
}

#[test]
fn a_provider_gets_the_mode_that_its_arguments_ask_for_or_is_told_that_there_is_none() {
    with_codex(r#""--json""#, r#""--experimental-json""#)
        .clausal(&["check"])
        .exits(0)
        .says("0.177.3, in the mode json");
    with_codex(r#""exec", "--json""#, r#""review""#)
        .clausal(&["check"])
        .says("has no captures of `codex review` in release 0.177.3");
}

#[test]
fn a_flag_is_refused_by_name_and_by_place_unless_a_newer_capture_shows_it() {
    let misspelt = with_codex(r#""--json""#, r#""--json", "--ephemerall""#);
    misspelt.clausal(&["check"]).exits(1).says("has no flag `--ephemerall` for `exec`: did you mean `--ephemeral`?");
    with_codex(r#""--json""#, r#""--json", "--sandbox", "readonly""#)
        .clausal(&["check"])
        .exits(1)
        .says("takes only read-only");
    with_codex(r#""--json""#, r#""--color", "--json""#)
        .clausal(&["check"])
        .exits(1)
        .says("needs a value after `--color`");
    let late = with_codex(r#"["resume", sessionId]"#, r#"["resume", sessionId, "--sandbox", "read-only"]"#);
    late.clausal(&["check"]).exits(1).says("takes `--sandbox` only before `resume`");

    let file = "providers-under-test/codex-class/captures/tool-notice.meta.json";
    let mut meta: Value = serde_json::from_str(&misspelt.read(file)).unwrap();
    meta["invocation"] = json!({"args": ["exec", "--json", "--ephemerall"]});
    for (version, exit) in [("codex-cli 0.177.3", 1), ("codex-cli 0.200.0", 0)] {
        meta["cliVersion"] = version.into();
        misspelt.write(file, meta.to_string());
        misspelt.clausal(&["check"]).exits(exit);
    }
}

#[test]
fn a_provider_is_held_to_its_range_of_releases_and_the_matrix_shows_all() {
    let project = with_codex(r#""--json""#, r#""--json", "--strict-config""#);
    let meta = "providers-under-test/codex-class/meta.json";
    project.clausal(&["check", "--release", "0.1"]).exits(2).says("it has 0.177.3, 0.158.0");
    project.edit(meta, "{", r#"{"cliVersions": ">=0.150","#);
    project.clausal(&["check"]).exits(0).says("of codex 0.177.3").says("of codex 0.158.0").never_says("0.142.3");
    project.edit(meta, ">=0.150", "<0.1");
    project.clausal(&["check"]).exits(0).says("so its newest was taken");
    project.edit(meta, "<0.1", "newest");
    project.clausal(&["check"]).exits(2).says("meta.json:1").says("is no range of versions");
    project.edit(meta, "newest", "*");
    project.clausal(&["check"]).exits(1).says("codex 0.77.0 has no flag `--strict-config`");

    let shown = project.clausal(&["matrix", "--report", "html=matrix.html", "--report", "junit=matrix.xml"]).exits(0);
    let junit = project.read("matrix.xml");
    assert!(
        junit.contains(r#"tests="4""#) && junit.contains(r#"<failure message="own-cli-only/unknown-argument"#),
        "{junit}"
    );
    shown.says("pass   0.142.3").says("fail   0.77.0    own-cli-only/unknown-argument");
    assert!(project.read("matrix.html").contains(r#"title="fail">✗</span> 0.77.0"#));
}

#[test]
fn the_index_lists_releases_capabilities_and_waivers_and_one_without_them_still_holds() {
    let project = with_codex(r#""--json""#, r#""--json", "--strict-config""#);
    project.clausal(&["index"]).exits(0);
    let mut index: Value = serde_json::from_str(&project.read("index.json")).unwrap();
    let entry = &mut index["providers"][0];
    assert_eq!(entry["releases"], json!(["0.177.3", "0.158.0", "0.142.3"]));
    assert_eq!((&entry["capabilities"]["turnVerdict"], &entry["waivers"]), (&json!(true), &json!({})));
    entry["releases"] = json!(["0.177.3", "0.158.0", "0.142.3", "0.77.0"]);
    project.write("index.json", index.to_string());
    project.clausal(&["verify", "--clause", "index"]).exits(1).says("has another `releases`");
    let entry = index["providers"][0].as_object_mut().unwrap();
    entry.retain(|key, _| !["releases", "capabilities", "waivers"].contains(&key.as_str()));
    project.write("index.json", index.to_string());
    project.clausal(&["verify", "--clause", "index"]).exits(0);
}

#[test]
fn each_bundled_provider_also_passes_on_its_own_captures_alone() {
    for cli in clausal_clauses::formats::catalog::CLIS.iter() {
        let captures = format!("providers-under-test/{}/captures", cli.name);
        Project::with(&cli.name).clausal(&["check", "--captures", &captures]).exits(0).never_says("catalog");
    }
}

#[test]
#[cfg(feature = "record")]
fn each_log_is_imported_and_read_rightly() {
    let folder = repository().join("fixtures/logs");
    let logs: Vec<Value> = serde_json::from_str(&fs::read_to_string(folder.join("expected.json")).unwrap()).unwrap();
    for cli in ["claude", "codex", "gemini", "opencode"] {
        let project = Project::with(cli);
        for log in logs.iter().filter(|log| log["cli"] == cli) {
            let (name, scenario) = (log["name"].as_str().unwrap(), log["scenario"].as_str().unwrap());
            let (capture, file) = (format!("{scenario}-{name}"), folder.join(format!("{name}.log")));
            let mut args = vec!["capture", cli, &capture, "--from-log", file.to_str().unwrap()];
            args.extend(log["flags"].as_array().unwrap().iter().map(|flag| flag.as_str().unwrap()));
            project.clausal(&args).exits(0).never_says("warning");
            let path = format!("providers-under-test/{cli}/captures/{capture}.meta.json");
            let mut meta: Value = serde_json::from_str(&project.read(&path)).unwrap();
            meta["expect"].as_object_mut().unwrap().extend(log["expect"].as_object().unwrap().clone());
            project.write(&path, meta.to_string());
        }
        project.clausal(&["check"]).exits(0);
    }
}

#[test]
fn a_mistake_on_a_rare_input_is_found_in_a_bundled_provider() {
    let retry = "let mut turn = Turn::from(host.run_emitting(&invocation(host, request)));";
    let retried = format!(
        "{retry} if turn.stderr.contains(\"ECONNRESET\") {{ turn = host.run(&invocation(host, request)).into(); }}"
    );
    for (provider, old, new, code) in [
        ("gemini", "match_indices('@')", "match_indices('@').take(1)", "prompt-intact/interpreted"),
        (
            "gemini",
            "reply = reply;",
            "reply = reply.map(|it| it.chars().take(65_536).collect());",
            "success-reported/reply",
        ),
        ("claude", "map_or(AuthStatus::UNKNOWN", "map_or(AuthStatus::known(false)", "claims-backed/wrong-value"),
        ("copilot", "== 402", "== 402 || error[\"statusCode\"] == 403", "no-false-limit/not-a-limit"),
        ("copilot", retry, &retried, "prompt-intact/repeated"),
    ] {
        let project = Project::with(provider);
        project.edit(&format!("providers-under-test/{provider}/src/lib.rs"), old, new);
        let found = findings(&project.clausal(&["check", "--format", "json"]).exits(1));
        assert_eq!(found.iter().map(|it| &it["code"]).collect::<Vec<_>>(), [code], "{new}");
    }
}

#[test]
fn a_subcommand_that_an_older_release_lacks_is_named() {
    let check = ["check", "--release", "0.142.3", "--clause", "own-cli-only"];
    Project::with("codex").clausal(&check).exits(1).says("this release of codex has no `exec fork`");
    Project::with("codex").clausal(&check.map(|it| if it == "0.142.3" { "latest" } else { it })).exits(0);
}

#[test]
fn a_line_of_json_in_a_reply_of_plain_text_is_no_event() {
    let project = Project::with("aider");
    project.copy("catalog/aider/0.86.2/text", "recorded");
    assert!(project.path("recorded/hello-fences.stdout.jsonl").exists());
    project.clausal(&["check", "aider", "--captures", "recorded", "--clause", "output-tolerant"]).exits(0);
}
