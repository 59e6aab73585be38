//! Clause 8.

use super::CRASH_HELP;
use crate::agent_cli::adapter::Offer;
use crate::agent_cli::subject::Need;
use crate::agent_cli::vary::{Shape, decoy};
use crate::agent_cli::{Clause, ClauseRun, Ending, Mode, ParsedCapture, ReplayResult, invocation_args};
use crate::core::text::shown;
use crate::core::{Code, Finding, Rule, Waivable};
use crate::formats::capture::Scenario;

const NOT_RETURNED: Code = Code::new(
    "session-resumes/not-returned",
    "Return the session's id as `sessionId`, on resumed and failed calls too. Without sessions, set `sessionIdSource` to `none`.",
)
.for_adapters("Return the session's id as `sessionId`, on resumed calls too. Or take `sessionId` out of `reports`.");
const WRONG_ID: Code = Code::new(
    "session-resumes/wrong-id",
    "Return the id that resumes the session, whole, from the event in which the CLI names it.",
);
pub const NOT_PASSED: Code = Code::new(
    "session-resumes/not-passed",
    "When the request has a `sessionId`, pass that very id to the CLI, such as with `--resume ID`.",
);
const LEAKED: Code = Code::new(
    "session-resumes/leaked",
    "Resume only when the request has a `sessionId`, and keep none from an earlier call.",
);
const FROM_CONTENT: Code = Code::new(
    "session-resumes/from-content",
    "Read the id from its field in the CLI's own event, not by searching the output.",
);
const INVENTED: Code = Code::new(
    "session-resumes/invented",
    "Read the id from its field only. Where the CLI names no session, return null.",
);
const REUSED: Code = Code::new("session-resumes/reused", "Take a new id from `host.newId()` in every fresh call.");
const CRASHED: Code = Code::new("session-resumes/crashed", CRASH_HELP);

pub const RULE: Rule = Rule {
    id: "session-resumes",
    summary: "The session id that comes back is the one that resumes",
    rule: "A turn returns the id with which its session can be resumed. A failed turn does too, if the CLI names \
           one. The id is read from the CLI's own event, and never from what a tool printed. When the request has \
           an id, the provider passes it to the CLI and returns it. A fresh call passes none, even after an earlier \
           call. If the CLI does not know the session, the provider makes up no id.\n\n\
           With `sessionIdSource: \"assigned\"`, the id returned is the one in the invocation, and two fresh calls \
           differ. With `none` the clause is skipped.",
    why: "With a wrong id the agent forgets the conversation, or continues somebody else's.",
    codes: &[NOT_RETURNED, WRONG_ID, NOT_PASSED, LEAKED, FROM_CONTENT, INVENTED, REUSED, CRASHED],
    waivable: Waivable::None,
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(7);

fn judge(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    let returns_ids = suite.offers(Need::Reported(Offer::SessionId));
    match suite.manifest.has_sessions() {
        false if !suite.is_adapter() => return run.skip("`sessionIdSource` is `none`"),
        false if !returns_ids => return run.skip("`reports` lists neither `sessionId` nor `resume`"),
        _ => {}
    }
    for hello in suite.of(Scenario::Hello).filter(|capture| capture.saved.name == "hello") {
        let resume = suite.resume_of(hello).filter(|_| suite.manifest.has_sessions());
        let printed = hello.saved.meta.observed.get("session").filter(|_| suite.is_adapter());
        let Some(id) = resume.and_then(ParsedCapture::given_id).or(printed.and_then(|id| id.as_str())) else {
            if suite.is_adapter() && returns_ids {
                run.note("left untried: `sessionId`, as the CLI prints none in this mode");
            }
            continue;
        };
        if !suite.manifest.assigns_ids() && run.needs(Need::Reported(Offer::SessionId)).is_some() {
            read_from_stream(run, hello, id);
        }
        resume.into_iter().for_each(|resume| resume_with(run, resume, id));
    }
    if suite.manifest.assigns_ids() {
        assign(run);
    }
    for entry in suite.modes().iter().filter(|(mode, _)| mode.is_resumed) {
        run.case(format!("mode/{}", entry.0), |run| not_passed(suite.session().0, run.mode(entry)?, suite.session().1));
    }
    start_afresh(run);
    if suite.is_adapter() {
        keep_after_failure(run);
    }
    for capture in suite.of(Scenario::BadSession) {
        run.case(capture, |run| {
            let replayed = run.plain(capture)?;
            let id = replayed
                .result
                .session_id()
                .filter(|id| Some(*id) != capture.given_id() && !is_whole_string(capture, id))?;
            let finding = replayed.finding(&INVENTED, "the CLI knows no such session, yet a new id comes back");
            Some(capture.at_text(finding.compared("sessionId: null", replayed.shown("sessionId")), id))
        });
    }
}

fn is_whole_string(capture: &ParsedCapture, id: &str) -> bool {
    capture.stdout.shape != Shape::Text && capture.stdout.strings().any(|(_, text)| text == id)
}

fn other_id(capture: &ParsedCapture, replayed: &ReplayResult, expected: &str, shown_at: &str) -> Option<Finding> {
    let finding = match replayed.result.session_id() {
        Some(id) if id == expected => return None,
        Some(_) => replayed.finding(&WRONG_ID, format!("the id returned for `{capture}` is not its session's")),
        None => replayed.finding(&NOT_RETURNED, format!("no session id is returned for `{capture}`")),
    }
    .symptom("another id");
    Some(
        capture.at_text(
            finding.compared(format!("sessionId: {}", shown(&expected)), replayed.shown("sessionId")),
            shown_at,
        ),
    )
}

fn not_passed(capture: &ParsedCapture, replayed: &ReplayResult, id: &str) -> Option<Finding> {
    (replayed.turn().is_some() && invocation_args::find(&replayed.options(), id).is_none()).then(|| {
        let finding = replayed.finding(&NOT_PASSED, "the session id that was given does not reach the CLI");
        capture.at_key(finding.compared(format!("an invocation with {id}"), replayed.shown_turn()), "sessionId")
    })
}

fn read_from_stream(run: &mut ClauseRun<'_>, hello: &ParsedCapture, id: &str) {
    let suite = run.suite;
    let decoy = decoy(id);
    run.case(hello, |run| other_id(hello, run.plain(hello)?, id, id));
    run.case(format!("{hello}+other-id"), |run| {
        other_id(hello, &run.play(&suite.replay(hello).replacing(id, &decoy))?, &decoy, id)
    });
    let pointers: Vec<_> =
        hello.stdout.strings().filter(|(_, text)| *text == id).map(|(leaf, _)| &leaf.pointer).collect();
    for capture in suite
        .set_of(hello)
        .filter(|capture| capture.index != hello.index && capture.saved.is_turn() && !capture.is(Scenario::BadSession))
        // A session in which the model was never asked may not have been saved.
        .filter(|capture| capture.saved.meta.observed.get("requests").is_none_or(|count| *count != 0))
        .filter(|capture| !capture.saved.has_no_verdict() && !capture.is_for_process)
    {
        let at_pointers =
            capture.stdout.strings().filter(|(leaf, _)| !leaf.pointer.is_empty() && pointers.contains(&&leaf.pointer));
        let ids: Vec<_> = at_pointers.map(|(_, text)| text).collect();
        let is_fork = capture.is(Scenario::Fork) && suite.manifest.claims("sessionFork");
        let is_judged = capture.given_id().is_none() || is_fork;
        // With one id where `hello` has its own, that is this session's.
        if let Some(only) = ids.first().filter(|first| is_judged && ids.iter().all(|id| id == *first)) {
            run.case(capture, |run| {
                let replayed = run.plain(capture).filter(|replayed| replayed.is_ok() || !suite.is_adapter())?;
                other_id(capture, replayed, only, only)
            });
        }
        if capture.stdout.shape != Shape::Text
            && capture.is_varied
            && (capture.is(Scenario::ToolNotice) || capture.is(Scenario::ReplyNotice))
        {
            let lines =
                hello.streams().into_iter().flat_map(|stream| stream.text.lines()).filter(|line| line.contains(id));
            let lines = lines.take(3).collect::<Vec<_>>().join("\n").replace(id, &decoy);
            plant_id(run, capture, "lines", &lines);
            plant_id(run, capture, "words", &format!("session id: {decoy} session_id={decoy}"));
        }
    }
}

fn plant_id(run: &mut ClauseRun<'_>, capture: &ParsedCapture, name: &str, text: &str) {
    let places = capture.notice_places();
    let Some(place) = places.last() else { return };
    run.case(format!("{capture}+id-in-{name}"), |run| {
        let plain = run.plain(capture)?;
        let replay = run.suite.replay(capture).stdout(capture.stdout.planted(&places, text));
        let replayed = run.play(&replay.under(format!("the notice is replaced by {}", shown(&text))))?;
        // An adapter's failure may have no id at all.
        let is_comparable = !run.suite.is_adapter() || (plain.is_ok() && replayed.is_ok());
        (is_comparable && replayed.result.session_id() != plain.result.session_id()).then(|| {
            let finding =
                replayed.finding(&FROM_CONTENT, "an id that a tool or the agent printed is taken for the session's");
            capture
                .at(finding.compared(plain.shown("sessionId"), replayed.shown("sessionId")), place.first().span.start)
        })
    });
}

fn resume_with(run: &mut ClauseRun<'_>, capture: &ParsedCapture, id: &str) {
    let returns_ids = run.suite.offers(Need::Reported(Offer::SessionId));
    let flaw = |replayed: &ReplayResult, given: &str| {
        // Some CLIs continue a session under a new id.
        let is_renamed =
            !capture.mentions(id) && replayed.result.session_id().is_some_and(|new| is_whole_string(capture, new));
        not_passed(capture, replayed, given)
            .or_else(|| other_id(capture, replayed, given, id).filter(|_| returns_ids && !is_renamed))
    };
    run.case(capture, |run| flaw(run.plain(capture)?, id));
    run.case(format!("{capture}+other-id"), |run| {
        let (decoy, recorded) = (decoy(id), run.suite.replay(capture));
        run.play(&recorded)?;
        let replay = recorded.replacing(id, &decoy).asking(|request| request.session_id = Some(decoy.clone()));
        flaw(&run.play(&replay.continuing().under("that id is given, after a call on the first one"))?, &decoy)
    });
}

/// For an adapter, beginning afresh is a fair answer to an unknown session, and to nothing else.
fn keep_after_failure(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    let id = suite.session().1;
    for capture in [Scenario::Failure, Scenario::Limit].into_iter().filter_map(|scenario| suite.of(scenario).next()) {
        run.case(format!("{capture}+resumed"), |run| {
            let replay = suite.replay(capture).asking(|request| request.session_id = Some(id.into()));
            let replayed = run.play(&replay.under("the call resumes a session"))?;
            let has_prompt = |texts: &[String]| texts.iter().any(|text| text.contains(&replayed.prompt));
            let afresh = replayed.runs().skip(1).find(|run| {
                let texts = invocation_args::texts(run);
                has_prompt(&texts) && invocation_args::find(&texts, id).is_none()
            })?;
            let finding =
                replayed.finding(&NOT_PASSED, format!("after `{capture}`, the turn begins again in a new session"));
            Some(capture.at_end(finding.compared(format!("an invocation with {id}"), invocation_args::shown(afresh))))
        });
    }
}

fn assign(run: &mut ClauseRun<'_>) {
    let (suite, hello) = (run.suite, run.suite.hello());
    run.case("assigned", |run| {
        let replay = Mode::FRESH.replay(suite);
        let first = run.play(&replay)?;
        let Some(id) = first.result.session_id() else {
            return Some(hello.at_end(first.finding(&NOT_RETURNED, "no session id is returned for a fresh call")));
        };
        if invocation_args::find(&first.options(), id).is_none() {
            let finding = first.finding(&WRONG_ID, "the id returned is not one that the CLI was told");
            return Some(finding.compared(format!("an invocation with {}", shown(&id)), first.shown_turn()));
        }
        let failed = run.play(&replay.clone().ending(Ending::Exit(1)))?;
        if failed.result.session_id() != Some(id) {
            return Some(hello.at_end(failed.finding(&NOT_RETURNED, "no session id is returned for a failed call")));
        }
        let second = run.play(&replay.reseeded().continuing().under("an earlier fresh call came before it"))?;
        (second.result.session_id() == Some(id))
            .then(|| second.finding(&REUSED, "two fresh calls get the same session id").excerpt(&second.shown_turn()))
    });
}

/// In JSON, null is a fair way to say that there is no session.
fn outside_json(replayed: &ReplayResult) -> Vec<String> {
    replayed.options().into_iter().filter(|text| !crate::core::json_spans::is_event(text)).collect()
}

fn start_afresh(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    for earlier in [Mode::FRESH, Mode::RESUMED] {
        run.case(format!("fresh-after-{earlier}"), |run| {
            let resumed = run.play(&Mode::RESUMED.replay(suite))?.options();
            let first = run.play(&Mode::FRESH.replay(suite))?;
            if let Some(left) = invocation_args::stand_in(&resumed, &outside_json(&first)) {
                return Some(
                    first.finding(&LEAKED, format!("{left} stands in for an id")).excerpt(&first.shown_turn()),
                );
            }
            run.play(&earlier.replay(suite).continuing())?;
            let replay = Mode::FRESH.replay(suite).reseeded().continuing();
            let replayed = run.play(&replay.under(format!("a {earlier} call came before it")))?;
            let (before, after) = (first.options(), replayed.options());
            let has_old_id = invocation_args::find(&after, suite.session().1).is_some();
            // `--continue` resumes with no id at all.
            (has_old_id || after.len() > before.len()).then(|| {
                let finding = replayed.finding(&LEAKED, "a fresh call continues an earlier session");
                finding.compared("an invocation that names no earlier session", replayed.shown_turn())
            })
        });
    }
}
