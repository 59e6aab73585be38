//! An adapter: a program that starts the CLI itself, and so is given a stand-in for it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::subject::Need;
use crate::core::text;
use crate::formats::capture::dialogue::Protocol;
use crate::formats::catalog::Cli;

/// A word of `reports`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum Offer {
    Reply,
    SessionId,
    Resume,
    Model,
    Usage,
    RateLimit,
    Cancel,
}

impl Offer {
    pub const ALL: [(Self, &str); 7] = [
        (Self::Reply, "reply"),
        (Self::SessionId, "sessionId"),
        (Self::Resume, "resume"),
        (Self::Model, "model"),
        (Self::Usage, "usage"),
        (Self::RateLimit, "rateLimit"),
        (Self::Cancel, "cancel"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

impl TryFrom<String> for Offer {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let known =
            Self::ALL.into_iter().find(|(_, name)| name.eq_ignore_ascii_case(&word.replace(['_', '-', ' '], "")));
        known
            .map(|(offer, _)| offer)
            .ok_or_else(|| format!("{} is none of {}", text::shown(&word), Self::ALL.map(|(_, name)| name).join(", ")))
    }
}

/// What its table says, and what its first calls showed.
#[derive(Clone, Debug)]
pub struct AdapterInfo {
    pub cli: &'static Cli,
    pub reports: BTreeSet<Offer>,
    /// `None` where only its own captures have the output that it asks for.
    pub mode: Option<String>,
    /// It keeps stdin open and holds a dialogue.
    pub protocol: Option<Protocol>,
}

impl AdapterInfo {
    /// What a provider would claim in its place.
    pub fn manifest(&self) -> Value {
        let word = |offer, word| if self.reports.contains(&offer) { word } else { "none" };
        let capabilities = json!({
            "sessionIdSource": word(Offer::Resume, "from-stream"),
            "textRateLimit": word(Offer::RateLimit, "verified"),
        });
        json!({"binary": self.cli.name, "capabilities": capabilities})
    }

    pub fn lacks(&self) -> BTreeSet<Need> {
        let unreported = Offer::ALL.into_iter().map(|(offer, _)| offer).filter(|offer| !self.reports.contains(offer));
        let always = [Need::Clock, Need::Platform, Need::RawStreams, Need::Host];
        unreported.map(Need::Reported).chain(always).chain(self.protocol.map(|_| Need::ExitCode)).collect()
    }
}

/// How the stand-in delivers its output, and how it ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Conduct {
    #[default]
    Plain,
    /// It waits for the end of stdin wherever the real CLI does, also when an argument holds the prompt.
    AwaitsStdin,
    ExitsUnread,
    /// In pieces that end inside characters and lines.
    InPieces,
    /// After its output it waits, and the call is cancelled.
    Hangs {
        ignores_sigterm: bool,
    },
    /// It leaves a child that keeps stdout open for a while.
    LeavesAChild,
    Killed,
    Missing,
    /// In a dialogue: its output is the answer to a request that resumes a session.
    RefusesTheSession,
    /// In a dialogue: it dies at the client's first request after the greeting.
    DiesAsked,
    /// In a dialogue: answers come as late as they may, and its own request has the id of the client's.
    OutOfOrder,
}

/// What a stand-in prints for one turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Playback {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: i32,
    pub conduct: Conduct,
    /// The id that stands in it, where that is known without a search.
    pub recorded_session: Option<String>,
    /// The id to print in its place, unless the client has chosen one.
    pub session: Option<String>,
    /// How the turn goes on if the client denies the permission that it asks for.
    pub after_a_denial: Option<Box<Playback>>,
    /// Between two lines.
    pub pace_ms: u64,
}

/// What was seen of an adapter during one call.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// What the stand-in did, for each of its starts.
    pub did: Vec<String>,
    /// The end of the glue's stderr.
    pub stderr: String,
    /// Every message in order. It is kept only where one case is asked for.
    pub transcript: Option<String>,
    /// What the glue returned, with the keys that are not read.
    pub returned: Option<String>,
    pub ended_at: jiff::Timestamp,
    /// The CLI still ran when the time for a cancel was up.
    pub outlived_the_cancel: bool,
    /// It returned only once the CLI's child had let go of stdout.
    pub waited_for_the_child: bool,
}

/// The check that `check --real` adds. The recorder judges it, as only that knows what the model heard.
pub mod real {
    use crate::core::{Code, Rule, Waivable};

    pub const FAILED: Code = Code::new(
        "real/failed",
        "Read the CLI's error in the result. The real CLI refuses more than the stand-in can know of, such as a \
         setting's value or a folder that is not trusted.",
    );
    pub const NOT_HEARD: Code =
        Code::new("real/not-heard", "Pass it in the way that this CLI takes it: `--help` lists the flags.");
    pub const WRONG_RESULT: Code = Code::new(
        "real/wrong-result",
        "The installed release may print otherwise than the catalog's. Read the reply from what it prints.",
    );

    pub const RULE: Rule = Rule {
        id: "real",
        summary: "An adapter's everyday turns work with the installed CLI",
        rule: "Only `check --real` runs it. The real CLI runs in the glue's confinement, against the scripted model. A \
               fresh turn, a resumed one, one with a model and one with a tool are ok and have the model's reply. The \
               prompt, the history and the model's name reach the model. A refused key gives a result.",
        why: "A recording shows how a CLI answered some arguments. Only the CLI itself shows whether it takes yours.",
        codes: &[FAILED, NOT_HEARD, WRONG_RESULT],
        waivable: Waivable::None,
    };
}
