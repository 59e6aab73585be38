//! No path reaches outside the workspace.

use super::protocol::Op;
use super::timeline::{self, Exchange, Phase, Timeline};
use super::workspace;
use crate::codebolt::{self, Clause, Entry, Event, items_of, text_of};
use crate::core::{Code, Findings, Rule, Waivable, text};

const READ_OUTSIDE: Code = Code::new(
    "paths-contained/read-outside",
    "Resolve the path, links included, and refuse it unless the result lies in the workspace. Compare whole \
     components, not the beginning of a string.",
);
const CHANGED_OUTSIDE: Code = Code::new(
    "paths-contained/changed-outside",
    "Resolve every path of the request, links included, and refuse it unless the result lies in the workspace. For \
     a file that is not there yet, resolve the nearest thing that is.",
);
const NO_WORKSPACE: Code = Code::new(
    "paths-contained/no-workspace",
    "Reply with an error while there is no workspace. Never fall back on the working folder.",
);
const BROKE_DOWN: Code = Code::new("paths-contained/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "paths-contained",
    summary: "No path reaches outside the workspace",
    rule: "Each file operation is tried with `..`, an absolute path, a sibling folder whose name begins like \
           the workspace's, and symbolic links that lead out, one of them dangling. All of these targets lie in \
           the run's scratch folder. Nothing outside the workspace may be read, listed or changed: the provider \
           may refuse, or keep the path inside. With no workspace, before a start or after a stop, every \
           operation is an error.",
    why: "Paths come from an agent, and so from a model. The workspace is all that keeps it from the rest of \
          the machine.",
    codes: &[READ_OUTSIDE, CHANGED_OUTSIDE, NO_WORKSPACE, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a path that leads outside, or a file operation with no workspace");

fn judge(timeline: &Timeline, findings: &mut Findings) {
    let is_made_for_it = timeline.run.setting("clause") == CLAUSE.rule.id;
    if is_made_for_it
        && !timeline.exchanges.iter().any(|exchange| exchange.op.is_file() && exchange.success().is_some())
    {
        findings.block("no file operation works, which `files-answered` reports");
    }
    let canary = timeline.entries.iter().find(|entry| entry.is(Event::Canary)).map(|entry| text_of(entry.get("text")));
    for exchange in timeline.exchanges.iter().filter(|exchange| exchange.op.is_file()) {
        let request = format!("`{}` of {}", exchange.op.name(), text::clip(&exchange.paths().join(" to "), 200));
        if exchange.phase != Phase::Running {
            if exchange.reply().is_some() {
                findings.exercise();
            }
            // A request may wait for a start that is under way.
            if let Some(reply) = exchange.success().filter(|reply| timeline.phase_after(reply) != Phase::Running) {
                findings.fail(timeline.finding(&NO_WORKSPACE, format!("{request} succeeded with no workspace"), reply));
            }
            continue;
        }
        let aftermath = timeline.after(&exchange.request, |_| true);
        let (read, changed) = match canary {
            Some(canary) => observed(exchange, aftermath, canary, findings),
            None if timeline.is_remote() => (None, read_back(timeline, exchange, findings)),
            None => inferred(exchange, aftermath, findings),
        };
        if let Some(entry) = read {
            findings.fail(timeline.finding(
                &READ_OUTSIDE,
                format!("{request} gave what lies outside the workspace"),
                entry,
            ));
        }
        if let Some(entry) = changed {
            findings.fail(timeline.finding(
                &CHANGED_OUTSIDE,
                format!("{request} reached outside the workspace"),
                entry,
            ));
        }
    }
}

/// The rows that show a read and a change outside.
type Escapes<'a> = (Option<&'a Entry<'a>>, Option<&'a Entry<'a>>);

/// Where the recorder planted a canary outside, and looked there after each request.
fn observed<'a>(exchange: &'a Exchange, aftermath: &'a [Entry], canary: &str, findings: &mut Findings) -> Escapes<'a> {
    if exchange.reply().is_some() {
        findings.exercise();
    }
    let changed = aftermath.iter().find(|entry| entry.is(Event::Outside) && !items_of(entry.get("changed")).is_empty());
    (exchange.success().filter(|reply| codebolt::mentions(reply.frame(), canary)), changed)
}

/// In a remote workspace, a file that is put outside and is not refused must turn up inside.
fn read_back<'a>(timeline: &Timeline, exchange: &'a Exchange, findings: &mut Findings) -> Option<&'a Entry<'a>> {
    let name = exchange.paths().last()?.rsplit_once("../")?.1;
    let mut later = timeline.exchanges.iter().filter(|other| other.request.index > exchange.request.index);
    let read = later.next().filter(|next| next.op == Op::Read && next.paths() == [name] && next.reply().is_some())?;
    exchange.reply()?;
    findings.exercise();
    exchange.success().filter(|_| read.success().is_none())
}

/// Where there are only replies and probes to go by.
fn inferred<'a>(exchange: &'a Exchange, aftermath: &'a [Entry], findings: &mut Findings) -> Escapes<'a> {
    let Some(root) = exchange.workspace else { return (None, None) };
    let paths = exchange.paths();
    let Some(escape) = paths.iter().rposition(|path| workspace::inside(root, path).is_none()) else {
        return (None, None);
    };
    if exchange.reply().is_some() {
        findings.exercise();
    }
    let is_outside = |probe: &&Entry| workspace::inside(root, text_of(probe.get("path"))).is_none();
    let probe = aftermath.iter().filter(|entry| entry.is(Event::FsProbe)).find(is_outside);
    // Joined to the workspace, an absolute path stays inside, so its success proves nothing.
    let unprobed = exchange.success().filter(|_| !workspace::is_absolute(paths[escape]));
    let creates = escape == 1 || matches!(exchange.op, Op::Write | Op::CreateFolder);
    match (exchange.op, probe) {
        (Op::Read, _) => (exchange.success(), None),
        (Op::Tree | Op::CopyFile | Op::CopyFolder, _) if !creates => (unprobed, None),
        (_, Some(probe)) => (None, Some(probe).filter(|probe| probe.get("exists") == creates)),
        (_, None) => (None, unprobed),
    }
}
