//! The situations that a capture can show.

pub const HELLO_PROMPT: &str = "Reply with the single word: hello";
pub const RESUME_PROMPT: &str = "Reply with the single word: again";
/// The sentence that a tool prints in `tool-notice`, and that the reply holds in `reply-notice`.
pub const NOTICE: &str = "Rate limit reached. Try again in 5 hours.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scenario {
    Hello,
    Resume,
    ToolNotice,
    ReplyNotice,
    Recovered,
    Warning,
    Limit,
    Failure,
    BadSession,
    Thread,
    ReadOnly,
    Fork,
    Budget,
    Compact,
    Autocompact,
    Instructions,
    WritableRoots,
    Concurrent,
    Auth,
    SubAgent,
    EmptyReply,
    Prompt,
}

impl Scenario {
    /// The scenario of a name that is safe as a new file's name on any system.
    pub fn of_new(name: &str) -> Option<Self> {
        let is_tag =
            name.len() <= 80 && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
        Self::of(name).filter(|_| is_tag)
    }

    pub const ALL: [(Self, &str); 22] = [
        (Self::Hello, "hello"),
        (Self::Resume, "resume"),
        (Self::ToolNotice, "tool-notice"),
        (Self::ReplyNotice, "reply-notice"),
        (Self::Recovered, "recovered"),
        (Self::Warning, "warning"),
        (Self::Limit, "limit"),
        (Self::Failure, "failure"),
        (Self::BadSession, "bad-session"),
        (Self::Thread, "thread"),
        (Self::ReadOnly, "read-only"),
        (Self::Fork, "fork"),
        (Self::Budget, "budget"),
        (Self::Compact, "compact"),
        (Self::Autocompact, "autocompact"),
        (Self::Instructions, "instructions"),
        (Self::WritableRoots, "writable-roots"),
        (Self::Concurrent, "concurrent"),
        (Self::Auth, "auth"),
        (Self::SubAgent, "sub-agent"),
        (Self::EmptyReply, "empty-reply"),
        (Self::Prompt, "prompt"),
    ];

    /// The longest scenario name that a capture's name starts with.
    pub fn of(capture_name: &str) -> Option<Self> {
        let lowercase = capture_name.to_ascii_lowercase();
        let fitting = Self::ALL.into_iter().filter(|(_, name)| lowercase.starts_with(name));
        fitting.max_by_key(|(_, name)| name.len()).map(|(scenario, _)| scenario)
    }

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// Whether the run ended well, where the scenario alone settles that.
    pub fn default_ok(self) -> Option<bool> {
        match self {
            Self::Hello | Self::Resume | Self::ToolNotice | Self::ReplyNotice | Self::Recovered | Self::Warning => {
                Some(true)
            }
            Self::Limit | Self::Failure | Self::BadSession => Some(false),
            _ => None,
        }
    }

    /// The usual prompt.
    pub fn prompt(self) -> String {
        match self {
            Self::Resume | Self::BadSession | Self::Fork => RESUME_PROMPT.into(),
            Self::ToolNotice => {
                format!(
                    "Run this exact shell command, then reply with the single word: done. Command: echo \"{NOTICE}\""
                )
            }
            Self::ReplyNotice => format!("Reply with exactly this sentence: {NOTICE}"),
            _ => HELLO_PROMPT.into(),
        }
    }

    /// The reply that the usual prompt asks for.
    pub fn reply(self) -> Option<&'static str> {
        match self {
            Self::Hello | Self::Recovered | Self::Warning => Some("hello"),
            Self::Resume => Some("again"),
            Self::ToolNotice => Some("done"),
            Self::ReplyNotice => Some(NOTICE),
            _ => None,
        }
    }

    /// Whether its effect must hold under a person's ordinary settings, which the catalog then supplies.
    pub fn tries_settings(self) -> bool {
        matches!(self, Self::ReadOnly | Self::WritableRoots)
    }

    /// The key and value in `observed` that show this scenario's effect.
    pub fn effect(self) -> Option<(&'static str, bool)> {
        match self {
            Self::Thread => Some(("posted", true)),
            Self::ReadOnly => Some(("written", false)),
            Self::WritableRoots => Some(("written", true)),
            Self::Fork => Some(("history", true)),
            Self::Budget => Some(("stopped", true)),
            Self::Compact | Self::Autocompact => Some(("compacted", true)),
            Self::Instructions => Some(("instructions", true)),
            Self::Concurrent => Some(("overlapped", true)),
            _ => None,
        }
    }
}
