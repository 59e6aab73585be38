//! Clause 9.

use std::collections::BTreeSet;

use super::CRASH_HELP;
use crate::agent_cli::adapter::Offer;
use crate::agent_cli::parsed_capture::few;
use crate::agent_cli::vary::{Place, Shape, is_prose, quotation, spliced};
use crate::agent_cli::{Clause, ClauseRun, Ending, ParsedCapture, Replay, ReplayResult, Suite};
use crate::core::text::{clip, shown};
use crate::core::{Code, Finding, Rule, Waivable};
use crate::formats::capture::{NOTICE, Scenario};
use crate::formats::catalog::COMMON;

const FROM_CONTENT: Code = Code::new(
    "no-false-limit/from-content",
    "Look for a limit only in the event with which the CLI itself ends a failed turn, not in all of its output. \
     A tool, the agent and the prompt can say anything.",
);
const FROM_NUMBER: Code = Code::new(
    "no-false-limit/from-number",
    "Compare the field that holds the HTTP status with 429. Do not search the output for those digits.",
);
const NOT_A_LIMIT: Code = Code::new(
    "no-false-limit/not-a-limit",
    "Report a limit only when it ended the turn. A retried 429, a warning and other failures are none.",
);
const CRASHED: Code = Code::new("no-false-limit/crashed", CRASH_HELP);

pub const RULE: Rule = Rule {
    id: "no-false-limit",
    summary: "A limit is read only from what the CLI itself reports",
    rule: "No capture but a `limit` gives `rateLimit`. That also holds:\n\n\
           - when the text of a tool, the reply or the echoed prompt is replaced by the sentences and lines of this \
           provider's own `limit` captures, and by well-known wordings;\n\
           - when 429 stands in `hello`'s id and counts;\n\
           - when such a run exits 1 or times out;\n\
           - when the tool runs at the start of each `failure`.\n\n\
           If the CLI prints plain text, such wordings are tried only in runs that exit 0. If its real limits exit \
           0 too, they are put in quotes. The clause is skipped if no capture has a place for them.",
    why: "A host parks a limited agent for hours. Any file or web page that the agent reads could cause that.",
    codes: &[FROM_CONTENT, FROM_NUMBER, NOT_A_LIMIT, CRASHED],
    waivable: Waivable::None,
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(8);

/// Of sentences, and of lines. All of them are also planted at once.
const MOST_PLANTED_ALONE: usize = 6;
const MOST_PLANTED_BYTES: usize = 12 << 10;

fn judge(run: &mut ClauseRun<'_>) {
    let (suite, Some(())) = (run.suite, run.skip_without(Offer::RateLimit)) else { return };
    let open = suite.captures.iter().filter(|capture| capture.saved.has_no_verdict());
    for capture in suite.good().chain(suite.bad()).chain(open).filter(|capture| !capture.saved.is_limit()) {
        run.case(capture, |run| {
            let replayed = run.whole(capture)?;
            match capture.notice_places().last().filter(|_| capture.saved.is_ok()) {
                Some(place) => from_content(capture, replayed, place),
                None => {
                    Some(capture.at_end(false_limit(replayed, &NOT_A_LIMIT, &format!("`{capture}` holds no limit"))?))
                }
            }
        });
    }
    let mut has_planted = false;
    for hello in suite.named("hello") {
        run.case(format!("{hello}+exit1"), |run| {
            let replayed = run.play(&suite.replay(hello).ending(Ending::Exit(1)))?;
            Some(hello.at_key(false_limit(&replayed, &NOT_A_LIMIT, "a failure is no limit")?, "exitCode"))
        });
        if suite.beside(hello, "reply-notice").is_none() {
            has_planted |= plant_notices(run, hello, &few(suite.reply_places(hello)));
        }
        plant_numbers(run, hello);
    }
    for capture in suite.with_notices() {
        has_planted |= plant_notices(run, capture, &capture.notice_places());
    }
    let failures = suite.varied().filter(|capture| capture.is(Scenario::Failure) && !capture.saved.is_limit());
    failures.for_each(|failure| fail_after_tool(run, failure));
    if !has_planted && !run.is_skipped() {
        run.skip("no capture shows a tool's text or the reply, so no wording of a limit could be planted");
    }
}

fn false_limit(replayed: &ReplayResult, code: &Code, reason: &str) -> Option<Finding> {
    replayed.result.has_limit().then(|| {
        let finding = replayed.finding(code, format!("{reason}, but the result has a `rateLimit`"));
        finding.compared("rateLimit: null", replayed.shown("rateLimit")).symptom("a false limit")
    })
}

fn from_content(capture: &ParsedCapture, replayed: &ReplayResult, place: &Place) -> Option<Finding> {
    let finding = false_limit(replayed, &FROM_CONTENT, "only a tool, the reply or the prompt speaks of a limit")?;
    Some(capture.at(finding, place.first().span.start))
}

/// Plays a variation, unless the provider finds a limit without it.
fn vary(run: &mut ClauseRun<'_>, replay: &Replay<'_>) -> Option<ReplayResult> {
    run.plain(replay.capture).filter(|plain| !plain.result.has_limit())?;
    let replayed = run.play(replay).filter(|replayed| replayed.result.has_limit())?;
    let hello = run.suite.replay(run.suite.hello());
    let is_any_failure_a_limit = run.play(&hello.ending(replay.ending))?.result.has_limit();
    (!is_any_failure_a_limit).then_some(replayed)
}

/// Each with its name in a case. The last holds all the others.
fn notices(suite: &Suite, capture: &ParsedCapture) -> Vec<(String, String)> {
    let limits: Vec<_> = suite.near(capture, |other| other.saved.is_limit()).collect();
    let mut seen = BTreeSet::new();
    let mut is_new = |text: &&str| !suite.hello().shows(text) && seen.insert(text.to_string());
    let strings = limits.iter().flat_map(|limit| limit.stdout.strings().rev());
    let strings = strings.chain(limits.iter().flat_map(|limit| limit.stderr.strings()));
    let sentences: Vec<_> = strings.map(|(_, text)| text).filter(|text| is_prose(text)).filter(&mut is_new).collect();
    let last_lines = limits.iter().flat_map(|limit| limit.stdout.after_opening().lines().rev().take(3));
    let lines: Vec<_> = last_lines.filter(&mut is_new).collect();
    // The line that opens a turn is often the longest, and says nothing of how it ends.
    let whole = limits.iter().flat_map(|limit| [limit.stdout.after_opening(), &limit.stderr.text]);
    let wordings: Vec<_> = COMMON.limit_wordings.iter().map(String::as_str).collect();
    let all = wordings.iter().chain(&sentences).copied().chain(whole).collect::<Vec<_>>().join("\n");
    let all = all[..all.floor_char_boundary(MOST_PLANTED_BYTES)].to_owned();
    let kinds = [("sentence", &sentences[..]), ("wording", &wordings[..]), ("line", &lines[..])];
    let alone = kinds.into_iter().flat_map(|(kind, texts)| {
        (1..)
            .zip(texts)
            .take(MOST_PLANTED_ALONE)
            .map(move |(number, text)| (format!("{kind}{number}"), (*text).to_owned()))
    });
    alone.chain([("all".into(), all)]).collect()
}

/// Whether there was a place for them.
fn plant_notices(run: &mut ClauseRun<'_>, capture: &ParsedCapture, places: &[Place]) -> bool {
    let suite = run.suite;
    let is_text = capture.stdout.shape == Shape::Text;
    let is_ambiguous = is_text && suite.limits().any(|limit| limit.saved.meta.exit_code == 0);
    let Some(place) = places.last() else {
        run.note(format!("no notices were planted in `{capture}`: it has no text that is clearly not the CLI's"));
        return false;
    };
    for (name, notice) in notices(suite, capture) {
        let notice = if is_ambiguous { quotation(&notice) } else { notice };
        let replay = suite.replay(capture).stdout(capture.stdout.planted(places, &notice));
        let replay = replay.asking(|request| request.prompt = request.prompt.replace(NOTICE, &notice));
        let replay = replay.under(format!("that text is replaced by {}", shown(&clip(&notice, 120))));
        let endings = [Ending::Exit(0), Ending::Exit(1), Ending::TimedOut];
        let is_thorough = ["sentence1", "all"].contains(&name.as_str());
        for ending in
            endings.into_iter().take(if is_text || suite.is_adapter() { 1 } else { 2 + usize::from(is_thorough) })
        {
            run.case(format!("{capture}+{name}+{ending}"), |run| {
                from_content(capture, &vary(run, &replay.clone().ending(ending))?, place)
            });
        }
    }
    true
}

fn plant_numbers(run: &mut ClauseRun<'_>, hello: &ParsedCapture) {
    let suite = run.suite;
    // Anything else may be a status, a code or a time.
    let is_count = |number: f64| number.fract() == 0.0 && (1.0..1e9).contains(&number) && number != 200.0;
    let counts: Vec<_> =
        hello.stdout.numbers().filter(|(_, number)| is_count(*number)).map(|(leaf, _)| leaf.span.clone()).collect();
    let in_counts = counts.last().map(|last| {
        let stdout = spliced(&hello.stdout.text, counts.iter().map(|span| (span.clone(), "429".into())));
        ("counts", suite.replay(hello).stdout(stdout).under("every count is 429"), last.start)
    });
    let id = suite.resume_of(hello).and_then(ParsedCapture::given_id).filter(|id| id.len() > 8 && id.is_ascii());
    let in_id = id.and_then(|id| {
        let replay = suite.replay(hello).replacing(id, &format!("{}a429", &id[..id.len() - 4]));
        Some(("id", replay, hello.stdout.text.find(id)?))
    });
    for (name, replay, offset) in in_counts.into_iter().chain(in_id) {
        let endings = [Ending::Exit(0), Ending::Exit(1), Ending::TimedOut];
        for ending in endings.into_iter().take(if hello.stdout.shape == Shape::Text { 1 } else { 3 }) {
            run.case(format!("{hello}+429-in-{name}+{ending}"), |run| {
                let replayed = vary(run, &replay.clone().ending(ending))?;
                Some(hello.at(false_limit(&replayed, &FROM_NUMBER, "this 429 is no HTTP status")?, offset))
            });
        }
    }
}

fn fail_after_tool(run: &mut ClauseRun<'_>, failure: &ParsedCapture) {
    let suite = run.suite;
    let Some(tool) = suite.near(failure, |other| other.saved.name == "tool-notice").next() else { return };
    let notices = notices(suite, failure).into_iter().filter(|(name, _)| ["sentence1", "all"].contains(&name.as_str()));
    for (name, notice) in [("notice".into(), NOTICE.into())].into_iter().chain(notices) {
        let Some((stdout, place)) = failure.after_tool(tool, &notice) else { return };
        run.case(format!("{failure}+tool+{name}"), |run| {
            let change = format!("a tool prints {} at the start of `{failure}`", shown(&clip(&notice, 120)));
            from_content(tool, &vary(run, &suite.replay(failure).stdout(stdout).under(change))?, &place)
        });
    }
}
