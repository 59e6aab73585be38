//! A provider's process, and the service protocol on its stdio.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use clausal_clauses::service::Answer;
use serde_json::{Value, json};

use crate::contracts::Setup;
use crate::launch::sealed::Pipes;
use crate::registry::{BRIDGE_WORD, Program};
use crate::sys::{IoContext, Result, files};

pub const HOME: &str = "home";
/// In the home folder. It is also the folder for temporary files.
pub const CACHE: &str = ".cache";
const PROTOCOL: u64 = 1;
/// Starting a runtime and loading a module takes far longer than a call, above all on a busy machine.
const CALLS_PER_START: u32 = 4;
pub const CANARY: &str = "CLAUSAL_CANARY";

/// The canary, under the names that a provider may make of its key.
pub fn canaries() -> BTreeMap<String, String> {
    let names = ["#", "AX_#", "#_KEY", "#_API_KEY", "#_SECRET", "#_TOKEN"];
    (1..)
        .zip(names)
        .map(|(number, name)| (name.replace('#', CANARY), format!("canary-{number}-of-the-environment")))
        .collect()
}

/// A running provider.
pub struct Link {
    pipes: Pipes,
    call_time: Duration,
    last_id: u64,
}

pub struct Reply {
    pub outcome: Answer,
    pub callbacks: Vec<Value>,
    /// The paths that the sandbox kept the provider from writing, where the bridge saw that.
    pub denied: Vec<Value>,
}

impl Reply {
    pub fn crash(message: String) -> Self {
        Self { outcome: Answer::Crash(message), callbacks: Vec::new(), denied: Vec::new() }
    }
}

impl Link {
    /// Starts the provider so that it may write only in `scratch`, which also holds its home and its temporary files.
    /// The inner error is what the provider did in place of greeting.
    pub fn open(setup: &Setup, scratch: &Path) -> Result<std::result::Result<Self, String>> {
        let home = &scratch.join(HOME);
        let cache = &home.join(CACHE);
        std::fs::create_dir_all(cache).cannot("make", cache)?;
        let mut program = setup.program.clone();
        if let Program::Command(words) = &mut program
            && let Some(word) = words.iter_mut().find(|word| *word == BRIDGE_WORD)
        {
            let bridge = cache.join("clausal-bridge.mjs");
            files::write_atomically(&bridge, include_str!("bridge.mjs"))?;
            *word = bridge.to_string_lossy().into();
        }
        let limits = setup.registry.config.limits;
        let mut launch = setup.access()?.provider(&program, scratch, limits.memory_bytes())?;
        launch
            .command
            .envs([("HOME", home), ("USERPROFILE", home), ("TMPDIR", cache), ("TEMP", cache)])
            .envs(canaries());
        // A stricter mask of the user's would hide a file that is made with no mode.
        launch.umask = Some(0o022);
        let (call_time, path) = (limits.replay_time(), launch.program().to_owned());
        let started = launch.spawn(Pipes::streams()).cannot("start", &path)?;
        let pipes = Pipes::open(started.group, call_time * CALLS_PER_START);
        let mut link = Self { pipes, call_time, last_id: 0 };
        Ok(match link.receive().outcome {
            Answer::Result(greeting) if greeting["protocol"] == PROTOCOL => Ok(link),
            Answer::Crash(crash) => Err(crash),
            _ => Err(format!("does not speak version {PROTOCOL} of the service protocol")),
        })
    }

    pub fn ask(&mut self, mut request: Value) -> Reply {
        self.last_id += 1;
        request["id"] = json!(self.last_id);
        self.pipes.allow(self.call_time * if request["op"] == "call" { 1 } else { CALLS_PER_START });
        match self.pipes.send(&request) {
            Ok(()) => self.receive(),
            Err(crash) => Reply::crash(crash.message),
        }
    }

    /// Lets the provider end as it does when its host shuts down.
    pub fn close(self) {
        self.pipes.finish();
    }

    /// Passes over every line but the reply, as a provider may log to its stdout.
    fn receive(&mut self) -> Reply {
        loop {
            let mut reply = match self.pipes.receive_line().map(|line| serde_json::from_slice::<Value>(&line)) {
                Ok(Ok(reply)) if reply["reply"] == self.last_id => reply,
                Ok(_) => continue,
                Err(crash) => return Reply::crash(crash.message),
            };
            let outcome = match reply["error"].take() {
                Value::Null => Answer::Result(reply["result"].take()),
                Value::String(error) => Answer::Error(error),
                other => Answer::Error(other.to_string()),
            };
            let list = |key: &str| reply[key].as_array().cloned().unwrap_or_default();
            return Reply { outcome, callbacks: list("callbacks"), denied: list("denied") };
        }
    }
}
