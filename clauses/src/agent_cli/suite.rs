//! One provider, its captures, and the replays that its clauses share.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use serde_json::Value;

use super::baselines::{self, Baselines};
use super::manifest::Manifest;
use super::parsed_capture::ParsedCapture;
use super::replay::{Echo, Replay};
use super::replay_result::ReplayResult;
use super::subject::{Need, Subject};
use super::vary::{Place, Shape};
use super::{Mode, invocation_args};
use crate::core::Finding;
use crate::formats::capture::{Capture, Captures, Format, Meta, Scenario};

/// The id of a resumed call, where no capture gives one.
const SOME_SESSION: &str = "3f0c1b9e-52a7-4d18-9c64-7be0a1d5f382";

const MOST_MIXED_IN: usize = 8;

/// Starts the provider in a process of its own.
pub type Start = Box<dyn Fn() -> Box<dyn Subject> + Send + Sync>;

/// What is known of a provider beside its captures.
#[derive(Clone, Debug, Default)]
pub struct ProviderInfo {
    /// What `describe` gave.
    pub manifest: Value,
    /// `None` for a bare file.
    pub folder: Option<Folder>,
    /// It has a `record.toml`, so failures can be recorded at will.
    pub is_recordable: bool,
    /// The finding codes that it waives, of those that it may.
    pub waived: BTreeSet<String>,
    /// What its kind of provider cannot offer a case.
    pub lacks: BTreeSet<Need>,
    /// Judge only this case.
    pub case: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Folder {
    pub name: String,
    pub description: Option<String>,
    pub author: Option<String>,
}

pub struct Suite {
    pub(super) provider: ProviderInfo,
    pub(super) manifest: Manifest,
    pub(super) captures: Vec<ParsedCapture>,
    /// The name of the captures' folder in a finding.
    pub(super) captures_label: String,
    /// What is wrong with the captures themselves.
    pub(super) flaws: Vec<Finding>,
    /// The index of the first `hello`.
    hello: usize,
    start: Start,
    id_carrier: OnceLock<Option<String>>,
    baselines: OnceLock<Baselines>,
    modes: OnceLock<Vec<(Mode, ReplayResult)>>,
}

impl Suite {
    /// Starts nothing yet.
    pub fn new(provider: ProviderInfo, captures: Captures, flaws: Vec<Finding>, start: Start) -> Self {
        let manifest = Manifest(provider.manifest.clone());
        let Captures { label, mut all, .. } = captures;
        let hello = all.iter().position(|capture| capture.name == "hello").unwrap_or_else(|| {
            all.push(blank_hello());
            all.len() - 1
        });
        Self {
            captures: all.into_iter().enumerate().map(|(index, capture)| ParsedCapture::new(index, capture)).collect(),
            captures_label: label,
            provider,
            manifest,
            flaws,
            hello,
            start,
            id_carrier: OnceLock::new(),
            baselines: OnceLock::new(),
            modes: OnceLock::new(),
        }
    }

    pub(super) fn waives(&self, finding: &Finding) -> bool {
        self.provider.waived.contains(finding.code)
    }

    pub(super) fn can_say_hello(&self) -> bool {
        let replayed = &self.baselines().plain[self.hello];
        replayed.crash.is_none() && replayed.turn().is_some()
    }

    pub(super) fn start(&self) -> Box<dyn Subject> {
        (self.start)()
    }

    pub(super) fn baselines(&self) -> &Baselines {
        self.baselines.get_or_init(|| Baselines::play(self))
    }

    pub(super) fn modes(&self) -> &[(Mode, ReplayResult)] {
        self.modes.get_or_init(|| baselines::play_modes(self))
    }

    pub(super) fn replay<'a>(&self, capture: &'a ParsedCapture) -> Replay<'a> {
        Replay::new(capture, self.manifest.binary())
    }

    pub(super) fn play(&self, subject: &mut dyn Subject, replay: &Replay<'_>) -> ReplayResult {
        let told = self.id_carrier().and_then(|carrier| Some((carrier, self.assigned_id(replay.capture, carrier)?)));
        replay.play(subject, told.as_ref().map(|(carrier, recorded_id)| Echo { carrier, recorded_id }))
    }

    /// The word before the id that the provider assigns, found by running with two seeds.
    pub(super) fn id_carrier(&self) -> Option<&str> {
        let find = || {
            let mut subject = self.start();
            let replay = Mode::FRESH.replay(self);
            let first = replay.play(&mut *subject, None);
            let first = first.turn().filter(|_| first.crash.is_none())?;
            Some(invocation_args::new_id(first, replay.reseeded().play(&mut *subject, None).turn()?)?.0)
        };
        self.id_carrier.get_or_init(|| self.manifest.assigns_ids().then(find).flatten()).as_deref()
    }

    /// The id that was assigned when this capture was recorded.
    pub(super) fn assigned_id(&self, capture: &ParsedCapture, carrier: &str) -> Option<String> {
        let built = capture.saved.meta.invocation.clone().map(|built| built.into_invocation(""));
        let recorded = built.and_then(|invocation| invocation_args::word_after(&invocation, carrier));
        recorded.filter(|id| capture.shows(id)).or_else(|| self.resume_of(capture)?.given_id().map(String::from))
    }

    pub(super) fn hello(&self) -> &ParsedCapture {
        &self.captures[self.hello]
    }

    /// The captures of exactly this name, one for each set that has it.
    pub(super) fn named(&self, name: &'static str) -> impl Iterator<Item = &ParsedCapture> {
        self.captures.iter().filter(move |capture| capture.saved.name == name)
    }

    pub(super) fn of(&self, scenario: Scenario) -> impl Iterator<Item = &ParsedCapture> {
        self.captures.iter().filter(move |capture| capture.is(scenario))
    }

    pub(super) fn turns(&self) -> impl Iterator<Item = &ParsedCapture> {
        self.captures.iter().filter(|capture| capture.saved.is_turn())
    }

    /// The runs that ended well, `hello` first.
    pub(super) fn good(&self) -> impl Iterator<Item = &ParsedCapture> {
        let others = self.turns().filter(|capture| capture.saved.is_ok() && capture.index != self.hello);
        [self.hello()].into_iter().chain(others)
    }

    /// The failures and the limits.
    pub(super) fn bad(&self) -> impl Iterator<Item = &ParsedCapture> {
        self.turns().filter(|capture| !capture.saved.is_ok())
    }

    pub(super) fn limits(&self) -> impl Iterator<Item = &ParsedCapture> {
        self.turns().filter(|capture| capture.saved.is_limit())
    }

    /// The captures in the set of this one.
    pub(super) fn set_of(&self, capture: &ParsedCapture) -> impl Iterator<Item = &ParsedCapture> + use<'_> {
        let is_other = |other: &ParsedCapture| other.saved.set != capture.saved.set;
        let start = self.captures[..capture.index].iter().rposition(is_other).map_or(0, |index| index + 1);
        let end = self.captures[capture.index..]
            .iter()
            .position(is_other)
            .map_or(self.captures.len(), |length| capture.index + length);
        self.captures[start..end].iter()
    }

    /// The capture of this name in the set of another.
    pub(super) fn beside(&self, capture: &ParsedCapture, name: &str) -> Option<&ParsedCapture> {
        self.set_of(capture).find(|other| other.saved.name == name)
    }

    /// A few captures to mix into this one, from its own set if that has any. The bound keeps the cost linear.
    pub(super) fn near(
        &self,
        capture: &ParsedCapture,
        is_wanted: fn(&ParsedCapture) -> bool,
    ) -> impl Iterator<Item = &ParsedCapture> + use<'_> {
        let mut found: Vec<_> = self.set_of(capture).filter(|other| is_wanted(other)).take(MOST_MIXED_IN).collect();
        if found.is_empty() {
            found.extend(self.captures.iter().filter(|other| is_wanted(other)).take(MOST_MIXED_IN));
        }
        found.into_iter()
    }

    /// The `resume` that continues this `hello`.
    pub(super) fn resume_of(&self, hello: &ParsedCapture) -> Option<&ParsedCapture> {
        (hello.saved.name == "hello").then(|| self.beside(hello, "resume")).flatten()
    }

    /// A capture and an id for a resumed call.
    pub(super) fn session(&self) -> (&ParsedCapture, &str) {
        let recorded = self.named("resume").find_map(|capture| Some((capture, capture.given_id()?)));
        recorded.unwrap_or((self.hello(), SOME_SESSION))
    }

    pub(super) fn prints_events(&self) -> bool {
        self.hello().stdout.shape == Shape::Events
    }

    /// Whether only the output tells some failure from a success.
    pub(super) fn fails_under_exit_0(&self) -> bool {
        self.bad().any(|capture| capture.saved.meta.exit_code == 0)
    }

    /// Where the reply stands. A word such as "done" may also be structure, and then other turns have it too.
    pub(super) fn reply_places(&self, capture: &ParsedCapture) -> Vec<Place> {
        let Some(reply) = capture.reply() else { return Vec::new() };
        let mut places = capture.stdout.places_equal_to(reply);
        let is_other = |other: &&ParsedCapture| other.reply().is_some_and(|other| !other.eq_ignore_ascii_case(reply));
        if let Some(other) = [self.hello(), self.session().0].into_iter().find(is_other) {
            let structure = other.stdout.places_equal_to(reply);
            places.retain(|place| structure.iter().all(|fixed| fixed.first().pointer != place.first().pointer));
        }
        places
    }
}

/// Stands in for a missing `hello`, so that invocations can still be listed.
fn blank_hello() -> Capture {
    Capture {
        name: "hello".into(),
        set: String::new(),
        scenario: Some(Scenario::Hello),
        meta: Meta::default(),
        meta_source: String::new(),
        format: Format::Text,
        stdout: String::new(),
        stderr: String::new(),
        meta_file: String::new(),
        stdout_file: String::new(),
        stderr_file: String::new(),
    }
}
