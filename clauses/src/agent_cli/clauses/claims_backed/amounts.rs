//! A cost and a quota. No capture states their right values, so they are held to what the CLI's own fields imply.

use serde_json::Value;

use super::WRONG_VALUE;
use super::edits::{Edit, PAST_ROUNDING};
use crate::agent_cli::vary::{Leaf, digits};
use crate::agent_cli::{ClauseRun, ParsedCapture, ReplayResult};
use crate::core::Finding;
use crate::core::text::shown;
use crate::formats::capture::ExpectedUsage;

const MOST_FIELDS: usize = 16;
/// A token that is written to the cache costs up to this much more than another input token.
const PRICE_SLACK: f64 = 1.25;
/// An overage may pass 1. What passes this is a percentage.
const MOST_USED: f64 = 2.0;

pub fn wrong_cost(run: &mut ClauseRun<'_>) -> Option<Finding> {
    let mut captures = [run.suite.hello()].into_iter().chain(run.suite.named("tool-notice").take(1));
    captures.find_map(|capture| misread_dollars(run, capture)).or_else(|| mislabelled_total(run))
}

pub fn wrong_quota(run: &mut ClauseRun<'_>) -> Option<Finding> {
    let runs = run.suite.turns().filter_map(|capture| Some((capture, run.plain(capture)?)));
    let runs: Vec<_> = runs.filter(|(_, replayed)| used(replayed).is_some()).collect();
    let finding = runs.iter().find_map(|(capture, replayed)| impossible_quota(capture, replayed));
    finding.or_else(|| reversed_quota(run, runs.first()?.0))
}

fn cost(replayed: &ReplayResult) -> Option<f64> {
    replayed.result.cost_usd()
}

fn used(replayed: &ReplayResult) -> Option<f64> {
    replayed.result.json["quota"]["usedFraction"].as_f64()
}

/// The numbers whose key, in lower case, is wanted. Last first.
fn fields(capture: &ParsedCapture, is_wanted: fn(&str) -> bool) -> Vec<(&Leaf, f64)> {
    let key = |leaf: &Leaf| leaf.pointer.rsplit('/').next().unwrap_or_default().to_lowercase();
    capture.stdout.numbers().rev().filter(|(leaf, _)| is_wanted(&key(leaf))).take(MOST_FIELDS).collect()
}

fn with_number(run: &mut ClauseRun<'_>, capture: &ParsedCapture, leaf: &Leaf, number: f64) -> Option<ReplayResult> {
    let (replay, _) = Edit::Stdout(leaf.span.clone(), number.to_string()).applied(run.suite.replay(capture));
    run.play(&replay)
}

fn is_in_dollars(key: &str) -> bool {
    let is_scaled = ["cent", "milli", "micro", "nano"].iter().any(|unit| key.contains(unit));
    key == "cost" || (key.contains("cost") && key.ends_with("usd") && !is_scaled)
}

/// Where the CLI prints dollars, seven more there are seven more in the result.
fn misread_dollars(run: &mut ClauseRun<'_>, capture: &ParsedCapture) -> Option<Finding> {
    let plain = run.succeeded(capture)?;
    let (before, printed) = (cost(plain)?, fields(capture, is_in_dollars));
    let (mut followed, mut ignored) = (Vec::new(), Vec::new());
    for (leaf, dollars) in &printed {
        let replayed = with_number(run, capture, leaf, dollars + 7.0)?;
        let rise = cost(&replayed).map_or(0.0, |after| after - before);
        if rise == 0.0 {
            ignored.push(*leaf);
        } else if (rise - 7.0).abs() < 0.01 {
            followed.push(*leaf);
        } else {
            let finding = replayed.finding(&WRONG_VALUE, "`costUsd` is not in the dollars that the CLI prints");
            let finding = finding.compared(format!("costUsd: {}", before + 7.0), replayed.shown("costUsd"));
            return Some(capture.at(finding, leaf.span.start));
        }
    }
    if followed.is_empty() {
        let (leaf, dollars) = printed.iter().find(|(_, dollars)| *dollars > 0.0)?;
        let counts = fields(capture, |key| ["token", "input", "output"].iter().any(|word| key.contains(word)));
        let finding = WRONG_VALUE.finding("`costUsd` follows neither the cost nor the tokens that the CLI prints");
        let finding = finding.compared(format!("costUsd: {dollars}"), plain.shown("costUsd"));
        return (!moves(run, capture, counts, "/costUsd")?).then(|| capture.at(finding, leaf.span.start));
    }
    let mut steps = ignored.into_iter().filter(|leaf| followed.iter().any(|other| other.pointer == leaf.pointer));
    let step = steps.find(|step| {
        let counts =
            fields(capture, |key| key.contains("output")).into_iter().filter(|(leaf, _)| leaf.line == step.line);
        moves(run, capture, counts.collect(), "/usage/outputTokens") == Some(true)
    })?;
    let finding = WRONG_VALUE.finding("`costUsd` leaves out a step whose tokens are counted");
    Some(capture.at(finding.compared("costUsd: the sum of all steps", plain.shown("costUsd")), step.span.start))
}

/// Whether one of these numbers changes the result at `path`.
fn moves(run: &mut ClauseRun<'_>, capture: &ParsedCapture, numbers: Vec<(&Leaf, f64)>, path: &str) -> Option<bool> {
    let before = run.plain(capture)?.result.json.pointer(path);
    for (leaf, number) in numbers {
        if with_number(run, capture, leaf, number + PAST_ROUNDING)?.result.json.pointer(path) != before {
            return Some(true);
        }
    }
    Some(false)
}

/// Whatever the prices are, two calls' costs differ by no more than their counts of some kind of token do.
fn mislabelled_total(run: &mut ClauseRun<'_>) -> Option<Finding> {
    let hello = run.suite.hello();
    let resume = run.suite.resume_of(hello).filter(|capture| capture.saved.meta.expect.session_usage.is_some())?;
    let kinds = |capture: &ParsedCapture| {
        let ExpectedUsage { input_tokens, cached_input_tokens, output_tokens, .. } = capture.saved.meta.expect.usage?;
        Some([input_tokens?.checked_sub(cached_input_tokens?)?, cached_input_tokens?, output_tokens?])
    };
    let pairs = kinds(resume)?.into_iter().zip(kinds(hello)?);
    let ratios: Vec<_> = pairs.map(|(second, first)| second as f64 / first as f64).collect();
    let least = ratios.iter().copied().reduce(f64::min)? / PRICE_SLACK;
    let most = ratios.iter().copied().reduce(f64::max)? * PRICE_SLACK;

    let replayed = run.succeeded(resume)?;
    let (first, second) = (cost(run.succeeded(hello)?)?, cost(replayed)?);
    let rounding = rounding_of([first, second]);
    let (lowest, highest) =
        ((second - rounding) / (first + rounding), (second + rounding) / (first - rounding).max(0.0));
    let fits = |is_total: bool| {
        let earlier = f64::from(u8::from(is_total));
        lowest <= most + earlier && highest >= least + earlier
    };
    let label = replayed.result.json["costCumulative"].as_bool()?;
    (!fits(label) && fits(!label)).then(|| {
        let whose = if label { "that call's alone" } else { "the whole session's" };
        let finding = WRONG_VALUE.finding(format!("by its tokens, the cost of `{resume}` is {whose}"));
        resume.at_end(finding.compared(format!("costCumulative: {}", !label), replayed.shown("costCumulative")))
    })
}

/// The coarsest decimal place, from cents down, to which these may have been rounded.
fn rounding_of(costs: [f64; 2]) -> f64 {
    let is_whole = |units: f64| (units - units.round()).abs() < 1e-6;
    let mut places = (2..=6).map(|decimals| 0.1_f64.powi(decimals));
    places.find(|unit| costs.iter().all(|cost| is_whole(cost / unit))).unwrap_or(0.0)
}

fn impossible_quota(capture: &ParsedCapture, replayed: &ReplayResult) -> Option<Finding> {
    let reset = &replayed.result.json["quota"]["resetsAt"];
    let is_plausible = |time| digits::is_plausible(time, capture.saved.meta.captured_at);
    let (key, expected) = match reset {
        _ if !(0.0..=MOST_USED).contains(&used(replayed)?) => ("usedFraction", "a fraction, where 1 is all"),
        Value::String(time) if !time.parse().is_ok_and(is_plausible) => ("resetsAt", "a time after the capture's"),
        _ => return None,
    };
    let finding = WRONG_VALUE.finding(format!("`quota.{key}` is wrong for `{capture}`"));
    Some(capture.at_end(finding.compared(expected, shown(&replayed.result.json["quota"][key]))))
}

fn reversed_quota(run: &mut ClauseRun<'_>, capture: &ParsedCapture) -> Option<Finding> {
    let before = used(run.plain(capture)?)?;
    let is_use = |key: &str| key.starts_with("used") || key.starts_with("utili");
    fields(capture, is_use).into_iter().find_map(|(leaf, number)| {
        let replayed = with_number(run, capture, leaf, number / 2.0)?;
        let after = used(&replayed).filter(|after| *after > before)?;
        let finding = replayed.finding(&WRONG_VALUE, "`quota.usedFraction` rises when less is used");
        Some(capture.at(finding.compared(format!("less than {before}"), after.to_string()), leaf.span.start))
    })
}
