//! Clause 8.

use super::{CRASH_HELP, Check};
use crate::agent_cli::clause_run::Trial;
use crate::agent_cli::invocation_args;
use crate::agent_cli::modes::Mode;
use crate::agent_cli::parsed_capture::Tape;
use crate::agent_cli::replay_result::Played;
use crate::agent_cli::vary::{Shape, decoy};
use crate::core::contract::{Rule, Waivable};
use crate::core::finding::{Code, Finding};
use crate::core::text::shown;
use crate::formats::capture::Scenario;

const NOT_RETURNED: Code = Code::new(
    "session-resumes/not-returned",
    "Return the session's id as `sessionId`, on resumed calls too. Without sessions, set `sessionIdSource` to `none`.",
);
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
    rule: "The id returned for `hello` is the one that `resume` was given, and follows when it is replaced \
           throughout the output. A given id reaches the invocation and comes back, and a \
           resumed turn that meets a failure or a limit is not begun again without it. A fresh call carries none, even \
           after an earlier call. An id that a tool printed is not taken. `bad-session` returns no id, the given \
           one, or one that stands as a whole JSON string in its output.\n\n\
           With `sessionIdSource: \"assigned\"`, the id returned is the one in the invocation, and two fresh calls \
           differ. With `none` the clause is skipped.",
    why: "With a wrong id the agent forgets the conversation, or continues somebody else's.",
    codes: &[NOT_RETURNED, WRONG_ID, NOT_PASSED, LEAKED, FROM_CONTENT, INVENTED, REUSED, CRASHED],
    waivable: Waivable::None,
};

pub const CHECK: Check = Check { rule: &RULE, judge, crashed: Some(&CRASHED) };

fn judge(trial: &mut Trial<'_>) {
    let suite = trial.suite;
    if !suite.manifest.has_sessions() {
        return trial.skip("`sessionIdSource` is `none`");
    }
    for hello in suite.named("hello") {
        let Some((resume, id)) = suite.resume_of(hello).and_then(|tape| Some((tape, tape.given_id()?))) else {
            continue;
        };
        if !suite.manifest.assigns_ids() {
            read_from_stream(trial, hello, id);
        }
        resume_with(trial, resume, id);
    }
    if suite.manifest.assigns_ids() {
        assign(trial);
    }
    for entry in suite.modes().iter().filter(|(mode, _)| mode.is_resumed) {
        trial.case(format!("mode/{}", entry.0), |trial| {
            not_passed(suite.session().0, trial.mode(entry)?, suite.session().1)
        });
    }
    start_afresh(trial);
    keep_after_failure(trial);
    for tape in suite.of(Scenario::BadSession) {
        trial.case(tape, |trial| {
            let played = trial.plain(tape)?;
            let id = played.session_id().filter(|id| Some(*id) != tape.given_id() && !is_whole_string(tape, id))?;
            let finding = played.finding(&INVENTED, "the CLI knows no such session, yet a new id comes back");
            Some(tape.at_text(finding.compared("sessionId: null", played.shown("sessionId")), id))
        });
    }
}

fn is_whole_string(tape: &Tape, id: &str) -> bool {
    tape.stdout.shape != Shape::Text && tape.stdout.strings().any(|(_, text)| text == id)
}

fn other_id(tape: &Tape, played: &Played, expected: &str, shown_at: &str) -> Option<Finding> {
    let finding = match played.session_id() {
        Some(id) if id == expected => return None,
        Some(_) => played.finding(&WRONG_ID, format!("the id returned for `{tape}` is not its session's")),
        None => played.finding(&NOT_RETURNED, format!("no session id is returned for `{tape}`")),
    };
    Some(
        tape.at_text(finding.compared(format!("sessionId: {}", shown(&expected)), played.shown("sessionId")), shown_at),
    )
}

fn not_passed(tape: &Tape, played: &Played, id: &str) -> Option<Finding> {
    (played.turn().is_some() && invocation_args::find(&played.options(), id).is_none()).then(|| {
        let finding = played.finding(&NOT_PASSED, "the session id that was given does not reach the CLI");
        tape.at_key(finding.compared(format!("an invocation with {id}"), played.shown_turn()), "sessionId")
    })
}

fn read_from_stream(trial: &mut Trial<'_>, hello: &Tape, id: &str) {
    let suite = trial.suite;
    let decoy = decoy(id);
    trial.case(hello, |trial| other_id(hello, trial.plain(hello)?, id, id));
    trial.case(format!("{hello}+other-id"), |trial| {
        other_id(hello, &trial.play(&suite.replay(hello).replacing(id, &decoy))?, &decoy, id)
    });
    let pointers: Vec<_> =
        hello.stdout.strings().filter(|(_, text)| *text == id).map(|(leaf, _)| &leaf.pointer).collect();
    for tape in
        suite.set_of(hello).filter(|tape| tape.index != hello.index && tape.capture.is_turn() && tape.capture.is_ok())
    {
        let at_pointers =
            tape.stdout.strings().filter(|(leaf, _)| !leaf.pointer.is_empty() && pointers.contains(&&leaf.pointer));
        let ids: Vec<_> = at_pointers.map(|(_, text)| text).collect();
        let is_fork = tape.is(Scenario::Fork) && suite.manifest.claims("sessionFork");
        let is_judged = tape.given_id().is_none() || is_fork;
        // With one id where `hello` has its own, that is this session's.
        if let Some(only) = ids.first().filter(|first| is_judged && ids.iter().all(|id| id == *first)) {
            trial.case(tape, |trial| other_id(tape, trial.plain(tape)?, only, only));
        }
        if tape.stdout.shape != Shape::Text && (tape.is(Scenario::ToolNotice) || tape.is(Scenario::ReplyNotice)) {
            let lines =
                hello.streams().into_iter().flat_map(|stream| stream.text.lines()).filter(|line| line.contains(id));
            let lines = lines.take(3).collect::<Vec<_>>().join("\n").replace(id, &decoy);
            plant_id(trial, tape, "lines", &lines);
            plant_id(trial, tape, "words", &format!("session id: {decoy} session_id={decoy}"));
        }
    }
}

fn plant_id(trial: &mut Trial<'_>, tape: &Tape, name: &str, text: &str) {
    let places = tape.notice_places();
    let Some(place) = places.last() else { return };
    trial.case(format!("{tape}+id-in-{name}"), |trial| {
        let plain = trial.plain(tape)?;
        let replay = trial.suite.replay(tape).stdout(tape.stdout.planted(&places, text));
        let played = trial.play(&replay.under(format!("the notice is replaced by {}", shown(&text))))?;
        (played.session_id() != plain.session_id()).then(|| {
            let finding =
                played.finding(&FROM_CONTENT, "an id that a tool or the agent printed is taken for the session's");
            tape.at(finding.compared(plain.shown("sessionId"), played.shown("sessionId")), place.first().span.start)
        })
    });
}

fn resume_with(trial: &mut Trial<'_>, tape: &Tape, id: &str) {
    let flaw = |played: &Played, given: &str| {
        // Some CLIs continue a session under a new id.
        let is_renamed = !tape.mentions(id) && played.session_id().is_some_and(|new| is_whole_string(tape, new));
        not_passed(tape, played, given).or_else(|| other_id(tape, played, given, id).filter(|_| !is_renamed))
    };
    trial.case(tape, |trial| flaw(trial.plain(tape)?, id));
    trial.case(format!("{tape}+other-id"), |trial| {
        let (decoy, recorded) = (decoy(id), trial.suite.replay(tape));
        trial.play(&recorded)?;
        let replay = recorded.replacing(id, &decoy).asking(|request| request.session_id = Some(decoy.clone()));
        flaw(&trial.play(&replay.continuing().under("that id is given, after a call on the first one"))?, &decoy)
    });
}

/// Beginning afresh is a fair answer to an unknown session, and to nothing else.
fn keep_after_failure(trial: &mut Trial<'_>) {
    let suite = trial.suite;
    let id = suite.session().1;
    for tape in [Scenario::Failure, Scenario::Limit].into_iter().filter_map(|scenario| suite.of(scenario).next()) {
        trial.case(format!("{tape}+resumed"), |trial| {
            let replay = suite.replay(tape).asking(|request| request.session_id = Some(id.into()));
            let played = trial.play(&replay.under("the call resumes a session"))?;
            let has_prompt = |texts: &[String]| texts.iter().any(|text| text.contains(&played.prompt));
            let afresh = played.runs().skip(1).find(|run| {
                let texts = invocation_args::texts(run);
                has_prompt(&texts) && invocation_args::find(&texts, id).is_none()
            })?;
            let finding =
                played.finding(&NOT_PASSED, format!("after `{tape}`, the turn begins again in a new session"));
            Some(tape.at_end(finding.compared(format!("an invocation with {id}"), invocation_args::shown(afresh))))
        });
    }
}

fn assign(trial: &mut Trial<'_>) {
    let (suite, hello) = (trial.suite, trial.suite.hello());
    trial.case("assigned", |trial| {
        let replay = Mode::FRESH.replay(suite);
        let first = trial.play(&replay)?;
        let Some(id) = first.session_id() else {
            return Some(hello.at_end(first.finding(&NOT_RETURNED, "no session id is returned for a fresh call")));
        };
        if invocation_args::find(&first.options(), id).is_none() {
            let finding = first.finding(&WRONG_ID, "the id returned is not one that the CLI was told");
            return Some(finding.compared(format!("an invocation with {}", shown(&id)), first.shown_turn()));
        }
        let second = trial.play(&replay.reseeded().continuing().under("an earlier fresh call came before it"))?;
        (second.session_id() == Some(id))
            .then(|| second.finding(&REUSED, "two fresh calls get the same session id").excerpt(&second.shown_turn()))
    });
}

/// In JSON, null is a fair way to say that there is no session.
fn outside_json(played: &Played) -> Vec<String> {
    played.options().into_iter().filter(|text| !crate::core::json_spans::is_event(text)).collect()
}

fn start_afresh(trial: &mut Trial<'_>) {
    let suite = trial.suite;
    for earlier in [Mode::FRESH, Mode::RESUMED] {
        trial.case(format!("fresh-after-{earlier}"), |trial| {
            let resumed = trial.play(&Mode::RESUMED.replay(suite))?.options();
            let first = trial.play(&Mode::FRESH.replay(suite))?;
            if let Some(left) = invocation_args::stand_in(&resumed, &outside_json(&first)) {
                return Some(
                    first.finding(&LEAKED, format!("{left} stands in for an id")).excerpt(&first.shown_turn()),
                );
            }
            trial.play(&earlier.replay(suite).continuing())?;
            let replay = Mode::FRESH.replay(suite).reseeded().continuing();
            let played = trial.play(&replay.under(format!("a {earlier} call came before it")))?;
            let (before, after) = (first.options(), played.options());
            let has_old_id = invocation_args::find(&after, suite.session().1).is_some();
            // `--continue` resumes with no id at all.
            (has_old_id || after.len() > before.len()).then(|| {
                let finding = played.finding(&LEAKED, "a fresh call continues an earlier session");
                finding.compared("an invocation that names no earlier session", played.shown_turn())
            })
        });
    }
}
