//! Variations that keep a stream's meaning.

use super::{Shape, Stream, spliced};
use crate::json_spans;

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
        (Self::BareJson, "bare-json", r#"the lines "x", null, 42 and [] stand between the events"#),
        (Self::UnknownEvents, "unknown-events", "events of an unknown type stand between the others"),
        (Self::UnknownFields, "unknown-fields", "each event has unknown fields at its top level"),
        (Self::ReorderedKeys, "reordered-keys", "each event has its top-level keys in reverse order"),
    ];

    /// `None` where this stream has no place for it.
    pub fn applied(self, stream: &Stream) -> Option<String> {
        let has_events = stream.shape == Shape::Events;
        let varied = match self {
            Self::Crlf if !has_events || !has_broken_event(stream) => stream.text.replace('\n', "\r\n"),
            Self::NoLastNewline => stream.text.trim_end_matches('\n').into(),
            _ if !has_events => return None,
            Self::Crlf => return None,
            Self::BlankLines => between_events(stream, "\n  \n"),
            Self::Banners => between_events(stream, "A new release is available: 9.9.9\n[info] loaded 3 plugins\n"),
            Self::ColourCodes => between_events(stream, "\x1b[2K\x1b[1;32m\x1b[0m\n"),
            Self::BareJson => between_events(stream, "\"x\"\nnull\n42\n[]\n"),
            Self::UnknownEvents => between_events(stream, "{\"type\":\"x-future\",\"xFuture\":{\"n\":[1]}}\n{}\n"),
            Self::UnknownFields => with_members(stream, |members| {
                members.insert(0, r#""xFirst":"a } b""#);
                members.push(r#""xLast":{"n":[1,null]}"#);
            }),
            Self::ReorderedKeys => with_members(stream, |members| members.reverse()),
        };
        (varied != stream.text).then_some(varied)
    }
}

/// A CLI may print a reply's line breaks unescaped, and those must stay as they are.
fn has_broken_event(stream: &Stream) -> bool {
    (0..stream.lines.len()).any(|index| !stream.lines[index].is_event && stream.line(index).starts_with('{'))
}

/// Puts whole lines at the start and after each event.
fn between_events(stream: &Stream, lines: &str) -> String {
    let ends = stream.lines.iter().filter(|line| line.is_event).map(|line| line.span.end);
    let edits = ends.map(|end| (end..(end + 1).min(stream.text.len()), format!("\n{lines}")));
    lines.to_owned() + &spliced(&stream.text, edits)
}

fn with_members(stream: &Stream, change: impl Fn(&mut Vec<&str>)) -> String {
    let edits = stream.lines.iter().filter(|line| line.is_event).map(|line| {
        let mut members = json_spans::members(&stream.text[line.span.clone()]);
        change(&mut members);
        (line.span.clone(), format!("{{{}}}", members.join(",")))
    });
    spliced(&stream.text, edits)
}
