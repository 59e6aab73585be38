//! The wheel and the npm packages, installed outside this checkout and used with no Rust.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::guides::reader::Reader;
use crate::support::{Project, Ran, repository};

const VITEST: &str = r#"import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { standIn } from "clausal";
test("a limit", () => {
  const codex = standIn("codex", "limit");
  const ran = spawnSync("codex", ["exec", "--json", "--skip-git-repo-check"], { env: codex.env, input: "hi" });
  expect([ran.status, String(ran.stdout)]).toEqual([1, expect.stringContaining("usage limit")]);
  expect(codex.calls()).toMatchObject([{ stdin: "hi", scenarios: ["limit"] }]);
  expect(() => standIn("codex", "limti")).toThrow(/limit/);
});"#;

const PYTEST: &str = r#"import subprocess, pytest
def test_a_reply(stand_in):
    codex = stand_in("codex", "hello", reply="-Mine")
    assert "-Mine" in subprocess.check_output(["codex", "exec", "--json", "--skip-git-repo-check"], input="hi", text=True)
    assert [call["stdin"] for call in codex.calls()] == ["hi"]
    with pytest.raises(ValueError, match="limit"):
        stand_in("codex", "limti")
"#;

/// With the project's own programs first on `PATH`, and no Cargo.
fn run(project: &Project, program: impl AsRef<Path>, args: &[&str]) -> Ran {
    Ran::of(Command::new(program.as_ref()).args(args).current_dir(project.root()).env("PATH", path(project)))
}

fn path(project: &Project) -> std::ffi::OsString {
    let usual = std::env::var_os("PATH").unwrap();
    let usual = std::env::split_paths(&usual).filter(|folder| !folder.join("cargo").exists());
    let own = ["node_modules/.bin", ".venv/bin"].map(|folder| project.path(folder));
    std::env::join_paths(own.into_iter().chain(usual)).unwrap()
}

fn example(guide: &str, language: &str) -> String {
    let page = std::fs::read_to_string(repository().join(format!("docs/guides/{guide}.md"))).unwrap();
    crate::docs::blocks(&page, language)[0].into()
}

fn does_what_needs_no_rust(project: &Project) {
    run(project, "clausal", &["check", "--clause", "failure-honest"]).exits(0).says("pass   failure-honest");
    let module = repository().join("providers-under-test/codex-ts/provider.mjs");
    run(project, "clausal", &["check", module.to_str().unwrap()]).exits(0).says("pass   output-tolerant");
    run(project, "clausal", &["mock", "codex", "--", "sh", "-c", "codex --version; exit 7"]).exits(7).says("codex-cli");
}

fn with_npm(tarballs: &[&str]) {
    let project = Project::typescript_example();
    project.write("package.json", r#"{"type": "module"}"#);
    run(&project, "npm", &[&["install", "--offline"], tarballs].concat()).exits(0).says("added 2 packages");
    project
        .write("glue.mjs", r#"import { serve } from "clausal"; import { run } from "./dist/adapter.js"; serve(run);"#);
    does_what_needs_no_rust(&project);

    std::os::unix::fs::symlink(repository().join("node_modules/vitest"), project.path("node_modules/vitest")).unwrap();
    project.write("mock.test.js", VITEST);
    project.write("guide.test.ts", example("mock-a-cli", "ts"));
    project
        .write("adapter.mjs", Reader::with_path(path(&project)).follow("docs/guides/tutorial.md").read("adapter.mjs"));
    project.git(&["init"]);
    let vitest = repository().join("node_modules/.bin/vitest");
    run(&project, vitest, &["run", "mock.test", "guide.test"]).exits(0).says("2 passed");

    project.write("glue.mjs", example("check-an-adapter", "js"));
    project.write("clausal.toml", "[adapter.mine]\ncli = 'codex'\ncommand = ['node', 'glue.mjs']\nreports = ['reply']");
    run(&project, "clausal", &["check", "--clause", "success-reported"]).exits(0);
}

fn with_pip(wheel: &str) {
    let project = Project::bare();
    project.copy("examples/python", "");
    run(&project, "python3", &["-m", "venv", ".venv"]).exits(0);
    run(&project, "pip", &["install", "--only-binary", ":all:", wheel, "pytest"]).exits(0);
    let glue = project.read("glue.py");
    project
        .write("glue.py", format!("{}\nfrom clausal import serve\nserve(run)", glue.split("def say").next().unwrap()));
    does_what_needs_no_rust(&project);

    project.write("test_mock.py", PYTEST);
    project.write("test_guide.py", example("mock-a-cli", "python"));
    run(&project, "pytest", &["test_mock.py", "test_guide.py"]).exits(0).says("2 passed");
    Reader::with_path(path(&project)).follow("docs/guides/tutorial.md");
}

#[test]
#[ignore = "slow: it builds clausal again"]
fn slow_each_package_checks_and_mocks_with_no_rust() {
    let out = Project::bare();
    let mut package = Command::new(repository().join("ci/package.sh"));
    package.arg(out.root()).args(["--profile", "dev", "--target-dir"]).arg(repository().join("target/packaged"));
    Ran::of(&mut package).exits(0);
    let files: Vec<PathBuf> = out.root().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let ending = |ending| Vec::from_iter(files.iter().flat_map(|it| it.to_str()).filter(|it| it.ends_with(ending)));
    assert_eq!([".whl", ".tgz", ".tar.gz"].map(|it| ending(it).len()), [1, 2, 1]);
    with_npm(&ending(".tgz"));
    with_pip(ending(".whl")[0]);
}
