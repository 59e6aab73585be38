//! The contract on a `provider.mjs`: each case is a small edit of this repository's own.

use serde_json::Value;

use crate::support::{Project, Ran};

const MODULE: &str = "providers-under-test/codex-ts/provider.mjs";
/// Where a statement runs in each `execute`, and where one runs while the module loads.
const IN_EXECUTE: &str = "let output;";
const IN_MODULE: &str = "var index_default";

type Edit<'a> = (&'a str, &'a str);

fn edited(edits: &[Edit]) -> Project {
    let project = Project::with("codex-ts");
    edits.iter().for_each(|(old, new)| project.edit(MODULE, old, new));
    project
}

/// With no `PATH`, and so with no Node.
fn check(project: &Project) -> Ran {
    Ran::of(project.command(&["check", "--format", "json"]).env("PATH", ""))
}

macro_rules! faults {
    ($($name:ident: $old:expr => $new:expr, $code:literal;)*) => {$(
        #[test]
        fn $name() {
            let ran = check(&edited(&[($old, $new)])).exits(1);
            assert_eq!(ran.with_status("fail"), [$code.split_once('/').unwrap().0], "{:?}", ran.codes());
            assert!(ran.codes().contains(&$code.into()), "{:?}", ran.codes());
        }
    )*};
}

mod fails_one_clause {
    use super::*;

    faults! {
        no_auth_status: "authStatus: async () => ({ known: false })," => "", "identity/methods";
        a_second_program: "host.runner(host.binary, [\"--version\"])" => "host.runner('which', [host.binary])",
            "own-cli-only/other-program";
        a_trimmed_prompt: "onLine, prompt)" => "onLine, prompt.trim())", "prompt-intact/altered";
        a_lowercased_model: "\"--model\", host.pin.model" => "\"--model\", host.pin.model.toLowerCase()",
            "pin-verbatim/model";
        joined_server_arguments: "host.mcp.args)" => "host.mcp.args.join(' ').split(' '))", "mcp-additive/mangled";
        trimmed_stdout: "...output," => "...output, stdout: output.stdout.trim(),", "success-reported/streams";
        an_ignored_exit_code: "output.exitCode === 0 && " => "", "failure-honest/exit-ignored";
        a_dropped_session: "if (sessionId) args.push(\"resume\", sessionId);" => "", "session-resumes/not-passed";
        a_limit_from_any_line: "readLimit(verdict?.error?.message)"
            => "readLimit(verdict?.error?.message) ?? (/Rate limit reached/.test(output.stdout) ? {} : null)",
            "no-false-limit/from-content";
        a_guessed_reset: "(clockTime(message) ?? endOfWait(message))" => "new Date(Date.now() + 36e5)",
            "limit-reported/wrong-reset";
        a_listener_taken_for_granted: "options.onEvent?.(event)" => "options.onEvent(event)", "claims-backed/crashed";
        an_empty_claim: "reportsModel: false" => "reportsModel: true", "claims-backed/not-reported";
        unguarded_parsing: "} catch {\n    return void 0;" => "} catch (error) {\n    throw error;",
            "output-tolerant/crashed";
    }
}

#[test]
fn near_misses_pass() {
    let project = edited(&[
        (
            IN_MODULE,
            "// fetch(require('x'))\nconst process = { eval: 'import x', fetch: (it) => it };\nvar index_default",
        ),
        ("authStatus: async () => ({ known: false }),", "authStatus() { return { known: false } },"),
        ("host.runner(host.binary, [\"--version\"])", "host.runner('codex', ['--version'])"),
        ("onLine, prompt)", "onLine, process.fetch(prompt))"),
        ("\"--model\", host.pin.model", "`--model=${host.pin.model}`"),
        ("host.mcp.args)", "[...host.mcp.args])"),
        ("...output,", "...output, lines: output.stdout.length.toLocaleString(),"),
        ("output.exitCode === 0 && ", "!output.exitCode && "),
        ("args.push(\"resume\", sessionId)", "args.push('resume', '--', sessionId)"),
        ("LIMIT_WORDINGS.test(message.split", "LIMIT_WORDINGS.test(message.toLowerCase().split"),
        ("?.toJSON() ?? null", "?.toISOString().replace('.000Z', '+00:00') ?? null"),
        ("textRateLimit: \"verified\",", "textRateLimit: 'verified', someLaterClaim: false,"),
        ("split(\"\\n\")", "split(/\\r?\\n/)"),
        (IN_EXECUTE, "console.log(prompt); if (typeof setTimeout === 'function') setTimeout(() => {}); let output;"),
    ]);
    assert_eq!(check(&project).exits(0).not_passed(), ["rebuild"]);
}

#[test]
fn richer_fields_may_have_other_names() {
    let renamed = [
        (
            "usage: hasSubAgent ? null : readUsage(verdict?.usage),",
            "tokens: hasSubAgent ? null : verdict?.usage && { in: verdict.usage.input_tokens, out: verdict.usage.output_tokens },",
        ),
        (
            "resetsAt: (clockTime(message) ?? endOfWait(message))?.toJSON() ?? null, message",
            "resetAt: (clockTime(message) ?? endOfWait(message))?.getTime(), raw: message",
        ),
        ("reply: ok", "text: ok"),
    ];
    check(&edited(&renamed)).exits(0);
    let wrong = [("out: verdict.usage.output_tokens", "out: 5"), ("?.getTime()", "?.getTime() + 72e5")];
    let ran = check(&edited(&[&renamed[..], &wrong].concat())).exits(1);
    assert_eq!(ran.with_status("fail"), ["limit-reported", "claims-backed"]);
}

#[test]
fn the_same_mistakes_have_the_same_codes_in_rust() {
    let (rust, source) = (Project::with("codex"), "providers-under-test/codex/src/lib.rs");
    rust.edit(source, ".stdin(&request.prompt)", ".stdin(request.prompt.trim())");
    rust.edit(source, "host.model())", "host.model().map(str::to_lowercase))");
    rust.edit(source, "turn.ok &= ", "turn.ok = ");
    rust.edit(source, "live_events: true,", "live_events: true, reports_model: true,");
    let javascript = edited(&[
        ("onLine, prompt)", "onLine, prompt.trim())"),
        ("\"--model\", host.pin.model", "\"--model\", host.pin.model.toLowerCase()"),
        ("output.exitCode === 0 && ", ""),
        ("reportsModel: false", "reportsModel: true"),
    ]);
    let codes = |project: &Project| project.clausal(&["check", "--format", "json"]).exits(1).codes();
    let expected =
        ["claims-backed/not-reported", "failure-honest/exit-ignored", "pin-verbatim/model", "prompt-intact/altered"];
    assert_eq!(codes(&javascript), expected);
    assert_eq!(codes(&rust), expected);
}

#[track_caller]
fn only_finding(project: &Project) -> Value {
    let checks = check(project).exits(1).checks();
    let findings: Vec<_> = checks.iter().flat_map(|check| check["findings"].as_array().unwrap()).collect();
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings[0].clone()
}

#[test]
fn bad_code_gives_one_finding_with_its_line() {
    for (place, statement, code, words) in [
        (IN_EXECUTE, "let = = 1", "gate/syntax", "syntax error"),
        (IN_EXECUTE, "/(/.test(prompt)", "gate/syntax", "regular expression"),
        (IN_MODULE, "class Decorated { @mark method() {} }", "gate/syntax", "syntax error"),
        (IN_MODULE, "import fs from 'node:fs'", "gate/import", "node:fs"),
        (IN_EXECUTE, "process.env.HOME", "gate/banned-global", "`process`"),
        (IN_EXECUTE, "new Intl.DateTimeFormat()", "gate/lacking-global", "`Intl`"),
        (IN_EXECUTE, "typeof URL; new URL(prompt)", "success-reported/unsupported", "`URL`"),
        (IN_MODULE, "throw new Error('at once')", "sandbox/no-start", "at once"),
        (IN_MODULE, "while (true) {}", "sandbox/no-start", "a loop does not end"),
        (IN_EXECUTE, "while (true) {}", "success-reported/crashed", "a loop does not end"),
        (IN_EXECUTE, "for (const all = []; ; ) all.push(new ArrayBuffer(1e7))", "success-reported/crashed", "memory"),
        (IN_EXECUTE, "for (;;) await host.runner(host.binary, [])", "success-reported/crashed", "more than 32 times"),
        (IN_EXECUTE, "(function again() { again() })()", "success-reported/crashed", "call stack"),
    ] {
        let project = edited(&[(place, &format!("{statement}; {place}"))]);
        // The counted limits decide, however busy the machine is.
        project.write("clausal.toml", "[limits]\nreplay_seconds = 120");
        let finding = only_finding(&project);
        assert!(finding["code"] == code && finding["message"].as_str().unwrap().contains(words), "{finding:#}");
        let line = project.read(MODULE).lines().position(|line| line.contains(statement)).unwrap() + 1;
        assert!(finding["file"] == "provider.mjs" && finding["line"] == line, "line {line}: {finding:#}");
    }
}

#[test]
fn no_export_or_no_result_gives_one_finding() {
    for (edit, words) in [
        (("index_default as default", "index_default"), "no default export"),
        ((IN_EXECUTE, "await new Promise(() => {}); let output;"), "never settles"),
        ((IN_EXECUTE, "return 'done'; let output;"), "gave \"done\""),
        ((IN_EXECUTE, "const turn = { ok: true }; turn.turn = turn; return turn; let output;"), "cyclic"),
        ((IN_EXECUTE, &format!("{}1{}; let output;", "[".repeat(500_000), "]".repeat(500_000))), "nested too deeply"),
    ] {
        let finding = only_finding(&edited(&[edit]));
        assert!(finding["message"].as_str().unwrap().contains(words), "{finding:#}");
    }
}

#[test]
fn a_runaway_is_not_replayed_again_and_again() {
    let ran = check(&edited(&[(IN_EXECUTE, "while (true) {} let output;")])).exits(1);
    let replays: u64 = ran.checks().iter().filter_map(|check| check["replays"].as_u64()).sum();
    assert!(replays <= 2, "{replays}");
}

#[test]
fn autodevs_layout_and_its_checkers_arguments_work() {
    let project = Project::empty();
    std::fs::remove_dir(project.path("providers-under-test")).unwrap();
    project.copy("providers-under-test/codex-ts", "providers/codex-ts");
    project.clausal(&["check", "--clause", "identity"]).exits(0).says("codex-ts");

    project.write("built/any name.mjs", project.read("providers/codex-ts/provider.mjs"));
    let file = ["check", "built/any name.mjs", "--format", "json"];
    assert_eq!(project.clausal(&file).exits(1).codes(), ["captures/missing"]);
    project.clausal(&[&file[..], &["--captures", "providers/codex-ts/captures"]].concat()).exits(0);
}

#[test]
#[ignore = "needs AutoDev's captures, in the folder that CLAUSAL_AUTODEV_CAPTURES names"]
fn outside_captures_of_autodev_are_valid_as_they_are() {
    let captures = std::env::var("CLAUSAL_AUTODEV_CAPTURES").expect("CLAUSAL_AUTODEV_CAPTURES names a folder");
    let check = |project: Project| project.clausal(&["check", MODULE, "--captures", &captures, "--format", "json"]);
    // They hold no limit.
    assert_eq!(check(edited(&[])).exits(1).codes(), ["claims-backed/no-capture"]);
    check(edited(&[("textRateLimit: \"verified\"", "textRateLimit: \"unknown\"")])).exits(0);
}

fn from_the_template(binary: &str) -> Project {
    let project = Project::empty();
    project.clausal(&["new", "mine", "--binary", binary, "--typescript"]).exits(0);
    project.copy("providers-under-test/codex-ts/captures", "providers-under-test/mine/captures");
    project
}

#[test]
fn the_template_passes_once_it_has_captures() {
    check(&from_the_template("acme")).exits(0);
    assert_eq!(check(&from_the_template("codex")).exits(1).codes(), ["own-cli-only/unknown-argument"]);
}

#[cfg(unix)]
#[test]
#[ignore = "needs Node, and the packages of ci/install-node.sh"]
fn the_template_is_typed_tested_and_the_build_of_its_source() {
    let project = from_the_template("acme");
    let packages = |manifest: &str| serde_json::from_str::<Value>(manifest).unwrap()["devDependencies"].take();
    let ours = packages(&std::fs::read_to_string(crate::support::repository().join("package.json")).unwrap());
    for (name, version) in packages(&project.read("package.json")).as_object().unwrap() {
        assert_eq!(&ours[name], version, "{name}");
    }
    std::os::unix::fs::symlink(crate::support::repository().join("node_modules"), project.path("node_modules"))
        .unwrap();
    Ran::of(std::process::Command::new(project.path("node_modules/.bin/tsc")).current_dir(project.root())).exits(0);
    project.clausal(&["index"]).exits(0);
    let passed = project.clausal(&["verify", "--format", "json"]).exits(0).with_status("pass");
    assert!(["tests", "coverage", "rebuild"].iter().all(|id| passed.contains(&id.to_string())), "{passed:?}");

    project.edit("providers-under-test/mine/src/index.ts", "--model", "-m");
    project.clausal(&["rebuild"]).exits(1);
    project.clausal(&["build"]).exits(0);
    project.clausal(&["rebuild"]).exits(0);
}

#[cfg(unix)]
#[test]
#[ignore = "needs Node, and the packages of ci/install-node.sh"]
fn coverage_is_not_fooled_by_a_folder_a_minifier_or_tests_that_assert_nothing() {
    use std::fs;
    let file = |name: &str| format!("providers-under-test/codex-ts/{name}");
    let with_a_test = |import: &str, check: &str| {
        let project = Project::with("codex-ts");
        std::os::unix::fs::symlink(crate::support::repository().join("node_modules"), project.path("node_modules"))
            .unwrap();
        fs::remove_dir_all(project.path(&file("test"))).unwrap();
        let runner = r#"async () => ({ stdout: "", stderr: "", exitCode: 1 })"#;
        let turn = format!(r#"await provider.create({{}}, {{ runner: {runner} }}).execute("hi")"#);
        let test = format!(
            "import {{ expect, test }} from 'vitest'; import provider from '{import}';\ntest('runs', async () => {{ expect({turn}){check} }});"
        );
        project.write(&file("test/one.test.js"), test);
        project
    };
    let coverage = |project: &Project| project.clausal(&["coverage", "--format", "json"]).exits(1);

    let moved = with_a_test("../src/index", ".toMatchObject({ ok: false })");
    fs::rename(moved.path(&file("src")), moved.path(&file("lib"))).unwrap();
    moved.write(
        &file("src/index.ts"),
        "import provider from '../lib/index';\nconst same = provider;\nexport default same;",
    );
    moved.clausal(&["build"]).exits(0);
    assert_eq!(coverage(&moved).says("lib/events.ts").codes(), ["coverage/below-threshold"]);

    let minified = with_a_test("../provider.mjs", ".toMatchObject({ ok: false })");
    let mut esbuild = std::process::Command::new(minified.path("node_modules/.bin/esbuild"));
    minified.write(MODULE, Ran::of(esbuild.arg("--minify").arg(minified.path(MODULE))).exits(0).stdout);
    fs::remove_dir_all(minified.path(&file("src"))).unwrap();
    assert_eq!(coverage(&minified).says("of its words").codes(), ["coverage/below-threshold"]);

    let unasserting = with_a_test("../src/index", ".toBeDefined()");
    unasserting.write("clausal.toml", "coverage = 1");
    assert_eq!(coverage(&unasserting).codes(), ["coverage/unasserted"]);
    unasserting.edit(&file("test/one.test.js"), "toBeDefined()", "toMatchObject({ ok: false })");
    unasserting.clausal(&["coverage"]).exits(0);
}
