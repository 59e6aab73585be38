//! Clause 1.

use clausal_kit::Capabilities;
use serde_json::json;

use crate::agent_cli::manifest::{Manifest, meant};
use crate::agent_cli::{Clause, ClauseRun, switches};
use crate::core::text::shown;
use crate::core::{Code, Finding, Rule, Waivable};

const API_VERSION: Code = Code::new("identity/api-version", "Set `apiVersion` to the number 1.");
const NAME: Code = Code::new(
    "identity/name",
    "Give the provider and its folder one name, of lowercase letters, digits and hyphens, such as `my-cli`.",
);
const BINARY: Code = Code::new(
    "identity/binary",
    "Declare the name that a person types to start the agent CLI itself, such as `codex`. The host finds it.",
);
const CAPABILITIES: Code = Code::new(
    "identity/capabilities",
    "`sessionIdSource`, `textRateLimit` and `threadTools` are strings. Every other capability is true or false.",
);
const METHODS: Code =
    Code::new("identity/methods", "Return `execute`, `isAvailable` and `authStatus` from `create`, as functions.");
const META: Code =
    Code::new("identity/meta", "Put a `meta.json` with a `description` and an `author` in the provider's folder.");

pub const RULE: Rule = Rule {
    id: "identity",
    summary: "The provider says who it is and which CLI it drives",
    rule: "`apiVersion` is 1. The name is a lowercase tag and equals the folder's. `binary` is a bare program name, \
           and no shell, interpreter or launcher. Capabilities have valid types and no misspelt word, and `create` gives every method. \
           The folder's `meta.json` has a description and an author. A bare file has no folder to match.",
    why: "A host lists and loads a provider by these. A `binary` of `sh` or `npx` would let it run anything.",
    codes: &[API_VERSION, NAME, BINARY, CAPABILITIES, METHODS, META],
    waivable: Waivable::None,
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(13);

fn judge(run: &mut ClauseRun<'_>) {
    if run.suite.is_adapter() {
        return run.skip("it does not apply to an adapter");
    }
    let (manifest, folder) = (&run.suite.manifest, run.suite.provider.folder.as_ref());
    run.case("api-version", |_| {
        let version = &manifest.0["apiVersion"];
        (version.as_f64() != Some(1.0))
            .then(|| API_VERSION.finding("`apiVersion` is not one that exists").compared("1", shown(version)))
    });
    run.case("name", |_| {
        let name = &manifest.0["name"];
        if !name.as_str().is_some_and(is_tag) {
            return Some(NAME.finding(format!("the name {} is no lowercase tag", shown(name))));
        }
        let folder = folder.filter(|folder| *name != folder.name)?;
        Some(NAME.finding("the name is not the folder's").compared(shown(&folder.name), shown(name)))
    });
    run.case("binary", |_| binary_finding(manifest));
    run.case("capabilities", mistyped_capability);
    run.case("methods", |_| {
        let missing = manifest.missing_methods();
        (!missing.is_empty()).then(|| METHODS.finding(format!("`create` gives no `{}`", missing.join("` and no `"))))
    });
    run.case("meta", |_| {
        let stated = [("description", &folder?.description), ("author", &folder?.author)];
        let blank = stated.iter().filter(|(_, value)| value.as_deref().is_none_or(|value| value.trim().is_empty()));
        let keys: Vec<_> = blank.map(|(key, _)| *key).collect();
        let message = format!("`meta.json` has no `{}`", keys.join("` and no `"));
        (!keys.is_empty()).then(|| META.finding(message).at("meta.json", None))
    });
}

pub fn is_tag(name: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    name.starts_with(is_plain) && name.chars().all(|character| is_plain(character) || "-_".contains(character))
}

/// Nothing may be recorded with such a binary.
pub fn binary_finding(manifest: &Manifest) -> Option<Finding> {
    let problem = binary_problem(manifest.binary())?;
    Some(BINARY.finding(format!("the binary {} is {problem}", shown(&manifest.0["binary"]))))
}

fn binary_problem(binary: &str) -> Option<&'static str> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_.+".contains(character);
    if !binary.starts_with(|first: char| first.is_ascii_alphanumeric()) || !binary.chars().all(is_plain) {
        return Some("no bare program name");
    }
    switches::is_launcher(binary).then_some("a shell, an interpreter or a launcher")
}

fn mistyped_capability(run: &mut ClauseRun<'_>) -> Option<Finding> {
    let manifest = &run.suite.manifest;
    if !manifest.0["capabilities"].is_object() {
        return Some(
            CAPABILITIES.finding(format!("`capabilities` is {}, not an object", shown(&manifest.0["capabilities"]))),
        );
    }
    let known = json!(Capabilities::NONE);
    manifest.capabilities().find_map(|(name, value)| {
        let (fits, wanted) = match known.get(name)?.is_string() {
            true => (value.is_string(), "a string"),
            false => (value.is_boolean(), "true or false"),
        };
        if !fits {
            return Some(CAPABILITIES.finding(format!("`{name}` has the wrong type")).compared(wanted, shown(value)));
        }
        let word = meant(value).filter(|word| value != word)?;
        let finding = CAPABILITIES.finding(format!("`{name}` is misspelt")).compared(shown(&word), shown(value));
        Some(finding.help(format!("Write `{word}`.")))
    })
}
