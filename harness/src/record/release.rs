//! Installing one release of a CLI in the cache, from npm, PyPI or conda-forge.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use clausal_clauses::core::{digest, text};

use crate::launch::{self, Install, Launch, Mount};
use crate::sys::cache::{self, Cache};
use crate::sys::process::{self, Finished};
use crate::sys::{Error, IoContext, Result, console, files, threads};

pub const LATEST: &str = "latest";
const PATIENCE: Duration = Duration::from_secs(900);

/// The lock of each release that this process has taken, so that no other one prunes it from the cache meanwhile.
static IN_USE: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());

/// `package` and `runtime` are as `record.toml` names them.
pub fn install(binary: &str, package: &str, runtime: Option<&str>, version: &str) -> Result<Install> {
    if !version.starts_with(char::is_alphanumeric)
        || !version.chars().all(|it| it.is_ascii_alphanumeric() || ".+-_".contains(it))
    {
        return Err(Error::Input(format!(
            "{} is no release: name one such as 1.2.3, or {LATEST}",
            text::shown(&version)
        )));
    }
    let mut prefixes = vec![prefix(package, Some(version))?];
    prefixes.extend(runtime.map(|runtime| prefix(runtime, None)).transpose()?);
    Install::of_release(binary, prefixes)
}

/// The folder that holds the package. With no `version`, the package's own name may give one.
fn prefix(package: &str, version: Option<&str>) -> Result<PathBuf> {
    let (registry, written) = package.split_once(':').unwrap_or_default();
    let name = match version {
        Some(_) => {
            &written[..written.match_indices(['@', '=', '~']).find(|(at, _)| *at > 0).map_or(written.len(), |it| it.0)]
        }
        None => written,
    };
    let wanted = match (registry, version.filter(|version| registry == "npm" || *version != LATEST)) {
        (_, None) => name.into(),
        ("npm", Some(version)) => format!("{name}@{version}"),
        (_, Some(version)) => format!("{name}=={version}"),
    };
    let stage = Cache::open()?.stage(&format!("cli-{}", &digest::of_bytes(format!("{registry}:{wanted}"))[..12]));
    let (prefix, mark) = (stage.join("prefix"), stage.join("installed"));
    fs::create_dir_all(&stage).cannot("make", &stage)?;
    let lock = cache::lock_file(&stage).cannot("lock", &stage)?;
    lock.lock_shared().cannot("lock", &stage)?;
    let is_renewed = version == Some(LATEST) && !threads::lock(&IN_USE).contains_key(&stage);
    if !mark.exists() || is_renewed {
        lock.unlock().and_then(|()| lock.lock()).cannot("lock", &stage)?;
        console::tell(format!("Installing {wanted} from {registry}"));
        let _absent_at_first = (fs::remove_file(&mark), fs::remove_dir_all(&prefix));
        match registry {
            "npm" => from_npm(name, &wanted, &prefix)?,
            "pypi" => from_pypi(&wanted, &prefix)?,
            "conda" => from_conda(&wanted, &prefix)?,
            _ => return Err(Error::Input(format!("cannot install {package}: only npm, pypi and conda are known"))),
        }
        files::write_atomically(&mark, &wanted)?;
        lock.unlock().and_then(|()| lock.lock_shared()).cannot("lock", &stage)?;
    }
    threads::lock(&IN_USE).insert(stage, lock);
    Ok(prefix)
}

/// The package's own scripts, which often put its program in place, run confined and after the download.
fn from_npm(name: &str, wanted: &str, prefix: &Path) -> Result<()> {
    let npm = Install::of_tool("npm")?;
    // From npm 12 on, no flag runs the scripts of a package that is not named here.
    files::write_atomically(
        &prefix.join("package.json"),
        serde_json::json!({"allowScripts": {name: true}}).to_string(),
    )?;
    let download = ["install", "--ignore-scripts", "--no-audit", "--no-fund", wanted, "--prefix"];
    run(Command::new(&npm.program).args(download).arg(prefix), wanted)?;
    let mut launch = Launch::new(&npm.program, launch::confinement()?);
    launch.mount(npm.needs().into_iter().map(Mount::read).chain([Mount::write(prefix)]));
    launch.command.args(["rebuild", "--ignore-scripts=false", name]).current_dir(prefix);
    launch.command.env("PATH", launch::search_path(npm.path_folders())).env("HOME", prefix).env("TMPDIR", prefix);
    require_success(&launch.run(PATIENCE)?, wanted)
}

/// Only wheels, as building a package would run its code.
fn from_pypi(wanted: &str, prefix: &Path) -> Result<()> {
    run(Command::new(Install::of_tool("python3")?.program).args(["-m", "venv"]).arg(prefix), wanted)?;
    let pip = prefix.join(if cfg!(windows) { "Scripts/pip" } else { "bin/pip" });
    run(Command::new(pip).args(["install", "--only-binary", ":all:", wanted]), wanted)
}

fn from_conda(wanted: &str, prefix: &Path) -> Result<()> {
    let conda = Install::of_tool("mamba").or_else(|_| Install::of_tool("conda"));
    let conda = Install::of_tool("micromamba").or_else(|missing| conda.map_err(|_| missing))?;
    let create = ["create", "--yes", "--override-channels", "--channel", "conda-forge", wanted, "--prefix"];
    run(Command::new(conda.program).args(create).arg(prefix), wanted)
}

fn run(command: &mut Command, wanted: &str) -> Result<()> {
    let program = PathBuf::from(command.get_program());
    require_success(&process::run(command, PATIENCE).cannot("start", &program)?, wanted)
}

fn require_success(finished: &Finished, wanted: &str) -> Result<()> {
    match finished.succeeded() {
        true => Ok(()),
        false => Err(Error::Unable(format!("cannot install {wanted}:\n{}", text::clip(finished.stderr.trim(), 2000)))),
    }
}
