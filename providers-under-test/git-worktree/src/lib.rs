//! A Codebolt provider whose environments are git worktrees.

mod environment;
mod files;
mod link;
mod provider;
mod worktree;

use std::num::NonZeroU32;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::link::{Event, Link};
use crate::provider::Provider;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Clone)]
pub struct Settings {
    app_port: u16,
    agent_id: String,
    server_port: u16,
    provider_heartbeat: Duration,
    environment_heartbeat: Duration,
    registration_timeout: Duration,
}

impl Settings {
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let number = |name: &str, default: Option<u32>| match variable(name) {
            Some(text) => text.parse().map(NonZeroU32::get).map_err(|error| format!("{name}: {error}")),
            None => default.ok_or(format!("{name} is not set")),
        };
        let interval = |name, default| number(name, Some(default)).map(|ms| Duration::from_millis(ms.into()));
        Ok(Self {
            app_port: number("SOCKET_PORT", None)?.try_into()?,
            agent_id: variable("agentId").unwrap_or_default(),
            server_port: number("AGENT_SERVER_PORT", Some(3001))?.try_into()?,
            provider_heartbeat: interval("PROVIDER_HEARTBEAT_MS", 10_000)?,
            environment_heartbeat: interval("ENVIRONMENT_HEARTBEAT_MS", 15_000)?,
            registration_timeout: interval("REGISTRATION_TIMEOUT_MS", 10_000)?,
        })
    }
}

/// Serves the application until it closes its socket.
pub fn run(settings: Settings) -> Result<()> {
    let (sender, events) = mpsc::channel();
    let query = [("agentId", settings.agent_id.as_str())];
    let app = Link::dial(settings.app_port, "/codebolt", &query, Duration::from_secs(10), sender.clone())?;
    let app_id = app.id;
    let mut provider = Provider::new(settings, app, sender);
    loop {
        let idle = provider.next_timer().map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
        match events.recv_timeout(idle) {
            Ok(Event::Frame(link, frame)) if link == app_id => provider.hear_app(&frame),
            Ok(Event::Frame(link, frame)) => provider.hear_server(link, &frame),
            Ok(Event::Closed(link)) if link != app_id => provider.lose_server(link),
            Ok(Event::Closed(_)) | Err(RecvTimeoutError::Disconnected) => return provider.stop(),
            Err(RecvTimeoutError::Timeout) => {}
        }
        provider.fire_timers();
    }
}
