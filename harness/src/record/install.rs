//! Finding an installed CLI, and the folders that it needs to run.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::error::{Error, IoContext, Result};

const LONGEST_WRAPPER: u64 = 4096;

pub struct Install {
    /// The bare name that the provider declares.
    pub binary: String,
    /// As found on `PATH`. On Windows this may be a `.cmd` launcher.
    pub program: PathBuf,
    /// With links followed.
    pub target: PathBuf,
    /// What its first line names, such as `node`.
    pub interpreter: Option<PathBuf>,
    /// The programs that it names by their full path, if it is only a short script that starts another.
    pub wrapped: Vec<Install>,
}

impl Install {
    pub fn find(binary: &str, package: Option<&str>) -> Result<Self> {
        let program = which::which(binary).map_err(|_| {
            let remedy = match package.and_then(|package| package.split_once(':')) {
                Some(("npm", name)) => format!("install it with `npm install --global {name}`"),
                Some((registry, name)) => format!("install {name} from {registry}"),
                None => "install it".into(),
            };
            Error::Unable(format!("`{binary}` is not installed, or not on PATH: {remedy}"))
        })?;
        let program = std::path::absolute(&program).cannot("resolve", &program)?;
        let target = program.canonicalize().cannot("resolve", &program)?;
        let wrapped = wrapped(&target)
            .into_iter()
            .filter_map(|file| Some(Self::at(binary, file.clone(), file.canonicalize().ok()?)))
            .collect();
        Ok(Self { wrapped, ..Self::at(binary, program, target) })
    }

    fn at(binary: &str, program: PathBuf, target: PathBuf) -> Self {
        Self { binary: binary.into(), interpreter: interpreter(&target), program, target, wrapped: Vec::new() }
    }

    /// The outermost `node_modules` or the Python environment that holds it, or else its own folder.
    pub fn folder(&self) -> &Path {
        let modules = self.target.ancestors().filter(|dir| dir.ends_with("node_modules")).last();
        let python = self.target.ancestors().nth(2).filter(|dir| dir.join("pyvenv.cfg").is_file());
        modules.or(python).or(self.target.parent()).unwrap_or(&self.target)
    }

    /// The folders of the link, the program and its interpreter, in the order of a `PATH`.
    pub fn path_folders(&self) -> Vec<&Path> {
        let interpreters = self.wrapped.iter().chain([self]).flat_map(|install| &install.interpreter);
        interpreters.chain([&self.program]).filter_map(|file| file.parent()).collect()
    }

    /// What a sandbox must show for it to start. A folder that holds the person's home is never among them.
    pub fn needs(&self) -> Vec<PathBuf> {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
        let narrowed = |folder: &Path, file: &Path| {
            let is_shared = home.starts_with(folder) || std::env::temp_dir().starts_with(folder);
            PathBuf::from(if is_shared { file } else { folder })
        };
        let mut needs = vec![narrowed(self.folder(), &self.target)];
        if let Some(interpreter) = &self.interpreter {
            needs.extend(interpreter.parent().map(|folder| narrowed(folder, interpreter)));
            needs.extend(interpreter.ancestors().nth(2).map(|prefix| prefix.join("lib")));
        }
        for wrapped in &self.wrapped {
            needs.extend(wrapped.needs());
            if !needs.iter().any(|folder| wrapped.program.starts_with(folder)) {
                needs.push(wrapped.program.clone());
            }
        }
        needs
    }
}

/// Only executables, so that a file of keys which the script reads stays out.
fn wrapped(script: &Path) -> Vec<PathBuf> {
    let source = clausal_clauses::text::read(script, "", LONGEST_WRAPPER).unwrap_or_default();
    let words = source.lines().filter(|line| !line.starts_with('#')).filter_map(shlex::split).flatten();
    words.filter(|word| word.starts_with('/')).filter_map(|word| which::which(word).ok()).collect()
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut first_line = String::new();
    BufReader::new(File::open(script).ok()?.take(256)).read_line(&mut first_line).ok()?;
    let mut words = first_line.strip_prefix("#!")?.split_whitespace();
    let name = words.find(|word| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('='))?;
    which::which(name).ok()?.canonicalize().ok()
}
