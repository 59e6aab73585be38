//! Every frame is a JSON object with a `type`.

use crate::contract::Rule;
use crate::finding::Code;
use crate::wire::{Breakdown, Clause, Kind, Ruling, Run};

const UNTYPED: Code = Code::new(
    "frames-typed/untyped",
    "Send each message as one text frame that holds a JSON object with a `type`. Write logs to stderr.",
);
const FLOOD: Code = Code::new("frames-typed/flood", "Look for a loop that sends without waiting for a reply.");

pub static CLAUSE: Clause = Clause {
    rule: Rule {
        id: "frames-typed",
        summary: "Every frame is a JSON object with a `type`",
        rule: "In every scenario, each frame from the agent is text that holds one JSON object whose `type` is a \
               string. A run may have 10,000 frames and 64 MiB.",
        why: "The server parses each frame and routes it by `type`. Anything else is dropped, or ends the \
              connection.",
        codes: &[UNTYPED, FLOOD],
        waivable: true,
    },
    needs: "a frame from the agent",
    judge: |runs, ruling| runs.iter().for_each(|run| judge(run, ruling)),
};

fn judge(run: &Run, ruling: &mut Ruling) {
    for entry in &run.entries {
        let (code, breakdown) = match entry.kind {
            Kind::FromSubject if entry.frame_type().is_empty() => (UNTYPED, Breakdown::Untyped),
            Kind::Event("flood") => (FLOOD, Breakdown::Flooded),
            Kind::FromSubject => {
                ruling.exercise();
                continue;
            }
            _ => continue,
        };
        let finding = code.finding(format!("the agent {}", run.describe(entry, breakdown)));
        return ruling.fail(run.locate_with_output(finding, entry));
    }
}
