//! The scripted model: an HTTP server that plays a [`Script`] in one API's dialect, and logs what it hears.

mod anthropic;
mod dialect;
mod gemini;
mod openai_chat;
mod openai_responses;
mod script;
#[cfg(test)]
mod tests;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

pub use self::dialect::{DialectName, Tokens, ToolCall};
use self::script::{Answer, Stage};
pub use self::script::{HttpError, Log, Script, Step};
use crate::process::lock;

const LARGEST_REQUEST: usize = 64 << 20;

pub fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// It serves until it is dropped.
pub struct Model {
    stage: Arc<Mutex<Stage>>,
    server: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Model {
    /// On a free port of loopback.
    pub fn on_loopback(dialect: DialectName, sides: Vec<(String, String)>) -> io::Result<(Self, u16)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        listener.set_nonblocking(true)?;
        Ok((Self::serve(dialect, sides, || tokio::net::TcpListener::from_std(listener))?, port))
    }

    /// On a socket in `folder`, for a sandbox that has a loopback of its own.
    #[cfg(unix)]
    pub fn on_socket(dialect: DialectName, sides: Vec<(String, String)>, folder: &Path) -> io::Result<Self> {
        // A socket's path may have only 107 bytes, which a deep temporary folder exceeds.
        let folder = std::fs::File::open(folder)?;
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&folder);
        let path = format!("/proc/self/fd/{descriptor}/{}", super::confine::SOCKET);
        Self::serve(dialect, sides, || tokio::net::UnixListener::bind(path))
    }

    #[cfg(not(unix))]
    pub fn on_socket(_dialect: DialectName, _sides: Vec<(String, String)>, _folder: &Path) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn serve<L: axum::serve::Listener<Addr: std::fmt::Debug>>(
        dialect: DialectName,
        sides: Vec<(String, String)>,
        listen: impl FnOnce() -> io::Result<L>,
    ) -> io::Result<Self> {
        let runtime = runtime()?;
        let listener = runtime.block_on(async { listen() })?;
        let stage = Arc::new(Mutex::new(Stage::new(dialect, sides)));
        let routes = Router::new().fallback(respond).layer(DefaultBodyLimit::max(LARGEST_REQUEST));
        let routes = routes.with_state(Arc::clone(&stage));
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(move || {
            runtime.spawn(async { axum::serve(listener, routes).await });
            let _sender_dropped = runtime.block_on(stopped);
        });
        Ok(Self { stage, server: Some((stop, thread)) })
    }

    /// Plays `script` while `during` runs, and gives what was heard meanwhile.
    pub fn play<T>(&self, script: Script, during: impl FnOnce() -> T) -> (T, Log) {
        lock(&self.stage).begin(script);
        let result = during();
        (result, lock(&self.stage).end())
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.server.take() {
            drop(stop);
            let _panic_already_shown = thread.join();
        }
    }
}

async fn respond(State(stage): State<Arc<Mutex<Stage>>>, uri: Uri, body: Bytes) -> Response {
    let Answer { status, headers, body, rendezvous } = lock(&stage).answer(uri.path(), &body);
    if let Some((barrier, patience)) = rendezvous
        && tokio::time::timeout(patience, barrier.wait()).await.is_err()
    {
        lock(&stage).note_lone_request();
    }
    let mut response = (StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST), body).into_response();
    for (name, value) in headers {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}
