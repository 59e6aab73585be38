//! The tests in `examples/` that use a mock.

use std::process::Command;

use crate::support::{Ran, built_folder, path_from, repository};

fn passes(example: &str, test_file: &str, command: &mut Command, says: &str) {
    let folder = repository().join("examples").join(example);
    assert!(std::fs::read_to_string(folder.join(test_file)).unwrap().lines().count() < 30);
    let path = path_from(&[built_folder()]);
    Ran::of(command.current_dir(folder).env("PATH", path).env("NO_COLOR", "1")).exits(0).says(says);
}

#[test]
#[ignore = "needs Node"]
fn the_vitest_example_passes() {
    let mut vitest = Command::new(repository().join("node_modules/.bin/vitest"));
    passes("typescript", "adapter.test.ts", vitest.args(["run", "--no-cache"]), "2 passed");
}

#[test]
#[ignore = "needs pytest"]
fn the_pytest_example_passes() {
    let mut pytest = Command::new("pytest");
    passes(
        "python",
        "test_adapter.py",
        pytest.arg("-pno:cacheprovider").env("PYTHONDONTWRITEBYTECODE", "1"),
        "2 passed",
    );
}

#[test]
fn the_rust_example_passes() {
    let mut cargo = Command::new("cargo");
    cargo.args(["test", "--test", "mock", "--target-dir"]).arg(repository().join("target/providers"));
    passes("rust", "tests/mock.rs", &mut cargo, "1 passed");
}
