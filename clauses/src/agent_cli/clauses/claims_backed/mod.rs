//! Clause 11.

mod amounts;
mod conventions;
mod edits;
mod events;
mod reported;
mod requested;
mod shown;

use serde_json::Value;

use super::CRASH_HELP;
use crate::agent_cli::manifest::is_claim;
use crate::agent_cli::modes::REQUESTED;
use crate::agent_cli::{Clause, ClauseRun};
use crate::core::{Code, Finding, Rule, Waivable, text};

const NO_CAPTURE: Code = Code::new(
    "claims-backed/no-capture",
    "Record that scenario with `clausal capture NAME SCENARIO`, or withdraw the claim.",
);
const NOT_REPORTED: Code = Code::new(
    "claims-backed/not-reported",
    "Return the value from the CLI's output. If the CLI prints none, set the capability to false.",
)
.for_adapters("Return the CLI's token counts as `usage`. Or take `usage` out of `reports`.");
const WRONG_VALUE: Code = Code::new(
    "claims-backed/wrong-value",
    "Read the value from the CLI's output, and add up a turn's steps. `inputTokens` counts cached tokens once. \
     `cumulative` and `costCumulative` are true where the CLI gives only the session's total.",
)
.for_adapters("Count every turn in the same way, and add up all of its steps.");
const CONSTANT: Code = Code::new(
    "claims-backed/constant",
    "Read the value from the CLI's output, not from a constant or the request. Or set the capability to false.",
);
const OPTION_IGNORED: Code = Code::new(
    "claims-backed/option-ignored",
    "Pass the option and its value to the CLI on every call, resumed ones too. Or set the capability to false.",
);
const NOT_STRUCTURAL: Code = Code::new(
    "claims-backed/not-structural",
    "Read the limit from a status, a code or an event's type. If the CLI has only words, claim `textRateLimit` instead.",
);
const NO_VERDICT: Code = Code::new(
    "claims-backed/no-verdict",
    "Make `ok` need the event with which the CLI ends a good turn. Or set `turnVerdict` to false.",
);
const NOT_LIVE: Code = Code::new(
    "claims-backed/not-live",
    "Hand the runner a line callback, and emit events from it. Or set `liveEvents` to false.",
);
const EVENTS: Code = Code::new(
    "claims-backed/events",
    "Emit each event once, from the runner's line callback, as its line comes. Do not emit them again after the exit.",
);
const UNKNOWN_CLAIM: Code = Code::new("claims-backed/unknown-claim", "Correct the capability's name, or remove it.");
const CRASHED: Code = Code::new("claims-backed/crashed", CRASH_HELP);

pub const RULE: Rule = Rule {
    id: "claims-backed",
    summary: "Every capability that is claimed has evidence in a capture",
    rule: "Every capability that is not false, `none` or `unknown` needs the evidence below. A claim that has no rule \
           fails. A value that is returned is judged as if it were claimed, but may be null in any turn. Events come once \
           and in order.\n\n\
           **Reported**: the result holds the value, it agrees with `expect` on every good capture that states it, \
           and changing the capture changes it to another value. Input and output tokens each need a place. \
           No capture states the right cost or quota, so only their behaviour is judged. A cost must change with \
           the tokens, or with the dollars that the CLI prints for each step. `costCumulative` must say rightly \
           whether the cost of `resume` includes that of `hello`. A quota is a fraction, and must fall when the CLI \
           reports less use. Where the output leaves out a sub-agent's steps, the tokens and the cost are null. A \
           model may carry its vendor's name, as `vendor/model`.\n\n\
           **Requested**: the option changes the invocation, fresh and resumed (`fork` and `compact`: resumed only), \
           also with a pin and a server, on each platform, and for `readOnly` beside each other option. A capture of \
           that scenario, recorded with that very invocation, has the effect in `observed`. The catalog's captures \
           back no such claim.\n\n\
           | capability | evidence |\n|---|---|\n\
           | `tokenReporting`, `usdReporting`, `reportsModel`, `quotaReporting`, `inferenceCount`, \
           `contextPerInference` | reported: `usage`, `costUsd`, `model`, `quota`, `inferences`, `contextTokens` |\n\
           | `structuralCompaction` | `compacted` is true for `compact` and not for `hello` |\n\
           | `authStatus` | `loggedIn` differs between two `auth` captures, and is not known when the CLI cannot start |\n\
           | `textRateLimit` | a `limit` capture |\n\
           | `structuralRateLimit` | a `limit` capture that still gives the limit with all its prose scrambled |\n\
           | `turnVerdict` | not `ok` under exit 0 for empty output, every recorded failure and limit, and `hello` \
           and `tool-notice` cut after any line up to the reply |\n\
           | `liveEvents` | `onEvent` fires while lines are still arriving |\n\
           | `sessionIdSource`, `threadTools` | `session-resumes` and `mcp-additive`; with a `record.toml`, also a \
           `thread` capture |\n\
           | `readOnlyExecution`, `sessionFork`, `perCallBudget`, `manualCompaction`, `autocompactWindow`, \
           `standingInstructions`, `sandboxWritableRoots` | requested |\n\
           | `concurrentCallsSameWorkspace` | two `concurrent` captures that overlapped, both ok, with different ids |\n\n\
           Where a `provider.mjs` does not use these field names, a reported value may stand in any field but the \
           streams. Of its token counts, only the output is then compared with `expect`.\n\n\
           An adapter's one claim is `usage`. Its counts may have any names, hold the cache or not, and be the call's \
           or the session's. They must be counted in one way throughout.",
    why: "A host relies on a claim: it shows the cost, or trusts an agent to be read-only.",
    codes: &[
        NO_CAPTURE,
        NOT_REPORTED,
        WRONG_VALUE,
        CONSTANT,
        OPTION_IGNORED,
        NOT_STRUCTURAL,
        NO_VERDICT,
        NOT_LIVE,
        EVENTS,
        UNKNOWN_CLAIM,
        CRASHED,
    ],
    waivable: Waivable::None,
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(10);

fn judge(run: &mut ClauseRun<'_>) {
    if run.suite.is_adapter() {
        return conventions::judge(run);
    }
    let manifest = &run.suite.manifest;
    let known = serde_json::json!(clausal_kit::Capabilities::NONE);
    for (capability, value) in manifest.capabilities() {
        if manifest.claims(capability) || (known.get(capability).is_none() && is_claim(value)) {
            run.separate_case(text::clip(capability, 60), |run| unbacked(run, capability, &known));
        }
    }
    let unclaimed =
        reported::FIGURES.iter().map(|figure| figure.capability).chain(["authStatus", "structuralCompaction"]);
    for capability in unclaimed.filter(|capability| !manifest.claims(capability)) {
        run.separate_case(capability, |run| unbacked(run, capability, &known));
    }
    let suite = run.suite;
    for capture in [suite.hello()].into_iter().chain(suite.named("tool-notice").take(1)) {
        run.case(format!("events/{capture}"), |run| events::garbled(run, capture));
    }
}

fn unbacked(run: &mut ClauseRun<'_>, capability: &str, known: &Value) -> Option<Finding> {
    if let Some(option) = REQUESTED.iter().find(|option| option.capability == capability) {
        return requested::unbacked(run, option);
    }
    if let Some(figure) = reported::FIGURES.iter().find(|figure| figure.capability == capability) {
        return reported::unbacked(run, figure).map(|finding| claimed(run, capability, finding));
    }
    let judge = match capability {
        "structuralCompaction" => shown::compaction,
        "authStatus" => shown::auth_status,
        "textRateLimit" => shown::text_limit,
        "structuralRateLimit" => shown::structural_limit,
        "turnVerdict" => shown::turn_verdict,
        "liveEvents" => shown::live_events,
        "sessionIdSource" => shown::session_id,
        "threadTools" => requested::thread_tools,
        "concurrentCallsSameWorkspace" => requested::concurrency,
        _ => {
            let names = known.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
            let meant = text::closest(capability, names).map(|name| format!(": did you mean `{name}`?"));
            let message = format!("{} is claimed, but no such capability exists", text::shown(&capability));
            return Some(UNKNOWN_CLAIM.finding(message + &meant.unwrap_or_default()));
        }
    };
    judge(run, capability)
}

/// Says why the value is judged.
fn claimed(run: &ClauseRun<'_>, capability: &str, finding: Finding) -> Finding {
    match run.suite.manifest.claims(capability) {
        true => Finding { message: format!("`{capability}` is claimed, but {}", finding.message), ..finding },
        false => finding.help(format!(
            "A host may read this value although `{capability}` is not claimed. Return the right one, or null."
        )),
    }
}

fn no_capture(run: &ClauseRun<'_>, capability: &str, wanted: &str) -> Option<Finding> {
    let message = format!("`{capability}` is claimed, which needs {wanted}");
    Some(NO_CAPTURE.finding(message).at(&run.suite.captures_label, None))
}
