//! The cache, shared, damaged and interrupted.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use walkdir::WalkDir;

use crate::crates::{inside, with_crate};
use crate::support::{Project, Ran};

fn build(project: &Project, cache: &Path) -> Command {
    let mut command = project.command(&["build"]);
    command.env("CLAUSAL_CACHE_DIR", cache);
    command
}

fn lock_after_build(project: &Project, cache: &Path) -> String {
    Ran::of(&mut build(project, cache)).exits(0);
    project.read(&inside("provider.lock"))
}

fn files_in(dir: &Path) -> Vec<PathBuf> {
    WalkDir::new(dir)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
        .collect()
}

#[test]
fn processes_that_share_a_cache_each_get_their_own_provider() {
    let (shared, apart) = (Project::empty(), Project::empty());
    let projects = ["one", "two", "three"].map(|word| {
        let project = with_crate("process");
        project.edit(&inside("src/main.rs"), "hello", word);
        project
    });
    let at_once = std::thread::scope(|scope| {
        projects
            .each_ref()
            .map(|project| scope.spawn(|| lock_after_build(project, shared.root())))
            .map(|run| run.join().unwrap())
    });
    assert_eq!(at_once, projects.each_ref().map(|project| lock_after_build(project, apart.root())));
}

#[test]
fn a_damaged_cache_mends_itself() {
    let (project, cache) = (with_crate("process"), Project::empty());
    let lock = lock_after_build(&project, cache.root());
    files_in(cache.root()).iter().for_each(|file| fs::write(file, "damaged").unwrap());
    assert_eq!(lock_after_build(&project, cache.root()), lock);
}

#[test]
fn a_kill_in_mid_build_mends_itself() {
    let (project, cache, clean) = (with_crate("process"), Project::empty(), Project::empty());
    let mut building = build(&project, cache.root()).stdout(Stdio::null()).spawn().unwrap();
    let has_begun = || files_in(cache.root()).iter().any(|file| file.ends_with("invoked.timestamp"));
    while !has_begun() && building.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    building.kill().unwrap();
    building.wait().unwrap();
    project.edit(&inside("src/main.rs"), "hello", "changed meanwhile");
    assert_eq!(lock_after_build(&project, cache.root()), lock_after_build(&project, clean.root()));
}

#[test]
fn flags_and_settings_of_the_machine_do_not_change_the_bytes() {
    let (project, plain, tuned) = (with_crate("process"), Project::empty(), Project::empty());
    let lock = lock_after_build(&project, plain.root());
    tuned.write(".cargo/config.toml", "[build]\nrustflags = [\"-Copt-level=3\"]\n[profile.release]\ndebug = true\n");
    let variables =
        [("RUSTFLAGS", "-Copt-level=3"), ("RUSTC_WRAPPER", "false"), ("CARGO_PROFILE_STAGE_OPT_LEVEL", "3")];
    Ran::of(build(&project, &tuned.path("cache")).envs(variables)).exits(0);
    assert_eq!(project.read(&inside("provider.lock")), lock);
}
