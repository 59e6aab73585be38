//! `approval`: what in a pull request only a person can judge.

mod own_tests;
mod provider;

use clausal_clauses::core::{Code, Finding, Rule, Verdict, Waivable, text};

pub use self::provider::of_provider;
use crate::checks::index;
use crate::registry::{Registry, WorkingDir, baseline};
use crate::run::changes::{self, Base};
use crate::sys::Result;

/// What stands for a provider's name beside the changes that belong to none.
pub const REGISTRY: &str = "(registry)";
const MOST_NAMED: usize = 12;

const WAIVER: Code = Code::new(
    "approval/waiver",
    "Mend the finding, or have a maintainer confirm that the CLI cannot do what the rule asks.",
);
const BASELINE: Code =
    Code::new("approval/baseline", "Mend the finding, or have a maintainer agree that it is put off.");
const LESS_EVIDENCE: Code = Code::new(
    "approval/less-evidence",
    "Undo it, or have a maintainer confirm that it hides no fault. The provider is held to less than before.",
);
const UNREPEATABLE: Code = Code::new(
    "approval/unrepeatable",
    "Record it with `clausal capture --scripted`, or have a maintainer read it. Nothing shows that it is real.",
);
const ARGUMENTS: Code = Code::new(
    "approval/arguments",
    "Have a maintainer look each one up in the CLI's manual, and confirm that the change lets the agent do no more.",
);
const RESULT: Code = Code::new("approval/result", "Have a maintainer confirm that the new result is the right one.");
const TRUST: Code =
    Code::new("approval/trust", "Undo it, or have a maintainer confirm that it is wanted, and who asks for it.");
const SHARED: Code = Code::new(
    "approval/shared",
    "Move it to a pull request of its own, or have a maintainer read it. It can change what every check does.",
);

pub const RULE: Rule = Rule {
    id: "approval",
    summary: "What only a person can judge has been approved",
    rule: "`verify --changed-since` fails for each of these, unless it is given `--approved`:\n\n\
           - a new waiver that the catalog does not list for that CLI, and a new entry in the baseline;\n\
           - `cliVersions` without the newest release, a mode that the catalog lacks, and a claim that is withdrawn;\n\
           - a provider, a capture, an expectation or a `record.toml` that is removed, and a `record.toml` that is changed;\n\
           - a new or changed capture that no script can repeat, and a digest in the lock that no build here wrote;\n\
           - fewer tests of its own, and a test that is switched off;\n\
           - new arguments that the catalog does not know, and an argument that is no longer passed;\n\
           - a result that differs from the base's on the same capture;\n\
           - another `author` or `contract`, and more `needs`;\n\
           - any change outside the providers' folders but documents and `index.json`.\n\n\
           In a project that has only adapters, it asks only about waivers, the baseline, `reports` and `mounts`.",
    why: "An author can turn any other check green by changing what it is measured against.",
    codes: &[WAIVER, BASELINE, LESS_EVIDENCE, UNREPEATABLE, ARGUMENTS, RESULT, TRUST, SHARED],
    waivable: Waivable::None,
};

pub fn verdict(items: Vec<Finding>, is_approved: bool) -> Verdict {
    match is_approved {
        true => {
            items.iter().fold(Verdict::default(), |verdict, item| verdict.note(format!("approved: {}", item.message)))
        }
        false => Verdict::of(items),
    }
}

/// The changes that belong to no provider of today.
pub fn of_registry(base: &Base, working_dir: &WorkingDir) -> Result<Vec<Finding>> {
    let registry: &Registry = &working_dir.registry;
    let removed = base.removed(registry);
    let mut items: Vec<_> =
        removed.iter().map(|name| LESS_EVIDENCE.finding(format!("the provider {name} is removed"))).collect();
    let has_providers = registry.providers_dir().exists() && !working_dir.listed()?.is_empty();
    // An adapter's sources and a lone provider's are the whole project.
    if has_providers || !removed.is_empty() {
        let is_shared = |file: &&String| {
            base.owner(file, registry).is_none()
                && !changes::is_prose(file)
                && ![index::FILE, baseline::FILE].contains(&file.as_str())
        };
        let shared: Vec<_> = base.files.iter().filter(is_shared).collect();
        items.extend(
            listed(&shared).map(|files| {
                SHARED.finding(format!("files outside the providers change: {files}")).at(shared[0], None)
            }),
        );
    }
    Ok(items)
}

/// `None` for no names.
fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let mut names: Vec<_> = names.into_iter().map(|name| text::clip(name.as_ref(), 120)).collect();
    if names.len() > MOST_NAMED {
        names = [&names[..MOST_NAMED], &[format!("and {} more", names.len() - MOST_NAMED)]].concat();
    }
    (!names.is_empty()).then(|| names.join(", "))
}
