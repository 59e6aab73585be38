//! The moves of which a provider's scenarios are made.

use std::collections::BTreeSet;
use std::time::Duration;

use clausal_clauses::codebolt::environment::protocol::{self, Op, Pace};
use clausal_clauses::codebolt::environment::script::Welcome;
use clausal_clauses::codebolt::{self, Event, Kind, Link};
use serde_json::{Value, json};

use super::disk;
use super::settings::Settings;
use super::workspace::Workspace;
use crate::contracts::codebolt::session::Session;
use crate::sys::{Error, Result};

pub const NAME: &str = "env-under-test";
/// Long enough for the redial that Codebolt's base class makes after a second.
pub const REDIAL: Duration = Duration::from_millis(1200);

pub struct EnvironmentHost {
    pub session: Session,
    pub pace: Pace,
    pub settings: Settings,
    /// That of the last start, once it is known to lie in the scratch folder.
    pub workspace: Option<Workspace>,
    /// Why the scenario could not be set up.
    pub failure: Option<Error>,
    /// What has gone unanswered is not asked again, as each wait is long.
    unanswered: BTreeSet<Op>,
    requests: usize,
}

impl EnvironmentHost {
    pub fn new(session: Session, pace: Pace, settings: Settings) -> Self {
        Self { session, pace, settings, failure: None, workspace: None, unanswered: BTreeSet::new(), requests: 0 }
    }

    /// A step of the harness's own, whose failure is not the provider's.
    pub fn must<T>(&mut self, step: Result<T>) -> Option<T> {
        step.map_err(|error| self.failure = Some(error)).ok()
    }

    pub fn welcome(&mut self, welcome: Welcome) {
        self.session.with(Link::AgentServer, |server| server.welcome = welcome);
    }

    pub fn is_linked(&mut self) -> bool {
        self.session.with(Link::AgentServer, |server| server.is_linked())
    }

    /// Sends a request, and gives the place from which to look for its reply.
    pub fn request(&mut self, op: Op, mut frame: Value) -> usize {
        self.requests += 1;
        frame["type"] = op.name().into();
        frame["requestId"] = format!("r-{}", self.requests).into();
        let is_of_start = matches!(op, Op::Start | Op::ProspectivePath);
        if is_of_start {
            frame["projectPath"] = self.session.folders.project().to_string_lossy().into();
        }
        if is_of_start || op == Op::Stop {
            for (key, value) in self.settings.start.clone().into_iter().chain([("environmentName".into(), NAME.into())])
            {
                if frame[&key].is_null() {
                    frame[key] = value;
                }
            }
        }
        self.session.send(Link::App, &frame);
        self.session.mark()
    }

    /// The reply, if it comes and reports no error.
    pub fn reply(&mut self, op: Op, mark: usize) -> Option<Value> {
        let patience = self.session.patience();
        let timeout = match op {
            Op::Start => patience + milliseconds(self.pace.registration_timeout_ms),
            // Codebolt's base class allows its teardown 15 s.
            Op::Stop | Op::Close => patience * 4,
            _ => patience,
        };
        let is_reply = |row: &Value| is_from(row, Link::App) && Op::of_reply(&row["frame"]) == Some(op);
        let Some(found) = self.session.expect(mark, timeout, is_reply) else {
            self.unanswered.insert(op);
            return None;
        };
        // So that a second reply is not taken for that of the next request.
        self.session.catch_up(Link::App);
        Some(self.session.rows()[found]["frame"].clone()).filter(|reply| protocol::error_of(reply).is_none())
    }

    pub fn answers(&self, op: Op) -> bool {
        !self.unanswered.contains(&op) && !self.session.is_over()
    }

    pub fn ask(&mut self, op: Op, frame: Value) -> Option<Value> {
        if !self.answers(op) {
            return None;
        }
        let mark = self.request(op, frame);
        self.reply(op, mark)
    }

    /// Asks a file operation of its one or two paths.
    pub fn file(&mut self, op: Op, paths: &[&str]) -> Option<Value> {
        let mut frame: Value = op.path_keys().iter().copied().zip(paths.iter().copied()).collect();
        if op == Op::Write {
            frame["content"] = "written\n".into();
        }
        self.ask(op, frame)
    }

    pub fn write(&mut self, path: &str, content: &str) -> Option<Value> {
        self.ask(Op::Write, json!({"path": path, "content": content}))
    }

    /// Sends frames, and waits for those that must come out on the other link.
    pub fn relay(&mut self, link: Link, frames: &[Value]) {
        let (mark, is_linked) = (self.session.mark(), self.is_linked());
        frames.iter().for_each(|frame| self.session.send(link, frame));
        if is_linked {
            self.await_relayed(link, frames, mark);
        }
    }

    pub fn await_relayed(&mut self, link: Link, frames: &[Value], mark: usize) {
        for frame in frames.iter().filter_map(|frame| protocol::relayed(link, frame)) {
            let is_copy = |row: &Value| {
                is_from(row, link.other()) && codebolt::type_of(&row["frame"]) == codebolt::type_of(frame)
            };
            if self.session.expect(mark, self.session.patience(), is_copy).is_none() {
                break;
            }
        }
        self.session.catch_up(link.other());
    }

    /// Closes the link, and waits for the provider to register again or to report `degraded`.
    pub fn drop_link(&mut self, politely: bool) {
        self.session.with(Link::AgentServer, |server| server.hang_up(politely));
        let (mark, patience) = (self.session.mark(), self.session.patience());
        let noticed = |row: &Value| is_registration(row) || row["frame"]["status"] == "degraded";
        self.session.find(mark, milliseconds(self.pace.provider_heartbeat_ms) * 2 + patience / 2, noticed);
    }

    /// Gives the provider time to clear up, watches it for `watch`, and records what is left.
    pub fn settle(&mut self, watch: Duration) {
        let project = self.session.folders.project();
        let (workspace, is_remote) = (self.workspace.take(), self.is_remote());
        let left = |session: &Session| match &workspace {
            Some(Workspace { named, real }) => {
                Vec::from_iter((real.exists() && *real != project).then(|| named.clone()))
            }
            None if is_remote => Vec::new(),
            None => disk::workspaces(&session.folders, NAME),
        };
        self.session.pause(watch);
        self.session.wait(self.session.patience(), |session| {
            !session.with(Link::AgentServer, |server| server.is_linked()) && left(session).is_empty()
        });
        for path in left(&self.session) {
            self.session.record(Event::FsProbe.row(json!({"path": path.to_string_lossy(), "exists": true})));
        }
        self.session.record(Event::GitBranches.row(json!({"value": disk::branches(&self.session.folders)})));
    }
}

pub fn milliseconds(count: u32) -> Duration {
    Duration::from_millis(count.into())
}

pub fn is_from(row: &Value, link: Link) -> bool {
    Kind::FromSubject.is_of(row) && row["link"] == link.name()
}

pub fn is_registration(row: &Value) -> bool {
    Kind::ToSubject.is_of(row) && row["frame"]["type"] == "registered"
}
