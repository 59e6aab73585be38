//! Finding providers. It reads folders and settings, and builds nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clausal_clauses::core::text;
use walkdir::WalkDir;

use super::config::{self, Registry};
use super::provider::{MANIFEST_FILE, META_FILE, MODULE_FILE, Meta, Provider};
use super::sources;
use crate::sys::{Error, IoContext, Result};

const CAPTURES: &str = "captures";

/// A provider, and the registry whose rules it is held to.
#[derive(Clone, Debug)]
pub struct Found {
    pub provider: Provider,
    pub registry: Arc<Registry>,
}

/// Where a command was started.
pub struct WorkingDir {
    pub dir: PathBuf,
    /// The one around that folder, or else that folder with the default settings.
    pub registry: Arc<Registry>,
}

impl WorkingDir {
    pub fn open() -> Result<Self> {
        Self::with(Registry::open)
    }

    /// `open` reads the settings of the registry at a root.
    pub fn with(open: impl FnOnce(&Path) -> Result<Registry>) -> Result<Self> {
        let dir = dunce::canonicalize(".").cannot("read", Path::new("the current folder"))?;
        let registry = open(Registry::root_above(&dir).unwrap_or(&dir))?.into();
        Ok(Self { dir, registry })
    }

    /// The providers that `paths` name, or all of the registry's. Never none.
    pub fn providers(&self, paths: &[PathBuf]) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for path in paths {
            found.extend(self.named(path)?);
        }
        if paths.is_empty() {
            let is_listing = self.registry.providers_dir().exists() || !self.registry.config.adapters.is_empty();
            let is_alone = !is_listing && is_provider(&self.dir);
            found = if is_alone { vec![self.folder(&self.dir)?] } else { self.all_of(&self.registry)? };
        }
        let mut seen = BTreeSet::new();
        found.retain(|Found { provider, .. }| {
            seen.insert((provider.dir.clone(), provider.file.clone(), provider.name.clone()))
        });
        Ok(found)
    }

    /// The one provider that `path` names.
    pub fn provider(&self, path: &Path) -> Result<Found> {
        <[Found; 1]>::try_from(self.named(path)?)
            .map(|[found]| found)
            .map_err(|all| Error::Input(format!("{} holds {} providers: name one", path.display(), all.len())))
    }

    /// The registry's providers, which may be none.
    pub fn listed(&self) -> Result<Vec<Found>> {
        subfolders(&self.registry.providers_dir())?.iter().map(|dir| self.held_to(dir, &self.registry)).collect()
    }

    /// A path as the person who started the command would type it.
    pub fn label(&self, path: &Path) -> String {
        let shared = self.dir.ancestors().enumerate().find(|(_, above)| path.starts_with(above));
        match shared {
            Some((0, _)) => text::label(path, &self.dir),
            Some((steps, above)) if above.starts_with(&self.registry.root) => {
                "../".repeat(steps) + &text::label(path, above)
            }
            _ => path.display().to_string(),
        }
    }

    fn named(&self, given: &Path) -> Result<Vec<Found>> {
        if let Some(found) = self.adapter(given)? {
            return Ok(vec![found]);
        }
        let path = dunce::canonicalize(self.dir.join(given)).ok();
        let path =
            path.map(
                |path| if path.ends_with(config::FILE) { path.with_file_name("").components().collect() } else { path },
            );
        let listed = self.registry.providers_dir().join(given);
        let is_listed = given.file_name() == Some(given.as_os_str()) && (listed.is_dir() || listed.is_symlink());
        match path {
            Some(path) if path.is_dir() && is_provider(&path) => Ok(vec![self.folder(&path)?]),
            _ if is_listed => Ok(vec![self.held_to(&listed, &self.registry)?]),
            Some(path) if path.is_dir() => self.inside(&path),
            Some(path) => Ok(vec![self.file(&path)?]),
            None => Err(self.unknown(given)),
        }
    }

    /// By its name, or as `ROOT/NAME` from outside. That comes first, as its package often has a folder of that name.
    fn adapter(&self, given: &Path) -> Result<Option<Found>> {
        let registry = match given.parent().filter(|root| !root.as_os_str().is_empty()) {
            None => Arc::clone(&self.registry),
            Some(root) => match dunce::canonicalize(self.dir.join(root)) {
                Ok(root) if root.join(config::FILE).is_file() => self.registry_at(&root)?,
                _ => return Ok(None),
            },
        };
        Ok(self.adapters(&registry).find(|found| found.provider.name == name_of(given)))
    }

    fn adapters<'a>(&'a self, registry: &'a Arc<Registry>) -> impl Iterator<Item = Found> + 'a {
        registry.config.adapters.iter().map(|(name, adapter)| {
            let is_here = registry.root == self.registry.root;
            let selector = if is_here { name.clone() } else { not_a_flag(self.label(&registry.root.join(name))) };
            Found { provider: adapter.provider(name, &registry.root, selector), registry: Arc::clone(registry) }
        })
    }

    fn inside(&self, dir: &Path) -> Result<Vec<Found>> {
        if Registry::root_above(dir) == Some(dir) {
            return self.all_of(&self.registry_at(dir)?);
        }
        let registry = self.registry_of(dir)?;
        if dir == registry.providers_dir() {
            return self.all_of(&registry);
        }
        if dir.parent() == Some(&registry.providers_dir()) {
            return Ok(vec![self.held_to(dir, &registry)?]);
        }
        let providers = subfolders(dir)?.into_iter().filter(|dir| is_provider(dir));
        self.some(providers.map(|dir| self.held_to(&dir, &registry)).collect::<Result<_>>()?, dir)
    }

    fn all_of(&self, registry: &Arc<Registry>) -> Result<Vec<Found>> {
        let dir = registry.providers_dir();
        // In an adapter's own repository, a folder named `providers` may hold anything.
        let is_listed = |dir: &&PathBuf| registry.config.adapters.is_empty() || is_provider(dir);
        let folders = subfolders(&dir)?;
        let listed = folders.iter().filter(is_listed).map(|dir| self.held_to(dir, registry));
        self.some(listed.chain(self.adapters(registry).map(Ok)).collect::<Result<_>>()?, &dir)
    }

    fn some(&self, found: Vec<Found>, dir: &Path) -> Result<Vec<Found>> {
        if !found.is_empty() {
            return Ok(found);
        }
        Err(Error::Input(format!(
            "found no provider in {}: a provider is a folder with a {MANIFEST_FILE} or a {MODULE_FILE}. \
             Name one, or make one with `clausal new NAME --binary CLI`. To check an adapter that you have, run \
             `clausal init --adapter CLI`",
            dir.display()
        )))
    }

    fn folder(&self, dir: &Path) -> Result<Found> {
        // From above, so that a provider's own folder never sets its rules.
        self.held_to(dir, &self.registry_of(dir.parent().unwrap_or(dir))?)
    }

    fn held_to(&self, dir: &Path, registry: &Arc<Registry>) -> Result<Found> {
        let name = name_of(dir);
        let is_listed_here = dir == self.registry.providers_dir().join(&name) && !self.dir.join(&name).exists();
        let selector =
            vec![not_a_flag(if is_listed_here && !name.starts_with('-') { name.clone() } else { self.label(dir) })];
        let provider = Provider {
            name,
            dir: dir.into(),
            file: None,
            captures: dir.join(CAPTURES),
            has_chosen_captures: false,
            meta: Meta::read(dir),
            selector,
            adapter: None,
        };
        Ok(Found { provider, registry: Arc::clone(registry) })
    }

    fn file(&self, file: &Path) -> Result<Found> {
        let dir = file.parent().unwrap_or(file);
        if [MANIFEST_FILE, META_FILE].iter().any(|name| file.ends_with(name)) {
            return self.folder(dir);
        }
        let provider = Provider {
            name: if file.ends_with(MODULE_FILE) { name_of(dir) } else { name_of(&file.with_extension("")) },
            dir: dir.into(),
            file: Some(file.into()),
            captures: dir.join(CAPTURES),
            has_chosen_captures: false,
            meta: Ok(Meta::default()),
            selector: vec![not_a_flag(self.label(file))],
            adapter: None,
        };
        if !provider.is_module() && which::which(file).is_err() {
            let label = self.label(file);
            return Err(Error::Input(format!("{label} is no .mjs file and no executable: name the provider's folder")));
        }
        Ok(Found { provider, registry: self.registry_of(dir.parent().unwrap_or(dir))? })
    }

    fn registry_of(&self, dir: &Path) -> Result<Arc<Registry>> {
        match Registry::root_above(dir) {
            Some(root) if !dir.starts_with(self.registry.providers_dir()) => self.registry_at(root),
            _ => Ok(Arc::clone(&self.registry)),
        }
    }

    fn registry_at(&self, root: &Path) -> Result<Arc<Registry>> {
        if root == self.registry.root { Ok(Arc::clone(&self.registry)) } else { Registry::open(root).map(Arc::new) }
    }

    fn unknown(&self, given: &Path) -> Error {
        let dir = self.registry.providers_dir();
        let mut names: Vec<_> = subfolders(&dir).unwrap_or_default().iter().map(|dir| name_of(dir)).collect();
        names.extend(self.registry.config.adapters.keys().cloned());
        let given = given.display().to_string();
        let meant = text::closest(&given, names.iter().map(String::as_str));
        let hint = meant.map(|name| format!(": did you mean `{name}`?")).unwrap_or_default();
        Error::Input(format!("`{given}` is no file or folder, no adapter, and no provider in {}{hint}", dir.display()))
    }
}

impl Found {
    /// `--captures`.
    pub fn use_captures(&mut self, dir: &Path, working_dir: &WorkingDir) -> Result<()> {
        let folder = dunce::canonicalize(dir).ok().filter(|folder| folder.is_dir());
        let folder = folder.ok_or_else(|| Error::Input(format!("--captures: {} is no folder", dir.display())))?;
        self.provider.selector.extend(["--captures".into(), not_a_flag(working_dir.label(&folder))]);
        (self.provider.captures, self.provider.has_chosen_captures) = (folder, true);
        Ok(())
    }
}

/// A registry's root has a manifest too, so that alone does not tell.
fn is_provider(dir: &Path) -> bool {
    let has = |name| dir.join(name).exists();
    let is_root = Registry::root_above(dir) == Some(dir);
    has(MODULE_FILE) || has(META_FILE) || (has(MANIFEST_FILE) && !has(config::FILE) && !is_root)
}

/// Sorted. What tools left of a deleted provider is none. An empty folder and a dangling link are, so that they fail.
fn subfolders(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = |dir: &Path| WalkDir::new(dir).min_depth(1).max_depth(1).sort_by_file_name().into_iter();
    let is_output = |name: &String| sources::is_left_by_tools(name) || name == "Cargo.lock";
    let mut folders = Vec::new();
    for entry in entries(dir).filter(|_| dir.exists()) {
        let path = entry.map_err(std::io::Error::from).cannot("read", dir)?.into_path();
        if sources::is_left_by_tools(&name_of(&path)) || path.exists() && !path.is_dir() {
            continue;
        }
        let names = entries(&path).flatten().map(|entry| name_of(entry.path()));
        let names: Vec<_> = names.filter(|name| !text::is_litter(name)).collect();
        if names.is_empty() || !names.iter().all(is_output) {
            folders.push(path);
        }
    }
    Ok(folders)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn not_a_flag(path: String) -> String {
    if path.starts_with('-') { format!("./{path}") } else { path }
}
