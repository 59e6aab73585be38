//! `capture --scripted` and `turn --scripted`.

use serde_json::json;

use super::{CAPTURES, PROVIDER, Parrot, RECORD_CONFIG, planted_key};
use crate::support::Ran;

#[test]
fn a_cli_that_is_known_only_by_its_record_toml_is_recorded_and_passes_until_a_flag_changes() {
    let parrot = Parrot::new();
    parrot.capture("").exits(0).never_says("  refused");
    assert_eq!(parrot.run("check parrot --format json").exits(0).not_passed(), [""; 0]);

    let hello = parrot.meta("hello");
    assert_eq!((&hello["origin"], &hello["cliVersion"]), (&json!("scripted-model"), &json!("parrot 1.0")));
    assert_eq!(hello["invocation"]["args"], json!(["run", "--json"]));
    assert_eq!(hello["invocation"]["stdin"], hello["request"]["prompt"]);
    let resumed = &parrot.meta("resume")["expect"];
    let output = |usage: &serde_json::Value| usage["outputTokens"].as_u64().unwrap();
    assert_eq!(output(&resumed["sessionUsage"]), output(&resumed["usage"]) + output(&hello["expect"]["usage"]));
    assert!(parrot.meta("limit")["expect"]["resetsAt"].is_string());
    assert_eq!(parrot.listing("tmp"), [""; 0]);
    assert!(!parrot.everything().contains(parrot.project.root().to_str().unwrap()));

    parrot.project.edit(PROVIDER, r#""--json""#, r#""--jsonl""#);
    assert!(parrot.run("check parrot --format json").exits(1).codes().contains(&"captures/stale".into()));
    parrot.capture("").exits(0);
    parrot.run("check parrot").exits(0);
}

#[test]
fn a_run_that_does_not_show_what_its_name_says_is_not_saved() {
    let cases = [
        ("wants login", "hello", "the scripted model saw no request"),
        ("quotes", "hello", "the prompt that the model saw is not the one asked for"),
        ("ignores --resume", "resume", "history did not reach the model"),
        ("no shell", "tool-notice", "the tool's output never reached the model"),
        ("no shell", "limit-mid-turn", "the tool's output never reached the model"),
        ("ignores --approve", "thread", "must pre-approve"),
        ("ignores --mcp", "thread", "never started the thread's MCP server"),
        ("hides servers", "thread", "the person's own MCP server"),
        ("ignores --read-only", "read-only", "the write tool wrote a file"),
        ("shell writes", "read-only", "the shell wrote a file"),
        ("no shell", "read-only", "writes nothing even without `readOnly`"),
        ("ignores --fork", "fork", "the fork has the id of its parent"),
        ("ignores --budget", "budget", "went on asking"),
        ("ignores --compact", "compact", "was not compacted"),
        ("ignores --window", "autocompact", "was not compacted"),
        ("ignores --system", "instructions", "did not reach the model"),
        ("ignores --roots", "writable-roots", "was not written"),
        ("ignores --model", "hello-pinned", "not the pinned large"),
    ];
    for (fault, name, why) in cases {
        let parrot = Parrot::with("PARROT_FAULT", fault);
        parrot.capture(name).exits(1).says(why);
        assert!(parrot.listing(CAPTURES).iter().all(|file| !file.starts_with(name)), "{fault}");
    }
}

#[test]
fn a_failed_resume_leaves_the_saved_pair_alone() {
    let parrot = Parrot::new();
    parrot.capture("hello").exits(0);
    let before = parrot.everything();
    parrot.set("PARROT_FAULT", "ignores --resume");
    parrot.capture("hello").exits(1);
    assert_eq!(parrot.everything(), before);
}

#[test]
fn a_turn_prints_and_keeps_its_line() {
    let parrot = Parrot::new();
    let ran = parrot.run("turn parrot --scripted --unconfined").exits(0);
    assert_eq!((&ran.json()["author"], &ran.json()["text"]), (&json!("parrot"), &json!("hello from the agent")));
    assert_eq!(parrot.saved("thread.jsonl"), ran.stdout);
    assert!(ran.json()["at"].as_str().unwrap().len() <= "2026-01-01T00:00:00.000Z".len(), "{}", ran.stdout);
    assert_eq!(parrot.meta("thread")["observed"], json!({"posted": true, "userServer": true}));

    parrot.project.edit(PROVIDER, r#", "--approve""#, "");
    parrot.run("turn parrot --scripted --unconfined").exits(1).says("must pre-approve").never_says("\"author\"");
}

#[test]
fn a_planted_key_reaches_neither_the_disk_nor_the_terminal() {
    let key = planted_key();
    // Quotes split it, as a whole key in record.toml would fail the gate.
    let typed = key.replacen('-', "''-", 2);
    let parrot = Parrot::with("PARROT_ALSO", &format!("echo {typed}; echo key={typed} by a.b@mail.test in $HOME >&2"));
    parrot.capture("hello").exits(0).never_says(&key);
    assert_eq!(parrot.saved("hello.stderr.txt"), "key=[redacted] by user@example.com in /home/user\n");
    assert!(!parrot.everything().contains(&key));
    parrot.set("PARROT_FAULT", "quotes");
    parrot.capture("hello").exits(1).says("[redacted]").never_says(&key);
}

#[test]
fn a_cli_that_is_missing_hangs_or_dies_gives_a_clear_error() {
    let parrot = Parrot::new();
    let missing = Ran::of(parrot.command("capture parrot --scripted --unconfined").env("PATH", "/nowhere"));
    missing.exits(3).says("`parrot` is not installed").says("npm install --global @invented/parrot");

    let hanging = Parrot::with("PARROT_FAULT", "hangs");
    hanging.capture("--timeout 3").exits(3).says("timed out after 3 s");
    let dying = Parrot::with("PARROT_FAULT", "dies");
    dying.capture("").exits(3).says("was killed").says("were not tried");
    assert_eq!(hanging.everything() + &dying.everything(), "");
}

#[test]
fn a_mistake_in_the_call_or_the_record_toml_is_named() {
    let parrot = Parrot::new();
    parrot.capture("helo").exits(2).says("did you mean `hello`?");
    parrot.capture("limit/../../x").exits(2).says("is not the name of a capture");
    parrot.capture("warning").exits(2).says("add [errors.warning]");
    parrot.project.write(RECORD_CONFIG, "dialect = 'gemini'\n[files]\n'../x' = ''\n");
    parrot.capture("").exits(2).says("record.toml:3: `files.\"../x\"`: leaves HOME");
    std::fs::remove_file(parrot.project.path(RECORD_CONFIG)).unwrap();
    parrot.capture("").exits(2).says("parrot has no record.toml");
}

#[test]
fn a_record_toml_may_be_saved_as_windows_saves_it() {
    let parrot = Parrot::new();
    let text = format!("\u{feff}{}", parrot.project.read(RECORD_CONFIG).replace('\n', "\r\n"));
    parrot.project.write(RECORD_CONFIG, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    parrot.capture("LIMIT --out elsewhere").exits(0);
    assert_eq!(parrot.listing("elsewhere"), ["limit.meta.json", "limit.stdout.jsonl"]);
}

#[test]
fn a_provider_whose_binary_is_a_shell_is_never_run() {
    let parrot = Parrot::new();
    parrot.project.edit(PROVIDER, r#"binary: "parrot""#, r#"binary: "sh""#);
    parrot.capture("hello").exits(1).says("cannot be started").never_says("Recording");
}

#[test]
fn a_refusal_names_the_right_tool_and_the_right_dialect() {
    let parrot = Parrot::new();
    parrot.project.edit(RECORD_CONFIG, r#"tool = "sh""#, r#"tool = "bash""#);
    parrot.capture("tool-notice").exits(1).says("the CLI offers: sh, write");
    parrot.project.edit(RECORD_CONFIG, "openai-chat", "anthropic");
    parrot.capture("hello").exits(1).says(r#"needs `dialect = "openai-chat"`"#);
}

#[test]
fn a_refusal_keeps_the_line_that_names_the_error() {
    let parrot = Parrot::with("PARROT_ALSO", "(seq 3; echo 'Error: no such flag'; seq 4 20) >&2");
    parrot.set("PARROT_FAULT", "quotes");
    let excerpt =
        ["1", "…", "Error: no such flag", "…", "17", "18", "19", "20"].map(|line| format!("\n    stderr: {line}"));
    parrot.capture("hello").exits(1).says(&excerpt.concat());
}

#[test]
fn a_broken_record_toml_fails_the_checks_too() {
    let parrot = Parrot::new();
    parrot.capture("").exits(0);
    let cases = [
        ("\ndialet = 'gemini'", "record.toml:2: unknown field `dialet`"),
        ("no TOML at all", "record.toml:1: "),
        ("dialect = 'gemini'\n[env]\nHOME = '/x'", "record.toml:3: `env.HOME`: is always set by clausal"),
    ];
    for (record_config, why) in cases {
        parrot.project.write(RECORD_CONFIG, record_config);
        parrot.run("check parrot").exits(2).says(why);
    }
}

#[test]
fn what_is_checked_and_recorded_is_the_build_of_todays_sources() {
    let (parrot, source) = (Parrot::new(), "providers-under-test/parrot/src/index.js");
    parrot.project.write("clausal.toml", "[javascript]\nbuild = ['cp', '{dir}/src/index.js', '{out}']\n");
    parrot.project.write(source, parrot.project.read(PROVIDER).replace("--json", "--jsonl"));
    parrot.capture("").exits(0);
    assert!(parrot.saved("hello.meta.json").contains("--jsonl"));
    parrot.run("check").exits(0).says("provider.mjs is behind src/");

    parrot.project.edit(source, r#"binary: "parrot""#, r#"binary: "npx""#);
    parrot.run("check --clause identity").exits(1).says("identity/binary");
    parrot.project.write(source, "import 'node:fs'; export default {};");
    parrot.run("check --clause identity").exits(1).says("gate/import");
    std::fs::remove_file(parrot.project.path(source)).unwrap();
    parrot.run("check --clause identity").exits(1).says("src/ does not build");

    parrot.project.write("clausal.toml", "[javascript]\nbuild = ['no-such-bundler']\n");
    let unbuilt = parrot.run("check --clause identity --format json").exits(0).says("may be older than src/");
    assert_eq!(
        (unbuilt.with_status("pass"), unbuilt.with_status("skip")),
        (vec!["identity".into()], vec!["rebuild".into()])
    );
    parrot.run("check --clause identity --strict").exits(3);
}

#[test]
fn the_templates_record_toml_tries_the_pin_and_guesses_no_package() {
    let parrot = Parrot::new();
    parrot.run("new acme --binary parrot --typescript").exits(0).says("clausal index").says("clausal verify acme");
    let record_config = parrot.project.read("providers-under-test/acme/record.toml");
    parrot
        .project
        .write(RECORD_CONFIG, record_config.replace(r#"OPENAI_BASE_URL = "{{url}}/v1""#, r#"PARROT_URL = "{{url}}""#));
    parrot.capture("hello-pinned").exits(0);
    assert!(parrot.meta("hello-pinned")["invocation"]["args"].to_string().contains("--effort"));
    parrot.project.edit(RECORD_CONFIG, "# package", "package");
    parrot.capture("hello").exits(2).says("`package`: write it as npm:NAME");
}
