//! Subjects as processes: what they are given, and what becomes of bad ones.

use std::fs;
use std::net::TcpListener;

use serde_json::{Value, json};

use super::faults::Faults;
use crate::support::{Project, Ran, repository};

/// A registry whose one subject is a command, here one that exits at once.
fn commanded(meta: Value) -> Project {
    let project = Project::empty();
    let mut all = json!({"contract": "agent", "command": ["git", "--version"]});
    all.as_object_mut().unwrap().extend(meta.as_object().unwrap().clone());
    project.write("providers-under-test/subject/meta.json", format!("{all:#}"));
    project
}

#[test]
fn a_subject_that_dies_floods_or_sends_no_json_fails_one_clause_and_leaves_nothing() {
    let cases = [
        (Faults::of_environment(), "dies-at-once", "starts-registered", "no configuration found"),
        (Faults::of_environment(), "floods", "starts-registered", "retrying"),
        (Faults::of_environment(), "logs-to-the-socket", "starts-registered", "about to log"),
        (Faults::of_agent(), "dies-at-once", "connects", "no configuration found"),
        (Faults::of_agent(), "floods", "frames-typed", "retrying"),
        (Faults::of_agent(), "sends-no-json", "frames-typed", "about to log"),
    ];
    for (faults, fault, clause, output) in cases {
        let (project, temp) = (faults.project(fault), tempfile::tempdir().unwrap());
        let ran =
            Ran::of(project.command(&["check", "--format=json"]).env("TMPDIR", temp.path())).exits(1).says(output);
        assert_eq!(ran.with_status("fail"), [clause], "{fault}");
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 0, "{fault}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_subject_that_never_connects_is_ended_with_its_children() {
    let script = "sleep 600 & own=$!; setsid sleep 600 & echo $own $!; wait";
    let project = commanded(json!({"command": ["sh", "-c", script]}));
    project.write("clausal.toml", "[limits]\nreplay_seconds = 1");
    let ran = project.clausal(&["check", "--clause=connects", "--format=json"]).exits(1);
    assert_eq!(ran.codes(), ["connects/never-connected"]);
    let output = ran.checks()[0]["findings"][0]["excerpt"].as_str().unwrap().to_owned();
    for child in <[&str; 2]>::try_from(Vec::from_iter(output.split(' '))).unwrap() {
        let state = fs::read_to_string(format!("/proc/{child}/stat")).unwrap_or_default();
        assert!(!state.contains("(sleep) S"), "{state}");
    }
}

#[test]
fn with_a_missing_runtime_or_package_nothing_is_checked() {
    let no_runtime = commanded(json!({"command": ["no-such-runtime", "index.js"]}));
    no_runtime.write("providers-under-test/subject/index.js", "");
    let no_package = commanded(json!({}));
    no_package.write("providers-under-test/subject/package.json", r#"{"dependencies": {"ws": "8"}}"#);
    let install = "npm install --ignore-scripts --prefix providers-under-test/subject";
    for (project, advice) in [(no_runtime, "put `no-such-runtime` on PATH"), (no_package, install)] {
        project.clausal(&["check"]).exits(3).says("nothing was checked").says(advice);
    }
}

#[test]
fn the_manifest_must_parse_and_its_entry_point_exist() {
    let (project, file) = (commanded(json!({})), "providers-under-test/subject/codeboltagent.yaml");
    let check = || project.clausal(&["check", "--clause=manifest", "--format=json"]);
    assert_eq!(check().codes(), ["manifest/missing"]);
    project.write(file, "title: Mine\ndescription: Does: this\n");
    assert_eq!(check().says("\"line\": 2").codes(), ["manifest/invalid"]);
    project.write(file, "\u{feff}title: Mine\r\nentryPoint: dist/index.js\r\n");
    assert_eq!(check().codes(), ["manifest/no-entry-point"]);
    project.write("providers-under-test/subject/dist/index.js", "");
    assert_eq!(check().exits(0).with_status("pass"), ["manifest"]);

    let project = commanded(json!({"command": ["git", "index.js"]}));
    project.write(file, "title: Mine");
    assert_eq!(project.clausal(&["check", "--format=json"]).codes(), ["manifest/no-entry-point"]);
}

#[test]
fn wrong_settings_name_their_line() {
    for setting in [
        json!({"port": "usual"}),
        json!({"variables": {"heartbeat": "BEAT"}}),
        json!({"workspace": "far"}),
        json!({"start": {"projectPath": "/"}}),
        json!({"env": {"HOME": "/"}}),
        json!({"replies": {"getTask": 1}}),
    ] {
        let project = commanded(setting);
        project.edit("providers-under-test/subject/meta.json", "\"agent\"", "\"environment\"");
        project.clausal(&["check"]).exits(2).says("meta.json:7");
    }
    commanded(json!({"prompt": "{text} {text}"})).clausal(&["check"]).exits(2).says("meta.json:7").says("{text}");
}

#[test]
fn a_capture_that_is_malformed_or_holds_a_secret_names_its_line() {
    let project = commanded(json!({}));
    let prompt = |text: &str| json!({"dir": "to_subject", "frame": {"type": "messageResponse", "message": text}});
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    project.write("providers-under-test/subject/captures/a.jsonl", format!("{}\n\n{{\"dir\": \"up\"}}", prompt("")));
    project.write("providers-under-test/subject/captures/b.jsonl", prompt(&secret).to_string());
    let ran = project.clausal(&["check", "--clause=captures"]).exits(1).never_says(&secret);
    ran.says("captures/malformed").says("a.jsonl:3").says("captures/secret").says("b.jsonl:1");
}

#[test]
fn a_slip_in_a_capture_names_its_line_and_what_was_meant() {
    let to = |frame: Value| json!({"dir": "to_subject", "frame": frame});
    let slips = [
        ("agent", json!({"event": "expected", "frame": {}}), "did you mean `expect`?"),
        ("agent", to(json!({"type": "messageResponse", "message": {"text": "Hi"}})), "`message.userMessage`"),
        ("agent", to(json!({"type": "llmRespones"})), "did you mean `llmResponse`?"),
        ("environment", json!({"event": "expect", "frame": {}}), "`expect` is for an agent"),
        ("environment", to(json!({"type": "providerWritFile"})), "did you mean `providerWriteFile`?"),
        ("environment", to(json!({"type": "providerReadFile", "pth": "a"})), "did you mean `path`?"),
    ];
    for (contract, row, advice) in slips {
        let project = commanded(json!({"contract": contract}));
        project.write("providers-under-test/subject/captures/a.jsonl", format!("{}\n{row}", json!({"event": "note"})));
        project.clausal(&["check", "--clause=captures"]).exits(1).says("a.jsonl:2").says(advice);
    }
}

#[test]
fn a_saved_look_at_the_folder_is_a_capture() {
    let project = commanded(json!({}));
    project.clausal(&["check", "--clause=manifest", "--save=saved"]).exits(1);
    project.write("providers-under-test/subject/captures/folder.jsonl", project.read("saved/subject/folder.jsonl"));
    project.clausal(&["check", "--clause=captures"]).exits(0);
}

#[test]
fn a_command_that_is_written_for_a_shell_is_refused() {
    for command in [json!("node index.mjs"), json!(["node index.mjs"])] {
        let ran = commanded(json!({"command": command})).clausal(&["check"]).exits(2);
        ran.says("meta.json:2").says(r#"split it into words: ["node","index.mjs"]"#);
    }
    commanded(json!({"command": ["/no such/runtime"]})).clausal(&["check"]).exits(3).says("is not installed");
}

#[test]
fn a_report_leads_to_the_fault_and_reads_alike_each_time() {
    let (faults, check) =
        (Faults::of_agent(), |project: Project, args: &[&str]| project.clausal(&[&["check"], args].concat()));
    let tools = ["--clause=tools-answered", "--case=tool-rounds"];
    check(faults.project("offers-no-tool"), &tools).says("lists tools, but offers the model none");
    let nameless = check(faults.project("sends-no-tool-name"), &tools).exits(1).says("has no `toolName`");
    nameless.says("\"/scratch/work/project/note-1.txt");
    let expectations = ["--clause=deterministic", "--case=capture-read-a-file"];
    check(faults.project("words-its-answer-anew"), &expectations).exits(1).says("read-a-file.jsonl:7");
    let echo = check(faults.project("awaits-no-tool"), &["--clause=rejection-told", "--format=json"]);
    assert_eq!(echo.codes(), ["tools-answered/result-lost"]);
}

#[test]
fn runs_take_turns_on_a_port_that_is_fixed_in_the_code() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let project = Faults::of_environment().project("fixes-its-port");
    let meta = "providers-under-test/git-worktree/meta.json";
    project.edit(meta, "\"port\": \"AGENT_SERVER_PORT\",", "");
    project.edit(meta, "\"contract\"", &format!("\"port\": {port},\n\"contract\""));
    let check = || drop(project.clausal(&["check", "--clause=start-idempotent", "--clause=diff-exact"]).exits(0));
    std::thread::scope(|scope| [scope.spawn(check), scope.spawn(check)].map(|run| run.join().unwrap()));
    TcpListener::bind(("127.0.0.1", port)).unwrap();
}

#[test]
fn a_finding_replays_alone_and_points_into_the_saved_conversation() {
    let project = Faults::of_agent().project("blames-the-user");
    let finding = |ran: Ran| ran.exits(1).checks()[0]["findings"][0].clone();
    let unsaved = finding(project.clausal(&["check", "--clause=rejection-told", "--format=json"]));
    let replay = shlex::split(unsaved["replay"].as_str().unwrap()).unwrap();
    let args: Vec<_> = replay[1..].iter().map(String::as_str).chain(["--save=saved", "--format=json"]).collect();
    let saved = finding(project.clausal(&args));
    assert_eq!((&unsaved["file"], &unsaved["message"]), (&Value::Null, &saved["message"]));

    let file = "saved/tool-loop/tool-fails.jsonl";
    let row = project.read(file).lines().nth(saved["line"].as_u64().unwrap() as usize - 1).unwrap().to_owned();
    assert!(row.contains("The user rejected this call."), "{row}");
    let again = project.clausal(&["check", "--recorded", file, "--contract=agent", "--format=json"]);
    assert_eq!(again.codes(), ["rejection-told/failure-as-rejection"]);
    project.clausal(&["check", "--clause=exits", "--case=nope"]).exits(2).says("closed, dropped");
}

#[test]
#[ignore = "needs the crates to be compiled, and cargo-llvm-cov"]
fn a_new_provider_or_agent_meets_its_contract_and_the_coverage_threshold() {
    let project = Project::empty();
    for contract in ["environment", "agent"] {
        project.clausal(&["new", &format!("my-{contract}"), "--contract", contract]).exits(0);
    }
    let ran = project.clausal(&["check", "--format=json", "--save=saved"]).exits(0);
    assert_eq!(
        ran.with_status("skip"),
        ["captures", "captures", "path-foreseen", "project-listed", "patch-applies", "branch-pushed"]
    );
    project.clausal(&["coverage"]).exits(0);

    // What passes live passes as a recording, where every clause reads it.
    for contract in ["environment", "agent"] {
        for file in fs::read_dir(project.path(&format!("saved/my-{contract}"))).unwrap() {
            project
                .clausal(&["check", "--contract", contract, "--recorded", file.unwrap().path().to_str().unwrap()])
                .exits(0);
        }
    }
}

#[test]
#[ignore = "needs Node, and ci/install-codebolt-sdk.sh"]
#[cfg(unix)]
fn the_loop_that_the_sdk_ships_ignores_a_rejection() {
    let project = Project::with("sdk-agent");
    project.copy("fixtures/codebolt/sdk-loop", "providers-under-test/sdk-agent");
    // That part of the SDK is slow to load.
    project.write("clausal.toml", "[limits]\nreplay_seconds = 30");
    let packages = repository().join("providers-under-test/sdk-agent/node_modules");
    std::os::unix::fs::symlink(packages, project.path("node_modules")).unwrap();
    let ran = project.clausal(&["check", "--strict", "--format=json"]).exits(1);
    assert_eq!(ran.codes(), ["rejection-told/flag-ignored"]);
}
