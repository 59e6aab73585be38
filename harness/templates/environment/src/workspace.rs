//! Where an environment's files are. This one is a copy of the project: put your own kind here.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use crate::Result;

/// Dropping it removes its folder.
pub struct Workspace {
    pub root: PathBuf,
    at_start: BTreeMap<PathBuf, u64>,
}

impl Workspace {
    pub fn create(project: &Path) -> Result<Self> {
        let root = std::env::temp_dir().join(format!("__NAME__-{}", UNIX_EPOCH.elapsed()?.as_nanos()));
        fs::create_dir(&root)?;
        let mut workspace = Self { root, at_start: BTreeMap::new() };
        workspace.copy_in(project, "")?;
        workspace.at_start = workspace.hashes()?;
        Ok(workspace)
    }

    /// The `message` of the reply to a file request or a diff.
    pub fn serve(&self, request: &str, frame: &Value) -> Result<Value> {
        let text = |key: &str| frame[key].as_str().ok_or(format!("`{key}` is missing"));
        let path = |key| self.locate(Path::new(text(key)?));
        match request.trim_start_matches("provider") {
            "GetDiffFiles" => return self.diff(),
            "GetTreeChildren" if frame["path"] == "root" => return self.children(&self.root),
            "GetTreeChildren" => return self.children(&path("path")?),
            "ReadFile" => return Ok(json!({"success": true, "content": fs::read_to_string(path("path")?)?})),
            "WriteFile" => write(&path("path")?, text("content")?.as_bytes())?,
            "CopyFile" => write(&path("destinationPath")?, &fs::read(path("sourcePath")?)?)?,
            "CopyFolder" => self.copy_in(&path("sourcePath")?, text("destinationPath")?)?,
            "RenameItem" => fs::rename(path("oldPath")?, path("newPath")?)?,
            "CreateFolder" => fs::create_dir_all(path("path")?)?,
            "DeleteFolder" => fs::remove_dir_all(path("path")?)?,
            "DeleteFile" => fs::remove_file(path("path")?)?,
            _ => return Err(format!("`{request}` is not supported").into()),
        }
        Ok(json!({"success": true}))
    }

    /// Refuses `..`, links, and absolute paths that lie elsewhere.
    fn locate(&self, path: &Path) -> Result<PathBuf> {
        let relative = path.strip_prefix(&self.root).unwrap_or(path);
        let is_plain = relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !is_plain || relative.ancestors().any(|above| self.root.join(above).is_symlink()) {
            return Err(format!("{} is outside the workspace", path.display()).into());
        }
        Ok(self.root.join(relative))
    }

    fn copy_in(&self, from: &Path, to: &str) -> Result<()> {
        let files = files_under(from)?;
        fs::create_dir_all(self.locate(Path::new(to))?)?;
        for file in files {
            let copy = self.locate(&Path::new(to).join(file.strip_prefix(from)?))?;
            write(&copy, &fs::read(&file)?)?;
            fs::set_permissions(copy, file.metadata()?.permissions())?;
        }
        Ok(())
    }

    fn children(&self, folder: &Path) -> Result<Value> {
        let mut children = Vec::new();
        for entry in fs::read_dir(folder)?.flatten() {
            let (path, facts) = (entry.path(), entry.metadata()?);
            let modified = humantime::format_rfc3339(facts.modified()?.max(UNIX_EPOCH)).to_string();
            children.push(json!({
                "id": path.strip_prefix(&self.root)?.display().to_string(),
                "name": entry.file_name().to_string_lossy(),
                "path": path.display().to_string(),
                "isFolder": facts.is_dir(),
                "size": facts.len(),
                "lastModified": modified,
            }));
        }
        Ok(children.into())
    }

    fn diff(&self) -> Result<Value> {
        let now = self.hashes()?;
        let change = |path: &PathBuf| {
            let status = match (self.at_start.get(path), now.get(path)) {
                (old, new) if old == new => return None,
                (None, _) => "added",
                (_, None) => "deleted",
                _ => "modified",
            };
            Some(json!({"path": path.to_string_lossy(), "status": status}))
        };
        let paths: BTreeSet<_> = self.at_start.keys().chain(now.keys()).collect();
        Ok(json!({"files": paths.into_iter().filter_map(change).collect::<Value>()}))
    }

    fn hashes(&self) -> Result<BTreeMap<PathBuf, u64>> {
        let hash = |file: &PathBuf| {
            let mut hasher = DefaultHasher::new();
            hasher.write(&fs::read(file)?);
            Ok((file.strip_prefix(&self.root)?.into(), hasher.finish()))
        };
        files_under(&self.root)?.iter().map(hash).collect()
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.root);
    }
}

/// Without links and `.git`.
fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)?.flatten().filter(|entry| entry.file_name() != ".git") {
        match entry.file_type()? {
            kind if kind.is_dir() => files.extend(files_under(&entry.path())?),
            kind => files.extend(kind.is_file().then(|| entry.path())),
        }
    }
    Ok(files)
}

fn write(file: &Path, content: &[u8]) -> Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    Ok(fs::write(file, content)?)
}
