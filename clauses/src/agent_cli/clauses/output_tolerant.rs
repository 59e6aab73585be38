//! Clause 12.

use serde_json::{Value, json};

use super::{Check, no_false_limit, session_resumes, success_reported};
use crate::agent_cli::clause_run::Trial;
use crate::agent_cli::parsed_capture::Tape;
use crate::agent_cli::replay_result::{FIELDS, Played};
use crate::agent_cli::suite::Suite;
use crate::agent_cli::vary::noise::Noise;
use crate::agent_cli::vary::{Shape, spread};
use crate::core::contract::{Rule, Waivable};
use crate::core::finding::{Code, Finding};
use crate::core::text::shown;
use crate::formats::capture::{NOTICE, Scenario};

const NOISE: Code = Code::new(
    "output-tolerant/noise",
    "Split stdout at `\\n`, parse each line as JSON, skip what is no object, and find events by their type. \
     Rely on no line's position and on no order of keys.",
);
const CONTENT: Code =
    Code::new("output-tolerant/content", "Split stdout at `\\n` only, and read all of it, however long a line is.");
const STDERR: Code = Code::new(
    "output-tolerant/stderr",
    "Read events from stdout only. CLIs warn on stderr in good runs too, so look there only for a known report.",
);
const STATEFUL: Code = Code::new("output-tolerant/stateful", "Keep what a call finds in local variables of `execute`.");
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
           For a CLI that prints plain text, only line endings and stderr vary.",
    why: "CLIs change every week, and wrappers, plugins and update notices print among their events.",
    codes: &[NOISE, CONTENT, STDERR, STATEFUL, CRASHED],
    waivable: Waivable::None,
};

pub const CHECK: Check = Check { rule: &RULE, judge, crashed: Some(&CRASHED) };

const WARNINGS: &str =
    "(node:4242) DeprecationWarning: the `punycode` module is deprecated\n\x1b[33mnote\x1b[0m: 2 plugins loaded\n";
const HARMLESS_ERROR: &str = "ERROR telemetry: export failed, will not retry\n";
/// The captures that are varied in the most ways.
const BASIC: [&str; 4] = ["hello", "tool-notice", "limit", "failure"];
const MOST_CUT_LINES: usize = 8;

fn judge(trial: &mut Trial<'_>) {
    let suite = trial.suite;
    if let Some(finding) = drift(suite) {
        return trial.case("again", |_| Some(finding));
    }
    for tape in suite.good().chain(suite.bad()) {
        add_noise(trial, tape);
        add_chatter(trial, tape);
    }
    trial.case("sequence", call_in_turn);
    for tape in suite.named("hello") {
        separate_reply(trial, tape);
    }
    for tape in suite.named("tool-notice") {
        fill_tool_output(trial, tape);
    }
    for name in BASIC {
        suite.named(name).for_each(|tape| cut(trial, tape));
    }
}

/// State that outlives the provider spoils every comparison, so the other clauses wait for it to go.
pub fn drift(suite: &Suite) -> Option<Finding> {
    let baselines = suite.baselines();
    let again = Some(&baselines.again).filter(|again| again.crash.is_none())?;
    let finding = changed(suite, &baselines.plain[suite.hello().index], again, &STATEFUL, "an earlier call")?;
    Some(finding.at(&suite.hello().capture.stdout_file, None))
}

fn comparable(suite: &Suite, played: &Played, field: &str) -> Value {
    match (field, &played.result[field]) {
        ("rateLimit", limit) if played.has_limit() => json!({"resetsAt": limit["resetsAt"]}),
        ("sessionId", _) if suite.manifest.assigns_ids() => Value::Null,
        ("reply", Value::String(reply)) if suite.tapes[played.tape].stdout.shape == Shape::Text => {
            reply.replace('\r', "").trim().into()
        }
        (_, value) => value.clone(),
    }
}

fn changed_field(suite: &Suite, plain: &Played, played: &Played) -> Option<&'static str> {
    FIELDS.into_iter().find(|field| comparable(suite, plain, field) != comparable(suite, played, field))
}

fn changed(suite: &Suite, plain: &Played, played: &Played, code: &Code, cause: &str) -> Option<Finding> {
    let field = changed_field(suite, plain, played)?;
    Some(played.finding(code, format!("{cause} changes `{field}`")).compared(plain.shown(field), played.shown(field)))
}

/// Replays every capture on one provider, and ends where it began.
fn call_in_turn(trial: &mut Trial<'_>) -> Option<Finding> {
    let suite = trial.suite;
    let mut earlier = suite.hello();
    trial.play(&suite.replay(earlier))?;
    for tape in suite.good().chain(suite.bad()).chain([earlier]) {
        let plain = trial.plain(tape)?;
        let played =
            trial.play(&suite.replay(tape).continuing().under(format!("a call on `{earlier}` came before it")))?;
        if let Some(finding) = changed(suite, plain, &played, &STATEFUL, "an earlier call") {
            if played.options() != plain.options() {
                trial.unless_failing(&[&session_resumes::RULE])?;
            }
            return Some(finding.at(&tape.capture.stdout_file, None));
        }
        earlier = tape;
    }
    None
}

/// Beyond the basic captures, all kinds of noise go in two replays. Each kind goes alone only to name a culprit.
fn add_noise(trial: &mut Trial<'_>, tape: &Tape) {
    let suite = trial.suite;
    let mut holds = |name: &str, noises: &[Noise], change: &str, is_reported: bool| {
        let noisy = || {
            let mut replay = suite.replay(tape).stdout(Noise::applied(noises, &tape.stdout)?).under(change);
            if noises.contains(&Noise::Crlf) {
                replay = replay.stderr(tape.stderr.text.replace('\n', "\r\n"));
            }
            // A provider that listens gets half of the lines while the CLI still runs.
            replay.early_bytes = replay.stdout.len() / 2;
            Some(replay)
        };
        let mut is_same = false;
        trial.case(format!("{tape}+{name}"), |trial| {
            let (plain, replay) = (trial.plain(tape)?, noisy()?);
            let played = if is_reported { trial.play(&replay) } else { trial.attempt(&replay) }?;
            let finding = changed(suite, plain, &played, &NOISE, "output that means the same");
            is_same = finding.is_none();
            finding.filter(|_| is_reported).map(|finding| tape.at_end(finding))
        });
        is_same
    };
    // After the other kinds, no event would be the last line.
    let (last, others): (Vec<_>, Vec<_>) =
        Noise::ALL.into_iter().partition(|(noise, ..)| *noise == Noise::NoLastNewline);
    let together: Vec<_> = others.iter().map(|(noise, ..)| *noise).collect();
    let is_screened = !BASIC.contains(&tape.capture.name.as_str()) && holds("screen", &together, "", false);
    for (noise, name, change) in last.into_iter().chain(others.into_iter().filter(|_| !is_screened)) {
        holds(name, &[noise], change, true);
    }
    if !is_screened {
        holds("all-noise", &together, "CRLF, other lines, unknown fields and reordered keys all at once", true);
    }
}

fn add_chatter(trial: &mut Trial<'_>, tape: &Tape) {
    let suite = trial.suite;
    // Where only words tell a failure, such words are no chatter.
    let may_look_bad = tape.capture.is_ok() && (suite.prints_events() || !suite.fails_under_exit_0());
    let failures = suite.near(tape, |other| other.is(Scenario::Failure) && !other.capture.is_limit());
    let failures = failures.filter(|_| may_look_bad && ["hello", "resume"].contains(&tape.capture.name.as_str()));
    let failures = failures.map(|failure| (failure.to_string(), failure.stdout.text.clone()));
    let chatter = [WARNINGS, if may_look_bad { HARMLESS_ERROR } else { "" }].concat();
    for (name, chatter) in [("chatter".into(), chatter)].into_iter().chain(failures) {
        trial.case(format!("{tape}+stderr-{name}"), |trial| {
            let plain = trial.plain(tape)?;
            let stderr = [chatter.trim_end(), tape.stderr.text.trim_end(), &chatter].join("\n");
            let played = trial
                .play(&suite.replay(tape).stderr(stderr).under(format!("stderr also holds {}", shown(&chatter))))?;
            let owner = match changed_field(suite, plain, &played)? {
                _ if played.has_limit() && !plain.has_limit() => &no_false_limit::RULE,
                "sessionId" => &session_resumes::RULE,
                _ => &success_reported::RULE,
            };
            trial.unless_failing(&[owner])?;
            Some(changed(suite, plain, &played, &STDERR, "chatter on stderr")?.at(&tape.capture.stderr_file, None))
        });
    }
}

fn separate_reply(trial: &mut Trial<'_>, tape: &Tape) {
    let suite = trial.suite;
    let places = suite.reply_places(tape);
    let Some(place) = places.last().filter(|_| tape.stdout.shape != Shape::Text) else { return };
    trial.case(format!("{tape}+u2028"), |trial| {
        let replying = |reply: &str| suite.replay(tape).stdout(tape.stdout.planted(&places, reply));
        let mut plain = trial.play(&replying("one…two‥three"))?;
        if let Some(reply) = plain.reply() {
            plain.result["reply"] = reply.replace('…', "\u{2028}").replace('‥', "\u{2029}").into();
        }
        let played = trial.play(&replying("one\u{2028}two\u{2029}three").under("the reply holds U+2028 and U+2029"))?;
        Some(
            tape.at(
                changed(suite, &plain, &played, &CONTENT, "a line separator in a string")?,
                place.first().span.start,
            ),
        )
    });
}

fn fill_tool_output(trial: &mut Trial<'_>, tape: &Tape) {
    let suite = trial.suite;
    let places = tape.notice_places();
    let output = places.iter().find(|place| place.is_bare()).or(places.last());
    let Some(place) = output.filter(|_| tape.stdout.shape != Shape::Text) else { return };
    let fillings: [(_, _, fn() -> String); 2] = [
        ("u2028", "U+2028, U+2029 and U+0085", || "one\u{2028}two\u{2029}three\u{85}four".into()),
        ("1-mib", "1 MiB", || format!("{} é\n", "a line of a long build log. ".repeat(36)).repeat(1037)),
    ];
    for (name, what, filling) in fillings {
        trial.case(format!("{tape}+{name}"), |trial| {
            let plain = trial.plain(tape).filter(|plain| !plain.reply().is_some_and(|reply| reply.contains(NOTICE)))?;
            // The notice stays, so that a provider which it misleads is misled both times.
            let stdout = tape.stdout.planted(std::slice::from_ref(place), &format!("{NOTICE}\n{}", filling()));
            let played = trial.play(&suite.replay(tape).stdout(stdout).under(format!("a tool also prints {what}")))?;
            Some(tape.at(changed(suite, plain, &played, &CONTENT, "a tool's output")?, place.first().span.start))
        });
    }
}

fn cut(trial: &mut Trial<'_>, tape: &Tape) {
    let stream = &tape.stdout;
    let lines = spread(stream.lines.len(), MOST_CUT_LINES).map(|index| &stream.lines[index].span);
    let offsets = lines.flat_map(|line| [line.start, line.start + 1, line.start + line.len() / 2, line.end - 1]);
    for offset in offsets.map(|offset| stream.text.floor_char_boundary(offset)) {
        trial.case(format!("{tape}+cut{offset}"), |trial| {
            let stderr = &tape.stderr.text
                [..tape.stderr.text.floor_char_boundary(tape.stderr.text.len() * offset / stream.text.len())];
            let replay = trial.suite.replay(tape).stdout(&stream.text[..offset]).stderr(stderr);
            trial.play(&replay.under(format!("the output is cut after {offset} bytes")));
            None
        });
    }
}
