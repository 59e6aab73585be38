use serde_json::json;

use crate::fixture::Fault::*;
use crate::fixture::*;
use crate::recordings::SESSION;

#[test]
fn a_required_capture_is_missing() {
    earns("captures/missing-resume", &[Records(|all| all.remove("resume"))]);
    earns("captures/missing-tool-notice", &[Records(|all| all.remove("tool-notice"))]);
    earns("captures/missing", &[Records(|all| all.0.clear())]);
}

#[test]
fn a_provider_that_can_record_failures_has_none() {
    let recordable = Folder(|provider| provider.is_recordable = true);
    earns("captures/missing-failure", &[recordable, Records(|all| all.remove("failure"))]);
    earns("captures/missing-reply-notice", &[recordable, Records(|all| all.remove("reply-notice"))]);
}

#[test]
fn a_broken_line() {
    stands_at(
        &earns("captures/unreadable", &[Edits(|all| all.get("hello").replace("\"he\",", "\"he\""))]),
        "captures/hello.stdout.jsonl",
        3,
    );
}

#[test]
fn an_edited_stream() {
    earns(
        "captures/edited",
        &[Edits(|all| {
            let hello = all.get("hello");
            hello.meta["sha256"] = json!(clausal_clauses::formats::capture::Digests::of(&hello.stdout, &hello.stderr));
            hello.replace("llo", "y");
        })],
    );
}

#[test]
fn a_secret_is_placed_and_never_shown() {
    let finding = earns(
        "captures/secret",
        &[Edits(|all| all.get("failure").stderr = format!("\nkey {}-{}\n", "sk", "Zq9".repeat(12)))],
    );
    stands_at(&finding, "captures/failure.stderr.txt", 2);
    assert!(!format!("{finding:?}").contains("Zq9"));
}

#[test]
fn a_resume_of_another_session() {
    earns("captures/inconsistent", &[Records(|all| all.get("hello").replace(SESSION, "another"))]);
}

#[test]
fn a_tool_that_never_printed_the_notice() {
    earns("captures/no-notice", &[Records(|all| all.get("tool-notice").replace("Rate limit", "Nothing"))]);
}

#[test]
fn a_flag_that_the_cli_has_never_seen() {
    let finding = earns("captures/stale", &[Builds(|_, run| add_args(run, &["--quiet"]))]);
    compares(
        &finding,
        "acme run --json <<< 'Reply with the single word: hello'",
        "acme run --json --quiet <<< 'Reply with the single word: hello'",
    );
}

#[test]
fn near_miss_an_older_set_with_other_arguments() {
    passes(&[Edits(|all| {
        for name in ["hello", "resume"] {
            let mut older = all.get(name).clone();
            older.meta["invocation"]["args"] = json!(["--old"]);
            all.add(&format!("2.0/{name}"), older);
        }
    })]);
}

#[test]
fn near_miss_a_new_id_in_every_invocation() {
    passes(&[Builds(|seen, run| run.args.push(format!("--trace=call/{}.log", seen.new_id)))]);
}

#[test]
fn near_miss_no_failure_is_only_noted() {
    let verdicts = passes(&[
        Manifest(|manifest| manifest["capabilities"]["structuralRateLimit"] = json!(false)),
        Records(|all| all.0.retain(|_, recording| recording.meta["exitCode"] == 0)),
    ]);
    assert!(verdict(&verdicts, "captures").notes.contains(&"no real failure seen".into()));
}

#[test]
fn a_pin_under_a_flag_that_the_cli_has_never_seen() {
    let pinned = Edits(|all| {
        let mut pinned = all.get("hello").clone();
        pinned.meta["request"]["pin"] = json!({"model": "big"});
        pinned.meta["invocation"]["args"] = json!(["run", "--json", "--model", "big"]);
        all.add("hello-pinned", pinned);
    });
    passes(&[pinned]);
    let misspelt = Builds(|_, run| replace_option(run, "--model", |model| vec!["--modle".into(), model.into()]));
    assert_eq!(earns("captures/stale", &[pinned, misspelt]).file.unwrap(), "captures/hello-pinned.meta.json");
}

#[test]
fn near_miss_another_order_of_keys_in_a_json_argument() {
    let settings =
        |json| Fixture::new(&[json], &[Builds(|_, run| add_args(run, &[r#"--settings={"a":1,"b":{"c":2,"d":3}}"#]))]);
    let reordered = settings(Builds(|_, run| add_args(run, &[r#"--settings={"b":{"d":3,"c":2},"a":1}"#])));
    assert_eq!(findings(&reordered.verdicts()), []);
    let changed = settings(Builds(|_, run| add_args(run, &[r#"--settings={"b":{"d":2,"c":3},"a":1}"#])));
    assert_eq!(findings(&changed.verdicts())[0].code, "captures/stale");
}
