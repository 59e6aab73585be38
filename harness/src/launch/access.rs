//! What a provider's own code is shown: its registry, its runtime, and what it needs and was granted.

use std::path::{Path, PathBuf};

use clausal_clauses::core::{BadFile, text};
use serde::Deserialize;

use super::{Confinement, Consent, Install, Launch, Mount};
use crate::registry::{META_FILE, Program, Provider, Registry};
use crate::sys::{Error, IoContext, RealPath, Result};

const PACKAGES: &str = "node_modules";
const NEEDS: &str = "needs";
/// What is shown of a root that holds more than a project.
const PROJECT_FILES: [&str; 3] = ["package.json", "tsconfig.json", "categories"];

/// `needs` in `meta.json`. A path is absolute, begins with `~/`, or starts from the provider's folder.
#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields, expecting = "a JSON object")]
struct Needs {
    read: Vec<String>,
    write: Vec<String>,
    variables: Vec<String>,
    network: bool,
}

pub struct Access {
    /// Without what was granted. `None` where the person has allowed that.
    pub confinement: Option<Confinement>,
    needs: Needs,
    dir: PathBuf,
}

impl Access {
    /// An error where the provider may not be run here.
    pub fn of(provider: &Provider, registry: &Registry) -> Result<Self> {
        let needs = needs_of(provider)?;
        let mut confinement = super::confinement()?;
        if let Some(confinement) = &mut confinement {
            confinement.mounts = view(provider, registry);
        }
        Ok(Self { confinement, needs, dir: provider.dir.clone() })
    }

    pub fn has_own_network(&self) -> bool {
        self.confinement.as_ref().is_some_and(Confinement::has_namespaces) && !self.needs.network
    }

    pub fn has_grants(&self) -> bool {
        self.needs != Needs::default()
    }

    /// A provider that is a process, in its folder.
    pub fn provider(&self, program: &Program, scratch: &Path, memory_bytes: u64) -> Result<Launch> {
        let mut launch = match program {
            Program::Executable(path) => self.executable(path),
            Program::Command(words) => {
                let (name, args) = words.split_first().ok_or_else(|| Error::Input("`command` is empty".into()))?;
                let mut launch = self.installed(&Install::of_command(name, &self.dir, &[])?);
                launch.command.args(args);
                launch
            }
            Program::Module { label, .. } => {
                return Err(Error::Input(format!("{label} needs a `command` to start it")));
            }
        };
        launch.command.current_dir(&self.dir);
        launch.mount([Mount::write(scratch)]);
        Ok(Launch { memory_bytes: Some(memory_bytes), ..launch })
    }

    pub fn executable(&self, path: &Path) -> Launch {
        let mut launch = self.granted(Launch::new(path, self.confinement.clone()));
        launch.mount([Mount::read(path.real_path().unwrap_or_else(|_| path.into()))]);
        launch
    }

    pub fn installed(&self, install: &Install) -> Launch {
        let mut launch = self.granted(Launch::new(&install.program, self.confinement.clone()));
        launch.mount(install.needs().into_iter().map(Mount::read));
        // For the `env` in a script's first line.
        if install.interpreter.is_some() {
            launch.command.env("PATH", super::search_path(install.path_folders()));
        }
        launch
    }

    /// Gives a test or a build a home and a `/tmp` in `scratch`, and a `PATH` with these folders and the usual tools.
    pub fn equip(launch: &mut Launch, scratch: &Path, folders: &[&Path]) -> Result<()> {
        let [home, temp] = ["home", "tmp"].map(|name| scratch.join(name));
        [&home, &temp].into_iter().try_for_each(|folder| std::fs::create_dir_all(folder).cannot("make", folder))?;
        let tools: Vec<_> = ["node", "git"].into_iter().filter_map(|name| Install::of_tool(name).ok()).collect();
        launch.mount(tools.iter().flat_map(Install::needs).map(Mount::read));
        launch.mount(
            [(&home, super::HOME), (&temp, "/tmp")]
                .map(|(from, at)| Mount::Write { from: from.clone(), at: at.into() }),
        );
        let path = super::search_path(folders.iter().copied().chain(tools.iter().flat_map(Install::path_folders)));
        match launch.confinement {
            Some(_) => launch.command.envs([("HOME", super::HOME), ("TMPDIR", "/tmp")]).env("PATH", path),
            None => {
                let own = std::env::var_os("PATH").unwrap_or_default();
                let path = std::env::join_paths(folders.iter().map(PathBuf::from).chain(std::env::split_paths(&own)));
                launch.command.envs([("HOME", home), ("TMPDIR", temp)]).env("PATH", path.unwrap_or(own))
            }
        };
        Ok(())
    }

    fn granted(&self, mut launch: Launch) -> Launch {
        let place = |path: &String| {
            let in_home = path.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
            in_home.unwrap_or_else(|| self.dir.join(path)).real_path().ok()
        };
        launch.mount(self.needs.read.iter().filter_map(place).map(Mount::read));
        launch.mount(self.needs.write.iter().filter_map(place).map(Mount::write));
        launch.command.envs(self.needs.variables.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        if let Some(confinement) = &mut launch.confinement {
            confinement.shares_network = self.needs.network;
        }
        launch
    }

    /// The `node_modules` in which Node looks from this folder.
    pub fn packages(dir: &Path) -> impl Iterator<Item = PathBuf> {
        // A stranger's link may lead anywhere.
        let real = dir.ancestors().filter_map(|above| dunce::canonicalize(above.join(PACKAGES)).ok());
        real.filter(|folder| folder.ends_with(PACKAGES) || folder.join(".package-lock.json").is_file())
    }
}

fn needs_of(provider: &Provider) -> Result<Needs> {
    let meta = provider.meta.clone()?;
    let Some(written) = meta.others.get(NEEDS) else { return Ok(Needs::default()) };
    let wrong =
        |error| BadFile::new(META_FILE, meta.line_of(NEEDS), format!("`{NEEDS}`: {}", text::json_problem(&error)));
    let needs = Needs::deserialize(written).map_err(wrong)?;
    if needs != Needs::default() && !Consent::given().grants(&provider.name) {
        let flag = shlex::try_join(["--grant", &provider.name]).unwrap_or_default();
        let asked = text::shown(written);
        return Err(Error::NoRuntime(format!("it needs {asked}, so it was not run: pass {flag} to give it that")));
    }
    Ok(needs)
}

fn view(provider: &Provider, registry: &Registry) -> Vec<Mount> {
    let root = &registry.root;
    let private = [std::env::home_dir(), Some(std::env::temp_dir())].into_iter().flatten();
    let private: Vec<_> = private.filter_map(|folder| folder.real_path().ok()).collect();
    // With no registry around it, the root is just the folder that clausal was started in.
    let is_a_project = Registry::root_above(root) == Some(root)
        || provider.dir.starts_with(root) && [".git", "package.json"].iter().any(|name| root.join(name).exists());
    let mut mounts: Vec<_> = match is_a_project && root.parent().is_some() && !private.contains(root) {
        true => {
            let inside =
                private.into_iter().chain([root.join(".git")]).filter(|it| it.starts_with(root) && it.is_dir());
            [Mount::read(root)].into_iter().chain(inside.map(Mount::Hide)).collect()
        }
        false => {
            PROJECT_FILES.iter().map(|name| root.join(name)).filter(|it| !it.is_symlink()).map(Mount::read).collect()
        }
    };
    let own = provider.dir.real_path().unwrap_or_else(|_| provider.dir.clone());
    mounts.extend(Access::packages(&own).chain(Access::packages(root)).chain([own.clone()]).map(Mount::read));
    mounts
}
