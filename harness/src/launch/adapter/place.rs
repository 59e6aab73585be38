//! Where a glue runs: an empty home, a fresh git repository, and the stand-in first on `PATH`.

use std::path::{Path, PathBuf};

use super::Prepared;
use crate::launch::{self, Access, Install, Launch, Mount, install};
use crate::registry::Adapter;
use crate::stand_in::{
    self,
    messages::{Orders, Origin},
};
use crate::sys::{Error, IoContext, RealPath, Result, Scratch, git};

/// Where a confined glue sees the stand-in and its folder, so that a report is the same on every machine.
const CONFINED: &str = "/clausal";
const BIN: &str = "stand-in";
const WORK: &str = "work";
const SOCKET: &str = ".socket";

/// What is looked up once for an adapter.
pub struct Shared {
    root: PathBuf,
    install: Install,
    mounts: Vec<PathBuf>,
    /// It holds the links that stand for folders of `PATH`.
    scratch: Scratch,
}

impl Shared {
    pub fn new(table: &Adapter, root: &Path) -> Result<Self> {
        let private = [std::env::home_dir(), Some(std::env::temp_dir())].into_iter().flatten();
        if private.filter_map(|folder| folder.real_path().ok()).any(|folder| folder.starts_with(root)) {
            let problem = "the glue may read the folder of this file, so move both into a project's own folder";
            return Err(table.fault("command", problem).into());
        }
        let (word, packages) =
            (&table.command[0], Access::packages(root).map(|it| it.join(".bin")).collect::<Vec<_>>());
        let install = Install::of_command(word, root, &packages).map_err(|error| match error {
            _ if word.contains(' ') => table.fault("command", "no shell runs `command`, so split it into words").into(),
            _ if word.contains(['/', '\\']) => {
                let problem = format!("the glue does not start: {word} is no program. Build or install it first");
                Error::from(table.fault("command", problem))
            }
            error => error,
        })?;
        let place = |path: &PathBuf| {
            let in_home = path.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
            let found = in_home.unwrap_or_else(|| root.join(path)).real_path();
            found.map_err(|error| table.fault("mounts", format!("`mounts`: {}: {error}", path.display())))
        };
        let mut mounts = table.mounts.iter().map(place).collect::<std::result::Result<Vec<_>, _>>()?;
        mounts.extend(install::python_environment(&install.program).map(PathBuf::from));
        Ok(Self { root: root.into(), install, mounts, scratch: Scratch::new()? })
    }
}

pub struct Place {
    /// As the glue sees them.
    pub binary: PathBuf,
    pub cwd: PathBuf,
    /// As they are on this machine.
    pub socket: PathBuf,
    script: PathBuf,
    scratch: Scratch,
}

impl Place {
    pub fn new(adapter: &Prepared) -> Result<Self> {
        let (scratch, cli) = (Scratch::new()?, &adapter.table.cli.name);
        let (own, work) = (scratch.path().join(BIN), scratch.path().join(WORK));
        std::fs::create_dir(&work).cannot("make", &work)?;
        git::init(&work)?;
        let (seen, clausal) = match adapter.access.confinement.as_ref().filter(|it| it.has_namespaces()) {
            Some(_) => (Path::new(CONFINED), launch::CLAUSAL.into()),
            None => (scratch.path(), std::env::current_exe().cannot("find", Path::new("this program"))?),
        };
        let socket = seen.join(BIN).join(SOCKET);
        let origin = match &adapter.real {
            Some(real) => Origin::Real { socket, program: real.program.clone(), env: real.env.clone() },
            None => Origin::Check(socket),
        };
        let orders =
            Orders { cli: cli.clone(), release: adapter.release.clone(), probes: adapter.table.probes.clone(), origin };
        stand_in::install(&own.join(cli), &clausal, stand_in::ARGUMENT, &orders)?;
        let (binary, cwd) = (stand_in::program(&seen.join(BIN).join(cli)), seen.join(WORK));
        Ok(Self { binary, cwd, socket: own.join(SOCKET), script: own.join(cli), scratch })
    }

    pub fn launch(&self, adapter: &Prepared, zone: &str) -> Result<Launch> {
        let (Prepared { table, shared, access, .. }, own) = (adapter, self.scratch.path());
        let mut launch = access.installed(&shared.install);
        let bin = self.binary.parent().unwrap_or(&self.binary);
        let folders: Vec<_> = [bin].into_iter().chain(shared.install.program.parent()).collect();
        Access::equip(&mut launch, own, &[folders, shared.install.path_folders()].concat())?;
        launch.mount(shared.mounts.iter().map(PathBuf::as_path).chain([shared.scratch.path()]).map(Mount::read));
        launch.mount([
            Mount::Read { from: own.join(BIN), at: bin.into() },
            Mount::Write { from: own.join(WORK), at: self.cwd.clone() },
        ]);
        let path = launch.command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, path)| path);
        let mut path =
            launch::path_without(&table.cli.name, path.unwrap_or_default(), Some(bin), shared.scratch.path());
        if let Some(own_path) = table.env.get("PATH") {
            path = std::env::join_paths(std::env::split_paths(&path).chain(std::env::split_paths(own_path)))
                .unwrap_or(path);
        }
        let command = launch.command.args(&table.command[1..]).current_dir(&shared.root).env("PWD", &shared.root);
        command.envs([("LANG", "C.UTF-8"), ("USER", launch::USER), ("PYTHONUNBUFFERED", "1")]).envs(&table.env);
        command.env("PATH", path).env("TZ", zone);
        let Some(real) = &adapter.real else {
            return Ok(Launch { memory_bytes: Some(adapter.limits.memory_bytes()), ..launch });
        };
        launch.mount(real.mounts.iter().cloned());
        Ok(Launch { ports: real.ports.clone(), ..launch })
    }

    /// Takes the stand-in away, or puts it back.
    pub fn set_missing(&self, is_missing: bool) {
        for file in stand_in::files(&self.script) {
            let aside = self.scratch.path().join(format!("aside-{}", file.file_name().unwrap_or_default().display()));
            let (from, to) = if is_missing { (&file, &aside) } else { (&aside, &file) };
            let _there_already = std::fs::rename(from, to);
        }
    }
}
