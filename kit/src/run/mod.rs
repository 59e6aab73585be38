//! Drives the installed CLI through a provider, for a host in Rust. It needs the feature `run`.
//!
//! ```
//! # fn host(provider: &dyn clausal_kit::Provider) -> Result<(), clausal_kit::run::Error> {
//! use std::time::Duration;
//! use clausal_kit::Request;
//! use clausal_kit::run::{Cancel, Run};
//!
//! let cancel = Cancel::default(); // Call `cancel()` on a clone, from any thread.
//! let turn = Run::new(provider)
//!     .timeout(Duration::from_secs(600))
//!     .cancel_by(&cancel)
//!     .on_event(|event| println!("{event}"))
//!     .turn(&Request::new("Explain this folder"))?;
//! println!("{} {:?}", turn.ok, turn.reply);
//! # Ok(()) }
//! ```
//!
//! A turn that the CLI itself ends badly, as at a usage limit, is no [`Error`]: it is a [`Turn`] that is not `ok`.
//! The CLI runs with this program's rights and environment, and the provider runs inside this program.

mod child;
mod error;
#[doc(hidden)]
pub mod watch;

use std::boxed::Box;
use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::process::Command;
use std::string::String;
use std::time::{Duration, Instant};

use serde_json::Value;

use self::child::Group;
pub use self::error::Error;
pub use self::watch::Cancel;
use self::watch::{Bounds, Stop};
use crate::protocol::Seeded;
use crate::{Context, Host, Invocation, McpServer, Output, Pin, Provider, Request, RunError, Runner, Timestamp, Turn};

/// How much of each stream is kept before the CLI is stopped.
pub const MOST_BYTES: u64 = 256 << 20;

/// The settings with which a provider's CLI is run. One value serves any number of turns.
pub struct Run<'a> {
    provider: &'a dyn Provider,
    context: Context,
    program: PathBuf,
    dir: PathBuf,
    timeout: Duration,
    cancel: Cancel,
    on_event: RefCell<Box<dyn FnMut(Value) + 'a>>,
}

impl<'a> Run<'a> {
    /// Runs the CLI that is on `PATH`, in the current folder, with no time limit.
    pub fn new(provider: &'a dyn Provider) -> Self {
        let binary = provider.manifest().binary;
        Self {
            provider,
            context: this_machine(binary),
            program: binary.into(),
            dir: ".".into(),
            timeout: Duration::MAX,
            cancel: Cancel::default(),
            on_event: RefCell::new(Box::new(drop)),
        }
    }

    /// The CLI's path, where it is not on `PATH`. A mock's path works too.
    #[must_use]
    pub fn program(self, program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), ..self }
    }

    /// The folder that the agent works in.
    #[must_use]
    pub fn dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), ..self }
    }

    /// The model and the effort.
    #[must_use]
    pub fn pin(mut self, pin: Pin) -> Self {
        self.context.pin = Some(pin);
        self
    }

    /// An MCP server to add to the person's own.
    #[must_use]
    pub fn mcp(mut self, server: McpServer) -> Self {
        self.context.mcp = Some(server);
        self
    }

    /// Ends each turn with [`Error::TimedOut`] after this long.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Ends a turn with [`Error::Cancelled`] once `cancel` fires.
    #[must_use]
    pub fn cancel_by(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Takes each event while the CLI runs, from a provider that claims `live_events`.
    #[must_use]
    pub fn on_event(self, listener: impl FnMut(Value) + 'a) -> Self {
        Self { on_event: RefCell::new(Box::new(listener)), ..self }
    }

    /// Runs one turn, and waits for its end. The CLI's process group ends with it.
    pub fn turn(&self, request: &Request) -> Result<Turn, Error> {
        let claims = serde_json::json!(self.provider.manifest().capabilities);
        if let Some(capability) = unclaimed(&claims, &self.context, request) {
            return Err(Error::Unclaimed(capability));
        }
        let program = which::which(&self.program).map_err(|_| Error::NotInstalled(self.program.clone()))?;
        let call = Call {
            run: self,
            program: std::path::absolute(program).map_err(Error::Io)?,
            dir: std::path::absolute(&self.dir).map_err(Error::Io)?,
            started: Instant::now(),
            ids: RefCell::new(Seeded(RandomState::new().hash_one(()))),
            stop: RefCell::default(),
        };
        let context = Context { now: Timestamp::now().as_millisecond(), ..self.context.clone() };
        let mut turn = self.provider.execute(&Host::new(&context, &call), request);
        let Some(stop) = call.stop.into_inner() else { return Ok(turn) };
        turn.ok = false;
        turn.session_id = turn.session_id.or(request.session_id.clone().filter(|_| !request.fork));
        Err(Error::of(stop, turn))
    }
}

/// The context of a call that is made here and now.
#[doc(hidden)]
pub fn this_machine(binary: &str) -> Context {
    let platform = match std::env::consts::OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    };
    Context {
        binary: binary.into(),
        platform: platform.into(),
        now: Timestamp::now().as_millisecond(),
        time_zone: jiff::tz::TimeZone::system().iana_name().unwrap_or("UTC").into(),
        ..Context::default()
    }
}

/// The first capability that a call needs and `claims` lacks. Such a provider would ignore the option in silence.
#[doc(hidden)]
pub fn unclaimed(claims: &Value, context: &Context, request: &Request) -> Option<&'static str> {
    let needs = [
        ("sessionIdSource", request.session_id.is_some()),
        ("sessionFork", request.fork),
        ("readOnlyExecution", request.read_only),
        ("perCallBudget", request.budget_usd.is_some()),
        ("standingInstructions", request.instructions.is_some()),
        ("sandboxWritableRoots", !request.writable_roots.is_empty()),
        ("autocompactWindow", request.autocompact_tokens.is_some()),
        ("manualCompaction", request.compact),
        ("threadTools", context.mcp.is_some()),
    ];
    let is_claimed = |name: &str| claims[name] == true || claims[name].as_str().is_some_and(|word| word != "none");
    needs.into_iter().find(|(name, is_needed)| *is_needed && !is_claimed(name)).map(|(name, _)| name)
}

/// One turn, which may start the CLI more than once.
struct Call<'a, 'b> {
    run: &'a Run<'b>,
    program: PathBuf,
    dir: PathBuf,
    started: Instant,
    ids: RefCell<Seeded>,
    stop: RefCell<Option<Stop>>,
}

impl Call<'_, '_> {
    fn start(&self, invocation: &Invocation) -> Result<Group, Stop> {
        if invocation.binary != self.run.context.binary {
            return Err(Stop::OtherProgram(invocation.binary.clone()));
        }
        if self.run.cancel.is_cancelled() {
            return Err(Stop::Cancelled);
        }
        let mut command = Command::new(&self.program);
        // Some CLIs trust `PWD` over their real folder.
        command.args(&invocation.args).current_dir(&self.dir).env("PWD", &self.dir).envs(&invocation.env);
        Group::spawn(&mut command).map_err(Stop::Io)
    }
}

impl Runner for Call<'_, '_> {
    fn run(&self, invocation: &Invocation, mut on_line: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError> {
        let mut stop = self.stop.borrow_mut();
        if let Some(stop) = &*stop {
            return Err(stop.to_error(&invocation.binary));
        }
        let group = self.start(invocation).map_err(|why| stop.insert(why).to_error(&invocation.binary))?;
        drop(stop);

        let bounds = Bounds { time: self.run.timeout.saturating_sub(self.started.elapsed()), bytes: MOST_BYTES };
        let mut on_lines = |lines: &str| lines.lines().for_each(|line| on_line.iter_mut().for_each(|it| it(line)));
        let input = invocation.stdin.as_deref().unwrap_or_default();
        let (output, stop) = watch::to_the_end(group, input, bounds, &self.run.cancel, &mut on_lines);
        on_lines(output.stdout.rsplit('\n').next().unwrap_or_default());
        *self.stop.borrow_mut() = stop;
        Ok(output)
    }

    fn emit(&self, event: Value) {
        (self.run.on_event.borrow_mut())(event);
    }

    fn new_id(&self) -> String {
        self.ids.borrow_mut().uuid()
    }
}
