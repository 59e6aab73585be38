//! What the provider does with each frame and timer. It runs one environment at a time.

use std::path::Path;
use std::sync::mpsc::Sender;
use std::time::{Instant, SystemTime};

use serde_json::{Value, json};

use crate::environment::{Environment, Server, timestamp};
use crate::link::{Event, Link};
use crate::worktree::Worktree;
use crate::{Result, Settings, files};

pub struct Provider {
    settings: Settings,
    app: Link,
    events: Sender<Event>,
    environment: Option<Environment>,
    /// The starts that wait for the agent server to register.
    open_starts: usize,
}

impl Provider {
    pub fn new(settings: Settings, app: Link, events: Sender<Event>) -> Self {
        Self { settings, app, events, environment: None, open_starts: 0 }
    }

    pub fn hear_app(&mut self, frame: &Value) {
        let request = frame["type"].as_str().unwrap_or_default();
        let result = match request {
            "providerStart" => return self.start(frame),
            "closeSignal" => return self.close(),
            "providerHeartbeatRequest" => return self.report_health(),
            "environmentHeartbeat" => return self.report_status(&frame["environmentId"]),
            "providerProspectivePath" => foresee(frame),
            "providerMergeAsPatch" => self.running().and_then(|running| running.worktree.patch()),
            "providerSendPR" => self.running().and_then(|running| running.worktree.push()),
            "providerStop" => self.stop().map(|()| Value::Null),
            "providerAgentStart" => self.start_agent(&frame["userMessage"]),
            "providerGetDiffFiles" => self.running().and_then(|running| running.worktree.diff()),
            _ if request.starts_with("provider") => self.serve_files(request, frame),
            "messageResponse" => return,
            _ => return self.relay(frame),
        };
        self.reply(request, result);
    }

    pub fn hear_server(&mut self, link: u64, frame: &Value) {
        let Some(environment) = self.environment.as_mut().filter(|environment| environment.has_link(link)) else {
            return;
        };
        self.app.send(frame);
        if frame["type"] == "registered" {
            environment.register();
            self.finish_start();
        }
    }

    pub fn lose_server(&mut self, link: u64) {
        if self.environment.as_ref().is_some_and(|environment| environment.has_link(link)) {
            self.miss_server("the agent server closed the link");
        }
    }

    pub fn next_timer(&self) -> Option<Instant> {
        let environment = self.environment.as_ref()?;
        let link = match environment.server {
            Server::Registering { deadline: due, .. } | Server::Away { redial: due } => Some(due),
            Server::Linked(_) => None,
        };
        environment.beats.into_iter().flatten().chain(link).min()
    }

    pub fn fire_timers(&mut self) {
        let (now, Some(environment)) = (Instant::now(), &mut self.environment) else { return };
        if let Some([mut provider_due, mut environment_due]) = environment.beats {
            if provider_due <= now {
                self.app.send(&environment.provider_heartbeat());
                provider_due = now + self.settings.provider_heartbeat;
            }
            if environment_due <= now {
                self.app.send(&environment.environment_heartbeat());
                environment_due = now + self.settings.environment_heartbeat;
            }
            environment.beats = Some([provider_due, environment_due]);
        }
        match environment.server {
            Server::Registering { deadline, .. } if deadline <= now => self.miss_server("registration timed out"),
            Server::Away { redial } if redial <= now => {
                if let Err(error) = environment.dial(&self.settings, self.events.clone()) {
                    self.miss_server(&format!("cannot reach the agent server: {error}"));
                }
            }
            _ => {}
        }
    }

    pub fn stop(&mut self) -> Result<()> {
        self.end_environment("stopped before the start had finished")
    }

    fn close(&mut self) {
        let error = self.stop().err().map(|error| error.to_string());
        self.app.send(&json!({"type": "closeSignalResponse", "error": error}));
    }

    fn start(&mut self, request: &Value) {
        match self.prepare(request) {
            Ok(()) => self.open_starts += 1,
            Err(error) => return self.refuse_start(&error.to_string()),
        }
        if self.running().is_ok() {
            self.finish_start();
        }
    }

    fn prepare(&mut self, request: &Value) -> Result<()> {
        let name = files::member(request, "environmentName")?;
        match &self.environment {
            Some(environment) if environment.name == name => Ok(()),
            Some(other) => Err(format!("stop the environment {} first", other.name).into()),
            None => {
                let worktree = Worktree::add(Path::new(files::member(request, "projectPath")?), name)?;
                self.environment = Some(Environment::new(name, worktree));
                Ok(())
            }
        }
    }

    fn finish_start(&mut self) {
        let Some(environment) = &mut self.environment else { return };
        if !environment.is_running() {
            let intervals = [self.settings.provider_heartbeat, self.settings.environment_heartbeat];
            environment.beats = Some(intervals.map(|interval| Instant::now() + interval));
            self.app.send(&environment.provider_heartbeat());
        }
        let description = environment.description(&self.settings);
        for _ in 0..std::mem::take(&mut self.open_starts) {
            self.reply("providerStart", Ok(description.clone()));
        }
    }

    fn refuse_start(&self, reason: &str) {
        self.app.send(&json!({"type": "providerStartResponse", "error": reason}));
    }

    /// A running environment outlives its link, and one that is starting does not.
    fn miss_server(&mut self, reason: &str) {
        if let Ok(running) = self.running() {
            running.redial_later();
        } else if let Err(error) = self.end_environment(reason) {
            eprintln!("cannot clear up after a failed start: {error}");
        }
    }

    fn end_environment(&mut self, reason: &str) -> Result<()> {
        let removed = self.environment.take().map_or(Ok(()), |ended| ended.worktree.remove());
        for _ in 0..std::mem::take(&mut self.open_starts) {
            self.refuse_start(reason);
        }
        removed
    }

    fn start_agent(&mut self, prompt: &Value) -> Result<Value> {
        if !prompt.is_object() {
            return Err("`userMessage` must be a frame".into());
        }
        self.running()?.forward(prompt);
        Ok(Value::Null)
    }

    fn serve_files(&mut self, request: &str, frame: &Value) -> Result<Value> {
        files::serve(&self.running()?.worktree.path, request, frame)
    }

    fn relay(&mut self, frame: &Value) {
        if let Some(environment) = &mut self.environment {
            environment.forward(frame);
        }
    }

    fn report_health(&mut self) {
        if let Ok(heartbeat) = self.running().map(|running| running.provider_heartbeat()) {
            self.app.send(&heartbeat);
        }
    }

    fn report_status(&mut self, id: &Value) {
        let (status, executor) = match self.running().map(|running| &running.server) {
            Ok(Server::Linked(_)) => ("active", "running"),
            Ok(_) => ("degraded", "restarting"),
            Err(_) => ("unreachable", "stopped"),
        };
        self.app.send(&json!({
            "type": "environmentHeartbeatResponse",
            "environmentId": id,
            "status": status,
            "remoteExecutorStatus": executor,
            "timestamp": timestamp(SystemTime::now()),
        }));
    }

    fn running(&mut self) -> Result<&mut Environment> {
        Ok(self
            .environment
            .as_mut()
            .filter(|environment| environment.is_running())
            .ok_or("no environment is running")?)
    }

    fn reply(&self, request: &str, result: Result<Value>) {
        let action = format!("{}Response", request.replace("GetDiffFiles", "DiffFiles"));
        let mut reply = json!({"type": "remoteProviderEvent", "action": action});
        match result {
            Ok(Value::Null) => {}
            Ok(message) => reply["message"] = message,
            Err(error) => reply["error"] = error.to_string().into(),
        }
        self.app.send(&reply);
    }
}

fn foresee(request: &Value) -> Result<Value> {
    let project = Path::new(files::member(request, "projectPath")?);
    let path = Worktree::location(project, files::member(request, "environmentName")?)?;
    Ok(json!({"resolvedPath": path.to_string_lossy()}))
}
