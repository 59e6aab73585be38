//! A stream of output, taken apart once.

use std::ops::Range;

use super::{ABRIDGE_ABOVE, abridged, is_prose, scrambled, spliced};
use crate::core::{json_spans, secrets};
use crate::formats::capture::Format;

#[derive(Clone, Debug)]
pub struct Stream {
    pub text: String,
    pub shape: Shape,
    /// Those that are not blank.
    pub lines: Vec<Line>,
    pub leaves: Vec<Leaf>,
    pub is_abridged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A JSON object on each line, perhaps among banners.
    Events,
    /// One JSON value, on any number of lines.
    Document,
    Text,
}

#[derive(Clone, Debug)]
pub struct Line {
    /// In the capture's file.
    pub number: usize,
    /// Without its line end.
    pub span: Range<usize>,
    pub is_event: bool,
}

/// A JSON string, number or word, or a line of plain text.
#[derive(Clone, Debug)]
pub struct Leaf {
    /// An index into [`Stream::lines`].
    pub line: usize,
    pub pointer: String,
    pub span: Range<usize>,
    /// What a string or a line says.
    pub text: Option<String>,
}

impl Stream {
    pub fn new(whole: &str, format: Format) -> Self {
        let is_abridged = whole.len() > ABRIDGE_ABOVE;
        let (text, numbers): (String, Vec<usize>) = match is_abridged {
            true => abridged(whole).into_iter().map(|(number, line)| (format!("{line}\n"), number)).unzip(),
            false => (whole.into(), (1..=whole.lines().count()).collect()),
        };
        let mut lines = Vec::new();
        let mut start = 0;
        for (line, number) in text.split('\n').zip(numbers) {
            if !line.trim().is_empty() {
                let is_event = format == Format::JsonLines && json_spans::is_event(line);
                lines.push(Line { number, span: start..start + line.len(), is_event });
            }
            start += line.len() + 1;
        }
        let is_a_list = text.trim_start().starts_with('[') && text.contains('{') && json_spans::is_valid(&text);
        let shape = if is_a_list || (json_spans::is_event(&text) && !lines.iter().all(|line| line.is_event)) {
            lines.iter_mut().for_each(|line| line.is_event = false);
            Shape::Document
        } else if lines.iter().any(|line| line.is_event) {
            Shape::Events
        } else {
            Shape::Text
        };
        let mut stream = Self { text, shape, lines, leaves: Vec::new(), is_abridged };
        stream.leaves = stream.find_leaves();
        stream
    }

    fn find_leaves(&self) -> Vec<Leaf> {
        let json_leaves = |within: Range<usize>| {
            json_spans::scalars(&self.text[within.clone()]).into_iter().map(move |(pointer, span)| {
                let span = within.start + span.start..within.start + span.end;
                let source = &self.text[span.clone()];
                let text = source.starts_with('"').then(|| serde_json::from_str(source).ok()).flatten();
                Leaf { line: self.line_at(span.start), pointer, span, text }
            })
        };
        let text_leaf = |(index, line): (usize, &Line)| {
            let text = Some(self.text[line.span.clone()].into());
            Leaf { line: index, pointer: String::new(), span: line.span.clone(), text }
        };
        match self.shape {
            Shape::Events => {
                self.lines.iter().filter(|line| line.is_event).flat_map(|line| json_leaves(line.span.clone())).collect()
            }
            Shape::Document => json_leaves(0..self.text.len()).collect(),
            Shape::Text => self.lines.iter().enumerate().map(text_leaf).collect(),
        }
    }

    /// The index of the line that holds this byte.
    pub fn line_at(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.span.start <= offset).saturating_sub(1)
    }

    pub fn line(&self, index: usize) -> &str {
        &self.text[self.lines[index].span.clone()]
    }

    /// The lines up to this one, with its line end.
    pub fn through(&self, index: usize) -> &str {
        &self.text[..(self.lines[index].span.end + 1).min(self.text.len())]
    }

    /// Without the first of several events.
    pub fn after_opening(&self) -> &str {
        let has_more = self.shape == Shape::Events && self.lines.len() > 1;
        &self.text[if has_more { self.through(0).len() } else { 0 }..]
    }

    /// The index of the last event, or else of the last line.
    pub fn last_line(&self) -> Option<usize> {
        self.lines.iter().rposition(|line| line.is_event).or(self.lines.len().checked_sub(1))
    }

    /// The number of the line that holds this byte, and the part of it around the byte.
    pub fn excerpt(&self, offset: usize) -> Option<(usize, String)> {
        const BEFORE: usize = 100;
        const WIDTH: usize = 300;
        let line = self.lines.get(self.line_at(offset))?;
        let text = secrets::redact(&self.text[line.span.clone()]);
        let wanted = offset.saturating_sub(line.span.start + BEFORE).min(text.len().saturating_sub(WIDTH));
        let shown = text.floor_char_boundary(wanted)..text.floor_char_boundary(wanted + WIDTH);
        let mark = |is_cut| if is_cut { "…" } else { "" };
        Some((line.number, [mark(shown.start > 0), &text[shown.clone()], mark(shown.end < text.len())].concat()))
    }

    pub fn strings(&self) -> impl DoubleEndedIterator<Item = (&Leaf, &str)> {
        self.leaves.iter().filter_map(|leaf| Some((leaf, leaf.text.as_deref()?)))
    }

    pub fn numbers(&self) -> impl DoubleEndedIterator<Item = (&Leaf, f64)> {
        let unquoted = self.leaves.iter().filter(|leaf| leaf.text.is_none());
        unquoted.filter_map(|leaf| Some((leaf, self.text[leaf.span.clone()].parse().ok()?)))
    }

    /// A string as this stream would hold it.
    pub fn spelt(&self, text: &str) -> String {
        if self.shape == Shape::Text { text.into() } else { json_spans::quoted(text) }
    }

    /// Only the structure is left.
    pub fn without_prose(&self) -> String {
        let prose = self.strings().filter(|(_, text)| self.shape == Shape::Text || is_prose(text));
        let strings = prose.map(|(leaf, text)| (leaf.span.clone(), self.spelt(&scrambled(text))));
        let banners = self.lines.iter().filter(|line| self.shape == Shape::Events && !line.is_event);
        let banners = banners.map(|line| (line.span.clone(), scrambled(&self.text[line.span.clone()])));
        spliced(&self.text, strings.chain(banners))
    }
}
