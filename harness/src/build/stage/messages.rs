//! Cargo's JSON messages.

use std::path::{Path, PathBuf};

use clausal_kit::json::{self, Value};

use crate::launch::sealed::STAGED_FOLDER;
use crate::registry::Sources;

/// The errors by which rustc says that a compiled dependency is missing or unreadable.
const DAMAGE: [&str; 6] = ["E0460", "E0461", "E0463", "E0464", "E0514", "E0786"];

pub struct Artifact {
    pub is_provider: bool,
    pub is_test: bool,
    pub files: Vec<PathBuf>,
    pub executable: Option<PathBuf>,
}

pub struct CompileError {
    pub code: Option<String>,
    pub message: String,
    pub rendered: String,
    /// Relative to the provider's folder, and absent for an error elsewhere.
    pub file: Option<String>,
    pub line: Option<usize>,
}

impl Artifact {
    /// Rustc's list of a library's inputs: `name-hash.d` beside `libname-hash.rmeta`.
    pub fn dep_info(&self) -> Option<PathBuf> {
        let file = self.files.first()?;
        Some(file.with_file_name(file.file_stem()?.to_str()?.strip_prefix("lib")?).with_extension("d"))
    }
}

/// The artifacts, and the errors that the provider's source is to blame for.
pub fn parse(stdout: &str, provider_dir: &Path, sources: &Sources) -> (Vec<Artifact>, Vec<CompileError>) {
    let (mut artifacts, mut errors) = (Vec::new(), Vec::new());
    for message in json::events(stdout) {
        let folder = message["manifest_path"].as_str().and_then(|path| Path::new(path).parent());
        if message["reason"] == "compiler-artifact" {
            let files = message["filenames"].as_array().into_iter().flatten().filter_map(path).collect();
            let executable = path(&message["executable"]);
            let (is_provider, is_test) = (folder == Some(provider_dir), message["profile"]["test"] == true);
            artifacts.push(Artifact { is_provider, is_test, files, executable });
        } else if folder.and_then(Path::parent) == provider_dir.parent()
            && !folder.is_some_and(|dir| dir.ends_with("kit"))
        {
            errors.extend(error(&message["message"]));
        }
    }
    let is_damage = |error: &CompileError| {
        let crate_name = error.message.split('`').nth(1).unwrap_or("");
        error.code.as_deref().is_some_and(|code| DAMAGE.contains(&code))
            && sources.find(&format!("extern crate {crate_name}")).is_none()
    };
    if errors.iter().any(is_damage) {
        errors.clear();
    }
    (artifacts, errors)
}

/// Every error, whoever is to blame.
pub fn other_errors(stdout: &str) -> String {
    let errors = json::events(stdout).filter(|message| message["message"]["level"] == "error");
    errors.filter_map(|message| json::text(&message["message"]["rendered"])).take(3).collect()
}

/// An error with neither a place nor a code is the linker's, or a closing count.
fn error(diagnostic: &Value) -> Option<CompileError> {
    let code = json::text(&diagnostic["code"]["code"]);
    let primary = diagnostic["spans"].as_array()?.iter().find(|span| span["is_primary"] == true);
    if diagnostic["level"] != "error" || (primary.is_none() && code.is_none()) {
        return None;
    }
    let mut uses = std::iter::successors(primary, |span| span["expansion"].get("span"));
    let place = uses.find_map(|span| {
        let file = span["file_name"].as_str()?.replace('\\', "/");
        Some((
            file.strip_prefix(STAGED_FOLDER)?.strip_prefix('/')?.to_owned(),
            json::count(&span["line_start"]) as usize,
        ))
    });
    let (file, line) = place.unzip();
    Some(CompileError {
        code,
        message: json::text(&diagnostic["message"])?,
        rendered: json::text(&diagnostic["rendered"])?,
        file,
        line,
    })
}

fn path(value: &Value) -> Option<PathBuf> {
    value.as_str().map(PathBuf::from)
}
