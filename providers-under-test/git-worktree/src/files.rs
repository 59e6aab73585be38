//! File operations, none of which leaves the workspace.

use std::fs;
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use crate::Result;
use crate::environment::timestamp;

pub fn member<'a>(frame: &'a Value, key: &str) -> Result<&'a str> {
    Ok(frame[key].as_str().ok_or(format!("`{key}` must be a string"))?)
}

/// The `message` of the reply. `root` is canonical.
pub fn serve(root: &Path, request: &str, frame: &Value) -> Result<Value> {
    let item = |key| match resolve(root, member(frame, key)?)? {
        path if path == root => Err("that is the workspace itself".into()),
        path => Result::Ok(path),
    };
    match request {
        "providerReadFile" => return Ok(fs::read_to_string(item("path")?)?.into()),
        "providerGetTreeChildren" if frame["path"] == "root" => return list(root, root),
        "providerGetTreeChildren" => return list(root, &resolve(root, member(frame, "path")?)?),
        "providerGetFullProject" => return Ok(json!({"root": root.to_string_lossy(), "structure": tree(root, root)?})),
        "providerWriteFile" => fs::write(with_folders(item("path")?)?, member(frame, "content")?)?,
        "providerCreateFolder" => fs::create_dir_all(item("path")?)?,
        "providerDeleteFile" => fs::remove_file(item("path")?)?,
        "providerDeleteFolder" => fs::remove_dir_all(item("path")?)?,
        "providerRenameItem" => fs::rename(item("oldPath")?, with_folders(item("newPath")?)?)?,
        "providerCopyFile" | "providerCopyFolder" => {
            let (from, to) = (item("sourcePath")?.canonicalize()?, with_folders(item("destinationPath")?)?);
            if real_location(&to)?.starts_with(&from) {
                return Err("cannot copy something into itself".into());
            }
            copy(&from, &to)?;
        }
        _ => return Err(format!("`{request}` is not supported").into()),
    }
    Ok(json!({"success": true}))
}

/// The path, if it lies in the workspace once its links are followed.
fn resolve(root: &Path, path: &str) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in root.join(path).components() {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            part => resolved.push(part),
        }
    }
    let real = real_location(&resolved)?;
    // Whoever writes `.git` chooses the programs that git runs.
    let is_contained = real.starts_with(root) && !real.starts_with(root.join(".git"));
    if is_contained { Ok(resolved) } else { Err(format!("{path} is outside the workspace").into()) }
}

/// Where a path leads, whether or not it exists yet. A dangling link is an error.
fn real_location(path: &Path) -> Result<PathBuf> {
    let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(path);
    Ok(existing.canonicalize()?.join(path.strip_prefix(existing)?))
}

fn with_folders(path: PathBuf) -> Result<PathBuf> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(path)
}

/// Links inside a folder are left out, as they may lead anywhere.
fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return Ok(fs::copy(from, to).map(drop)?);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if !entry.file_type()?.is_symlink() {
            copy(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn tree(root: &Path, folder: &Path) -> Result<Value> {
    let mut items = list(root, folder)?;
    for item in items.as_array_mut().into_iter().flatten().filter(|item| item["isFolder"] == true) {
        item["children"] = tree(root, Path::new(member(item, "path")?))?;
    }
    Ok(items)
}

fn list(root: &Path, folder: &Path) -> Result<Value> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let describe = |path: &PathBuf| {
        let metadata = path.symlink_metadata()?;
        Ok(json!({
            "id": path.strip_prefix(root)?.to_string_lossy(),
            "name": path.strip_prefix(folder)?.to_string_lossy(),
            "path": path.to_string_lossy(),
            "isFolder": metadata.is_dir(),
            "size": if metadata.is_dir() { 0 } else { metadata.len() },
            "lastModified": timestamp(metadata.modified()?),
        }))
    };
    paths.iter().filter(|path| !path.ends_with(".git")).map(describe).collect()
}
