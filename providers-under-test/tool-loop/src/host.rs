//! The socket to the application, in the dialect of SDK 6: every frame has a `requestId`.

use std::collections::VecDeque;
use std::net::TcpStream;

use serde_json::Value;
use tungstenite::{Message, WebSocket};

use crate::Result;

const PROMPT: &str = "messageResponse";

pub struct Host {
    socket: WebSocket<TcpStream>,
    sent: u64,
    /// Prompts that came in the middle of a turn.
    prompts: VecDeque<Value>,
}

impl Host {
    pub fn dial(port: u16, query: &str) -> Result<Self> {
        let stream = TcpStream::connect(("localhost", port))?;
        stream.set_nodelay(true)?;
        let (socket, _) = tungstenite::client(format!("ws://localhost:{port}/codebolt?{query}"), stream)?;
        Ok(Self { socket, sent: 0, prompts: VecDeque::new() })
    }

    /// The user's next message, or `None` once the socket has closed.
    pub fn next_prompt(&mut self) -> Option<Value> {
        while self.prompts.is_empty() {
            self.receive().ok()?;
        }
        self.prompts.pop_front()
    }

    /// Gives the frame's id.
    pub fn send(&mut self, mut frame: Value) -> Result<Value> {
        self.sent += 1;
        frame["requestId"] = format!("request-{}", self.sent).into();
        self.socket.send(Message::text(frame.to_string()))?;
        Ok(frame["requestId"].take())
    }

    pub fn ask(&mut self, request: Value, reply_type: &str) -> Result<Value> {
        Ok(self.ask_all(vec![request], reply_type)?.remove(0))
    }

    /// Sends the requests at once, and gives the replies in the order of the requests.
    pub fn ask_all(&mut self, requests: Vec<Value>, reply_type: &str) -> Result<Vec<Value>> {
        let ids = requests.into_iter().map(|request| self.send(request)).collect::<Result<Vec<_>>>()?;
        let mut replies = vec![Value::Null; ids.len()];
        while let Some(oldest) = replies.iter().position(Value::is_null) {
            let frame = self.receive()?;
            let waiter = match &frame["requestId"] {
                Value::Null => Some(oldest),
                id => ids.iter().position(|sent| sent == id),
            };
            if let Some(waiter) = waiter.filter(|_| frame["type"] == reply_type) {
                replies[waiter] = frame;
            }
        }
        Ok(replies)
    }

    /// The next frame, or null for one that is no JSON.
    fn receive(&mut self) -> Result<Value> {
        let frame = match self.socket.read()? {
            Message::Text(text) => serde_json::from_str(&text).unwrap_or_default(),
            Message::Close(_) => return Err("the application closed the socket".into()),
            _ => Value::Null,
        };
        if frame["type"] == PROMPT {
            self.prompts.push_back(frame["message"].clone());
        }
        Ok(frame)
    }
}
