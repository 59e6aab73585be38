//! What a provider builds and returns, for a person to review.

use std::collections::{BTreeMap, BTreeSet};

use clausal_kit::protocol::Method;
use clausal_kit::{Invocation, McpServer};
use serde_json::Value;

use super::modes::{self, EFFORT, MODEL, REQUESTED};
use super::{Ending, Manifest, Mode, PLATFORMS, ParsedCapture, Replay, ReplayResult, Suite, invocation_args};
use crate::core::digest;

/// What two versions of a provider are compared by.
#[derive(Default)]
pub struct Summary {
    pub manifest: Manifest,
    /// By a capture's name and the digest of what it holds.
    pub results: BTreeMap<(String, String), Value>,
    /// The words that choose its mode, if the catalog has its CLI but not that mode.
    pub lacking_mode: Option<String>,
    /// The arguments and variables that the catalog has no class for.
    pub unclassed: BTreeSet<String>,
    /// The arguments and variables of each mode.
    pub words: BTreeMap<String, BTreeSet<String>>,
}

impl Suite {
    pub fn summary(&self) -> Summary {
        let result = |capture: &ParsedCapture| {
            let saved = &capture.saved;
            let call = serde_json::json!([saved.meta.exit_code, saved.meta.captured_at, saved.asked()]).to_string();
            let key = (saved.id(), digest::of_parts([&call, &saved.stdout, &saved.stderr]));
            (key, self.baselines().plain[capture.index].result.json.clone())
        };
        let unclassed = |(_, start): (String, Invocation)| match &self.grammar {
            Some(grammar) => grammar.unknown_flags(&start),
            None => invocation_args::texts(&Invocation { stdin: None, ..start }),
        };
        let words = |replayed| {
            let starts = without_prompt(replayed).into_iter();
            starts.flat_map(|start| start.args.into_iter().chain(start.env.into_keys())).collect()
        };
        Summary {
            words: self.modes().iter().map(|(mode, replayed)| (mode.to_string(), words(replayed))).collect(),
            manifest: self.manifest.clone(),
            results: self.captures.iter().map(result).collect(),
            lacking_mode: self.catalog.as_ref().and_then(|catalog| catalog.lacking_mode.clone()),
            unclassed: self.invocations().into_iter().flat_map(unclassed).collect(),
        }
    }

    /// Each with the name of its mode. A rare mode is there only if it changes what is started.
    pub fn invocations(&self) -> Vec<(String, Invocation)> {
        let mut listed: Vec<_> =
            self.modes().iter().map(|(mode, replayed)| (mode.to_string(), replayed.invocations.clone())).collect();
        let mut subject = self.start();
        for (name, usual, rare) in self.rare_modes() {
            let rare = self.play(&mut *subject, &rare);
            let usual = usual.map(|usual| self.play(&mut *subject, &usual));
            if usual.as_ref().map(without_prompt) != Some(without_prompt(&rare)) {
                let is_long = rare.prompt.len() > 1000;
                listed.push((name, if is_long { without_prompt(&rare) } else { rare.invocations }));
            }
        }
        listed.into_iter().flat_map(|(name, runs)| runs.into_iter().map(move |run| (name.clone(), run))).collect()
    }

    /// Each one's name, the call that it differs from, and its own call.
    fn rare_modes(&self) -> Vec<(String, Option<Replay<'_>>, Replay<'_>)> {
        let mut rare = Vec::new();
        for platform in PLATFORMS {
            let mut add = |name: String, usual, replay| {
                rare.push((if platform == "linux" { name } else { format!("{name}+{platform}") }, usual, replay));
            };
            for mode in Mode::plain(&self.manifest) {
                let usual = Mode { platform, ..mode }.replay(self);
                let mut vary = |what: &str, replay| add(format!("{mode}+{what}"), Some(usual.clone()), replay);
                vary("model", usual.clone().pin(modes::pin(Some(MODEL), None)));
                vary("effort", usual.clone().pin(modes::pin(None, Some(EFFORT))));
                vary("long-prompt", usual.clone().asking(|request| request.prompt = "a long line\n".repeat(17_000)));
                for ending in [Ending::Exit(1), Ending::TimedOut, Ending::NotFound] {
                    vary(&ending.to_string(), usual.clone().ending(ending));
                }
                for requested in REQUESTED.iter().filter(|requested| !self.manifest.claims(requested.capability)) {
                    vary(requested.scenario.name(), usual.clone().asking(requested.set));
                }
                let with_file = McpServer { file: Some("/run/host/mcp.json".into()), ..modes::server() };
                let with_server = usual.mcp(Some(modes::server()));
                add(format!("{mode}+mcp-file"), Some(with_server.clone()), with_server.mcp(Some(with_file)));
            }
            for (name, method) in [("isAvailable", Method::IsAvailable), ("authStatus", Method::AuthStatus)] {
                let usual = Mode { platform, ..Mode::FRESH }.replay(self).method(method);
                add(name.into(), None, usual.clone());
                add(format!("{name}+exit1"), Some(usual.clone()), usual.ending(Ending::Exit(1)));
            }
        }
        // What a provider does about a limit or an unknown session shows only on that output.
        for capture in self.bad() {
            let recorded = self.replay(capture);
            let usual = recorded.clone().stdout(self.hello().stdout.text.as_str()).stderr("").ending(Ending::Exit(0));
            rare.push((format!("after {capture}"), Some(usual), recorded));
        }
        rare
    }
}

fn without_prompt(replayed: &ReplayResult) -> Vec<Invocation> {
    let as_json = Value::from(replayed.prompt.as_str()).to_string();
    let forms = [replayed.prompt.as_str(), &as_json[1..as_json.len() - 1]];
    let mut invocations = replayed.invocations.clone();
    for Invocation { args, stdin, env, .. } in &mut invocations {
        for text in args.iter_mut().chain(stdin).chain(env.values_mut()) {
            forms.iter().filter(|form| !form.is_empty()).for_each(|form| *text = text.replace(form, "<the prompt>"));
        }
    }
    invocations
}
