//! Putting one capture's tool call into another, where the CLI could have printed it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Place, Shape, Stream, is_prose, spliced};

impl Stream {
    /// Its text, with the lines `call` of `planted` after the lines with which both streams open.
    ///
    /// `planted` is `tool`'s text with other words in its strings. A turn opens before its first tool and closes
    /// after its last, so the call never parts an error from its closing event.
    pub fn with_tool_call(&self, tool: &Stream, planted: &str, call: Range<usize>, prompt: &str) -> Option<String> {
        let last = self.last_line().filter(|_| self.shape == Shape::Events && tool.shape == Shape::Events)?;
        // A CLI may word its error as a message of the agent, like the one before the tool.
        let has_own_words = |line: usize| {
            let mut texts = self.strings().filter(|(leaf, _)| leaf.line == line).map(|(_, text)| text);
            texts.any(|text| is_prose(text) && !text.contains(prompt) && tool.strings().all(|(_, other)| other != text))
        };
        let opens_both = |line: &usize| self.kind(*line) == tool.kind(*line) && (*line == 0 || !has_own_words(*line));
        let opening = (0..call.start.min(last)).take_while(opens_both).count();
        let lines = planted.split_inclusive('\n').filter(|line| !line.trim().is_empty());
        let mut lines: String = lines.take(call.end).skip(opening).collect();
        for (theirs, ours) in tool.ids_beside(self) {
            lines = lines.replace(theirs, ours);
        }
        let start = self.lines[opening].span.start;
        Some(spliced(&self.text, [(start..start, lines)]))
    }

    /// The lines of a tool call whose text stands at `places`: all but the echoed prompt, and up to the reply.
    pub fn tool_call(&self, places: &[Place], reply: Option<&Place>) -> Option<Range<usize>> {
        let (first, last) = (places.first()?.first().line, places.last()?.last_line());
        let before_reply = reply.map(|reply| reply.first().line).filter(|line| *line > last);
        Some(first..before_reply.unwrap_or(last + 1).min(self.last_line()?)).filter(|lines| !lines.is_empty())
    }

    /// Whether both have the same kinds of event in the same order.
    pub fn has_events_like(&self, other: &Stream) -> bool {
        self.shape == Shape::Events
            && self.lines.len() == other.lines.len()
            && (0..self.lines.len()).all(|line| self.kind(line) == other.kind(line))
    }

    /// The words at an event's top level that could name its type.
    fn kind(&self, line: usize) -> BTreeSet<(&str, &str)> {
        let is_name = |text: &str| !is_prose(text) && !text.contains(|it: char| it.is_ascii_digit());
        self.top_level(line).filter(|(_, text)| is_name(text)).collect()
    }

    fn top_level(&self, line: usize) -> impl Iterator<Item = (&str, &str)> {
        let leaves = self.leaves[self.leaves.partition_point(|leaf| leaf.line < line)..].iter();
        let leaves = leaves.take_while(move |leaf| leaf.line == line).filter(|leaf| leaf.pointer.rfind('/') == Some(0));
        leaves.filter_map(|leaf| Some((leaf.pointer.as_str(), leaf.text.as_deref()?)))
    }

    /// Each id of its first event, and the one that `other` has under the same key.
    fn ids_beside<'a>(&'a self, other: &'a Stream) -> impl Iterator<Item = (&'a str, &'a str)> {
        let first = |stream: &Stream| stream.lines.iter().position(|line| line.is_event).unwrap_or(0);
        let is_id =
            |text: &str| text.len() >= 8 && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
        let ids =
            self.top_level(first(self)).filter(move |(key, text)| key.to_lowercase().ends_with("id") && is_id(text));
        ids.filter_map(move |(key, id)| {
            Some((id, other.top_level(first(other)).find(|it| it.0 == key && is_id(it.1))?.1))
        })
    }
}
