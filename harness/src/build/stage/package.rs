//! A provider's crate once its manifest has passed the gate, and the workspace that is generated around it.

use std::sync::LazyLock;

use clausal_clauses::core::{Hosting, digest};
use toml::{Table, Value, toml};

use crate::build::toolchain::Toolchain;
use crate::launch::sealed::STAGED_FOLDER;
use crate::registry::{MANIFEST_FILE, Sources};
use crate::sys::Result;

pub const KIT: &str = "clausal-kit";
pub const LOCK_FILE: &str = "Cargo.lock";
const SEALED_NAME: &str = "provider";

const SEALED_FILES: [(&str, &str); 6] = [
    ("Cargo.lock", include_str!("../../../stage/Cargo.lock.in")),
    ("Cargo.toml", concat!(include_str!("../../../stage/sealed.toml"), include_str!("../../../stage/profile.toml"))),
    ("guard/Cargo.toml", include_str!("../../../stage/guard/Cargo.toml.in")),
    ("guard/lib.rs", include_str!("../../../stage/guard/lib.rs")),
    ("serve/Cargo.toml", include_str!("../../../stage/serve/Cargo.toml.in")),
    ("serve/main.rs", include_str!("../../../stage/serve/main.rs")),
];
const SEALED_PROVIDER: &str = include_str!("../../../stage/provider.toml");
const PROCESS_ROOT: &str =
    concat!(include_str!("../../../stage/process.toml"), include_str!("../../../stage/profile.toml"));

/// Of all that the harness brings to a stage.
static HARNESS_DIGEST: LazyLock<String> = LazyLock::new(|| {
    let files = clausal_kit::sources::FILES.iter().chain(&SEALED_FILES).map(|(_, text)| *text);
    digest::of_parts(files.chain([SEALED_PROVIDER, PROCESS_ROOT]).map(unix_lines))
});

#[derive(Clone, Debug)]
pub struct Package {
    pub hosting: Hosting,
    pub sources: Sources,
    /// As staged.
    manifest: Table,
    /// It has a dependency that the harness's lockfile does not cover.
    unlocked: bool,
}

impl Package {
    pub fn new(hosting: Hosting, mut manifest: Table, sources: Sources) -> Self {
        for dependencies in dependency_tables(&mut manifest) {
            for (_, entry) in dependencies.iter_mut().filter(|(name, entry)| package_of(name, entry) == KIT) {
                let mut kit = entry.as_table().cloned().unwrap_or_default();
                kit.remove("version");
                kit.insert("path".into(), "../kit".into());
                *entry = kit.into();
            }
        }
        let (manifest, unlocked) = match hosting {
            Hosting::Sealed => sealed_manifest(&manifest),
            Hosting::Process => (process_manifest(manifest), false),
        };
        Self { hosting, sources, manifest, unlocked }
    }

    pub fn kind(&self) -> &'static str {
        match self.hosting {
            Hosting::Sealed => "sealed",
            Hosting::Process => "process",
        }
    }

    pub fn staged_name(&self) -> &str {
        self.manifest["package"]["name"].as_str().unwrap_or(SEALED_NAME)
    }

    pub fn lock_flag(&self) -> Option<&'static str> {
        (!self.unlocked).then_some("--locked")
    }

    /// Of the kit, the lockfile and the settings that the harness builds with.
    pub fn harness_digest() -> &'static str {
        &HARNESS_DIGEST
    }

    pub fn cache_key(&self) -> Result<String> {
        let toolchain = &Toolchain::find()?.description;
        let manifest = self.manifest.to_string();
        Ok(digest::of_parts([self.kind(), &manifest, &self.sources.digest(), &HARNESS_DIGEST, toolchain]))
    }

    /// Every file of the stage, by relative path.
    pub fn workspace_files(&self) -> Vec<(String, Vec<u8>)> {
        let embedded = |path: String, text: &str| (path, unix_lines(text).into_bytes());
        let mut files: Vec<_> =
            clausal_kit::sources::FILES.iter().map(|(path, text)| embedded(format!("kit/{path}"), text)).collect();
        match self.hosting {
            Hosting::Sealed => files.extend(SEALED_FILES.map(|(path, text)| embedded(path.into(), text))),
            Hosting::Process => files.push(embedded(MANIFEST_FILE.into(), PROCESS_ROOT)),
        }
        files.extend(self.sources.0.iter().map(|(path, contents)| match path.as_str() {
            LOCK_FILE => (path.clone(), contents.clone()),
            MANIFEST_FILE => (format!("{STAGED_FOLDER}/{path}"), self.marked_manifest().into_bytes()),
            _ => (format!("{STAGED_FOLDER}/{path}"), contents.clone()),
        }));
        files
    }

    /// Cargo rebuilds a package whose declared features change, so one provider never passes for another,
    /// whatever the clock does to modification times.
    fn marked_manifest(&self) -> String {
        let mut manifest = self.manifest.clone();
        if let Value::Table(features) = manifest.entry("features").or_insert(Table::new().into()) {
            features.insert(format!("source-{}", &self.sources.digest()[..16]), Value::Array(Vec::new()));
        }
        manifest.to_string()
    }
}

/// The name of the crate that a dependency stands for.
pub fn package_of<'a>(name: &'a str, entry: &'a Value) -> &'a str {
    entry.get("package").and_then(Value::as_str).unwrap_or(name)
}

/// Every table of dependencies, for any purpose and any target.
pub fn dependency_tables(manifest: &mut Table) -> Vec<&mut Table> {
    let mut tables = Vec::new();
    for (key, table) in manifest.iter_mut().filter_map(|(key, value)| Some((key, value.as_table_mut()?))) {
        if key.ends_with("dependencies") {
            tables.push(table);
        } else if key == "target" {
            tables.extend(table.iter_mut().filter_map(|(_, target)| target.as_table_mut()).flat_map(dependency_tables));
        }
    }
    tables
}

/// The same dependencies for every provider, so that one lockfile fits all. Others are added, and unlock it.
fn sealed_manifest(theirs: &Table) -> (Table, bool) {
    let mut manifest: Table = SEALED_PROVIDER.parse().expect("the stage's files are valid");
    let (package, library) = (&theirs["package"], theirs.get("lib"));
    let name = library.and_then(|library| library.get("name")).unwrap_or(&package["name"]);
    let name = name.as_str().unwrap_or(SEALED_NAME).replace('-', "_");
    let path = library.and_then(|library| library.get("path")).cloned().unwrap_or("src/lib.rs".into());
    manifest.insert("lib".into(), toml! { name = name path = path }.into());
    let mut add = |table: &str, key: &str, value: &Value| {
        let table = manifest.entry(table).or_insert(Table::new().into()).as_table_mut();
        table.is_some_and(|table| !table.contains_key(key) && table.insert(key.into(), value.clone()).is_none())
    };
    add("package", "edition", package.get("edition").unwrap_or(&"2015".into()));
    let entries = |table| theirs.get(table).and_then(Value::as_table).into_iter().flatten();
    entries("features").for_each(|(key, value)| _ = add("features", key, value));
    let mut unlocked = false;
    for table in ["dependencies", "dev-dependencies"] {
        entries(table).for_each(|(key, value)| unlocked |= add(table, key, value));
    }
    manifest.extend(theirs.get_key_value("test").map(|(key, tests)| (key.clone(), tests.clone())));
    (manifest, unlocked)
}

/// As it is, but a member of the stage's workspace and under the stage's profile.
fn process_manifest(mut manifest: Table) -> Table {
    manifest.retain(|key, _| !["workspace", "profile", "cargo-features"].contains(&key));
    if let Some(Value::Table(package)) = manifest.get_mut("package") {
        package.insert("build".into(), false.into());
    }
    manifest
}

/// A harness that was compiled from a Windows checkout must build the same bytes.
fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n")
}
