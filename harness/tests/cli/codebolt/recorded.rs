//! `check --recorded`. The conversations that are written out here are invented.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::support::{Project, Ran, repository};

const START: &str = r#"{"t_ms":1,"event":"connect","url":"/codebolt"}
{"t_ms":2,"dir":"to_subject","frame":{"type":"providerStart","environmentName":"e"}}
{"t_ms":3,"link":"agent_server","event":"connect","url":"/?clientType=app"}
{"t_ms":4,"link":"agent_server","dir":"to_subject","frame":{"type":"registered"}}
{"t_ms":5,"dir":"from_subject","frame":{"type":"remoteProviderEvent","action":"providerStartResponse","message":{"workspacePath":"/w"}}}
"#;
const CRASH: &str = r#"{"t_ms":20,"link":"agent_server","event":"close","code":1006}
{"t_ms":20,"event":"close","code":1006}
{"t_ms":21,"event":"exit","code":1,"last_error":"Error: not connected"}
"#;

fn judge(conversation: impl AsRef<[u8]>, contract: &str) -> Ran {
    let project = Project::empty();
    project.write("talk.jsonl", conversation);
    project.clausal(&["check", "--recorded=talk.jsonl", "--contract", contract, "--format=json"])
}

#[test]
fn a_clause_that_is_not_exercised_is_skipped_however_the_file_was_saved() {
    let windows = format!("\u{feff}{}", START.replace('\n', "\r\n\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [START.as_bytes(), windows.as_bytes(), &utf16] {
        assert_eq!(judge(bytes, "environment").exits(0).with_status("pass"), ["starts-registered"]);
    }
}

#[test]
fn a_crash_falls_to_the_clause_that_was_at_work() {
    let sent = |name| format!("{{\"dir\":\"to_subject\",\"frame\":{{\"type\":\"{name}\",\"path\":\"a\"}}}}\n");
    let dropped = format!("{START}{{\"link\":\"agent_server\",\"event\":\"close\",\"code\":1005}}\n");
    let unstarted = &START[..=START.find('\n').unwrap()];
    let cases = [
        (START, "providerStop", "stops-clean"),
        (START, "providerReadFile", "files-answered"),
        (START, "custom", "relays"),
        (&dropped, "custom", "survives-link-loss"),
        (unstarted, "providerReadFile", "survives-link-loss"),
    ];
    for (before, name, clause) in cases {
        let ran = judge(format!("{before}{}{CRASH}", sent(name)), "environment").says("Error: not connected");
        assert_eq!(ran.codes(), [format!("{clause}/broke-down")], "{name}");
    }
}

#[test]
fn a_malformed_conversation_names_its_line() {
    for row in ["{\"dir\":", "[]", "{}", r#"{"dir":"to_subject"}"#, r#"{"event":"exit","t_ms":"soon"}"#] {
        judge(format!("{START}{row}\n"), "environment").exits(2).says("talk.jsonl:6");
    }
    judge("\n", "agent").exits(2).says("holds no rows");
    judge(START, "agent").exits(2).says("use --contract environment");
}

#[derive(Debug, Deserialize, PartialEq)]
struct Judged {
    #[serde(default)]
    passes: Vec<String>,
    #[serde(default)]
    codes: Vec<String>,
}

#[test]
#[ignore = "needs the recordings of Codebolt's own code in CLAUSAL_CONVERSATIONS"]
fn outside_recordings_of_codebolt_show_its_known_faults_and_pass_the_rest() {
    let folder = std::env::var("CLAUSAL_CONVERSATIONS").expect("CLAUSAL_CONVERSATIONS is set");
    let table = std::fs::read_to_string(repository().join("fixtures/codebolt/recordings.toml")).unwrap();
    for (name, expected) in toml::from_str::<BTreeMap<String, Judged>>(&table).unwrap() {
        let contract = if name.starts_with("agent") { "agent" } else { "environment" };
        let ran = judge(
            std::fs::read(repository().join(Path::new(&folder)).join(format!("{name}.jsonl"))).unwrap(),
            contract,
        );
        assert_eq!(Judged { passes: ran.with_status("pass"), codes: ran.codes() }, expected, "{name}");
    }
}

#[test]
fn a_whole_number_may_be_written_with_a_point() {
    let stop = "{\"dir\":\"to_subject\",\"frame\":{\"type\":\"providerStop\"}}\n";
    let crash = CRASH.replace("1006", "1006.0").replace("\"code\":1,", "\"code\":1.0,");
    assert_eq!(judge(format!("{START}{stop}{crash}"), "environment").codes(), ["stops-clean/broke-down"]);
}
