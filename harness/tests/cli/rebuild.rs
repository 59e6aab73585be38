//! `build`, `provider.lock` and `rebuild`.

use crate::crates::{inside, with_crate};
use crate::support::{Project, Ran};

fn rebuild(project: &Project) -> Ran {
    project.clausal(&["rebuild", "--format", "json"])
}

fn built() -> Project {
    let project = with_crate("process");
    project.clausal(&["build"]).exits(0).says("wrote provider.lock");
    project
}

#[test]
fn the_lock_must_exist_and_match_the_sources_and_the_bytes() {
    assert_eq!(rebuild(&with_crate("process")).exits(1).codes(), ["rebuild/no-lock"]);

    let project = built();
    rebuild(&project).exits(0).says("two builds and the lock agree");
    let lock = project.read(&inside("provider.lock"));
    let digest = lock.rsplit('"').nth(1).unwrap();
    project.edit(&inside("provider.lock"), digest, &"0".repeat(64));
    assert_eq!(rebuild(&project).exits(1).codes(), ["rebuild/other-bytes"]);

    project.edit(&inside("src/main.rs"), "hello", "hello there");
    assert_eq!(rebuild(&project).exits(1).codes(), ["rebuild/stale-lock"]);
}

#[test]
fn a_toolchain_with_no_entry_passes_and_is_told_the_entry() {
    let project = built();
    project.edit(&inside("provider.lock"), "\"rustc ", "\"another rustc ");
    rebuild(&project).exits(0).says("would add").says("not checked, as it needs another toolchain");
}

#[test]
fn a_windows_checkout_is_the_same_source() {
    let project = built();
    for file in ["src/main.rs", "Cargo.toml", "Cargo.lock", "provider.lock"].map(inside) {
        project.write(&file, format!("\u{feff}{}", project.read(&file).replace('\n', "\r\n")));
    }
    rebuild(&project).exits(0).says("two builds and the lock agree");
}

#[test]
fn a_merge_of_two_platforms_keeps_both_entries() {
    let project = built();
    let lock = project.read(&inside("provider.lock"));
    let ours = lock.lines().last().unwrap();
    let theirs = ours.replace("\"rustc ", "\"another rustc ");
    project.edit(&inside("provider.lock"), ours, &format!("<<<<<<< ours\n{ours}\n=======\n{theirs}\n>>>>>>> theirs"));
    rebuild(&project).exits(2).says("provider.lock:6: holds a merge conflict");
    project.clausal(&["build"]).exits(0);
    assert_eq!(project.read(&inside("provider.lock")), lock.replace(ours, &format!("{theirs}\n{ours}")));
    project.clausal(&["build"]).exits(0).says("provider.lock is current");
}

#[test]
fn a_crate_that_leaks_its_path_fails_and_says_so() {
    let project = with_crate("process");
    project.edit(&inside("src/main.rs"), "\"hello\"", "\"hello {}\", env!(\"CARGO_MANIFEST_DIR\")");
    project.clausal(&["build"]).exits(0);
    assert_eq!(rebuild(&project).exits(1).says("depends on the path").codes(), ["rebuild/unstable"]);
}

/// A registry whose build command copies the source, and then runs `more`.
#[cfg(unix)]
fn module_built_with(more: &str) -> Project {
    let project = Project::empty();
    project.write(&inside("src/index.js"), "export default {};\n");
    project.write("build.sh", format!("cp \"$1/src/index.js\" \"$2\"\n{more}\n"));
    project.write("clausal.toml", "[javascript]\nbuild = [\"sh\", \"build.sh\", \"{dir}\", \"{out}\"]\n");
    project.clausal(&["build"]).exits(0).says("wrote provider.mjs");
    project
}

#[test]
#[cfg(unix)]
fn a_module_that_was_edited_by_hand_fails_at_that_line() {
    let project = module_built_with("");
    rebuild(&project).exits(0);
    project.write(&inside("provider.mjs"), "export default {};\n// more\n");
    let finding = &rebuild(&project).exits(1).checks()[0]["findings"][0];
    assert_eq!((finding["code"].as_str(), finding["line"].as_u64()), (Some("rebuild/edited"), Some(2)));

    project.write("build.sh", "echo broken >&2; exit 1");
    assert_eq!(rebuild(&project).exits(1).says("broken").codes(), ["rebuild/failed"]);
    project.write("clausal.toml", "[javascript]\nbuild = [\"no-such-bundler\"]\n");
    rebuild(&project).exits(3).says("`no-such-bundler` is not installed");
}

#[test]
#[cfg(unix)]
fn each_leak_of_a_build_command_is_named() {
    let leaks = [
        ("$(date +%s)", "the time"),
        ("$(pwd)", "the path"),
        ("$HOME", "the home folder"),
        ("$LC_ALL", "the locale"),
        ("$TZ", "the time zone"),
        ("$(umask)", "the umask"),
        ("$PATH", "the variable PATH"),
        ("$USER", "other variables"),
    ];
    std::thread::scope(|scope| {
        for (leak, cause) in leaks {
            let project = module_built_with(&format!("echo \"// {leak}\" >>\"$2\""));
            scope.spawn(move || rebuild(&project).exits(1).says(&format!("the build depends on {cause}")));
        }
    });
}

/// A provider whose `build` copies its source to `dist/`, and then runs `more`.
#[cfg(unix)]
fn dist_built_with(more: &str) -> Project {
    let project = Project::empty();
    project.write(&inside("src/main.sh"), "exit 0\n");
    project.write(&inside("build.sh"), format!("mkdir dist; cp src/main.sh dist\n{more}\n"));
    let meta = r#"{"contract": "agent", "command": ["sh", "dist/main.sh"], "build": ["sh", "build.sh"]}"#;
    project.write(&inside("meta.json"), meta);
    project
}

#[test]
#[cfg(unix)]
fn a_dist_must_be_the_build_of_its_sources() {
    let project = dist_built_with("");
    project.clausal(&["check"]).exits(1).says("dist/main.sh has not been built").says("clausal build");
    project.clausal(&["build"]).exits(0).says("wrote dist/");
    rebuild(&project).exits(0).says("two builds agree with dist/");

    project.write(&inside("src/main.sh"), "exit 0\n# more\n");
    project.clausal(&["check"]).exits(1).says("dist/main.sh:2");
    project.write(&inside("dist/stray.sh"), "");
    project.clausal(&["build"]).exits(0);
    assert!(!project.path(&inside("dist/stray.sh")).exists());
    project.write(&inside("dist/stray.sh"), "");
    assert_eq!(rebuild(&project).exits(1).says("does not make dist/stray.sh").codes(), ["rebuild/edited"]);

    project.edit(&inside("meta.json"), r#"["sh", "build.sh"]"#, r#""sh build.sh""#);
    rebuild(&project).exits(2).says("meta.json:1").says("split it into words");
    project.edit(&inside("meta.json"), r#", "build": "sh build.sh""#, "");
    rebuild(&project).exits(3).says("does not say how dist/ is built");
    rebuild(&dist_built_with("pwd >dist/where")).exits(1).says("depends on the path");
}
