//! Clause 4.

use super::{CRASH_HELP, Check};
use crate::agent_cli::clause_run::Trial;
use crate::agent_cli::invocation_args;
use crate::agent_cli::modes::{EFFORT, MODEL, Mode, pin};
use crate::agent_cli::replay_result::Played;
use crate::core::contract::{Rule, Waivable};
use crate::core::finding::{Code, Finding};

const LOST_MODEL: Code = Code::new(
    "pin-verbatim/model",
    "Pass the pinned model as it is on every call, resumed ones too. Keep no list of models.",
);
const LOST_EFFORT: Code = Code::new(
    "pin-verbatim/effort",
    "Pass the pinned effort as it is on every call, with or without a model. If the CLI has no way to take one, \
     waive `pin-verbatim/effort` in `meta.json`.",
);
const LEFTOVER: Code = Code::new(
    "pin-verbatim/leftover",
    "Add the flag only when its own value is pinned, so that the person's default applies otherwise.",
);
const CRASHED: Code = Code::new("pin-verbatim/crashed", CRASH_HELP);

pub const RULE: Rule = Rule {
    id: "pin-verbatim",
    summary: "A pinned model and effort reach the CLI as given",
    rule: "An invented model and effort of mixed case reach the invocation as given: together and alone, fresh and \
           resumed. For a value that is not pinned (no pin, an empty one, or only the other value), neither the word \
           that carried it nor `undefined` or `null` remains.",
    why: "Otherwise another model answers than the one that the person chose and pays for.",
    codes: &[LOST_MODEL, LOST_EFFORT, LEFTOVER, CRASHED],
    waivable: Waivable::Only(&[LOST_MODEL, LOST_EFFORT]),
};

pub const CHECK: Check = Check { rule: &RULE, judge, crashed: Some(&CRASHED) };

const VALUES: [(&str, &str, &Code); 2] = [("model", MODEL, &LOST_MODEL), ("effort", EFFORT, &LOST_EFFORT)];

fn judge(trial: &mut Trial<'_>) {
    let suite = trial.suite;
    if suite.candidate.is_recordable && suite.turns().all(|tape| tape.capture.asked().pin.is_none()) {
        trial.note("no capture has a pin, so the CLI has never seen these flags: set `pin` in record.toml");
    }
    for (name, value, code) in VALUES {
        for entry in suite.modes().iter().filter(|(mode, _)| mode.has_pin && !mode.is_compaction()) {
            trial.case(format!("{name}/{}", entry.0), |trial| lost(trial.mode(entry)?, name, value, code));
        }
        let only = |wanted: &str| pin((wanted == MODEL).then_some(MODEL), (wanted == EFFORT).then_some(EFFORT));
        let other = if value == MODEL { EFFORT } else { MODEL };
        for mode in Mode::plain(&suite.manifest) {
            trial.case(format!("{name}/{mode}+alone"), |trial| {
                let replay = mode.replay(suite).pin(only(value)).under(format!("only the {name} is pinned"));
                lost(&trial.play(&replay)?, name, value, code)
            });
            let unpinned = [
                ("no-pin", None, "there is no pin"),
                ("empty-pin", pin(None, None), "the pin is empty"),
                ("other-only", only(other), "only the other value is pinned"),
            ];
            for (case, pin, change) in unpinned {
                trial.case(format!("{name}/{mode}+{case}"), |trial| {
                    let with = trial.play(&Mode { has_pin: true, ..mode }.replay(suite))?.options();
                    let played = trial.play(&mode.replay(suite).pin(pin).under(change))?;
                    let left = invocation_args::leftover(&with, &played.options(), value, other)?;
                    let message = format!("{left} remains although no {name} is pinned");
                    Some(played.finding(&LEFTOVER, message).excerpt(&played.shown_turn()))
                });
            }
        }
    }
}

fn lost(played: &Played, name: &str, value: &str, code: &Code) -> Option<Finding> {
    let options = played.options();
    (played.turn().is_some() && invocation_args::find(&options, value).is_none()).then(|| {
        let message = format!("the pinned {name} does not reach the CLI as given");
        played.finding(code, message).compared(format!("an invocation with {value}"), played.shown_turn())
    })
}
