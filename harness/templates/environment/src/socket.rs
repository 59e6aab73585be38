//! A WebSocket that is polled.

use std::io::ErrorKind::WouldBlock;
use std::net::TcpStream;

use serde_json::Value;
use tungstenite::{Error, Message, WebSocket};

use crate::Result;

pub struct Socket(WebSocket<TcpStream>);

impl Socket {
    pub fn dial(port: u16, path: &str, query: &[(&str, &str)]) -> Result<Self> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let url = format!("ws://localhost:{port}{path}?{query}");
        let (socket, _) = tungstenite::client(url, TcpStream::connect(("localhost", port))?)?;
        socket.get_ref().set_nodelay(true)?;
        Ok(Self(socket))
    }

    /// A failure shows in the next poll.
    pub fn send(&mut self, frame: &Value) {
        _ = self.0.send(Message::text(frame.to_string()));
    }

    /// The next frame, if one has come. An error means that the socket has closed.
    pub fn poll(&mut self) -> Result<Option<Value>> {
        self.0.get_ref().set_nonblocking(true)?;
        let message = self.0.read();
        self.0.get_ref().set_nonblocking(false)?;
        match message {
            Ok(Message::Text(text)) => Ok(serde_json::from_str(&text).ok()),
            Ok(Message::Close(_)) => Err("the socket was closed".into()),
            Err(Error::Io(error)) if error.kind() == WouldBlock => Ok(None),
            other => Ok(other.map(|_| None)?),
        }
    }
}
