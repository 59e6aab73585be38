//! What passed in one call, in words.

use clausal_clauses::agent_cli::adapter::{Conduct, Playback};
use clausal_clauses::core::text;

const LONGEST_LINE: usize = 2000;
const MOST_LINES: usize = 200;

/// Every message in order, where that is wanted.
pub struct Transcript(Option<Vec<String>>);

impl Transcript {
    pub fn new(is_kept: bool) -> Self {
        Self(is_kept.then(Vec::new))
    }

    /// `label` says who wrote it, and where.
    pub fn add(&mut self, label: &str, text: impl FnOnce() -> String) {
        let Some(rows) = self.0.as_mut().filter(|rows| rows.len() < 10 * MOST_LINES) else { return };
        let text = text();
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        rows.extend(
            lines.iter().take(MOST_LINES).map(|line| format!("{label:>15} | {}", text::clip(line, LONGEST_LINE))),
        );
        rows.extend((lines.len() > MOST_LINES).then(|| format!("{label:>15} | … ({} lines)", lines.len())));
    }

    pub fn finish(self) -> Option<String> {
        self.0.map(|rows| rows.join("\n"))
    }
}

pub fn played(playback: &Playback, is_two_way: bool) -> String {
    let lines = |name: &str, stream: &str| match stream.trim_start_matches('\n').lines().count() {
        0 => None,
        1 => Some(format!("1 line on {name}")),
        count => Some(format!("{count} lines on {name}")),
    };
    let printed: Vec<_> =
        [lines("stdout", &playback.stdout), lines("stderr", &playback.stderr)].into_iter().flatten().collect();
    let printed = if printed.is_empty() { "nothing".into() } else { printed.join(" and ") };
    let exit_code = playback.exit_code;
    match playback.conduct {
        Conduct::ExitsUnread => format!("printed {printed}, and exited {exit_code} with stdin unread"),
        Conduct::Hangs { .. } if is_two_way => "began the turn, and hung".into(),
        Conduct::Hangs { .. } => format!("printed {printed}, and hung"),
        Conduct::Killed | Conduct::DiesAsked => format!("printed {printed}, and died of SIGKILL"),
        _ if is_two_way => format!("printed {printed}"),
        _ => format!("printed {printed}, and exited {exit_code}"),
    }
}
