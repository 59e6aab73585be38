//! What the sandbox stops, and providers that hang, panic or flood.

use std::process::Command;

use crate::support::{Project, Ran, repository};

#[test]
#[ignore = "needs Landlock"]
fn each_trespass_works_outside_the_sandbox_and_is_stopped_inside() {
    let project = Project::empty();
    project.write("private.txt", "private");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "-o"]).arg(project.path("nothing")).arg(repository().join("fixtures/trespasser.rs"));
    Ran::of(rustc.env("TARGET", project.path("private.txt"))).exits(0);
    let check = |act| project.clausal(&["check", &format!("./{act}"), "--clause", "sandbox", "--strict"]);
    check("nothing").exits(0);

    for act in ["read", "write", "truncate", "list", "socket", "process", "thread", "variable", "memory"] {
        std::fs::hard_link(project.path("nothing"), project.path(act)).unwrap();
        check(act).exits(1).says("sandbox/no-start").says(&format!("{act} was stopped"));
        assert_eq!(project.path("private.written").exists(), !["read", "write"].contains(&act));
        Ran::of(&mut Command::new(project.path(act))).exits(0);
    }
}

#[test]
fn a_provider_that_hangs_panics_or_floods_fails_one_check_and_the_others_run() {
    let faults = [
        ("loop { core::hint::spin_loop() }", "hung"),
        ("panic!(\"too long\")", "src/lib.rs:"),
        ("loop { host.emit(json!(request.prompt)) }", "flooded"),
        ("loop { core::mem::forget(alloc::vec![1_u8; 1 << 24]) }", "memory allocation"),
    ];
    for (fault, symptom) in faults {
        let project = Project::with("codex");
        project.write("clausal.toml", "[limits]\nmemory_mib = 256\n");
        let execute = "fn execute(&self, host: &Host, request: &Request) -> Turn {";
        let faulty = format!("{execute} if request.prompt.len() > 100_000 {{ {fault} }}");
        project.edit("providers-under-test/codex/src/lib.rs", execute, &faulty);
        let ran = project.clausal(&["check", "--report", "json=report.json"]).exits(1).says(symptom);
        let ran = Ran { stdout: project.read("report.json"), ..ran };
        assert_eq!(ran.not_passed(), ["prompt-intact"], "{fault}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_provider_that_may_write_files_has_the_memory_limit_too() {
    use crate::crates::{inside, with_crate};

    let project = with_crate("process");
    project.edit(&inside("meta.json"), "\"service\"", "\"service\", \"category\": \"memory\"");
    project.copy("categories", "categories");
    let greed = "if Vec::<u8>::new().try_reserve(2 << 30).is_err() { panic!(\"refused\") }\nprintln";
    project.edit(&inside("src/main.rs"), "println", greed);
    project.clausal(&["check", "--clause", "creates"]).exits(1).says("refused");
    project.write("clausal.toml", "[limits]\nmemory_mib = 4096\n");
    project.clausal(&["check", "--clause", "creates"]).exits(1).never_says("refused");
}
