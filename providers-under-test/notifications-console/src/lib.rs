//! Notifications on the console. An instance remembers the latest that it sent.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::time::UNIX_EPOCH;

use clausal_kit::service::{Config, Methods, Result, Service};
use serde::{Deserialize, Serialize};

const REMEMBERED: usize = 1000;

#[derive(Clone, Deserialize, Serialize)]
struct Notification {
    #[serde(skip_deserializing)]
    id: String,
    channel: String,
    message: String,
    /// Milliseconds since 1970.
    #[serde(skip_deserializing)]
    timestamp: u64,
}

#[derive(Default)]
pub struct Console {
    latest: VecDeque<Notification>,
    sent: u64,
}

impl Service for Console {
    fn create(_: &Config) -> Result<Self> {
        Ok(Self::default())
    }

    fn methods() -> Methods<Self> {
        Methods::<Self>::new()
            .with("send", |console, args| console.send(args.at(0)?))
            .with("list", |console, args| Ok(console.list(args.at(0)?)))
    }
}

impl Console {
    fn send(&mut self, notification: Notification) -> Result<()> {
        writeln!(io::stderr(), "{}", line(&notification.channel, &notification.message))?;
        self.sent += 1;
        let timestamp = UNIX_EPOCH.elapsed()?.as_millis().try_into()?;
        self.latest.push_back(Notification { id: self.sent.to_string(), timestamp, ..notification });
        if self.latest.len() > REMEMBERED {
            self.latest.pop_front();
        }
        Ok(())
    }

    /// The oldest come first.
    fn list(&self, channel: &str) -> Vec<Notification> {
        self.latest.iter().filter(|notification| notification.channel == channel).cloned().collect()
    }
}

/// What is printed. Control characters are spelled out, so that a message can neither drive the terminal nor
/// pass for two.
pub fn line(channel: &str, message: &str) -> String {
    let shown = |character: char| match character.is_control() {
        true => character.escape_default().to_string(),
        false => character.into(),
    };
    format!("[{channel}] {message}").chars().map(shown).collect()
}
