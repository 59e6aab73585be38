//! A WebSocket to a server on this machine. A thread reads it, and reports to the provider's one loop.

use std::io::ErrorKind;
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tungstenite::{Error, Message, WebSocket};

use crate::Result;

type Socket = Mutex<WebSocket<TcpStream>>;

/// Each names its link, as the last events of an old link may come after a new one is up.
pub enum Event {
    Frame(u64, Value),
    Closed(u64),
}

/// Dropping it closes it.
pub struct Link {
    pub id: u64,
    socket: Arc<Socket>,
}

impl Link {
    pub fn dial(
        port: u16,
        path: &str,
        query: &[(&str, &str)],
        timeout: Duration,
        events: Sender<Event>,
    ) -> Result<Self> {
        static DIALS: AtomicU64 = AtomicU64::new(0);
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let stream = TcpStream::connect(("localhost", port))?;
        let watched = stream.try_clone()?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(timeout))?;
        let (socket, _) = tungstenite::client(format!("ws://localhost:{port}{path}?{query}"), stream)?;
        watched.set_read_timeout(None)?;

        let link = Self { id: DIALS.fetch_add(1, Ordering::Relaxed), socket: Arc::new(Mutex::new(socket)) };
        let (id, socket) = (link.id, Arc::clone(&link.socket));
        std::thread::spawn(move || {
            // It waits for bytes without the lock, so that frames can go out meanwhile.
            while drain(&socket, |frame| _ = events.send(Event::Frame(id, frame))).is_ok() {
                _ = watched.peek(&mut [0]);
            }
            _ = events.send(Event::Closed(id));
        });
        Ok(link)
    }

    /// A failure shows as `Event::Closed`.
    pub fn send(&self, frame: &Value) {
        _ = self.socket.lock().unwrap_or_else(PoisonError::into_inner).send(Message::text(frame.to_string()));
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let mut socket = self.socket.lock().unwrap_or_else(PoisonError::into_inner);
        _ = socket.close(None);
        _ = socket.get_ref().shutdown(Shutdown::Both);
    }
}

/// Reads every frame that has come. What is no JSON object with a `type` is dropped.
fn drain(socket: &Socket, deliver: impl Fn(Value)) -> Result<()> {
    let mut socket = socket.lock().unwrap_or_else(PoisonError::into_inner);
    socket.get_ref().set_nonblocking(true)?;
    loop {
        match socket.read() {
            Ok(Message::Text(text)) => {
                serde_json::from_str::<Value>(&text)
                    .into_iter()
                    .filter(|frame| frame["type"].is_string())
                    .for_each(&deliver);
            }
            Ok(Message::Close(_)) => return Err(Error::ConnectionClosed.into()),
            Ok(_) => {}
            Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {
                return Ok(socket.get_ref().set_nonblocking(false)?);
            }
            Err(error) => return Err(error.into()),
        }
    }
}
