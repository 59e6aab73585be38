//! A conversation: JSON Lines rows of what went each way, and of what the recorder saw.

use serde_json::Value;

use crate::core::{BadFile, Finding, json_spans, text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    /// Its name in a finding.
    pub file: String,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub line: usize,
    /// Always an object.
    pub value: Value,
}

impl Row {
    fn new(line: usize, value: Value) -> Self {
        Self { line, value: json_spans::with_whole_numbers(value) }
    }
}

impl Conversation {
    pub fn parse(text: &str, file: &str) -> Result<Self, BadFile> {
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let rows = lines.map(|(line, source)| match serde_json::from_str::<Value>(source) {
            Ok(value) if value.is_object() => Ok(Row::new(line, value)),
            Ok(_) => Err(BadFile::new(file, line, "a row must be a JSON object")),
            Err(error) => Err(BadFile::new(file, line, text::json_line_fault(source, &error))),
        });
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        if rows.is_empty() {
            return Err(BadFile::new(file, None, "holds no rows"));
        }
        Ok(Self { file: file.into(), rows })
    }

    /// A live run's rows, numbered as they would be saved.
    pub fn of(file: &str, rows: Vec<Value>) -> Self {
        Self { file: file.into(), rows: (1..).zip(rows).map(|(line, value)| Row::new(line, value)).collect() }
    }

    /// Places a finding at one of this conversation's rows.
    pub fn locate(&self, finding: Finding, row: &Row) -> Finding {
        finding.at(&self.file, row.line).excerpt(&text::shown(&row.value))
    }
}
