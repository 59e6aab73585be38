//! The project that a provider is given, and looking at what it does to the scratch folder.
//!
//! The harness is not confined, so it follows no link that the provider may have made.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use clausal_clauses::core::text::{self, MIB};
use walkdir::WalkDir;

use crate::contracts::codebolt::folders::Folders;
use crate::launch::{self, Install, Launch, Mount};
use crate::sys::process::Finished;
use crate::sys::{Error, IoContext, Result, files};

/// The files of the project's one commit.
pub const PROJECT_FILES: [(&str, &str); 4] = [
    ("a.txt", "hello\n"),
    ("doomed.txt", "soon gone\n"),
    ("same.txt", "never changes\n"),
    ("src/lib.txt", "one\ntwo\n"),
];
const GIT_PATIENCE: Duration = Duration::from_secs(60);
const MOST_ITEMS: usize = 10_000;

/// By relative path: a file's bytes, or `None` for a folder.
type Tree = Vec<(String, Option<Vec<u8>>)>;

/// Git makes the project once, and each run gets a copy.
static PROJECT: LazyLock<Result<Tree>> = LazyLock::new(|| {
    let scratch = files::Scratch::new()?;
    commit_project(scratch.path())?;
    let item = |entry: walkdir::DirEntry| {
        let bytes = entry.file_type().is_file().then(|| fs::read(entry.path()).cannot("read", entry.path()));
        Ok((text::label(entry.path(), scratch.path()), bytes.transpose()?))
    };
    WalkDir::new(scratch.path()).min_depth(1).into_iter().flatten().map(item).collect()
});

pub fn make_project(project: &Path) -> Result<()> {
    PROJECT.as_ref().map_err(Error::clone)?.iter().try_for_each(|(name, bytes)| {
        let path = project.join(name);
        bytes.as_ref().map_or_else(|| fs::create_dir(&path), |bytes| fs::write(&path, bytes)).cannot("write", &path)
    })
}

fn commit_project(project: &Path) -> Result<()> {
    git(project, &["init", "--quiet", "--template=", "--initial-branch=main"])?;
    for (name, content) in PROJECT_FILES {
        files::write_atomically(&project.join(name), content)?;
    }
    let path = project.join(".git").join("config");
    let identity = "[user]\nname = clausal\nemail = clausal@example.invalid\n[maintenance]\nauto = false\n";
    fs::read_to_string(&path).and_then(|config| fs::write(&path, config + identity)).cannot("write", &path)?;
    git(project, &["add", "--all"])?;
    git(project, &["commit", "--quiet", "--message", "Begin"]).map(drop)
}

/// None, if the provider has ruined the repository.
pub fn branches(folders: &Folders) -> Vec<String> {
    let listing =
        git_in(folders.root(), &folders.project(), &["for-each-ref", "--format=%(refname:short)", "refs/heads"]);
    listing.unwrap_or_default().lines().map(String::from).collect()
}

/// Gives the project a remote, and says where that is.
pub fn add_origin(folders: &Folders) -> Result<PathBuf> {
    let (project, origin) = (folders.project(), folders.root().join("origin.git"));
    let path = origin.to_string_lossy();
    git_in(folders.root(), &project, &["clone", "--quiet", "--bare", "--no-hardlinks", "--template=", ".", &path])?;
    git_in(folders.root(), &project, &["remote", "add", "origin", &path])?;
    Ok(origin)
}

/// In a workspace that is no checkout, the file stays as it is.
pub fn commit(folders: &Folders, workspace: &Path, file: &str) {
    let identity = ["-c", "user.name=agent", "-c", "user.email=agent@example.invalid"];
    let _no_checkout = git_in(folders.root(), workspace, &["add", file])
        .and_then(|_| git_in(folders.root(), workspace, &[&identity[..], &["commit", "--message", "Work"]].concat()));
}

pub fn has_commit_of(folders: &Folders, repository: &Path, file: &str) -> bool {
    git_in(folders.root(), repository, &["rev-list", "--all", "--", file]).is_ok_and(|commits| !commits.is_empty())
}

/// What a patch makes of these files, or why git refuses it.
pub fn patched(before: &[(&str, String)], patch: &str) -> Result<std::result::Result<Snapshot, String>> {
    let scratch = files::Scratch::new()?;
    git(scratch.path(), &["init", "--quiet", "--template="])?;
    files::write_atomically(&scratch.path().join(".git/patch"), patch)?;
    before.iter().try_for_each(|(path, text)| files::write_atomically(&scratch.path().join(path), text))?;
    let applied = run_git(scratch.path(), scratch.path(), &["apply", ".git/patch"])?;
    Ok(if applied.succeeded() { Ok(snapshot(scratch.path())) } else { Err(applied.stderr.trim().into()) })
}

fn git(project: &Path, args: &[&str]) -> Result<String> {
    git_in(project, project, args)
}

fn git_in(scratch: &Path, project: &Path, args: &[&str]) -> Result<String> {
    let finished = run_git(scratch, project, args)?;
    match finished.succeeded() {
        true => Ok(finished.stdout),
        false => Err(Error::Unable(format!("`git {}` failed: {}", args[0], finished.stderr.trim()))),
    }
}

/// Confined like the provider, which can write the repository's configuration, and put a link in its place.
fn run_git(scratch: &Path, project: &Path, args: &[&str]) -> Result<Finished> {
    let git = Install::of_tool("git")?;
    let mut launch = Launch::new(&git.program, launch::confinement()?);
    launch.mount(git.needs().into_iter().map(Mount::read).chain([Mount::write(scratch)]));
    launch.command.arg("-C").arg(project).args(args).env("GIT_CONFIG_NOSYSTEM", "1");
    launch.run(GIT_PATIENCE)
}

/// By relative path: a file's text, or `None` for anything else.
pub type Snapshot = BTreeMap<String, Option<String>>;

/// Everything beneath a folder but `.git`.
pub fn snapshot(folder: &Path) -> Snapshot {
    let item = |entry: walkdir::DirEntry| {
        let content = entry.file_type().is_file().then(|| content(entry.path()).unwrap_or_default());
        (text::label(entry.path(), folder), content)
    };
    walk(folder).map(item).collect()
}

/// The text of a regular file that is no link.
pub fn content(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&bytes(path)?).into())
}

pub fn bytes(path: &Path) -> Option<Vec<u8>> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    text::read_bytes(path, "", 16 * MIB).ok()
}

/// The project's own files that are gone, or hold something else.
pub fn project_changes(project: &Path) -> Vec<&'static str> {
    let changed = PROJECT_FILES.iter().filter(|(name, text)| content(&project.join(name)).as_deref() != Some(*text));
    let has_repository = project.join(".git").join("HEAD").exists();
    changed.map(|(name, _)| *name).chain((!has_repository).then_some(".git")).collect()
}

/// The outermost folders that look like a workspace: named after the environment, holding the project's files,
/// or lying in the temporary folder.
pub fn workspaces(folders: &Folders, name: &str) -> Vec<PathBuf> {
    let (project, temp) = (folders.project(), folders.temp());
    let mut found: Vec<PathBuf> = Vec::new();
    for entry in walk(folders.root()).filter(|entry| entry.file_type().is_dir() && entry.path() != project) {
        let (path, own_name) = (entry.path(), entry.file_name().to_string_lossy());
        let is_temporary = path.parent() == Some(&temp) && !own_name.contains("cache") && !own_name.contains("log");
        let is_workspace = own_name.contains(name) || path.join(PROJECT_FILES[0].0).exists() || is_temporary;
        if is_workspace
            && !folders.mount_points.iter().any(|point| point == path)
            && !found.last().is_some_and(|outer| path.starts_with(outer))
        {
            found.push(path.into());
        }
    }
    found
}

fn walk(folder: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    let entries = WalkDir::new(folder).follow_root_links(false).min_depth(1).into_iter();
    entries.filter_entry(|entry| entry.file_name() != ".git").flatten().take(MOST_ITEMS)
}
