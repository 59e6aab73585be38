//! What `capture` and `scrub` take out, and what they leave. The logs are invented.

use serde_json::json;

use super::{CAPTURES, PROVIDER, Parrot, planted_key};

fn imported(event: &serde_json::Value) -> String {
    let parrot = Parrot::new();
    parrot.project.write("run.log", format!("{event}\n"));
    parrot.run("capture parrot failure --from-log run.log").exits(0);
    parrot.saved("failure.stdout.jsonl").trim_end().into()
}

#[test]
fn ordinary_output_is_saved_as_it_came() {
    let output = "import pytest\n@pytest.fixture\nOPENAI_API_KEY=\nNEXT_PUBLIC_BASE_ADDRESS=1\npages/home/usage/a.ts";
    let event = json!({"type": "error", "output": output, "text": "usage limit"});
    assert_eq!(imported(&event), event.to_string());
}

#[test]
fn a_home_folder_named_as_a_model_leaves_the_model() {
    let event = |owner: &str| json!({"cwd": format!("/home/{owner}/app"), "model": "sonnet-5-6"});
    assert_eq!(imported(&event("sonnet")), event("user").to_string());
}

#[test]
fn a_password_in_a_capture_fails_until_it_is_scrubbed() {
    let parrot = Parrot::new();
    parrot.capture("hello tool-notice reply-notice failure thread").exits(0);
    let check = || parrot.run("check parrot --clause captures");
    let post = |text: &str| format!("{}\r\n", json!({"text": format!("db:\n  password: {text}\n")}));
    for file in ["thread.jsonl", "failure.stderr.txt"] {
        match file {
            "thread.jsonl" => parrot.project.write(&format!("{CAPTURES}/{file}"), post("hunter2")),
            _ => parrot.save_unredacted("failure", &post("hunter2")),
        }
        check().exits(1).says("captures/secret").says(&format!("{file}:1")).never_says("hunter2");
        parrot.run("scrub").exits(0);
        assert!(parrot.saved(file).starts_with(post("[redacted]").trim_end()));
        check().exits(0);
    }
}

#[test]
fn a_key_in_any_file_that_is_committed_fails_the_gate() {
    let key = planted_key();
    for file in ["provider.mjs", "test/fixtures/a.json", ".env", "README.md", "captures/hello.stdout.jsonl.orig"] {
        let (parrot, path) = (Parrot::new(), format!("providers-under-test/parrot/{file}"));
        let before = std::fs::read_to_string(parrot.project.path(&path)).unwrap_or_default();
        parrot.project.write(&path, format!("\n// {key}\n{before}"));
        let gate = || parrot.run("verify parrot --clause gate");
        gate().exits(1).says("gate/secret").says(&format!("{file}:2")).never_says(&key);
        parrot.project.git(&["init", "--quiet"]);
        parrot.project.write(".gitignore", ".env\n");
        gate().exits(i32::from(file != ".env"));
    }
}

#[test]
fn a_module_with_a_key_is_not_installed() {
    let parrot = Parrot::new();
    parrot.project.write("a.mjs", format!("const key = '{}';\n{}", planted_key(), parrot.project.read(PROVIDER)));
    parrot.run("add a.mjs --into installed").exits(1).says("gate/secret").never_says(&planted_key());
    assert!(!parrot.project.path("installed").exists());
}

#[test]
fn a_short_password_in_an_env_file_and_a_tracked_package_fail_the_gate() {
    for (file, text) in [(".env", "DB_PASSWORD=hunter2".into()), ("node_modules/a/b.js", planted_key())] {
        let parrot = Parrot::new();
        parrot.project.write(&format!("providers-under-test/parrot/{file}"), text);
        parrot.project.git(&["init", "--quiet"]);
        parrot.project.git(&["add", "providers-under-test"]);
        parrot.run("check parrot --clause gate").exits(1).says(&format!("{file}:1"));
    }
}
