//! It exits when the socket closes.

use crate::codebolt::{Clause, Event, Run};
use crate::core::{Code, Findings, Rule, Waivable};

const LINGERS: Code =
    Code::new("exits/lingers", "Exit when the socket closes or fails: clear your timers, and do not reconnect.");

const RULE: Rule = Rule {
    id: "exits",
    summary: "It exits when the socket closes",
    rule: "The host closes the socket after a turn, and drops it with no closing handshake while the agent \
           waits for the model. Each time the process ends, with any exit code.",
    why: "Nothing else tells an agent that the application is gone. One that stays holds its memory until the \
          machine restarts.",
    codes: &[LINGERS],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| runs.iter().for_each(|run| judge(run, findings)))
    .or_skip("it takes the host closing the socket");

/// A recorder that ends the process sooner has not waited for it.
const WAITED_MS: u64 = 1000;

fn judge(run: &Run, findings: &mut Findings) {
    let entries = run.until_terminated();
    let Some(close) = entries.iter().find(|entry| entry.is_host_leaving()) else { return };
    let later = &entries[close.index..];
    if later.iter().any(|entry| entry.is(Event::Exit)) {
        findings.exercise();
    } else if let Some(last) = later.last().filter(|last| last.ms_since(close) >= WAITED_MS) {
        let finding = LINGERS.finding("the agent still runs after its socket was closed");
        findings.fail(run.locate(finding, close).compared("an exit", format!("none for {} ms", last.ms_since(close))));
    }
}
