//! A cost and a quota. No capture states their right values, so they are held to what the CLI's own fields imply.

use serde_json::Value;

use super::edits::{Edit, PAST_ROUNDING};
use super::{WRONG_VALUE, claimed};
use crate::agent_cli::clause_run::Trial;
use crate::agent_cli::parsed_capture::Tape;
use crate::agent_cli::replay_result::Played;
use crate::agent_cli::vary::{Leaf, digits};
use crate::core::finding::Finding;
use crate::core::text::shown;
use crate::formats::capture::ExpectedUsage;

const MOST_FIELDS: usize = 16;
/// A token that is written to the cache costs up to this much more than another input token.
const PRICE_SLACK: f64 = 1.25;
/// An overage may pass 1. What passes this is a percentage.
const MOST_USED: f64 = 2.0;

pub fn wrong_cost(trial: &mut Trial<'_>, capability: &str) -> Option<Finding> {
    let mut tapes = [trial.suite.hello()].into_iter().chain(trial.suite.named("tool-notice").take(1));
    let finding = tapes.find_map(|tape| misread_dollars(trial, tape)).or_else(|| mislabelled_total(trial))?;
    Some(claimed(capability, finding))
}

pub fn wrong_quota(trial: &mut Trial<'_>, capability: &str) -> Option<Finding> {
    let runs = trial.suite.turns().filter_map(|tape| Some((tape, trial.plain(tape)?)));
    let runs: Vec<_> = runs.filter(|(_, played)| used(played).is_some()).collect();
    let finding = runs.iter().find_map(|(tape, played)| impossible_quota(tape, played));
    Some(claimed(capability, finding.or_else(|| reversed_quota(trial, runs.first()?.0))?))
}

fn cost(played: &Played) -> Option<f64> {
    played.result["costUsd"].as_f64()
}

fn used(played: &Played) -> Option<f64> {
    played.result["quota"]["usedFraction"].as_f64()
}

/// The numbers whose key, in lower case, is wanted. Last first.
fn fields(tape: &Tape, is_wanted: fn(&str) -> bool) -> Vec<(&Leaf, f64)> {
    let key = |leaf: &Leaf| leaf.pointer.rsplit('/').next().unwrap_or_default().to_lowercase();
    tape.stdout.numbers().rev().filter(|(leaf, _)| is_wanted(&key(leaf))).take(MOST_FIELDS).collect()
}

fn with_number(trial: &mut Trial<'_>, tape: &Tape, leaf: &Leaf, number: f64) -> Option<Played> {
    let (replay, _) = Edit::Stdout(leaf.span.clone(), number.to_string()).applied(trial.suite.replay(tape));
    trial.play(&replay)
}

fn is_in_dollars(key: &str) -> bool {
    let is_scaled = ["cent", "milli", "micro", "nano"].iter().any(|unit| key.contains(unit));
    key == "cost" || (key.contains("cost") && key.ends_with("usd") && !is_scaled)
}

/// Where the CLI prints dollars, seven more there are seven more in the result.
fn misread_dollars(trial: &mut Trial<'_>, tape: &Tape) -> Option<Finding> {
    let plain = trial.succeeded(tape)?;
    let (before, printed) = (cost(plain)?, fields(tape, is_in_dollars));
    let (mut followed, mut ignored) = (Vec::new(), Vec::new());
    for (leaf, dollars) in &printed {
        let played = with_number(trial, tape, leaf, dollars + 7.0)?;
        let rise = cost(&played).map_or(0.0, |after| after - before);
        if rise == 0.0 {
            ignored.push(*leaf);
        } else if (rise - 7.0).abs() < 0.01 {
            followed.push(*leaf);
        } else {
            let finding = played.finding(&WRONG_VALUE, "`costUsd` is not in the dollars that the CLI prints");
            let finding = finding.compared(format!("costUsd: {}", before + 7.0), played.shown("costUsd"));
            return Some(tape.at(finding, leaf.span.start));
        }
    }
    if followed.is_empty() {
        let (leaf, dollars) = printed.iter().find(|(_, dollars)| *dollars > 0.0)?;
        let counts = fields(tape, |key| ["token", "input", "output"].iter().any(|word| key.contains(word)));
        let finding = WRONG_VALUE.finding("`costUsd` follows neither the cost nor the tokens that the CLI prints");
        let finding = finding.compared(format!("costUsd: {dollars}"), plain.shown("costUsd"));
        return (!moves(trial, tape, counts, "/costUsd")?).then(|| tape.at(finding, leaf.span.start));
    }
    let mut steps = ignored.into_iter().filter(|leaf| followed.iter().any(|other| other.pointer == leaf.pointer));
    let step = steps.find(|step| {
        let counts = fields(tape, |key| key.contains("output")).into_iter().filter(|(leaf, _)| leaf.line == step.line);
        moves(trial, tape, counts.collect(), "/usage/outputTokens") == Some(true)
    })?;
    let finding = WRONG_VALUE.finding("`costUsd` leaves out a step whose tokens are counted");
    Some(tape.at(finding.compared("costUsd: the sum of all steps", plain.shown("costUsd")), step.span.start))
}

/// Whether one of these numbers changes the result at `path`.
fn moves(trial: &mut Trial<'_>, tape: &Tape, numbers: Vec<(&Leaf, f64)>, path: &str) -> Option<bool> {
    let before = trial.plain(tape)?.result.pointer(path);
    for (leaf, number) in numbers {
        if with_number(trial, tape, leaf, number + PAST_ROUNDING)?.result.pointer(path) != before {
            return Some(true);
        }
    }
    Some(false)
}

/// Whatever the prices are, two calls' costs differ by no more than their counts of some kind of token do.
fn mislabelled_total(trial: &mut Trial<'_>) -> Option<Finding> {
    let hello = trial.suite.hello();
    let resume = trial.suite.resume_of(hello).filter(|tape| tape.capture.meta.expect.session_usage.is_some())?;
    let kinds = |tape: &Tape| {
        let ExpectedUsage { input_tokens, cached_input_tokens, output_tokens, .. } = tape.capture.meta.expect.usage?;
        Some([input_tokens?.checked_sub(cached_input_tokens?)?, cached_input_tokens?, output_tokens?])
    };
    let pairs = kinds(resume)?.into_iter().zip(kinds(hello)?);
    let ratios: Vec<_> = pairs.map(|(second, first)| second as f64 / first as f64).collect();
    let least = ratios.iter().copied().reduce(f64::min)? / PRICE_SLACK;
    let most = ratios.iter().copied().reduce(f64::max)? * PRICE_SLACK;

    let played = trial.succeeded(resume)?;
    let (first, second) = (cost(trial.succeeded(hello)?)?, cost(played)?);
    let rounding = rounding_of([first, second]);
    let (lowest, highest) =
        ((second - rounding) / (first + rounding), (second + rounding) / (first - rounding).max(0.0));
    let fits = |is_total: bool| {
        let earlier = f64::from(u8::from(is_total));
        lowest <= most + earlier && highest >= least + earlier
    };
    let label = played.result["costCumulative"].as_bool()?;
    (!fits(label) && fits(!label)).then(|| {
        let whose = if label { "that call's alone" } else { "the whole session's" };
        let finding = WRONG_VALUE.finding(format!("by its tokens, the cost of `{resume}` is {whose}"));
        resume.at_end(finding.compared(format!("costCumulative: {}", !label), played.shown("costCumulative")))
    })
}

/// The coarsest decimal place, from cents down, to which these may have been rounded.
fn rounding_of(costs: [f64; 2]) -> f64 {
    let is_whole = |units: f64| (units - units.round()).abs() < 1e-6;
    let mut places = (2..=6).map(|decimals| 0.1_f64.powi(decimals));
    places.find(|unit| costs.iter().all(|cost| is_whole(cost / unit))).unwrap_or(0.0)
}

fn impossible_quota(tape: &Tape, played: &Played) -> Option<Finding> {
    let reset = &played.result["quota"]["resetsAt"];
    let is_plausible = |time| digits::is_plausible(time, tape.capture.meta.captured_at);
    let (key, expected) = match reset {
        _ if !(0.0..=MOST_USED).contains(&used(played)?) => ("usedFraction", "a fraction, where 1 is all"),
        Value::String(time) if !time.parse().is_ok_and(is_plausible) => ("resetsAt", "a time after the capture's"),
        _ => return None,
    };
    let finding = WRONG_VALUE.finding(format!("`quota.{key}` is wrong for `{tape}`"));
    Some(tape.at_end(finding.compared(expected, shown(&played.result["quota"][key]))))
}

fn reversed_quota(trial: &mut Trial<'_>, tape: &Tape) -> Option<Finding> {
    let before = used(trial.plain(tape)?)?;
    let is_use = |key: &str| key.starts_with("used") || key.starts_with("utili");
    fields(tape, is_use).into_iter().find_map(|(leaf, number)| {
        let played = with_number(trial, tape, leaf, number / 2.0)?;
        let after = used(&played).filter(|after| *after > before)?;
        let finding = played.finding(&WRONG_VALUE, "`quota.usedFraction` rises when less is used");
        Some(tape.at(finding.compared(format!("less than {before}"), after.to_string()), leaf.span.start))
    })
}
