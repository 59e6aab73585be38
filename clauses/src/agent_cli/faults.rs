//! The output for the faults of a process. `process` plays it at an adapter, and `mock` at anybody's tests.

use serde_json::{Value, json};

use super::ParsedCapture;
use super::vary::Shape;
use crate::formats::capture::NOTICE;
use crate::formats::capture::dialogue::{Kind, Protocol};

/// In ASCII, as a split character is another mistake.
pub fn filling(length: usize) -> String {
    let words = "a long line of a build log. ";
    words.repeat(length.div_ceil(words.len()))
}

/// 2 MB of lines.
pub fn flood() -> String {
    format!("{}\n", filling(200)).repeat(10_000)
}

impl ParsedCapture {
    pub fn protocol(&self) -> Option<Protocol> {
        self.saved.meta.dialogue.as_ref().map(|dialogue| dialogue.protocol)
    }

    /// Some agents end a failed turn of a dialogue as a good one, and tell of the error in a message or not at all.
    pub fn hides_its_failure(&self) -> bool {
        self.protocol().is_some() && self.saved.stdout.contains(r#""stopReason":"end_turn""#)
    }

    /// What has come of stdout when the turn has just begun.
    pub fn opening(&self) -> &str {
        let has_more = self.stdout.shape == Shape::Events && self.stdout.lines.len() > 1;
        if has_more { self.stdout.through(0) } else { "" }
    }

    /// As much of stdout as does not end the turn. In a dialogue, more may follow a turn's end.
    pub fn unfinished(&self) -> &str {
        let before_last = self.stdout.last_line().and_then(|last| last.checked_sub(1));
        match before_last.filter(|_| self.stdout.shape == Shape::Events && self.protocol().is_none()) {
            Some(line) => self.stdout.through(line),
            None => self.opening(),
        }
    }

    /// Stdout up to its request for permission.
    pub fn until_it_asks(&self) -> Option<&str> {
        let protocol = self.protocol()?;
        let asks = |line: &usize| {
            let kind = protocol.kind(&serde_json::from_str(self.stdout.line(*line)).unwrap_or_default());
            matches!(kind, Kind::Request { method, .. } if protocol.asks_permission(&method))
        };
        (0..self.stdout.lines.len()).find(asks).map(|line| self.stdout.through(line))
    }

    /// Stdout with a message of a later release. Each protocol lets a client ignore it, or answer with an error.
    pub fn with_unknown_message(&self, is_a_request: bool) -> Option<String> {
        let mut message = match self.protocol()? {
            Protocol::Control if is_a_request => {
                json!({"type": "control_request", "request_id": "x-future", "request": {"subtype": "x_future"}})
            }
            Protocol::Control => json!({"type": "x-future"}),
            Protocol::AppServer => json!({"method": "x/future", "params": {}}),
            Protocol::Acp => json!({"jsonrpc": "2.0", "method": "_x/future", "params": {}}),
        };
        if is_a_request && message.get("method").is_some() {
            message["id"] = Value::from(7001);
        }
        Some(format!("{}{message}\n{}", self.opening(), &self.stdout.text[self.opening().len()..]))
    }

    /// The stdout of a `tool-notice` in which the tool prints so many more bytes, where the events show that.
    pub fn with_long_output(&self, length: usize) -> Option<String> {
        let mut places = self.notice_places();
        places.retain(|place| place.is_bare() && self.stdout.shape == Shape::Events);
        // A client gets a hook's copy only if it has that hook.
        places.truncate(if self.protocol().is_some() { 2 } else { 1 });
        (!places.is_empty()).then(|| self.stdout.planted(&places, &format!("{NOTICE} {}", filling(length))))
    }
}
