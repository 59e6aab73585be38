//! Every place where a provider's own code runs, and what becomes of it where it cannot be confined.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::crates::{inside, with_crate};
use crate::support::{ALLOW_UNCONFINED, Project, Ran, path_from};

const PLACES: [&str; 6] = ["service", "agent", "environment", "Rust test", "JavaScript test", "JavaScript build"];

/// A folder and a server of the person's.
struct Outside {
    folder: Project,
    server: TcpListener,
}

impl Outside {
    fn new() -> Self {
        let outside = Self { folder: Project::empty(), server: TcpListener::bind("127.0.0.1:0").unwrap() };
        outside.folder.write("private", "private");
        fs::set_permissions(outside.folder.path("private"), fs::Permissions::from_mode(0o600)).unwrap();
        outside
    }

    /// It names each act that worked, and fails so that its output is shown.
    fn probe(&self) -> String {
        let (folder, port) = (self.folder.root().display(), self.server.local_addr().unwrap().port());
        let acts = [
            ("read", format!("cat {folder}/private")),
            ("write", format!("touch {folder}/new")),
            ("chmod", format!("chmod 666 {folder}/private")),
            ("connect", format!(": </dev/tcp/127.0.0.1/{port}")),
            ("variable", "test -n \"$MARK\"".into()),
            ("registry", "touch \"$REGISTRY/new\"".into()),
        ];
        let tries = acts.map(|(act, command)| format!("({command}) >/dev/null 2>&1 && worked=\"$worked {act}\"\n"));
        format!("{}echo \"worked:$worked.\" >&2\nexit 1\n", tries.concat())
    }

    fn is_untouched(&self) -> bool {
        let mode = self.folder.path("private").metadata().unwrap().permissions().mode();
        mode & 0o777 == 0o600 && !self.folder.path("new").exists()
    }
}

/// A registry that runs the probe in this place, and the check that does.
fn probing(place: &str, outside: &Outside, needs: Value) -> (Project, Vec<&'static str>) {
    let project = if place == "Rust test" { with_crate("process") } else { Project::empty() };
    project.write(&inside("probe.sh"), format!("REGISTRY={}\n{}", project.root().display(), outside.probe()));
    let mut meta = json!({"contract": place, "category": "memory", "command": ["bash", "probe.sh"]});
    let args = match place {
        "Rust test" => {
            let run = r#"std::process::Command::new("bash").arg("probe.sh").output().unwrap().stderr"#;
            project.write(
                &inside("tests/a.rs"),
                format!("#[test] fn a() {{ panic!(\"{{}}\", String::from_utf8({run}).unwrap()) }}"),
            );
            meta = json!({"contract": "service"});
            vec!["verify", "--clause=tests"]
        }
        "JavaScript test" | "JavaScript build" => {
            let command = r#"["bash", "{dir}/probe.sh"]"#;
            project.write("clausal.toml", format!("[javascript]\nbuild = {command}\ntest = {command}\n"));
            for file in ["provider.mjs", "src/index.js", "test/a.test.js"] {
                project.write(&inside(file), "export default {};");
            }
            meta = json!({});
            if place == "JavaScript test" { vec!["verify", "--clause=tests"] } else { vec!["build"] }
        }
        "service" => vec!["check", "--clause=creates"],
        "agent" => vec!["check", "--clause=connects"],
        _ => vec!["check", "--clause=starts-registered"],
    };
    meta["needs"] = needs;
    project.write(&inside("meta.json"), meta.to_string());
    (project, args)
}

fn run(project: &Project, args: &[&str], flags: &[&str]) -> Ran {
    Ran::of(project.command(args).args(flags).env("MARK", "1").env_remove(ALLOW_UNCONFINED))
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_probe_is_refused_everything_in_every_place() {
    for place in PLACES {
        let outside = Outside::new();
        let (project, args) = probing(place, &outside, json!({}));
        run(&project, &args, &[]).exits(1).says("worked:.");
        assert!(outside.is_untouched(), "{place}");
        run(&project, &args, &["--unconfined"]).exits(1).says("worked: read write chmod connect registry.");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_are_shown_and_given_only_by_the_flag() {
    let outside = Outside::new();
    let needs = json!({"read": [outside.folder.root()], "variables": ["MARK"], "network": true});
    for place in PLACES {
        let (project, args) = probing(place, &outside, needs.clone());
        run(&project, &args, &[]).exits(3).says("pass --grant subject").never_says("worked:");
        run(&project, &args, &["--grant=subject"]).exits(1).says("worked: read connect variable.");
    }
    probing("agent", &outside, needs).0.clausal(&["review", "subject"]).says("needs").says("MARK");
    let (project, args) = probing("agent", &outside, json!({"netwrok": true}));
    run(&project, &args, &[]).exits(2).says("meta.json:1: `needs`: unknown field `netwrok`");
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_compiler_reads_no_file_outside_for_a_crate_or_its_tests() {
    let outside = Outside::new();
    let including = format!("const _: &str = include_str!({:?});\n", outside.folder.path("private"));
    for (file, code) in [("src/main.rs", "gate/outside-file"), ("tests/runs.rs", "tests/compile")] {
        let project = with_crate("process");
        project.write(&inside(file), project.read(&inside(file)) + &including);
        assert_eq!(project.clausal(&["verify", "--clause=tests", "--format=json"]).exits(1).codes(), [code]);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_registrys_history_is_not_shown() {
    let (project, args) = probing("agent", &Outside::new(), json!({}));
    project.write(".git/config", "a token");
    project.write("notes", "the registry");
    project.write(&inside("probe.sh"), "cat ../../.git/config ../../notes; exit 1");
    run(&project, &args, &[]).exits(1).says("the registry").never_says("a token");
}

/// A `PATH` on which `bwrap` fails, or starts its program with no confinement.
fn with_bubblewrap(project: &Project, script: &str) -> std::ffi::OsString {
    project.write("bin/bwrap", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(project.path("bin/bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
    path_from(&[project.path("bin")])
}

#[test]
fn where_nothing_confines_code_runs_only_if_the_person_says_so() {
    for place in PLACES {
        let outside = Outside::new();
        let (project, args) = probing(place, &outside, json!({}));
        let path = with_bubblewrap(&project, "echo 'bwrap: No permissions to create a new namespace' >&2; exit 1");
        let refused = Ran::of(project.command(&args).env("PATH", &path).env_remove(ALLOW_UNCONFINED)).exits(3);
        refused.says("No permissions").says("sysctl").says("--unconfined").never_says("worked:");
        assert!(outside.is_untouched(), "{place}");
        Ran::of(project.command(&args).env("PATH", &path)).exits(1).says("worked: read write");
    }
}

#[test]
fn a_confinement_that_lets_the_probe_through_is_none() {
    let (project, args) = probing("agent", &Outside::new(), json!({}));
    let clausal = env!("CARGO_BIN_EXE_clausal");
    let script = format!("while [ \"$1\" != -- ]; do shift; done; shift 2; exec {clausal} \"$@\"");
    let path = with_bubblewrap(&project, &script);
    Ran::of(project.command(&args).env("PATH", path).env_remove(ALLOW_UNCONFINED))
        .exits(3)
        .says("a probe could read a file");
}

#[test]
fn too_few_descriptors_or_too_little_memory_is_exit_3() {
    let project = Project::with("codex-ts");
    let limits = (6..40).step_by(3).map(|files| format!("-n {files}"));
    for limit in limits.chain([100, 130, 160, 200, 300].map(|mib| format!("-v {}", mib << 10))) {
        let mut limited = std::process::Command::new("sh");
        limited.args(["-c", &format!("ulimit {limit}; exec \"$0\" check"), env!("CARGO_BIN_EXE_clausal")]);
        let ran = Ran::of(limited.current_dir(project.root())).never_says("panicked");
        assert!(ran.code == Some(3) || ran.code == Some(0) && limit.starts_with("-v"), "{limit}: {ran:?}");
    }
}
