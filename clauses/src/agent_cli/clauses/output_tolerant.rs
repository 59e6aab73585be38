//! Clause 12.

use serde_json::{Value, json};

use super::{no_false_limit, session_resumes, success_reported};
use crate::agent_cli::replay_result::FIELDS;
use crate::agent_cli::vary::noise::Noise;
use crate::agent_cli::vary::{Shape, spread};
use crate::agent_cli::{Clause, ClauseRun, Ending, ParsedCapture, ReplayResult, Suite};
use crate::core::text::shown;
use crate::core::{Code, Finding, Rule, Waivable};
use crate::formats::capture::{NOTICE, Scenario};

const NOISE: Code = Code::new(
    "output-tolerant/noise",
    "Split stdout at `\\n`, parse each line as JSON, skip what is no object, and find events by their type. \
     Rely on no line's position and on no order of keys.",
);
const CONTENT: Code =
    Code::new("output-tolerant/content", "Split stdout at `\\n` only, and read all of it, however long a line is.")
        .for_adapters("Split stdout at `\\n` only. Node's `readline` and Python's `splitlines` also split at U+2028.");
pub const STDERR: Code = Code::new(
    "output-tolerant/stderr",
    "Read events from stdout only. CLIs warn on stderr in good runs too, so look there only for a known report.",
);
const STATEFUL: Code = Code::new("output-tolerant/stateful", "Keep what a call finds in local variables of `execute`.")
    .for_adapters("Keep what a call finds in variables of that call.");
const CRASHED: Code = Code::new(
    "output-tolerant/crashed",
    "Skip a line that is no JSON object, and expect any event or field to be missing: output can be cut anywhere.",
);

pub const RULE: Rule = Rule {
    id: "output-tolerant",
    summary: "Noise in the output does not change the result",
    rule: "The result's fields, apart from the streams, `rateLimit.message` and an assigned id, stay the same with:\n\n\
           - CRLF, no last newline and blank lines;\n\
           - banners and colour codes on lines of their own, and JSON that is no object;\n\
           - unknown events, and unknown fields and reordered keys at an event's top level;\n\
           - U+2028 in the reply and in a tool's output, and 1 MiB in a tool's output;\n\
           - chatter on stderr, a `failure`'s stdout included.\n\n\
           Output that is cut anywhere gives a result. The same call gives the same result, whatever came before it. \
           For a CLI that prints plain text, only line endings and stderr vary.\n\n\
           An adapter always gets the last newline and no JSON but events. Where a mode prints one document, no \
           lines are set around it.",
    why: "CLIs change every week, and wrappers, plugins and update notices print among their events.",
    codes: &[NOISE, CONTENT, STDERR, STATEFUL, CRASHED],
    waivable: Waivable::None,
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(3);

const WARNINGS: &str =
    "(node:4242) DeprecationWarning: the `punycode` module is deprecated\n\x1b[33mnote\x1b[0m: 2 plugins loaded\n";
const HARMLESS_ERROR: &str = "ERROR telemetry: export failed, will not retry\n";
/// The captures that are varied in the most ways.
const BASIC: [&str; 4] = ["hello", "tool-notice", "limit", "failure"];
const MOST_CUT_LINES: usize = 8;

fn judge(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    if let Some(finding) = drift(suite) {
        return run.case("again", |_| Some(finding));
    }
    // What an adapter takes for the reply of a failure is no matter of noise.
    let is_misjudged =
        |it: &ParsedCapture| suite.is_adapter() && suite.baselines().plain[it.index].is_ok() != it.saved.is_ok();
    for capture in suite.varied().filter(|capture| !is_misjudged(capture)) {
        add_noise(run, capture);
        add_chatter(run, capture);
    }
    run.case("sequence", call_in_turn);
    for capture in suite.named("hello") {
        separate_reply(run, capture);
    }
    for capture in suite.named("tool-notice") {
        fill_tool_output(run, capture);
    }
    // Where a dialogue ends early is for `process`.
    for name in BASIC.into_iter().filter(|_| suite.protocol().is_none()) {
        suite.named(name).for_each(|capture| cut(run, capture));
    }
}

/// State that outlives the provider spoils every comparison, so the other clauses wait for it to go.
pub fn drift(suite: &Suite) -> Option<Finding> {
    let baselines = suite.baselines();
    let again = Some(&baselines.again).filter(|again| again.crash.is_none())?;
    let finding = changed(suite, &baselines.plain[suite.hello().index], again, &STATEFUL, "an earlier call")?;
    Some(finding.at(&suite.hello().saved.stdout_file, None))
}

fn comparable(suite: &Suite, replayed: &ReplayResult, field: &str) -> Value {
    match (field, &replayed.result.json[field]) {
        // The end of a wait moves with the real clock.
        ("rateLimit", _) if suite.is_adapter() => replayed.result.has_limit().into(),
        ("rateLimit", limit) if replayed.result.has_limit() => json!({"resetsAt": limit["resetsAt"]}),
        ("sessionId", _) if suite.manifest.assigns_ids() => Value::Null,
        // An id of the adapter's own is for `session-resumes`.
        ("sessionId", Value::String(id)) if suite.is_adapter() && !suite.captures[replayed.capture].mentions(id) => {
            true.into()
        }
        ("reply", Value::String(reply)) if suite.captures[replayed.capture].stdout.shape == Shape::Text => {
            reply.replace('\r', "").trim().into()
        }
        (_, value) => value.clone(),
    }
}

fn changed_field(suite: &Suite, plain: &ReplayResult, replayed: &ReplayResult) -> Option<&'static str> {
    FIELDS.into_iter().find(|field| comparable(suite, plain, field) != comparable(suite, replayed, field))
}

pub fn changed(
    suite: &Suite,
    plain: &ReplayResult,
    replayed: &ReplayResult,
    code: &Code,
    cause: &str,
) -> Option<Finding> {
    let field = changed_field(suite, plain, replayed)?;
    Some(
        replayed
            .finding(code, format!("{cause} changes `{field}`"))
            .compared(plain.shown(field), replayed.shown(field)),
    )
}

/// Replays every capture on one provider, and ends where it began.
fn call_in_turn(run: &mut ClauseRun<'_>) -> Option<Finding> {
    let suite = run.suite;
    let mut earlier = suite.hello();
    run.play(&suite.replay(earlier))?;
    for capture in suite.varied().chain([earlier]) {
        let plain = run.plain(capture)?;
        let replayed =
            run.play(&suite.replay(capture).continuing().under(format!("a call on `{earlier}` came before it")))?;
        if let Some(finding) = changed(suite, plain, &replayed, &STATEFUL, "an earlier call") {
            if replayed.options() != plain.options() {
                run.unless_found(session_resumes::RULE.codes)?;
            }
            return Some(finding.at(&capture.saved.stdout_file, None));
        }
        earlier = capture;
    }
    None
}

/// Beyond the basic captures, all kinds of noise go in two replays. Each kind goes alone only to name a culprit.
fn add_noise(run: &mut ClauseRun<'_>, capture: &ParsedCapture) {
    let suite = run.suite;
    let mut holds = |name: &str, noises: &[Noise], change: &str, is_reported: bool| {
        let noisy = || {
            let mut replay = suite.replay(capture).stdout(Noise::applied(noises, &capture.stdout)?).under(change);
            if noises.contains(&Noise::Crlf) {
                replay = replay.stderr(capture.stderr.text.replace('\n', "\r\n"));
            }
            // A provider that listens gets half of the lines while the CLI still runs.
            replay.early_bytes = replay.stdout.len() / 2;
            Some(replay)
        };
        let mut is_same = false;
        run.case(format!("{capture}+{name}"), |run| {
            let (plain, replay) = (run.plain(capture)?, noisy()?);
            let replayed = if is_reported { run.play(&replay) } else { run.attempt(&replay) }?;
            let finding = changed(suite, plain, &replayed, &NOISE, "output that means the same");
            is_same = finding.is_none();
            finding.filter(|_| is_reported).map(|finding| capture.at_end(finding))
        });
        is_same
    };
    // After the other kinds, no event would be the last line.
    let is_document = suite.hello().stdout.lines.len() == 1;
    let noises = Noise::ALL
        .into_iter()
        .filter(|(noise, ..)| !suite.is_adapter() || noise.could_be_real(is_document, suite.protocol()));
    let (last, others): (Vec<_>, Vec<_>) = noises.partition(|(noise, ..)| *noise == Noise::NoLastNewline);
    let together: Vec<_> = others.iter().map(|(noise, ..)| *noise).collect();
    let is_screened = !BASIC.contains(&capture.saved.name.as_str()) && holds("screen", &together, "", false);
    for (noise, name, change) in last.into_iter().chain(others.into_iter().filter(|_| !is_screened)) {
        holds(name, &[noise], change, true);
    }
    if !is_screened {
        holds("all-noise", &together, "CRLF, other lines, unknown fields and reordered keys all at once", true);
    }
}

fn add_chatter(run: &mut ClauseRun<'_>, capture: &ParsedCapture) {
    let suite = run.suite;
    // Where only words tell a failure, such words are no chatter.
    let may_look_bad = capture.saved.is_ok() && (suite.prints_events() || !suite.fails_under_exit_0());
    let failures = suite.near(capture, |other| other.is(Scenario::Failure) && !other.saved.is_limit());
    let failures = failures
        .filter(|_| may_look_bad && !suite.is_adapter() && ["hello", "resume"].contains(&capture.saved.name.as_str()));
    let failures = failures.map(|failure| (failure.to_string(), failure.stdout.text.clone()));
    let chatter = [WARNINGS, if may_look_bad { HARMLESS_ERROR } else { "" }].concat();
    for (name, chatter) in [("chatter".into(), chatter)].into_iter().chain(failures) {
        run.case(format!("{capture}+stderr-{name}"), |run| {
            let plain = run.plain(capture)?;
            let stderr = [chatter.trim_end(), capture.stderr.text.trim_end(), &chatter].join("\n");
            let replayed = run
                .play(&suite.replay(capture).stderr(stderr).under(format!("stderr also holds {}", shown(&chatter))))?;
            let owner = match changed_field(suite, plain, &replayed)? {
                _ if replayed.result.has_limit() && !plain.result.has_limit() => &no_false_limit::RULE,
                "sessionId" => &session_resumes::RULE,
                _ => &success_reported::RULE,
            };
            run.unless_found(owner.codes)?;
            Some(changed(suite, plain, &replayed, &STDERR, "chatter on stderr")?.at(&capture.saved.stderr_file, None))
        });
    }
}

fn separate_reply(run: &mut ClauseRun<'_>, capture: &ParsedCapture) {
    let suite = run.suite;
    let places = suite.reply_places(capture);
    let Some(place) = places.last().filter(|_| capture.stdout.shape != Shape::Text) else { return };
    run.case(format!("{capture}+u2028"), |run| {
        let replying = |reply: &str| suite.replay(capture).stdout(capture.stdout.planted(&places, reply));
        let mut plain = run.play(&replying("one…two‥three"))?;
        // An adapter that garbles any wide character does not split at these.
        if suite.is_adapter() && plain.result.reply().is_some_and(|reply| !reply.contains('…')) {
            return None;
        }
        if let Some(reply) = plain.result.reply() {
            plain.result.json["reply"] = reply.replace('…', "\u{2028}").replace('‥', "\u{2029}").into();
        }
        let replayed = run.play(&replying("one\u{2028}two\u{2029}three").under("the reply holds U+2028 and U+2029"))?;
        Some(
            capture.at(
                changed(suite, &plain, &replayed, &CONTENT, "a line separator in a string")?,
                place.first().span.start,
            ),
        )
    });
}

fn fill_tool_output(run: &mut ClauseRun<'_>, capture: &ParsedCapture) {
    let suite = run.suite;
    let places = capture.notice_places();
    let output = places.iter().find(|place| place.is_bare()).or(places.last());
    let Some(place) = output.filter(|_| capture.stdout.shape != Shape::Text) else { return };
    let fillings: [(_, _, fn() -> String); 2] = [
        ("u2028", "U+2028, U+2029 and U+0085", || "one\u{2028}two\u{2029}three\u{85}four".into()),
        ("1-mib", "1 MiB", || format!("{} é\n", "a line of a long build log. ".repeat(36)).repeat(1037)),
    ];
    // An adapter's long lines are for `process`.
    for (name, what, filling) in fillings.into_iter().take(if suite.is_adapter() { 1 } else { 2 }) {
        run.case(format!("{capture}+{name}"), |run| {
            let plain =
                run.plain(capture).filter(|plain| !plain.result.reply().is_some_and(|reply| reply.contains(NOTICE)))?;
            // The notice stays, so that a provider which it misleads is misled both times.
            let stdout = capture.stdout.planted(std::slice::from_ref(place), &format!("{NOTICE}\n{}", filling()));
            let replayed =
                run.play(&suite.replay(capture).stdout(stdout).under(format!("a tool also prints {what}")))?;
            Some(capture.at(changed(suite, plain, &replayed, &CONTENT, "a tool's output")?, place.first().span.start))
        });
    }
}

fn cut(run: &mut ClauseRun<'_>, capture: &ParsedCapture) {
    let stream = &capture.stdout;
    let lines = spread(stream.lines.len(), if run.suite.is_adapter() { 2 } else { MOST_CUT_LINES })
        .map(|index| &stream.lines[index].span);
    let offsets = lines.flat_map(|line| [line.start, line.start + 1, line.start + line.len() / 2, line.end - 1]);
    for offset in offsets.map(|offset| stream.text.floor_char_boundary(offset)) {
        run.case(format!("{capture}+cut{offset}"), |run| {
            let stderr = &capture.stderr.text
                [..capture.stderr.text.floor_char_boundary(capture.stderr.text.len() * offset / stream.text.len())];
            let replay = run.suite.replay(capture).stdout(&stream.text[..offset]).stderr(stderr);
            let replay = if run.suite.is_adapter() { replay.ending(Ending::Exit(1)) } else { replay };
            run.play(&replay.under(format!("the output is cut after {offset} bytes")));
            None
        });
    }
}
