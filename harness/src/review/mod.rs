//! What a maintainer reads before a merge: all that a provider does, as rows that two versions can be compared by.

pub mod approval;
pub mod render;
mod sheet;

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

pub use self::sheet::rows;

/// In the order of the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    Approval,
    Waivers,
    About,
    Words,
    Invocations,
    Claims,
    Captures,
    Recording,
    Files,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Removed,
    Added,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub section: Section,
    /// What it is about: a mode, a capability, a capture.
    pub key: String,
    pub text: String,
    /// None without a base to compare with.
    pub change: Option<Change>,
    /// The parts of `text`, for the JSON form.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub parts: Value,
}

#[derive(Debug, Serialize)]
pub struct Review {
    pub name: String,
    pub notes: Vec<String>,
    pub rows: Vec<Row>,
}

impl Row {
    pub fn new(section: Section, key: impl Into<String>, text: impl Into<String>) -> Self {
        Self { section, key: key.into(), text: text.into(), change: None, parts: Value::Null }
    }
}

/// The rows that only one version has, with a key's old rows just before its new ones.
pub fn difference(before: &[Row], after: &[Row]) -> Vec<Row> {
    // A row's number among its equals counts, so that a second, identical start of the CLI shows.
    fn numbered(rows: &[Row]) -> Vec<(Section, &str, &str, usize)> {
        let is_same = |a: &Row, b: &Row| (a.section, &a.key, &a.text) == (b.section, &b.key, &b.text);
        let number = |at: usize| {
            rows[..at]
                .iter()
                .rev()
                .take_while(|row| row.key == rows[at].key)
                .filter(|row| is_same(row, &rows[at]))
                .count()
        };
        rows.iter().enumerate().map(|(at, row)| (row.section, &*row.key, &*row.text, number(at))).collect()
    }
    let only_in = |rows: &[Row], others: &[Row], change| -> Vec<Row> {
        let others: BTreeSet<_> = numbered(others).into_iter().collect();
        let kept = rows.iter().zip(numbered(rows)).filter(|(_, identity)| !others.contains(identity));
        kept.map(|(row, _)| Row { change: Some(change), ..row.clone() }).collect()
    };
    let mut rows = [only_in(before, after, Change::Removed), only_in(after, before, Change::Added)].concat();
    let place =
        |row: &Row| after.iter().chain(before).position(|other| (other.section, &other.key) == (row.section, &row.key));
    rows.sort_by_cached_key(|row| (row.section, place(row), row.change));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(before: &[(&str, &str)], after: &[(&str, &str)]) -> Vec<String> {
        let rows = |rows: &[(&str, &str)]| -> Vec<Row> {
            rows.iter().map(|(key, text)| Row::new(Section::Invocations, *key, *text)).collect()
        };
        let changed = difference(&rows(before), &rows(after));
        changed.iter().map(|row| format!("{:?} {} {}", row.change.unwrap(), row.key, row.text)).collect()
    }

    #[test]
    fn a_changed_row_stands_beside_its_old_self() {
        let changed = changes(&[("a", "1"), ("b", "1"), ("c", "1")], &[("a", "2"), ("b", "1"), ("c", "2")]);
        assert_eq!(changed, ["Removed a 1", "Added a 2", "Removed c 1", "Added c 2"]);
    }

    #[test]
    fn a_repeated_start_is_a_change() {
        assert_eq!(changes(&[("a", "1")], &[("a", "1"), ("a", "1")]), ["Added a 1"]);
    }
}
