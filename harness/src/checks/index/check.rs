//! `index`: the committed `index.json` is what `clausal index` would write.

use std::collections::BTreeSet;

use clausal_clauses::core::{Code, Finding, Hosting, Rule, Verdict, Waivable, digest, text};
use serde_json::{Value, json};

use super::{Entry, FILE, listing};
use crate::checks::gate::Admitted;
use crate::registry::{MODULE_FILE, Meta, Provider, Registry};
use crate::sys::Result;

const RENEW: &str = "Run `clausal index`, and commit `index.json`.";
const UNLISTED: Code = Code::new("index/unlisted", RENEW);
const STALE: Code = Code::new("index/stale", RENEW);
const STRAY: Code = Code::new("index/stray", RENEW);
const UNREADABLE: Code = Code::new("index/unreadable", RENEW);
pub const UNLISTABLE: Code = Code::new("index/unlistable", "Run `clausal check` on it, and mend what that finds.");

/// What AutoDev's own format lacks.
const ADDITIONS: [&str; 3] = ["releases", "capabilities", "waivers"];

pub const RULE: Rule = Rule {
    id: "index",
    summary: "The index lists the provider as it is",
    rule: "`index.json` has one entry for each `agent-cli` provider, sorted by name, and no other. An entry holds what \
           `clausal index` would write now: the description, the CLI, the platforms of its captures, and the digest of \
           its `provider.mjs` or of its crate's sources. It also holds the catalog's releases on which the provider holds, \
           its capabilities and its waivers, or else none of the three. Spacing and line ends in `index.json` do not count.",
    why: "People install what the index points to, so a wrong URL or digest gives them a file that nobody checked.",
    codes: &[UNLISTED, STALE, STRAY, UNREADABLE, UNLISTABLE],
    waivable: Waivable::None,
};

/// The `index` check of a provider that has passed the gate. A flaw of the index as a whole fails it too.
pub fn check(
    provider: &Provider,
    admitted: &Admitted,
    registry: &Registry,
    releases: impl FnOnce() -> Option<Vec<String>>,
) -> Result<Verdict> {
    let meta = provider.meta.clone()?;
    if !is_listable(&meta) {
        return Ok(Verdict::skip("the index lists only agent-cli providers"));
    }
    let folder = registry.providers_dir();
    if provider.file.is_some() || provider.dir.parent() != Some(&folder) {
        return Ok(Verdict::skip(format!(
            "the index lists only the folders in {}",
            text::label(&folder, &registry.root)
        )));
    }
    let is_waived = |check| meta.waivers.keys().any(|code| code.to_lowercase().trim().starts_with(check));
    let entry = match listing::entry(provider, admitted, registry)? {
        Ok(entry) => entry,
        Err(findings) if is_waived("identity") || is_waived("captures") => return Ok(Verdict::of(findings)),
        Err(_) => return Ok(Verdict::blocked("it cannot be listed until `identity` and `captures` pass")),
    };
    let findings = match Committed::read(registry) {
        Ok(committed) => {
            committed.strays(registry).into_iter().chain(committed.difference(&entry, provider, releases)).collect()
        }
        Err(finding) => vec![*finding],
    };
    let root = "../".repeat(provider.dir.strip_prefix(&registry.root).map_or(0, |path| path.iter().count()));
    Ok(Verdict::of(findings.into_iter().map(|finding| Finding { file: Some(format!("{root}{FILE}")), ..finding })))
}

/// Whether a host can load it: the index is for no other kind.
pub fn is_listable(meta: &Meta) -> bool {
    clausal_clauses::contract(meta.contract.as_deref()).is_ok_and(|contract| contract.hosting == Hosting::Sealed)
}

/// A registry's `index.json`. The files of its findings are from the registry's root.
pub struct Committed {
    /// Each entry's name and line, and the entry with any keys that `Entry` lacks.
    entries: Vec<(String, usize, Value)>,
}

impl Committed {
    pub fn read(registry: &Registry) -> std::result::Result<Self, Box<Finding>> {
        let path = registry.root.join(FILE);
        if !path.exists() {
            return Err(UNLISTED.finding(format!("the registry has no {FILE}")).at(FILE, None).into());
        }
        let read = || {
            let source = text::read(&path, FILE, text::SETTINGS_LIMIT)?;
            let typed = super::parse(&source, FILE)?;
            let raw: super::Index<Vec<&serde_json::value::RawValue>> =
                serde_json::from_str(&source).expect("it has just been parsed");
            let (mut line, mut counted) = (1, 0);
            let mut entries = Vec::new();
            for (entry, raw) in typed.into_iter().zip(raw.providers) {
                let start = raw.get().as_ptr().addr() - source.as_ptr().addr();
                line += source[counted..start].matches('\n').count();
                counted = start;
                entries.push((entry.name, line, text::parse_json(raw.get(), FILE)?));
            }
            Ok(Self { entries })
        };
        read().map_err(|problem| UNREADABLE.in_file(&problem).into())
    }

    /// Entries for no provider, twice for one, or out of order.
    pub fn strays(&self, registry: &Registry) -> Vec<Finding> {
        let folder = registry.providers_dir();
        let is_provider = |name: &str| {
            let dir = folder.join(name);
            // A broken `meta.json` is that provider's own error.
            super::check_name(name).is_ok()
                && [MODULE_FILE, crate::registry::MANIFEST_FILE].iter().any(|file| dir.join(file).exists())
                && Meta::read(&dir).ok().is_none_or(|meta| is_listable(&meta))
        };
        let (mut seen, mut previous, mut findings) = (BTreeSet::new(), "", Vec::new());
        for (name, line, _) in &self.entries {
            let problem = match () {
                () if !is_provider(name) => Some("is listed, and is no agent-cli provider of this registry"),
                () if !seen.insert(name) => Some("is listed twice"),
                () => (std::mem::replace(&mut previous, name) > name.as_str()).then_some("is listed out of order"),
            };
            findings.extend(
                problem.map(|problem| STRAY.finding(format!("{} {problem}", text::shown(name))).at(FILE, *line)),
            );
        }
        findings
    }

    /// How what is listed differs from `entry`. `releases` is asked last, and gives `None` where that is not known.
    pub fn difference(
        &self,
        entry: &Entry,
        provider: &Provider,
        releases: impl FnOnce() -> Option<Vec<String>>,
    ) -> Option<Finding> {
        let Some((_, line, listed)) = self.entries.iter().find(|(name, ..)| *name == entry.name) else {
            return Some(UNLISTED.finding(format!("`{}` is not in the index", entry.name)).at(FILE, None));
        };
        let mut wanted = json!(entry);
        match ADDITIONS.iter().any(|key| listed.get(key).is_some()) {
            true => wanted["releases"] = listed["releases"].clone(),
            false => wanted.as_object_mut()?.retain(|key, _| !ADDITIONS.contains(&key.as_str())),
        }
        if wanted == *listed && listed.get("releases").is_some() {
            wanted["releases"] = json!(releases()?);
        }
        let pointer = first_difference(&wanted, listed)?;
        let [expected, actual] =
            [&wanted, listed].map(|entry| entry.pointer(&pointer).map_or("nothing".into(), text::shown));
        let key = pointer[1..].replace('/', ".");
        let finding = STALE
            .finding(format!("the entry of `{}` has another `{key}` than `clausal index` would write", entry.name));
        let finding = finding.at(FILE, *line).compared(expected, actual);
        let as_unix = text::read(&provider.dir.join(MODULE_FILE), MODULE_FILE, u64::MAX).map(digest::of_bytes);
        if key == "file.url" {
            return Some(finding.help(
                "Set `index_base` in clausal.toml to the part of the URL before the providers' folder. If the URL has \
                 really changed, run `clausal index`.",
            ));
        }
        Some(match key == "file.sha256" && as_unix.is_ok_and(|digest| listed["file"]["sha256"] == digest) {
            true => finding.help(
                "`provider.mjs` has gained CRLF line ends or a BOM. Put `* text=auto eol=lf` in `.gitattributes`, \
                 and check it out again.",
            ),
            false => finding,
        })
    }
}

/// The JSON pointer of the first place where two entries differ.
fn first_difference(wanted: &Value, listed: &Value) -> Option<String> {
    let (Value::Object(ours), Value::Object(theirs)) = (wanted, listed) else {
        return (wanted != listed).then(String::new);
    };
    ours.keys().chain(theirs.keys()).find_map(|key| match (ours.get(key), theirs.get(key)) {
        (Some(ours), Some(theirs)) => Some(format!("/{key}{}", first_difference(ours, theirs)?)),
        _ => Some(format!("/{key}")),
    })
}
