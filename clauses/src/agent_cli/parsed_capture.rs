//! A capture, made ready to be varied.

use std::fmt;

use super::vary::{Place, Stream};
use crate::core::{Evidence, Finding};
use crate::formats::capture::{Capture, Format, NOTICE, Scenario};
use crate::formats::catalog::probes;

pub struct ParsedCapture {
    pub saved: Capture,
    /// Its position in the suite.
    pub index: usize,
    pub stdout: Stream,
    pub stderr: Stream,
    /// It gets every variation. The others are replayed as they are, which keeps their cost low.
    pub is_varied: bool,
    /// Only `process` plays it.
    pub is_for_process: bool,
}

impl fmt::Display for ParsedCapture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.saved.id())
    }
}

impl ParsedCapture {
    pub fn new(index: usize, capture: Capture) -> Self {
        let stdout = Stream::new(&capture.stdout, capture.format);
        let stderr = Stream::new(&capture.stderr, Format::Text);
        Self { is_varied: !capture.is_built_in, is_for_process: false, saved: capture, index, stdout, stderr }
    }

    pub fn is(&self, scenario: Scenario) -> bool {
        self.saved.scenario == Some(scenario)
    }

    pub fn is_abridged(&self) -> bool {
        self.stdout.is_abridged || self.stderr.is_abridged
    }

    pub fn streams(&self) -> [&Stream; 2] {
        [&self.stdout, &self.stderr]
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.saved.stdout.contains(text) || self.saved.stderr.contains(text)
    }

    /// Whether a string of the output, as abridged, holds this text.
    pub fn shows(&self, text: &str) -> bool {
        self.streams()
            .into_iter()
            .any(|stream| stream.text.contains(text) || stream.strings().any(|(_, string)| string == text))
    }

    /// Its stdout with the events in which `tool` runs a tool that prints `text`, and the place of that text.
    pub fn after_tool(&self, tool: &Self, text: &str) -> Option<(String, Place)> {
        // No tool runs before the model has been asked.
        if self.saved.meta.observed.get("requests").is_some_and(|count| *count == 0) {
            return None;
        }
        let prompt = tool.saved.asked().request.prompt;
        let mut places = tool.notice_places();
        places.retain(|place| !place.holds(&prompt) && Some(place.last_line()) < tool.stdout.last_line());
        let reply = tool.reply().and_then(|reply| tool.stdout.places_equal_to(reply).into_iter().next());
        let call = tool.stdout.tool_call(&places, reply.as_ref())?;
        let (planted, own_prompt) = (tool.stdout.planted(&places, text), self.saved.asked().request.prompt);
        Some((self.stdout.with_tool_call(&tool.stdout, &planted, call, &own_prompt)?, places.pop()?))
    }

    /// The session that the call continued.
    pub fn given_id(&self) -> Option<&str> {
        let meta = &self.saved.meta;
        meta.request.as_ref().and_then(|asked| asked.request.session_id.as_deref()).or(meta.session_id.as_deref())
    }

    /// A tool's text and the echoed prompt, or the reply in `reply-notice`.
    pub fn notice_places(&self) -> Vec<Place> {
        few(self.stdout.places_containing(NOTICE))
    }

    /// The reply that is stated, or else the one asked for if the output holds it.
    pub fn reply(&self) -> Option<&str> {
        let asked_for = || {
            let scenario = self.saved.scenario.filter(|scenario| scenario.name() == self.saved.name)?;
            scenario.reply().filter(|reply| !self.stdout.places_equal_to(reply).is_empty())
        };
        self.saved.meta.expect.reply.as_deref().or_else(asked_for)
    }

    /// Where the reply stands. A word such as "done" may also be structure, and then the `other` turn has it too.
    pub fn reply_places(&self, other: Option<&Self>) -> Vec<Place> {
        let Some(reply) = self.reply() else { return Vec::new() };
        let mut places = self.stdout.places_equal_to(reply);
        if let Some(other) = other.filter(|other| other.reply().is_some_and(|own| !own.eq_ignore_ascii_case(reply))) {
            let structure = other.stdout.places_equal_to(reply);
            places.retain(|place| structure.iter().all(|fixed| fixed.first().pointer != place.first().pointer));
        }
        places
    }

    /// Adds what happened in one of the catalog's captures, which the provider's author has never seen.
    fn explained(&self, finding: Finding) -> Finding {
        match self.saved.meta.source.as_ref().filter(|_| self.saved.is_built_in) {
            Some(source) => Finding { help: format!("{} In this capture: {source}", finding.help), ..finding },
            None => finding,
        }
    }

    /// Places a finding at a byte of stdout.
    pub fn at(&self, finding: Finding, offset: usize) -> Finding {
        locate(self.explained(finding), &self.saved.stdout_file, &self.stdout, offset)
    }

    /// Places a finding where `text` first stands in either stream, or else at the end.
    pub fn at_text(&self, finding: Finding, text: &str) -> Finding {
        match (self.stdout.text.find(text), self.stderr.text.find(text)) {
            (Some(offset), _) => self.at(finding, offset),
            (None, Some(offset)) => locate(self.explained(finding), &self.saved.stderr_file, &self.stderr, offset),
            (None, None) => self.at_end(finding),
        }
    }

    /// Places a finding at the last line, where a CLI says how the turn ended.
    pub fn at_end(&self, finding: Finding) -> Finding {
        let start_of_last = |stream: &Stream| Some(stream.lines[stream.last_line()?].span.start);
        match (start_of_last(&self.stdout), start_of_last(&self.stderr)) {
            (Some(offset), _) => self.at(finding, offset),
            (None, Some(offset)) => locate(self.explained(finding), &self.saved.stderr_file, &self.stderr, offset),
            (None, None) => self.at_key(finding, "exitCode"),
        }
    }

    /// Places a finding at a key of the meta file.
    pub fn at_key(&self, finding: Finding, key: &str) -> Finding {
        let line = self.saved.meta_line(key);
        let finding = finding.at(&self.saved.meta_file, line);
        match line.and_then(|line| self.saved.meta_source.lines().nth(line - 1)) {
            Some(source) => finding.excerpt(&crate::core::text::clip(source, 300)),
            None => finding,
        }
    }

    /// A byte of stdout as `file:line pointer`.
    pub fn cite(&self, offset: usize) -> String {
        let line = self.stdout.lines.get(self.stdout.line_at(offset)).map_or(1, |line| line.number);
        let leaf = self.stdout.leaves.iter().find(|leaf| leaf.span.contains(&offset));
        let pointer = leaf.map_or("", |leaf| &leaf.pointer);
        format!("{}:{line} {pointer}", self.saved.stdout_file).trim_end().into()
    }

    pub fn evidence(&self, capability: &str, place: impl Into<String>) -> Evidence {
        let origin = self.saved.meta.origin.map(|origin| origin.name().into());
        Evidence { capability: capability.into(), place: place.into(), origin }
    }
}

/// The first and the last few. A long text in each of thousands of places would cost their product.
pub fn few(mut places: Vec<Place>) -> Vec<Place> {
    const AT_EACH_END: usize = 6;
    if places.len() > 2 * AT_EACH_END {
        places.drain(AT_EACH_END..places.len() - AT_EACH_END);
    }
    places
}

fn locate(finding: Finding, file: &str, stream: &Stream, offset: usize) -> Finding {
    match stream.excerpt(offset) {
        // A stream that is one string of a larger file has no lines of its own there.
        Some((line, excerpt)) => finding.at(file, (!file.ends_with(probes::FILE)).then_some(line)).excerpt(&excerpt),
        None => finding.at(file, None),
    }
}
