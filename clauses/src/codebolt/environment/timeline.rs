//! A provider's run, with each request joined to its replies and to the state that it met.

use std::collections::{BTreeMap, VecDeque};

use serde::Deserialize;
use serde_json::Value;

use super::protocol::{self, Op, Pace};
use super::workspace;
use crate::codebolt::{Breakdown, Entry, Event, Kind, Link, Run, text_of};
use crate::core::{Code, Finding, Findings, text};
use crate::formats::conversation::Conversation;

/// A recording that goes on this long without a reply shows that none came.
const SILENCE_MS: u64 = 5000;
/// A link that is still open this long after a reply was left open.
const CLOSING_MS: u64 = 100;

pub const BROKE_DOWN_HELP: &str = "Catch the error and reply with it. Keep the process and its socket alive, and send \
                                   only JSON objects with a `type`.";

/// The state that a request meets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    New,
    Starting,
    Failed,
    Running,
    Stopped,
}

pub struct Exchange<'a> {
    pub op: Op,
    pub request: Entry<'a>,
    pub replies: Vec<Entry<'a>>,
    pub phase: Phase,
    /// The workspace of the last start that had succeeded when it was sent.
    pub workspace: Option<&'a str>,
    /// The recorder gave up waiting.
    timed_out: bool,
    /// A start that a stop overtook. It may end either way.
    interrupted: bool,
}

impl<'a> Exchange<'a> {
    pub fn reply(&self) -> Option<&Entry<'a>> {
        self.replies.first()
    }

    pub fn error(&self) -> Option<String> {
        self.reply().and_then(|reply| protocol::error_of(reply.frame())).map(|error| text::clip(error.trim(), 300))
    }

    /// The reply, if it reports no error.
    pub fn success(&self) -> Option<&Entry<'a>> {
        self.reply().filter(|reply| protocol::error_of(reply.frame()).is_none())
    }

    pub fn paths(&self) -> Vec<&'a str> {
        self.op.path_keys().iter().map(|key| text_of(&self.request.frame()[key])).collect()
    }

    /// The workspace that a start's reply names.
    pub fn named_workspace(&self) -> Option<&'a str> {
        self.success()?.frame()["message"]["workspacePath"].as_str().filter(|path| !path.is_empty())
    }
}

pub struct Timeline<'a> {
    pub run: &'a Run<'a>,
    /// The rows up to a breakdown or to the end of the run.
    pub entries: &'a [Entry<'a>],
    pub exchanges: Vec<Exchange<'a>>,
    pub pace: Pace,
    /// After each row, how many links to the agent server are open.
    links: Vec<usize>,
    /// After each row, the state of the provider.
    phases: Vec<Phase>,
    breakdown: Option<(&'a Entry<'a>, Breakdown)>,
}

/// Has `judge` judge each run, and reports a breakdown if it falls to the clause that owns `broke_down`.
pub fn each(runs: &[Run], findings: &mut Findings, broke_down: &Code, judge: fn(&Timeline, &mut Findings)) {
    for timeline in runs.iter().map(Timeline::of) {
        judge(&timeline, findings);
        if let Some((entry, breakdown)) = timeline.breakdown
            && broke_down.check() == timeline.suspect()
        {
            let last = timeline.entries.iter().rfind(|entry| entry.is_to(Link::App) && !is_answer(entry));
            let when = last.map_or(String::new(), |last| format!("after `{}`, ", text::clip(last.frame_type(), 60)));
            let message = format!("{when}the provider {}", timeline.run.describe(entry, breakdown));
            let symptom =
                Some(format!("{:?} {breakdown:?} {:?}", last.map(Entry::frame_type), timeline.run.exit_status()));
            findings.fail(timeline.run.locate_with_output(Finding { symptom, ..broke_down.finding(message) }, entry));
        }
    }
}

/// The clause that says why no environment got to run.
pub fn obstacle(conversation: &Conversation) -> Option<&'static str> {
    let runs = Run::all(conversation).ok()?;
    let timeline = Timeline::of(runs.first()?);
    let has_workspace = |start| timeline.workspace_problem(start).is_none();
    let started = timeline.starts().any(|start| start.success().is_some() && has_workspace(start));
    (!started || timeline.breakdown.is_some()).then_some("starts-registered")
}

impl<'a> Timeline<'a> {
    pub fn of(run: &'a Run<'a>) -> Self {
        let breakdown = run.breakdown().filter(|_| run.never_connected().is_none());
        let attended = run.until_terminated();
        let left = attended.iter().find(|entry| entry.is_host_leaving());
        let end = breakdown.map(|(entry, _)| entry).or(left).map_or(attended.len(), |entry| entry.index + 1);
        let entries = &attended[..end];
        let (exchanges, phases) = join(entries);
        let was_closed = exchanges.last().is_some_and(|last| last.op == Op::Close && last.reply().is_some());
        let breakdown = breakdown.filter(|(_, how)| !(*how == Breakdown::Died && was_closed && run.exited_well()));
        let pace = Pace::deserialize(run.setting("pace")).unwrap_or_default();
        // A provider may exit once it is closed, and the recorder still looks at what it left.
        let entries = if breakdown.is_none() && was_closed { attended } else { entries };
        Self { run, entries, exchanges, pace, links: count_links(entries), phases, breakdown }
    }

    /// The clause that a breakdown falls to: the one that the run was made for, or else the one at work just then.
    fn suspect(&self) -> &'a str {
        if let Some(clause) = self.run.setting("clause").as_str() {
            return clause;
        }
        let Some(sent) = self.entries.iter().rfind(|entry| entry.is_to(Link::App) && !is_answer(entry)) else {
            return "starts-registered";
        };
        // A process that dies takes its links with it, which is no cause of its death.
        let is_cut_off =
            self.entries.iter().rfind(|entry| !entry.is_sign_of_death()).is_none_or(|last| self.links_after(last) == 0);
        let Some(last) = self.exchanges.last().filter(|last| last.request.index == sent.index) else {
            return if is_cut_off { "survives-link-loss" } else { "relays" };
        };
        match (last.op, last.phase) {
            (Op::Stop | Op::Close, _) => "stops-clean",
            (Op::Start, _) if last.success().is_some() && is_cut_off => "survives-link-loss",
            (Op::Start, Phase::Running) => "start-idempotent",
            (Op::Start, Phase::Stopped) => "restarts",
            (Op::Start, _) if self.handshake_failed(last) => "failed-start-clean",
            (Op::Start, _) => "starts-registered",
            (Op::ProspectivePath, _) => "path-foreseen",
            _ if is_cut_off && self.has_server() => "survives-link-loss",
            (Op::FullProject, _) => "project-listed",
            (Op::Patch, _) => "patch-applies",
            (Op::PullRequest, _) => "branch-pushed",
            (Op::Status, _) => "status-true",
            (Op::AgentStart, _) => "relays",
            (Op::Diff, _) => "diff-exact",
            _ => "files-answered",
        }
    }

    pub fn has_server(&self) -> bool {
        self.run.setting("agent_server") != false
    }

    /// Whether a clause about the agent server applies.
    pub fn needs_server(&self, findings: &mut Findings) -> bool {
        if !self.has_server() {
            findings.excuse("its meta.json says that it has no agent server");
        }
        self.has_server()
    }

    /// Whether the workspace can be seen only through the provider.
    pub fn is_remote(&self) -> bool {
        self.run.setting("workspace") == "remote"
    }

    /// Those requests of a kind that succeeded, with their replies. A provider need not support that kind.
    pub fn supported(&self, op: Op, findings: &mut Findings) -> Vec<(&Exchange<'a>, &Entry<'a>)> {
        let asked = || self.exchanges.iter().filter(|exchange| exchange.op == op);
        if let Some(failure) = asked().find_map(|exchange| self.failure(exchange)) {
            findings.excuse(&format!("`{}` is optional, and it {failure}", op.name()));
        }
        asked().filter_map(|exchange| Some((exchange, exchange.success()?))).collect()
    }

    /// What the recorder saw of the work that a reply handed over.
    pub fn delivery(&self, reply: &Entry) -> Option<&'a Entry<'a>> {
        self.after(reply, |_| true).iter().find(|entry| entry.is(Event::Delivered))
    }

    pub fn broke_down(&self) -> bool {
        self.breakdown.is_some()
    }

    pub fn last(&self) -> &'a Entry<'a> {
        &self.entries[self.entries.len() - 1]
    }

    pub fn starts(&self) -> impl Iterator<Item = &Exchange<'a>> {
        self.exchanges.iter().filter(|exchange| exchange.op == Op::Start && !exchange.interrupted)
    }

    pub fn exchange_at(&self, entry: &Entry) -> Option<&Exchange<'a>> {
        let found = self.exchanges.binary_search_by_key(&entry.index, |exchange| exchange.request.index);
        found.ok().map(|index| &self.exchanges[index])
    }

    pub fn links_after(&self, entry: &Entry) -> usize {
        self.links[entry.index]
    }

    pub fn phase_after(&self, entry: &Entry) -> Phase {
        self.phases.get(entry.index).copied().unwrap_or(Phase::Stopped)
    }

    /// Whether the last link of a running environment went with this row.
    pub fn is_link_loss(&self, entry: &Entry) -> bool {
        let was_linked = entry.index > 0 && self.links[entry.index - 1] > 0;
        was_linked && self.links_after(entry) == 0 && self.phase_after(entry) == Phase::Running
    }

    /// The rows after `entry`, up to the next request for which `ends` holds.
    pub fn after(&self, entry: &Entry, ends: fn(Op) -> bool) -> &'a [Entry<'a>] {
        let rest = &self.entries[entry.index + 1..];
        let is_end = |entry: &Entry| entry.is_to(Link::App) && Op::of_request(entry.frame()).is_some_and(ends);
        &rest[..rest.iter().position(is_end).unwrap_or(rest.len())]
    }

    /// The rows after `entry`, up to the next start, stop or close.
    pub fn aftermath(&self, entry: &Entry) -> &'a [Entry<'a>] {
        self.after(entry, Op::is_lifecycle)
    }

    pub fn is_unanswered(&self, exchange: &Exchange) -> bool {
        let waited = !self.broke_down() && self.last().ms_since(&exchange.request) >= SILENCE_MS;
        exchange.replies.is_empty() && (exchange.timed_out || waited)
    }

    /// What went wrong with a request, as the end of a sentence about it.
    pub fn failure(&self, exchange: &Exchange) -> Option<String> {
        let error = exchange.error().map(|error| format!("failed: {error}"));
        error.or_else(|| self.is_unanswered(exchange).then(|| "got no reply".into()))
    }

    /// The rows between a start and its reply.
    pub fn handshake(&self, start: &Exchange) -> &'a [Entry<'a>] {
        match start.reply() {
            Some(reply) => &self.entries[start.request.index..reply.index],
            None => self.aftermath(&start.request),
        }
    }

    pub fn was_registered(&self, start: &Exchange) -> bool {
        self.handshake(start).iter().any(is_registration)
    }

    /// Whether the agent server, and not the provider, kept this start from succeeding.
    pub fn handshake_failed(&self, start: &Exchange) -> bool {
        let tried = self.handshake(start).iter().any(|entry| is_dial(entry) || entry.is(Event::Refuse));
        let found_nobody = start.error().is_some_and(|error| error.contains("ECONNREFUSED"));
        (tried || found_nobody) && !self.was_registered(start)
    }

    /// Why a start that succeeded has no usable workspace.
    pub fn workspace_problem(&self, start: &Exchange) -> Option<String> {
        let Some(path) = start.named_workspace() else { return Some("names no `workspacePath`".into()) };
        let mut probes = self.aftermath(start.reply()?).iter().filter(|entry| entry.is(Event::FsProbe));
        let probe = probes.find(|probe| probe.get("path") == path)?;
        let problem = match (probe.get("exists").as_bool(), probe.get("foreign").as_bool()) {
            (_, Some(true)) => "is no folder of its own to write in",
            (Some(false), _) => "does not exist",
            _ => return None,
        };
        Some(format!("names the workspace {}, which {problem}", text::shown(&path)))
    }

    /// The folders that the last look after `reply` still found. The project itself may stay.
    pub fn folders_left(&self, reply: &Entry, workspace: Option<&str>) -> Vec<&'a Entry<'a>> {
        let probes = self.aftermath(reply).iter().filter(|entry| entry.is(Event::FsProbe));
        let latest: BTreeMap<_, _> = probes.map(|probe| (text_of(probe.get("path")), probe)).collect();
        let project = self.exchanges.iter().find_map(|start| start.request.frame()["projectPath"].as_str());
        let is_its_own = |path: &str| {
            Some(path) != project && workspace.is_none_or(|workspace| workspace::inside(workspace, path).is_some())
        };
        let left = latest.into_iter().filter(|(path, probe)| probe.get("exists") == true && is_its_own(path));
        left.map(|(_, probe)| probe).collect()
    }

    /// The last row after `reply` at which a link was still open, if the recorder waited for it to close.
    pub fn link_left(&self, reply: &Entry) -> Option<&'a Entry<'a>> {
        let last = self.aftermath(reply).last().filter(|_| !self.broke_down())?;
        (self.links_after(last) > 0 && last.ms_since(reply) >= CLOSING_MS).then_some(last)
    }

    pub fn finding(&self, code: &Code, message: impl Into<String>, entry: &Entry) -> Finding {
        self.run.locate(code.finding(message), entry)
    }

    /// A finding about a request that failed: at its reply or, where none came, with the provider's last output.
    pub fn failed(&self, code: &Code, message: impl Into<String>, exchange: &Exchange) -> Finding {
        match exchange.reply() {
            Some(reply) => self.finding(code, message, reply),
            None => self.run.locate_with_output(code.finding(message), &exchange.request),
        }
    }
}

pub fn is_dial(entry: &Entry) -> bool {
    entry.is(Event::Connect) && entry.link == Link::AgentServer && protocol::is_dial(text_of(entry.get("url")))
}

/// Whether it is the application's reply to a request of the provider's own.
pub fn is_answer(entry: &Entry) -> bool {
    entry.get("answers") == true
}

pub fn is_registration(entry: &Entry) -> bool {
    entry.is_to(Link::AgentServer) && entry.frame_type() == "registered"
}

pub fn is_heartbeat(entry: &Entry) -> bool {
    entry.is_from(Link::App) && matches!(entry.frame_type(), "providerHeartbeat" | "environmentHeartbeat")
}

/// Gives each reply to the oldest request of its kind that still waits, or else to the latest.
fn join<'a>(entries: &[Entry<'a>]) -> (Vec<Exchange<'a>>, Vec<Phase>) {
    let mut exchanges: Vec<Exchange> = Vec::new();
    let mut waiting: BTreeMap<Op, VecDeque<usize>> = BTreeMap::new();
    let mut latest: BTreeMap<Op, usize> = BTreeMap::new();
    let (mut phase, mut workspace, mut phases) = (Phase::New, None, Vec::new());
    for entry in entries {
        if let Some(op) = Op::of_request(entry.frame()).filter(|_| entry.is_to(Link::App)) {
            waiting.entry(op).or_default().push_back(exchanges.len());
            latest.insert(op, exchanges.len());
            if let Some(start) = latest.get(&Op::Start).filter(|_| op.is_ending() && phase == Phase::Starting) {
                exchanges[*start].interrupted = !exchanges[*start].timed_out;
            }
            let (request, replies) = (*entry, Vec::new());
            exchanges.push(Exchange { op, request, replies, phase, workspace, timed_out: false, interrupted: false });
            phase = match (op, phase) {
                (Op::Start, Phase::Running) => phase,
                (Op::Start, _) => Phase::Starting,
                (Op::Stop | Op::Close, Phase::Starting | Phase::Running) => Phase::Stopped,
                _ => phase,
            };
        } else if let Some(op) = Op::of_reply(entry.frame()).filter(|_| entry.is_from(Link::App))
            && let Some(index) = waiting.get_mut(&op).and_then(VecDeque::pop_front).or(latest.get(&op).copied())
        {
            let exchange = &mut exchanges[index];
            exchange.replies.push(*entry);
            if op == Op::Start && phase == Phase::Starting {
                phase = if exchange.success().is_some() { Phase::Running } else { Phase::Failed };
                workspace = exchange.named_workspace();
            }
        } else if entry.is(Event::NoReply) {
            std::mem::take(&mut waiting).into_values().flatten().for_each(|index| exchanges[index].timed_out = true);
        }
        phases.push(phase);
    }
    (exchanges, phases)
}

/// A `close` row with no `socket` number is taken to close a probe before a link.
fn count_links(entries: &[Entry]) -> Vec<usize> {
    let (mut links, mut probes) = (0_usize, Vec::<&Value>::new());
    let mut counts = Vec::new();
    for entry in entries {
        match (entry.link, entry.kind) {
            _ if is_dial(entry) => links += 1,
            (Link::AgentServer, Kind::Event(Event::Connect)) => probes.push(entry.get("socket")),
            (Link::AgentServer, Kind::Event(Event::Close)) => {
                match probes.iter().rposition(|probe| *probe == entry.get("socket")) {
                    Some(probe) => _ = probes.remove(probe),
                    None => links = links.saturating_sub(1),
                }
            }
            _ => {}
        }
        counts.push(links);
    }
    counts
}
