//! Each limit, just within it and just past it, under a cap on memory and processor time.

use std::fs::File;
use std::process::Command;

use crate::support::{Project, Ran};

const MIB: u64 = 1 << 20;
const MODULE: &str = "providers-under-test/codex-ts/provider.mjs";
const STDOUT: &str = "providers-under-test/codex-ts/captures/hello.stdout.jsonl";

/// The memory cap is soft, so that a provider's own limit can replace it.
fn capped(project: &Project, mib: u64, args: &[&str]) -> Ran {
    let script = format!("ulimit -S -d {} && ulimit -t 20 && exec \"$@\"", mib * 1024);
    let mut command = Command::new("sh");
    command.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_clausal")]).args(args).current_dir(project.root());
    Ran::of(&mut command)
}

fn grow(project: &Project, file: &str, bytes: u64) {
    File::options().create(true).append(true).open(project.path(file)).unwrap().set_len(bytes).unwrap();
}

fn pad(project: &Project, file: &str, bytes: u64) {
    let text = project.read(file);
    project.write(file, " ".repeat(bytes as usize - text.len()) + &text);
}

#[test]
fn a_file_past_its_limit_is_refused_unread() {
    let check = ["check", "--clause", "captures"];
    for (file, mib, args, exit) in [
        (STDOUT, 64, &check[..], 1),
        ("providers-under-test/codex-ts/captures/hello.stderr.txt", 64, &check, 1),
        ("providers-under-test/codex-ts/captures/hello.meta.json", 16, &check, 1),
        ("providers-under-test/codex-ts/meta.json", 16, &check, 2),
        (MODULE, 8, &check, 2),
        (MODULE, 8, &["add", MODULE, "--into", "installed"], 2),
        ("clausal.toml", 16, &check, 2),
        ("index.json", 16, &["search"], 2),
        ("talk.jsonl", 64, &["check", "--recorded", "talk.jsonl", "--contract", "service"], 2),
        #[cfg(feature = "record")]
        ("log", 64, &["capture", "codex-ts", "limit", "--from-log", "log"], 2),
    ] {
        for bytes in [mib * MIB + 1, 1 << 40] {
            let project = Project::with("codex-ts");
            grow(&project, file, bytes);
            let name = file.rsplit('/').next().unwrap();
            capped(&project, 48, args).exits(exit).says(name).says(&format!("limit is {mib} MiB"));
        }
    }
}

#[test]
fn a_file_at_its_limit_is_read_and_the_limit_can_be_set() {
    for (file, setting, exit) in [(STDOUT, "capture_mib", 1), (MODULE, "module_mib", 2)] {
        let project = Project::with("codex-ts");
        project.write("clausal.toml", format!("[limits]\n{setting} = 1"));
        pad(&project, file, MIB);
        capped(&project, 128, &["check", "--clause", "captures"]).exits(0);
        pad(&project, file, MIB + 1);
        capped(&project, 128, &["check", "--clause", "captures"]).exits(exit).says("limit is 1 MiB").says("[limits]");
    }
}

#[test]
fn what_is_no_regular_file_is_never_opened() {
    let project = Project::with("codex-ts");
    std::fs::remove_file(project.path(STDOUT)).unwrap();
    Ran::of(Command::new("mkfifo").arg(project.path(STDOUT))).exits(0);
    capped(&project, 48, &["check", "--clause", "captures"]).exits(1).says("is not a regular file");
}

fn nested(provider: &str, depth: usize) -> Project {
    let project = Project::with(provider);
    let captures = format!("providers-under-test/{provider}/captures");
    std::fs::remove_dir_all(project.path(&captures)).unwrap();
    project.copy("providers-under-test/codex-ts/captures", &captures);
    let event = format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
    project.edit(&format!("{captures}/hello.stdout.jsonl"), "\n", &format!("\n{event}\n"));
    project
}

#[test]
fn json_may_be_nested_as_deep_as_the_limit_and_no_deeper() {
    for (provider, depth) in [("codex", 127), ("codex", 128), ("codex-ts", 128)] {
        nested(provider, depth).clausal(&["check", "--clause", "success-reported"]).exits(0);
    }
    let check = ["check", "--clause", "captures"];
    for depth in [129, 1_000_000] {
        capped(&nested("codex-ts", depth), 48, &check).exits(1).says("hello.stdout.jsonl:2").says("more than 128 deep");
    }
    let project = nested("codex-ts", 129);
    project.write("clausal.toml", "[limits]\njson_depth = 129");
    capped(&project, 48, &check).exits(0);
}

#[test]
fn a_deeply_nested_settings_file_is_refused() {
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    for (file, text, exit) in [
        ("clausal.toml", format!("providers = {deep}"), 2),
        ("providers-under-test/codex-ts/meta.json", format!("{{\"notes\": {deep}}}"), 2),
        ("providers-under-test/codex-ts/captures/hello.meta.json", format!("{{\"observed\": {{\"a\": {deep}}}}}"), 1),
    ] {
        let project = Project::with("codex-ts");
        project.write(file, text);
        let name = file.rsplit('/').next().unwrap();
        capped(&project, 128, &["check", "--clause", "captures"]).exits(exit).says(&format!("{name}:1"));
    }
}

fn whose_execute_begins(statement: &str, settings: &str) -> Ran {
    let project = Project::with("codex-ts");
    project.write("clausal.toml", settings);
    project.edit(MODULE, "let output;", &format!("{statement}; let output;"));
    capped(&project, 2048, &["check", "--clause", "success-reported"])
}

#[test]
fn a_provider_gets_its_memory_and_no_more() {
    whose_execute_begins("new ArrayBuffer(2 ** 30 + 1)", "").exits(1).says("the limit is 1024 MiB");
    whose_execute_begins("new ArrayBuffer(257 << 20)", "[limits]\nmemory_mib = 256")
        .exits(1)
        .says("the limit is 256 MiB");
    whose_execute_begins("globalThis.kept = new ArrayBuffer(100 << 20)", "[limits]\nmemory_mib = 256").exits(0);
}

#[test]
fn a_replay_gets_its_time_and_no_more() {
    // So much work in each step that the counted budget would last for hours.
    let slow = "for (const text = 'a'.repeat(1e6); ; ) text.toUpperCase()";
    whose_execute_begins(slow, "").exits(1).says("no result within 5 s");
}
