//! The small changes to a capture with which the place of a reported value is sought.

use std::ops::Range;

use serde_json::Value;

use crate::agent_cli::vary::{Shape, digits, spliced};
use crate::agent_cli::{ParsedCapture, Replay};
use crate::core::text::shown;

const MOST_PLACES: usize = 300;
const MOST_NAMINGS: usize = 8;
pub const OTHER_MODEL: &str = "zephyr-other-7";
/// So many more tokens change a cost that is rounded to cents.
pub const PAST_ROUNDING: f64 = 7e6;

pub enum Edit {
    Stdout(Range<usize>, String),
    Stderr(Range<usize>, String),
    Name(String),
}

impl Edit {
    /// The varied replay, and the place that it varies.
    pub fn applied(self, replay: Replay<'_>) -> (Replay<'_>, String) {
        let capture = replay.capture;
        let place = match &self {
            Self::Stdout(span, _) => capture.cite(span.start),
            Self::Name(name) => {
                capture.stdout.text.rfind(name).map_or(capture.saved.stderr_file.clone(), |offset| capture.cite(offset))
            }
            Self::Stderr(..) => capture.saved.stderr_file.clone(),
        };
        let replay = match self {
            Self::Stdout(span, new) => {
                replay.under(format!("{place} is {}", shown(&new))).stdout(spliced(&capture.stdout.text, [(span, new)]))
            }
            Self::Stderr(span, new) => replay
                .under(format!("a number on stderr is {new}"))
                .stderr(spliced(&capture.stderr.text, [(span, new)])),
            Self::Name(name) => replay.replacing(&name, OTHER_MODEL),
        };
        (replay, place)
    }
}

/// A name may be the CLI's own, or put together from its strings.
pub fn name_edits(capture: &ParsedCapture, values: &[(&String, &Value)]) -> Vec<Edit> {
    let names: Vec<_> = values.iter().filter_map(|(_, value)| value.as_str()).collect();
    let parts =
        capture.stdout.strings().map(|(_, text)| text).filter(|text| names.iter().any(|name| name.contains(text)));
    let mut seen = std::collections::BTreeSet::new();
    let printed =
        names.iter().copied().chain(parts).filter(|name| name.len() > 1 && capture.shows(name) && seen.insert(*name));
    let printed: Vec<_> = printed.take(MOST_PLACES).collect();
    // One place at a time comes first, so that the evidence is the line that the provider reads.
    let places = printed.iter().flat_map(|name| capture.stdout.text.match_indices(name).take(MOST_NAMINGS));
    let single = places.map(|(start, name)| Edit::Stdout(start..start + name.len(), OTHER_MODEL.into()));
    single.take(MOST_PLACES).chain(printed.iter().map(|name| Edit::Name((*name).into()))).collect()
}

pub fn far_larger_numbers(capture: &ParsedCapture) -> impl Iterator<Item = Edit> {
    let numbers = capture.stdout.numbers().rev().take(MOST_PLACES);
    numbers.map(|(leaf, number)| Edit::Stdout(leaf.span.clone(), (number + PAST_ROUNDING).to_string()))
}

pub fn doubled_lines(capture: &ParsedCapture) -> impl Iterator<Item = Edit> {
    let lines = capture.stdout.lines.iter().rev().take(MOST_PLACES);
    lines.map(|line| Edit::Stdout(line.span.clone(), format!("{0}\n{0}", &capture.stdout.text[line.span.clone()])))
}

/// Last first, after the numbers that equal a value. Zeros and then the numbers in words come last.
pub fn number_edits(capture: &ParsedCapture, values: &[(&String, &Value)]) -> Vec<Edit> {
    let mut numbers: Vec<_> = capture.stdout.numbers().rev().collect();
    numbers
        .sort_by_key(|(_, number)| (values.iter().all(|(_, value)| value.as_f64() != Some(*number)), *number == 0.0));
    let in_json = numbers.into_iter().flat_map(|(leaf, number)| {
        // A fraction above 1 may rightly be refused.
        let halved = (number.fract() != 0.0).then_some(number / 2.0);
        [number + 7.0].into_iter().chain(halved).map(|new| Edit::Stdout(leaf.span.clone(), new.to_string()))
    });
    let raised = |text| {
        let runs: Vec<_> = digits::runs(text).collect();
        runs.into_iter().rev().filter_map(|(span, run)| Some((span, digits::added(run, 7)?)))
    };
    let is_in_words = |span: &Range<usize>| {
        let leaf = capture.stdout.leaves.partition_point(|leaf| leaf.span.end <= span.start);
        capture.stdout.shape == Shape::Text || capture.stdout.leaves.get(leaf).is_some_and(|leaf| leaf.text.is_some())
    };
    let in_stdout =
        raised(&capture.stdout.text).filter(|(span, _)| is_in_words(span)).map(|(span, new)| Edit::Stdout(span, new));
    let in_stderr = raised(&capture.stderr.text).map(|(span, new)| Edit::Stderr(span, new));
    in_json.chain(in_stderr.take(MOST_PLACES / 3)).chain(in_stdout).take(MOST_PLACES).collect()
}
