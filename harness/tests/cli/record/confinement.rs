//! The sandbox of a scripted run.

use std::net::TcpListener;
use std::process::Command;

use super::{CAPTURES, INSTALLED, Parrot};
use crate::support::{ALLOW_UNCONFINED, Ran};

#[test]
fn a_scripted_run_that_cannot_be_confined_is_refused() {
    let parrot = Parrot::new();
    Ran::of(parrot.command("capture parrot --scripted").env("PATH", &*INSTALLED).env_remove(ALLOW_UNCONFINED))
        .exits(3)
        .says("--unconfined");
    assert_eq!(parrot.everything(), "");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_confined_cli_has_none_of_the_persons_files_variables_or_ports() {
    let (parrot, listener) = (Parrot::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    parrot.project.write("home/diary", "");
    let (home, port) = (parrot.project.path("home"), listener.local_addr().unwrap().port());
    let probes = [
        format!("test -e {}/diary && echo read >&2", home.display()),
        format!("touch {}/left 2>/dev/null", home.display()),
        format!("bash -c ': </dev/tcp/127.0.0.1/{port}' 2>/dev/null && echo connected >&2"),
        "echo ran$MARK >&2".into(),
    ];
    parrot.set("PARROT_ALSO", &probes.join("; "));
    let seen = |flags: &str| {
        Ran::of(parrot.command(&format!("capture parrot hello {flags}")).env("MARK", "-marked")).exits(0);
        (parrot.saved("hello.stderr.txt"), home.join("left").exists())
    };
    assert_eq!(seen("--scripted"), ("ran\n".into(), false));
    assert_eq!(seen("--scripted --unconfined"), ("read\nconnected\nran\n".into(), true));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_death_in_the_sandbox_is_no_exit_code() {
    Parrot::with("PARROT_FAULT", "dies").run("capture parrot hello --scripted").exits(3).says("was killed");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_full_disk_gives_an_error_and_no_part_of_a_capture() {
    let parrot = Parrot::new();
    parrot.project.write("run.log", "a long log\n".repeat(20_000));
    let mut small_disk = Command::new("bwrap");
    small_disk.args(["--dev-bind", "/", "/", "--size", "65536", "--tmpfs"]).arg(parrot.project.path(CAPTURES));
    let script = format!(r#""$0" capture parrot failure --from-log run.log; echo "exit $?"; ls -A {CAPTURES}"#);
    small_disk.args(["sh", "-c", &script, env!("CARGO_BIN_EXE_clausal")]).current_dir(parrot.project.root());
    assert_eq!(Ran::of(&mut small_disk).says("No space left").stdout, "exit 3\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_wrapper_script_brings_the_program_that_it_starts_and_not_the_keys_that_it_reads() {
    let parrot = Parrot::new();
    let (wrapper, keys) = (parrot.project.path("bin/parrot"), parrot.project.path("home/keys"));
    parrot.project.write("home/keys", "");
    let script = format!("#!/bin/sh\ntest -e {keys:?} && echo seen >&2\nexec {:?} \"$@\"\n", INSTALLED.join("parrot"));
    parrot.project.write("bin/parrot", script);
    std::fs::set_permissions(&wrapper, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", parrot.project.path("bin").display());
    Ran::of(parrot.command("capture parrot hello --scripted").env("PATH", path)).exits(0);
    assert!(!parrot.everything().contains("seen"));
}
