//! Clause 4.

use super::CRASH_HELP;
use crate::agent_cli::adapter::Offer;
use crate::agent_cli::modes::{EFFORT, MODEL, pin};
use crate::agent_cli::subject::Need;
use crate::agent_cli::{Clause, ClauseRun, Mode, ReplayResult, invocation_args};
use crate::core::{Code, Finding, Rule, Waivable};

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
           that carried it nor `undefined` or `null` remains.\n\n\
           An adapter is given only a model, and may pass a default of its own.",
    why: "Otherwise another model answers than the one that the person chose and pays for.",
    codes: &[LOST_MODEL, LOST_EFFORT, LEFTOVER, CRASHED],
    waivable: Waivable::Only(&[LOST_MODEL, LOST_EFFORT]),
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(4);

const VALUES: [(&str, &str, &Code); 2] = [("model", MODEL, &LOST_MODEL), ("effort", EFFORT, &LOST_EFFORT)];

fn judge(run: &mut ClauseRun<'_>) {
    let (suite, Some(())) = (run.suite, run.skip_without(Offer::Model)) else { return };
    if suite.provider.is_recordable && suite.own().all(|capture| capture.saved.asked().pin.is_none()) {
        run.note("no capture has a pin, so the CLI has never seen these flags: set `pin` in record.toml");
    }
    for (name, value, code) in VALUES.into_iter().filter(|(_, value, _)| *value == MODEL || suite.offers(Need::Host)) {
        for entry in suite.modes().iter().filter(|(mode, _)| mode.has_pin && !mode.is_compaction()) {
            run.case(format!("{name}/{}", entry.0), |run| lost(run.mode(entry)?, name, value, code));
        }
        let only = |wanted: &str| pin((wanted == MODEL).then_some(MODEL), (wanted == EFFORT).then_some(EFFORT));
        let other = if value == MODEL { EFFORT } else { MODEL };
        for mode in Mode::plain(&suite.manifest) {
            run.case(format!("{name}/{mode}+alone"), |run| {
                let replay = mode.replay(suite).pin(only(value)).under(format!("only the {name} is pinned"));
                lost(&run.play(&replay)?, name, value, code)
            });
            let unpinned = [
                ("no-pin", None, "there is no pin"),
                ("empty-pin", pin(None, None), "the pin is empty"),
                ("other-only", only(other), "only the other value is pinned"),
            ];
            for (case, pin, change) in unpinned {
                run.case(format!("{name}/{mode}+{case}"), |run| {
                    let with = run.play(&Mode { has_pin: true, ..mode }.replay(suite))?.options();
                    let replayed = run.play(&mode.replay(suite).pin(pin).under(change))?;
                    let left = match suite.is_adapter() {
                        true => invocation_args::stand_in(&with, &replayed.options()),
                        false => invocation_args::leftover(&with, &replayed.options(), value, other),
                    }?;
                    let message = format!("{left} remains although no {name} is pinned");
                    Some(replayed.showing_turn(replayed.finding(&LEFTOVER, message)))
                });
            }
        }
    }
}

fn lost(replayed: &ReplayResult, name: &str, value: &str, code: &Code) -> Option<Finding> {
    let options = replayed.options();
    (replayed.turn().is_some() && invocation_args::find(&options, value).is_none()).then(|| {
        let message = format!("the pinned {name} does not reach the CLI as given");
        replayed.finding(code, message).compared(format!("an invocation with {value}"), replayed.shown_turn())
    })
}
