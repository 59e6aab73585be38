//! The scripted model: an HTTP server that plays a [`Script`] in one API's dialect, and logs what it hears.

mod anthropic;
mod dialect;
mod gemini;
mod openai_chat;
mod openai_responses;
mod script;
#[cfg(test)]
mod tests;

use std::fs::File;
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
use tokio::runtime::{Handle, Runtime};
use tokio::sync::oneshot;

pub use self::dialect::{Tokens, ToolCall};
use self::script::{Answer, Playback};
pub use self::script::{HttpError, Log, Reply, SIDE_REPLY, Script, Step};
use crate::registry::record_config::DialectName;
use crate::sys::threads::lock;

const LARGEST_REQUEST: usize = 64 << 20;

fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// It serves until it is dropped.
pub struct Model {
    playback: Arc<Mutex<Playback>>,
    runtime: Handle,
    server: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Model {
    /// It listens nowhere yet.
    pub fn new(dialect: DialectName, sides: Vec<(String, String)>) -> io::Result<Self> {
        let (runtime, (stop, stopped)) = (runtime()?, oneshot::channel());
        let (playback, handle) = (Arc::new(Mutex::new(Playback::new(dialect, sides))), runtime.handle().clone());
        let thread = std::thread::spawn(move || _ = runtime.block_on(stopped));
        Ok(Self { playback, runtime: handle, server: Some((stop, thread)) })
    }

    /// Listens on a free port of this machine's loopback.
    pub fn on_loopback(&self) -> io::Result<u16> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        listener.set_nonblocking(true)?;
        self.serve(listener);
        Ok(port)
    }

    /// `listener` must not block.
    pub fn serve(&self, listener: TcpListener) {
        self.server()(listener);
    }

    /// [`Self::serve`], for another owner.
    pub fn server(&self) -> impl Fn(TcpListener) + Send + Sync + use<> {
        let routes = Router::new().fallback(respond).layer(DefaultBodyLimit::max(LARGEST_REQUEST));
        let (routes, runtime) = (routes.with_state(Arc::clone(&self.playback)), self.runtime.clone());
        move |listener| {
            let routes = routes.clone();
            runtime.spawn(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await });
        }
    }

    /// Appends each request to this file as it comes, under the id of a start.
    pub fn keep_requests(&self, file: &Path, start: &str) -> io::Result<()> {
        lock(&self.playback).kept = Some((File::options().create(true).append(true).open(file)?, start.into()));
        Ok(())
    }

    pub fn expect_no_tools(&self) {
        lock(&self.playback).has_no_tools = true;
    }

    /// Plays `script` while `during` runs, and gives what was heard meanwhile.
    pub fn play<T>(&self, script: Script, during: impl FnOnce() -> T) -> (T, Log) {
        lock(&self.playback).begin(script);
        let result = during();
        (result, lock(&self.playback).end())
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

async fn respond(State(playback): State<Arc<Mutex<Playback>>>, uri: Uri, body: Bytes) -> Response {
    let target = uri.path_and_query().map_or("", |target| target.as_str());
    let Answer { status, headers, body, rendezvous, wait } = lock(&playback).answer(target, &body);
    tokio::time::sleep(wait).await;
    if let Some((barrier, patience)) = rendezvous
        && tokio::time::timeout(patience, barrier.wait()).await.is_err()
    {
        lock(&playback).note_lone_request();
    }
    let mut response = (StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST), body).into_response();
    for (name, value) in headers {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}
