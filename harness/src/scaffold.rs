//! The files that `init` and `new` write, from `templates/`.
//!
//! A template's `Cargo.toml.in` arrives as `Cargo.toml` and its `dot-x` as `.x`: under their own names,
//! Cargo and Git would act on them here.

/// A path to write, and its text.
pub type File = (&'static str, &'static str);

macro_rules! files {
    ($folder:literal: $($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../templates/", $folder, "/", $path)))),*]
    };
}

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
    /// For the provider's folder.
    pub files: &'static [&'static [File]],
    /// For the registry's root, where they are missing.
    pub shared: &'static [File],
    /// What the author does next, in order.
    pub next: &'static [&'static str],
}

const RECORD_SETTINGS: &[File] = files!(".": "record.toml");

/// A contract's first template is the one that `new` takes by default.
pub const PROVIDERS: &[Template] = &[
    Template {
        contract: "agent-cli",
        language: Language::Rust,
        files: &[
            files!("rust": "Cargo.toml.in", "dot-gitignore", "meta.json", "src/lib.rs", "tests/provider.rs"),
            RECORD_SETTINGS,
        ],
        shared: &[],
        next: &[
            "fill in the CLI's arguments in src/lib.rs, and how it finds its model in record.toml",
            "clausal capture __NAME__ --scripted",
            "clausal check __NAME__",
            "clausal build __NAME__",
            "clausal index",
            "clausal verify __NAME__",
        ],
    },
    TYPESCRIPT,
    ENVIRONMENT,
    AGENT,
    SERVICE,
];

const ENVIRONMENT: Template = Template {
    contract: "environment",
    language: Language::Rust,
    files: &[
        files!("environment": "Cargo.lock.in", "Cargo.toml.in", "meta.json", "tests/provider.rs"),
        files!("environment": "src/lib.rs", "src/main.rs", "src/socket.rs", "src/workspace.rs"),
    ],
    shared: &[],
    next: &[
        "put your own kind of environment in src/workspace.rs",
        "clausal check __NAME__",
        "clausal build __NAME__",
        "clausal verify __NAME__",
    ],
};

const AGENT: Template = Template {
    contract: "agent",
    language: Language::Rust,
    files: &[
        files!("agent": "Cargo.lock.in", "Cargo.toml.in", "codeboltagent.yaml", "meta.json", "tests/agent.rs"),
        files!("agent": "src/lib.rs", "src/main.rs"),
    ],
    shared: &[],
    next: &[
        "put your own loop in src/lib.rs",
        "clausal check __NAME__",
        "clausal build __NAME__",
        "clausal verify __NAME__",
    ],
};

const SERVICE: Template = Template {
    contract: "service",
    language: Language::Rust,
    files: &[files!("service":
        "Cargo.lock.in", "Cargo.toml.in", "dot-gitignore", "meta.json", "src/lib.rs", "src/main.rs", "tests/service.rs"
    )],
    shared: &[],
    next: &[
        "write the methods in src/lib.rs, and their tests in tests/",
        "clausal check __NAME__",
        "clausal build __NAME__, and commit it with categories/map.json",
        "clausal verify __NAME__",
    ],
};

const TYPESCRIPT: Template = Template {
    contract: "agent-cli",
    language: Language::TypeScript,
    files: &[
        files!("typescript": "provider.mjs", "src/index.ts", "test/provider.test.ts"),
        files!("rust": "meta.json"),
        &[("src/types.d.ts", clausal_kit::sources::TYPESCRIPT_TYPES)],
        RECORD_SETTINGS,
    ],
    shared: files!("typescript": "package.json.in", "tsconfig.json.in"),
    next: &[
        "npm install",
        "fill in the CLI's arguments in src/index.ts, and how it finds its model in record.toml",
        "clausal build __NAME__",
        "clausal capture __NAME__ --scripted",
        "clausal check __NAME__",
        "clausal index",
        "clausal verify __NAME__",
    ],
};

/// A new registry. Its texts may hold `__SOURCE__`, `__EXCLUDE__`, `__INSTALL__` and `__INSTALL_YAML__`.
pub const REGISTRY: &[File] = files!("registry":
    "Cargo.toml.in",
    "README.md",
    "ci/drift.sh",
    "ci/gate.sh",
    "clausal.toml",
    "dot-gitattributes",
    "dot-github/pull_request_template.md",
    "dot-github/workflows/drift.yml",
    "dot-github/workflows/gate.yml",
    "dot-gitignore",
    "rustfmt.toml",
    "tests/contract.rs",
);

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
    pub fn file(&self, (path, text): &File) -> (String, String) {
        let path = format!("/{}", path.strip_suffix(".in").unwrap_or(path)).replace("/dot-", "/.");
        (path[1..].into(), self.fill(text))
    }
}
