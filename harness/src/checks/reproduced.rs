//! `reproduced`: its rule, and which captures it is for. The recorder judges it.

use std::collections::BTreeSet;

use clausal_clauses::core::{Code, Rule, Waivable};
use clausal_clauses::formats::capture::{Capture, Origin};

pub const REFUSED: Code = Code::new(
    "reproduced/refused",
    "Mend what the message names, and record again with `clausal capture NAME --scripted`. With today's arguments, the \
     real CLI does not do what the capture says.",
);
pub const DIFFERS: Code = Code::new(
    "reproduced/differs",
    "Record it again with `clausal capture NAME --scripted`, and do not edit a capture.",
);

pub const RULE: Rule = Rule {
    id: "reproduced",
    summary: "The real CLI gives the scripted captures again",
    rule: "`verify` records the provider's scripted captures again, confined, with the release that each names. The \
           invocation, the exit code, `expect`, `observed`, the shape of the output and what the provider makes of it \
           must be the same, apart from ids and times. One that differs is tried three times.\n\n\
           It takes that release from `PATH`, and `--install` fetches it. A package that the catalog does not name is \
           fetched only with `--approved`. With no such release the check is skipped, which `--strict` fails.\n\n\
           No script can repeat a capture from an account or a log, one in a further set, or one with no `invocation`. \
           These never fail this check, and new ones need approval.",
    why: "Every clause trusts the captures, and anybody can edit one.",
    codes: &[REFUSED, DIFFERS],
    waivable: Waivable::None,
};

/// Which releases may be installed.
#[derive(Clone, Copy)]
pub struct Fetching {
    pub installs: bool,
    /// Also one whose package the catalog does not name.
    pub is_approved: bool,
}

/// `scripted` holds the names that the provider's `record.toml` has a script for.
pub fn is_repeatable(capture: &Capture, scripted: &BTreeSet<String>) -> bool {
    capture.set.is_empty()
        && capture.meta.origin == Some(Origin::ScriptedModel)
        && capture.meta.invocation.is_some()
        && scripted.contains(&capture.name)
}
