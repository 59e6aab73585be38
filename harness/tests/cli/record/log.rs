//! `capture --from-log` and `scrub`. The logs are invented.

use serde_json::json;

use super::{CAPTURES, Parrot, planted_key};
use crate::support::Ran;

const EVENT: &str = "{\"type\":\"limit\",\"text\":\"1800000000\"}\n";

#[test]
fn a_mixed_log_gives_the_same_capture_from_a_file_from_powershell_and_from_stdin() {
    let log = format!("starting with {}\n\n{EVENT}", planted_key());
    let powershell: Vec<u8> =
        format!("\u{feff}{}", log.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved =
        [(log.as_bytes(), "run.log"), (&powershell, "run.log"), (log.as_bytes(), "-")].map(|(bytes, source)| {
            let parrot = Parrot::new();
            parrot.project.write("run.log", bytes);
            let mut capture =
                parrot.command(&format!("capture parrot limit --from-log {source} --at 2027-01-15T07:00:00Z"));
            Ran::of(capture.stdin(std::fs::File::open(parrot.project.path("run.log")).unwrap())).exits(0);
            assert_eq!(parrot.saved("limit.stdout.jsonl"), EVENT);
            assert_eq!(parrot.saved("limit.stderr.txt"), "starting with [redacted]\n");
            parrot.meta("limit")
        });
    assert!(saved.iter().all(|meta| *meta == saved[0]));
    assert_eq!((&saved[0]["origin"], &saved[0]["exitCode"]), (&json!("log"), &json!(1)));
}

#[test]
fn a_time_with_no_offset_is_in_the_logs_zone() {
    let parrot = Parrot::new();
    parrot.project.write("run.log", EVENT);
    parrot
        .run("capture parrot limit --from-log run.log --exit-code 7 --at 2027-01-15T09:00 --time-zone asia/tokyo")
        .exits(0);
    let meta = parrot.meta("limit");
    assert_eq!(
        json!([meta["capturedAt"], meta["timeZone"], meta["exitCode"]]),
        json!(["2027-01-15T00:00:00Z", "Asia/Tokyo", 7])
    );
}

#[test]
fn a_real_limit_is_replaced_only_by_force() {
    let parrot = Parrot::new();
    parrot.project.write("run.log", format!("a warning\n{EVENT}"));
    parrot.run("capture parrot limit --from-log run.log").exits(0);
    let before = parrot.everything();
    parrot.run("capture parrot limit --from-log run.log").exits(2).says("came from a log");
    parrot.capture("limit").exits(2).says("--force");
    assert_eq!(parrot.everything(), before);
    parrot.capture("limit --force").exits(0);
    assert_eq!(parrot.listing(CAPTURES), ["limit.meta.json", "limit.stdout.jsonl"]);
}

#[test]
fn a_log_that_cannot_be_a_capture_is_refused() {
    let parrot = Parrot::new();
    parrot.project.write("run.log", EVENT);
    parrot.project.write("empty.log", "\n");
    parrot.project.write("latin.log", b"ok\ncaf\xe9\n");
    parrot.project.write("wide.log", EVENT.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let cases = [
        ("limit --from-log wide.log", "wide.log:1: holds NUL bytes, as UTF-16 with no BOM does"),
        ("limit --from-log absent.log", "absent.log: cannot be read"),
        ("limit --from-log empty.log", "it is empty"),
        ("limit --from-log latin.log", "latin.log:2: is not UTF-8"),
        ("limit --from-log run.log --at yesterday", "--at: "),
        ("limit failure --from-log run.log", "a log is one run"),
        ("read-only --from-log run.log", "cannot show that effect"),
        ("hello --from-log run.log --exit-code 1", "exits 0"),
    ];
    for (arguments, why) in cases {
        parrot.run(&format!("capture parrot {arguments}")).exits(2).says(why);
    }
    assert_eq!(parrot.everything(), "");
}

#[test]
fn a_capture_that_cannot_be_written_whole_leaves_the_old_one() {
    let parrot = Parrot::new();
    parrot.capture("limit").exits(0);
    let before = (parrot.saved("limit.stdout.jsonl"), parrot.meta("limit"));
    std::fs::create_dir(parrot.project.path(CAPTURES).join("limit.stderr.txt")).unwrap();
    parrot.project.write("run.log", format!("a warning\n{EVENT}"));
    parrot.run("capture parrot limit --from-log run.log").exits(3).says("cannot write");
    assert_eq!((parrot.saved("limit.stdout.jsonl"), parrot.meta("limit")), before);
    assert_eq!(parrot.listing(CAPTURES).len(), 3);
}

#[test]
fn scrub_redacts_an_older_capture_and_renews_only_those_digests() {
    let (parrot, key) = (Parrot::new(), planted_key());
    parrot.capture("hello tool-notice reply-notice failure thread").exits(0);
    let check = || parrot.run("check parrot --clause captures");
    parrot.save_unredacted("hello", &format!("{key} in /Users/login8/code\n"));
    check().exits(1).never_says(&key);
    parrot.run("scrub").exits(0).says("hello").never_says(&key);
    assert_eq!(parrot.saved("hello.stderr.txt"), "[redacted] in /Users/user/code\n");
    check().exits(0);

    parrot.project.edit(&format!("{CAPTURES}/hello.stdout.jsonl"), "hello", "edited");
    parrot.run("scrub parrot").exits(0).says("nothing to redact");
    check().exits(1);
    parrot.project.write(&format!("{CAPTURES}/hello.stderr.txt"), &key);
    parrot.run("scrub parrot").exits(0);
    check().exits(1).says("captures/edited");
}

#[test]
fn a_colour_code_hides_no_key_and_is_kept() {
    let (parrot, key) = (Parrot::new(), planted_key());
    parrot.project.write("run.log", format!("bad key \x1b[31m{key}\x1b[0m of \x1b[1mbob@corp.example\n"));
    parrot.run("capture parrot failure --from-log run.log").exits(0);
    assert_eq!(parrot.saved("failure.stdout.txt"), "bad key \x1b[31m[redacted]\x1b[0m of \x1b[1muser@example.com\n");
}

#[test]
fn a_log_that_the_provider_reads_otherwise_is_saved_with_a_warning() {
    let parrot = Parrot::new();
    parrot.project.write("limit.log", EVENT);
    parrot.project.write("good.log", r#"{"type":"end","text":"hello"}"#);
    parrot.project.write("bad.log", r#"{"type":"error","text":"no"}"#);
    let capture = |name, log| parrot.run(&format!("capture parrot {name} --from-log {log}.log --force")).exits(0);
    let misnamed = [
        ("limit", "good", "a success."),
        ("failure", "good", "a success."),
        ("limit", "bad", "a failure that is no limit."),
        ("hello", "bad", "a failure."),
        ("failure", "limit", "a limit."),
    ];
    for (name, log, reading) in misnamed {
        capture(name, log).says(&format!("warning: parrot reads this log as {reading}"));
    }
    for (name, log) in [("limit", "limit"), ("hello", "good"), ("failure", "bad")] {
        capture(name, log).never_says("warning");
    }
}

#[test]
fn scrub_takes_a_folder_that_capture_wrote() {
    let parrot = Parrot::new();
    parrot.capture("failure --out elsewhere").exits(0);
    parrot.project.write("elsewhere/failure.stderr.txt", planted_key());
    parrot.run("scrub elsewhere").exits(0).says("Redacted 1 of 1");
    assert_eq!(parrot.project.read("elsewhere/failure.stderr.txt"), "[redacted]");
}
