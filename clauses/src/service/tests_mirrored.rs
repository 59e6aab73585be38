use super::transcript::{Clause, RowFindings, Transcript};
use crate::core::{Code, Rule, Waivable};

const NONE: Code = Code::new(
    "tests-mirrored/none",
    "Add a test in the provider's tests/ folder. For a module src/<path>.ts in a larger tree, add tests/<path>.test.ts.",
);

pub const RULE: Rule = Rule {
    id: "tests-mirrored",
    summary: "The provider has tests of its own",
    rule: "A file that declares a test lies in the provider's `tests/` or `test/` folder, or is named as a test, or \
           mirrors its module as in AX: `tests/<path>.test.ts` for `src/<path>.ts`. This clause does not run them.",
    why: "Captures hold what all implementations have in common. What is particular to one needs tests of its own.",
    codes: &[NONE],
    waivable: Waivable::All,
};

pub(super) static CLAUSE: Clause = Clause::new(RULE, judge).ranked(9).or_skip("the provider's tests are not listed");

fn judge(transcript: &Transcript, found: &mut RowFindings) -> usize {
    for seen in transcript.observed("tests").filter(|seen| seen.value.get(0).is_none()) {
        found.fail(seen.row, NONE.finding(format!("{} has no file that declares a test", seen.subject)));
    }
    transcript.observed("tests").count()
}
