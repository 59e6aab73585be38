//! The files that `init` and `new` write, from `templates/`.
//!
//! A template's `Cargo.toml.in` arrives as `Cargo.toml` and its `dot-x` as `.x`: under their own names,
//! Cargo and Git would act on them here.

use std::path::Path;

use clausal_clauses::core::text;
use include_dir::{Dir, include_dir};

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    TypeScript,
}

/// A new provider. Its texts may hold `__NAME__`, `__BINARY__`, `__AUTHOR__`, `__FOLDER__`, `__PACKAGE__`,
/// `__CRATE__` and `__KIT__`.
pub struct Template {
    pub contract: &'static str,
    pub language: Language,
    /// The folders of `templates/` that make up the provider's.
    folders: &'static [&'static str],
    /// One whose files the registry's root gets, where they are missing.
    pub shared: Option<&'static str>,
    /// What the author does next, in order.
    pub next: &'static [&'static str],
}

const CHECK: &str = "clausal check __NAME__";
const BUILD: &str = "clausal build __NAME__";
const CAPTURE: &str = "clausal capture __NAME__ --scripted__RELEASE__";
const VERIFY_CAPTURES: &str = "clausal verify __NAME__ --install";
const VERIFY: &str = "clausal verify __NAME__";
const PACKAGES: &str = "npm install && npm install --prefix __FOLDER__";
/// How the next two steps end. That part is needless for a CLI of the catalog.
pub const AND_ITS_MODEL: &str = ", and how it finds its model in record.toml";
const RUST_FLAGS: &str = "fill in the CLI's arguments in src/lib.rs, and how it finds its model in record.toml";
const TYPESCRIPT_FLAGS: &str = "fill in the CLI's arguments in src/index.ts, and how it finds its model in record.toml";
const METHODS: &str = "write the methods in src/lib.rs, and their tests in tests/";

const fn rust(contract: &'static str, folders: &'static [&'static str], next: &'static [&'static str]) -> Template {
    Template { contract, language: Language::Rust, folders, shared: None, next }
}

/// A contract's first template is the one that `new` takes by default.
pub const PROVIDERS: &[Template] = &[
    rust("agent-cli", &["rust", "agent-cli"], &[RUST_FLAGS, CAPTURE, CHECK, BUILD, "clausal index", VERIFY_CAPTURES]),
    Template {
        contract: "agent-cli",
        language: Language::TypeScript,
        folders: &["typescript", "agent-cli"],
        shared: Some("typescript-root"),
        next: &["npm install", TYPESCRIPT_FLAGS, BUILD, CAPTURE, CHECK, "clausal index", VERIFY_CAPTURES],
    },
    rust(
        "environment",
        &["environment"],
        &["put your own kind of environment in src/workspace.rs", CHECK, BUILD, VERIFY],
    ),
    Template {
        contract: "environment",
        language: Language::TypeScript,
        folders: &["typescript-environment", "typescript-socket"],
        shared: Some("typescript-root"),
        next: &[PACKAGES, "put your own kind of environment in src/workspace.ts", BUILD, CHECK, VERIFY],
    },
    rust("agent", &["agent", "agent-manifest"], &["put your own loop in src/lib.rs", CHECK, BUILD, VERIFY]),
    Template {
        contract: "agent",
        language: Language::TypeScript,
        folders: &["typescript-agent", "typescript-socket", "agent-manifest"],
        shared: Some("typescript-root"),
        next: &[PACKAGES, "put your own loop in src/agent.ts", BUILD, CHECK, VERIFY],
    },
    rust(
        "service",
        &["service"],
        &[METHODS, CHECK, "clausal build __NAME__, and commit it with categories/map.json", VERIFY],
    ),
    Template {
        contract: "service",
        language: Language::TypeScript,
        folders: &["service-typescript"],
        shared: Some("typescript-root"),
        next: &["npm install", "write the methods in src/index.ts, and their tests in test/", BUILD, CHECK, VERIFY],
    },
];

/// A new registry. Its texts may hold `__SOURCE__`, `__EXCLUDE__`, `__OWNER__`, `__PROVIDERS__`, `__INSTALL__` and `__INSTALL_YAML__`.
pub const REGISTRY: &str = "registry";

/// A path to write, and its text.
pub type File = (String, &'static str);

impl Template {
    pub fn files(&self) -> impl Iterator<Item = File> {
        let types = ("src/types.d.ts".into(), clausal_kit::sources::TYPESCRIPT_TYPES);
        self.folders
            .iter()
            .flat_map(|folder| files(folder))
            .chain(self.folders.contains(&"typescript").then_some(types))
    }
}

pub fn files(folder: &str) -> Vec<File> {
    let (mut files, mut open) = (Vec::new(), Vec::from_iter(TEMPLATES.get_dir(folder)));
    while let Some(dir) = open.pop() {
        open.extend(dir.dirs());
        files.extend(
            dir.files().filter_map(|file| Some((text::label(file.path(), Path::new(folder)), file.contents_utf8()?))),
        );
    }
    files.sort();
    files
}

pub const KIT_FOLDER: &str = "kit";

/// The kit's own files, by their paths in a registry.
pub fn kit() -> impl Iterator<Item = (String, String)> {
    clausal_kit::sources::FILES.iter().map(|(path, text)| (format!("{KIT_FOLDER}/{path}"), (*text).into()))
}

/// What stands for each placeholder.
pub struct Values(pub Vec<(&'static str, String)>);

impl Values {
    pub fn fill(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, (placeholder, value)| text.replace(placeholder, value))
    }

    /// A file's real path, and its text.
    pub fn file(&self, (path, text): File) -> (String, String) {
        let path = format!("/{}", path.strip_suffix(".in").unwrap_or(&path)).replace("/dot-", "/.");
        (path[1..].into(), self.fill(text))
    }
}
