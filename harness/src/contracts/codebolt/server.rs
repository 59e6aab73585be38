//! One link's WebSocket server. It never blocks, and reports what happens as rows of a conversation.

use std::io::ErrorKind;
use std::net::TcpStream;

use clausal_clauses::codebolt::environment::protocol;
use clausal_clauses::codebolt::environment::script::Welcome;
use clausal_clauses::codebolt::{self, Event, Link};
use serde_json::{Value, json};
use tungstenite::handshake::server::{ErrorResponse, Request, Response};
use tungstenite::http::StatusCode;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Error, Message, WebSocket};

use super::port::Port;

const LONGEST_HANDSHAKE: usize = 64 << 10;
/// So that a subject that never pauses cannot keep a poll from returning.
const MOST_PER_POLL: usize = 256;
const NO_STATUS: u16 = 1005;
const ABNORMAL: u16 = 1006;

struct Socket {
    number: usize,
    stream: WebSocket<TcpStream>,
    /// It only asks whether anything listens.
    is_probe: bool,
    /// We have closed it, and only wait for the other side to agree.
    is_closing: bool,
}

pub struct Server {
    pub link: Link,
    pub welcome: Welcome,
    /// The bytes of all frames that have come.
    pub received: u64,
    pub pongs: usize,
    most_bytes: u64,
    arriving: Vec<TcpStream>,
    sockets: Vec<Socket>,
    accepted: usize,
    rows: Vec<Value>,
    pub port: Port,
}

impl Server {
    pub fn new(link: Link, port: Port, most_bytes: u64) -> Self {
        let welcome = if link == Link::App { Welcome::StaySilent } else { Welcome::Register };
        let (arriving, sockets, rows) = (Vec::new(), Vec::new(), Vec::new());
        Self { link, welcome, received: 0, pongs: 0, most_bytes, arriving, sockets, accepted: 0, rows, port }
    }

    /// The rows of all that has happened since the last call.
    pub fn take_rows(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.rows)
    }

    pub fn is_linked(&self) -> bool {
        self.sockets.iter().any(Socket::is_link)
    }

    pub fn poll(&mut self) {
        let sockets = std::mem::take(&mut self.sockets);
        self.sockets = sockets.into_iter().filter_map(|mut socket| self.read(&mut socket).then_some(socket)).collect();
        self.arriving.extend(std::iter::from_fn(|| self.port.accept()).take(MOST_PER_POLL));
        for stream in std::mem::take(&mut self.arriving) {
            let mut head = vec![0; LONGEST_HANDSHAKE];
            match stream.peek(&mut head) {
                Ok(length) if head[..length].windows(4).any(|bytes| bytes == b"\r\n\r\n") => self.greet(stream),
                Ok(1..LONGEST_HANDSHAKE) => self.arriving.push(stream),
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.arriving.push(stream),
                _ => {}
            }
        }
    }

    /// A string goes out as it is, so that it need not be JSON.
    pub fn send(&mut self, frame: &Value) {
        let text = frame.as_str().map_or_else(|| frame.to_string(), String::from);
        if self.write(Message::text(text)) {
            self.note(codebolt::sent(frame));
        }
    }

    pub fn ping(&mut self) -> bool {
        self.write(Message::Ping(Default::default()))
    }

    pub fn register(&mut self) {
        self.send(&json!({
            "type": "registered",
            "connectionId": "connection-1",
            "connectionType": "app",
            "registrationType": "auto",
        }));
    }

    /// Closes every link, with the closing handshake or without.
    pub fn hang_up(&mut self, politely: bool) {
        for mut socket in std::mem::take(&mut self.sockets) {
            if socket.is_link() {
                let code = if politely { NO_STATUS } else { ABNORMAL };
                self.note(Event::Close.row(json!({"socket": socket.number, "by": "driver", "code": code})));
                if !politely {
                    continue;
                }
                socket.is_closing = true;
                let _finished_by_later_polls = socket.stream.close(None);
            }
            self.sockets.push(socket);
        }
    }

    fn write(&mut self, message: Message) -> bool {
        let Some(socket) = self.sockets.iter_mut().rfind(|socket| socket.is_link()) else { return false };
        let _queued_or_seen_by_the_next_read = socket.stream.send(message);
        true
    }

    fn note(&mut self, mut row: Value) {
        row["link"] = self.link.name().into();
        self.rows.push(row);
    }

    fn greet(&mut self, stream: TcpStream) {
        let (mut url, refuses) = (String::new(), self.welcome == Welcome::Refuse);
        let decide = |request: &Request, response: Response| {
            url = request.uri().to_string();
            let mut refusal = ErrorResponse::new(None);
            *refusal.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
            if refuses && protocol::is_dial(&url) { Err(refusal) } else { Ok(response) }
        };
        let most = usize::try_from(self.most_bytes).ok();
        let config = WebSocketConfig::default().read_buffer_size(8 << 10).max_message_size(most).max_frame_size(most);
        let Some(stream) = tungstenite::accept_hdr_with_config(stream, decide, Some(config)).ok() else {
            if refuses && protocol::is_dial(&url) {
                self.note(Event::Refuse.row(json!({"url": url})));
            }
            return;
        };
        self.accepted += 1;
        let is_probe = self.link == Link::AgentServer && !protocol::is_dial(&url);
        self.note(Event::Connect.row(json!({"socket": self.accepted, "url": url})));
        self.sockets.push(Socket { number: self.accepted, stream, is_probe, is_closing: false });
        match self.welcome {
            Welcome::Register if !is_probe => self.register(),
            Welcome::HangUp if !is_probe => self.hang_up(true),
            _ => {}
        }
    }

    /// Whether the socket lives on.
    fn read(&mut self, socket: &mut Socket) -> bool {
        let _retried_by_the_next_poll = socket.stream.flush();
        for _ in 0..MOST_PER_POLL {
            let code = match socket.stream.read() {
                Ok(Message::Text(text)) => {
                    self.received += text.len() as u64;
                    let frame = serde_json::from_str(&text).unwrap_or_else(|_| Value::from(text.as_str()));
                    self.note(codebolt::received(&frame));
                    continue;
                }
                Ok(Message::Binary(bytes)) => {
                    self.note(codebolt::received(&format!("<{} bytes, not text>", bytes.len()).into()));
                    continue;
                }
                Ok(Message::Close(frame)) => frame.map_or(NO_STATUS, |frame| frame.code.into()),
                Ok(message) => {
                    self.pongs += usize::from(message.is_pong());
                    continue;
                }
                Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => break,
                Err(Error::Capacity(_)) => {
                    self.received = self.most_bytes + 1;
                    return false;
                }
                Err(_) => ABNORMAL,
            };
            let _answers_the_close = socket.stream.flush();
            if !socket.is_closing {
                self.note(Event::Close.row(json!({"socket": socket.number, "by": "subject", "code": code})));
            }
            return false;
        }
        true
    }
}

impl Socket {
    fn is_link(&self) -> bool {
        !self.is_probe && !self.is_closing
    }
}
