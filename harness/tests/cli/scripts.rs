//! The workflows, and the scripts that they call.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use crate::scaffold::registry;
use crate::support::{Project, Ran, repository};

/// Runs a registry's script with `clausal` on the path, behind the programs in its own `bin/`.
fn script(project: &Project, name: &str) -> Command {
    let built = Path::new(env!("CARGO_BIN_EXE_clausal")).parent().unwrap();
    let path = format!("{}:{}:{}", project.path("bin").display(), built.display(), std::env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.arg(name).current_dir(project.root()).env("PATH", path).env_remove("GITHUB_WORKSPACE");
    bash
}

#[test]
#[ignore = "needs Node and the packages of ci/install-node.sh"]
fn the_gate_script_judges_a_pull_request_and_writes_its_summary() {
    let project = registry(&[]);
    symlink(repository().join("node_modules"), project.path("node_modules")).unwrap();
    ["package.json", "tsconfig.json"]
        .iter()
        .for_each(|file| project.write(file, fs::read(repository().join(file)).unwrap()));
    project.git(&["init", "--initial-branch", "base"]);
    project.commit();
    project.git(&["switch", "--create", "change"]);
    project.copy("providers-under-test/codex-ts", "providers-under-test/codex-ts");
    let gate = || {
        project.write("target/summary", "");
        let variables = [
            ("BASE", "base"),
            ("PARTITION", "1/1"),
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_STEP_SUMMARY", "target/summary"),
        ];
        (Ran::of(script(&project, "ci/gate.sh").envs(variables)), project.read("target/summary"))
    };

    let (ran, summary) = gate();
    ran.exits(1).says("::error file=index.json,title=codex-ts%3A%3Aindex::index/unlisted");
    assert!(summary.contains("index/unlisted") && !summary.contains("Review of"), "{summary}");

    project.clausal(&["index"]).exits(0);
    let (ran, summary) = gate();
    ran.exits(0).never_says("::error");
    assert!(summary.contains("all checks hold") && summary.contains("## Review of codex-ts"), "{summary}");
    assert!(["junit.xml", "report.html"].iter().all(|file| project.path("target/reports").join(file).is_file()));
}

#[test]
fn the_drift_script_takes_the_providers_that_name_a_package_and_keeps_the_exit_code() {
    let project = registry(&[]);
    Ran::of(&mut script(&project, "ci/drift.sh")).exits(2).says("nothing to compare");

    project.write("bin/clausal", "#!/usr/bin/env bash\necho \"$*\"; exit 1\n");
    fs::set_permissions(project.path("bin/clausal"), fs::Permissions::from_mode(0o755)).unwrap();
    for (name, record_config) in
        [("a", "package = \"npm:@acme/a@1.2\" # old\r\n"), ("b", "extends='codex'"), ("c", "# package = 'npm:c'")]
    {
        project.write(&format!("providers-under-test/{name}/record.toml"), record_config);
    }
    let ran = Ran::of(&mut script(&project, "ci/drift.sh")).exits(1).says("c: skipped");
    assert_eq!(ran.stdout, "drift --release latest providers-under-test/a providers-under-test/b\n");
}

#[test]
#[ignore = "needs actionlint and shellcheck"]
fn the_linters_accept_every_workflow_and_script() {
    let registries = [
        registry(&[]),
        registry(&["--harness", "https://example.com/it's: a #fork"]),
        registry(&["--harness", repository().to_str().unwrap()]),
    ];
    for root in registries.iter().map(Project::root).chain([repository()]) {
        let files = |folder: &str, extension: &str| {
            let paths = fs::read_dir(root.join(folder)).unwrap().map(|entry| entry.unwrap().path());
            paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect::<Vec<_>>()
        };
        assert_eq!(files(".github/workflows", "yml").len(), 2);
        Ran::of(Command::new("actionlint").args(files(".github/workflows", "yml")).current_dir(root)).exits(0);
        Ran::of(Command::new("shellcheck").args(files("ci", "sh"))).exits(0);
    }
}
