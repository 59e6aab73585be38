//! Drives opencode through `opencode run --format json`.
//!
//! opencode sleeps through a 429's `retry-after` in silence, even for hours, so a host needs a timeout.
#![no_std]

extern crate alloc;

mod limits;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use clausal_kit::json::{self, Value, json};
use clausal_kit::{
    AuthStatus, Capabilities, Host, Invocation, Manifest, Provider, Request, SessionIdSource, TextRateLimit,
    ThreadTools, Turn, Usage,
};

/// A step's `input` leaves the cache out.
const INPUT_TOKENS: &[&str] = &["/tokens/input", "/tokens/cache/read", "/tokens/cache/write"];
/// An agent of our own: `plan` writes through its shell, and the person's settings can reopen any built-in one.
const READER: &str = "host-read-only";

pub static PROVIDER: Opencode = Opencode;

pub struct Opencode;

impl Provider for Opencode {
    fn manifest(&self) -> Manifest {
        let capabilities = Capabilities {
            auth_status: true,
            concurrent_calls_same_workspace: true,
            context_per_inference: true,
            inference_count: true,
            live_events: true,
            read_only_execution: true,
            sandbox_writable_roots: true,
            session_fork: true,
            session_id_source: SessionIdSource::FromStream,
            structural_rate_limit: true,
            text_rate_limit: TextRateLimit::Verified,
            thread_tools: ThreadTools::ConfigOverride,
            token_reporting: true,
            usd_reporting: true,
            ..Capabilities::NONE
        };
        Manifest::new("opencode", "opencode", capabilities)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        let mut turn = Turn::from(host.run_emitting(&invocation(host, request)));
        let events: Vec<Value> = json::events(&turn.stdout).collect();
        let last = json::last(&events, &["step_start", "text", "tool_use", "step_finish", "error", "retry"]);

        turn.session_id = json::text(&last["sessionID"]);
        // There is no closing event, and the process may end before it prints that the last step has finished.
        // A turn whose tool call was refused exits 0, with the reason `tool-calls`.
        turn.ok &= last["part"]["reason"] == "stop" || (last["type"] == "text" && last["part"]["synthetic"] != true);
        if turn.ok {
            turn.reply = reply(&events);
        }
        turn.rate_limit = limits::rate_limit(host, &events);
        add_up_steps(&mut turn, &events);
        turn
    }

    /// Whether it lists a stored credential, or a key in the environment.
    fn auth_status(&self, host: &Host) -> AuthStatus {
        let Ok(output) = host.run(&host.invocation(["auth", "list"])) else { return AuthStatus::UNKNOWN };
        let totals = output.stdout.lines().filter_map(|line| line.split_once('└')?.1.split(' ').find_map(count));
        totals.max().map_or(AuthStatus::UNKNOWN, |most| AuthStatus::known(most > 0))
    }
}

fn count(word: &str) -> Option<u64> {
    word.parse().ok()
}

fn invocation(host: &Host, request: &Request) -> Invocation {
    let mut invocation = host
        .invocation(["run", "--format", "json"])
        // It works in the folder that `PWD` names, which may still be the host's own.
        .env("PWD", ".")
        .option("--model", host.model())
        .option("--variant", host.effort())
        .option("--session", request.session_id.as_deref())
        .flag("--fork", request.fork && request.session_id.is_some())
        .option("--agent", request.read_only.then_some(READER));
    // opencode merges this into the person's own configuration.
    let mut config = Value::Null;
    if let Some(server) = host.mcp() {
        let command: Vec<&String> = [&server.command].into_iter().chain(&server.args).collect();
        config["mcp"] = json!({&server.name: {"type": "local", "command": command}});
        // The person's settings may ask before every tool.
        config["permission"] = json!({format!("{}_*", server.name): "allow"});
    }
    for root in &request.writable_roots {
        config["permission"]["external_directory"][format!("{}/*", root.trim_end_matches('/'))] = json!("allow");
    }
    if request.read_only {
        // `task` starts another agent, which may write. So may the tools of the person's servers, named `server_tool`.
        let mut permission = json!({"*_*": "deny", "edit": "deny", "bash": "deny", "task": "deny"});
        if let Some(server) = host.mcp() {
            permission[format!("{}_*", server.name)] = json!("allow");
        }
        config["agent"] = json!({READER: {"mode": "primary", "permission": permission}});
    }
    if !config.is_null() {
        invocation = invocation.env("OPENCODE_CONFIG_CONTENT", config.to_string());
    }
    // A prompt in an argument reaches the model wrapped in quotes.
    invocation.stdin(&request.prompt)
}

/// The text of the last step, or of an answer after which opencode summarised the history and prompted itself.
fn reply(events: &[Value]) -> Option<String> {
    let steps: Vec<&[Value]> = events.split(|event| event["type"] == "step_start").collect();
    let is_summary = |step: &[Value]| step.iter().any(|event| event["part"]["metadata"]["compaction_continue"] == true);
    let is_answer =
        |step: &[Value]| json::last(step, &["step_finish"])["part"]["reason"] == "stop" && !is_summary(step);
    let before_a_summary = steps.windows(2).find(|pair| is_answer(pair[0]) && is_summary(pair[1]));
    let step = before_a_summary.map(|pair| pair[0]).or(steps.last().copied())?;
    Some(
        step.iter()
            .filter(|event| event["type"] == "text")
            .filter_map(|event| event["part"]["text"].as_str())
            .collect(),
    )
}

fn add_up_steps(turn: &mut Turn, events: &[Value]) {
    let steps: Vec<&Value> =
        events.iter().filter(|event| event["type"] == "step_finish").map(|event| &event["part"]).collect();
    let is_finished = json::last(events, &["step_finish", "text", "tool_use"])["type"] == "step_finish";
    let Some(&last) = steps.last().filter(|_| is_finished) else { return };
    turn.context_tokens = Some(json::total([last], INPUT_TOKENS));
    // The steps of a sub-agent are printed nowhere.
    if events.iter().any(|event| event["part"]["tool"] == "task") {
        return;
    }
    let total = |pointers| json::total(steps.iter().copied(), pointers);
    turn.usage = Some(Usage {
        input_tokens: total(INPUT_TOKENS),
        cached_input_tokens: total(&["/tokens/cache/read"]),
        output_tokens: total(&["/tokens/output", "/tokens/reasoning"]),
        cumulative: false,
    });
    turn.cost_usd = steps.iter().map(|step| step["cost"].as_f64()).sum();
    turn.inferences = Some(steps.len() as u64);
}
