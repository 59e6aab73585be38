//! A Codebolt provider. It runs one environment at a time, and reports `degraded` once its agent server is lost.

mod socket;
mod workspace;

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

use crate::socket::Socket;
use crate::workspace::Workspace;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const POLL: Duration = Duration::from_millis(3);

pub struct Provider {
    app: Socket,
    server_port: u16,
    registration: Duration,
    /// Of the provider's heartbeat and of the environment's.
    intervals: [Duration; 2],
    running: Option<Environment>,
}

/// Dropping it stops it.
struct Environment {
    name: String,
    workspace: Workspace,
    server: Option<Socket>,
    last_beats: [Instant; 2],
}

impl Provider {
    pub fn connect(variables: HashMap<String, String>) -> Result<Self> {
        let get = |name, default| variables.get(name).map_or(default, String::as_str);
        let time = |name, default| get(name, default).parse().map(Duration::from_millis);
        let port = get("SOCKET_PORT", "").parse().map_err(|_| "SOCKET_PORT must be the application's port")?;
        Ok(Self {
            app: Socket::dial(port, "/codebolt", &[("agentId", get("agentId", ""))])?,
            server_port: get("SERVER_PORT", "3001").parse()?,
            registration: time("REGISTRATION_MS", "10000")?,
            intervals: [time("PROVIDER_BEAT_MS", "10000")?, time("ENVIRONMENT_BEAT_MS", "15000")?],
            running: None,
        })
    }

    /// Runs until the application closes its socket.
    pub fn serve(mut self) -> Result<()> {
        while let Ok(request) = self.app.poll() {
            match request {
                Some(frame) => self.hear(&frame),
                None => std::thread::sleep(POLL),
            }
            if let Some(environment) = &mut self.running {
                environment.pass_on(&mut self.app);
                environment.beat(&mut self.app, self.intervals);
            }
        }
        Ok(())
    }

    fn hear(&mut self, frame: &Value) {
        let request = frame["type"].as_str().unwrap_or_default();
        if matches!(request, "providerStop" | "closeSignal") {
            self.running = None;
        }
        let result = match (request, &mut self.running) {
            ("closeSignal", _) => return self.app.send(&json!({"type": "closeSignalResponse"})),
            ("environmentHeartbeat", running) => {
                let status = running
                    .as_ref()
                    .map_or("unreachable", |it| if it.server.is_some() { "active" } else { "degraded" });
                let id = &frame["environmentId"];
                return self
                    .app
                    .send(&json!({"type": "environmentHeartbeatResponse", "environmentId": id, "status": status}));
            }
            ("providerStop", _) => Ok(Value::Null),
            ("providerStart", _) => self.start(frame),
            ("providerAgentStart", Some(running)) => running.forward(&frame["userMessage"]),
            (_, Some(running)) if request.starts_with("provider") => running.workspace.serve(request, frame),
            (_, None) if request.starts_with("provider") => Err("no environment is running".into()),
            (_, running) => return drop(running.as_mut().map(|running| running.forward(frame))),
        };
        let action = request.replace("GetDiff", "Diff") + "Response";
        self.app.send(&match result {
            Ok(message) => json!({"type": "remoteProviderEvent", "action": action, "message": message}),
            Err(error) if request == "providerStart" => json!({"type": action, "error": error.to_string()}),
            Err(error) => json!({"type": "remoteProviderEvent", "action": action, "error": error.to_string()}),
        });
    }

    fn start(&mut self, frame: &Value) -> Result<Value> {
        let name = frame["environmentName"].as_str().ok_or("`environmentName` is missing")?;
        if self.running.is_none() {
            let project = frame["projectPath"].as_str().ok_or("`projectPath` is missing")?;
            let (workspace, server) = (Workspace::create(Path::new(project))?, Some(self.register(name, project)?));
            self.running = Some(Environment { name: name.into(), workspace, server, last_beats: [Instant::now(); 2] });
        }
        let running = self.running.as_ref().filter(|running| running.name == name);
        let root = running.ok_or("another environment is running")?.workspace.root.to_string_lossy();
        let url = format!("ws://localhost:{}", self.server_port);
        Ok(json!({
            "success": true,
            "environmentName": name,
            "workspacePath": root,
            "agentServerUrl": url,
            "transport": "websocket",
        }))
    }

    fn register(&self, name: &str, project: &str) -> Result<Socket> {
        let query = [("clientType", "app"), ("appId", name), ("projectName", name), ("currentProject", project)];
        let (began, mut server) = (Instant::now(), Socket::dial(self.server_port, "/", &query)?);
        while server.poll()?.is_none_or(|frame| frame["type"] != "registered") {
            if began.elapsed() > self.registration {
                return Err("the agent server did not register this provider in time".into());
            }
            std::thread::sleep(POLL);
        }
        Ok(server)
    }
}

impl Environment {
    fn forward(&mut self, frame: &Value) -> Result<Value> {
        self.server.as_mut().ok_or("the agent server is lost")?.send(frame);
        Ok(Value::Null)
    }

    fn pass_on(&mut self, app: &mut Socket) {
        match self.server.as_mut().map(Socket::poll) {
            Some(Ok(Some(frame))) => app.send(&frame),
            Some(Err(_)) => self.server = None,
            _ => {}
        }
    }

    fn beat(&mut self, app: &mut Socket, intervals: [Duration; 2]) {
        let kinds = ["providerHeartbeat", "environmentHeartbeat"];
        for ((kind, interval), last) in kinds.into_iter().zip(intervals).zip(&mut self.last_beats) {
            if last.elapsed() >= interval {
                *last = Instant::now();
                app.send(&json!({
                    "type": kind,
                    "providerId": self.name,
                    "environmentId": self.name,
                    "status": if self.server.is_some() { "healthy" } else { "degraded" },
                    "timestamp": humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
                }));
            }
        }
    }
}
