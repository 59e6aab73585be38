//! Reading a registry's history. Paths are relative to the folder that it is opened in.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clausal_clauses::core::text;

use super::process::{self, Finished};
use super::{Error, IoContext, Result};

const PATIENCE: Duration = Duration::from_secs(120);

/// Whether a file in this folder is kept out of commits. One that is tracked is not, and with no git none is.
pub fn ignores(dir: &Path, file: &str) -> bool {
    let head = Commit { dir: dir.into(), id: "HEAD".into(), name: "HEAD".into() };
    head.try_git(&["check-ignore", "--quiet", "--", &format!("./{file}")]).is_ok_and(|answer| answer.succeeded())
}

/// The tracked files below `folder`, from `dir`.
pub fn tracked(dir: &Path, folder: &str) -> Vec<String> {
    let head = Commit { dir: dir.into(), id: "HEAD".into(), name: "HEAD".into() };
    let listed = head.git(&["--literal-pathspecs", "ls-files", "-z", "--", folder]).unwrap_or_default();
    listed.split_terminator('\0').map(String::from).collect()
}

pub fn github_owner(dir: &Path) -> Option<String> {
    let head = Commit { dir: dir.into(), id: "HEAD".into(), name: "HEAD".into() };
    let url = head.git(&["remote", "get-url", "origin"]).ok()?;
    Some(url.split_once("github.com")?.1.split([':', '/']).nth(1)?.into())
}

/// Makes a folder a repository with one empty commit, whatever the person's own settings are.
pub fn init(dir: &Path) -> Result<()> {
    let head = Commit { dir: dir.into(), id: "HEAD".into(), name: "HEAD".into() };
    let commit = "-c user.name=user -c user.email=user@example.invalid commit --quiet --allow-empty --message=Begin";
    for args in ["init --quiet --template= --initial-branch=main", commit] {
        let mut git = head.command(&args.split(' ').collect::<Vec<_>>());
        process::empty_environment(&mut git).envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let finished = process::run(git.env("GIT_CONFIG_NOSYSTEM", "1"), PATIENCE).map_err(no_git)?;
        if !finished.succeeded() {
            return Err(Error::Unable(format!("cannot make a git repository: {}", finished.stderr.trim())));
        }
    }
    Ok(())
}

fn no_git(error: std::io::Error) -> Error {
    Error::Unable(format!("cannot start git: {error}. Install it with `apt-get install git`"))
}

/// A commit of the repository around a folder.
#[derive(Clone, Debug)]
pub struct Commit {
    dir: PathBuf,
    pub id: String,
    /// As it was typed.
    pub name: String,
}

impl Commit {
    pub fn find(dir: &Path, name: &str) -> Result<Self> {
        let head = Self { dir: dir.into(), id: "HEAD".into(), name: name.into() };
        let inside = head.try_git(&["rev-parse", "--git-dir"])?;
        if !inside.succeeded() {
            return Err(Error::Input(format!("`{name}` needs a git repository: {}", inside.stderr.trim())));
        }
        let found =
            head.try_git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")])?;
        head.named_by(&found, "is no commit of this repository")
    }

    /// The last commit that it shares with `HEAD`.
    pub fn fork_point(&self) -> Result<Self> {
        self.named_by(&self.try_git(&["merge-base", &self.id, "HEAD"])?, "shares no history with HEAD")
    }

    fn named_by(&self, answer: &Finished, problem: &str) -> Result<Self> {
        if answer.succeeded() {
            return Ok(Self { id: answer.stdout.trim().into(), ..self.clone() });
        }
        let remedy = match self.git(&["rev-parse", "--is-shallow-repository"])?.trim() {
            "true" => "this clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0`",
            _ => "check its spelling, or run `git fetch`",
        };
        Err(Error::Input(format!("`{}` {problem}; {remedy}", self.name)))
    }

    pub fn has(&self, path: &str) -> Result<bool> {
        Ok(self.try_git(&["cat-file", "-e", &format!("{}:./{path}", self.id)])?.succeeded())
    }

    /// A text file as this commit has it, and its name in an error.
    pub fn read(&self, path: &str) -> Result<Option<(String, String)>> {
        if !self.has(path)? {
            return Ok(None);
        }
        let label = format!("{}:{path}", self.name);
        let blob = self.command(&["cat-file", "blob", &format!("{}:./{path}", self.id)]).output();
        Ok(Some((text::decode(&blob.cannot("read", Path::new(&label))?.stdout, &label)?, label)))
    }

    /// Writes a folder as this commit has it to `to`. `index` is a free path, so that the repository's own stays as it is.
    pub fn export(&self, folder: &str, to: &Path, index: &Path) -> Result<()> {
        let tree = self.git(&["rev-parse", "--verify", &format!("{}:./{folder}", self.id)])?;
        std::fs::create_dir_all(to).cannot("make", to)?;
        let mut git = self.command(&["--work-tree"]);
        git.arg(to)
            .args(["read-tree", "--reset", "-u", "--no-sparse-checkout", tree.trim()])
            .env("GIT_INDEX_FILE", index);
        let finished = process::run(&mut git, Duration::from_secs(120)).cannot("write", to)?;
        match finished.succeeded() {
            true => Ok(()),
            false => Err(Error::Unable(format!("cannot read {}:{folder}: {}", self.name, finished.stderr.trim()))),
        }
    }

    /// What differs in the working tree, new files included. Those outside the folder begin with `../`.
    pub fn changed_files(&self) -> Result<Vec<String>> {
        let prefix = self.git(&["rev-parse", "--show-prefix"])?;
        let tracked = self.git(&["diff", "--name-only", "--no-renames", "--no-relative", "-z", &self.id, "--"])?;
        let relative =
            |path: &str| path.strip_prefix(prefix.trim_end_matches('\n')).map_or(format!("../{path}"), String::from);
        let new = self.git(&["ls-files", "--others", "--exclude-standard", "-z"])?;
        Ok(tracked.split_terminator('\0').map(relative).chain(new.split_terminator('\0').map(String::from)).collect())
    }

    pub fn git(&self, args: &[&str]) -> Result<String> {
        let finished = self.try_git(args)?;
        match finished.succeeded() {
            true => Ok(finished.stdout),
            false => Err(Error::Unable(format!("`git {}` failed: {}", args[0], finished.stderr.trim()))),
        }
    }

    fn try_git(&self, args: &[&str]) -> Result<Finished> {
        process::run(&mut self.command(args), PATIENCE).map_err(no_git)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.args(args).current_dir(&self.dir).env("GIT_TERMINAL_PROMPT", "0");
        git
    }
}
