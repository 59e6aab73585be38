//! An adapter: a program that starts the CLI itself, and so is given a stand-in for it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::subject::Need;
use crate::core::text;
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
    pub is_two_way: bool,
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
        unreported.map(Need::Reported).chain(always).chain(self.is_two_way.then_some(Need::ExitCode)).collect()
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
    pub ended_at: jiff::Timestamp,
    /// The CLI still ran when the time for a cancel was up.
    pub outlived_the_cancel: bool,
    /// It returned only once the CLI's child had let go of stdout.
    pub waited_for_the_child: bool,
}
