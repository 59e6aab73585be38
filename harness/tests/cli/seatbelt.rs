//! What clausal does on macOS, with an invented `sandbox-exec` in the place of bubblewrap.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{ALLOW_UNCONFINED, Project, Ran, repository};

/// With all the programs of `PATH` but bubblewrap, and with this script as `sandbox-exec`.
fn run(project: &Project, script: &str, args: &[&str]) -> Ran {
    let tools = Project::bare();
    tools.write("sandbox-exec", script);
    std::fs::set_permissions(tools.path("sandbox-exec"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = std::env::var_os("PATH").unwrap();
    let (with, without): (Vec<_>, Vec<_>) = std::env::split_paths(&path).partition(|it| it.join("bwrap").exists());
    for program in with.iter().flat_map(|folder| folder.read_dir().unwrap().flatten()) {
        if program.file_name() != "bwrap" {
            let _found_before = symlink(program.path(), tools.root().join(program.file_name()));
        }
    }
    let path = without.into_iter().chain([tools.root().into(), crate::record::INSTALLED.clone()]);
    Ran::of(project.command(args).env_remove(ALLOW_UNCONFINED).env("PATH", std::env::join_paths(path).unwrap()))
}

fn confining() -> String {
    let script = std::fs::read_to_string(repository().join("fixtures/sandbox-exec.py")).unwrap();
    script.replace("/usr/bin/env python3", "/usr/bin/python3")
}

#[test]
#[ignore = "needs Node"]
fn a_profile_that_holds_nothing_back_is_refused() {
    let idle = "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"";
    let ran = run(&Project::typescript_example(), idle, &["check"]).exits(3);
    ran.says("sandbox-exec does not work here: a probe could read a file");
}

#[test]
#[ignore = "needs Node, Python and bubblewrap"]
fn an_adapter_is_checked_and_a_cli_recorded_where_no_path_can_be_moved() {
    let args = ["check", "--strict", "--clause", "own-cli-only", "--clause", "failure-honest"];
    run(&Project::typescript_example(), &confining(), &args).exits(0).says("pass   failure-honest");

    let project = Project::empty();
    project.copy("harness/tests/cli/record/parrot", "providers-under-test/parrot");
    run(&project, &confining(), &["capture", "parrot", "--scripted", "hello", "resume"]).exits(0);
}

#[test]
#[ignore = "needs Node, Python and bubblewrap"]
fn own_tests_run_where_no_path_can_be_moved() {
    for provider in ["codex", "codex-ts"] {
        let args = ["verify", provider, "--strict", "--clause", "tests"];
        let project = Project::with(provider);
        symlink(repository().join("node_modules"), project.path("node_modules")).unwrap();
        project.write("package.json", r#"{"type": "module"}"#);
        run(&project, &confining(), &args).exits(0).says("pass   tests");
    }
}
