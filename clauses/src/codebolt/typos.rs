//! Typos in a conversation that an author wrote. Played as it stands, such a row would check nothing.

use strum::VariantNames;

use super::{Entry, Event, Kind, Run};
use crate::core::{BadFile, text};

/// Refuses the first row with an unknown event, or in which `typo` finds one of its contract's own.
pub fn refuse(runs: &[Run], typo: impl Fn(&Entry) -> Option<String>) -> Result<(), BadFile> {
    let in_run = |run: &Run| {
        run.entries.iter().find_map(|entry| {
            let problem = unknown_event(entry).or_else(|| typo(entry))?;
            Some(BadFile::new(&run.conversation.file, entry.row.line, problem))
        })
    };
    runs.iter().find_map(in_run).map_or(Ok(()), Err)
}

/// The problem with a word that is nearly one of these.
pub fn misspelt<'a>(what: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let meant = text::closest(word, known).filter(|meant| *meant != word)?;
    Some(format!("unknown {what} {}: did you mean `{meant}`?", text::shown(&word)))
}

fn unknown_event(entry: &Entry) -> Option<String> {
    let event = entry.get("event").as_str().filter(|_| entry.kind == Kind::UnknownEvent)?;
    let known = || Event::VARIANTS.iter().copied();
    let meant = text::closest(event, known()).or_else(|| known().find(|known| event.starts_with(known)));
    let advice = match meant {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "use `note` for a comment".into(),
    };
    Some(format!("unknown event {}: {advice}", text::shown(&event)))
}
