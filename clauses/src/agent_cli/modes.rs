//! The ways in which a provider can be called.

use std::fmt;

use clausal_kit::{McpServer, Pin, Request};

use super::manifest::Manifest;
use super::{Replay, Suite};
use crate::formats::capture::Scenario;

pub const PLATFORMS: [&str; 3] = ["linux", "darwin", "win32"];
/// Invented and of mixed case, so that no list holds them and any tidying shows.
pub const MODEL: &str = "Acme/Zephyr-9.1-XL";
pub const EFFORT: &str = "UltraDeep7";

pub fn pin(model: Option<&str>, effort: Option<&str>) -> Option<Pin> {
    Some(Pin { model: model.map(String::from), effort: effort.map(String::from) })
}

pub fn server() -> McpServer {
    let args = ["serve-thread", "--socket", "/run/host/thread.sock"].map(String::from).into();
    McpServer { name: "thread".into(), command: "/opt/host/bin/thread-server".into(), args, file: None }
}

/// A capability that the host asks for with an option.
pub struct Requested {
    pub capability: &'static str,
    pub option: &'static str,
    pub scenario: Scenario,
    pub needs_session: bool,
    pub set: fn(&mut Request),
    /// Sets another value, for an option that has one.
    pub set_other: Option<fn(&mut Request)>,
    pub is_set: fn(&Request) -> bool,
}

pub static REQUESTED: [Requested; 7] = [
    Requested {
        capability: "readOnlyExecution",
        option: "readOnly",
        scenario: Scenario::ReadOnly,
        needs_session: false,
        set: |request| request.read_only = true,
        set_other: None,
        is_set: |request| request.read_only,
    },
    Requested {
        capability: "sessionFork",
        option: "fork",
        scenario: Scenario::Fork,
        needs_session: true,
        set: |request| request.fork = true,
        set_other: None,
        is_set: |request| request.fork,
    },
    Requested {
        capability: "perCallBudget",
        option: "budgetUsd",
        scenario: Scenario::Budget,
        needs_session: false,
        set: |request| request.budget_usd = Some(1.25),
        set_other: Some(|request| request.budget_usd = Some(1.4)),
        is_set: |request| request.budget_usd.is_some(),
    },
    Requested {
        capability: "manualCompaction",
        option: "compact",
        scenario: Scenario::Compact,
        needs_session: true,
        set: |request| request.compact = true,
        set_other: None,
        is_set: |request| request.compact,
    },
    Requested {
        capability: "autocompactWindow",
        option: "autocompactTokens",
        scenario: Scenario::Autocompact,
        needs_session: false,
        set: |request| request.autocompact_tokens = Some(120_000),
        set_other: Some(|request| request.autocompact_tokens = Some(160_000)),
        is_set: |request| request.autocompact_tokens.is_some(),
    },
    Requested {
        capability: "standingInstructions",
        option: "instructions",
        scenario: Scenario::Instructions,
        needs_session: false,
        set: |request| request.instructions = Some("Answer briefly.".into()),
        set_other: Some(|request| request.instructions = Some("Answer in French.".into())),
        is_set: |request| request.instructions.is_some(),
    },
    Requested {
        capability: "sandboxWritableRoots",
        option: "writableRoots",
        scenario: Scenario::WritableRoots,
        needs_session: false,
        set: |request| request.writable_roots = vec!["/srv/notes".into(), "/srv/cache".into()],
        set_other: Some(|request| request.writable_roots = vec!["/srv/notes".into(), "/srv/out".into()]),
        is_set: |request| !request.writable_roots.is_empty(),
    },
];

#[derive(Clone, Copy)]
pub struct Mode {
    pub is_resumed: bool,
    pub platform: &'static str,
    pub has_pin: bool,
    pub has_mcp: bool,
    pub option: Option<&'static Requested>,
}

impl Mode {
    pub const FRESH: Self = Self { is_resumed: false, platform: "linux", has_pin: false, has_mcp: false, option: None };
    pub const RESUMED: Self = Self { is_resumed: true, ..Self::FRESH };

    /// A fresh call, and a resumed one if the provider has sessions.
    pub fn plain(manifest: &Manifest) -> impl Iterator<Item = Self> + use<> {
        [Self::FRESH].into_iter().chain(manifest.has_sessions().then_some(Self::RESUMED))
    }

    /// The simplest first.
    pub fn all(manifest: &Manifest) -> Vec<Self> {
        let mut modes = Vec::new();
        for platform in PLATFORMS {
            for (has_pin, has_mcp) in [(false, false), (true, false), (false, true), (true, true)] {
                modes.extend(Self::plain(manifest).map(|mode| Self { platform, has_pin, has_mcp, ..mode }));
            }
        }
        for requested in REQUESTED.iter().filter(|requested| manifest.claims(requested.capability)) {
            let fitting = Self::plain(manifest).filter(|mode| mode.is_resumed || !requested.needs_session);
            modes.extend(fitting.map(|mode| Self { has_pin: true, has_mcp: true, option: Some(requested), ..mode }));
        }
        modes
    }

    /// A compaction is no turn: it takes no prompt, and needs no model or tool.
    pub fn is_compaction(self) -> bool {
        self.option.is_some_and(|requested| requested.scenario == Scenario::Compact)
    }

    pub fn is_read_only(self) -> bool {
        self.option.is_some_and(|requested| requested.scenario == Scenario::ReadOnly)
    }

    pub fn replay(self, suite: &Suite) -> Replay<'_> {
        let (capture, session_id) = if self.is_resumed { suite.session() } else { (suite.hello(), "") };
        let mut request = Request::new(if self.is_resumed { Scenario::Resume } else { Scenario::Hello }.prompt());
        request.session_id = self.is_resumed.then(|| session_id.into());
        self.option.inspect(|requested| (requested.set)(&mut request));
        let extras = [(self.has_pin, "a pin"), (self.has_mcp, "an MCP server")].into_iter();
        let extras = extras.filter(|(has, _)| *has).map(|(_, name)| name).chain(self.option.map(|given| given.option));
        let extras: String = extras.map(|name| format!(", with {name}")).collect();
        suite
            .replay(capture)
            .asking(|asked| *asked = request)
            .pin(pin(Some(MODEL), Some(EFFORT)).filter(|_| self.has_pin))
            .mcp(self.has_mcp.then(server))
            .platform(self.platform)
            .under(format!("a {} call on {}{extras}", self.session_name(), self.platform))
    }

    fn session_name(self) -> &'static str {
        if self.is_resumed { "resumed" } else { "fresh" }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            Some(self.session_name()),
            self.has_pin.then_some("pin"),
            self.has_mcp.then_some("mcp"),
            self.option.map(|requested| requested.scenario.name()),
            (self.platform != "linux").then_some(self.platform),
        ];
        formatter.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join("+"))
    }
}
