//! A git worktree in `<project>/.worktree/<name>`, on the branch `codebolt/<name>`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::Result;

pub struct Worktree {
    /// Canonical.
    pub path: PathBuf,
    project: PathBuf,
    branch: String,
    /// The commit that it began at.
    base: String,
    /// An index for the diff alone, so that the agent's own stays as it is.
    diff_index: PathBuf,
}

impl Worktree {
    pub fn location(project: &Path, name: &str) -> Result<PathBuf> {
        if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter)) {
            return Err(format!("{name:?} is no environment name: use letters, digits, `-` and `_`").into());
        }
        Ok(project.canonicalize()?.join(".worktree").join(name))
    }

    pub fn add(project: &Path, name: &str) -> Result<Self> {
        let (location, project) = (Self::location(project, name)?, project.canonicalize()?);
        let (folder, branch) = (format!(".worktree/{name}"), format!("codebolt/{name}"));
        output(git(&project).args(["worktree", "add", "-b", &branch, &folder]))
            .or_else(|error| output(git(&project).args(["worktree", "add", &folder, &branch])).map_err(|_| error))?;
        let path = location.canonicalize()?;
        let facts = output(git(&path).args(["rev-parse", "HEAD", "--absolute-git-dir"]))?;
        let (base, git_dir) = facts.trim_end().split_once('\n').ok_or("git named no commit")?;
        Ok(Self { path, project, branch, base: base.into(), diff_index: Path::new(git_dir).join("diff-index") })
    }

    /// A branch with commits of its own stays, and the next start takes it up.
    pub fn remove(&self) -> Result<()> {
        output(git(&self.project).args(["worktree", "remove", "--force"]).arg(&self.path))?;
        _ = output(git(&self.project).args(["branch", "--delete", &self.branch]));
        _ = std::fs::remove_dir(self.project.join(".worktree"));
        Ok(())
    }

    /// What `git apply` takes to make the same changes in the project.
    pub fn patch(&self) -> Result<Value> {
        Ok(self.compare(&["--patch", "--binary"])?.into())
    }

    pub fn push(&self) -> Result<Value> {
        output(git(&self.path).args(["push", "origin", &self.branch]))?;
        Ok(json!({"success": true, "branch": self.branch}))
    }

    /// Everything that differs from the start, committed or not, in one of git's forms.
    fn compare(&self, form: &[&str]) -> Result<String> {
        let run = |args: &[&str]| output(git(&self.path).env("GIT_INDEX_FILE", &self.diff_index).args(args));
        run(&["read-tree", &self.base])?;
        run(&["add", "--all"])?;
        run(&[&["diff-index", "--cached", "--no-renames"], form, &[&self.base]].concat())
    }

    pub fn diff(&self) -> Result<Value> {
        let diff = |form: &[&str]| self.compare(form);
        let (names, counts, patch) =
            (diff(&["-z", "--name-status"])?, diff(&["-z", "--numstat"])?, diff(&["--patch"])?);

        let (mut files, mut total_added, mut total_deleted) = (Vec::new(), 0, 0);
        let names: Vec<_> = names.split_terminator('\0').collect();
        for ((named, counts), patch) in names.chunks_exact(2).zip(counts.split('\0')).zip(patches(&patch)) {
            // A binary file has dashes for its counts.
            let count = |column| counts.split('\t').nth(column).and_then(|count| count.parse().ok()).unwrap_or(0_u64);
            let (added, deleted) = (count(0), count(1));
            (total_added, total_deleted) = (total_added + added, total_deleted + deleted);
            let status = match named[0] {
                "A" => "added",
                "D" => "deleted",
                _ => "modified",
            };
            let changes = json!({"additions": added, "deletions": deleted, "changes": added + deleted});
            files.push(json!({"path": named[1], "status": status, "changes": changes, "diff": patch}));
        }
        let summary = json!({
            "totalFiles": files.len(),
            "totalAdditions": total_added,
            "totalDeletions": total_deleted,
            "totalChanges": total_added + total_deleted,
        });
        Ok(json!({"files": files, "summary": summary, "rawDiff": patch}))
    }
}

/// One patch for each file. A file that became a link has its header twice.
fn patches(patch: &str) -> Vec<String> {
    let (mut patches, mut header) = (Vec::<String>::new(), "");
    for line in patch.split_inclusive('\n') {
        if line.starts_with("diff --git ") && line != header {
            header = line;
            patches.push(String::new());
        }
        if let Some(last) = patches.last_mut() {
            last.push_str(line);
        }
    }
    patches
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    command
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(format!("git failed: {}", String::from_utf8_lossy(&output.stderr).trim()).into()),
    }
}
