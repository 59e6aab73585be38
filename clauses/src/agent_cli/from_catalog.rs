//! What the catalog holds for one provider: the releases that it is held to, and their captures in its mode.

use super::adapter::AdapterInfo;
use super::manifest::Manifest;
use super::modes::REQUESTED;
use super::subject::Subject;
use super::{ParsedCapture, Replay};
use crate::formats::capture::dialogue::{CANCEL, DENIED, REQUESTS};
use crate::formats::capture::{Capture, Scenario};
use crate::formats::catalog::arguments::Arguments;
use crate::formats::catalog::{self, Cli, Mode, VersionRange};

#[derive(Clone, Debug, Default)]
pub enum CatalogUse {
    #[default]
    Off,
    Newest,
    Range(VersionRange),
}

pub struct FromCatalog {
    pub cli: &'static Cli,
    /// The newest first.
    pub releases: Vec<(&'static str, Arguments)>,
    /// What was replayed and what was not, for the report.
    pub notes: Vec<String>,
    /// What the provider asks for, if a release has no captures of that.
    pub lacking_mode: Option<String>,
}

impl FromCatalog {
    pub fn choose(manifest: &Manifest, wanted: &CatalogUse) -> Option<Self> {
        let cli = catalog::find(manifest.binary())?;
        let mut releases: Vec<_> = match wanted {
            CatalogUse::Off => return None,
            CatalogUse::Newest => vec![cli.newest()],
            CatalogUse::Range(range) => cli.releases.iter().map(String::as_str).filter(|it| range.holds(it)).collect(),
        };
        let mut notes = Vec::new();
        if releases.is_empty() {
            notes.push("the catalog has no release within `cliVersions`, so its newest was taken".into());
            releases.push(cli.newest());
        }
        let releases = releases.into_iter().map(|release| (release, cli.arguments(release))).collect();
        Some(Self { cli, releases, notes, lacking_mode: None })
    }

    /// Asks the provider for its arguments, as they say which output it would get.
    pub fn captures(&mut self, subject: &mut dyn Subject, manifest: &Manifest, hello: &ParsedCapture) -> Vec<Capture> {
        let played = Replay::new(hello, manifest.binary()).play(subject, None);
        let Some(turn) = played.turn() else { return Vec::new() };
        let mut all = Vec::new();
        for (release, arguments) in &self.releases {
            let (name, reading) = (&self.cli.name, arguments.read_past_refusals(&turn.args).0);
            // A provider writes its stdin once, and so gets what the CLI prints with no dialogue.
            let one_way =
                |mode: &'static Mode| if mode.protocol.is_some() { mode.like.as_deref() } else { Some(&*mode.name) };
            let mode = arguments.mode(&reading, &self.cli.modes).and_then(one_way);
            let mut captures = mode.map(|mode| self.cli.captures(release, mode)).unwrap_or_default();
            captures.retain(|capture| could_come(capture, subject, manifest));
            let note = match mode.filter(|_| !captures.is_empty()) {
                Some(mode) => self.note(release, mode, captures.len()),
                None => {
                    let asked = format!("{name} {}", arguments.selection(&reading));
                    let asked = self.lacking_mode.insert(asked.trim_end().into());
                    format!("the catalog has no captures of `{asked}` in release {release}")
                }
            };
            self.notes.push(note);
            all.extend(captures);
        }
        all
    }

    /// Of its one release. What a CLI makes of a prompt's text is no matter of an adapter's.
    pub fn for_adapter(&mut self, adapter: &AdapterInfo, manifest: &Manifest) -> Vec<Capture> {
        let (release, Some(mode)) = (self.releases[0].0, &adapter.mode) else { return Vec::new() };
        let mut captures = self.cli.captures(release, mode);
        let like = self.cli.modes.iter().find(|own| own.name == *mode).and_then(|mode| mode.like.as_ref());
        let mut more = like.map(|like| self.cli.captures(release, like)).unwrap_or_default();
        more.retain(|capture| captures.iter().all(|own| own.name != capture.name));
        captures.extend(more);
        // The stand-in draws on these by itself.
        captures.retain(|it| ![CANCEL, DENIED, REQUESTS].contains(&it.name.as_str()));
        captures.retain(|it| it.is_turn() && it.scenario != Some(Scenario::Prompt) && could_ask(it, manifest));
        self.notes.push(self.note(release, mode, captures.len()));
        captures.extend(self.cli.refusal(release));
        captures
    }

    fn note(&self, release: &str, mode: &str, count: usize) -> String {
        let is_full =
            self.cli.modes.iter().any(|own| own.name == mode && own.like.as_ref() == Some(&self.cli.modes[0].name))
                || mode == self.cli.modes[0].name;
        let lack = if is_full { "" } else { ", which holds only everyday turns" };
        format!("catalog: {count} captures of {} {release}, in the mode {mode}{lack}", self.cli.name)
    }
}

/// Whether this provider can make the call that was recorded.
fn could_come(capture: &Capture, subject: &mut dyn Subject, manifest: &Manifest) -> bool {
    if capture.scenario == Some(Scenario::Auth) {
        let parsed = ParsedCapture::new(0, capture.clone());
        let asked = Replay::new(&parsed, manifest.binary()).play(subject, None).invocations;
        return matches!((&asked[..], &capture.meta.invocation), ([asked], Some(built)) if asked.args == built.args);
    }
    could_ask(capture, manifest)
}

fn could_ask(capture: &Capture, manifest: &Manifest) -> bool {
    let asked = capture.asked();
    let mut options = REQUESTED.iter().filter(|option| (option.is_set)(&asked.request));
    options.all(|option| manifest.claims(option.capability))
        && (asked.request.session_id.is_none() || manifest.has_sessions())
        && (asked.mcp.is_none() || manifest.claims("threadTools"))
}
