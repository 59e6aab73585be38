//! One provider, its captures, and the replays that its clauses share.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use serde_json::Value;

use super::adapter::AdapterInfo;
use super::baselines::{self, Baselines};
use super::from_catalog::{CatalogUse, FromCatalog};
use super::manifest::Manifest;
use super::parsed_capture::ParsedCapture;
use super::replay::{Echo, Replay};
use super::replay_result::ReplayResult;
use super::starts::Grammar;
use super::subject::{Need, Subject};
use super::vary::{Place, Shape, Stream};
use super::{Mode, invocation_args};
use crate::core::{Finding, Known};
use crate::formats::capture::dialogue::{PERMISSION, Protocol};
use crate::formats::capture::{Capture, Captures, Format, Meta, Scenario};
use crate::formats::catalog::probes;

/// The id of a resumed call, where no capture gives one.
const SOME_SESSION: &str = "3f0c1b9e-52a7-4d18-9c64-7be0a1d5f382";

const MOST_MIXED_IN: usize = 8;
/// The catalog's capture of such a name is varied, for a provider that has none of its own.
const WORTH_VARYING: [&str; 7] = ["hello", "resume", "tool-notice", "reply-notice", "failure", "limit", "bad-session"];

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
    pub known: Known,
    pub catalog: CatalogUse,
    pub adapter: Option<AdapterInfo>,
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
    /// Its own, and then the catalog's.
    pub(super) captures: Vec<ParsedCapture>,
    pub(super) catalog: Option<FromCatalog>,
    pub(super) grammar: Option<Grammar>,
    /// The name of the captures' folder in a finding.
    pub(super) captures_label: String,
    /// What is wrong with the captures themselves.
    pub(super) flaws: Vec<Finding>,
    /// What its kind of provider cannot offer a case.
    lacks: BTreeSet<Need>,
    /// The index of the first `hello`.
    hello: usize,
    start: Start,
    id_carrier: OnceLock<Option<String>>,
    baselines: OnceLock<Baselines>,
    modes: OnceLock<Vec<(Mode, ReplayResult)>>,
}

impl Suite {
    pub fn new(provider: ProviderInfo, captures: Captures, flaws: Vec<Finding>, start: Start) -> Self {
        let manifest = Manifest(provider.manifest.clone());
        let Captures { label, mut all, .. } = captures;
        let mut catalog = FromCatalog::choose(&manifest, &provider.catalog);
        let of_adapter = catalog.as_mut().zip(provider.adapter.as_ref());
        let mut built_in = of_adapter.map(|(catalog, adapter)| catalog.for_adapter(adapter, &manifest));
        let is_hello = |capture: &Capture| capture.name == "hello";
        let hello = all.iter().chain(built_in.iter().flatten()).position(is_hello).unwrap_or_else(|| {
            all.push(blank_hello());
            all.len() - 1
        });
        // From a CLI that prints plain text, a line of JSON is part of what the agent says.
        let is_text = all.iter().chain(built_in.iter().flatten()).nth(hello).is_some_and(|hello| {
            !hello.stdout.trim().is_empty() && Stream::new(&hello.stdout, hello.format).shape == Shape::Text
        });
        let turn_of = |it: Capture| if is_text { Capture { format: Format::Text, ..it } } else { it.turn_only() };
        let mut captures: Vec<_> =
            all.into_iter().map(turn_of).enumerate().map(|(at, it)| ParsedCapture::new(at, it)).collect();
        for at in 0..captures.len() {
            captures[at].is_varied = captures.get(hello).is_none_or(|hello| !adds_nothing(&captures[at], hello));
        }
        if provider.adapter.is_none() {
            built_in = catalog.as_mut().map(|catalog| catalog.captures(&mut *start(), &manifest, &captures[hello]));
        }
        let is_two_way = provider.adapter.as_ref().is_some_and(|adapter| adapter.protocol.is_some());
        for capture in built_in.unwrap_or_default().into_iter().map(turn_of) {
            let is_for_process = is_two_way && [PERMISSION, probes::REFUSAL].contains(&capture.name.as_str());
            let is_new = || captures.iter().all(|other| other.saved.name != capture.name);
            let is_varied = WORTH_VARYING.contains(&capture.name.as_str()) && is_new();
            captures.push(ParsedCapture { is_varied, is_for_process, ..ParsedCapture::new(captures.len(), capture) });
        }
        Self {
            captures,
            grammar: Grammar::of(manifest.binary(), catalog.as_ref().map(|catalog| catalog.releases[0].0)),
            catalog,
            captures_label: label,
            lacks: provider.adapter.as_ref().map(AdapterInfo::lacks).unwrap_or_default(),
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

    /// Whether it is waived or in the baseline, and so holds no other check back.
    pub(super) fn excuses(&self, finding: &Finding) -> bool {
        self.provider.waived.contains(finding.code) || self.provider.known.holds(finding)
    }

    pub(super) fn is_adapter(&self) -> bool {
        self.provider.adapter.is_some()
    }

    pub(super) fn noun(&self) -> &'static str {
        if self.is_adapter() { "adapter" } else { "provider" }
    }

    pub(super) fn protocol(&self) -> Option<Protocol> {
        self.provider.adapter.as_ref()?.protocol
    }

    pub(super) fn offers(&self, need: Need) -> bool {
        !self.lacks.contains(&need)
    }

    pub(super) fn plain_hello(&self) -> &ReplayResult {
        &self.baselines().plain[self.hello]
    }

    /// An adapter's failure has none of the other fields, so for it `hello` must be ok too.
    pub(super) fn can_say_hello(&self) -> bool {
        let replayed = self.plain_hello();
        replayed.crash.is_none() && replayed.turn().is_some() && (replayed.is_ok() || !self.is_adapter())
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
        let replay = Replay::new(capture, self.manifest.binary());
        // An adapter reads the real clock, and may drop a reset that is past.
        if self.is_adapter() && capture.saved.is_limit() { replay.on_a_later_day() } else { replay }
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
        let observed = || Some(capture.saved.meta.observed.get("session")?.as_str()?.to_owned());
        let resumed = || self.resume_of(capture)?.given_id().map(String::from);
        recorded.filter(|id| capture.shows(id)).or_else(observed).or_else(resumed)
    }

    pub(super) fn hello(&self) -> &ParsedCapture {
        &self.captures[self.hello]
    }

    /// The varied captures of exactly this name, one for each set that has it.
    pub(super) fn named(&self, name: &'static str) -> impl Iterator<Item = &ParsedCapture> {
        self.captures.iter().filter(|capture| capture.is_varied).filter(move |capture| capture.saved.name == name)
    }

    pub(super) fn of(&self, scenario: Scenario) -> impl Iterator<Item = &ParsedCapture> {
        self.captures.iter().filter(move |capture| capture.is(scenario))
    }

    /// Those whose verdict is known.
    pub(super) fn turns(&self) -> impl Iterator<Item = &ParsedCapture> {
        self.captures
            .iter()
            .filter(|capture| capture.saved.is_turn() && !capture.saved.has_no_verdict() && !capture.is_for_process)
    }

    /// The turns that get every variation, the good ones first.
    pub(super) fn varied(&self) -> impl Iterator<Item = &ParsedCapture> {
        self.good().chain(self.bad()).filter(|capture| capture.is_varied)
    }

    /// The varied runs in which a tool or the reply holds the notice.
    pub(super) fn with_notices(&self) -> impl Iterator<Item = &ParsedCapture> {
        self.good().filter(|it| it.is_varied && (it.is(Scenario::ToolNotice) || it.is(Scenario::ReplyNotice)))
    }

    pub(super) fn own(&self) -> impl Iterator<Item = &ParsedCapture> {
        self.captures.iter().filter(|capture| !capture.saved.is_built_in)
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
        let is_other = |ParsedCapture { saved, .. }: &ParsedCapture| {
            saved.set != capture.saved.set || saved.is_built_in != capture.saved.is_built_in
        };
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

    pub(super) fn reply_places(&self, capture: &ParsedCapture) -> Vec<Place> {
        let differs = |other: &&ParsedCapture| {
            other.reply().zip(capture.reply()).is_some_and(|(a, b)| !a.eq_ignore_ascii_case(b))
        };
        capture.reply_places([self.hello(), self.session().0].into_iter().find(differs))
    }
}

/// A capture that was made to back a claim often prints just what `hello` does, and varying it would find no more.
fn adds_nothing(capture: &ParsedCapture, hello: &ParsedCapture) -> bool {
    capture.saved.scenario.and_then(Scenario::effect).is_some()
        && capture.saved.is_ok()
        && capture.stderr.text == hello.stderr.text
        && capture.stdout.has_events_like(&hello.stdout)
}

/// Stands in for a missing `hello`, so that invocations can still be listed.
fn blank_hello() -> Capture {
    Capture {
        name: "hello".into(),
        set: String::new(),
        is_built_in: false,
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
