//! The thread's MCP server. Its one tool adds a line to `thread.jsonl`.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use clausal_kit::McpServer;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{cli_run, confine};
pub use crate::registry::record_config::{THREAD_SERVER as SERVER, THREAD_TOOL as TOOL};

pub const FILE: &str = "thread.jsonl";
/// The hidden command that serves it.
pub const COMMAND: &str = "thread-server";
pub const DESCRIPTION: &str = "mcp.json";
pub const MESSAGE: &str = "hello from the agent";
/// Of MCP, the newest first.
const REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Post {
    pub at: Timestamp,
    pub author: String,
    pub text: String,
}

pub fn prompt() -> String {
    format!(
        "Call the `{TOOL}` tool of the MCP server `{SERVER}` with the text \"{MESSAGE}\", \
         then reply with the single word: done"
    )
}

/// `None` if the server never started, as it makes the file at once.
pub fn read(file: &Path) -> Option<Vec<Post>> {
    let text = confine::read_left_file(file)?;
    let mut rest = text.as_bytes();
    Some(std::iter::from_fn(|| jsonl::read(&mut rest).ok()).collect())
}

pub fn lines(posts: &[Post]) -> String {
    posts.iter().map(|post| format!("{}\n", json!(post))).collect()
}

/// The server as a provider is told of it, and the text of the file that describes it.
pub fn describe(clausal: &Path, folder: &Path, author: &str) -> (McpServer, String) {
    let path = |file| folder.join(file).to_string_lossy().into_owned();
    let server = McpServer {
        name: SERVER.into(),
        command: clausal.to_string_lossy().into(),
        args: vec![COMMAND.into(), path(FILE), author.into()],
        file: Some(path(DESCRIPTION)),
    };
    let description = json!({"mcpServers": {SERVER: {"command": server.command, "args": server.args}}});
    (server, description.to_string())
}

/// What the server took, or why it took nothing.
pub fn require_a_post(file: &Path) -> Result<Vec<Post>, &'static str> {
    let posts =
        read(file).ok_or("the CLI never started the thread's MCP server: the provider must pass on `host.mcp`")?;
    let declined = "the thread's MCP server started but got no post. \
        A CLI declines a tool call that nobody approved: the provider must pre-approve the server's tools";
    if posts.is_empty() { Err(declined) } else { Ok(posts) }
}

/// Serves on stdio until the CLI closes it. It offers only what every revision of MCP with a handshake has.
pub fn serve(file: &Path, author: &str) -> io::Result<()> {
    let mut thread = OpenOptions::new().create(true).append(true).open(file)?;
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?).unwrap_or_default();
        let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else { continue };
        let params = &request["params"];
        let text = params["arguments"]["text"].as_str().filter(|_| params["name"] == TOOL);
        let (key, answer) = match (method, text) {
            ("initialize", _) => {
                let asked = REVISIONS.into_iter().find(|known| params["protocolVersion"] == *known);
                let server = json!({"name": SERVER, "version": env!("CARGO_PKG_VERSION")});
                (
                    "result",
                    json!({"protocolVersion": asked.unwrap_or(REVISIONS[0]), "capabilities": {"tools": {}}, "serverInfo": server}),
                )
            }
            ("ping", _) => ("result", json!({})),
            ("tools/list", _) => {
                let schema =
                    json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
                let tool =
                    json!({"name": TOOL, "description": "Posts a message on the thread.", "inputSchema": schema});
                ("result", json!({"tools": [tool]}))
            }
            ("tools/call", Some(text)) => {
                let post = Post { at: cli_run::now(), author: author.into(), text: text.into() };
                thread.write_all(lines(&[post]).as_bytes())?;
                ("result", json!({"content": [{"type": "text", "text": "Posted."}], "isError": false}))
            }
            ("tools/call", None) => {
                ("error", json!({"code": -32602, "message": format!("the only tool is `{TOOL}`, and it takes `text`")}))
            }
            _ => ("error", json!({"code": -32601, "message": "Method not found"})),
        };
        writeln!(io::stdout(), "{}", json!({"jsonrpc": "2.0", "id": id, key: answer}))?;
    }
    Ok(())
}
