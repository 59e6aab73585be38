//! Slips in a conversation that an author wrote. Played as it stands, such a row would check nothing.

use super::{Entry, Kind, Run};
use crate::core::text::{self, BadFile};

const EVENTS: [&str; 20] = [
    "canary",
    "close",
    "connect",
    "entry_point",
    "exit",
    "expect",
    "flood",
    "fs_probe",
    "gave_up",
    "git_branches",
    "manifest",
    "no_reply",
    "note",
    "outside",
    "project_changes",
    "refuse",
    "spawn",
    "symlink",
    "terminate_by_driver",
    "workspace_changes",
];

/// Refuses the first row with an unknown event, or in which `slip` finds one of its contract's own.
pub fn refuse(runs: &[Run], slip: impl Fn(&Entry) -> Option<String>) -> Result<(), BadFile> {
    let in_run = |run: &Run| {
        run.entries.iter().find_map(|entry| {
            let problem = unknown_event(entry).or_else(|| slip(entry))?;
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
    let Kind::Event(event) = entry.kind else { return None };
    let meant = text::closest(event, EVENTS).or_else(|| EVENTS.into_iter().find(|known| event.starts_with(known)));
    let advice = match meant {
        Some(meant) if meant == event => return None,
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "use `note` for a comment".into(),
    };
    Some(format!("unknown event {}: {advice}", text::shown(&event)))
}
