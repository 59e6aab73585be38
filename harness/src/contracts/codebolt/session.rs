//! One run of a subject: its process, its scratch folder, its servers, and the rows of all that happens.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

use clausal_clauses::codebolt::agent::host::AgentHost;
use clausal_clauses::codebolt::environment::protocol;
use clausal_clauses::codebolt::{self, Event, Kind, Link};
use clausal_clauses::service::values::map_strings;
use serde_json::{Value, json};

use super::clock::{Clock, Moment};
use super::folders::Folders;
use super::port::Port;
use super::server::Server;
use super::settings;
use crate::contracts::Setup;
use crate::launch::{self, Install, Mount, Started};
use crate::registry::Limits;
use crate::sys::process::{Group, Tail};
use crate::sys::threads::{self, Seat, Seats};
use crate::sys::{Error, IoContext, Result};

/// How many rows a subject may cause, beyond a few for each frame that it is sent.
const MOST_ROWS: usize = 10_000;
const KEPT_OUTPUT: usize = 1500;
/// How long to wait for a pong, which not every client sends.
const PONG_PATIENCE: Duration = Duration::from_millis(300);

static RUNNING: Seats = Seats::new();
/// A runtime keeps a core busy while it loads, and mostly waits after that.
static LOADING: Seats = Seats::new();

/// What a contract adds to a run.
#[derive(Default)]
pub struct Extras {
    pub variables: BTreeMap<String, String>,
    pub agent_server: Option<Port>,
    /// It answers what a provider asks of the application, whatever else goes on.
    pub application: Option<AgentHost>,
    /// Further members of the `spawn` row.
    pub settings: Value,
}

/// Fields drop in order: the process goes before its ports, so that it can never dial their next holder.
pub struct Session {
    process: Group,
    servers: Vec<Server>,
    pub folders: Folders,
    output: Tail,
    limits: Limits,
    began: Instant,
    pub clock: Clock,
    application: Option<AgentHost>,
    /// The types of the frames that the agent server has sent. A provider only passes those on.
    relayed: BTreeSet<String>,
    rows: Vec<Value>,
    most_rows: usize,
    has_exited: bool,
    /// It can no longer be talked to.
    is_over: bool,
    answers_pings: bool,
    /// A wait ended before the subject had had its time.
    was_starved: bool,
    _seat: Seat,
}

impl Session {
    pub fn start(setup: &Setup, mut folders: Folders, extras: Extras) -> Result<Self> {
        let (limits, access) = (setup.registry.config.limits, setup.access()?);
        let app = Port::take(None, access.has_own_network())?;
        let mut launch = access.provider(&setup.program, folders.root(), limits.memory_bytes())?;
        let (program, git) = (launch.program().to_owned(), Install::of_tool("git").ok());
        launch.mount(git.iter().flat_map(Install::needs).map(Mount::read).chain([folders.temp_mount()]));
        let own_path = launch.command.get_envs().find_map(|(name, value)| value.filter(|_| name == "PATH"));
        let own_path: Vec<_> = own_path.iter().flat_map(std::env::split_paths).collect();
        let tools = own_path.iter().map(PathBuf::as_path).chain(program.parent());
        let path = launch::search_path(tools.chain(git.iter().flat_map(Install::path_folders)));
        let mut variables = variables(&folders, app.number, &path);
        variables.extend(settings::variables(&setup.meta)?.into_iter().chain(extras.variables));
        launch.command.envs(&variables);
        // So that `deterministic` sees a process id in a frame.
        static RUNS: AtomicU8 = AtomicU8::new(0);
        launch.skipped_ids = RUNS.fetch_add(1, Ordering::Relaxed);

        let agent_server = extras.agent_server.map(|port| (Link::AgentServer, port));
        let mut ports: Vec<_> = [(Link::App, app)].into_iter().chain(agent_server).collect();
        launch.ports = ports.iter().map(|(_, port)| port.number).collect();
        let (reader, writer) = std::io::pipe().cannot("start", &program)?;
        let streams = [Stdio::null(), writer.try_clone().cannot("start", &program)?.into(), writer.into()];
        let (seat, is_confined) = (RUNNING.take(threads::jobs().unwrap_or(usize::MAX)), launch.confinement.is_some());
        let _loading = LOADING.take(threads::cores());
        let Started { group: process, mut listeners } = launch.spawn(streams).cannot("start", &program)?;
        ports.iter_mut().for_each(|(_, port)| port.adopt(&mut listeners));
        if is_confined {
            folders.note_own_temp();
        }

        let mut spawn = Event::Spawn.row(extras.settings);
        spawn["env"] = json!(variables);
        spawn["scratch"] = folders.root().to_string_lossy().into();
        let mut session = Self {
            clock: Clock::of(process.child.id()),
            application: extras.application,
            relayed: BTreeSet::new(),
            process,
            servers: ports.into_iter().map(|(link, port)| Server::new(link, port, limits.capture_bytes())).collect(),
            folders,
            output: Tail::of(Some(reader), KEPT_OUTPUT),
            limits,
            began: Instant::now(),
            rows: Vec::new(),
            most_rows: MOST_ROWS,
            has_exited: false,
            is_over: false,
            answers_pings: true,
            was_starved: false,
            _seat: seat,
        };
        session.record(spawn);
        // A runtime takes far longer to load than to answer.
        session.is_over = session
            .expect(0, session.patience() * 4, |row| Event::Connect.is_of(row) && row["link"] == "app")
            .is_none();
        // SDK 6 loses a frame that it reads together with the reply to its handshake.
        session.await_pong(Link::App, session.patience() / 2);
        Ok(session)
    }

    /// How long a subject may take over a reply.
    pub fn patience(&self) -> Duration {
        self.limits.replay_time()
    }

    pub fn is_over(&self) -> bool {
        self.is_over
    }

    pub fn rows(&self) -> &[Value] {
        &self.rows
    }

    /// The place of the next row.
    pub fn mark(&self) -> usize {
        self.rows.len()
    }

    pub fn record(&mut self, mut row: Value) {
        row["t_ms"] = json!(self.began.elapsed().as_millis());
        self.rows.push(row);
    }

    /// Acts on a link's server, and records what that did.
    pub fn with<T>(&mut self, link: Link, act: impl FnOnce(&mut Server) -> T) -> T {
        let server = &mut self.servers[link as usize];
        let (result, mut replies) = (act(server), Vec::new());
        for row in server.take_rows() {
            let is_untyped = Kind::FromSubject.is_of(&row) && codebolt::type_of(&row["frame"]).is_empty();
            self.is_over |= is_untyped || (link == Link::App && row["by"] == "subject");
            replies.extend(self.application_reply(link, &row));
            self.record(row);
        }
        replies.iter().for_each(|reply| self.answer(reply));
        result
    }

    fn answer(&mut self, reply: &Value) {
        let mark = self.mark();
        self.with(Link::App, |server| server.send(reply));
        self.rows[mark..].iter_mut().for_each(|row| row["answers"] = true.into());
    }

    fn application_reply(&mut self, link: Link, row: &Value) -> Option<Value> {
        let (application, frame) = (self.application.as_mut()?, &row["frame"]);
        if link == Link::AgentServer && Kind::ToSubject.is_of(row) {
            self.relayed.insert(codebolt::type_of(frame).into());
        }
        let is_own =
            link == Link::App && Kind::FromSubject.is_of(row) && !self.relayed.contains(codebolt::type_of(frame));
        (is_own && !protocol::is_report(frame)).then(|| application.answer(frame))?
    }

    pub fn send(&mut self, link: Link, frame: &Value) {
        if !self.is_over {
            self.most_rows += 8;
            self.with(link, |server| server.send(frame));
        }
    }

    /// Serves until `done` holds, and says whether it does. It stops early once the subject is gone.
    pub fn wait(&mut self, timeout: Duration, mut done: impl FnMut(&mut Self) -> bool) -> bool {
        let began = self.clock.now();
        loop {
            // Read before the poll, so that what came while this thread was kept waiting still counts.
            let (waited, is_late) = (began.real.elapsed(), self.clock.has_passed(timeout, began));
            let mark = self.mark();
            self.poll();
            if done(self) {
                return true;
            }
            if self.is_over || is_late {
                return false;
            }
            if self.mark() == mark {
                std::thread::sleep((waited / 10).clamp(Duration::from_micros(300), Duration::from_millis(5)));
            }
        }
    }

    pub fn pause(&mut self, time: Duration) {
        self.wait(time, |_| false);
    }

    /// The place of the first row from `mark` on that fits.
    pub fn find(&mut self, mut mark: usize, timeout: Duration, mut fits: impl FnMut(&Value) -> bool) -> Option<usize> {
        let found = self.wait(timeout, |session| {
            mark += session.rows[mark..].iter().take_while(|row| !fits(row)).count();
            mark < session.rows.len()
        });
        found.then_some(mark)
    }

    /// As [`Self::find`], and records that the wait was in vain.
    pub fn expect(&mut self, mark: usize, timeout: Duration, fits: impl FnMut(&Value) -> bool) -> Option<usize> {
        let began = self.clock.now();
        let found = self.find(mark, timeout, fits);
        if found.is_none() && !self.is_over {
            self.note_starvation(timeout, began);
            self.record(Event::NoReply.row(json!({"waited_ms": timeout.as_millis()})));
        }
        found
    }

    fn note_starvation(&mut self, timeout: Duration, began: Moment) {
        self.was_starved |= timeout >= self.patience() / 2 && self.clock.since(began) < timeout / 2;
    }

    /// Waits until the subject has read all that it was sent on a link, and we all that it sent before that.
    pub fn catch_up(&mut self, link: Link) {
        self.await_pong(link, PONG_PATIENCE);
    }

    fn await_pong(&mut self, link: Link, timeout: Duration) {
        let pongs = self.with(link, |server| server.pongs);
        if self.answers_pings && !self.is_over && self.with(link, Server::ping) {
            self.answers_pings = self.wait(timeout, |session| session.with(link, |server| server.pongs > pongs));
        }
    }

    pub fn await_exit(&mut self, timeout: Duration) {
        let began = self.clock.now();
        while !self.has_exited && !self.clock.has_passed(timeout, began) {
            self.poll();
            std::thread::sleep(Duration::from_millis(2));
        }
        if !self.has_exited {
            self.note_starvation(timeout, began);
        }
    }

    /// Ends the process if it still runs.
    pub fn finish(mut self) -> Result<Vec<Value>> {
        if self.rows.iter().any(|row| row["link"] == "app" && row["by"] == "subject") {
            // A socket closes a moment before its process is seen to have ended.
            self.await_exit(self.patience());
        }
        if self.was_starved {
            return Err(Error::Unable("this machine is too busy to run the scenario: try `--jobs 1`".into()));
        }
        self.rows[0]["patience_ms"] = json!((self.patience() + self.clock.lost).as_millis());
        if !self.has_exited {
            self.record(Event::TerminateByDriver.row(json!({})));
            self.record(Event::Exit.row(json!({"code": null, "signal": "SIGKILL"})));
        }
        let Self { process, output, folders, mut rows, .. } = self;
        drop(process);
        let anonymous = folders.anonymiser();
        rows.iter_mut().for_each(|row| *row = map_strings(row, &|text| anonymous(text).into()));
        let output = anonymous(&output.text());
        let last_output = &output[output.ceil_char_boundary(output.len().saturating_sub(KEPT_OUTPUT))..];
        if let Some(exit) = rows.iter_mut().rfind(|row| Event::Exit.is_of(row)).filter(|_| !output.is_empty()) {
            exit["last_error"] = last_output.into();
        }
        Ok(rows)
    }

    fn poll(&mut self) {
        if self.has_exited {
            return;
        }
        // Asked first, so that its last frames are read before its end is recorded.
        let status = self.process.try_wait().ok().flatten();
        let mut mark = usize::MAX;
        while self.excess().is_none() && mark != self.mark() {
            mark = self.mark();
            for link in [Link::AgentServer, Link::App].into_iter().skip(2 - self.servers.len()) {
                self.with(link, Server::poll);
            }
            if let Some(limit) = self.excess() {
                self.record(Event::Flood.row(json!({"limit": limit})));
                self.is_over = true;
            }
        }
        if let Some(status) = status {
            self.record(exit_row(status));
            (self.has_exited, self.is_over) = (true, true);
        }
    }

    /// The limit that the subject has passed.
    fn excess(&self) -> Option<String> {
        let received: u64 = self.servers.iter().map(|server| server.received).sum();
        let too_large = (received > self.limits.capture_bytes()).then(|| format!("{} MiB", self.limits.capture_mib));
        too_large.or_else(|| (self.rows.len() > self.most_rows).then(|| format!("{MOST_ROWS} frames")))
    }
}

fn exit_row(status: ExitStatus) -> Value {
    Event::Exit.row(json!({"code": status.code(), "signal": status.code().is_none().then(|| status.to_string())}))
}

/// What Codebolt's server sets, what any program needs, and one variable that is none of its business.
fn variables(folders: &Folders, port: u16, path: &std::ffi::OsStr) -> BTreeMap<String, String> {
    let (home, temp) = (folders.home(), folders.temp());
    let variables = [
        ("SOCKET_PORT", port.to_string().into()),
        ("agentId", "agent-1".into()),
        ("parentId", "app-1".into()),
        ("connectionId", "connection-1".into()),
        ("threadId", "thread-1".into()),
        ("RUN_ID", "run-1".into()),
        ("PATH", path.to_string_lossy()),
        ("HOME", home.to_string_lossy()),
        (if cfg!(windows) { "TEMP" } else { "TMPDIR" }, temp.to_string_lossy()),
        ("CLAUSAL_UNRELATED", "not-for-the-server".into()),
    ];
    variables.into_iter().map(|(name, value)| (name.into(), value.into_owned())).collect()
}
