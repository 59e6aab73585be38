//! A review for a terminal, for a pull request's summary page, and as JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Change, Review, Row, Section};
use crate::report::{json, markdown};
use crate::sys::console::{safe, safe_line};

/// Longer keys get a line of their own.
const WIDEST_KEY: usize = 36;

pub fn human(reviews: &[Review]) -> String {
    let page = |review: &Review| {
        let notes: String = review.notes.iter().map(|note| format!("{}\n", safe_line(note))).collect();
        let sections: String = sections(review).map(|(title, lines)| format!("\n{title}\n{lines}")).collect();
        format!("Review of {}\n{notes}{sections}", safe_line(&review.name))
    };
    safe(&reviews.iter().map(page).collect::<Vec<_>>().join("\n"))
}

pub fn markdown(reviews: &[Review]) -> String {
    let mut blocks = Vec::new();
    for review in reviews {
        blocks.push(format!("## Review of {}", markdown::inline(&review.name)));
        blocks.extend(review.notes.iter().map(|note| format!("Note: {}", markdown::inline(note))));
        let block = |(title, lines): (_, String)| format!("### {title}\n\n{}", markdown::preformatted("diff", &lines));
        blocks.extend(sections(review).map(block));
    }
    markdown::page(blocks, "run `clausal review` for all of it")
}

pub fn json(reviews: &[Review]) -> String {
    #[derive(Serialize)]
    struct Document<'a> {
        format: u32,
        providers: &'a [Review],
    }
    json::printable(&Document { format: 1, providers: reviews })
}

fn sections(review: &Review) -> impl Iterator<Item = (&'static str, String)> {
    review.rows.chunk_by(|a, b| a.section == b.section).map(|rows| match rows[0].section {
        Section::Approval => ("Needs approval", table(rows.iter().map(cells).collect())),
        Section::Recording => ("record.toml", table(rows.iter().map(cells).collect())),
        Section::Waivers => ("Waivers", table(rows.iter().map(cells).collect())),
        Section::About => ("About", table(rows.iter().map(cells).collect())),
        Section::Words => ("Every word that it passes", table(merged(rows, Merge::Texts))),
        Section::Invocations => {
            ("Invocations (the same on darwin and win32, unless listed)", table(rows.iter().map(cells).collect()))
        }
        Section::Claims => ("Claims", table(rows.iter().map(cells).collect())),
        Section::Captures => ("Captures", table(merged(rows, Merge::Keys))),
        Section::Files => ("Changed files", table(merged(rows, Merge::Texts))),
    })
}

type Cells = (Option<Change>, String, String);

fn cells(row: &Row) -> Cells {
    (row.change, row.key.clone(), row.text.clone())
}

enum Merge {
    /// One line for each key.
    Texts,
    /// One line for each text, which leads it.
    Keys,
}

fn merged(rows: &[Row], merge: Merge) -> Vec<Cells> {
    let mut lines = BTreeMap::<_, Vec<&str>>::new();
    for row in rows {
        let (lead, item) = match merge {
            Merge::Texts => (&row.key, &row.text),
            Merge::Keys => (&row.text, &row.key),
        };
        lines.entry((lead, row.change)).or_default().push(item);
    }
    lines.into_iter().map(|((lead, change), items)| (change, lead.clone(), items.join(" "))).collect()
}

fn table(lines: Vec<Cells>) -> String {
    let widths = lines.iter().map(|(_, key, _)| safe_line(key).chars().count());
    let width = widths.filter(|width| *width <= WIDEST_KEY).max().unwrap_or(2);
    let line = |(change, key, text): &Cells| {
        let sign = change.map_or(' ', |change| if change == Change::Added { '+' } else { '-' });
        let (key, text) = (safe_line(key), safe_line(text));
        match key.chars().count() {
            // A claim reads `capability ← place`.
            _ if text.starts_with('←') => format!("{sign} {key} {text}\n"),
            length if length <= width => format!("{sign} {key:width$}  {text}\n"),
            _ => format!("{sign} {key}\n{sign} {:width$}  {text}\n", ""),
        }
    };
    lines.iter().map(line).collect()
}
