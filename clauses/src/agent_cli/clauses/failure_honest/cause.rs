//! Whether an adapter's error holds any of the CLI's own words on a failure.

use std::collections::BTreeSet;

use regex::Regex;

use crate::agent_cli::vary::{Stream, is_prose};
use crate::agent_cli::{ParsedCapture, ReplayResult, Suite};
use crate::core::text;

/// So many words in a row are no chance.
const RUN_OF_WORDS: usize = 3;

/// As a finding shows it, without colour codes.
pub fn quoted(cause: &str) -> String {
    let colour = Regex::new("\x1b\\[[0-9;]*m").expect("the pattern is constant");
    text::shown(&text::clip(&colour.replace_all(cause, ""), 100))
}

/// In lower case, without colour codes and without what differs from run to run.
fn words(text: &str) -> Vec<String> {
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    words.filter(|word| !word.is_empty() && !word.contains(char::is_numeric)).map(str::to_lowercase).collect()
}

fn texts(capture: &ParsedCapture) -> impl DoubleEndedIterator<Item = &str> {
    [&capture.stderr, &capture.stdout].into_iter().flat_map(Stream::strings).map(|(_, text)| text)
}

/// The CLI's last words on the cause, if it has some and the result has none of them.
pub fn untold_cause<'c>(suite: &Suite, capture: &'c ParsedCapture, replayed: &ReplayResult) -> Option<&'c str> {
    let prompt = capture.saved.asked().request.prompt;
    let good = suite.set_of(capture).filter(|other| other.saved.is_turn() && other.saved.is_ok());
    let usual: BTreeSet<_> = good.chain([suite.hello()]).flat_map(texts).chain([prompt.as_str()]).collect();
    let usual: BTreeSet<_> = usual.into_iter().map(words).collect();
    let new: Vec<_> = texts(capture).map(|text| (text, words(text))).filter(|(_, it)| !usual.contains(it)).collect();

    let error = replayed.result.json["error"].as_str().unwrap_or_default();
    let error = words(&error[..error.floor_char_boundary(1 << 20)].replace("\\n", " "));
    let is_told = |(text, own): &(&str, Vec<String>)| {
        let is_a_name = own.len() == 1 && text.contains('_');
        let length = if is_a_name { 1 } else { own.len().clamp(2, RUN_OF_WORDS) };
        own.windows(length).any(|run| error.windows(length).any(|told| told == run))
    };
    let last_words = new.iter().rfind(|(text, own)| is_prose(text) && own.len() >= RUN_OF_WORDS)?;
    (!new.iter().any(is_told)).then_some(last_words.0)
}
