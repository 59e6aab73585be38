//! Reading the flags and subcommands out of a CLI's `--help`.

use super::arguments::{Command, Flag, Takes};

/// A flag's own line is indented no further than this. The lines of its description are.
const DEEPEST_ENTRY: usize = 6;

/// `path` is the program's name and the subcommands that lead to this help.
pub fn parse(help: &str, path: &[&str]) -> Command {
    let mut entries: Vec<(&str, String)> = Vec::new();
    let (mut heading, mut depth) = ("", None);
    for line in help.lines().filter(|line| !line.trim().is_empty()) {
        let (words, indent) = (line.trim(), line.len() - line.trim_start().len());
        if indent == 0 {
            (heading, depth) = (line, None);
        } else if *depth.get_or_insert(indent) >= indent || (opens_a_flag(words) && indent <= DEEPEST_ENTRY) {
            entries.push((heading, words.into()));
        } else if let Some((_, entry)) = entries.last_mut() {
            *entry += &format!("  {words}");
        }
    }
    let mut command = Command::default();
    for (heading, entry) in entries {
        match heading.to_lowercase() {
            heading if heading.starts_with("usage") || heading.starts_with("example") => {}
            heading if heading.ends_with("commands:") => command.subcommands.extend(subcommands(&entry, path)),
            _ => command.flags.extend(flag(&entry).into_iter().flat_map(with_its_opposite)),
        }
    }
    command.subcommands.sort();
    command.subcommands.dedup();
    command
}

fn opens_a_flag(text: &str) -> bool {
    text.starts_with('-') && text.trim_start_matches('-').starts_with(char::is_alphanumeric)
}

/// What stands between `open` and the next closing bracket, split at commas.
fn listed<'a>(entry: &'a str, open: &str) -> Option<Vec<&'a str>> {
    let inside = entry.split_once(open)?.1.split([']', ')', '}']).next()?;
    Some(inside.split(',').map(|item| item.trim().trim_matches('"')).filter(|item| !item.contains(' ')).collect())
}

fn subcommands(entry: &str, path: &[&str]) -> Vec<String> {
    let own = entry.strip_prefix(&format!("{} ", path.join(" "))).unwrap_or(entry);
    let names = own.split(' ').next().unwrap_or_default().split('|');
    let names = names.chain(listed(entry, "[aliases:").unwrap_or_default());
    names.filter(|name| name.starts_with(char::is_alphabetic)).map(String::from).collect()
}

fn flag(entry: &str) -> Option<Flag> {
    let (head, description) = entry.split_once("  ").unwrap_or((entry, ""));
    let words = head.split(' ').map(|word| word.trim_end_matches(','));
    let (mut names, values): (Vec<_>, Vec<_>) = words.partition(|word| opens_a_flag(word));
    names.sort_by_key(|name| !name.starts_with("--"));
    let takes = match values.first() {
        Some(value) if value.contains("...") => Takes::Many,
        Some(value) if value.starts_with('[') => Takes::Optional,
        Some(_) => Takes::One,
        None if description.contains("[array]") => Takes::Many,
        None if ["[string]", "[number]", "[choices:"].iter().any(|kind| description.contains(kind)) => Takes::One,
        None => Takes::Nothing,
    };
    let choices = listed(description, "choices:").or_else(|| listed(description, "[possible values:"));
    let choices = choices.or_else(|| listed(head, "{")).unwrap_or_default().into_iter().map(String::from).collect();
    let names = names.into_iter().map(|name| name.trim_end_matches('.').into()).collect();
    opens_a_flag(entry).then_some(Flag { names, takes, choices })
}

/// `--a, --no-a` is one entry, and two flags.
fn with_its_opposite(flag: Flag) -> impl Iterator<Item = Flag> {
    let (off, on) =
        flag.names.iter().cloned().partition(|name| name.starts_with("--no-") && !flag.names[0].starts_with("--no-"));
    [on, off].into_iter().filter(|names: &Vec<_>| !names.is_empty()).map(move |names| Flag { names, ..flag.clone() })
}
