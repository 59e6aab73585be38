//! Claims of a value that the CLI prints: it must be right, and must follow its place in the capture.

use serde_json::{Value, json};

use super::edits::{OTHER_MODEL, doubled_lines, far_larger_numbers, name_edits, number_edits};
use super::{CONSTANT, NOT_REPORTED, WRONG_VALUE, amounts};
use crate::agent_cli::clauses::success_reported;
use crate::agent_cli::modes::pin;
use crate::agent_cli::{ClauseRun, ParsedCapture, ReplayResult, Suite};
use crate::core::Finding;
use crate::core::text::shown;
use crate::formats::capture::{Expect, ExpectedUsage};

/// In which one field is sought.
const MOST_CAPTURES: usize = 3;

pub struct Figure {
    pub capability: &'static str,
    parts: &'static [Part],
}

/// One value that needs a place of its own.
struct Part {
    path: &'static str,
    /// The values that a capture allows. None means that it states nothing.
    stated: fn(&Expect) -> Vec<Value>,
    /// With nothing stated, a field of another name counts if its path or its place has one of these words.
    hints: &'static [&'static str],
}

const INPUT: &str = "/usage/inputTokens";
const OUTPUT: &str = "/usage/outputTokens";
const MODEL: &str = "/model";
const INFERENCES: &str = "/inferences";
const COST: &str = "/costUsd";
const QUOTA: &str = "/quota/usedFraction";

pub static FIGURES: [Figure; 6] = [
    Figure {
        capability: "tokenReporting",
        parts: &[
            Part {
                path: OUTPUT,
                stated: |expect| all([expect.usage, expect.session_usage].map(|usage| usage?.output_tokens)),
                hints: &["out", "completion", "candidates"],
            },
            Part { path: INPUT, stated: |_| Vec::new(), hints: &["input", "prompt", "tok"] },
        ],
    },
    Figure {
        capability: "usdReporting",
        parts: &[Part { path: COST, stated: |_| Vec::new(), hints: &["cost", "usd", "price", "dollar", "spen"] }],
    },
    Figure {
        capability: "reportsModel",
        parts: &[Part { path: MODEL, stated: |expect| all([expect.model.as_ref()]), hints: &["model"] }],
    },
    Figure {
        capability: "quotaReporting",
        parts: &[Part {
            path: QUOTA,
            stated: |_| Vec::new(),
            hints: &["quota", "utili", "percent", "fraction", "remaining"],
        }],
    },
    Figure {
        capability: "inferenceCount",
        parts: &[Part {
            path: INFERENCES,
            stated: |expect| all([expect.inferences]),
            hints: &["infer", "turns", "steps", "requests", "calls", "rounds"],
        }],
    },
    Figure {
        capability: "contextPerInference",
        parts: &[Part {
            path: "/contextTokens",
            stated: |expect| all([expect.context_tokens]),
            hints: &["context", "window", "last"],
        }],
    },
];

fn all<const N: usize>(values: [Option<impl serde::Serialize>; N]) -> Vec<Value> {
    values.into_iter().flatten().map(|value| json!(value)).collect()
}

/// The good runs, each with its result at full length.
type Runs<'s> = Vec<(&'s ParsedCapture, &'s ReplayResult)>;

pub fn unbacked(run: &mut ClauseRun<'_>, figure: &Figure) -> Option<Finding> {
    let (suite, capability) = (run.suite, figure.capability);
    let runs = suite.good().map(|capture| Some((capture, run.whole(capture)?))).collect::<Option<Runs<'_>>>()?;
    let mut runs: Runs<'_> = runs.into_iter().filter(|(_, replayed)| replayed.is_ok()).collect();
    if figure.parts[0].path == MODEL
        && let Some(finding) = follows_the_pin(run)
    {
        return Some(finding);
    }
    if !suite.manifest.claims(capability) {
        let has_one = |replayed| figure.parts.iter().all(|part| part.value(replayed, part.path).is_some());
        runs.retain(|(_, replayed)| has_one(replayed) && !has_foreign_usage(figure, replayed));
        runs.first()?;
    }
    if runs.is_empty() {
        run.unless_found(success_reported::RULE.codes)?;
    }
    let has_ours = |replayed: &ReplayResult| figure.parts.iter().all(|part| part.value(replayed, part.path).is_some());
    let is_ours = runs.iter().any(|(_, replayed)| has_ours(replayed) && !has_foreign_usage(figure, replayed));
    if !is_ours && !suite.manifest.has_foreign_fields() {
        return Some(not_reported(suite, &figure.parts[0]));
    }
    if is_ours && let Some(finding) = runs.iter().find_map(|(capture, replayed)| wrong_value(figure, capture, replayed))
    {
        return Some(finding);
    }
    let mut taken = Vec::new();
    for part in figure.parts {
        let mut paths = if is_ours { vec![part.path.to_owned()] } else { part.foreign_paths(&runs) };
        paths.retain(|path| !taken.contains(path));
        match part.find_place(run, &runs, &paths)? {
            Some((path, capture, place)) => {
                if let Some((wrong, replayed)) = runs.iter().find(|(it, ran)| !is_ours && !part.agrees(it, ran, &path))
                {
                    let finding = WRONG_VALUE.finding(format!("`{path}` is wrong for `{wrong}`"));
                    let expect = &wrong.saved.meta.expect;
                    let expected = (part.stated)(expect).into_iter().next().filter(|_| !expect.hidden_steps);
                    return Some(wrong.at_end(finding.compared(shown(&expected), shown(&part.value(replayed, &path)))));
                }
                if suite.manifest.claims(capability) {
                    run.backed_by(capture.evidence(capability, place));
                }
                taken.push(path);
            }
            None if is_ours => {
                let (capture, value) =
                    runs.iter().find_map(|(capture, replayed)| Some((capture, part.value(replayed, part.path)?)))?;
                let message = format!("`{}` stays {} whatever the CLI prints", part.name(), shown(value));
                return Some(capture.at_end(CONSTANT.finding(message)));
            }
            None => return Some(not_reported(suite, part)),
        }
    }
    match figure.parts[0].path {
        COST if is_ours => amounts::wrong_cost(run),
        QUOTA if is_ours => amounts::wrong_quota(run),
        _ => None,
    }
}

/// The model that was asked for is not always the one that answers.
fn follows_the_pin(run: &mut ClauseRun<'_>) -> Option<Finding> {
    let hello = run.suite.hello();
    let plain = run.plain(hello)?;
    let replayed =
        run.peek(&run.suite.replay(hello).pin(pin(Some(OTHER_MODEL), None)).under("another model is pinned"))?;
    let finding = replayed.finding(&CONSTANT, "`model` repeats the pin");
    (replayed.result.model() == Some(OTHER_MODEL))
        .then(|| hello.at_end(finding.compared(plain.shown("model"), replayed.shown("model"))))
}

fn not_reported(suite: &Suite, part: &Part) -> Finding {
    let name = part.name();
    let others = if suite.manifest.has_foreign_fields() { ", nor its value in another field" } else { "" };
    let finding = NOT_REPORTED.finding(format!("no good capture gives `{name}`{others}"));
    let actual = suite.baselines().plain[suite.hello().index].result.json.pointer(part.path);
    suite
        .hello()
        .at_end(finding.compared(format!("{name}: a value from the output"), format!("{name}: {}", shown(&actual))))
}

/// Names beside ours mean that the cache is counted in some other way.
fn has_foreign_usage(figure: &Figure, replayed: &ReplayResult) -> bool {
    let is_ours =
        |key: &String| ["inputTokens", "cachedInputTokens", "outputTokens", "cumulative"].contains(&key.as_str());
    let keys = replayed.result.json["usage"]
        .as_object()
        .filter(|usage| figure.parts[0].path == OUTPUT && !usage.contains_key("cachedInputTokens"));
    keys.is_some_and(|usage| !usage.keys().all(is_ours))
}

fn wrong_value(figure: &Figure, capture: &ParsedCapture, replayed: &ReplayResult) -> Option<Finding> {
    let (part, result) = (&figure.parts[0], &replayed.result.json);
    let is_partial = capture.saved.meta.expect.hidden_steps && [OUTPUT, COST].contains(&part.path);
    let (name, expected, actual) = if is_partial {
        let is_whole = !result["usage"].is_null() && wrong_usage(capture, &result["usage"]).is_none();
        (part.name(), Value::Null, part.value(replayed, part.path).filter(|_| !is_whole)?.clone())
    } else if part.path == OUTPUT {
        wrong_usage(capture, &replayed.result.json["usage"])?
    } else {
        let actual = replayed.result.json.pointer(part.path).cloned().unwrap_or_default();
        (
            part.name(),
            (part.stated)(&capture.saved.meta.expect).pop().filter(|expected| !is_equal(expected, &actual))?,
            actual,
        )
    };
    let finding = WRONG_VALUE.finding(format!("`{name}` is wrong for `{capture}`"));
    let finding = finding.compared(format!("{name}: {}", shown(&expected)), format!("{name}: {}", shown(&actual)));
    let finding = match part.path {
        _ if is_partial => finding.help("The output leaves out some of this turn's requests. Return null for it then."),
        MODEL => finding.help("Return the name of the model that answered, as the CLI prints it."),
        _ => finding,
    };
    let spelt = expected.to_string();
    let printed = capture.stdout.leaves.iter().rfind(|leaf| capture.stdout.text[leaf.span.clone()] == spelt);
    Some(match (printed, expected.as_str()) {
        (Some(leaf), _) => capture.at(finding, leaf.span.start),
        (None, Some(name)) => capture.at_text(finding, name),
        (None, None) => capture.at_end(finding),
    })
}

fn wrong_usage(capture: &ParsedCapture, usage: &Value) -> Option<(String, Value, Value)> {
    let expect = &capture.saved.meta.expect;
    let is_cumulative = usage["cumulative"] == true;
    let session = expect.session_usage.filter(|_| is_cumulative);
    let ExpectedUsage { input_tokens, cached_input_tokens, output_tokens, cumulative } = session.or(expect.usage)?;
    // In a fresh call, the session's total is the call's.
    let is_mislabelled =
        capture.given_id().is_some() && session.is_none() && cumulative.is_some_and(|stated| stated != is_cumulative);
    let counts =
        [("inputTokens", input_tokens), ("outputTokens", output_tokens), ("cachedInputTokens", cached_input_tokens)];
    let stated = counts.into_iter().filter(|(key, _)| *key != "cachedInputTokens" || !usage[key].is_null());
    // Where a capture states only this call's counts, a larger one may be the session's total.
    let may_be_total = is_cumulative && is_mislabelled && usage["outputTokens"].as_u64() > output_tokens;
    if may_be_total {
        return None;
    }
    let mut wrong = stated
        .filter_map(|(key, count)| Some((key, json!(count?))))
        .filter(|(key, count)| !is_equal(count, &usage[key]));
    let (key, expected) = wrong.next().or_else(|| is_mislabelled.then(|| ("cumulative", json!(!is_cumulative))))?;
    Some((format!("usage.{key}"), expected, usage[key].clone()))
}

fn is_equal(a: &Value, b: &Value) -> bool {
    let lacks_vendor = |short: &Value, long: &Value| {
        short.as_str().zip(long.as_str()).is_some_and(|(short, long)| long.ends_with(&format!("/{short}")))
    };
    a == b || a.as_f64().is_some_and(|number| b.as_f64() == Some(number)) || lacks_vendor(a, b) || lacks_vendor(b, a)
}

impl Part {
    fn name(&self) -> String {
        self.path[1..].replace('/', ".")
    }

    fn value<'p>(&self, replayed: &'p ReplayResult, path: &str) -> Option<&'p Value> {
        replayed
            .result
            .json
            .pointer(path)
            .filter(|value| if self.path == MODEL { value.is_string() } else { value.is_number() })
    }

    fn agrees(&self, capture: &ParsedCapture, replayed: &ReplayResult, path: &str) -> bool {
        let expect = &capture.saved.meta.expect;
        let (stated, value) = ((self.stated)(expect), self.value(replayed, path));
        stated.is_empty() || value.map_or(expect.hidden_steps, |value| stated.iter().any(|one| is_equal(one, value)))
    }

    /// The fields of other names that agree with every capture.
    fn foreign_paths(&self, runs: &Runs<'_>) -> Vec<String> {
        let mut paths: Vec<_> = runs.iter().flat_map(|(_, replayed)| replayed.leaves()).map(|(path, _)| path).collect();
        paths.sort();
        paths.dedup();
        paths.retain(|path| {
            // The catalog's hard turns would only hide which field is meant.
            let is_plain = |capture: &ParsedCapture| !capture.saved.is_built_in || capture.saved.name == "hello";
            let agrees = |(capture, replayed): &(&ParsedCapture, &ReplayResult)| {
                !is_plain(capture) || self.agrees(capture, replayed, path)
            };
            let mut others = FIGURES.iter().flat_map(|figure| figure.parts).filter(|part| part.path != self.path);
            let is_taken = ["/exitCode", "/sessionId", "/reply", "/usage/cachedInputTokens"].contains(&path.as_str())
                || others.any(|part| part.path == path);
            !is_taken && runs.iter().all(agrees)
        });
        paths
    }

    /// The first of `paths` that follows the capture, with the capture and the place. The outer `None` is a crash.
    fn find_place<'s>(
        &self,
        run: &mut ClauseRun<'_>,
        runs: &Runs<'s>,
        paths: &[String],
    ) -> Option<Option<(String, &'s ParsedCapture, String)>> {
        let is_stated = runs.iter().any(|(capture, _)| !(self.stated)(&capture.saved.meta.expect).is_empty());
        let fits = |path: &str, place: &str| {
            let words = format!("{path} {}", place.split_once(' ').map_or("", |(_, pointer)| pointer)).to_lowercase();
            path == self.path || is_stated || self.hints.iter().any(|hint| words.contains(hint))
        };
        // A count of events has no place but the capture itself.
        for path in paths.iter().filter(|path| self.path == INFERENCES && fits(path, "")) {
            let mut counts =
                runs.iter().filter_map(|(capture, replayed)| Some((*capture, self.value(replayed, path)?)));
            if let Some((capture, _)) = counts.next().and_then(|(_, first)| counts.find(|(_, count)| *count != first)) {
                return Some(Some((path.clone(), capture, capture.saved.stdout_file.clone())));
            }
        }
        let mut tries = std::collections::BTreeMap::<_, usize>::new();
        for (capture, _) in runs {
            let plain = run.plain(capture)?;
            let mut values: Vec<_> = paths.iter().filter_map(|path| Some((path, self.value(plain, path)?))).collect();
            values.retain(|(path, _)| {
                *tries.entry(*path).or_default() += 1;
                tries[path] <= MOST_CAPTURES
            });
            if values.is_empty() {
                continue;
            }
            let mut edits =
                if self.path == MODEL { name_edits(capture, &values) } else { number_edits(capture, &values) };
            match self.path {
                INFERENCES => edits.extend(doubled_lines(capture)),
                COST => edits.extend(far_larger_numbers(capture)),
                _ => {}
            }
            for edit in edits {
                let (replay, place) = edit.applied(run.suite.replay(capture));
                let replayed = run.play(&replay)?;
                let follows =
                    |new: &Value, old: &Value| new != old && new.as_str().is_none_or(|name| name.contains(OTHER_MODEL));
                let moved = values.iter().find(|(path, old)| {
                    self.value(&replayed, path).is_some_and(|new| follows(new, old)) && fits(path, &place)
                });
                if let Some((path, _)) = moved {
                    return Some(Some(((*path).clone(), capture, place)));
                }
            }
        }
        Some(None)
    }
}
