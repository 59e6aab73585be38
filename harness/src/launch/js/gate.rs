//! The gate of a `provider.mjs`: its faults as findings.

use std::num::NonZeroU32;

use clausal_clauses::core::{Finding, text};
use serde_json::json;

use super::scan::{Fault, Found};
use super::{BANNED_GLOBAL, IMPORT, LACKING_GLOBAL, NO_DEFAULT_EXPORT, SYNTAX, lacking};
use crate::launch::sealed;
use crate::registry::Limits;
use crate::sys::{Error, Result};

/// The parser's own limits, which the largest module stays far below.
const PARSER_MIB: NonZeroU32 = NonZeroU32::new(4096).unwrap();
const PARSER_SECONDS: NonZeroU32 = NonZeroU32::new(60).unwrap();
/// A fault further into a minified line than this is shown without what precedes it.
const EXCERPT_BYTES: usize = 100;

pub fn gate(source: &str, label: &str) -> Result<Vec<Finding>> {
    let limits = Limits { memory_mib: PARSER_MIB, replay_seconds: PARSER_SECONDS, ..Limits::default() };
    let unable = |problem: String| Error::Unable(format!("cannot check {label}: the JavaScript parser {problem}"));
    let mut parser = sealed::start(None, limits)?;
    let job = json!({"label": label, "source": source, "memoryBytes": limits.memory_bytes(), "scan": true});
    parser.send(&job).and_then(|()| parser.receive_line()).map_err(|crash| unable(crash.message))?;
    let Ok(found) = parser.receive_line() else {
        return Ok(vec![SYNTAX.finding("is nested too deeply, or is too large, to parse").at(label, None)]);
    };
    let found: Vec<Found> =
        serde_json::from_slice(&found).map_err(|error| unable(format!("answered wrongly: {error}")))?;
    Ok(found.into_iter().map(|(offset, fault)| finding(fault, source, offset as usize, label)).collect())
}

fn finding(fault: Fault, source: &str, offset: usize, label: &str) -> Finding {
    let finding = match fault {
        Fault::Syntax(problem) => SYNTAX.finding(format!("has a syntax error: {}", text::clip(&problem, 200))),
        Fault::Import(what) => IMPORT.finding(text::clip(&what, 200)),
        Fault::Banned(name) => BANNED_GLOBAL.finding(format!("uses the global `{name}`")),
        Fault::Lacking(name) => {
            let way_round = lacking::way_round(&name).unwrap_or(LACKING_GLOBAL.help);
            LACKING_GLOBAL.finding(lacking::problem(&name)).help(way_round)
        }
        Fault::NoDefaultExport => NO_DEFAULT_EXPORT.finding("has no default export"),
    };
    // An error at the very end belongs to the last line that has text.
    let offset = source.floor_char_boundary(offset.min(source.trim_end().len()));
    finding.at(label, text::line_at(source, offset)).excerpt(&excerpt(source, offset))
}

/// The line at `offset`, or the part of it from there.
fn excerpt(source: &str, offset: usize) -> String {
    let start = source[..offset].rfind('\n').map_or(0, |end| end + 1);
    let (before, after) = (&source[start..offset], source[offset..].lines().next().unwrap_or(""));
    if before.len() <= EXCERPT_BYTES {
        return text::clip(&source[start..offset + after.len()], 2 * EXCERPT_BYTES);
    }
    format!("…{}", text::clip(after, EXCERPT_BYTES))
}
