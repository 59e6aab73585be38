//! A capture is saved whole, by one writer, and only if `check` can read it. The logs are invented.

use std::process::{Command, Stdio};

use super::{CAPTURES, Parrot};
use crate::support::Ran;

fn log(run: usize) -> String {
    format!("warning {run}\n{{\"type\":\"error\",\"text\":\"run {run}\"}}\n")
}

/// With all that `captures` requires but `failure`.
fn recorded() -> Parrot {
    let parrot = Parrot::new();
    parrot.capture("hello tool-notice reply-notice").exits(0);
    (0..8).for_each(|run| parrot.project.write(&format!("{run}.log"), log(run)));
    parrot
}

#[test]
fn of_many_imports_at_once_one_is_saved_whole() {
    let parrot = recorded();
    let start = |run| {
        let mut import = parrot.command(&format!("capture parrot failure --from-log {run}.log"));
        import.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    let imports: Vec<_> = (0..8).map(start).collect();
    let saved: Vec<_> =
        (0..).zip(imports).filter_map(|(run, mut it)| it.wait().unwrap().success().then_some(run)).collect();
    assert_eq!(saved.len(), 1, "{saved:?}");
    assert_eq!(parrot.saved("failure.stderr.txt") + &parrot.saved("failure.stdout.jsonl"), log(saved[0]));
    parrot.run("check parrot --clause captures").exits(0);
}

#[test]
#[ignore = "needs strace"]
fn a_kill_at_any_step_leaves_the_old_capture_or_the_new_one() {
    let parrot = recorded();
    for calls in ["/^rename", "/^unlink"] {
        for step in 1.. {
            parrot.run("capture parrot failure --from-log 0.log --force").exits(0);
            let import = parrot.command("capture parrot failure --from-log 1.log --force");
            let mut traced = Command::new("strace");
            traced.args(["-o", "/dev/null", "-e", &format!("inject={calls}:signal=KILL:when={step}")]);
            traced.arg(import.get_program()).args(import.get_args()).current_dir(parrot.project.root());
            if Ran::of(traced.env("TMPDIR", parrot.project.path("tmp"))).code == Some(0) {
                assert!(step > 3);
                break;
            }
            parrot.run("check parrot --clause captures").exits(0);
            parrot.run("scrub").exits(0);
            let saved = parrot.saved("failure.stderr.txt") + &parrot.saved("failure.stdout.jsonl");
            assert!(saved == log(0) || saved == log(1), "{saved}");
            assert!(!parrot.listing(CAPTURES).iter().any(|file| file.starts_with('.')));
        }
    }
}

#[test]
fn what_check_could_not_read_is_not_saved() {
    let parrot = Parrot::new();
    parrot.project.write("deep.log", format!("{{}}\n{{\"a\":{}{}}}\n", "[".repeat(200), "]".repeat(200)));
    parrot.run("capture parrot failure --from-log deep.log").exits(2).says("nothing was saved").says("json_depth");
    assert_eq!(parrot.everything(), "");
}

#[test]
fn a_stream_with_utf_16_in_it_is_saved_readable_and_redacted() {
    let parrot = Parrot::with("PARROT_ALSO", r"printf 'P\0A\0S\0S\0W\0O\0R\0D\0=\0a\0b\0c\0\n' >&2");
    parrot.capture("hello tool-notice reply-notice failure").exits(0);
    assert_eq!(parrot.saved("hello.stderr.txt"), "PASSWORD=[redacted]\n");
    parrot.run("check parrot --clause captures").exits(0);
}

#[test]
fn a_log_may_be_cut_in_the_middle_of_a_character() {
    let whole = "é one\ntwo 😀";
    let utf16: Vec<_> = format!("\u{feff}{whole}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases = [(&whole.as_bytes()[1..whole.len() - 1], " one\ntwo "), (&utf16[..utf16.len() - 1], "é one\ntwo ")];
    for (bytes, saved) in cases {
        let parrot = Parrot::new();
        parrot.project.write("cut.log", bytes);
        parrot.run("capture parrot failure --from-log cut.log").exits(0);
        assert_eq!(parrot.saved("failure.stdout.txt"), saved);
    }
}

#[test]
fn an_exit_code_may_be_written_with_a_point() {
    let parrot = recorded();
    parrot.run("capture parrot failure --from-log 0.log").exits(0);
    parrot.project.edit(&format!("{CAPTURES}/failure.meta.json"), "\"exitCode\": 1", "\"exitCode\": 1.0");
    parrot.run("check parrot --clause captures --clause failure-honest").exits(0).says("2 passed");
}
