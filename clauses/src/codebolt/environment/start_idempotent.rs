//! A second start succeeds, and opens no second link.

use super::protocol::Op;
use super::timeline::{self, Exchange, Phase, Timeline};
use crate::codebolt::{Clause, Entry, Event};
use crate::core::{Code, Findings, Rule, Waivable};

const FAILED: Code = Code::new(
    "start-idempotent/failed",
    "If this environment is already running, reply with the first start's result.",
);
const SECOND_LINK: Code =
    Code::new("start-idempotent/second-link", "Keep the link that is open: return before you dial.");
const WORKSPACE_LOST: Code = Code::new(
    "start-idempotent/workspace-lost",
    "Leave the running environment's workspace as it is, and name it again.",
);
const BROKE_DOWN: Code = Code::new("start-idempotent/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "start-idempotent",
    summary: "A second start succeeds, and opens no second link",
    rule: "`providerStart` is sent again for an environment that is running. It succeeds, names the same \
           workspace, keeps what was written there, and does not dial the agent server again.",
    why: "A second link delivers every frame twice and outlives the stop, and a fresh workspace loses the \
          agent's work.",
    codes: &[FAILED, SECOND_LINK, WORKSPACE_LOST, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a second start with no stop before it");

fn judge(timeline: &Timeline, findings: &mut Findings) {
    let name = |start: &Exchange| start.request.frame()["environmentName"].clone();
    let pairs = timeline.starts().zip(timeline.starts().skip(1));
    for (_, start) in pairs.filter(|(first, second)| second.phase == Phase::Running && name(first) == name(second)) {
        if let Some(failure) = timeline.failure(start) {
            findings.fail(timeline.failed(&FAILED, format!("the second `providerStart` {failure}"), start));
        }
        let aftermath = timeline.after(&start.request, |_| true);
        if let Some(dial) = aftermath.iter().find(|entry| timeline::is_dial(entry))
            && timeline.links_after(&start.request) > 0
        {
            findings.fail(timeline.finding(&SECOND_LINK, "the second start dialled the agent server again", dial));
        }
        let Some(reply) = start.success() else { continue };
        findings.exercise();
        if start.named_workspace() != start.workspace {
            let finding = timeline.finding(&WORKSPACE_LOST, "the second start names another workspace", reply);
            findings
                .fail(finding.compared(start.workspace.unwrap_or("none"), start.named_workspace().unwrap_or("none")));
        } else if let Some(probe) = aftermath
            .iter()
            .find(|entry| entry.is(Event::FsProbe) && entry.get("exists") == false)
            .or_else(|| lost_file(timeline, start))
        {
            findings.fail(timeline.finding(
                &WORKSPACE_LOST,
                "the second start removed what was in the workspace",
                probe,
            ));
        }
    }
}

/// The error for a read just after a start, of the file that was written just before it.
fn lost_file<'t, 'a>(timeline: &'t Timeline<'a>, start: &Exchange) -> Option<&'t Entry<'a>> {
    let around = timeline.exchanges.windows(3).find(|three| three[1].request.index == start.request.index)?;
    let (write, read) = (&around[0], &around[2]);
    let is_pair = (write.op, read.op) == (Op::Write, Op::Read) && write.paths() == read.paths();
    read.reply().filter(|_| is_pair && write.success().is_some() && read.success().is_none())
}
