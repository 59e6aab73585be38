//! How a value travels in an invocation.

use clausal_kit::Invocation;
use serde_json::Value;

use crate::core::{json_spans, text};

/// Each argument, each variable as `NAME=value`, and stdin.
pub fn texts(invocation: &Invocation) -> Vec<String> {
    let variables = invocation.env.iter().map(|(name, value)| format!("{name}={value}"));
    invocation.args.iter().cloned().chain(variables).chain(invocation.stdin.clone()).collect()
}

/// [`texts`] without the prompt, and without those that held nothing else.
pub fn texts_without(invocation: &Invocation, prompt: &str) -> Vec<String> {
    let quoted = json_spans::quoted(prompt);
    let rest = texts(invocation).into_iter().filter(|text| text != prompt);
    rest.map(|text| text.replace(&quoted, "\"\"").replace(prompt, "")).collect()
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '-' | '_' | '*')
}

/// `-c a.b="x"` has the words `-c`, `a`, `b` and `x`.
pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|character| !is_in_word(character)).filter(|word| !word.is_empty())
}

pub fn all_words(texts: &[String]) -> Vec<&str> {
    texts.iter().flat_map(|text| words(text)).collect()
}

pub fn word_after(invocation: &Invocation, carrier: &str) -> Option<String> {
    all_words(&texts(invocation)).into_iter().skip_while(|word| *word != carrier).nth(1).map(String::from)
}

/// The first word in which two runs of one call differ, after the word before it.
pub fn new_id(first: &Invocation, second: &Invocation) -> Option<(String, String)> {
    let (first, second) = (texts(first), texts(second));
    let (first, second) = (all_words(&first), all_words(&second));
    let index = first.iter().zip(&second).position(|(a, b)| a != b)?;
    Some((first[index.checked_sub(1)?].into(), first[index].into()))
}

/// The index of the text that holds `value` with nothing joined to it, and what stands before it there.
pub fn find<'a>(texts: &'a [String], value: &str) -> Option<(usize, &'a str)> {
    let joins = |character: char| is_in_word(character) || matches!(character, '/' | '.');
    texts.iter().enumerate().find_map(|(index, text)| {
        let around = text.match_indices(value).map(|(start, _)| (&text[..start], &text[start + value.len()..]));
        let is_short_flag = |before: &str| before.len() == 2 && before.starts_with('-');
        let mut apart = around
            .filter(|(before, after)| (is_short_flag(before) || !before.ends_with(joins)) && !after.starts_with(joins));
        apart.next().map(|(before, _)| (index, before))
    })
}

/// The key or the flag that `value` belongs to.
pub fn carrier<'a>(texts: &'a [String], value: &str) -> Option<&'a str> {
    let (index, before) = find(texts, value)?;
    let flag =
        || Some(texts[index.checked_sub(1)?].as_str()).filter(|text| text.starts_with('-') && !text.contains('='));
    words(before).next_back().or_else(flag).filter(|word| !matches!(*word, "-" | "--"))
}

fn count(texts: &[String], word: &str) -> usize {
    all_words(texts).into_iter().filter(|other| *other == word).count()
}

/// What stands for nothing in `without`, and not in `with`.
pub fn stand_in(with: &[String], without: &[String]) -> Option<String> {
    let empties = |texts: &[String]| texts.iter().filter(|text| text.is_empty()).count();
    let word = ["undefined", "null", "None"].into_iter().find(|word| count(without, word) > count(with, word));
    word.map(|word| format!("`{word}`"))
        .or_else(|| (empties(without) > empties(with)).then(|| "an empty argument".into()))
}

/// What remains in `without` of a value that `with` carries. In `model:effort`, the `other` value is no carrier.
pub fn leftover(with: &[String], without: &[String], value: &str, other: &str) -> Option<String> {
    let carrier = carrier(with, value).filter(|word| !other.ends_with(word));
    // A key may have other uses in a configuration. A flag has none.
    let too_many = |word: &str| if word.starts_with('-') { 1 } else { count(with, word).max(1) };
    let remaining = carrier.filter(|word| count(without, word) >= too_many(word));
    stand_in(with, without).or_else(|| remaining.map(|word| format!("`{word}`")))
}

/// With the keys of each JSON text in it sorted, as their order means nothing.
pub fn with_sorted_keys(invocation: &Invocation) -> Invocation {
    let sorted = |text: &String| {
        let line = |line: &str| {
            let (before, json) = line.split_at(line.find(['{', '[']).unwrap_or(line.len()));
            let Ok(mut value) = serde_json::from_str::<Value>(json) else { return line.to_owned() };
            value.sort_all_objects();
            format!("{before}{value}")
        };
        if json_spans::is_valid(text) { line(text) } else { text.split('\n').map(line).collect::<Vec<_>>().join("\n") }
    };
    Invocation {
        binary: invocation.binary.clone(),
        args: invocation.args.iter().map(sorted).collect(),
        stdin: invocation.stdin.as_ref().map(sorted),
        env: invocation.env.iter().map(|(name, value)| (name.clone(), sorted(value))).collect(),
    }
}

/// Whether `recorded` differs from `today` only in words that also differ with another seed.
pub fn is_same_but_for_ids(recorded: &Invocation, today: &Invocation, reseeded: &Invocation) -> bool {
    let shape = |invocation: &Invocation| (invocation.args.len(), invocation.env.len(), invocation.stdin.is_some());
    let fits = |((recorded, today), reseeded): ((String, String), String)| {
        let new_ids = words(&today).zip(words(&reseeded)).zip(words(&recorded)).filter(|((a, b), _)| a != b);
        new_ids.fold(today.clone(), |text, ((id, _), old)| text.replace(id, old)) == recorded
    };
    shape(recorded) == shape(today)
        && shape(reseeded) == shape(today)
        && texts(recorded).into_iter().zip(texts(today)).zip(texts(reseeded)).all(fits)
}

/// Every string that a CLI could read out of `text`: itself, what follows `=`, JSON and TOML strings, shell words.
pub fn readings(text: &str) -> Vec<String> {
    let mut found = vec![text.to_owned()];
    let mut unread = 0;
    for _ in 0..3 {
        let inner: Vec<_> = found[unread..].iter().flat_map(|text| parts(text)).collect();
        unread = found.len();
        found.extend(inner);
    }
    found
}

fn parts(text: &str) -> Vec<String> {
    if let Some(strings) = json_strings(text) {
        return strings;
    }
    let mut parts: Vec<String> = text.split_once('=').map(|(_, value)| value.into()).into_iter().collect();
    if text.starts_with(['"', '\'', '[', '{']) || text.contains('\n') {
        let document = [format!("value = {text}"), text.into()].iter().find_map(|source| toml::from_str(source).ok());
        parts.extend(document.iter().flat_map(|document: &Value| json_strings(&document.to_string())).flatten());
    }
    parts.extend(shlex::split(text).filter(|words| words != &[text]).into_iter().flatten());
    parts
}

/// The strings of a JSON text or of JSON lines, in order.
pub fn json_strings(text: &str) -> Option<Vec<String>> {
    let is_json = json_spans::is_valid(text) || text.lines().all(json_spans::is_event);
    is_json.then(|| json_spans::tokens(text).filter_map(|token| serde_json::from_str(&text[token]).ok()).collect())
}

/// As one would type it, with long parts cut.
pub fn shown(invocation: &Invocation) -> String {
    let word = |text: &str| {
        let is_plain = |character: char| character.is_alphanumeric() || "-_=./:,@+".contains(character);
        let text = text::clip(text, 200);
        match !text.is_empty() && text.chars().all(is_plain) {
            true => text,
            false if text.contains(|character: char| character == '\'' || character.is_control()) => {
                format!("{text:?}")
            }
            false => format!("'{text}'"),
        }
    };
    let variables = invocation.env.iter().map(|(name, value)| format!("{}={}", word(name), word(value)));
    let command = [&invocation.binary].into_iter().chain(&invocation.args).map(|text| word(text));
    let input = invocation.stdin.iter().map(|input| format!("<<< {}", word(input)));
    text::clip(&variables.chain(command).chain(input).collect::<Vec<_>>().join(" "), 1000)
}
