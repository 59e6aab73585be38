//! Clause 3.

use clausal_kit::Invocation;

use super::CRASH_HELP;
use crate::agent_cli::subject::CrashKind;
use crate::agent_cli::switches::Words;
use crate::agent_cli::{
    Clause, ClauseRun, Ending, Mode, PLATFORMS, ParsedCapture, ReplayResult, Suite, invocation_args, switches,
};
use crate::core::text::shown;
use crate::core::{Code, Finding, Rule, Waivable};
use crate::formats::capture::Scenario;
use crate::formats::catalog;

const MISSING: Code = Code::new("prompt-intact/missing", "Pass the prompt on stdin, on fresh and resumed calls alike.");
const ALTERED: Code = Code::new(
    "prompt-intact/altered",
    "Pass the prompt as it is: do not trim, quote, escape, cut or add to it. No shell stands before the CLI.",
)
.for_adapters("Start the CLI with a list of arguments and no shell, and do not quote, escape or cut the prompt.");
const REPEATED: Code =
    Code::new("prompt-intact/repeated", "Pass the prompt in one place, and start the CLI once for a turn.");
const LEADING_DASH: Code = Code::new(
    "prompt-intact/leading-dash",
    "Send the prompt on stdin, put `--` before it, or join it to its flag as `--prompt=…`.",
);
const SWALLOWED: Code = Code::new("prompt-intact/swallowed", "Send the prompt on stdin, or put `--` before it.");
const TOO_LONG: Code = Code::new(
    "prompt-intact/too-long",
    "Send the prompt on stdin. If the CLI reads none, waive `prompt-intact/too-long` in `meta.json`.",
)
.for_adapters(
    "Send the prompt on stdin. If the CLI reads none, waive `prompt-intact/too-long` in the adapter's table.",
);
const STDIN_PATH: Code = Code::new(
    "prompt-intact/stdin-path",
    "Let the CLI read its own stdin, or pass the text in an argument. A host's pipe may be a socket, which that path \
     cannot open, and Windows has no such path.",
);
const INTERPRETED: Code = Code::new(
    "prompt-intact/interpreted",
    "Switch that reading off, or escape the prompt so that the CLI passes it on as written. Where neither can be \
     done, do not start the CLI: return `ok: false`, with the reason in `stderr`.",
);
const CRASHED: Code = Code::new("prompt-intact/crashed", CRASH_HELP);

pub const RULE: Rule = Rule {
    id: "prompt-intact",
    summary: "The prompt reaches the CLI once and unchanged",
    rule: "The prompt goes on stdin (bare, or as one JSON string) or in one argument, exactly once, fresh and \
           resumed. It is tried with quotes, `$(…)`, newlines, outer spaces, other scripts and a leading dash, and \
           at 9,000 characters and 200 KiB.\n\n\
           In an argument, a leading dash follows `--` or an `=`, and the prompt does not follow a flag that is known \
           to take any number of values. What an argument cannot carry (128 KiB; on `win32` 8,191 characters or a \
           newline) goes by stdin. No other text comes with it there, and no argument names a stream by a path such as `/dev/stdin`.\n\n\
           One call makes one turn. No second one follows a failure, a limit, an unknown session, a timeout or a cancel.\n\n\
           Where a `prompt` capture shows that the CLI runs a prompt that opens with a slash, or sends the file that \
           `@path` names, the provider prevents that or fails the turn.\n\n\
           An adapter may trim the prompt, set text of its own around it, or pass it in a file. It may begin \
           afresh where the CLI does not know the session.",
    why: "An agent that gets part of a prompt does the wrong work, and reports success.",
    codes: &[MISSING, ALTERED, REPEATED, LEADING_DASH, SWALLOWED, TOO_LONG, STDIN_PATH, INTERPRETED, CRASHED],
    waivable: Waivable::Only(&[LEADING_DASH, TOO_LONG]),
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(6);

/// Every prompt holds it, so that a changed one can be told from a lost one.
const MARK: &str = "single word";

fn prompts() -> [(&'static str, String); 10] {
    let line = |text: &str| text.replace('@', MARK);
    [
        ("quotes", line(r#"Say "a @", it's C:\new\\dir\"#)),
        ("shell", line("A @: $(id) `id` $HOME %PATH% $& $1 {{prompt}} {} a|b >c; d & e! * #")),
        ("newlines", line("A @\n\n\tsecond line\r\nthird  line")),
        ("outer-spaces", line("  A @ \n")),
        ("scripts", line("A @: こんにちは مرحبا Ünï e\u{301} ﬁ 🙂 \u{a0}\u{200d}.")),
        ("dash", line("- a @")),
        ("flag", line("--help me with a @")),
        ("9000-characters", line("A @, ").repeat(600)),
        ("wide-characters", line("A @") + &"語".repeat(45_000)),
        ("200-kib", line("A @,. ").repeat(12_800)),
    ]
}

fn judge(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    for entry in suite.modes().iter().filter(|(mode, _)| !mode.is_compaction()) {
        run.case(entry.0, |run| flaw(suite, run.mode(entry)?, entry.0));
    }
    for capture in suite.of(Scenario::Prompt).filter(|capture| capture.saved.observed("literal") == Some(false)) {
        run.case(capture, |run| interpreted(run, capture));
    }
    one_turn(run);
    for (name, prompt) in prompts() {
        // Each copy of a huge prompt costs time, and only `win32` has a limit of its own.
        let platforms = PLATFORMS.into_iter().filter(|platform| prompt.len() < 10_000 || *platform != "darwin");
        for platform in platforms {
            for mode in Mode::plain(&suite.manifest).map(|mode| Mode { platform, ..mode }) {
                run.case(format!("{name}+{mode}"), |run| {
                    let replay = mode.replay(suite).asking(|request| request.prompt.clone_from(&prompt));
                    let change = format!("the prompt is {:?}", crate::core::text::clip(&prompt, 80));
                    let replayed = run.call(&replay.under(change))?;
                    let is_refused = replayed.crash.as_ref().is_some_and(|crash| crash.kind == CrashKind::Refused);
                    let cause = is_refused.then(|| flaw(suite, &replayed, mode)).flatten();
                    run.keep_transcript(&replayed);
                    cause.or_else(|| flaw(suite, run.admit(&replayed)?, mode))
                });
            }
        }
    }
}

/// The words at which adapters like to try again.
const PASSING_TROUBLE: &str = "Error: fetch failed: ECONNRESET ETIMEDOUT ECONNREFUSED EAI_AGAIN, socket hang up. \
    Network error: connection reset, stream disconnected, request timed out. 500 502 503 529 overloaded, try again";

fn one_turn(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    // No turn has begun in these two, so for an adapter another start is fair.
    let has_begun = |it: &ParsedCapture| !it.is(Scenario::BadSession) && it.saved.name != catalog::probes::REFUSAL;
    let is_judged = |it: &&ParsedCapture| {
        if suite.is_adapter() {
            has_begun(it) && !it.saved.is_ok() && !it.is_for_process && !it.saved.has_no_verdict()
        } else {
            true
        }
    };
    for capture in suite.captures.iter().filter(|it| it.saved.is_turn()).filter(is_judged) {
        run.case(format!("{capture}+once"), |run| Some(capture.at_end(second_turn(suite, run.plain(capture)?)?)));
    }
    let failures =
        suite.bad().filter(|capture| capture.is_varied).map(|it| (it, Ending::Exit(it.saved.meta.exit_code)));
    let endings = [Ending::Exit(0), Ending::Exit(1), Ending::Killed, Ending::TimedOut, Ending::Cancelled];
    let endings: Vec<_> = failures.map(|(it, ending)| (Some(it), ending)).chain(endings.map(|it| (None, it))).collect();
    for mode in Mode::plain(&suite.manifest).map(|mode| Mode { has_pin: true, ..mode }).filter(|_| !suite.is_adapter())
    {
        for (capture, ending) in &endings {
            run.case(format!("{mode}+{}+once", capture.map_or(ending.to_string(), ToString::to_string)), |run| {
                let replay = mode.replay(suite);
                let replay = match capture {
                    Some(it) => {
                        replay.stdout(&it.stdout.text).stderr(&it.stderr.text).under(format!("the CLI prints `{it}`"))
                    }
                    None if *ending == Ending::Exit(1) => replay.silent().stderr(PASSING_TROUBLE),
                    None => replay.silent(),
                };
                second_turn(suite, &run.peek(&replay.ending(*ending))?)
            });
        }
    }
}

fn second_turn(suite: &Suite, replayed: &ReplayResult) -> Option<Finding> {
    let is_a_turn = |start: &&Invocation| match suite.is_adapter() {
        true => !routes(suite, start, &replayed.prompt).is_empty(),
        false => start.binary == suite.manifest.binary() && suite.is_a_turn(start),
    };
    let turns: Vec<_> =
        replayed.invocations.iter().filter(|_| replayed.invocations.len() > 1).filter(is_a_turn).collect();
    let help = "Return the first turn's result, and leave another try to the caller. The CLI has retried already, and \
                the first turn may have done work.";
    let finding = replayed.finding(&REPEATED, format!("one call makes {} turns", turns.len())).help(help);
    Some(finding.compared("one start of the CLI", format!("also {}", invocation_args::shown(turns.get(1)?))))
}

/// Text on stdin that is neither the prompt nor anything else of the host's.
fn added_text(replayed: &ReplayResult) -> Option<String> {
    let input = replayed.turn()?.stdin.as_ref().filter(|input| **input != replayed.prompt)?;
    let mut texts = match invocation_args::json_strings(input) {
        Some(strings) => strings.into_iter().filter(|text| text.contains(' ')).collect(),
        None => vec![input.clone()],
    };
    texts.retain(|text| !text.trim().is_empty() && *text != replayed.prompt && replayed.given().all(|it| it != text));
    texts.pop()
}

fn stream_path(replayed: &ReplayResult) -> Option<&'static str> {
    let own = invocation_args::texts(&replayed.own_part(replayed.turn()?));
    ["/dev/std", "/dev/fd/", "/proc/self/fd/"].into_iter().find(|path| own.iter().any(|text| text.contains(path)))
}

fn interpreted(run: &mut ClauseRun<'_>, capture: &ParsedCapture) -> Option<Finding> {
    let replayed = run.plain(capture)?;
    acted_on(run.suite, capture, replayed).or_else(|| {
        let prompt = format!("Meet me @ noon. {}", replayed.prompt.contains(" @").then_some(&replayed.prompt)?);
        let replay = run.suite.replay(capture).asking(|request| request.prompt.clone_from(&prompt));
        acted_on(run.suite, capture, &run.peek(&replay.under("a harmless @ comes first"))?)
    })
}

fn acted_on(suite: &Suite, capture: &ParsedCapture, replayed: &ReplayResult) -> Option<Finding> {
    let binary = suite.manifest.binary();
    let turn = replayed.turn().filter(|turn| replayed.is_ok() && !routes(suite, turn, &replayed.prompt).is_empty())?;
    let remedies = catalog::find(binary).and_then(|cli| cli.literal.get(&capture.saved.name));
    let (remedies, words) = (remedies.map_or(&[][..], Vec::as_slice), Words::of(binary, &replayed.own_part(turn)));
    if capture.saved.is_built_in && remedies.iter().any(|remedy| words.matching(remedy).is_some()) {
        return None;
    }
    let message = format!("the CLI does not take {} as mere text, but the result is ok", shown(&replayed.prompt));
    let remedy =
        remedies.first().map(|remedy| format!(" For this CLI, `{}` switches it off.", remedy.replace('$', "")));
    let finding =
        replayed.finding(&INTERPRETED, message).help(INTERPRETED.help.to_owned() + &remedy.unwrap_or_default());
    Some(capture.at_key(finding, "literal"))
}

enum Route {
    Stdin,
    /// By itself, at this index.
    Argument(usize),
    /// After a flag or a key, in one argument.
    Joined,
}

fn routes(suite: &Suite, run: &Invocation, prompt: &str) -> Vec<Route> {
    if suite.is_adapter() {
        return routes_among_text(run, prompt.trim());
    }
    let on_stdin = match run.stdin.as_deref() {
        Some(input) if input == prompt => 1,
        Some(input) => invocation_args::json_strings(input).iter().flatten().filter(|text| *text == prompt).count(),
        None => 0,
    };
    let in_arguments = run.args.iter().enumerate().filter_map(|(index, arg)| match arg.strip_suffix(prompt)? {
        "" => Some(Route::Argument(index)),
        flag => (flag.ends_with('=') && !flag.contains(' ')).then_some(Route::Joined),
    });
    (0..on_stdin).map(|_| Route::Stdin).chain(in_arguments).collect()
}

fn routes_among_text(run: &Invocation, prompt: &str) -> Vec<Route> {
    let holds = |text: &str| {
        text.contains(prompt) || invocation_args::json_strings(text).iter().flatten().any(|it| it.contains(prompt))
    };
    let in_arguments = run.args.iter().enumerate().filter(|(_, arg)| holds(arg)).map(|(index, arg)| {
        let is_joined = arg.starts_with('-') && !arg.starts_with(prompt) && arg.contains('=');
        if is_joined { Route::Joined } else { Route::Argument(index) }
    });
    run.stdin.iter().filter(|input| holds(input)).map(|_| Route::Stdin).chain(in_arguments).collect()
}

fn flaw(suite: &Suite, replayed: &ReplayResult, mode: Mode) -> Option<Finding> {
    let prompt = replayed.prompt.as_str();
    let arrivals: Vec<_> =
        replayed.runs().flat_map(|run| routes(suite, run, prompt).into_iter().map(move |route| (run, route))).collect();
    let finding = match &arrivals[..] {
        _ if !suite.is_adapter() && stream_path(replayed).is_some() => {
            replayed.finding(&STDIN_PATH, "the CLI is told to open one of its own streams by a path")
        }
        [_] if !suite.is_adapter()
            && let Some(added) = added_text(replayed).filter(|it| !it.contains(prompt)) =>
        {
            replayed.finding(&ALTERED, format!("{} is sent on stdin beside the prompt", shown(&added)))
        }
        [] => {
            match (replayed.runs().flat_map(invocation_args::texts).find(|text| has_mark(text)), overflow(prompt, mode))
            {
                (Some(text), _) => {
                    let message = "the prompt reaches the CLI changed";
                    let (expected, actual) = crate::agent_cli::replay_result::from_first_difference(prompt, &text);
                    replayed.finding(&ALTERED, message).compared(expected, actual).symptom("another prompt")
                }
                (None, Some(limit)) if replayed.turn().is_none() => {
                    replayed.finding(&TOO_LONG, format!("a prompt with {limit} does not reach the CLI"))
                }
                (None, _) => replayed.finding(&MISSING, "the prompt does not reach the CLI").symptom("another prompt"),
            }
        }
        [_] if !suite.is_adapter()
            && replayed.runs().flat_map(invocation_args::texts).filter(|text| text.contains(prompt)).count() > 1 =>
        {
            replayed.finding(&REPEATED, "a copy of the prompt stands in another argument or variable")
        }
        [(_, Route::Stdin)] => return None,
        [(run, route)] => misplaced(suite, replayed, run, route, mode)?,
        _ => replayed.finding(&REPEATED, format!("the prompt reaches the CLI {} times", arrivals.len())),
    };
    Some(replayed.showing_turn(finding))
}

fn has_mark(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    MARK.split(' ').any(|word| text.contains(word))
}

fn misplaced(suite: &Suite, replayed: &ReplayResult, run: &Invocation, route: &Route, mode: Mode) -> Option<Finding> {
    let binary = suite.manifest.binary();
    if let Some(limit) = overflow(&replayed.prompt, mode) {
        return Some(replayed.finding(&TOO_LONG, format!("an argument on {} cannot carry {limit}", mode.platform)));
    }
    let Route::Argument(index) = route else { return None };
    let before = &run.args[..*index];
    if before.iter().any(|arg| arg == "--") {
        return None;
    }
    let catalog = suite.catalog.as_ref().filter(|_| suite.is_adapter());
    if run.args[*index].starts_with('-') && catalog.is_none_or(|it| !it.releases[0].1.takes_a_dash_after(before)) {
        return Some(
            replayed.finding(&LEADING_DASH, "the CLI would read a prompt that starts with a dash as an option"),
        );
    }
    let flag = before.iter().rfind(|arg| arg.starts_with('-')).filter(|flag| switches::takes_many(binary, flag))?;
    Some(replayed.finding(&SWALLOWED, format!("the CLI would read the prompt as one more value of {}", shown(flag))))
}

/// What keeps a prompt out of an argument.
fn overflow(prompt: &str, mode: Mode) -> Option<&'static str> {
    match mode.platform {
        "win32" if prompt.contains('\n') => Some("a newline"),
        "win32" if prompt.encode_utf16().count() > 8_191 => Some("more than 8,191 characters"),
        _ => (prompt.len() >= 128 << 10).then_some("128 KiB or more"),
    }
}
