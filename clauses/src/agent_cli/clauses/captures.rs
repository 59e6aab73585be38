//! The `captures` check.

use super::{mcp_additive, own_cli_only, pin_verbatim, prompt_intact, session_resumes};
use crate::agent_cli::{Clause, ClauseRun, ParsedCapture, Suite, capture_validation, invocation_args};
use crate::core::{Code, Finding, Rule, Waivable, secrets};
use crate::formats::capture::Scenario;

pub const MISSING: Code =
    Code::new("captures/missing", "There is no `hello`. Record it and the others with `clausal capture`.");
pub const NO_RESUME: Code = Code::new("captures/missing-resume", RECORD_OR_WAIVE);
pub const NO_TOOL_NOTICE: Code = Code::new("captures/missing-tool-notice", RECORD_OR_WAIVE);
pub const NO_FAILURE: Code = Code::new("captures/missing-failure", RECORD_OR_WAIVE);
pub const NO_REPLY_NOTICE: Code = Code::new("captures/missing-reply-notice", RECORD_OR_WAIVE);
const RECORD_OR_WAIVE: &str = "Record it with `clausal capture`. Waive this if the CLI cannot get into that situation.";
pub const UNREADABLE: Code = Code::new(
    "captures/unreadable",
    "Mend what the message names, restore the file, or record it again with `clausal capture`.",
);
pub const EDITED: Code = Code::new(
    "captures/edited",
    "Restore the file, or record it again. To take a secret or a path out of a capture, use `clausal scrub`.",
);
pub const SECRET: Code =
    Code::new("captures/secret", "Run `clausal scrub`, and revoke the secret if it was ever pushed.");
pub const INCONSISTENT: Code = Code::new(
    "captures/inconsistent",
    "Record it again. Record `hello` and `resume` together, so that they share a session.",
);
pub const NO_NOTICE: Code = Code::new(
    "captures/no-notice",
    "Record `tool-notice` again, and make sure that the CLI is allowed to run the command.",
);
pub const STALE: Code = Code::new(
    "captures/stale",
    "The real CLI has never seen today's arguments. Record again with `clausal capture`, or undo the change.",
);
const SPOILERS: [&Code; 8] =
    [&MISSING, &NO_RESUME, &NO_TOOL_NOTICE, &NO_FAILURE, &NO_REPLY_NOTICE, &UNREADABLE, &EDITED, &INCONSISTENT];

pub const RULE: Rule = Rule {
    id: "captures",
    summary: "The recordings are complete, intact, free of secrets and current",
    rule: "`hello`, `tool-notice` (if the CLI has tools) and `resume` (if the provider has sessions) exist. A provider with a \
           `record.toml` also has `failure` and `reply-notice`. Every capture parses, matches its digest, shows what \
           its name says and holds no secret.\n\n\
           Where invocations are recorded, the provider still builds those of one set's `hello`, `resume`, \
           `hello-pinned`, `thread` and `auth` from their `request`, new ids and the order of JSON keys aside. Other sets replay as output only.",
    why: "Every clause trusts the captures to be what the real CLI printed for this provider's own arguments.",
    codes: &[
        MISSING,
        NO_RESUME,
        NO_TOOL_NOTICE,
        NO_FAILURE,
        NO_REPLY_NOTICE,
        UNREADABLE,
        EDITED,
        SECRET,
        INCONSISTENT,
        NO_NOTICE,
        STALE,
    ],
    waivable: Waivable::Only(&[NO_RESUME, NO_TOOL_NOTICE, NO_FAILURE, NO_REPLY_NOTICE, NO_NOTICE]),
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(12);

fn judge(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    suite.flaws.iter().for_each(|flaw| run.add(flaw.clone()));
    suite.own().filter_map(|capture| capture_validation::secret(&capture.saved)).for_each(|secret| run.add(secret));
    if is_spoilt(suite) {
        return;
    }
    match suite.own().next() {
        Some(_) => run.note(origins(suite)),
        None => run.skip("the adapter has none of its own"),
    }
    suite.catalog.iter().flat_map(|catalog| &catalog.notes).for_each(|note| run.note(note));
    if suite.bad().next().is_none() {
        run.note("no real failure seen");
    }
    let is_recorded = |capture: &&ParsedCapture| capture.saved.meta.invocation.is_some();
    if suite.is_adapter() {
        return;
    }
    if !suite.named("hello").any(|hello| is_recorded(&hello)) {
        run.note("they hold no invocation, so nothing shows that the CLI takes today's arguments");
    } else if suite.can_say_hello() {
        run.case("invocations", |run| {
            let mut newest = None;
            let mut hellos: Vec<_> = suite.named("hello").filter(is_recorded).collect();
            hellos.sort_by_key(|hello| hello.saved.meta.captured_at);
            for hello in hellos {
                let resume = suite.resume_of(hello).filter(|_| suite.manifest.has_sessions());
                let thread = suite.beside(hello, "thread").filter(|_| suite.manifest.claims("threadTools"));
                let captures = [Some(hello), resume, suite.beside(hello, "hello-pinned"), thread];
                let logins = suite.set_of(hello).filter(|it| it.is(Scenario::Auth) && !it.saved.is_built_in);
                newest = Some(captures.into_iter().flatten().chain(logins).find_map(|capture| stale(run, capture))?);
            }
            unless_built_wrongly(run).and(newest)
        });
    }
}

/// Such as "origin: 3 account, 9 scripted-model". A scripted limit is the CLI's real reaction to an invented answer.
fn origins(suite: &Suite) -> String {
    let mut counts = std::collections::BTreeMap::new();
    for capture in suite.own() {
        *counts.entry(capture.saved.meta.origin.map_or("not stated", |origin| origin.name())).or_insert(0) += 1;
    }
    let counts: Vec<_> = counts.iter().map(|(origin, count)| format!("{count} {origin}")).collect();
    format!("origin: {}", counts.join(", "))
}

/// Whether the provider now builds another invocation than the recorded one.
pub fn stale(run: &mut ClauseRun<'_>, capture: &ParsedCapture) -> Option<Finding> {
    let today = run.plain(capture)?.turn()?;
    let recorded = capture.saved.meta.invocation.clone()?.into_invocation(&today.binary);
    let sorted = invocation_args::with_sorted_keys;
    let redacted = |run| secrets::redact(&serde_json::to_string(&sorted(run)).unwrap_or_default()).into_owned();
    if recorded == *today || redacted(&recorded) == redacted(today) {
        return None;
    }
    let reseeded = run.play(&run.suite.replay(capture).reseeded())?;
    (!invocation_args::is_same_but_for_ids(&sorted(&recorded), &sorted(today), &sorted(reseeded.turn()?))).then(|| {
        let finding =
            STALE.finding(format!("the provider no longer builds the invocation that `{capture}` was recorded with"));
        capture.at_key(finding.compared(invocation_args::shown(&recorded), invocation_args::shown(today)), "invocation")
    })
}

/// A mistake that one of these clauses finds changes the invocation too.
pub fn unless_built_wrongly(run: &mut ClauseRun<'_>) -> Option<()> {
    let builders =
        [own_cli_only::RULE, prompt_intact::RULE, pin_verbatim::RULE, mcp_additive::RULE, session_resumes::RULE];
    builders.iter().try_for_each(|rule| run.unless_found(rule.codes))
}

/// Whether replays would blame the provider for its captures.
pub fn is_spoilt(suite: &Suite) -> bool {
    suite.flaws.iter().any(|flaw| SPOILERS.iter().any(|code| code.id == flaw.code) && !suite.excuses(flaw))
}
