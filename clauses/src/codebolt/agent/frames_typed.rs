//! Every frame is a JSON object with a `type`.

use super::protocol;
use crate::codebolt::{Breakdown, Clause, Event, Kind, Run};
use crate::core::{Code, Findings, Rule, Waivable};

const UNTYPED: Code = Code::new(
    "frames-typed/untyped",
    "Send each message as one text frame that holds a JSON object with a `type`. Write logs to stderr.",
);
const WRONG_TYPE: Code = Code::new(
    "frames-typed/wrong-type",
    "Name the request in `action`. Its `type` is `codebolttools` for a tool, and `fsEvent` for a file.",
);
const FLOOD: Code = Code::new("frames-typed/flood", "Look for a loop that sends without waiting for a reply.");

const RULE: Rule = Rule {
    id: "frames-typed",
    summary: "Every frame is a JSON object with a `type`",
    rule: "In every scenario, each frame from the agent is text that holds one JSON object whose `type` is a \
           string. A request for a tool or a file has its name in `action`, and not in `type`. \
           A run may have 10,000 frames and 64 MiB.",
    why: "The server parses each frame and routes it by `type`. Anything else is dropped, or ends the \
          connection.",
    codes: &[UNTYPED, WRONG_TYPE, FLOOD],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| runs.iter().for_each(|run| judge(run, findings)))
    .or_skip("it takes a frame from the agent");

fn judge(run: &Run, findings: &mut Findings) {
    for entry in &run.entries {
        let (code, breakdown) = match entry.kind {
            Kind::FromSubject if entry.frame_type().is_empty() => (UNTYPED, Breakdown::Untyped),
            Kind::Event(Event::Flood) => (FLOOD, Breakdown::Flooded),
            Kind::FromSubject => {
                findings.exercise();
                if let Some(proper) = protocol::proper_type(entry.frame()) {
                    let name = entry.frame_type();
                    let finding = WRONG_TYPE.finding(format!("the application knows no frame of the type `{name}`"));
                    let expected = format!(r#"{{"type":"{proper}","action":"{name}"}}"#);
                    findings.fail(run.locate(finding, entry).compared(expected, format!(r#"{{"type":"{name}"}}"#)));
                }
                continue;
            }
            _ => continue,
        };
        let finding = code.finding(format!("the agent {}", run.describe(entry, breakdown)));
        return findings.fail(run.locate_with_output(finding, entry));
    }
}
