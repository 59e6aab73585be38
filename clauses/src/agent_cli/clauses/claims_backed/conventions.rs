//! An adapter's usage: any one way of counting, held to throughout.

use super::{NOT_REPORTED, WRONG_VALUE};
use crate::agent_cli::adapter::Offer;
use crate::agent_cli::{ClauseRun, ParsedCapture, ReplayResult};
use crate::core::Finding;
use crate::formats::capture::{ExpectedUsage, Scenario};

/// All the values that one way of counting allows for a turn.
type Count = fn(&ParsedCapture, ExpectedUsage) -> Option<Vec<u64>>;

const OUTPUT: [Count; 2] = [|_, usage| Some(vec![usage.output_tokens?]), total];
const INPUT: [Count; 4] = [
    |_, usage| Some(vec![usage.input_tokens?]),
    |_, usage| Some(vec![usage.input_tokens?.checked_sub(usage.cached_input_tokens?)?]),
    without_any_cache,
    total,
];

fn total(_: &ParsedCapture, usage: ExpectedUsage) -> Option<Vec<u64>> {
    Some(vec![usage.input_tokens? + usage.output_tokens?])
}

/// No capture states what was written to the cache, so that is taken from the output: one count, or all at one place.
fn without_any_cache(capture: &ParsedCapture, usage: ExpectedUsage) -> Option<Vec<u64>> {
    let unread = usage.input_tokens?.checked_sub(usage.cached_input_tokens?)?;
    let is_written = |pointer: &str| ["creat", "write"].iter().any(|word| pointer.to_lowercase().contains(word));
    let counts: Vec<_> = capture.stdout.numbers().filter(|(leaf, _)| is_written(&leaf.pointer)).collect();
    let sum_at = |pointer: &str| counts.iter().filter(|(leaf, _)| leaf.pointer == pointer).map(|it| it.1).sum();
    let written = counts.iter().flat_map(|(leaf, count)| [*count, sum_at(&leaf.pointer)]);
    Some(written.filter_map(|written| unread.checked_sub(written as u64)).collect())
}

pub fn judge(run: &mut ClauseRun<'_>) {
    if run.skip_without(Offer::Usage).is_some() {
        run.case("usage", miscounted);
    }
}

fn miscounted(run: &mut ClauseRun<'_>) -> Option<Finding> {
    let suite = run.suite;
    // Whether a sub-agent's, a summary's or a refused request's tokens count is a choice too.
    let plain = [Scenario::Hello, Scenario::Resume, Scenario::ToolNotice, Scenario::ReplyNotice];
    let captures = suite.good().filter(|capture| plain.iter().any(|scenario| capture.is(*scenario)));
    let captures =
        captures.filter(|it| it.saved.meta.expect.usage.is_some() && it.saved.meta.expect.inferences.is_some());
    let runs = captures.map(|capture| Some((capture, run.plain(capture)?))).collect::<Option<Vec<_>>>()?;
    let runs: Vec<_> = runs.into_iter().filter(|(_, replayed)| replayed.is_ok()).collect();
    let Some((hello, first)) = runs.first() else {
        run.skip("no capture states a turn's usage");
        return None;
    };
    let counts = first.leaves().into_iter().filter(|(path, value)| path.starts_with("/usage") && value.is_number());
    let paths: Vec<_> = counts.map(|(path, _)| path).collect();
    if paths.is_empty() {
        let finding = first.finding(&NOT_REPORTED, format!("`usage` is in `reports`, but `{hello}` gives no count"));
        return Some(hello.at_end(finding));
    }
    for (kind, ways, other) in [("output", &OUTPUT[..], "input"), ("input", &INPUT[..], "output")] {
        let ways = ways.iter().flat_map(|count| [(count, false), (count, true)]);
        let unnamed = paths.iter().filter(|path| !path.to_lowercase().contains(other));
        let tries = unnamed.flat_map(|path| ways.clone().map(move |way| (path, way)));
        // The way that holds longest is the adapter's own.
        let held = |(path, (count, is_total)): (&String, (&Count, bool))| {
            runs.iter().take_while(|(capture, replayed)| fits(capture, replayed, path, *count, is_total)).count()
        };
        if let Some((capture, replayed)) = runs.get(tries.map(held).max().unwrap_or(0)) {
            let message = format!("the {kind} tokens of `{capture}` fit no way of counting that the other turns fit");
            let usage = capture.saved.meta.expect.usage.unwrap_or_default();
            let [input, cached, output] =
                [usage.input_tokens, usage.cached_input_tokens, usage.output_tokens].map(Option::unwrap_or_default);
            let expected = format!("{input} input tokens, {cached} of them cached, and {output} output tokens");
            return Some(
                capture.at_end(replayed.finding(&WRONG_VALUE, message).compared(expected, replayed.shown("usage"))),
            );
        }
    }
    run.backed_by(hello.evidence("usage", &hello.saved.stdout_file));
    None
}

fn fits(capture: &ParsedCapture, replayed: &ReplayResult, path: &str, count: Count, is_total: bool) -> bool {
    let expect = &capture.saved.meta.expect;
    let usage = expect.session_usage.filter(|_| is_total).or(expect.usage).unwrap_or_default();
    let value = replayed.result.json.pointer(path).and_then(|value| value.as_f64());
    count(capture, usage).is_none_or(|allowed| allowed.iter().any(|allowed| Some(*allowed as f64) == value))
}
