//! Files as people save them give the clean file's report, and a report is the same from run to run.

use std::fs;

use crate::support::{Project, Ran};

const FOLDER: &str = "providers-under-test/codex-ts";
const SOME_CLAUSES: [&str; 9] = [
    "check",
    "--format",
    "json",
    "--clause=gate",
    "--clause=captures",
    "--clause=identity",
    "--clause=success-reported",
    "--clause=limit-reported",
    "--clause=claims-backed",
];

/// It has a file of each kind, and a waived fault, so that a finding is compared too.
fn registry() -> Project {
    let project = Project::with("codex-ts");
    project.write("clausal.toml", "# Généré\ncoverage = 90\n\n[limits]\nreplay_seconds = 60\n");
    fs::remove_dir_all(project.path(&format!("{FOLDER}/src"))).unwrap();
    for part in ["meta.json", "stdout.jsonl", "stderr.txt"] {
        let _may_have_no_stderr = fs::remove_file(project.path(&format!("{FOLDER}/captures/tool-notice.{part}")));
    }
    project.edit(
        &format!("{FOLDER}/meta.json"),
        "\"author\"",
        "\"waivers\": {\"captures/missing-tool-notice\": \"名前\"}, \"author\"",
    );
    project
}

fn resave(project: &Project, save: fn(&str) -> Vec<u8>) {
    for entry in walkdir::WalkDir::new(project.root()).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            fs::write(entry.path(), save(&fs::read_to_string(entry.path()).unwrap())).unwrap();
        }
    }
}

fn powershell(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

const WAYS_TO_SAVE: [fn(&str) -> Vec<u8>; 6] = [
    |text| text.replace('\n', "\r\n").into(),
    |text| format!("\u{feff}{text}").into(),
    powershell,
    |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    |text| format!("{text}\n \n\n").into(),
    |text| text.trim_end().into(),
];

#[test]
fn encodings_and_line_ends_change_no_report() {
    let clean = registry().clausal(&SOME_CLAUSES).exits(0).says("名前").stdout;
    for save in WAYS_TO_SAVE {
        let project = registry();
        resave(&project, save);
        similar_asserts::assert_eq!(project.clausal(&SOME_CLAUSES).exits(0).stdout, clean);
    }
}

#[test]
fn nor_do_they_change_an_index() {
    let project = Project::with("codex-ts");
    project.clausal(&["index"]).exits(0);
    let (index, listing) = (project.read("index.json"), project.clausal(&["search"]).says("codex-ts").stdout);
    for save in WAYS_TO_SAVE {
        project.write("index.json", save(&index));
        project.clausal(&["index", "--check"]).exits(0);
        assert_eq!(project.clausal(&["search"]).stdout, listing);
    }
}

#[cfg(feature = "record")]
#[test]
fn nor_a_capture_from_a_log() {
    let project = Project::with("codex-ts");
    let log = project.read(&format!("{FOLDER}/captures/limit.stdout.jsonl"));
    for save in WAYS_TO_SAVE {
        project.write("my log.txt", save(&log));
        project
            .clausal(&["capture", "codex-ts", "limit", "--from-log", "my log.txt", "--out", "new", "--force"])
            .exits(0);
        assert_eq!(project.read("new/limit.stdout.jsonl"), log);
    }
}

#[test]
fn litter_odd_folders_and_a_time_with_an_offset_change_no_report() {
    let (project, home) = (registry(), Project::empty());
    let clean = project.clausal(&SOME_CLAUSES).exits(0).stdout;
    for folder in ["providers-under-test", FOLDER, &format!("{FOLDER}/captures")] {
        for litter in [".DS_Store", "._hello.meta.json", "hello.meta.json~", "hello.meta.json.bak", "Thumbs.db"] {
            project.write(&format!("{folder}/{litter}"), b"\0\xff");
        }
    }
    let meta = format!("{FOLDER}/captures/limit.meta.json");
    let written = serde_json::from_str::<serde_json::Value>(&project.read(&meta)).unwrap()["capturedAt"].take();
    let instant: jiff::Timestamp = written.as_str().unwrap().parse().unwrap();
    project.edit(&meta, written.as_str().unwrap(), &instant.display_with_offset(jiff::tz::offset(-11)).to_string());
    let moved = home.path("My Документы (旧) & 'more'");
    crate::support::copy_tree(project.root(), &moved);
    similar_asserts::assert_eq!(Ran::of(home.command(&SOME_CLAUSES).current_dir(moved)).exits(0).stdout, clean);
}

#[test]
fn a_wrong_file_is_named_with_its_line_and_the_cause() {
    let (meta, capture) = (&format!("{FOLDER}/meta.json"), &format!("{FOLDER}/captures/limit.meta.json"));
    let stream = &format!("{FOLDER}/captures/limit.stdout.jsonl");
    let capture_with = |key: &str| format!("{{\"exitCode\": 1, \"capturedAt\": \"2026-12-25T20:23:30Z\",\n{key}}}");
    for (file, contents, line, cause) in [
        ("clausal.toml", "\ncoverge = 80".into(), 2, "`coverge`"),
        ("clausal.toml", "[limits]\nmemory_mb = 1".into(), 2, "`memory_mb`"),
        ("clausal.toml", "coverage = \"80\"".into(), 1, "expected a number"),
        ("clausal.toml", "[limits]\njson_depth = 0".into(), 2, "a whole number above 0"),
        ("clausal.toml", "[allowlist]\nagentcli = []".into(), 2, "choose one of agent-cli"),
        (capture, capture_with("\"invokation\": {}"), 2, "did you mean `invocation`"),
        (meta, "{\n\"waiver\": {}}".into(), 2, "did you mean `waivers`"),
        (meta, "{\n// mine\n}".into(), 2, "is not valid JSON"),
        (meta, String::new(), 1, "is empty"),
        (meta, "{\0}\0".into(), 1, "UTF-16 with no BOM"),
        (capture, "[]".into(), 1, "should be an object"),
        (capture, capture_with("\"timezone\": \"Asia/Tokyo\""), 2, "did you mean `timeZone`"),
        (capture, capture_with("\"expect\": {\"resetAt\": null}"), 2, "did you mean `resetsAt`"),
        (capture, capture_with("\"timeZone\": \"Tokyo\""), 2, "IANA name"),
        (capture, "{\"exitCode\": 1,\n\"capturedAt\": \"01/02/2026 09:00\"}".into(), 2, "no time with an offset"),
        (stream, "[\n  {\n    \"type\": 1\n  }\n]".into(), 2, "each object on one line"),
        (stream, "{}\r{}\r".into(), 1, "CR alone"),
    ] {
        let project = Project::with("codex-ts");
        project.write(file, contents);
        let ran =
            project.clausal(&["check", "--clause", "captures"]).exits(if file.contains("captures/") { 1 } else { 2 });
        ran.says(&format!("{}:{line}", file.rsplit('/').next().unwrap())).says(cause);
    }
    let project = Project::with("codex-ts");
    project.write(meta, b"{\n\"author\": \"Zo\xeb\"}");
    project.clausal(&["check"]).exits(2).says("meta.json:2").says("save it as UTF-8");
}

#[test]
fn a_key_of_another_tool_in_a_capture_is_ignored() {
    let project = Project::with("codex-ts");
    project.edit(&format!("{FOLDER}/captures/hello.meta.json"), "{", "{\"recordedBy\": \"a tool\", \"note\": [1],");
    project.clausal(&["check", "--clause", "captures"]).exits(0);
}

#[test]
fn every_report_has_the_same_bytes_in_any_folder_zone_and_locale() {
    const FORMATS: [&str; 6] = ["human", "json", "junit", "github", "markdown", "html"];
    let timing = regex::Regex::new(r#" time="[0-9.]+""#).unwrap();
    let reports = |zone: &str, locale: &str| {
        let (project, module) = (registry(), format!("{FOLDER}/provider.mjs"));
        project.edit(&module, "onLine, prompt)", "onLine, prompt + Math.random() + host.newId() + new Date())");
        project.edit(&module, "output.exitCode === 0 && ", "");
        project.copy(FOLDER, "providers-under-test/another");
        let mut command = project.command(&["check"]);
        command
            .args(FORMATS.map(|format| format!("--report={format}={format}.out")))
            .envs([("TZ", zone), ("LC_ALL", locale)]);
        Ran::of(&mut command).exits(1).says("prompt-intact/").says("failure-honest/");
        FORMATS.map(|format| timing.replace_all(&project.read(&format!("{format}.out")), "").into_owned()).join("\n")
    };
    similar_asserts::assert_eq!(reports("UTC", "C"), reports("Asia/Kolkata", "tr_TR.UTF-8"));
}
