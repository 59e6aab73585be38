//! A host for a provider's own tests: it answers with a capture, and records the invocation.
//!
//! ```
//! # use clausal_kit::{Capabilities, Host, Manifest, Provider, Turn};
//! # struct Acme;
//! # impl Provider for Acme {
//! #     fn manifest(&self) -> Manifest { Manifest::new("acme", "acme", Capabilities::NONE) }
//! #     fn execute(&self, host: &Host, _: &Request) -> Turn {
//! #         Turn::from(host.run(&host.invocation(["run"]).option("--model", host.model())))
//! #     }
//! # }
//! # static PROVIDER: Acme = Acme;
//! use clausal_kit::{Request, testing::TestHost};
//!
//! let host = TestHost::output("", "no such model", 1).model("big");
//! let turn = host.execute(&PROVIDER, &Request::new("hello"));
//! assert!(!turn.ok);
//! assert_eq!(host.invocation().args, ["run", "--model", "big"]);
//! ```

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::RefCell;

use serde::Deserialize;
use serde_json::Value;

use crate::protocol::Seeded;
use crate::{
    AuthStatus, Context, Host, Invocation, McpServer, Output, Provider, Request, RunError, Runner, Timestamp, Turn,
    json,
};

/// `clausal verify` sets it in one run of the tests, which must then fail.
#[doc(hidden)]
pub const SPOIL_VARIABLE: &str = "CLAUSAL_SPOIL_RESULTS";

/// Answers every start of the CLI in one way.
pub struct TestHost {
    context: Context,
    meta: Value,
    answer: Result<Output, RunError>,
    invocations: RefCell<Vec<Invocation>>,
    events: RefCell<Vec<Value>>,
    ids: RefCell<Seeded>,
}

impl TestHost {
    /// Replays `captures/<name>` of the crate under test, at the capture's time and in its zone.
    ///
    /// # Panics
    /// If that capture cannot be read.
    #[track_caller]
    pub fn replaying(name: &str) -> Self {
        let read = |suffix: &str| {
            let bytes = std::fs::read(format!("captures/{name}.{suffix}")).ok()?;
            Some(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n"))
        };
        let Some(meta) = read("meta.json").as_deref().and_then(json::event) else {
            panic!("captures/{name}.meta.json is missing or is no JSON object");
        };
        let Some(stdout) = read("stdout.jsonl").or_else(|| read("stdout.txt")) else {
            panic!("captures/{name}.stdout.jsonl is missing");
        };
        let Some(exit_code) = meta["exitCode"].as_f64().map(|code| code as i64 as i32) else {
            panic!("captures/{name}.meta.json has no exitCode");
        };
        let now = meta["capturedAt"].as_str().and_then(|time| time.parse().ok()).unwrap_or_default();
        let host = Self::output(&stdout, &read("stderr.txt").unwrap_or_default(), exit_code)
            .at(now, meta["timeZone"].as_str().unwrap_or("UTC"));
        Self { meta, ..host }
    }

    /// Answers with these events on stdout, one a line.
    pub fn printing(events: &[Value], exit_code: i32) -> Self {
        Self::output(&events.iter().map(|event| format!("{event}\n")).collect::<String>(), "", exit_code)
    }

    /// Answers with this output.
    pub fn output(stdout: &str, stderr: &str, exit_code: i32) -> Self {
        Self::answering(Ok(Output { stdout: stdout.into(), stderr: stderr.into(), exit_code }))
    }

    /// Answers as when the CLI is missing or killed.
    pub fn failing(message: &str) -> Self {
        Self::answering(Err(RunError::new(message)))
    }

    fn answering(answer: Result<Output, RunError>) -> Self {
        Self {
            context: Context::default(),
            meta: Value::Null,
            answer,
            invocations: RefCell::default(),
            events: RefCell::default(),
            ids: RefCell::new(Seeded(0)),
        }
    }

    /// Pins a model.
    #[must_use]
    pub fn model(mut self, model: &str) -> Self {
        self.context.pin.get_or_insert_default().model = Some(model.into());
        self
    }

    /// Pins an effort.
    #[must_use]
    pub fn effort(mut self, effort: &str) -> Self {
        self.context.pin.get_or_insert_default().effort = Some(effort.into());
        self
    }

    /// Offers an MCP server.
    #[must_use]
    pub fn mcp(mut self, server: McpServer) -> Self {
        self.context.mcp = Some(server);
        self
    }

    /// Sets the platform: `linux`, `darwin` or `win32`.
    #[must_use]
    pub fn platform(mut self, platform: &str) -> Self {
        self.context.platform = platform.into();
        self
    }

    /// Sets the clock and the zone.
    #[must_use]
    pub fn at(mut self, now: Timestamp, time_zone: &str) -> Self {
        self.context.now = now.as_millisecond();
        self.context.time_zone = time_zone.into();
        self
    }

    /// Calls [`Provider::execute`].
    pub fn execute(&self, provider: &dyn Provider, request: &Request) -> Turn {
        let turn = provider.execute(&Host::new(&self.context_for(provider), self), request);
        if std::env::var_os(SPOIL_VARIABLE).is_none() {
            return turn;
        }
        let text = || Some("spoiled".into());
        Turn {
            ok: !turn.ok,
            exit_code: turn.exit_code.wrapping_add(1),
            session_id: text(),
            rate_limit: turn.rate_limit.xor(Some(Default::default())),
            reply: text(),
            model: text(),
            usage: turn.usage.xor(Some(Default::default())),
            compacted: !turn.compacted,
            ..Turn::default()
        }
    }

    /// Calls [`Provider::is_available`].
    pub fn is_available(&self, provider: &dyn Provider) -> bool {
        provider.is_available(&Host::new(&self.context_for(provider), self))
    }

    /// Calls [`Provider::auth_status`].
    pub fn auth_status(&self, provider: &dyn Provider) -> AuthStatus {
        provider.auth_status(&Host::new(&self.context_for(provider), self))
    }

    /// The `meta.json` of the capture that is replayed, or null.
    pub fn meta(&self) -> &Value {
        &self.meta
    }

    /// The request that the capture was recorded with, as far as its `meta.json` says.
    pub fn recorded_request(&self) -> Request {
        let request = Request::deserialize(&self.meta["request"]).unwrap_or_default();
        Request { session_id: json::text(&self.meta["sessionId"]).or(request.session_id), ..request }
    }

    /// The provider's last invocation.
    ///
    /// # Panics
    /// If it made none.
    #[track_caller]
    pub fn invocation(&self) -> Invocation {
        self.invocations.borrow().last().cloned().expect("the provider never started its CLI")
    }

    /// The events that the provider emitted.
    pub fn events(&self) -> Vec<Value> {
        self.events.borrow().clone()
    }

    fn context_for(&self, provider: &dyn Provider) -> Context {
        Context { binary: provider.manifest().binary.into(), ..self.context.clone() }
    }
}

impl Runner for TestHost {
    fn run(&self, invocation: &Invocation, on_line: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError> {
        self.invocations.borrow_mut().push(invocation.clone());
        if let (Some(on_line), Ok(output)) = (on_line, &self.answer) {
            output.stdout.lines().for_each(on_line);
        }
        self.answer.clone()
    }

    fn emit(&self, event: Value) {
        self.events.borrow_mut().push(event);
    }

    fn new_id(&self) -> String {
        self.ids.borrow_mut().uuid()
    }
}
