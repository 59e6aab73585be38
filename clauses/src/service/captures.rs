//! `captures`: the category is fit to hold a provider to.

use super::category::{Capture, Step};
use super::{Category, Variation};
use crate::core::{Code, Rule, Verdict, Waivable, secrets};

pub const MALFORMED: Code =
    Code::new("captures/malformed-category", "Correct that line. The manual's page on services describes each file.");
const NONE: Code = Code::new(
    "captures/no-calls",
    r#"Write rows such as {"call":"get","args":["x"]} in categories/<category>/captures/basics.jsonl, and run `clausal capture` with a provider's name."#,
);
const UNANSWERED: Code =
    Code::new("captures/unanswered", "Run `clausal capture` with the name of a provider that answers correctly.");
const SECRET: Code =
    Code::new("captures/secret-in-call", "Replace it with a made-up value, and revoke it if it is real.");

pub const RULE: Rule = Rule {
    id: "captures",
    summary: "The provider's category parses, and has captures",
    rule: "`meta.json` names a category. Its `category.toml` and its captures parse and agree, there is at least one \
           call, every call has its answer, and no row holds a secret.",
    why: "A provider that is held to nothing passes.",
    codes: &[MALFORMED, NONE, UNANSWERED, SECRET],
    waivable: Waivable::None,
};

pub fn check(category: &Category, is_durable: bool) -> Verdict {
    let mut verdict = Verdict::default();
    for capture in &category.captures {
        if let Some(step) = capture.steps.iter().find(|step| step.call.is_some() && !step.is_answered()) {
            verdict
                .findings
                .push(UNANSWERED.finding("this call has no `result` or `error`").at(&capture.file, step.line));
        }
        for step in &capture.steps {
            let row = serde_json::to_string(step).unwrap_or_default();
            let secret = secrets::first_certain(&row).map(|(kind, _)| SECRET.finding(format!("this row holds {kind}")));
            verdict.findings.extend(secret.map(|finding| finding.at(&capture.file, step.line)));
        }
    }
    let calls =
        || category.captures.iter().flat_map(|capture| &capture.steps).filter_map(|step: &Step| step.call.as_ref());
    if calls().next().is_none() {
        return Verdict::of([NONE.finding("the category has no captured call")]);
    }
    let restarts = |capture: &Capture| {
        capture.steps.iter().any(|step| step.restart) || Variation::Restarted.apply(category, capture).is_some()
    };
    if is_durable && !category.captures.iter().any(restarts) {
        verdict =
            verdict.note("no capture reads after a change, so `durable` is not tried: add one, or a `restart` row");
    }
    let uncalled =
        category.methods.iter().filter(|(name, method)| !method.optional && calls().all(|call| call != *name));
    uncalled.fold(verdict, |verdict, (name, _)| {
        verdict.note(format!("no capture calls `{name}`, so its answers are not compared"))
    })
}
