//! The `process` check: what only a program that starts the CLI can get wrong.

mod cases;

use self::cases::Case;
use super::{failure_honest, output_tolerant};
use crate::agent_cli::adapter::{Conduct, Offer};
use crate::agent_cli::subject::{CrashKind, Need};
use crate::agent_cli::{Clause, ClauseRun, ReplayResult, Suite};
use crate::core::text::{clip, shown};
use crate::core::{Code, Finding, Rule, Waivable};

const EARLY_EXIT: Code = Code::new(
    "process/early-exit",
    "Handle an error on the CLI's stdin (EPIPE, `BrokenPipeError`), and then report its exit code and stderr. In Node, \
     add `child.stdin.on(\"error\", () => {})` before you write.",
);
const SPLIT_CHARACTER: Code = Code::new(
    "process/split-character",
    "Decode the stream and not each chunk, and keep a partial line until its newline comes. In Node, call \
     `child.stdout.setEncoding(\"utf8\")`.",
);
const LONG_LINE: Code = Code::new(
    "process/long-line",
    "Read lines of any length. Lift the reader's limit, such as Node's `maxBuffer`, the `limit` of asyncio, or the \
     buffer of Go's `bufio.Scanner`.",
);
const STDERR_FLOOD: Code = Code::new(
    "process/stderr-flood",
    "Read stderr while you read stdout, and keep only its end. A pipe that nobody reads fills, and stops the CLI.",
);
pub const STDIN_OPEN: Code = Code::new(
    "process/stdin-open",
    "Close the CLI's stdin once you have written to it, or start it with none (`\"ignore\"`, `DEVNULL`).",
);
const KILLED: Code = Code::new(
    "process/killed",
    "Fail the call when the process ends with a signal and no exit code. Do not wait for its last event.",
);
const MISSING: Code =
    Code::new("process/missing", "Fail the call when the CLI cannot start. In Node, add `child.on(\"error\", …)`.");
const CANCEL: Code = Code::new(
    "process/cancel",
    "On a cancel, send the CLI SIGTERM, then SIGKILL if it still runs some seconds later, and return.",
);

pub const RULE: Rule = Rule {
    id: "process",
    summary: "An adapter survives all that a process can do",
    rule: "It is for an adapter, which starts the CLI itself.\n\n\
           | the CLI | the adapter must |\n|---|---|\n\
           | exits with an error before it reads a large prompt | survive, and report that error |\n\
           | is read in pieces that end inside a character or a line | give the same result |\n\
           | prints a line of 100 kB, 1 MiB or 5 MB, on either stream | give the same result |\n\
           | writes megabytes to stderr | not block |\n\
           | waits for the end of stdin | close it |\n\
           | dies of a signal, or is not there | fail, and soon |\n\
           | hangs, and may ignore SIGTERM | end it on a cancel, and return, within 15 s |\n\n\
           A wait for a child that the CLI left behind is a note.",
    why: "These faults show only under load or on a bad day, and then they hang or end the whole host.",
    codes: &[EARLY_EXIT, SPLIT_CHARACTER, LONG_LINE, STDERR_FLOOD, STDIN_OPEN, KILLED, MISSING, CANCEL],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(13);

fn judge(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    let is_left_open =
        |replayed: &&ReplayResult| replayed.crash.as_ref().is_some_and(|it| it.kind == CrashKind::StdinOpen);
    if let Some(replayed) = suite.baselines().plain.iter().find(is_left_open) {
        return run.case("stdin-open", |run| {
            run.keep_transcript(replayed);
            no_result(&STDIN_OPEN, replayed)
        });
    }
    let mut lanes = cases::all(suite);
    if run.needs(Need::Reported(Offer::Cancel)).is_some() {
        lanes.extend(cases::cancels(suite));
    }
    lanes.iter_mut().for_each(|lane| lane.retain(|case| run.takes(&case.name)));
    // A case that hangs takes its whole deadline, so each kind has an adapter of its own.
    let played: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = lanes.iter().map(|lane| scope.spawn(|| play(suite, lane))).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("a panic has ended the program")).collect()
    });
    for (case, results) in played {
        run.count_replays(results.len());
        run.case(&case.name, |run| {
            results.iter().for_each(|replayed| run.keep_transcript(replayed));
            let finding = flaw(run, case, &results)?;
            Some(finding.at(&case.replay.capture.saved.stdout_file, None))
        });
    }
}

/// Each case's own result, then that of the call after it. The lane ends at the first call that gives none.
fn play<'c>(suite: &Suite, lane: &'c [Case<'c>]) -> Vec<(&'c Case<'c>, Vec<ReplayResult>)> {
    let (mut subject, mut played) = (suite.start(), Vec::new());
    for case in lane {
        let mut results = vec![suite.play(&mut *subject, &case.replay)];
        if results[0].crash.is_none() {
            results.extend(case.after.iter().map(|after| suite.play(&mut *subject, after)));
        }
        let has_crashed = results.iter().any(|replayed| replayed.crash.is_some());
        played.push((case, results));
        if has_crashed {
            break;
        }
    }
    played
}

fn no_result(code: &Code, replayed: &ReplayResult) -> Option<Finding> {
    let crash = replayed.crash.as_ref()?;
    Some(replayed.finding(code, format!("the adapter gave no result: {}", clip(&crash.message, 600))))
}

fn flaw(run: &mut ClauseRun<'_>, case: &Case<'_>, results: &[ReplayResult]) -> Option<Finding> {
    let (suite, code, replayed) = (run.suite, case.code, &results[0]);
    let has_found = |run: &ClauseRun<'_>, code: &Code| run.all().iter().any(|finding| finding.code == code.id);
    let plain = &suite.baselines().plain;
    let fails_badly = || suite.bad().any(|capture| plain[capture.index].crash.is_some());
    if plain[case.replay.capture.index].crash.is_some() || ([&EARLY_EXIT, &KILLED].contains(&code) && fails_badly()) {
        run.block("part of it cannot be judged until the adapter gives a result for every capture");
        return None;
    }
    let is_a_hang = replayed.crash.as_ref().is_some_and(|crash| crash.kind == CrashKind::Runaway);
    match case.replay.conduct {
        Conduct::LeavesAChild => {
            if replayed.observed.as_ref()?.waited_for_the_child || is_a_hang {
                run.note("it waits for a child of the CLI that keeps stdout open");
            }
            return None;
        }
        // The cancel has ended the CLI, and the rest is what any kill does.
        Conduct::Hangs { .. }
            if is_a_hang && has_found(run, &KILLED) && !replayed.observed.as_ref()?.outlived_the_cancel =>
        {
            return None;
        }
        // One limit on a buffer, or one pipe that nobody reads, shows in both kinds of case.
        _ if *code == STDERR_FLOOD && !is_a_hang && has_found(run, &LONG_LINE) => return None,
        _ if *code == LONG_LINE
            && has_found(run, &STDERR_FLOOD)
            && case.replay.stderr.len() > case.replay.stdout.len() =>
        {
            return None;
        }
        _ => {}
    }
    if let Some(finding) = no_result(code, replayed) {
        return Some(finding);
    }
    if let Some(late) = results.get(1).and_then(|after| no_result(code, after)) {
        return Some(Finding { variation: replayed.variation.clone(), ..late });
    }
    match case.replay.conduct {
        Conduct::Hangs { .. } => (replayed.observed.as_ref()?.outlived_the_cancel)
            .then(|| replayed.finding(code, "the CLI still runs after a cancel")),
        Conduct::ExitsUnread | Conduct::Killed | Conduct::Missing => unfailed(run, case, replayed),
        _ => {
            let cause = match case.replay.conduct {
                Conduct::InPieces => "output that comes in pieces",
                Conduct::AwaitsStdin => "the wait for stdin",
                _ if *code == LONG_LINE => "a long line",
                _ => "a flood on stderr",
            };
            let usual = results.get(1).unwrap_or(&plain[case.replay.capture.index]);
            output_tolerant::changed(suite, usual, replayed, code, cause)
        }
    }
}

fn unfailed(run: &mut ClauseRun<'_>, case: &Case<'_>, replayed: &ReplayResult) -> Option<Finding> {
    if replayed.is_ok() {
        run.unless_found(&[failure_honest::EXIT_IGNORED])?;
        let finding = replayed.finding(case.code, "the CLI did not finish the turn, but the result is ok");
        return Some(finding.compared("ok: false", "ok: true"));
    }
    // A prompt that is too long for an argument starts nothing, which `prompt-intact` reports.
    replayed.turn().filter(|_| *case.code == EARLY_EXIT)?;
    let cause = failure_honest::untold_cause(run.suite, case.replay.capture, replayed)?;
    run.unless_found(&[failure_honest::CAUSE_LOST])?;
    let finding = replayed.finding(case.code, "the error does not say why the CLI exited");
    Some(finding.compared(format!("an error with words such as {}", shown(&clip(cause, 100))), replayed.shown("error")))
}
