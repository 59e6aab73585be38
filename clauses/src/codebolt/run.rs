//! One life of a process, from its `spawn` row to its `exit` row.

use serde_json::Value;

use super::{Event, Kind, text_of, type_of};
use crate::core::{BadFile, Finding, text};
use crate::formats::conversation::{Conversation, Row};

/// The close code of a socket that ended with no closing handshake.
const ABNORMAL_CLOSE: u64 = 1006;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    App,
    AgentServer,
}

impl Link {
    pub fn name(self) -> &'static str {
        match self {
            Self::App => "app",
            Self::AgentServer => "agent_server",
        }
    }

    pub fn other(self) -> Self {
        if self == Self::App { Self::AgentServer } else { Self::App }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// Its place in its run.
    pub index: usize,
    pub time_ms: u64,
    pub link: Link,
    pub kind: Kind,
    pub row: &'a Row,
}

impl<'a> Entry<'a> {
    fn read(row: &'a Row, index: usize, earlier_ms: u64) -> Result<Self, String> {
        let value = &row.value;
        let time_ms = match &value["t_ms"] {
            Value::Null => earlier_ms,
            time => time.as_f64().filter(|ms| (0.0..1e15).contains(ms)).ok_or("`t_ms` must be milliseconds")? as u64,
        };
        let link = match &value["link"] {
            Value::Null => Link::App,
            link if link == "app" => Link::App,
            link if link == "agent_server" => Link::AgentServer,
            link => return Err(format!("`link` must be \"app\" or \"agent_server\", not {}", text::shown(link))),
        };
        let kind = Kind::of(value)?;
        if kind == Kind::Event(Event::FsProbe) && !(value["path"].is_string() && value["exists"].is_boolean()) {
            return Err("an `fs_probe` needs a `path`, and `exists` as true or false".into());
        }
        Ok(Self { index, time_ms: time_ms.max(earlier_ms), link, kind, row })
    }

    pub fn get(&self, key: &str) -> &'a Value {
        &self.row.value[key]
    }

    pub fn frame(&self) -> &'a Value {
        self.get("frame")
    }

    pub fn frame_type(&self) -> &'a str {
        type_of(self.frame())
    }

    pub fn is(&self, event: Event) -> bool {
        self.kind == Kind::Event(event)
    }

    pub fn is_to(&self, link: Link) -> bool {
        self.kind == Kind::ToSubject && self.link == link
    }

    pub fn is_from(&self, link: Link) -> bool {
        self.kind == Kind::FromSubject && self.link == link
    }

    /// Whether this is the host closing the application's socket. Rows with no `by` are told by their code.
    pub fn is_host_leaving(&self) -> bool {
        let by_host = self.get("by").as_str().map_or(self.get("code") != ABNORMAL_CLOSE, |by| by == "driver");
        self.is(Event::Close) && self.link == Link::App && by_host
    }

    /// Whether this is an exit, or a socket that went as those of a dying process do.
    pub fn is_sign_of_death(&self) -> bool {
        self.is(Event::Exit)
            || (self.is(Event::Close) && self.get("code") == ABNORMAL_CLOSE && self.get("by") != "driver")
    }

    pub fn ms_since(&self, earlier: &Self) -> u64 {
        self.time_ms.saturating_sub(earlier.time_ms)
    }
}

/// How a subject stopped being one that can be talked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breakdown {
    Died,
    Untyped,
    Flooded,
}

#[derive(Debug)]
pub struct Run<'a> {
    pub conversation: &'a Conversation,
    /// Never empty.
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Run<'a> {
    /// Each `spawn` row begins a run.
    pub fn all(conversation: &'a Conversation) -> Result<Vec<Self>, BadFile> {
        let mut runs: Vec<Self> = Vec::new();
        for row in &conversation.rows {
            if runs.is_empty() || Event::Spawn.is_of(&row.value) {
                runs.push(Self { conversation, entries: Vec::new() });
            }
            let Some(Self { entries, .. }) = runs.last_mut() else { continue };
            let entry = Entry::read(row, entries.len(), entries.last().map_or(0, |entry| entry.time_ms));
            entries.push(entry.map_err(|problem| BadFile::new(&conversation.file, row.line, problem))?);
        }
        Ok(runs)
    }

    /// A member of the `spawn` row.
    pub fn setting(&self, key: &str) -> &'a Value {
        self.entries[0].get(key)
    }

    /// The rows up to the one with which the recorder ends the process. What follows is not the subject's doing.
    pub fn until_terminated(&self) -> &[Entry<'a>] {
        let end = self.entries.iter().position(|entry| entry.is(Event::TerminateByDriver));
        &self.entries[..end.map_or(self.entries.len(), |end| end + 1)]
    }

    pub fn connection(&self) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.is(Event::Connect) && entry.link == Link::App)
    }

    /// The row that shows that it was started and never dialled.
    pub fn never_connected(&self) -> Option<&Entry<'a>> {
        let spoke = self
            .entries
            .iter()
            .any(|entry| entry.is(Event::Connect) || matches!(entry.kind, Kind::ToSubject | Kind::FromSubject));
        let ended =
            |entry: &&Entry| entry.is(Event::Exit) || entry.is(Event::NoReply) || entry.is(Event::TerminateByDriver);
        self.entries.iter().find(ended).filter(|_| !spoke)
    }

    /// The first breakdown before the host left.
    pub fn breakdown(&self) -> Option<(&Entry<'a>, Breakdown)> {
        let mut attended = self.until_terminated().iter().take_while(|entry| !entry.is_host_leaving());
        attended.find_map(|entry| match entry.kind {
            Kind::FromSubject if entry.frame_type().is_empty() => Some((entry, Breakdown::Untyped)),
            Kind::Event(Event::Flood) => Some((entry, Breakdown::Flooded)),
            Kind::Event(Event::Exit) => Some((entry, Breakdown::Died)),
            Kind::Event(Event::Close) if entry.link == Link::App => Some((entry, Breakdown::Died)),
            _ => None,
        })
    }

    /// A breakdown in words, as the end of a sentence about the subject.
    pub fn describe(&self, entry: &Entry, breakdown: Breakdown) -> String {
        match breakdown {
            Breakdown::Died => self.ending().unwrap_or_else(|| "closed its socket to the application".into()),
            Breakdown::Untyped => format!("sent {}, which is no JSON object with a `type`", text::shown(entry.frame())),
            Breakdown::Flooded => format!("sent more than {}", text_of(entry.get("limit"))),
        }
    }

    /// How the process ended, if it did so by itself.
    pub fn ending(&self) -> Option<String> {
        Some(match self.exit_status()? {
            (Value::Null, signal) => format!("was ended by {}", signal.as_str().unwrap_or("a signal")),
            (code, _) => format!("exited with code {code}"),
        })
    }

    /// Its code and its signal.
    pub fn exit_status(&self) -> Option<(&'a Value, &'a Value)> {
        let exit = self.until_terminated().iter().find(|entry| entry.is(Event::Exit))?;
        Some((exit.get("code"), exit.get("signal")))
    }

    pub fn exited_well(&self) -> bool {
        self.until_terminated().iter().any(|entry| entry.is(Event::Exit) && entry.get("code") == 0)
    }

    pub fn locate(&self, finding: Finding, entry: &Entry) -> Finding {
        let finding = self.conversation.locate(finding, entry.row);
        if entry.frame().is_null() { finding } else { finding.excerpt(&text::shown(entry.frame())) }
    }

    /// Places a finding, and shows the subject's last output in place of the row where there is any.
    pub fn locate_with_output(&self, finding: Finding, entry: &Entry) -> Finding {
        let finding = self.locate(finding, entry);
        let exit = self.entries.iter().rfind(|entry| entry.is(Event::Exit));
        match exit.map(|exit| text_of(exit.get("last_error")).trim()).filter(|output| !output.is_empty()) {
            Some(output) => finding.excerpt(output),
            None => finding,
        }
    }
}
