//! What calls a CLI for the catalog, in a provider's place. All that it knows comes from `cli.toml`.

use std::sync::Arc;

use clausal_clauses::agent_cli::Manifest;
use clausal_clauses::agent_cli::subject::{CallResult, Cli as Runner, Crash, Subject};
use clausal_clauses::formats::capture::dialogue::Protocol;
use clausal_clauses::formats::catalog::Cli;
use clausal_kit::Invocation;
use clausal_kit::protocol::{Call, Method};
use regex::Regex;
use serde_json::{Value, json};

use crate::registry::record_config::template::{self, Values};

/// The keys of `[call]` that a scenario needs, and the claim that calls for that scenario.
const CLAIMS: [(&str, &str); 7] = [
    ("readOnly", "readOnlyExecution"),
    ("budgetUsd", "perCallBudget"),
    ("autocompactTokens", "autocompactWindow"),
    ("instructions", "standingInstructions"),
    ("writableRoots", "sandboxWritableRoots"),
    ("fork", "sessionFork"),
    ("compact", "manualCompaction"),
];

#[derive(Clone)]
pub struct Caller {
    pub cli: Arc<Cli>,
    /// What a turn's arguments begin with.
    pub args: Vec<String>,
    pub session: Option<Regex>,
    /// Of a two-way mode, with the requests that it records beside a turn.
    pub protocol: Option<(Protocol, Vec<(String, Value)>)>,
}

impl Caller {
    pub fn manifest(&self) -> Manifest {
        let has = |key: &str| self.cli.call.contains_key(key);
        let word = |holds: bool, word: &'static str| if holds { word } else { "none" };
        let mut capabilities = json!({
            "sessionIdSource": word(has("resume") && (self.session.is_some() || self.protocol.is_some()), "from-stream"),
            "threadTools": word(has("mcp"), "config-override"),
            "authStatus": self.cli.auth.is_some(),
            "concurrentCallsSameWorkspace": true,
        });
        CLAIMS.iter().for_each(|(key, claim)| capabilities[claim] = has(key).into());
        Manifest(json!({"binary": self.cli.name, "capabilities": capabilities}))
    }

    /// In a dialogue, only claude's session is an argument.
    pub fn opening(&self, call: &Call, protocol: Protocol) -> Invocation {
        let usual = Invocation { stdin: None, ..self.invocation(call) };
        if protocol == Protocol::Control { usual } else { Invocation { args: self.args.clone(), ..usual } }
    }

    fn invocation(&self, Call { host, request, .. }: &Call) -> Invocation {
        let value = |value: Value| -> Values {
            vec![("value", value.as_str().map_or_else(|| value.to_string(), String::from)), ("json", value.to_string())]
        };
        let server = host.mcp.as_ref().map(|server| {
            let line: Vec<_> = [&server.command].into_iter().chain(&server.args).collect();
            let parts =
                [("command", json!(server.command)), ("args", json!(server.args)), ("command_line", json!(line))];
            parts
                .map(|(name, json)| (name, json.to_string()))
                .into_iter()
                .chain([("server", server.name.clone())])
                .collect()
        });
        let pin = host.pin.clone().unwrap_or_default();
        let options = [
            ("model", json!(pin.model)),
            ("effort", json!(pin.effort)),
            ("readOnly", json!(request.read_only.then_some(true))),
            ("budgetUsd", json!(request.budget_usd)),
            ("autocompactTokens", json!(request.autocompact_tokens)),
            ("instructions", json!(request.instructions)),
            ("writableRoots", json!(request.writable_roots.first())),
            (if request.fork { "fork" } else { "resume" }, json!(request.session_id)),
            (if request.compact { "compact" } else { "prompt" }, json!(request.prompt)),
        ];
        let options = options.into_iter().filter(|(_, given)| !given.is_null()).map(|(key, given)| (key, value(given)));
        let mut invocation =
            Invocation { binary: host.binary.clone(), args: self.args.clone(), ..Invocation::default() };
        for (key, values) in server.map(|values| ("mcp", values)).into_iter().chain(options) {
            let Some(addition) = self.cli.call.get(key) else { continue };
            let fill = |text: &String| template::fill(text, &values, None);
            invocation.args.extend(addition.args.iter().map(fill));
            invocation.env.extend(addition.env.iter().map(|(name, text)| (name.clone(), fill(text))));
            invocation.stdin = addition.stdin.as_ref().map(fill).or(invocation.stdin);
        }
        invocation
    }
}

impl Subject for Caller {
    fn call(&mut self, call: &Call, runner: &dyn Runner) -> Result<CallResult, Crash> {
        let invocation = match (call.method, &self.cli.auth) {
            (Method::AuthStatus, Some(args)) => {
                Invocation { binary: call.host.binary.clone(), ..Invocation::default() }.args(args)
            }
            _ => self.invocation(call),
        };
        let output = runner.run(invocation, None).unwrap_or_default();
        let id_in = |stream: &str| Some(self.session.as_ref()?.captures(stream)?.get(1)?.as_str().to_owned());
        Ok(CallResult { json: json!({"sessionId": id_in(&output.stdout).or_else(|| id_in(&output.stderr))}) })
    }
}
