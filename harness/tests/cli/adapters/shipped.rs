//! The examples, the glue that `init` writes, and the published adapters.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::support::{Project, Ran, repository};

fn passes_every_check_that_applies(project: &Project, skipped: &[&str]) {
    let ran = project.clausal(&["check", "--format", "json"]).exits(0);
    let mut expected = vec!["gate", "captures", "identity", "mcp-additive"];
    expected.extend(skipped);
    assert_eq!(ran.not_passed(), expected);
}

#[test]
#[ignore = "needs Node"]
fn the_typescript_example_passes() {
    passes_every_check_that_applies(&Project::typescript_example(), &[]);
}

#[test]
#[ignore = "needs Python"]
fn the_python_example_passes() {
    let project = Project::bare();
    project.copy("examples/python", "");
    passes_every_check_that_applies(&project, &[]);
}

#[test]
fn the_rust_example_passes() {
    let (project, target) = (Project::bare(), repository().join("target/providers"));
    project.copy("examples/rust", "");
    let mut cargo = Command::new("cargo");
    Ran::of(cargo.args(["build", "--target-dir"]).arg(&target).current_dir(repository().join("examples/rust")))
        .exits(0);
    std::fs::create_dir_all(project.path("target/debug")).unwrap();
    std::fs::copy(target.join("debug/glue"), project.path("target/debug/glue")).unwrap();
    passes_every_check_that_applies(&project, &["no-false-limit", "limit-reported"]);
}

#[test]
#[ignore = "needs Node and Python"]
fn the_glue_that_init_writes_runs_and_says_what_is_left_to_do() {
    for language in ["node", "python"] {
        let project = Project::bare();
        project.clausal(&["init", "--adapter", "codex", "--language", language]).exits(0);
        project.clausal(&["check"]).exits(2).says("does not call your adapter");
    }
}

/// With no network and an empty HOME, as it is other people's code.
fn completes_a_turn_with_a_mock(project: &Project, table: &toml::Value) {
    let (cli, root) = (table["cli"].as_str().unwrap(), project.root().to_str().unwrap());
    let binary = project.clausal(&["mock", cli, "permission", "--reply", "Mine", "--dir", "bin"]).exits(0).stdout;
    let mut glue = Command::new("bwrap");
    glue.args(["--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    glue.args(["--bind", root, root]).args(table["command"].as_array().unwrap().iter().flat_map(|it| it.as_str()));
    glue.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", project.path("bin")).current_dir(root);
    let mut glue = glue.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let call = serde_json::json!({"call": {"prompt": "hi", "cwd": root, "binary": binary.trim()}});
    writeln!(glue.stdin.as_ref().unwrap(), "{call}").unwrap();
    let mut lines = BufReader::new(glue.stdout.take().unwrap()).lines().map(Result::unwrap);
    let returned = lines.find(|line| line.starts_with("{\"return\"")).unwrap();
    glue.kill().and_then(|()| glue.wait()).unwrap();
    let returned: serde_json::Value = serde_json::from_str(&returned).unwrap();
    assert!(returned["return"]["ok"] == true && returned["return"]["reply"] == "Mine", "{table}: {returned}");
}

#[test]
#[ignore = "slow: it installs seven packages, and some of them hang"]
fn slow_published_adapters_get_one_finding_for_each_known_fault() {
    let project = Project::bare();
    project.copy("examples/published", "");
    project.edit("install.sh", "=../../packages", &format!("={:?}", repository().join("packages")));
    Ran::of(&mut Command::new(project.path("install.sh"))).exits(0);
    let expected: [(_, &[&str]); 10] = [
        ("codex-sdk", &["output-tolerant/noise", "process/cancel", "process/early-exit"]),
        (
            "ai-sdk-provider",
            &["failure-honest/cause-lost", "process/cancel", "process/early-exit", "success-reported/not-ok"],
        ),
        (
            "codex-mcp-server",
            &[
                "failure-honest/exit-ignored",
                "process/cancel",
                "process/split-character",
                "prompt-intact/leading-dash",
                "prompt-intact/too-long",
            ],
        ),
        ("claude-sdk", &[]),
        ("claude-sdk-python", &["process/early-exit", "process/long-line"]),
        ("claude-sdk-hooks", &[]),
        ("claude-sdk-python-hooks", &["process/early-exit", "process/long-line"]),
        ("openai-codex", &[]),
        ("ai-sdk-app-server", &["process/open-request"]),
        ("acp-client", &[]),
    ];
    for (name, codes) in expected {
        let mut found = project.clausal(&["check", name, "--strict", "--format", "json"]).codes();
        // The `readline` of Node 24 splits at U+2028.
        found.retain(|code| (name, code.as_str()) != ("codex-sdk", "output-tolerant/content"));
        assert_eq!(found, codes, "{name}");
    }
    let tables: toml::Table = project.read("clausal.toml").parse().unwrap();
    for (name, _) in &expected[5..] {
        completes_a_turn_with_a_mock(&project, &tables["adapter"][name]);
    }
}

#[test]
#[ignore = "needs Node"]
fn the_generated_tests_take_an_adapter() {
    let mut cargo = Command::new("cargo");
    cargo.args(["test", "--test", "contract", "--no-run", "--message-format", "json"]).current_dir(repository());
    let built = Ran::of(&mut cargo).exits(0).stdout;
    let messages = built.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let program = messages
        .filter(|it| it["target"]["name"] == "contract")
        .find_map(|it| it["executable"].as_str().map(String::from));

    let project = super::fixture("missing", "reports = []");
    let ran = Ran::of(Command::new(program.unwrap()).current_dir(project.root())).exits(101);
    let ran = ran.says("fail[process/missing]");
    assert!(ran.stdout.lines().any(|line| line.starts_with("test mine::failure-honest") && line.ends_with("ok")));
}
