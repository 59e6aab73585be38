//! Each clause on small invented conversations: one that breaks it, and a near miss.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Variation, *};
use crate::service::replay::Replay;

const CATEGORY: &str = r#"
[methods]
put = { does = "store", args = ["key", "secret"] }
drop = { does = "remove", args = ["key"], optional = true }
get = { does = "read", args = ["key"] }
add = { does = "store", args = ["text"], varies = "id" }
all = { does = "read", varies = [{ id = "id", at = "time" }], unordered = true }
open = { does = "store", args = ["path"], varies = "path" }
"#;
const CAPTURE: &str = r#"{"call":"add","args":["one"],"result":"id-1"}
{"call":"add","args":["two"],"result":"id-2"}
{"call":"all","result":[{"id":"id-1","text":"one","at":"2026-01-01T00:00:00Z"},{"id":"id-2","text":"two","at":"2026-01-01T00:00:00Z"}]}"#;

fn category(capture: &str) -> Result<Category, BadFile> {
    let mut category = Category::parse(CATEGORY, "category.toml")?;
    category.add_capture("basics", capture, "basics.jsonl")?;
    Ok(category)
}

fn try_judge(rows: &[Value]) -> Result<BTreeMap<&'static str, Verdict>, BadFile> {
    let rows = rows.iter().cloned().map(|mut row| {
        row["subject"] = json!("vault/test");
        format!("{row}\n")
    });
    let conversation = Conversation::parse(&rows.collect::<String>(), "calls.jsonl")?;
    let mut category = category(CAPTURE)?;
    let keeps = [put("k", "v"), get("k", "v"), call("drop", json!(["k"]), Value::Null), get("k", Value::Null)];
    category.add_capture("keeps", &keeps.map(|row| row.to_string()).join("\n"), "keeps.jsonl")?;
    judge(&conversation, &BTreeMap::from([("vault".into(), category)]))
}

#[track_caller]
fn finds(rows: &[Value], expected: &[&str]) {
    let findings: Vec<_> = try_judge(rows).unwrap().into_values().flat_map(|verdict| verdict.findings).collect();
    assert_eq!(findings.iter().map(|finding| finding.code).collect::<Vec<_>>(), expected, "{findings:#?}");
}

fn call(name: &str, args: Value, result: Value) -> Value {
    json!({"call": name, "args": args, "result": result})
}

fn failed(name: &str, args: Value, error: &str) -> Value {
    json!({"call": name, "args": args, "error": error})
}

fn seen(name: &str, value: Value) -> Value {
    json!({"observe": name, "value": value})
}

fn put(key: &str, secret: &str) -> Value {
    call("put", json!([key, secret]), Value::Null)
}

fn get(key: &str, result: impl Into<Value>) -> Value {
    call("get", json!([key]), result.into())
}

fn with(key: &str, value: &str, mut row: Value) -> Value {
    row[key] = json!(value);
    row
}

#[test]
fn a_map_refuses_on_purpose() {
    let resolve = |error| [failed("resolveProviderPath", json!(["vault", "constructor"]), error)];
    finds(&resolve("path.startsWith is not a function"), &["allowlisted/inherited"]);
    finds(&resolve("unknown provider"), &[]);
    finds(&[call("resolveProviderPath", json!(["vault", "../x"]), json!("/x.js"))], &["allowlisted/accepted"]);
    finds(&[call("resolveProviderPath", json!(["vault", "test"]), json!("/test.js"))], &[]);
    finds(&[seen("entries_without_source_file", json!(["vault/gone"]))], &["allowlisted/dangling"]);
}

#[test]
fn create_gives_every_method_or_a_clear_error() {
    finds(&[call("create", json!([{}]), json!(["put", "get", "add", "all"]))], &["creates/missing-method"]);
    finds(&[call("create", json!([{}]), json!(["put", "get", "add", "all", "open", "more"]))], &[]);
    finds(&[failed("create", json!([{}]), "Cannot read properties of undefined")], &["creates/unclear-error"]);
    finds(&[failed("create", json!([{}]), "it needs a database")], &[]);
}

#[test]
fn ids_and_times_vary_but_stay_consistent() {
    let played = |second_id: Value, listed_id: Value, at: &str| {
        let all = json!([{"id": listed_id, "text": "two", "at": at}, {"id": 7, "text": "one", "at": at, "tags": null}]);
        [call("add", json!(["one"]), json!(7)), call("add", json!(["two"]), second_id), call("all", json!([]), all)]
    };
    let time = "2030-05-06T07:08:09+02:00";
    finds(&played(json!(8), json!(8), time), &[]);
    finds(&played(json!(7), json!(7), time), &["answers-captures/differs"]);
    finds(&played(json!(8), json!(9), time), &["answers-captures/differs"]);
    finds(&played(json!(8), json!(8), "Invalid Date"), &["answers-captures/differs"]);
}

#[test]
fn a_recording_with_other_values_must_still_give_what_was_last_stored() {
    let removed = || call("drop", json!(["a"]), Value::Null);
    finds(&[put("a", "old"), put("a", "new"), get("a", "old")], &["answers-captures/differs"]);
    finds(&[put("a", "old"), removed(), get("a", "old")], &["answers-captures/differs"]);
    finds(&[put("a", "old"), put("a", "new"), get("a", "new"), removed(), get("a", Value::Null)], &[]);
}

#[test]
fn an_unknown_key_gives_nothing() {
    finds(&[get("constructor", json!({"$function": true}))], &["unknown-keys/inherited"]);
    finds(&[put("constructor", "mine"), get("constructor", "mine"), get("other", Value::Null)], &[]);
    finds(&[get("other", "")], &["unknown-keys/found"]);
    finds(&[failed("get", json!(["other"]), "no such key")], &["unknown-keys/threw"]);
}

#[test]
fn a_malformed_call_is_refused_and_does_no_harm() {
    let refused = failed("put", json!(["key"]), "no secret");
    finds(&[call("put", json!(["key"]), Value::Null)], &["strict-calls/malformed"]);
    finds(&[call("noSuchMethod", json!([]), Value::Null)], &["strict-calls/unknown-method"]);
    finds(&[put("a", "b"), refused.clone(), failed("put", json!(["a", "b"]), "locked")], &["strict-calls/next-call"]);
    finds(&[put("a", "b"), refused, put("a", "b")], &[]);
}

#[test]
fn each_name_has_a_place_of_its_own_inside() {
    let open = |name: &str, path: &str| call("open", json!([name]), json!(path));
    let plain = || open("s1", "/base/s1");
    finds(&[plain(), open("a/b", "/base/a_b"), open("a:b", "/base/a_b")], &["paths-contained/shared"]);
    finds(&[plain(), open("../up", "/base/../up")], &["paths-contained/escaped"]);
    finds(&[plain(), open(".", "/base/.")], &["paths-contained/escaped"]);
    finds(&[plain(), open("../base2", "/base2")], &["paths-contained/escaped"]);
    finds(&[plain(), open("a/b", "/base/a%2fb"), open("a:b", "/base/a:b"), failed("open", json!([".."]), "no")], &[]);
    finds(&[put("a/b", "one"), put("a:b", "two"), get("a/b", "two")], &["paths-contained/shared"]);
}

#[test]
fn secrets_come_from_a_private_file_alone() {
    finds(&[seen("file_mode", json!("640"))], &["no-ambient-secrets/file-mode"]);
    finds(&[seen("file_mode", json!("0600"))], &[]);
    finds(&[get("home", "/root")], &["no-ambient-secrets/from-environment"]);
    finds(&[put("home", "mine"), get("home", "mine")], &[]);
}

#[test]
fn instances_share_nothing() {
    let other = |row| with("instance", "other", row);
    finds(&[put("key", "mine"), other(get("key", "mine"))], &["instances-isolated/shared"]);
    finds(&[put("key", "same"), other(put("key", "same")), other(get("key", "same"))], &[]);
}

#[test]
fn a_provider_has_tests() {
    finds(&[seen("tests", json!([]))], &["tests-mirrored/none"]);
    finds(&[seen("tests", json!(["tests/a.rs"]))], &[]);
}

#[test]
fn one_method_that_hangs_fails_one_clause_and_passes_no_other() {
    let hung = |scenario| json!({"scenario": scenario, "call": "get", "args": ["constructor"], "crash": "hung"});
    let rows = [hung("unknown-keys"), hung("paths-contained")];
    finds(&rows, &["unknown-keys/no-answer"]);
    assert!(try_judge(&rows).unwrap()["paths-contained"].blocked);
}

#[test]
fn a_clause_that_is_not_exercised_is_skipped() {
    let verdicts = try_judge(&[get("other", Value::Null)]).unwrap();
    let judged: Vec<_> = verdicts.iter().filter(|(_, verdict)| verdict.skipped.is_none()).map(|(id, _)| *id).collect();
    assert_eq!((judged, verdicts.len()), (vec!["unknown-keys"], CONTRACT.clauses.len()));
}

#[test]
fn a_stored_secret_is_never_shown() {
    let rows =
        [put("key", "open sesame"), get("other", "open sesame"), call("put", json!([7, "open sesame"]), Value::Null)];
    finds(&rows, &["strict-calls/malformed", "unknown-keys/found"]);
    assert!(!format!("{:?}", try_judge(&rows)).contains("sesame"));
}

#[test]
fn a_malformed_row_names_its_line() {
    for (row, problem) in [
        (json!({"call": "get", "args": "key", "result": null}), "`args` must be a list"),
        (json!({"call": "get", "args": []}), "a call has either"),
        (seen("file_mode", json!("rw-r--r--")), "octal text"),
    ] {
        let error = try_judge(&[put("a", "b"), row]).unwrap_err().to_string();
        assert!(error.starts_with("calls.jsonl:2: ") && error.contains(problem), "{error}");
    }
}

#[test]
fn a_malformed_category_or_capture_names_its_line() {
    let misspelt = Category::parse(&CATEGORY.replace("\"path\"]", "\"pth\"]"), "category.toml").unwrap_err();
    assert!(misspelt.line == Some(8) && misspelt.message.contains("`path`"), "{misspelt}");
    for (row, problem) in [
        (r#"{"call":"got","args":["a"]}"#, "has no method `got`"),
        (r#"{"call":"get","args":[7],"result":null}"#, "args/0 must be a string"),
        (r#"{"call":"get","args":["a"],"reslt":null}"#, "unknown field `reslt`"),
        (r#"{"call":"get","args":["a"]"#, "EOF"),
    ] {
        let error = category(&format!("{CAPTURE}\n\n{row}")).unwrap_err().to_string();
        assert!(error.starts_with("basics.jsonl:5: ") && error.contains(problem), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(8), ..ProptestConfig::default() })]

    /// What a map answers is the expected answer under every variation, however keys and texts overlap.
    #[test]
    fn a_varied_capture_is_still_true_of_a_map(
        calls in prop::collection::vec(("[abzA]{1,2}", prop::option::of("[abyzA :]{0,4}")), 1..12),
    ) {
        let answer = |map: &mut BTreeMap<String, Value>, args: &Value| match args.get(1) {
            Some(secret) => map.insert(args[0].to_string(), secret.clone()).and(None).unwrap_or_default(),
            None => map.get(&args[0].to_string()).cloned().unwrap_or_default(),
        };
        let mut map = BTreeMap::new();
        let rows = calls.iter().map(|(key, secret)| {
            let (name, args) = secret.as_ref().map_or(("get", json!([key])), |secret| ("put", json!([key, secret])));
            format!("{}\n", call(name, args.clone(), answer(&mut map, &args)))
        });
        let category = category(&rows.collect::<String>()).unwrap();
        for steps in Variation::ALL.iter().filter_map(|variation| variation.apply(&category, &category.captures[0])) {
            let (mut replay, mut map) = (Replay::new(&category, &steps), BTreeMap::new());
            for step in steps.iter().filter(|step| !step.restart) {
                prop_assert!(replay.accepts(step, &Answer::Result(answer(&mut map, &step.args)), &[]), "{steps:#?}");
            }
        }
    }
}
