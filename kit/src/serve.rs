//! The provider's side of the protocol.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::cell::{Cell, RefCell};
use std::io::{BufWriter, Stdout, Write};
use std::panic::{self, AssertUnwindSafe};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::protocol::{Call, FromProvider, Method, Seeded, Thrown, ToProvider, VERSION};
use crate::{Host, Invocation, Output, Provider, RunError, Runner};

std::thread_local! {
    static LAST_PANIC: RefCell<Thrown> = RefCell::default();
}

/// Answers calls on stdio until the harness closes it.
pub fn serve(provider: &dyn Provider) {
    panic::set_hook(Box::new(|panic| {
        LAST_PANIC.set(Thrown {
            message: format!("panicked: {}", panic.payload_as_str().unwrap_or("no message")),
            file: panic.location().map(|location| location.file().into()),
            line: panic.location().map(|location| location.line() as usize),
            ..Thrown::default()
        });
    }));
    let link = Link::default();
    link.serve(|call| {
        panic::catch_unwind(AssertUnwindSafe(|| answer(provider, call, &link))).map_err(|_| LAST_PANIC.take())
    });
}

/// Calls the method that `call` names.
pub fn answer(provider: &dyn Provider, call: &Call, runner: &dyn Runner) -> Value {
    let host = Host::new(&call.host, runner);
    match call.method {
        Method::Describe => json!(provider.manifest()),
        Method::Execute => json!(provider.execute(&host, &call.request)),
        Method::IsAvailable => json!(provider.is_available(&host)),
        Method::AuthStatus => json!(provider.auth_status(&host)),
    }
}

/// The harness, as seen over stdio.
pub struct Link {
    stdout: RefCell<BufWriter<Stdout>>,
    seeded: RefCell<Seeded>,
    /// Of the last run in this call that exited.
    last_output: RefCell<Option<Output>>,
    /// Lines that come with the exit are too late to be live events, so they are not sent back.
    is_running: Cell<bool>,
}

impl Default for Link {
    fn default() -> Self {
        Self {
            stdout: RefCell::new(BufWriter::new(std::io::stdout())),
            seeded: RefCell::new(Seeded(0)),
            last_output: RefCell::default(),
            is_running: Cell::new(false),
        }
    }
}

impl Link {
    /// Greets the harness, then answers each of its calls.
    pub fn serve(&self, mut answer: impl FnMut(&Call) -> Result<Value, Thrown>) {
        self.send(&FromProvider::Ready { protocol: VERSION });
        loop {
            // Anything else is the rest of a run that the provider left by a panic.
            if let ToProvider::Call(call) = self.receive() {
                self.seeded.replace(Seeded(call.seed));
                self.last_output.take();
                self.is_running.set(false);
                self.send(&answer(&call).map_or_else(FromProvider::Throw, |result| self.returning(result)));
            }
        }
    }

    fn returning(&self, result: Value) -> FromProvider {
        let is_echo = |output: Output| result["stdout"] == output.stdout && result["stderr"] == output.stderr;
        match (self.last_output.take().is_some_and(is_echo), result) {
            (true, Value::Object(mut fields)) => {
                fields.remove("stdout");
                fields.remove("stderr");
                FromProvider::Echo(fields)
            }
            (_, result) => FromProvider::Return(result),
        }
    }

    /// The next seeded number of this call.
    pub fn random(&self) -> u64 {
        self.seeded.borrow_mut().number()
    }

    fn send(&self, message: &FromProvider) {
        jsonl::write(&mut *self.stdout.borrow_mut(), message).unwrap_or_else(|_| hang_up());
    }

    fn receive(&self) -> ToProvider {
        self.stdout.borrow_mut().flush().unwrap_or_else(|_| hang_up());
        jsonl::read(std::io::stdin().lock()).unwrap_or_else(|_| hang_up())
    }
}

/// With the harness gone, there is nobody left to tell.
fn hang_up() -> ! {
    std::process::exit(0)
}

impl Runner for Link {
    fn run(&self, invocation: &Invocation, mut on_line: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError> {
        self.send(&FromProvider::Run { invocation: invocation.clone(), live: on_line.is_some() });
        let mut deliver = |text: &str| on_line.iter_mut().for_each(|on_line| text.lines().for_each(on_line));
        let mut stdout = String::new();
        loop {
            match self.receive() {
                ToProvider::Stdout(text) => {
                    self.is_running.set(true);
                    deliver(&text);
                    self.is_running.set(false);
                    stdout += &text;
                    self.send(&FromProvider::More {});
                }
                ToProvider::Exit(mut output) => {
                    deliver(&output.stdout);
                    output.stdout.insert_str(0, &stdout);
                    self.last_output.replace(Some(output.clone()));
                    return Ok(output);
                }
                ToProvider::Failed(error) => return Err(error),
                ToProvider::Call(_) => hang_up(),
            }
        }
    }

    fn emit(&self, event: Value) {
        self.send(&FromProvider::Event(to_raw_value(&event).expect("a value is JSON")));
    }

    fn emit_line(&self, line: &str) {
        if self.is_running.get()
            && let Ok(event) = serde_json::from_str::<Box<RawValue>>(line)
            && event.get().starts_with('{')
        {
            self.send(&FromProvider::Event(event));
        }
    }

    fn new_id(&self) -> String {
        self.seeded.borrow_mut().uuid()
    }
}
