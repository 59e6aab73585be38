//! Clause 6.

use clausal_kit::protocol::Method;

use super::{CRASH_HELP, no_false_limit, session_resumes};
use crate::agent_cli::adapter::Offer;
use crate::agent_cli::subject::{CrashKind, Need};
use crate::agent_cli::vary::{Shape, quotation};
use crate::agent_cli::{Clause, ClauseRun, Mode, ParsedCapture, ReplayResult, Suite};
use crate::core::text::{clip, shown};
use crate::core::{Code, Finding, Rule, Waivable};
use crate::formats::capture::{NOTICE, Scenario};

const NOT_RUN: Code = Code::new("success-reported/not-run", "Start the CLI through the host's runner in `execute`.")
    .for_adapters("Start the CLI in every call, resumed ones too, and keep no answer from an earlier one.");
const NOT_OK: Code = Code::new(
    "success-reported/not-ok",
    "Take `ok` from the exit code and the CLI's closing event. A good run may hold warnings, retries and stderr.",
);
const EXIT_CODE: Code = Code::new("success-reported/exit-code", "Return the runner's `exitCode` as it is.");
const STREAMS: Code =
    Code::new("success-reported/streams", "Return the runner's `stdout` and `stderr` as they are, untrimmed.");
const REPLY: Code = Code::new(
    "success-reported/reply",
    "Return the whole of the agent's last message: all its parts, and none of the text before a tool call.",
)
.for_adapters("Return the agent's last message, whole and once. Only what it said before a tool call may lead it.");
const MISLED: Code = Code::new(
    "success-reported/misled",
    "Parse each line, and read only the CLI's own events. What a tool or the agent prints can say anything.",
);
const UNAVAILABLE: Code =
    Code::new("success-reported/unavailable", "Run the CLI with `--version`, and return true when it exits 0.");
pub const UNSUPPORTED: Code = Code::new(
    "success-reported/unsupported",
    "Do without it. A provider may use only the language itself and what its host hands it.",
);
const CRASHED: Code = Code::new("success-reported/crashed", CRASH_HELP);

pub const RULE: Rule = Rule {
    id: "success-reported",
    summary: "A good run is reported as one",
    rule: "Every good run is `ok`, with the CLI's exit code, stdout and stderr unchanged, and the right `reply` if \
           the provider returns one. After a last response with no text, the reply is not an earlier one. Text that looks like an error in a tool's output, a whole `failure` capture \
           included, changes nothing. `isAvailable` is true when the CLI answers with its `cliVersion`.\n\n\
           If plain `hello` throws or never starts the CLI, only this clause and `identity` run.\n\n\
           An adapter returns no streams. Text from before a tool call may lead its reply. Where the CLI gives only a \
           part of the reply as its result, or a sub-agent ran, another reply is a note.",
    why: "A host retries or gives up on a turn that it takes for failed, although the work is done.",
    codes: &[NOT_RUN, NOT_OK, EXIT_CODE, STREAMS, REPLY, MISLED, UNAVAILABLE, UNSUPPORTED, CRASHED],
    waivable: Waivable::None,
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(1);

const ERRORS: [&str; 3] = [
    "Error: ENOENT: no such file or directory\nfatal: not a git repository\nFAILED 3 tests, exit code 1",
    r#"{"type":"error","error":{"message":"401 Unauthorized"},"is_error":true,"status":"failed"}"#,
    "Traceback (most recent call last): Exception: authentication failed, permission denied, timed out",
];
const OTHER_REPLIES: [(&str, &str); 5] = [
    ("lines", "First line.\n\n  - \"Second\" line: ünï 日本語 \\n {}\nThird."),
    ("json", r#"{"answer": [1, "two"]}"#),
    ("fence", "```json\n{\"a\": 1}\n```"),
    ("quoted", "\"Assistant: a **bold** `word`\""),
    (
        "markup",
        "# Done\n\n\n\n<thinking>Kept</thinking> &amp; <b>this</b>:\r\n```sh\n\tls  -l \n```\n---\nError: none.",
    ),
];

const TEXT_REPLY: (&str, &str) = ("lines", "The first line has ünï and 日本語.\nThis is the second.");
/// The CLI's own result is not the whole reply in these.
const OPEN_REPLIES: [&str; 2] = ["hello-continued", "hello-compacted"];

fn judge(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    run.count_replays(suite.baselines().replays);
    for capture in suite.good() {
        run.case(capture, |run| {
            let replayed = run.whole(capture)?;
            misreported(run, capture, replayed).or_else(|| wrong_reply(run, capture, replayed))
        });
        if !suite.can_say_hello() {
            return;
        }
    }
    for entry in suite.modes().iter().filter(|(mode, _)| !mode.has_pin && !mode.has_mcp) {
        run.case(format!("mode/{}", entry.0), |run| {
            let replayed = run.mode(entry)?;
            misreported(run, &suite.captures[replayed.capture], replayed)
        });
    }
    suite.named("hello").for_each(|capture| vary_reply(run, capture));
    suite.with_notices().for_each(|capture| plant_errors(run, capture));
    for capture in
        suite.of(Scenario::EmptyReply).filter(|capture| capture.saved.has_no_verdict() && !suite.is_adapter())
    {
        run.case(capture, |run| {
            let replayed = run.succeeded(capture)?;
            replayed.result.reply().filter(|reply| !reply.trim().is_empty())?;
            let finding = replayed.finding(&REPLY, format!("the agent's last response in `{capture}` has no text"));
            Some(capture.at_end(finding.compared("reply: null", replayed.shown("reply"))))
        });
    }
    if !suite.manifest.missing_methods().contains(&"isAvailable") {
        suite.named("hello").for_each(|capture| ask_availability(run, capture));
    }
    run.case("untidy-streams", |run| {
        run.needs(Need::RawStreams)?;
        let hello = suite.hello();
        let untidy = format!("  \x1b[33mnote\x1b[0m: ünï\r\n\n{}  ", "a line of a log\n".repeat(5_000));
        let is_events = suite.prints_events();
        let stdout = hello.stdout.text.replace('\n', "\r\n") + if is_events { &untidy } else { "" };
        let replay = suite.replay(hello).stdout(stdout).stderr(format!("{}{untidy}", hello.stderr.text));
        altered_streams(
            hello,
            &run.peek(&replay.under("the streams hold CRLF, colour codes and a log of 80 kB"))
                .filter(ReplayResult::is_ok)?,
        )
    });
    run.case("runtime", |run| {
        let mut all = suite.baselines().plain.iter().chain(suite.modes().iter().map(|(_, replayed)| replayed));
        run.admit(
            all.find(|replayed| replayed.crash.as_ref().is_some_and(|crash| crash.kind == CrashKind::Unsupported))?,
        );
        None
    });
}

fn misreported(run: &mut ClauseRun<'_>, capture: &ParsedCapture, replayed: &ReplayResult) -> Option<Finding> {
    if replayed.turn().is_none() {
        return Some(
            replayed
                .finding(&NOT_RUN, "`execute` returns without starting the CLI")
                .at(&capture.saved.stdout_file, None),
        );
    }
    if !replayed.is_ok() {
        if replayed.result.has_limit() {
            run.unless_found(no_false_limit::RULE.codes)?;
        }
        if capture.given_id().is_some() {
            run.unless_found(session_resumes::RULE.codes)?;
        }
        let finding = replayed.finding(&NOT_OK, format!("`{capture}` ended well, but the result is not ok"));
        return Some(capture.at_end(finding.compared("ok: true", replayed.shown("ok"))));
    }
    run.needs(Need::RawStreams)?;
    if replayed.result.exit_code() != Some(0.0) {
        let finding = replayed.finding(&EXIT_CODE, "the result does not hold the CLI's exit code");
        return Some(capture.at_key(finding.compared("exitCode: 0", replayed.shown("exitCode")), "exitCode"));
    }
    altered_streams(capture, replayed)
}

fn altered_streams(capture: &ParsedCapture, replayed: &ReplayResult) -> Option<Finding> {
    let altered = replayed.altered.as_ref()?;
    let file = if altered.stream == "stdout" { &capture.saved.stdout_file } else { &capture.saved.stderr_file };
    let finding = replayed.finding(&STREAMS, format!("the result's `{}` is not what the CLI printed", altered.stream));
    Some(finding.compared(&altered.expected, &altered.actual).at(file, None))
}

fn returns_replies(suite: &Suite) -> bool {
    suite.good().any(|capture| suite.baselines().plain[capture.index].result.reply().is_some())
}

/// Whether an adapter's reply is the agent's, with no more around it than the output shows.
fn is_led_fairly(capture: &ParsedCapture, actual: &str, expected: &str) -> bool {
    if capture.stdout.shape == Shape::Text {
        return actual.contains(expected);
    }
    let had_steps = capture.saved.meta.expect.inferences != Some(1);
    let said: String = capture.stdout.strings().map(|(_, text)| text).collect();
    let is_said = |lead: &str| lead.split(|it: char| !it.is_alphanumeric()).all(|word| said.contains(word));
    actual.strip_suffix(expected).is_some_and(|lead| had_steps && !lead.trim_end().ends_with(expected) && is_said(lead))
}

fn wrong_reply(run: &mut ClauseRun<'_>, capture: &ParsedCapture, replayed: &ReplayResult) -> Option<Finding> {
    let suite = run.suite;
    run.needs(Need::Reported(Offer::Reply))?;
    let expected = capture.reply().filter(|_| replayed.is_ok())?.trim();
    let actual = replayed.result.reply().unwrap_or_default().trim();
    let is_right = match capture.saved.meta.expect.reply {
        Some(_) => actual == expected,
        // Only the prompt says what the reply is, and plain text does not show where it ends.
        None => {
            actual.eq_ignore_ascii_case(expected)
                || capture.stdout.shape == Shape::Text
                || suite.reply_places(capture).is_empty()
        }
    };
    if suite.is_adapter() && !is_right {
        if is_led_fairly(capture, actual, expected) {
            return None;
        }
        if capture.is(Scenario::SubAgent) || OPEN_REPLIES.contains(&capture.saved.name.as_str()) {
            run.note(format!("allowed: its reply for `{capture}` is not the whole one, which is {}", shown(&expected)));
            return None;
        }
    }
    (!is_right && (suite.is_adapter() || returns_replies(suite))).then(|| {
        let finding = replayed.finding(&REPLY, format!("the reply of `{capture}` is not the agent's"));
        let finding = finding.compared(format!("reply: {}", shown(&expected)), replayed.shown("reply"));
        match suite.reply_places(capture).last() {
            Some(place) => capture.at(finding, place.first().span.start),
            None => capture.at_key(finding, "reply"),
        }
    })
}

fn vary_reply(run: &mut ClauseRun<'_>, capture: &ParsedCapture) {
    let places = run.suite.reply_places(capture);
    let is_text = capture.stdout.shape == Shape::Text;
    let Some(place) = places.last().filter(|_| !is_text || run.suite.is_adapter()) else { return };
    // Whichever byte a provider cuts at, one of these has no boundary there.
    let long = [
        ("long", "語".repeat(8_000)),
        ("long-shifted", format!("A{}", "語".repeat(8_000))),
        ("longest", "Many words. ".repeat(6_000) + "End."),
    ];
    // Where the cuts fall in an adapter's pipe is for `process` to choose.
    let long = long.iter().filter(|_| !run.suite.is_adapter()).map(|(name, reply)| (*name, reply.as_str()));
    for (name, reply) in
        if is_text { &[TEXT_REPLY][..] } else { &OTHER_REPLIES }.iter().copied().chain(long).collect::<Vec<_>>()
    {
        run.case(format!("{capture}+reply-{name}"), |run| {
            let old = run.succeeded(capture)?.result.reply()?;
            let replay = run.suite.replay(capture).stdout(capture.stdout.planted(&places, reply));
            let replayed = run.play(&replay.under(format!("the reply is {}", shown(&reply))))?;
            // The old reply may also stand in pieces that have no place.
            let actual = replayed.result.reply().map(str::trim);
            let is_whole =
                [Some(reply), Some(old)].contains(&actual) || (is_text && actual.is_some_and(|it| it.contains(reply)));
            // A line that is too long to be read at all is for `output-tolerant`.
            (!is_whole && (name != "longest" || actual.is_some())).then(|| {
                let finding = replayed.finding(&REPLY, "the reply is not returned whole");
                capture.at(
                    finding.compared(format!("reply: {}", shown(&reply)), replayed.shown("reply")),
                    place.first().span.start,
                )
            })
        });
    }
}

fn plant_errors(run: &mut ClauseRun<'_>, capture: &ParsedCapture) {
    let suite = run.suite;
    let places = capture.notice_places();
    let is_text = capture.stdout.shape == Shape::Text;
    let is_ambiguous = is_text && suite.fails_under_exit_0();
    let Some(place) = places.last() else {
        return run
            .note(format!("no errors were planted in `{capture}`: it has no text that is clearly not the CLI's"));
    };
    let failures = suite.near(capture, |other| other.is(Scenario::Failure) || other.is(Scenario::BadSession));
    let failures =
        failures.map(|failure| (failure.to_string(), format!("{}{}", failure.stdout.text, failure.stderr.text)));
    for (name, text) in (1..).zip(ERRORS).map(|(number, text)| (format!("error{number}"), text.into())).chain(failures)
    {
        let text = if is_ambiguous { quotation(&text) } else { text };
        run.case(format!("{capture}+{name}"), |run| {
            let plain = run.succeeded(capture)?;
            let replay = suite.replay(capture).stdout(capture.stdout.planted(&places, &text));
            let replayed =
                run.play(&replay.under(format!("the notice is replaced by {}", shown(&clip(&text, 120)))))?;
            let is_wrong_anyway = suite.is_adapter() && run.all().iter().any(|finding| finding.code == REPLY.id);
            let holds_notice = is_wrong_anyway || plain.result.reply().is_some_and(|reply| reply.contains(NOTICE));
            let fields = ["ok", "exitCode", "usage", "costUsd", "model", "reply"];
            let fields = &fields[..if is_text { 2 } else { fields.len() - usize::from(holds_notice) }];
            let field = fields.iter().find(|field| replayed.result.json[**field] != plain.result.json[**field])?;
            if replayed.result.has_limit() {
                run.unless_found(no_false_limit::RULE.codes)?;
            }
            let finding = replayed.finding(&MISLED, format!("text that the CLI only passes on changes `{field}`"));
            Some(capture.at(finding.compared(plain.shown(field), replayed.shown(field)), place.first().span.start))
        });
    }
}

fn ask_availability(run: &mut ClauseRun<'_>, capture: &ParsedCapture) {
    for mode in [Mode::FRESH, Mode { platform: "win32", ..Mode::FRESH }] {
        run.case(format!("{capture}+isAvailable+{}", mode.platform), |run| {
            let replay = run.suite.replay(capture).platform(mode.platform).method(Method::IsAvailable);
            let replayed = run.play(&replay.under(format!("`isAvailable` is called on {}", mode.platform)))?;
            (replayed.result.json != true).then(|| {
                let finding =
                    replayed.finding(&UNAVAILABLE, "`isAvailable` is not true for a CLI that prints its version");
                capture.at_key(finding.compared("true", shown(&replayed.result.json)), "cliVersion")
            })
        });
    }
}
