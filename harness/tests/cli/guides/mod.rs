//! Every command of the README and the guides, run as a reader would.

pub mod reader;

use std::path::PathBuf;

use self::reader::Reader;
use crate::support::{built_folder, copy_tree, path_from, repository};

/// With this build of clausal installed, and with a folder for mocks first on `PATH`.
fn reader() -> Reader {
    let mut reader = Reader::with_path(Default::default());
    reader.variables.push(("PATH", path_from(&[reader.project.path("bin"), built_folder()])));
    reader
}

/// Lays a registry's part of this repository in `../clausal`, and gives that folder.
fn checkout(reader: &Reader) -> PathBuf {
    let root = reader.project.path("clausal");
    ["kit", "providers-under-test", "categories"]
        .iter()
        .for_each(|it| copy_tree(&repository().join(it), &root.join(it)));
    for file in ["index.json", "package.json"] {
        std::fs::copy(repository().join(file), root.join(file)).unwrap();
    }
    root
}

fn in_a_checkout() -> Reader {
    let mut reader = reader();
    reader.dir = checkout(&reader);
    reader
}

/// In a clone of the last commit, with no clausal installed. `cargo install` puts one in the test's own folder.
fn in_a_clone() -> Reader {
    let mut reader = Reader::with_path(Default::default());
    let root = reader.project.root().to_owned();
    reader.variables.extend([("PATH", path_from(&[root.join("bin")])), ("CARGO_INSTALL_ROOT", root.into())]);
    reader.run(&format!("git clone {:?} ../clausal && cd ../clausal", repository()));
    reader
}

#[test]
fn each_page_with_a_command_is_followed_by_a_test() {
    for page in crate::docs::pages().iter().filter(|page| *page == "README.md" || page.contains("/guides/")) {
        let has_commands = std::fs::read_to_string(repository().join(page)).unwrap().contains("```sh");
        assert!(!has_commands || include_str!("mod.rs").contains(&format!(".follow({page:?})")), "{page}");
    }
}

#[test]
#[ignore = "needs Node"]
fn the_tutorial() {
    reader().follow("docs/guides/tutorial.md");
}

#[test]
fn autodev() {
    in_a_checkout().follow("docs/guides/autodev.md");
}

#[test]
#[ignore = "needs the crates of a host"]
fn use_a_provider() {
    let mut reader = in_a_checkout();
    reader.run("clausal mock codex --dir ../bin");
    reader.follow("docs/guides/use-a-provider.md");
}

#[test]
#[ignore = "slow: it installs codex and its SDK"]
fn slow_check_an_adapter() {
    reader().follow("docs/guides/check-an-adapter.md");
}

#[test]
#[ignore = "slow: it installs codex"]
fn slow_mock_a_cli() {
    reader().follow("docs/guides/mock-a-cli.md");
}

#[test]
#[ignore = "slow: it installs codex, and records it twice"]
fn slow_write_a_provider() {
    reader().follow("docs/guides/write-a-provider.md");
}

#[test]
#[ignore = "slow: it installs codex, and records it twice"]
fn slow_record_a_cli() {
    let mut reader = in_a_checkout();
    // The account is a mock, which meets a limit in its third turn.
    reader.run("clausal mock codex hello resume limit --dir ../bin && git init");
    reader.follow("docs/guides/record-a-cli.md");
}

#[test]
#[ignore = "slow: it verifies a provider"]
fn slow_keep_a_registry() {
    let reader = reader();
    checkout(&reader);
    reader.follow("docs/guides/keep-a-registry.md");
}

#[test]
#[ignore = "slow: it builds and tests a clone, and builds it for release"]
fn slow_the_readme_and_the_install() {
    let mut reader = in_a_clone().follow("README.md");
    reader.dir = reader.project.path("clausal");
    reader.follow("docs/guides/install.md");
}

#[test]
#[ignore = "slow: it installs packages, and verifies three providers"]
fn slow_the_other_hosts() {
    let in_a_registry = || {
        let mut reader = reader();
        reader.run("git init && clausal init");
        reader
    };
    in_a_registry().follow("docs/guides/ax-services.md");
    in_a_registry().follow("docs/guides/codebolt-agents.md");
    in_a_registry().follow("docs/guides/codebolt-environments.md");
}
