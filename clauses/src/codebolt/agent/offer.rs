//! The tools that an agent offers the model. With none, the model calls none.

use serde_json::Value;

use super::protocol;
use super::turn::{Request, Turn};
use crate::codebolt::items_of;
use crate::core::Findings;

pub fn tools<'a>(inference: &Request<'a>) -> &'a Value {
    &protocol::prompt_of(inference.sent.frame())["tools"]
}

/// Whether something else stands in place of the array. Nothing at all may be spelled in many ways.
pub fn is_malformed(tools: &Value) -> bool {
    tools.as_object().is_some_and(|members| !members.is_empty()) || tools.as_str().is_some_and(|text| !text.is_empty())
}

/// Says why a clause on tool calls has nothing to judge, if that is the agent's doing.
pub fn excuse(turn: &Turn, findings: &mut Findings) {
    let offers: Vec<_> = turn.inferences().map(tools).collect();
    let mut offered = offers.iter().flat_map(|tools| items_of(tools));
    if offers.is_empty() || offered.clone().any(|tool| tool["function"]["name"].is_string()) {
        return;
    }
    let lists = |request: &Request| protocol::verb(request.sent.frame()) == "listToolsFromToolBoxes";
    findings.excuse(if offers.iter().any(|tools| is_malformed(tools)) {
        "the agent's `tools` is no array, so the model can call none"
    } else if offered.next().is_some() {
        "no tool that the agent offers has a `function.name`, so the model can call none"
    } else if turn.requests.iter().any(lists) {
        "the agent lists tools, but offers the model none in `message.prompt.tools`"
    } else {
        "the agent offers the model no tool in `message.prompt.tools`"
    });
}
