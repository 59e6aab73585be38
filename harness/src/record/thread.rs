//! The thread's MCP server. Its one tool adds a line to `thread.jsonl`.

use std::fs::OpenOptions;
use std::io;
use std::path::{Path, PathBuf};

use clausal_kit::McpServer;
use jiff::Timestamp;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{cli_run, confine};
pub use crate::registry::record_config::{THREAD_SERVER as SERVER, THREAD_TOOL as TOOL};

pub const FILE: &str = "thread.jsonl";
/// The hidden command that serves it.
pub const COMMAND: &str = "thread-server";
pub const DESCRIPTION: &str = "mcp.json";
pub const MESSAGE: &str = "hello from the agent";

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

/// Serves on stdio until the CLI closes it.
pub fn serve(file: PathBuf, author: String) -> io::Result<()> {
    let server = Server { file, author };
    server.open()?;
    super::model::runtime()?.block_on(async {
        let running = server.serve(rmcp::transport::stdio()).await.map_err(io::Error::other)?;
        running.waiting().await.map(drop).map_err(io::Error::other)
    })
}

struct Server {
    file: PathBuf,
    author: String,
}

impl Server {
    fn open(&self) -> io::Result<std::fs::File> {
        OpenOptions::new().create(true).append(true).open(&self.file)
    }

    fn post(&self, text: &str) -> io::Result<()> {
        let post = Post { at: cli_run::now(), author: self.author.clone(), text: text.into() };
        jsonl::write(self.open()?, &post).map_err(io::Error::other)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
        let tool = Tool::new(TOOL, "Posts a message on the thread.", rmcp::model::object(schema));
        Ok(ListToolsResult::with_all_items(vec![tool]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let text = request.arguments.as_ref().and_then(|arguments| arguments.get("text")).and_then(Value::as_str);
        let Some(text) = text.filter(|_| request.name == TOOL) else {
            return Err(ErrorData::invalid_params(format!("the only tool is `{TOOL}`, and it takes `text`"), None));
        };
        self.post(text).map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(CallToolResult::success(vec![ContentBlock::text("Posted.")]).into())
    }
}
