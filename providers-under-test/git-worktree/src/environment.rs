//! One environment: its worktree, its link to the agent server, and its timers.

use std::collections::VecDeque;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

use crate::link::{Event, Link};
use crate::worktree::Worktree;
use crate::{Result, Settings};

const FIRST_REDIAL: Duration = Duration::from_millis(250);
const SLOWEST_REDIAL: Duration = Duration::from_secs(30);
/// How many frames wait for a lost link. Beyond that, the oldest are dropped.
const MOST_QUEUED: usize = 1000;

pub enum Server {
    Registering { link: Link, deadline: Instant },
    Linked(Link),
    Away { redial: Instant },
}

pub struct Environment {
    pub name: String,
    pub worktree: Worktree,
    pub server: Server,
    /// When the provider's and the environment's heartbeats are due. None until the start has succeeded.
    pub beats: Option<[Instant; 2]>,
    began: Instant,
    backoff: Duration,
    queued: VecDeque<Value>,
}

impl Environment {
    pub fn new(name: &str, worktree: Worktree) -> Self {
        let (began, queued) = (Instant::now(), VecDeque::new());
        let server = Server::Away { redial: began };
        Self { name: name.into(), worktree, server, beats: None, began, backoff: FIRST_REDIAL, queued }
    }

    pub fn is_running(&self) -> bool {
        self.beats.is_some()
    }

    pub fn has_link(&self, id: u64) -> bool {
        matches!(&self.server, Server::Registering { link, .. } | Server::Linked(link) if link.id == id)
    }

    pub fn dial(&mut self, settings: &Settings, events: Sender<Event>) -> Result<()> {
        let deadline = Instant::now() + settings.registration_timeout;
        let (app_id, project) = (format!("git-worktree-{}", self.name), self.worktree.path.to_string_lossy());
        let query =
            [("clientType", "app"), ("appId", &app_id), ("projectName", &self.name), ("currentProject", &project)];
        let link = Link::dial(settings.server_port, "/", &query, settings.registration_timeout, events)?;
        self.server = Server::Registering { link, deadline };
        Ok(())
    }

    pub fn register(&mut self) {
        self.server = match std::mem::replace(&mut self.server, Server::Away { redial: Instant::now() }) {
            Server::Registering { link, .. } => Server::Linked(link),
            other => other,
        };
        self.backoff = FIRST_REDIAL;
        std::mem::take(&mut self.queued).iter().for_each(|frame| self.forward(frame));
    }

    pub fn redial_later(&mut self) {
        self.server = Server::Away { redial: Instant::now() + self.backoff };
        self.backoff = SLOWEST_REDIAL.min(self.backoff * 2);
    }

    pub fn forward(&mut self, frame: &Value) {
        match &self.server {
            Server::Linked(link) => link.send(frame),
            _ => {
                self.queued.drain(..self.queued.len().saturating_sub(MOST_QUEUED - 1));
                self.queued.push_back(frame.clone());
            }
        }
    }

    pub fn description(&self, settings: &Settings) -> Value {
        json!({
            "success": true,
            "environmentName": self.name,
            "agentServerUrl": format!("ws://localhost:{}", settings.server_port),
            "workspacePath": self.worktree.path.to_string_lossy(),
            "transport": "websocket",
        })
    }

    pub fn provider_heartbeat(&self) -> Value {
        let is_linked = matches!(self.server, Server::Linked(_));
        json!({
            "type": "providerHeartbeat",
            "providerId": self.name,
            "timestamp": timestamp(SystemTime::now()),
            "status": if is_linked { "healthy" } else { "degraded" },
            "connectedEnvironments": [self.name],
            "uptime": self.began.elapsed().as_secs(),
            "metadata": {"transport": "websocket", "initialized": true},
        })
    }

    pub fn environment_heartbeat(&self) -> Value {
        let (name, now) = (&self.name, timestamp(SystemTime::now()));
        json!({"type": "environmentHeartbeat", "environmentId": name, "providerId": name, "timestamp": now})
    }
}

pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time.max(SystemTime::UNIX_EPOCH)).to_string()
}
