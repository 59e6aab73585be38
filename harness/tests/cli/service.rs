//! The `service` contract, through the command.

mod categories;
mod loading;
mod values;
#[cfg(unix)]
mod verify;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Project, Ran, repository};

const MAP: &str = "categories/map.json";
const LIFECYCLE: &str = "categories/credentials/captures/lifecycle.jsonl";

fn check(project: &Project, args: &[&str]) -> Ran {
    project.clausal(&[&["check", "--format", "json"], args].concat())
}

/// A registry with one of this repository's providers, listed in the map.
fn with(category: &str, name: &str) -> Project {
    let folder = format!("{category}-{name}");
    let project = Project::with(&folder);
    project.copy(&format!("categories/{category}"), &format!("categories/{category}"));
    project.write(MAP, json!({category: {name: format!("../providers-under-test/{folder}")}}).to_string());
    project
}

/// Adds a JavaScript provider that has a test and an entry in the map. `meta` adds to its `meta.json`.
fn add_module(project: &Project, name: &str, category: &str, source: &str, meta: Value) {
    let dir = format!("providers-under-test/{name}");
    let mut whole =
        json!({"contract": "service", "category": category, "command": ["node", "{bridge}", "index.mjs", name]});
    whole.as_object_mut().unwrap().extend(meta.as_object().unwrap().clone());
    project.write(&format!("{dir}/meta.json"), format!("{whole:#}"));
    project.write(&format!("{dir}/index.mjs"), source);
    project.write(&format!("{dir}/test/index.test.mjs"), "test('loads', () => import('../index.mjs'));");
    let mut map = fs::read(project.path(MAP)).map_or(json!({}), |map| serde_json::from_slice(&map).unwrap());
    map[category][name] = json!(format!("../{dir}"));
    project.write(MAP, format!("{map:#}"));
}

fn fixture(file: &str) -> String {
    fs::read_to_string(repository().join("fixtures/service").join(file)).unwrap()
}

fn findings(ran: &Ran) -> Vec<Value> {
    ran.checks().iter().flat_map(|check| check["findings"].as_array().unwrap().clone()).collect()
}

/// Each change in `fixtures/service/credentials.mjs`, and the codes that it must give, with no others.
#[track_caller]
fn fixtures_give(cases: &[(&str, &str)], settings: &str) {
    let project = Project::empty();
    project.write("clausal.toml", settings);
    for (name, _) in cases {
        let config = if name.ends_with("missing-setting") { json!({"vault": {"prefix": "x"}}) } else { json!({}) };
        let meta = json!({"config": config, "checksArguments": true});
        add_module(&project, name, "credentials", &fixture("credentials.mjs"), meta);
    }
    providers_give(&project, cases, |check| check["status"] == "pass");
    assert!(cases.iter().all(|(name, _)| !project.path(&format!("providers-under-test/{name}/secrets.json")).exists()));
}

/// Each provider gives just these codes. The checks of one that gives none are all `sound`.
#[track_caller]
fn providers_give(project: &Project, cases: &[(&str, &str)], sound: impl Fn(&Value) -> bool) {
    let report = check(project, &[]).json();
    let wrong = cases.iter().filter_map(|(name, expected)| {
        let provider =
            report["providers"].as_array().unwrap().iter().find(|provider| provider["name"] == *name).unwrap();
        let checks = provider["checks"].as_array().unwrap();
        let found: Vec<_> = checks.iter().flat_map(|check| check["findings"].as_array().unwrap()).collect();
        let mut codes: Vec<_> = found.iter().map(|finding| finding["code"].as_str().unwrap()).collect();
        codes.dedup();
        let all_pass = checks.iter().skip_while(|check| check["id"] != "captures").all(&sound);
        let messages = found.iter().map(|finding| format!("\n    {} {}", finding["code"], finding["message"]));
        (codes.join(" ") != *expected || all_pass != expected.is_empty())
            .then(|| format!("{name}: expected [{expected}]{}", messages.collect::<String>()))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs Node"]
fn each_fault_fails_one_clause() {
    let cases = [
        ("create-throws", "creates/failed"),
        ("lacks-a-method", "creates/missing-method"),
        ("trips-over-missing-setting", "creates/unclear-error"),
        ("never-overwrites", "answers-captures/differs"),
        ("trims-secrets", "answers-captures/differs"),
        ("cuts-at-newline", "answers-captures/differs"),
        ("cuts-long-secrets", "answers-captures/differs"),
        ("deletes-by-prefix", "answers-captures/differs"),
        ("folds-case", "answers-captures/differs"),
        ("empty-is-absent", "answers-captures/differs"),
        ("knows-the-capture", "answers-captures/differs"),
        ("list-throws", "answers-captures/threw"),
        ("get-always-throws", "answers-captures/threw"),
        ("set-exits", "answers-captures/no-answer"),
        ("set-floods", "answers-captures/no-answer"),
        ("inherits-keys", "unknown-keys/inherited"),
        ("unknown-key-throws", "unknown-keys/threw"),
        ("matches-by-prefix", "unknown-keys/found"),
        ("coerces-arguments", "strict-calls/malformed"),
        ("exits-on-bad-argument", "strict-calls/no-answer"),
        ("trips-over-an-empty-text", "strict-calls/tripped"),
        ("stays-locked", "strict-calls/next-call"),
        ("joins-paths", "paths-contained/escaped paths-contained/shared"),
        ("checks-only-the-prefix", "paths-contained/escaped paths-contained/shared"),
        ("replaces-separators", "paths-contained/shared"),
        ("cuts-long-names", "paths-contained/shared"),
        ("writes-beside-its-source", "paths-contained/denied"),
        ("swallows-a-refused-write", "paths-contained/denied"),
        ("falls-back-on-environment", "no-ambient-secrets/from-environment"),
        ("falls-back-on-api-key", "no-ambient-secrets/from-environment"),
        ("expands-variables", "no-ambient-secrets/from-environment"),
        ("lists-the-environment", "no-ambient-secrets/from-environment"),
        ("readable-by-all", "no-ambient-secrets/file-mode"),
        ("readable-by-group-in-base64", "no-ambient-secrets/file-mode"),
        ("leaves-a-readable-log", "no-ambient-secrets/file-mode"),
        ("one-for-all", "instances-isolated/shared"),
        ("latest-folder-for-all", "instances-isolated/shared"),
        ("keeps-state-at-home", "instances-isolated/shared"),
        ("leaves-a-mark-at-home", "instances-isolated/shared"),
        ("leaves-a-temporary-copy", "instances-isolated/shared"),
        ("refuses-a-second-instance", "instances-isolated/shared"),
    ];
    fixtures_give(&cases, "");
}

#[test]
#[ignore = "needs Node"]
fn near_misses_pass() {
    let names = [
        "correct",
        "encodes-paths",
        "refuses-odd-names",
        "lists-backwards",
        "names-missing-setting",
        "leaves-a-readable-index",
        "keeps-a-cache",
        "logs",
    ];
    fixtures_give(&names.map(|name| (name, "")), "");
}

#[test]
#[ignore = "needs Node"]
fn a_hang_fails_one_clause() {
    fixtures_give(&[("set-hangs", "answers-captures/no-answer")], "limits.replay_seconds = 2");
}

#[test]
#[ignore = "needs Node"]
fn the_javascript_provider_passes_until_it_sanitises_names() {
    let project = with("workspace", "local");
    assert_eq!(check(&project, &["--strict"]).exits(0).with_status("skip"), [""; 0]);
    let module = "providers-under-test/workspace-local/src/index.mjs";
    project.edit(module, "fileName(owner)", r#"fileName(owner.replace(/[/:]/g, "_"))"#);
    assert_eq!(check(&project, &[]).exits(1).codes(), ["paths-contained/shared"]);
    project.edit(module, r#"fileName(owner.replace(/[/:]/g, "_"))"#, "encodeURIComponent(owner)");
    assert_eq!(check(&project, &[]).exits(1).codes(), ["paths-contained/escaped"], "it leaves `..` as it is");
    project.edit(module, "encodeURIComponent(owner)", "owner");
    assert_eq!(check(&project, &[]).exits(1).with_status("fail"), ["paths-contained"]);
}

#[test]
#[ignore = "needs Node"]
fn a_new_category_carries_dates_and_callbacks() {
    let project = Project::empty();
    let methods = "[methods]\nsubscribe.args = ['function']\nemit.args = ['string', 'date']";
    project.write("categories/events/category.toml", methods);
    let emit = r#"{"call":"emit","args":["tick","2031-02-03T04:05:06Z"]}"#;
    let calls = [r#"{"call":"subscribe","args":[{"$function":true}]}"#, emit, r#"{"call":"$1"}"#, emit];
    project.write("categories/events/captures/bus.jsonl", calls.join("\n"));
    add_module(&project, "bus", "events", &fixture("events.mjs"), json!({}));
    assert_eq!(check(&project, &[]).exits(1).with_status("fail"), ["captures"]);

    project.clausal(&["capture", "bus"]).exits(0);
    let recorded = project.read("categories/events/captures/bus.jsonl");
    assert_eq!(
        recorded.matches(r#"{"at":"2031-02-03T04:05:06.000Z","type":"tick","year":2031}"#).count(),
        1,
        "{recorded}"
    );
    check(&project, &[]).exits(0);
    project.edit("providers-under-test/bus/index.mjs", ".delete(listener)", ".has(listener)");
    assert_eq!(check(&project, &[]).exits(1).codes(), ["answers-captures/differs"]);
}

#[test]
#[ignore = "needs Node"]
fn a_map_in_the_style_of_ax_is_read() {
    let project = Project::empty();
    add_module(&project, "correct", "credentials", &fixture("credentials.mjs"), json!({"map": "map.mjs"}));
    let map = "providers-under-test/correct/map.mjs";
    let source = r#"export const PROVIDER_MAP = { credentials: { correct: "./index.mjs" } };
        export function resolveProviderPath(kind, name) {
          if (!Object.hasOwn(PROVIDER_MAP, kind) || !Object.hasOwn(PROVIDER_MAP[kind], name)) throw new Error("unknown provider");
          return PROVIDER_MAP[kind][name].slice(2);
        }"#;
    project.write(map, source);
    let codes = || check(&project, &["--clause", "allowlisted"]).codes();
    assert_eq!(codes(), [""; 0]);
    project.edit(map, "!Object.hasOwn(PROVIDER_MAP[kind], name)", "!PROVIDER_MAP[kind][name]");
    assert_eq!(codes(), ["allowlisted/inherited"]);
    project.write(map, source.replace("./index.mjs", "./gone.mjs"));
    assert_eq!(codes(), ["allowlisted/dangling", "allowlisted/not-listed"]);
}

#[test]
#[ignore = "needs Node"]
fn a_fault_in_the_map_is_told_once() {
    let project = Project::empty();
    project.write(
        "map.mjs",
        r#"export const PROVIDER_MAP = {
             audit: { one: "./providers-under-test/one/index.mjs" },
             llm: { two: "./providers-under-test/two/index.mjs" },
           };
           export const resolveProviderPath = (kind, name) => PROVIDER_MAP[kind]?.[name] && PROVIDER_MAP[kind][name].slice(2);"#,
    );
    for (name, category) in [("one", "audit"), ("two", "llm"), ("unlisted", "llm")] {
        add_module(&project, name, category, "", json!({"map": "../../map.mjs"}));
    }
    let codes = |ran: &Ran| Vec::from_iter(findings(ran).iter().map(|it| it["code"].as_str().unwrap().to_owned()));
    let all = check(&project, &["--clause", "allowlisted"]).exits(1).says("which is told under `one`");
    assert_eq!(codes(&all), ["allowlisted/inherited", "allowlisted/accepted", "allowlisted/not-listed"]);
    assert_eq!(codes(&check(&project, &["two", "--clause", "allowlisted"]).exits(1)), codes(&all)[..2]);
}

#[test]
#[ignore = "needs Node"]
fn a_module_need_not_check_what_its_host_does() {
    let project = Project::empty();
    let cases = [("coerces-arguments", ""), ("trips-over-an-empty-text", "strict-calls/tripped")];
    for (name, _) in cases {
        add_module(&project, name, "credentials", &fixture("credentials.mjs"), json!({}));
    }
    providers_give(&project, &cases, |check| check["status"] == "pass");

    let waivers = json!({"waivers": {"strict-calls/malformed": "The host checks them"}});
    add_module(&project, "coerces-arguments", "credentials", &fixture("credentials.mjs"), waivers);
    let waived = check(&project, &["coerces-arguments", "--clause", "strict-calls", "--case", "strict-calls"]);
    assert_eq!(waived.exits(0).with_status("waived"), ["strict-calls"]);
}

#[test]
fn without_node_a_module_is_skipped_and_strict_fails_it() {
    let project = with("workspace", "local");
    let run = |args: &[&str]| Ran::of(project.command(args).env("PATH", project.root()));
    run(&["check"]).exits(3).says("nothing was checked: `node` is not installed");
    run(&["check", "--strict"]).exits(3).says("--strict allows no skip here");
}

#[test]
fn the_map_must_list_a_provider_that_has_tests() {
    let project = with("credentials", "file");
    assert_eq!(check(&project, &[]).exits(0).with_status("fail"), [""; 0]);
    fs::remove_file(project.path(MAP)).unwrap();
    assert_eq!(check(&project, &[]).exits(1).codes(), ["allowlisted/not-listed"]);
    project.write(MAP, "{\n\"credentials\": {\n\"constructor\": \"..\",\n\"gone\": \"nowhere\"}}");
    assert_eq!(
        check(&project, &[]).exits(1).codes(),
        ["allowlisted/accepted", "allowlisted/dangling", "allowlisted/not-listed"]
    );
    project.write(MAP, "{\n\"credentials\": [\"file\"]}");
    project.write("providers-under-test/credentials-file/tests/file.rs", "// #[test]\n");
    let ran = check(&project, &[]).exits(1);
    assert_eq!(ran.codes(), ["allowlisted/unreadable", "tests-mirrored/none"]);
    assert_eq!(
        (&findings(&ran)[0]["file"], &findings(&ran)[0]["line"]),
        (&json!("../../categories/map.json"), &json!(2))
    );
}

#[test]
fn a_malformed_category_or_capture_fails_one_check_at_its_line() {
    for (file, old, new, line) in [
        ("categories/credentials/category.toml", "\"secret\"", "\"secrt\"", 5),
        (LIFECYCLE, "\"first secret\"]", "\"first secret\"", 3),
        (LIFECYCLE, ",\"result\":\"007\"", "", 6),
        ("providers-under-test/credentials-file/meta.json", "\"credentials\"", "\"credential\"", 5),
    ] {
        let project = with("credentials", "file");
        project.edit(file, old, new);
        let ran = check(&project, &[]).exits(1);
        assert_eq!(ran.with_status("fail"), ["captures"]);
        let finding = &findings(&ran)[0];
        let place = project.path("providers-under-test/credentials-file").join(finding["file"].as_str().unwrap());
        assert_eq!(
            (place.canonicalize().unwrap(), &finding["line"]),
            (project.path(file).canonicalize().unwrap(), &json!(line))
        );
    }
}

#[test]
fn files_saved_on_windows_read_alike() {
    let project = with("credentials", "file");
    for file in [MAP, LIFECYCLE, "categories/credentials/category.toml"] {
        let text = format!("\u{feff}\r\n{}", project.read(file).replace('\n', "\r\n"));
        project.write(file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }
    assert!(check(&project, &[]).exits(0).with_status("pass").contains(&"answers-captures".into()));
}

#[test]
fn a_wrong_answer_is_found_again_by_its_case_and_in_the_saved_rows() {
    let project = with("credentials", "file");
    project.edit(
        "providers-under-test/credentials-file/src/lib.rs",
        "(service, secret)",
        r#"(service, secret.replace('"', ""))"#,
    );
    let live = check(&project, &["--save", "saved"]).exits(1);
    assert_eq!(live.codes(), ["answers-captures/differs"]);
    let case = &findings(&live)[0]["case"];
    assert_eq!(case, "capture:lifecycle:awkward");
    let again = check(&project, &["--clause", "answers-captures", "--case", case.as_str().unwrap()]).exits(1);
    assert_eq!(again.codes(), live.codes());
    let recorded = check(&project, &["--recorded", "saved/credentials-file/service.jsonl", "--contract", "service"]);
    assert_eq!(recorded.exits(1).codes(), live.codes());
}

#[test]
fn capture_records_one_implementation_and_the_other_answers_alike() {
    let project = with("memory", "files");
    let file = "categories/memory/captures/new.jsonl";
    let calls =
        "{\"call\":\"write\",\"args\":[{\"scope\":\"s\",\"content\":\"c\"}]}\n{\"call\":\"read\",\"args\":[\"id-1\"]}";
    project.write(file, calls);
    let untouched = project.read("categories/memory/captures/search.jsonl");
    project.clausal(&["capture", "memory-files"]).exits(0);
    assert!(project.read(file).contains(r#""id":"id-1","scope":"s""#), "{}", project.read(file));
    assert_eq!(project.read("categories/memory/captures/search.jsonl"), untouched);

    project.copy("providers-under-test/memory-sqlite", "providers-under-test/memory-sqlite");
    check(&project, &["memory-sqlite", "--clause", "answers-captures"]).exits(0);
    project.edit(file, r#""scope":"s"}}"#, r#""scope":"t"}}"#);
    check(&project, &["memory-sqlite", "--clause", "answers-captures"]).exits(1);

    let edited = project.read(file);
    project.clausal(&["capture", "memory-files"]).exits(2).says("new.jsonl:2").says("--force");
    project.clausal(&["capture", "memory-files", "--out=categories/memory/captures"]).exits(2).says("--force");
    assert_eq!(project.read(file), edited);
    project.clausal(&["capture", "memory-files", "--force"]).exits(0);
    assert_ne!(project.read(file), edited);
}

#[test]
#[ignore = "needs Node"]
fn a_module_that_does_not_load_is_found_at_its_line() {
    let project = Project::empty();
    add_module(&project, "broken", "credentials", "import './inner.mjs';", json!({}));
    for source in ["\nconst a = = 1;", "\nnull.a;"] {
        project.write("providers-under-test/broken/inner.mjs", source);
        let found = findings(&check(&project, &[]).exits(1).never_says("Export `create"));
        assert_eq!((&found[0]["file"], &found[0]["line"]), (&json!("inner.mjs"), &json!(2)));
    }
}

#[test]
fn a_new_service_passes_or_has_its_methods_to_fill_in() {
    let project = Project::empty();
    project.clausal(&["new", "vault", "--contract", "service"]).exits(0).says("`credentials`, as `vault` begins");
    project.clausal(&["new", "memory-redis", "--contract", "service"]).exits(0).says("category is `memory`");
    let blank = check(&project, &["memory-redis"]).exits(1);
    assert_eq!(blank.with_status("fail"), ["answers-captures", "tests-mirrored"]);
    blank.says("this method is not written yet");
    project.clausal(&["capture", "memory-redis", "--out=stub", "--force"]).exits(2).says("every call with an error");
    assert!(!project.path("stub").exists());
    assert!(check(&project, &["vault"]).exits(0).with_status("pass").contains(&"allowlisted".into()));
}

#[test]
#[ignore = "needs CLAUSAL_CONVERSATIONS"]
fn outside_recordings_of_ax_show_its_faults() {
    let folder = std::env::var("CLAUSAL_CONVERSATIONS").expect("CLAUSAL_CONVERSATIONS names the recordings");
    let file = fs::canonicalize(folder).unwrap().join("ax-d2205a0-calls.jsonl");
    let ran = check(&Project::empty(), &["--recorded", file.to_str().unwrap(), "--contract", "service"]).exits(1);
    let found: Vec<_> = findings(&ran)
        .iter()
        .map(|finding| format!("{} {}", finding["line"], finding["message"].as_str().unwrap()))
        .collect();
    let expected = [
        r#"4 provider-map: resolveProviderPath("memory", "constructor") was refused only by accident"#,
        r#"32 credentials/plaintext: get("constructor") returned a function"#,
        r#"9 safePath: "a/b" and "a_b" share"#,
        r#"81 workspace/local: "a/b" and "a:b" share"#,
        "26 credentials/plaintext: secrets are stored with mode 644",
        r#"31 credentials/plaintext: get("lang") gave away"#,
    ];
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    assert!(found.iter().zip(expected).all(|(found, start)| found.starts_with(start)), "{found:#?}");
}
