//! Whole reports, in every format. Read the diff of `harness/tests/snapshots/` after you renew them.

use crate::support::{Project, assert_current};

const FORMATS: [(&str, &str); 6] =
    [("human", "txt"), ("json", "json"), ("junit", "xml"), ("github", "log"), ("markdown", "md"), ("html", "html")];

#[test]
fn a_report_with_a_pass_a_waiver_a_skip_findings_and_an_error() {
    let project = Project::with("gemini");
    project.copy("providers-under-test/codex-ts", "providers-under-test/codex-ts");
    std::fs::remove_dir_all(project.path("providers-under-test/codex-ts/src")).unwrap();
    let module = "providers-under-test/codex-ts/provider.mjs";
    project.edit(module, "onLine, prompt)", "onLine, prompt.trim())");
    project.edit(module, "output.exitCode === 0 && ", "");
    project.write("providers-under-test/broken/meta.json", "{\n\"author\": 7}");

    // Not `sandbox`, whose result depends on the machine.
    let clauses =
        ["gate", "captures", "prompt-intact", "pin-verbatim", "mcp-additive", "failure-honest", "claims-backed"];
    let mut command = project.command(&["check"]);
    command.args(clauses.map(|id| format!("--clause={id}"))).env_remove("GITHUB_WORKSPACE");
    crate::support::Ran::of(command.args(FORMATS.map(|(format, _)| format!("--report={format}={format}")))).exits(2);
    let timing = regex::Regex::new(r#" time="[0-9.]+""#).unwrap();
    for (format, extension) in FORMATS {
        assert_current(
            &format!("harness/tests/snapshots/report.{extension}"),
            &timing.replace_all(&project.read(format), ""),
        );
    }
}
