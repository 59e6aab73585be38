//! A Codebolt agent that asks the model, runs its tool calls side by side, and gives its answer.

mod host;

use serde_json::{Value, json};

use crate::host::Host;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const INSTRUCTIONS: &str = "You are a coding assistant. Use the tools to look before you answer.";
const MOST_ROUNDS: usize = 25;

/// Serves turns until the application closes its socket.
pub fn run(port: u16, variable: impl Fn(&str) -> Option<String>) -> Result<()> {
    let identity = ["agentId", "parentId"].into_iter().filter_map(|name| Some((name, variable(name)?)));
    let mut host = Host::dial(port, &form_urlencoded::Serializer::new(String::new()).extend_pairs(identity).finish())?;
    while let Some(prompt) = host.next_prompt() {
        let end = match turn(&mut host, &prompt) {
            Ok(()) => json!({"type": "processStoped"}),
            Err(error) => json!({"type": "processStoped", "error": error.to_string()}),
        };
        host.send(end)?;
    }
    Ok(())
}

fn turn(host: &mut Host, prompt: &Value) -> Result<()> {
    let question = prompt["userMessage"].as_str().ok_or("the prompt has no text")?;
    let tools = list_tools(host)?;
    let mut messages =
        vec![json!({"role": "system", "content": INSTRUCTIONS}), json!({"role": "user", "content": question})];
    for _ in 0..MOST_ROUNDS {
        let said = infer(host, &messages, &tools)?;
        if let Some(text) = said["content"].as_str().filter(|text| !text.is_empty()) {
            host.send(json!({"type": "sendMessage", "message": text, "payload": {}}))?;
        }
        let Some(calls) = said["tool_calls"].as_array().filter(|calls| !calls.is_empty()) else { return Ok(()) };
        let answers = run_calls(host, calls)?;
        messages.push(said);
        messages.extend(answers);
    }
    Err(format!("the model gave no answer in {MOST_ROUNDS} rounds").into())
}

fn list_tools(host: &mut Host) -> Result<Value> {
    let request = json!({"type": "codebolttools", "action": "listToolsFromToolBoxes", "toolBoxes": ["codebolt"]});
    let listing = host.ask(request, "listToolsFromToolBoxesResponse")?["data"].take();
    Ok(listing.get("tools").unwrap_or(&listing).clone())
}

fn infer(host: &mut Host, messages: &[Value], tools: &Value) -> Result<Value> {
    let request =
        json!({"type": "inference", "message": {"prompt": {"messages": messages, "tools": tools, "full": true}}});
    let reply = host.ask(request, "llmResponse")?;
    match &reply["completion"]["choices"][0]["message"] {
        said if said.is_object() => Ok(said.clone()),
        _ => Err(reply["error"].as_str().unwrap_or("the model's reply has no message").into()),
    }
}

/// One `tool` message for each call.
fn run_calls(host: &mut Host, calls: &[Value]) -> Result<Vec<Value>> {
    let requests: Vec<_> = calls.iter().map(request_for).collect();
    let runnable = requests.iter().flatten().cloned().collect();
    let mut replies = host.ask_all(runnable, "executeToolResponse")?.into_iter();
    let answer = |(call, request): (&Value, serde_json::Result<Value>)| {
        let content = match request {
            Ok(_) => describe(&replies.next().unwrap_or_default()),
            Err(error) => format!("Error: the arguments are no JSON: {error}"),
        };
        json!({"role": "tool", "tool_call_id": call["id"], "content": content})
    };
    Ok(calls.iter().zip(requests).map(answer).collect())
}

fn request_for(call: &Value) -> serde_json::Result<Value> {
    let arguments = call["function"]["arguments"].as_str().filter(|text| !text.is_empty()).unwrap_or("{}");
    let params: Value = serde_json::from_str(arguments)?;
    Ok(
        json!({"type": "codebolttools", "action": "executeTool", "toolName": call["function"]["name"], "params": params}),
    )
}

/// A tool's reply, in words for the model.
fn describe(reply: &Value) -> String {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let [was_rejected, result] = [0, 1].map(|index| &reply["data"][index]);
    if reply["success"] == false {
        format!("Error: {}", text(reply.get("error").unwrap_or(result)))
    } else if was_rejected == true {
        format!("The user rejected this call: {}", text(result))
    } else {
        text(result)
    }
}
