//! A Codebolt agent. It asks one thing at a time, so a reply is known by its type.

use std::net::TcpStream;

use serde_json::{Value, json};
use tungstenite::WebSocket;
use tungstenite::stream::MaybeTlsStream;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct App(WebSocket<MaybeTlsStream<TcpStream>>);

/// Runs until the application closes its socket.
pub fn serve(port: &str, agent_id: &str) -> Result<()> {
    let id: String = form_urlencoded::byte_serialize(agent_id.as_bytes()).collect();
    let mut app = App(tungstenite::connect(format!("ws://localhost:{port}/codebolt?agentId={id}"))?.0);
    while let Ok(prompt) = app.wait_for("messageResponse") {
        let end = match answer(&mut app, &prompt["message"]["userMessage"]) {
            Ok(text) => json!({"type": "processStoped", "message": text}),
            Err(error) => json!({"type": "processStoped", "error": error.to_string()}),
        };
        app.send(end)?;
    }
    Ok(())
}

/// One turn: put your own loop here.
fn answer(app: &mut App, question: &Value) -> Result<Value> {
    app.send(json!({"type": "codebolttools", "action": "listToolsFromToolBoxes", "toolBoxes": ["codebolt"]}))?;
    let tools = app.wait_for("listToolsFromToolBoxesResponse")?["data"].take();
    let mut history = vec![json!({"role": "user", "content": question})];
    loop {
        let prompt = json!({"messages": history, "tools": tools.get("tools").unwrap_or(&tools), "full": true});
        app.send(json!({"type": "inference", "message": {"prompt": prompt}}))?;
        let reply = app.wait_for("llmResponse")?;
        let message = reply.pointer("/completion/choices/0/message").ok_or("the model gave no message")?;
        history.push(message.clone());
        match message["tool_calls"].as_array().map(Vec::as_slice) {
            None | Some([]) => return Ok(message["content"].clone()),
            Some(calls) => history.extend(calls.iter().map(|call| {
                let content = run(app, &call["function"]).unwrap_or_else(|error| format!("Error: {error}"));
                json!({"role": "tool", "tool_call_id": call["id"], "content": content})
            })),
        }
    }
}

fn run(app: &mut App, function: &Value) -> Result<String> {
    let params: Value = serde_json::from_str(function["arguments"].as_str().unwrap_or("{}"))?;
    let name = &function["name"];
    app.send(json!({"type": "codebolttools", "action": "executeTool", "toolName": name, "params": params}))?;
    let reply = app.wait_for("executeToolResponse")?;
    match (reply["success"] != false, reply["data"][0] == true, &reply["data"][1]) {
        (false, ..) => Err(reply["error"].to_string().into()),
        (_, true, reason) => Ok(format!("The user rejected this call: {reason}")),
        (.., Value::String(result)) => Ok(result.clone()),
        (.., result) => Ok(result.to_string()),
    }
}

impl App {
    fn send(&mut self, frame: Value) -> Result<()> {
        Ok(self.0.send(frame.to_string().into())?)
    }

    /// Passes over every other frame, malformed ones too.
    fn wait_for(&mut self, kind: &str) -> Result<Value> {
        loop {
            let message = self.0.read()?;
            if message.is_close() {
                return Err("the application closed the socket".into());
            }
            match serde_json::from_slice::<Value>(&message.into_data()) {
                Ok(frame) if frame["type"] == kind => return Ok(frame),
                _ => {}
            }
        }
    }
}
