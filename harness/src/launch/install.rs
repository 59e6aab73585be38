//! Finding an installed program, and the folders that it needs to run.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use super::confinement::is_of_the_system;
use crate::sys::threads::lock;
use crate::sys::{Error, IoContext, RealPath, Result, process};

const LONGEST_WRAPPER: u64 = 4096;
/// These keep a library in `lib`, beside their `bin`.
const RUNTIMES: [&str; 8] = ["node", "python", "pypy", "ruby", "perl", "php", "java", "git"];

pub struct Install {
    /// The name that it was asked for by.
    pub binary: String,
    /// As found on `PATH`. On Windows this may be a `.cmd` launcher.
    pub program: PathBuf,
    /// With links followed.
    pub target: PathBuf,
    /// What its first line names, such as `node`.
    pub interpreter: Option<Box<Install>>,
    /// The programs that it names by their full path, if it is only a short script that starts another.
    pub wrapped: Vec<Install>,
    /// The folders in which clausal installed it and its runtime.
    prefixes: Vec<PathBuf>,
    /// The person put it on `PATH`. A path that a provider gives could lead to any folder of theirs.
    is_the_persons: bool,
}

impl Install {
    /// An agent CLI.
    pub fn of_cli(binary: &str, package: Option<&str>) -> Result<Self> {
        let program = which::which(binary).map_err(|_| {
            let remedy = match package.and_then(|package| package.split_once(':')) {
                Some(("npm", name)) => format!("install it with `npm install --global {name}`"),
                Some((registry, name)) => format!("install {name} from {registry}"),
                None => "install it".into(),
            };
            Error::Unable(format!("`{binary}` is not installed, or not on PATH: {remedy}"))
        })?;
        let install = Self::at(binary, &program, true)?;
        let wrapped = wrapped(&install.target).into_iter().filter_map(|file| Self::at(binary, &file, true).ok());
        Ok(Self { wrapped: wrapped.collect(), ..install })
    }

    /// An agent CLI that clausal installed in the first of these folders. Its interpreter may lie in another.
    pub fn of_release(binary: &str, prefixes: Vec<PathBuf>) -> Result<Self> {
        let folders =
            prefixes.iter().flat_map(|prefix| ["node_modules/.bin", "bin", "Scripts"].map(|bin| prefix.join(bin)));
        let folders = std::env::join_paths(folders).unwrap_or_default();
        let find = |name: &str| which::which_in(name, Some(&folders), ".").ok();
        let program = find(binary).ok_or_else(|| Error::Unable(format!("that release has no program `{binary}`")))?;
        let mut install = Self::without_interpreter(binary, &program, true)?;
        install.interpreter = match interpreter(&install.target).and_then(|word| Some((find(&word)?, word))) {
            Some((found, word)) => Some(Self::without_interpreter(&word, &found, true)?.into()),
            None => Self::at(binary, &program, true)?.interpreter,
        };
        Ok(Self { prefixes, ..install })
    }

    pub fn of_tool(name: &str) -> Result<Self> {
        Self::of_command(name, Path::new("."), &[])
    }

    /// The first word of a command: a path from `dir`, or a name in one of the folders `first` or on `PATH`.
    pub fn of_command(word: &str, dir: &Path, first: &[PathBuf]) -> Result<Self> {
        if let Ok(local) = which::which_in(word, Some(std::env::join_paths(first).unwrap_or_default()), dir)
            && (!first.is_empty() || word.contains(['/', '\\']))
        {
            return Self::at(word, &local, false);
        }
        Self::at(word, &on_path(word, dir)?, true)
    }

    fn at(binary: &str, program: &Path, is_the_persons: bool) -> Result<Self> {
        let mut install = Self::without_interpreter(binary, program, is_the_persons)?;
        if let Some(word) = interpreter(&install.target) {
            let (found, is_a_name) = (on_path(&word, Path::new("."))?, !word.contains('/'));
            install.interpreter = Some(Self::without_interpreter(&word, &found, is_the_persons || is_a_name)?.into());
        }
        Ok(install)
    }

    fn without_interpreter(binary: &str, program: &Path, is_the_persons: bool) -> Result<Self> {
        let program = std::path::absolute(program).cannot("resolve", program)?;
        let target = program.real_path().cannot("resolve", &program)?;
        Ok(Self {
            binary: binary.into(),
            program,
            target,
            interpreter: None,
            wrapped: Vec::new(),
            prefixes: Vec::new(),
            is_the_persons,
        })
    }

    /// The outermost `node_modules` or the Python environment that holds it, or else its own folder.
    pub fn folder(&self) -> &Path {
        let modules = self.target.ancestors().filter(|dir| dir.ends_with("node_modules")).last();
        modules.or(python_environment(&self.target)).or(self.target.parent()).unwrap_or(&self.target)
    }

    /// The folders of its interpreters and its own, in the order of a `PATH`.
    pub fn path_folders(&self) -> Vec<&Path> {
        let interpreters = self.wrapped.iter().chain([self]).flat_map(|install| install.interpreter.as_deref());
        let files = interpreters.map(|interpreter| &interpreter.target).chain([&self.program, &self.target]);
        files.filter_map(|file| file.parent()).collect()
    }

    /// What a confinement must show for it to start. A folder that holds the person's home is never among them.
    pub fn needs(&self) -> Vec<PathBuf> {
        let home = std::env::home_dir().and_then(|home| home.real_path().ok()).unwrap_or_default();
        let name = self.target.file_name().unwrap_or_default().to_string_lossy();
        let is_a_runtime = RUNTIMES.contains(&name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'));
        let prefix = self.target.ancestors().nth(2).filter(|prefix| is_a_runtime && !home.starts_with(prefix));
        let mut needs: Vec<_> =
            prefix.iter().flat_map(|prefix| ["lib", "libexec"].map(|name| prefix.join(name))).collect();
        let is_shared = home.starts_with(self.folder()) || std::env::temp_dir().starts_with(self.folder());
        needs.push(if self.is_the_persons && !is_shared { self.folder().into() } else { self.target.clone() });
        needs.extend(python_environment(&self.program).filter(|_| self.is_the_persons).map(PathBuf::from));
        needs.extend(self.interpreter.iter().flat_map(|interpreter| interpreter.needs()));
        needs.extend(self.prefixes.iter().cloned());
        for wrapped in &self.wrapped {
            needs.extend(wrapped.needs());
            if !needs.iter().any(|folder| wrapped.program.starts_with(folder)) {
                needs.push(wrapped.program.clone());
            }
        }
        needs
    }
}

fn on_path(word: &str, dir: &Path) -> Result<PathBuf> {
    let found = which::which_in(word, std::env::var_os("PATH"), dir).map_err(|_| {
        let remedy = match word {
            "node" | "npm" | "npx" => "install Node 20 or later, such as with `apt-get install nodejs npm`".into(),
            _ => format!("install it, or put `{word}` on PATH"),
        };
        Error::NoRuntime(format!("`{word}` is not installed: {remedy}"))
    })?;
    Ok(behind_a_shim(word, &found).unwrap_or(found))
}

pub(super) fn python_environment(program: &Path) -> Option<&Path> {
    program.ancestors().nth(2).filter(|dir| dir.join("pyvenv.cfg").is_file())
}

/// What a version manager's `node` or `python` starts. The manager itself needs the person's home.
fn behind_a_shim(name: &str, found: &Path) -> Option<PathBuf> {
    static ANSWERS: Mutex<BTreeMap<PathBuf, Option<PathBuf>>> = Mutex::new(BTreeMap::new());
    let question: &[&str] = match name {
        _ if name.contains(['/', '\\']) || found.real_path().is_ok_and(|real| is_of_the_system(&real)) => {
            return None;
        }
        "node" => &["--print", "process.execPath"],
        _ if name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.') == "python" => {
            &["-I", "-c", "import sys; print(sys.executable)"]
        }
        _ => return None,
    };
    let ask = || {
        let mut command = Command::new(found);
        let answer = process::run(command.args(question).current_dir(std::env::temp_dir()), Duration::from_secs(60));
        Some(PathBuf::from(answer.ok()?.stdout.trim())).filter(|program| program.is_file())
    };
    lock(&ANSWERS).entry(found.into()).or_insert_with(ask).clone()
}

/// Only executables, so that a file of keys which the script reads stays out.
fn wrapped(script: &Path) -> Vec<PathBuf> {
    let source = clausal_clauses::core::text::read(script, "", LONGEST_WRAPPER).unwrap_or_default();
    let words = source.lines().filter(|line| !line.starts_with('#')).filter_map(shlex::split).flatten();
    words.filter(|word| word.starts_with('/')).filter_map(|word| which::which(word).ok()).collect()
}

fn interpreter(script: &Path) -> Option<String> {
    let mut first_line = String::new();
    BufReader::new(File::open(script).ok()?.take(256)).read_line(&mut first_line).ok()?;
    let mut words = first_line.strip_prefix("#!")?.split_whitespace();
    words.find(|word| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('=')).map(String::from)
}
