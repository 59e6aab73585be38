//! The `process` check: what only a program that starts the CLI can get wrong.

mod cases;

use self::cases::Case;
use super::{failure_honest, output_tolerant};
use crate::agent_cli::adapter::{Conduct, Offer};
use crate::agent_cli::subject::{CrashKind, Need};
use crate::agent_cli::{Clause, ClauseRun, ReplayResult, Suite};
use crate::core::text::clip;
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
    "On a cancel, send the CLI SIGTERM, then SIGKILL if it still runs some seconds later, and return. A signal to a \
     shell does not reach the CLI: start it with no shell, or signal the whole group. In a dialogue, the protocol's \
     own cancel is enough.",
);
pub const UNANSWERED_REQUEST: Code = Code::new(
    "process/unanswered-request",
    "Answer every request of the CLI under its id, which may be 0. To deny a permission is an answer too.",
);
pub const INVALID_MESSAGE: Code = Code::new(
    "process/invalid-message",
    "Send each message as the protocol's schema has it. Begin with `initialize`, and use the ids that the CLI gave.",
);
const UNKNOWN_MESSAGE: Code = Code::new(
    "process/unknown-message",
    "Ignore a notification that you do not know. Answer such a request with an error, and go on with the turn.",
);
const OUT_OF_ORDER: Code = Code::new(
    "process/out-of-order",
    "Match an answer to its request by id, and tell it from a request by the lack of a method: each side counts its own \
     ids. Listen for a turn's notifications before you send its request.",
);
const OPEN_REQUEST: Code = Code::new(
    "process/open-request",
    "When the CLI ends, fail every request that still waits and the turn. Handle an error on its stdin, as an answer may \
     come too late.",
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
           | hangs, and may ignore SIGTERM | end it on a cancel, and return, within 15 s |\n\
           | in a dialogue, refuses a message that lacks what the protocol requires | send none |\n\
           | asks for permission | answer |\n\
           | sends an unknown notification or request | give the same result, and answer the request |\n\
           | answers late or in another order, and in ACP reuses the client's id | give the same result |\n\
           | dies while a request of either side is open | fail, and soon |\n\n\
           A wait for a child that the CLI left behind is a note.",
    why: "These faults show only under load or on a bad day, and then they hang or end the whole host.",
    codes: &[
        EARLY_EXIT,
        SPLIT_CHARACTER,
        LONG_LINE,
        STDERR_FLOOD,
        STDIN_OPEN,
        KILLED,
        MISSING,
        CANCEL,
        UNANSWERED_REQUEST,
        INVALID_MESSAGE,
        UNKNOWN_MESSAGE,
        OUT_OF_ORDER,
        OPEN_REQUEST,
    ],
    // The others may keep every check from running.
    waivable: Waivable::Only(&[
        EARLY_EXIT,
        SPLIT_CHARACTER,
        LONG_LINE,
        STDERR_FLOOD,
        KILLED,
        MISSING,
        CANCEL,
        UNKNOWN_MESSAGE,
        OUT_OF_ORDER,
        OPEN_REQUEST,
    ]),
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(13);

fn judge(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    for (name, code, kind) in [
        ("stdin-open", &STDIN_OPEN, CrashKind::StdinOpen),
        ("unanswered-request", &UNANSWERED_REQUEST, CrashKind::Unanswered),
        ("invalid-message", &INVALID_MESSAGE, CrashKind::Invalid),
    ] {
        if let Some(replayed) =
            suite.baselines().plain.iter().find(|it| it.crash.as_ref().is_some_and(|it| it.kind == kind))
        {
            return run.case(name, |run| {
                run.keep_transcript(replayed);
                no_result(code, replayed)
            });
        }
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
    if replayed.crash.as_ref().is_some_and(|crash| crash.kind == CrashKind::Invalid) {
        return no_result(&INVALID_MESSAGE, replayed);
    }
    let is_a_hang = replayed.crash.as_ref().is_some_and(|crash| crash.kind.stops_a_clause());
    match case.replay.conduct {
        Conduct::LeavesAChild => {
            if replayed.observed.as_ref()?.waited_for_the_child || is_a_hang {
                run.note("allowed: it waits for a process that the CLI left behind with stdout open");
            }
            return None;
        }
        // The cancel has ended the CLI, and the rest is what any kill does.
        Conduct::Hangs { .. }
            if is_a_hang
                && (has_found(run, &KILLED) || has_found(run, &OPEN_REQUEST))
                && !replayed.observed.as_ref()?.outlived_the_cancel =>
        {
            return None;
        }
        // It is running already, so its file was not needed.
        Conduct::Missing if replayed.turn().is_some() => return None,
        _ if is_a_hang && [&UNKNOWN_MESSAGE, &OUT_OF_ORDER].contains(&code) && has_found(run, &UNANSWERED_REQUEST) => {
            return None;
        }
        // An adapter that does not notice the CLI's end hangs in each of these.
        _ if is_a_hang && [&EARLY_EXIT, &KILLED].contains(&code) && has_found(run, &OPEN_REQUEST) => return None,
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
        Conduct::ExitsUnread | Conduct::Killed | Conduct::Missing | Conduct::DiesAsked => unfailed(run, case, replayed),
        _ if *code == UNANSWERED_REQUEST => None,
        _ => {
            let cause = match case.replay.conduct {
                Conduct::InPieces => "output that comes in pieces",
                Conduct::AwaitsStdin => "the wait for stdin",
                Conduct::OutOfOrder => "the order of the answers",
                _ if *code == UNKNOWN_MESSAGE => "an unknown message",
                _ if *code == LONG_LINE => "a long line",
                _ => "a flood on stderr",
            };
            let usual = results.get(1).unwrap_or(&plain[case.replay.capture.index]);
            let finding = output_tolerant::changed(suite, usual, replayed, code, cause)?;
            let is_of_stderr = case.replay.stderr.len() > case.replay.stdout.len();
            run.unless_found(if is_of_stderr { &[output_tolerant::STDERR] } else { &[] }).map(|()| finding)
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
    Some(
        finding.compared(
            format!("an error with words such as {}", failure_honest::quoted(cause)),
            replayed.shown("error"),
        ),
    )
}
