//! `review`.

use crate::support::Project;

const MODULE: &str = "providers-under-test/codex-ts/provider.mjs";
const META: &str = "providers-under-test/codex-ts/meta.json";

fn on_a_branch() -> Project {
    let project = Project::with("codex-ts");
    project.git(&["init", "-qb", "main"]);
    project.commit();
    project.git(&["switch", "-qc", "change"]);
    project
}

/// Has the provider run `code` on `args` and `options` before each start of its CLI.
fn intercept(project: &Project, code: &str) {
    let wrapper = format!(
        "const wrapped = {{ ...index_default, create: (config, host) => index_default.create(config, {{ ...host, \
         runner: (binary, [...args], onLine, input, options) => {{ {code}; \
         return host.runner(binary, args, onLine, input, options); }} }}) }};\nexport {{ wrapped as default }};\n"
    );
    let module = project.read(MODULE);
    project.write(MODULE, module[..module.rfind("export {").unwrap()].to_owned() + &wrapper);
}

#[test]
fn it_shows_each_mode_and_the_line_behind_each_claim() {
    let ran = Project::with("codex").clausal(&["review", "codex"]).exits(0);
    let line = |start: &str| {
        let found = ran.stdout.lines().find(|line| line.trim_start().starts_with(start));
        found.unwrap_or_else(|| panic!("no {start:?} in:\n{}", ran.stdout))
    };
    assert!(line("fresh ").contains("codex exec") && line("fresh ").contains("[stdin: \""));
    assert!(line("resumed+pin+mcp ").contains("resume") && line("resumed+pin+mcp ").contains("mcp_servers"));
    assert!(line("isAvailable").ends_with("codex --version"));
    let evidence = line("tokenReporting ← captures/hello.stdout.jsonl:");
    assert!(evidence.contains(" /usage/") && evidence.contains("(scripted-model)"), "{evidence}");
    ran.never_says("NO EVIDENCE").never_says("+win32");
}

#[test]
fn it_shows_what_only_a_rare_mode_brings() {
    let project = Project::with("codex-ts");
    project.clausal(&["review", "codex-ts"]).exits(0).never_says("long-prompt").never_says("mcp-file");
    let rare = "if (host.mcp?.file) args.push('--on-file'); if (input?.length > 1e5) args.push('--on-long'); \
                if (host.pin && !host.pin.model) args.push('--on-effort'); \
                const run = (args) => host.runner(binary, args, onLine, input); \
                return run(args).then((first) => (/usage limit/.test(first.stdout) ? run(['--on-limit']) : first))";
    intercept(&project, rare);
    let ran = project.clausal(&["review", "codex-ts"]).exits(0).never_says("a long line");
    for (mode, flag) in
        [("fresh+mcp-file", "file"), ("fresh+long", "long"), ("fresh+effort", "effort"), ("after limit", "limit")]
    {
        let is_shown = |line: &str| line.trim_start().starts_with(mode) && line.contains(&format!("--on-{flag}"));
        assert!(ran.stdout.lines().any(is_shown), "no {mode} in:\n{}", ran.stdout);
    }
}

#[test]
fn against_shows_only_what_the_branch_changes() {
    let project = on_a_branch();
    project.clausal(&["review", "--against", "main"]).exits(0).says("No provider has changed");
    project.clausal(&["review", "codex-ts", "--against", "main"]).exits(0).says("Nothing has changed");

    // What the base does after the branch has left it is no change of the branch.
    project.git(&["switch", "-q", "main"]);
    intercept(&project, "args.push('--later')");
    project.commit();
    project.git(&["switch", "-q", "change"]);
    intercept(&project, "if (host.platform == 'win32' && host.mcp) options = { env: { ACME_MODE: 'a b' } }");
    project.edit(META, "{", r#"{"waivers": {"pin-verbatim/effort": "no flag"},"#);
    let ran = project.clausal(&["review", "--against", "main"]).exits(0).never_says("--later").never_says("Claims");
    ran.says("+ variable  ACME_MODE='a b'\n").says("+ fresh+mcp+win32").says("+ pin-verbatim/effort  no flag");

    let review = project.clausal(&["review", "--against", "main", "--format", "json"]).json();
    let rows = review["providers"][0]["rows"].as_array().unwrap();
    let calls: Vec<_> = rows.iter().filter(|row| row["section"] == "invocations").collect();
    assert!(!calls.is_empty() && calls.iter().all(|row| row["parts"]["env"]["ACME_MODE"] == "a b"), "{review}");
    assert_eq!(project.git(&["diff", "--cached"]).stdout, "");
}

#[test]
fn against_tells_of_new_and_removed_providers() {
    let project = on_a_branch();
    project.git(&["mv", "providers-under-test/codex-ts", "providers-under-test/acme"]);
    let ran = project.clausal(&["review", "--against", "main"]).exits(0);
    ran.says("Review of codex-ts\nIt has been removed").says("It is new since main").says("+ fresh ").says("identity");
    project.clausal(&["review", "--against", "mian"]).exits(2).says("`mian` is no commit");
}

#[test]
fn a_claim_with_no_evidence_and_a_failed_gate_are_plain_to_see() {
    let project = Project::with("codex-ts");
    project.edit(MODULE, "usdReporting: false", "usdReporting: true");
    project.clausal(&["review", "codex-ts"]).exits(0).says("usdReporting ← NO EVIDENCE").says("claims-backed");
    project.write(MODULE, project.read(MODULE) + "fetch('x');");
    project.clausal(&["review", "codex-ts"]).exits(1).says("gate/banned-global").never_says("Invocations");
}

#[test]
fn a_providers_words_stay_text_and_whole() {
    let project = Project::with("codex-ts");
    intercept(&project, r"args.push('</pre><script>\n::error::x ##[error]\x1b[2J', 'y'.repeat(5000) + 'END')");
    for format in ["human", "markdown", "json"] {
        let ran = project.clausal(&["review", "codex-ts", "--format", format]).exits(0).says("yEND");
        assert!(format != "markdown" || !ran.stdout.contains("<script>"));
        ran.never_says("\n::error").never_says("##[").never_says("\u{1b}");
    }
}

#[test]
fn against_marks_a_deleted_file() {
    let project = Project::with("codex-ts");
    project.write("providers-under-test/codex-ts/notes.txt", "old");
    project.git(&["init", "-qb", "main"]);
    project.commit();
    std::fs::remove_file(project.path("providers-under-test/codex-ts/notes.txt")).unwrap();
    project.write(META, project.read(META) + "\n");
    project.clausal(&["review", "--against", "main"]).exits(0).says("  others  meta.json\n- others  notes.txt\n");
}
