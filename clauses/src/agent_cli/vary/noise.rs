//! Variations that keep a stream's meaning.

use super::{Shape, Stream, spliced};
use crate::core::json_spans;
use crate::formats::capture::dialogue::Protocol;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Noise {
    Crlf,
    NoLastNewline,
    BlankLines,
    Banners,
    ColourCodes,
    BareJson,
    UnknownEvents,
    UnknownFields,
    ReorderedKeys,
}

impl Noise {
    /// Each with its name in a case, and its description.
    pub const ALL: [(Self, &str, &str); 9] = [
        (Self::Crlf, "crlf", "lines end in CRLF"),
        (Self::NoLastNewline, "no-last-newline", "the last line has no line end"),
        (Self::BlankLines, "blank-lines", "blank lines stand between the events"),
        (Self::Banners, "banners", "lines that are no JSON stand between the events"),
        (Self::ColourCodes, "colour-codes", "colour codes stand on lines of their own"),
        (Self::BareJson, "bare-json", r#"the lines "x", null, 42, [] and {} stand between the events"#),
        (Self::UnknownEvents, "unknown-events", "events of an unknown type stand between the others"),
        (Self::UnknownFields, "unknown-fields", "each event has unknown fields at its top level"),
        (Self::ReorderedKeys, "reordered-keys", "each event has its top-level keys in reverse order"),
    ];

    /// `None` where this stream has a place for none of them.
    pub fn applied(noises: &[Self], stream: &Stream) -> Option<String> {
        let has = |noise| noises.contains(&noise);
        let between: String = noises.iter().map(|noise| noise.lines()).collect();
        let events = stream.lines.iter().filter(|line| line.is_event).flat_map(|line| {
            let reshaped = (has(Self::UnknownFields) || has(Self::ReorderedKeys)).then(|| {
                let mut members = json_spans::members(&stream.text[line.span.clone()]);
                if has(Self::UnknownFields) {
                    members.insert(0, r#""xFirst":"a } b""#);
                    members.push(r#""xLast":{"n":[1,null]}"#);
                }
                if has(Self::ReorderedKeys) {
                    members.reverse();
                }
                (line.span.clone(), format!("{{{}}}", members.join(",")))
            });
            let line_end = line.span.end..(line.span.end + 1).min(stream.text.len());
            reshaped.into_iter().chain((!between.is_empty()).then(|| (line_end, format!("\n{between}"))))
        });
        let start = (stream.shape == Shape::Events).then(|| (0..0, between.clone()));
        let mut varied = spliced(&stream.text, start.into_iter().chain(events));
        if has(Self::NoLastNewline) {
            varied.truncate(varied.trim_end_matches('\n').len());
        }
        if has(Self::Crlf) && !has_broken_event(stream) {
            varied = varied.replace('\n', "\r\n");
        }
        (varied != stream.text).then_some(varied)
    }

    /// Whether a process could print it. A mode that prints one document prints no lines around it.
    pub fn could_be_real(self, is_document: bool, protocol: Option<Protocol>) -> bool {
        match self {
            Self::UnknownFields | Self::ReorderedKeys => true,
            // These protocols allow nothing but their messages on stdout.
            _ if matches!(protocol, Some(Protocol::AppServer | Protocol::Acp)) => false,
            Self::NoLastNewline | Self::BareJson => false,
            Self::Banners | Self::ColourCodes | Self::UnknownEvents => !is_document,
            _ => true,
        }
    }

    /// What it puts at the start and after each event.
    fn lines(self) -> &'static str {
        match self {
            Self::BlankLines => "\n  \n",
            Self::Banners => "A new release is available: 9.9.9\n[info] loaded 3 plugins\n",
            Self::ColourCodes => "\x1b[2K\x1b[1;32m\x1b[0m\n",
            Self::BareJson => "\"x\"\nnull\n42\n[]\n{}\n",
            Self::UnknownEvents => "{\"type\":\"x-future\",\"xFuture\":{\"n\":[1]}}\n",
            _ => "",
        }
    }
}

/// A CLI may print a reply's line breaks unescaped, and those must stay as they are.
fn has_broken_event(stream: &Stream) -> bool {
    stream.shape == Shape::Events
        && (0..stream.lines.len()).any(|index| !stream.lines[index].is_event && stream.line(index).starts_with('{'))
}
