//! `clausal-baseline.json`: findings that a registry knows of, and means to mend.

use std::collections::BTreeMap;
use std::path::Path;

use clausal_clauses::core::known::Keys;
use clausal_clauses::core::{BadFile, Code, Finding, Known, Rule, Verdict, Waivable, text};
use serde::{Deserialize, Serialize};

use super::{Provider, Registry};

pub const FILE: &str = "clausal-baseline.json";
const VERSION: u32 = 1;

const GONE: Code = Code::new("baseline/gone", "Run `clausal check --write-baseline`, or remove the entry by hand.");
const FORBIDDEN: Code = Code::new("baseline/forbidden", "Remove the entry, and mend what the check finds.");
pub const HIDES: Code = Code::new("baseline/hides", "Mend the known finding that keeps this check from running.");

pub const RULE: Rule = Rule {
    id: "baseline",
    summary: "A fault that somebody means to mend is listed, and fails nothing",
    rule: "`clausal check --write-baseline` writes today's findings to `clausal-baseline.json` in the registry's root, \
           each by its provider, code and case, or by its flags for an unknown argument. A listed finding is shown as known. The same code in another case \
           fails, and so does an entry that no longer occurs.\n\n\
           It never holds a finding of `gate` or `sandbox`, a secret, the start of another program, or captures that \
           cannot be read. Nor may a known finding keep the check for one of those from running. \
           Under `verify --changed-since`, a new entry needs approval.",
    why: "Stricter rules and new evidence fail providers that passed. A registry upgrades in one step, and mends at its \
          own pace.",
    codes: &[GONE, FORBIDDEN, HIDES],
    waivable: Waivable::None,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a baseline")]
pub struct Baseline {
    version: u32,
    /// By a provider's name, or by its path where it lies outside the providers' folder.
    pub providers: BTreeMap<String, Keys>,
    #[serde(skip)]
    source: String,
}

impl Baseline {
    pub fn read(root: &Path) -> Result<Self, BadFile> {
        let path = root.join(FILE);
        if path.exists() {
            Self::parse(&text::read(&path, FILE, text::SETTINGS_LIMIT)?, FILE)
        } else {
            Ok(Self::default())
        }
    }

    pub fn parse(source: &str, label: &str) -> Result<Self, BadFile> {
        let baseline = Self { source: source.into(), ..text::parse_json(source, label)? };
        if baseline.version != VERSION {
            let message = format!("has version {}, and this clausal reads version {VERSION}", baseline.version);
            return Err(BadFile::new(label, text::line_of(source, "\"version\""), message));
        }
        Ok(baseline)
    }

    pub fn render(&self) -> String {
        let written = Self { version: VERSION, providers: self.providers.clone(), source: String::new() };
        serde_json::to_string_pretty(&written).expect("it has only string keys") + "\n"
    }

    /// Drops each entry that `other` lacks.
    pub fn keep_those_of(&mut self, other: &Self) {
        for (provider, codes) in &mut self.providers {
            for (code, keys) in codes {
                keys.retain(|key| {
                    other.providers.get(provider).and_then(|it| it.get(code)).is_some_and(|it| it.contains(key))
                });
            }
        }
    }
}

impl Registry {
    /// A provider's name in the baseline.
    pub fn baseline_name(&self, provider: &Provider) -> String {
        match &provider.file {
            None if provider.adapter.is_some() || provider.dir.parent() == Some(&self.providers_dir()) => {
                provider.name.clone()
            }
            file => text::label(file.as_ref().unwrap_or(&provider.dir), &self.root),
        }
    }

    pub fn known(&self, provider: &Provider) -> Keys {
        self.baseline.providers.get(&self.baseline_name(provider)).cloned().unwrap_or_default()
    }

    pub fn has_provider(&self, baseline_name: &str) -> bool {
        self.config.adapters.contains_key(baseline_name)
            || [self.providers_dir(), self.root.clone()].iter().any(|folder| folder.join(baseline_name).exists())
    }
}

/// Adds a finding for the entries of this check that it did not find.
pub fn require_current(registry: &Registry, provider: &Provider, check: &str, verdict: &mut Verdict) {
    for (code, mut keys) in registry.known(provider).into_iter().filter(|(code, _)| check_of(code) == check) {
        verdict.findings.iter().filter(|found| found.code == code).for_each(|found| _ = keys.remove(found.key()));
        if let Some(key) = keys.first().filter(|_| Known::may_hold(&code)) {
            let more = if keys.len() > 1 { format!(" and {} more", keys.len() - 1) } else { String::new() };
            let message = format!("`{code}` is in the baseline, and no longer occurs in {}{more}", text::shown(key));
            verdict.findings.push(placed(GONE.finding(message), registry, provider, &code));
        }
    }
}

/// A finding for each entry that no check of this provider could ever answer, and for each provider that is gone.
pub fn strays(registry: &Registry, provider: &Provider, checks: &[&str]) -> Vec<Finding> {
    let wrong = registry.known(provider).into_keys().filter_map(|code| {
        let finding = match () {
            () if !Known::may_hold(&code) => FORBIDDEN.finding(format!("`{code}` cannot be in the baseline")),
            () if checks.contains(&check_of(&code)) => return None,
            () => GONE
                .finding(format!("{} is in the baseline, and names no check of `clausal check`", text::shown(&code))),
        };
        Some(placed(finding, registry, provider, &code))
    });
    let gone = registry.baseline.providers.keys().filter(|name| !registry.has_provider(name)).map(|name| {
        let finding = GONE.finding(format!("{} is in the baseline, and is no provider", text::shown(name)));
        placed(finding, registry, provider, name)
    });
    wrong.chain(gone).collect()
}

pub fn check_of(code: &str) -> &str {
    code.split('/').next().unwrap_or(code)
}

fn placed(finding: Finding, registry: &Registry, provider: &Provider, word: &str) -> Finding {
    let (source, quoted) = (&registry.baseline.source, |word: &str| format!("\"{word}\""));
    let own = source.find(&quoted(&registry.baseline_name(provider))).unwrap_or(0);
    let offset = source[own..].find(&quoted(word)).map(|at| own + at).or(source.find(&quoted(word)));
    let steps_up = provider.dir.strip_prefix(&registry.root).map(|path| "../".repeat(path.iter().count()));
    let file = steps_up.map_or_else(|_| registry.root.join(FILE).display().to_string(), |up| up + FILE);
    finding.at(&file, offset.map(|offset| text::line_at(source, offset)))
}
