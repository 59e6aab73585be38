//! Drives Claude Code through `claude --print --output-format stream-json`.
#![no_std]

extern crate alloc;

mod limits;
mod output;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use clausal_kit::json::{self, Value, json};
use clausal_kit::{
    AuthStatus, Capabilities, Host, Invocation, Manifest, Provider, Request, SessionIdSource, TextRateLimit,
    ThreadTools, Turn,
};

/// Leaving tools out holds whatever the person's settings allow, which no permission mode but `plan` does.
/// And `plan` refuses the thread's tools too.
const READING_TOOLS: &str = "Read,Grep,Glob";

pub static PROVIDER: Claude = Claude;

pub struct Claude;

impl Provider for Claude {
    fn manifest(&self) -> Manifest {
        let capabilities = Capabilities {
            auth_status: true,
            autocompact_window: true,
            concurrent_calls_same_workspace: true,
            context_per_inference: true,
            inference_count: true,
            live_events: true,
            manual_compaction: true,
            per_call_budget: true,
            quota_reporting: true,
            read_only_execution: true,
            reports_model: true,
            sandbox_writable_roots: true,
            session_fork: true,
            session_id_source: SessionIdSource::FromStream,
            standing_instructions: true,
            structural_compaction: true,
            structural_rate_limit: true,
            text_rate_limit: TextRateLimit::Verified,
            thread_tools: ThreadTools::ConfigOverride,
            token_reporting: true,
            turn_verdict: true,
            usd_reporting: true,
        };
        Manifest::new("claude", "claude", capabilities)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        let mut turn = Turn::from(host.run_emitting(&invocation(host, request)));
        let events: Vec<Value> = json::events(&turn.stdout).collect();
        output::read(&mut turn, &events, request);
        turn.rate_limit = limits::rate_limit(host, &events);
        turn.quota = limits::quota(&events);
        if turn.rate_limit.is_some() {
            (turn.ok, turn.reply) = (false, None);
        }
        turn
    }

    fn auth_status(&self, host: &Host) -> AuthStatus {
        let status = host.run(&host.invocation(["auth", "status"])).ok().and_then(|output| json::event(&output.stdout));
        status.and_then(|status| status["loggedIn"].as_bool()).map_or(AuthStatus::UNKNOWN, AuthStatus::known)
    }
}

fn invocation(host: &Host, request: &Request) -> Invocation {
    let mut invocation = host
        .invocation(["--print", "--output-format", "stream-json", "--verbose"])
        .option("--model", host.model())
        .option("--effort", host.effort())
        .option("--resume", request.session_id.as_deref())
        .flag("--fork-session", request.fork && request.session_id.is_some())
        .option("--tools", request.read_only.then_some(READING_TOOLS))
        // The tools of the person's own servers may write.
        .flag("--strict-mcp-config", request.read_only)
        // This switches the agent's skills off too, so it goes only with a prompt that could pass for a command.
        .flag("--disable-slash-commands", request.prompt.trim_start().starts_with('/') && !request.compact)
        .option("--max-budget-usd", request.budget_usd.map(|dollars| dollars.to_string()))
        .option("--autocompact", request.autocompact_tokens.map(|tokens| tokens.to_string()));
    if request.prompt.contains('@') {
        invocation = invocation.env("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1");
    }
    for root in &request.writable_roots {
        // `--add-dir` alone lets the agent only read there.
        invocation = invocation.args(["--add-dir", root, "--allowedTools", &rule_for_edits(root)]);
    }
    if let Some(instructions) = &request.instructions {
        // With the snapshot, a resumed session keeps its first instructions and ignores these.
        invocation = invocation.args(["--append-system-prompt", instructions, "--system-prompt-snapshot", "off"]);
    }
    if let Some(server) = host.mcp() {
        let config = json!({"mcpServers": {&server.name: {"command": server.command, "args": server.args}}});
        invocation = invocation
            .args(["--mcp-config", &config.to_string()])
            .args(["--allowedTools", &format!("mcp__{}", server.name)]);
    }
    invocation.stdin(if request.compact { "/compact" } else { &request.prompt })
}

/// A rule names a path from the root with two slashes, and `C:\a` as `//c/a`.
fn rule_for_edits(folder: &str) -> String {
    match folder.split_once(":\\") {
        Some((drive, path)) => {
            format!("Edit(//{}/{}/**)", drive.to_lowercase(), path.replace('\\', "/").trim_end_matches('/'))
        }
        None => format!("Edit(/{}/**)", folder.trim_end_matches('/')),
    }
}
