//! `clausal search`.

use crate::checks::index::{self, Entry, Location};
use crate::sys::{Exit, Result, console};

/// List the providers in an index
#[derive(clap::Args)]
pub struct Args {
    /// Only those that have this in their name, CLI, description or author
    word: Option<String>,
    /// The index to read [default: this registry's index.json]
    #[arg(long, value_name = "PATH or URL")]
    index: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let location = Location::of_index(args.index.as_deref())?;
    let entries = index::read(&location)?;
    let word = args.word.as_deref().unwrap_or_default().trim().to_lowercase();
    let rows: Vec<[String; 5]> = entries.iter().filter(|entry| mentions(entry, &word)).map(row).collect();
    if rows.is_empty() {
        console::tell(format!("No provider matches: {location} lists {}.", entries.len()));
        return Ok(Exit::Passed);
    }

    let heading = ["NAME", "CLI", "FORM", "RECORDED ON", "DESCRIPTION"].map(String::from);
    let table = || [&heading].into_iter().chain(&rows);
    let [name, cli, form, platforms] =
        [0, 1, 2, 3].map(|column| table().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for [a, b, c, d, description] in table() {
        console::say(format!("{a:name$}  {b:cli$}  {c:form$}  {d:platforms$}  {description}").trim_end());
    }
    Ok(Exit::Passed)
}

fn mentions(entry: &Entry, word: &str) -> bool {
    let fields = [Some(&entry.name), entry.cli.as_ref(), entry.description.as_ref(), entry.author.as_ref()];
    fields.into_iter().flatten().any(|field| field.to_lowercase().contains(word))
}

fn row(entry: &Entry) -> [String; 5] {
    [
        entry.name.as_str(),
        entry.cli.as_deref().unwrap_or_default(),
        if entry.file.is_some() { "file" } else { "crate" },
        &entry.platforms.join(","),
        entry.description.as_deref().unwrap_or_default(),
    ]
    .map(|cell| console::safe_line(&clausal_clauses::core::text::clip(cell, 200)))
}
