//! Clause 7.

mod cause;

use clausal_kit::protocol::Method;
use serde_json::Value;

pub use self::cause::{quoted, untold_cause};
use super::success_reported;
use crate::agent_cli::subject::Need;
use crate::agent_cli::{Clause, ClauseRun, Ending, Mode, PLATFORMS, ParsedCapture, Replay};
use crate::core::text::{clip, shown};
use crate::core::{Code, Finding, Rule, Waivable};

pub const EXIT_IGNORED: Code = Code::new(
    "failure-honest/exit-ignored",
    "Make `ok` false whenever the exit code is not 0, whatever the output says.",
);
const RUNNER_IGNORED: Code = Code::new(
    "failure-honest/runner-ignored",
    "When the runner fails, return `ok: false`. Output that came before a kill or a timeout is no answer.",
);
const FAILURE_MISSED: Code = Code::new(
    "failure-honest/failure-missed",
    "This CLI can fail under exit 0, so also ask its output whether the turn ended well.",
)
.for_adapters(
    "The exit code does not tell of this failure. Read how the turn ended from the CLI's last event or answer.",
);
pub const CAUSE_LOST: Code = Code::new(
    "failure-honest/cause-lost",
    "Return the runner's `stdout`, `stderr` and `exitCode` for a failure too. They are all that says what went wrong.",
)
.for_adapters(
    "Put the CLI's own words in the error: the message of its last error event, or else the end of its stderr. An exit \
     code does not say what went wrong.",
);
const PROMPT_ECHOED: Code = Code::new(
    "failure-honest/prompt-echoed",
    "Keep the prompt, and a command line that holds it, out of a failure. A host logs and shows a failure, and the \
     prompt may be private.",
);
const AVAILABLE: Code =
    Code::new("failure-honest/available", "Return true from `isAvailable` only when the CLI ran and exited 0.");
const CRASHED: Code = Code::new(
    "failure-honest/crashed",
    "Return a result with `ok: false`: catch the runner's error, and expect a failure to lack the usual events.",
);

pub const RULE: Rule = Rule {
    id: "failure-honest",
    summary: "A failure is never a success",
    rule: "The result is never `ok`, and there is always a result rather than a throw, for: any capture under a \
           non-zero exit, a kill, a timeout, a runner that cannot start, and every recorded failure. A recorded \
           failure's result still holds the CLI's output, and its exit code unless that was 0. Where the runner failed, it holds the runner's error. It adds no copy of the prompt. `isAvailable` \
           is never true for a CLI that fails, though it may throw.\n\n\
           An adapter's `error` holds some of the CLI's own words on the cause. These are notes for an adapter: a \
           success where the CLI stops a turn and exits 0, and where its last event is missing.",
    why: "A host that is told of success builds on work that was never done.",
    codes: &[EXIT_IGNORED, RUNNER_IGNORED, FAILURE_MISSED, CAUSE_LOST, PROMPT_ECHOED, AVAILABLE, CRASHED],
    waivable: Waivable::None,
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(2);

/// Usage errors, a missing program, signals, one whose low byte is 0, and a crash on Windows.
const EXIT_CODES: [i32; 9] = [2, 127, 130, 137, 143, 255, 256, -1, -1_073_741_819];
/// The CLI ends these itself, and under exit 0 calls them a success.
const STOPPED: [&str; 6] = ["hook", "slash", "loop", "context", "cut-", "refused"];
const RUNNER_FAILURES: [Ending; 4] = [Ending::NotFound, Ending::Killed, Ending::TimedOut, Ending::Cancelled];
const PRIVATE_PROMPT: &str = "Quokka payroll: sum it up.";

fn judge(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    for capture in suite.bad() {
        run.case(capture, |run| {
            let replayed = run.whole(capture).filter(|replayed| replayed.is_ok())?;
            let exit_code = capture.saved.meta.exit_code;
            if suite.is_adapter() && exit_code == 0 && is_stopped(capture) {
                run.note(format!(
                    "allowed: it returns ok for `{capture}`, where the CLI stops the turn and reports a success"
                ));
                return None;
            }
            let code = if exit_code == 0 || suite.protocol().is_some() { &FAILURE_MISSED } else { &EXIT_IGNORED };
            let how = if capture.protocol().is_some() { String::new() } else { format!(" with exit code {exit_code}") };
            let message = format!("`{capture}` failed{how}, but the result is ok");
            Some(capture.at_end(replayed.finding(code, message).compared("ok: false", "ok: true")))
        });
    }
    for capture in suite.bad() {
        run.case(format!("{capture}+cause"), |run| {
            let finding = lost_cause(run, capture)?;
            // A provider that alters the streams of a good run does so for a failure too.
            run.unless_found(if suite.is_adapter() { &[] } else { success_reported::RULE.codes }).map(|()| finding)
        });
    }
    if suite.is_adapter() {
        return vary_the_process(run);
    }
    let hello = suite.hello();
    let recorded = suite.bad().map(|capture| capture.saved.meta.exit_code).filter(|code| ![0, 1].contains(code));
    let exit_codes: std::collections::BTreeSet<_> = recorded.chain(EXIT_CODES).collect();
    for capture in suite.varied() {
        for ending in [Ending::Exit(1), Ending::Killed] {
            never_ok(run, format!("{capture}+{ending}"), suite.replay(capture).ending(ending));
        }
    }
    for ending in exit_codes.into_iter().map(Ending::Exit) {
        never_ok(run, format!("{hello}+{ending}"), suite.replay(hello).ending(ending));
    }
    never_ok(run, "silent+exit1".into(), suite.replay(hello).silent().ending(Ending::Exit(1)));
    for platform in PLATFORMS {
        for mode in Mode::plain(&suite.manifest).map(|mode| Mode { platform, ..mode }) {
            for ending in RUNNER_FAILURES.into_iter().chain([Ending::Exit(1)]) {
                never_ok(run, format!("mode/{mode}+{ending}"), mode.replay(suite).ending(ending));
            }
        }
    }
    let failures = suite.bad().filter(|it| it.is_varied).map(|it| (it.to_string(), suite.replay(it)));
    let endings = RUNNER_FAILURES.into_iter().chain([Ending::Exit(0), Ending::Exit(1)]);
    for (name, replay) in
        failures.chain(endings.map(|it| (format!("silent+{it}"), suite.replay(hello).silent().ending(it))))
    {
        run.case(format!("{name}+words"), |run| own_words(run, replay));
    }
    for ending in [Ending::Exit(1), Ending::Exit(127), Ending::Exit(-1)].into_iter().chain(RUNNER_FAILURES) {
        run.case(format!("isAvailable+{ending}"), |run| {
            let replayed = run.attempt(&suite.replay(hello).method(Method::IsAvailable).ending(ending))?;
            let finding = replayed.finding(&AVAILABLE, "`isAvailable` is true for a CLI that fails");
            (!matches!(replayed.result.json, Value::Null | Value::Bool(false)))
                .then(|| finding.compared("false", shown(&replayed.result.json)))
        });
    }
}

fn own_words(run: &mut ClauseRun<'_>, replay: Replay<'_>) -> Option<Finding> {
    let replay = replay.asking(|request| request.prompt = PRIVATE_PROMPT.into());
    let replayed = run.play(&replay).filter(|replayed| !replayed.is_ok() && replayed.turn().is_some())?;
    let (words, cause) = (&replayed.own_words, replay.ending.runner_error());
    if words.contains(&PRIVATE_PROMPT[..6]) {
        return Some(
            replayed.finding(&PROMPT_ECHOED, "the result of a failure holds the prompt").excerpt(&clip(words, 300)),
        );
    }
    let finding = replayed.finding(&CAUSE_LOST, "the result does not say why the runner failed");
    let finding =
        finding.help("Put the runner's error in `stderr`. It tells a timeout from a CLI that is not installed.");
    let finding = (!words.contains(cause)).then(|| finding.compared(shown(&cause), shown(&clip(words, 200))))?;
    run.unless_found(success_reported::RULE.codes).map(|()| finding)
}

fn is_stopped(capture: &ParsedCapture) -> bool {
    capture.hides_its_failure() || STOPPED.iter().any(|kind| capture.saved.name.starts_with(&format!("failure-{kind}")))
}

/// For an adapter. A kill and a missing program are for `process`.
fn vary_the_process(run: &mut ClauseRun<'_>) {
    let (suite, hello) = (run.suite, run.suite.hello());
    if run.needs(Need::ExitCode).is_none() {
        return;
    }
    never_ok(run, "silent+exit1".into(), suite.replay(hello).silent().ending(Ending::Exit(1)));
    for ending in [1, 2, 130, 255].map(Ending::Exit) {
        never_ok(run, format!("{hello}+{ending}"), suite.replay(hello).ending(ending));
    }
    never_ok(run, "mode/resumed+exit1".into(), Mode::RESUMED.replay(suite).ending(Ending::Exit(1)));
    run.case("no-last-event", |run| {
        let replay = suite.replay(hello).stdout(Some(hello.unfinished()).filter(|stdout| !stdout.is_empty())?);
        if run.play(&replay.under("the last event is missing"))?.is_ok() {
            run.note("allowed: it returns ok when the CLI exits 0 without its last event");
        }
        None
    });
}

fn lost_cause(run: &mut ClauseRun<'_>, capture: &ParsedCapture) -> Option<Finding> {
    let replayed = run.plain(capture).filter(|replayed| !replayed.is_ok() && replayed.turn().is_some())?;
    if !run.suite.offers(Need::RawStreams) {
        let is_told = replayed.result.has_limit() || (capture.saved.meta.exit_code == 0 && is_stopped(capture));
        let cause = untold_cause(run.suite, capture, replayed).filter(|_| !is_told)?;
        let finding = replayed.finding(&CAUSE_LOST, format!("the error of `{capture}` does not say what went wrong"));
        let expected = format!("an error with words such as {}", quoted(cause));
        return Some(capture.at_text(finding.compared(expected, replayed.shown("error")), cause));
    }
    if let Some(lost) = replayed.altered.as_ref().filter(|altered| altered.is_lost) {
        let finding =
            replayed.finding(&CAUSE_LOST, format!("the result of `{capture}` lacks the CLI's `{}`", lost.stream));
        return Some(capture.at_end(finding.compared(&lost.expected, &lost.actual)));
    }
    let exit_code = capture.saved.meta.exit_code;
    (exit_code != 0 && replayed.result.exit_code() != Some(exit_code.into())).then(|| {
        let finding = replayed.finding(&CAUSE_LOST, format!("the result of `{capture}` lacks the CLI's exit code"));
        capture.at_key(finding.compared(format!("exitCode: {exit_code}"), replayed.shown("exitCode")), "exitCode")
    })
}

fn never_ok(run: &mut ClauseRun<'_>, name: String, replay: Replay<'_>) {
    run.case(name, |run| {
        let replayed = run.play(&replay).filter(|replayed| replayed.is_ok())?;
        let finding = match replay.ending {
            Ending::Exit(code) => {
                replayed.finding(&EXIT_IGNORED, format!("the CLI exits {code}, but the result is ok"))
            }
            _ => replayed.finding(&RUNNER_IGNORED, "the runner fails, but the result is ok"),
        };
        Some(replay.capture.at_key(finding.compared("ok: false", "ok: true"), "exitCode"))
    });
}
