//! Mistakes in the table or the glue, and what the stand-in answers. The glues are shell scripts.

use crate::support::{Project, Ran};

const READY: &str = r#"echo '{"ready": {}}'"#;
const FAILED: &str = r#"echo '{"return": {"ok": false, "error": "no key"}}'"#;

/// A glue that runs `body` for each call, in the call's folder.
fn glue(cli: &str, body: &str, more: &str) -> Project {
    let project = Project::bare();
    let cwd = r#"cd "$(echo "$call" | sed 's/.*"cwd":"\([^"]*\)".*/\1/')""#;
    project.write("glue.sh", format!("{READY}\nwhile read -r call; do\n{cwd}\n{body}\ndone\n"));
    project
        .write("clausal.toml", format!("[adapter.mine]\ncli = \"{cli}\"\ncommand = [\"sh\", \"glue.sh\"]\n{more}\n"));
    project
}

fn start(project: &Project) -> Ran {
    project.clausal(&["check", "--clause", "sandbox", "--clause", "captures"])
}

#[test]
fn a_glue_that_does_not_start_or_is_never_ready_gets_advice() {
    let project = glue("codex", FAILED, "deadlines.ready = 1");
    project.write("glue.sh", "echo 'no module named x' >&2; exit 4");
    start(&project).exits(2).says("clausal.toml:3: the glue does not start").says("stderr: no module named x");
    project.write("glue.sh", "echo READY; cat");
    start(&project).exits(2).says("did not say `ready` within 1 s").says("stdout: READY");
    project.edit("clausal.toml", "\"sh\"", "\"build/glue\"");
    start(&project).exits(2).says("build/glue is no program");
}

#[test]
fn a_glue_that_never_starts_the_stand_in_is_told_to_pass_binary() {
    let ran = start(&glue("codex", &format!("codex --version >&2; {FAILED}"), "")).exits(2);
    ran.says("Pass the call's `binary`").says("no key").says("stderr: codex-cli 0.");
}

#[test]
fn a_result_of_the_wrong_shape_gets_advice() {
    for (result, advice) in [
        (r#"{"return": "hello"}"#, "has no boolean `ok`"),
        (r#"{"return": {"ok": "true"}}"#, "has no boolean `ok`"),
        (r#"{"return": {"ok": true, "reply": ["hello"]}}"#, "must be a string"),
        (r#"{"ok": true}"#, "Print a result on one line"),
    ] {
        let body = format!("codex exec hi </dev/null >/dev/null 2>&1; echo '{result}'");
        start(&glue("codex", &body, "deadlines.call = 3")).exits(2).says("the wrong shape").says(advice);
    }
}

#[test]
fn a_mode_that_the_catalog_lacks_is_named() {
    let ran = start(&glue("claude", &format!("claude -p --json-schema {{}} hi; {FAILED}"), "")).exits(3);
    ran.says("asks for `claude --json-schema`").says("`claude --output-format json`");
    start(&glue("codex", &format!("codex mcp-server; {FAILED}"), "")).exits(3).says("asks for `codex mcp-server`");
}

#[test]
fn the_stand_in_refuses_a_folder_or_a_flag_as_the_cli_does() {
    let outside = glue("codex", &format!("cd /; codex exec hi </dev/null; {FAILED}"), "");
    start(&outside).exits(2).says("Not inside a trusted directory").says("Pass the call's `cwd`");
    let project = glue("claude", &format!("claude -p --output-format stream-json hi; {FAILED}"), "");
    let ran = project.clausal(&["check", "--format", "json"]).exits(1).says("only with `--verbose`");
    assert_eq!(ran.codes(), ["own-cli-only/unknown-argument"]);
}

#[test]
fn probes_are_answered_and_are_no_turns() {
    let body = format!(
        "{{ opencode models | head -1; opencode run --help 2>&1 | head -1; opencode whoami x; opencode stats; }} >&2; {FAILED}"
    );
    let probes = r#"probes = [["stats"], { args = ["whoami"], stdout = "somebody\n" }]"#;
    start(&glue("opencode", &body, probes))
        .exits(2)
        .says("never started the stand-in for a turn")
        .says("stderr: opencode run [message..]")
        .says("stderr: somebody");
    let body = r#"codex login status; codex exec --frob 2>&1 | head -1; echo '{"return": 1}'"#;
    start(&glue("codex", body, "")).exits(2).says("API key configured").says("unexpected argument '--frob'");
}

#[test]
fn a_wrong_table_is_named_with_its_line() {
    for (old, new, problem) in [
        ("\"codex\"", "\"codecs\"", "clausal.toml:2: `cli`: the catalog has no CLI \"codecs\": it has aider"),
        ("[\"sh\", \"glue.sh\"]", "\"sh glue.sh\"", "clausal.toml:3: `command`: no shell runs it"),
        ("[\"sh\", \"glue.sh\"]", "[\"sh glue.sh\"]", "clausal.toml:3: no shell runs `command`"),
        ("[\"sh\", \"glue.sh\"]", "[]", "the list is empty"),
        ("#", "reports = [\"cost\"]", "clausal.toml:4: `reports`: \"cost\" is none of reply, sessionId"),
        ("#", "mounts = [\"nowhere\"]", "clausal.toml:4: `mounts`: nowhere"),
        ("#", "cliVersions = \"<0.1\"", "clausal.toml:4: `cliVersions` holds none"),
        ("#", "captures = \"nowhere\"", "clausal.toml:4: `captures` names no folder"),
        ("#", "report = []", "clausal.toml:4: unknown field `report`"),
        ("mine", "\"my/own\"", "is no name for an adapter"),
    ] {
        let project = glue("codex", FAILED, "#");
        project.edit("clausal.toml", old, new);
        start(&project).exits(2).says(problem);
    }
}

#[test]
fn an_adapter_is_found_by_its_name_from_anywhere_and_no_other_command_takes_it_for_a_provider() {
    let project = glue("codex", &format!("codex exec hi </dev/null >/dev/null 2>&1; {FAILED}"), "");
    project.write("mine/meta.json", "{}");
    project.write("providers/openai/index.js", "");
    for name in ["mine", "./mine", "clausal.toml", "."] {
        project.clausal(&["check", name]).exits(1).says("1 adapter:").says("mine: `catalog/hello` ended well");
    }
    let path = project.path("mine").display().to_string();
    Project::bare().clausal(&["check", &path]).exits(1).says(&format!("replay: clausal check {path} "));
    project.clausal(&["check", "mime"]).exits(2).says("did you mean `mine`");
    project.clausal(&["review", "mine"]).exits(2).says("is an adapter");
    project.clausal(&["matrix"]).exits(0).says("mine on codex");
}

#[test]
fn init_writes_a_table_and_a_glue_and_replaces_nothing() {
    let project = Project::bare();
    project.write("clausal.toml", "coverage = 90\r\n");
    project.write("pyproject.toml", "");
    project.clausal(&["init", "--adapter", "Claude"]).exits(0).says("clausal_glue.py");
    project.clausal(&["init", "--adapter", "codex"]).exits(2).says("has an adapter `mine` already");
    project.clausal(&["init", "--adapter", "nope"]).exits(2).says("it has aider");
    project.clausal(&["init", "--adapter", "codex", "--name", "other", "--language", "node"]).exits(0);
    let tables: toml::Table = project.read("clausal.toml").parse().unwrap();
    assert_eq!(
        (tables["coverage"].as_integer(), tables["adapter"]["mine"]["cli"].as_str()),
        (Some(90), Some("claude"))
    );
    assert!(project.read("clausal-glue.mjs").contains("the path of codex") && !project.path("Cargo.toml").exists());
}
