//! Files as text, and text made safe to show.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;

pub const MIB: u64 = 1 << 20;
/// The largest settings file: `meta.json`, `clausal.toml` and their like.
pub const SETTINGS_LIMIT: u64 = 16 * MIB;

/// What is wrong with a file that a person handed in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadFile {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl BadFile {
    pub fn new(file: &str, line: impl Into<Option<usize>>, message: impl fmt::Display) -> Self {
        Self { file: file.into(), line: line.into(), message: message.to_string() }
    }
}

impl fmt::Display for BadFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(formatter, "{}:{line}: {}", self.file, self.message),
            None => write!(formatter, "{}: {}", self.file, self.message),
        }
    }
}

/// Reads a regular file of at most `limit` bytes. `label` is its name in an error.
pub fn read_bytes(path: &Path, label: &str, limit: u64) -> Result<Vec<u8>, BadFile> {
    let unreadable = |error| BadFile::new(label, None, format!("cannot be read: {error}"));
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(BadFile::new(label, None, "is not a regular file"));
    }
    if metadata.len() > limit {
        let remedy = if limit == SETTINGS_LIMIT { "" } else { ": `[limits]` in clausal.toml can raise it" };
        let message = format!("has {} bytes, and the limit is {} MiB{remedy}", metadata.len(), limit / MIB);
        return Err(BadFile::new(label, None, message));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)).map_err(unreadable)?;
    Ok(bytes)
}

/// [`read_bytes`], then [`decode`].
pub fn read(path: &Path, label: &str, limit: u64) -> Result<String, BadFile> {
    decode(&read_bytes(path, label, limit)?, label)
}

/// UTF-8, or what a BOM announces, with LF line ends.
pub fn decode(bytes: &[u8], label: &str) -> Result<String, BadFile> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    // A CLI may print a NUL, but not one on each side of a letter. Read on, such text would hide its secrets.
    let is_wide = |bytes: &[u8]| matches!(bytes, [0, 1..=u8::MAX, 0]);
    if text.contains('\0')
        && let Some(offset) = text.as_bytes().windows(3).position(is_wide)
    {
        let problem = "holds NUL bytes, as UTF-16 with no BOM does: save it as UTF-8";
        return Err(BadFile::new(label, line_at(&text, offset), problem));
    }
    if malformed {
        let line = text.find('\u{fffd}').map(|offset| line_at(&text, offset));
        return Err(BadFile::new(label, line, "is not UTF-8, nor UTF-16 with a BOM: save it as UTF-8"));
    }
    Ok(text.replace("\r\n", "\n"))
}

/// [`decode`] for output that may have been cut in the middle of a character, at either end.
pub fn decode_cut(bytes: &[u8], label: &str) -> Result<String, BadFile> {
    let bytes = &bytes[bytes.iter().take(3).take_while(|byte| matches!(byte, 0x80..=0xbf)).count()..];
    let (mut decoder, mut text) = (encoding_rs::UTF_8.new_decoder(), String::with_capacity(bytes.len() * 3 + 8));
    // Told that more may come, it holds the start of a character back.
    let (_, _, malformed) = decoder.decode_to_string(bytes, &mut text, false);
    decode(if malformed { bytes } else { text.as_bytes() }, label)
}

/// Any bytes as text, for a search. Line ends stay as they are.
pub fn decode_lossy(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub fn parse_json<T: DeserializeOwned>(text: &str, label: &str) -> Result<T, BadFile> {
    serde_json::from_str(text).map_err(|error| {
        let problem = match text.trim() {
            "" => "is empty".into(),
            text if text.starts_with('[') && error.is_data() => "is a list, and should be an object".into(),
            _ => json_fault(&error),
        };
        BadFile::new(label, error.line().max(1), problem)
    })
}

/// [`json_fault`] for one line of a JSON Lines file.
pub fn json_line_fault(line: &str, error: &serde_json::Error) -> String {
    match line.trim() {
        "{" | "[" => "holds indented JSON: write each object on one line, with no list around them".into(),
        line if line.contains('\r') => "ends its lines with CR alone: save it with LF or CRLF".into(),
        _ => json_fault(error),
    }
}

/// A JSON error as it reads after a file's name and line.
fn json_fault(error: &serde_json::Error) -> String {
    match error.is_data() {
        true => in_plain_words(&json_problem(error)),
        false => format!("is not valid JSON: {} at column {}", json_problem(error), error.column()),
    }
}

/// serde names the Rust type that it expected.
fn in_plain_words(problem: &str) -> String {
    let Some((found, expected)) = problem.rsplit_once(", expected ") else { return clip(problem, 400) };
    let expected = match expected {
        "f64" => "a number",
        "u8" | "u16" | "u32" | "u64" | "usize" | "i32" | "i64" => "a whole number",
        "a nonzero u16" | "a nonzero u32" | "a nonzero u64" => "a whole number above 0",
        other => other,
    };
    format!("{}, expected {expected}", clip(found, 200))
}

/// A JSON error without the position that serde appends.
pub fn json_problem(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(problem, _)| problem).into()
}

pub fn parse_toml<T: DeserializeOwned>(text: &str, label: &str) -> Result<T, BadFile> {
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let line = error.span().map(|span| line_at(text, span.start));
        let source = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or("");
        let problem = in_plain_words(error.message());
        match source.split_once('=').map(|(key, _)| key.trim()).filter(|key| !error.message().contains(key)) {
            Some(key) => BadFile::new(label, line, format!("`{}`: {problem}", clip(key, 60))),
            None => BadFile::new(label, line, problem),
        }
    })
}

/// The line, counted from 1, that holds this byte.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// The first line that holds `needle`.
pub fn line_of(text: &str, needle: &str) -> Option<usize> {
    text.find(needle).map(|offset| line_at(text, offset))
}

/// At most `most` characters, with a mark where the rest was. Secrets go first, as a cut would disguise one.
pub fn clip(text: &str, most: usize) -> String {
    let head = &text[..text.floor_char_boundary(most * 4 + 512)];
    let head = crate::core::secrets::redact(head);
    match head.char_indices().nth(most) {
        Some((end, _)) => format!("{}… ({} bytes)", &head[..end], text.len()),
        None => head.into(),
    }
}

/// A value as short JSON, for a finding's "expected" and "actual".
pub fn shown(value: &impl serde::Serialize) -> String {
    clip(&serde_json::to_string(value).unwrap_or_default(), 300)
}

/// A path with forward slashes, relative to `base` where it lies inside.
pub fn label(path: &Path, base: &Path) -> String {
    let text = path.strip_prefix(base).unwrap_or(path).to_string_lossy();
    if text.is_empty() { ".".into() } else { text.replace(std::path::MAIN_SEPARATOR, "/") }
}

/// The known word that `word` is a slip for, if any.
pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distance = |known: &str| strsim::damerau_levenshtein(&word.to_lowercase(), &known.to_lowercase());
    known
        .into_iter()
        .filter(|known| known.len().abs_diff(word.len()) <= 2 || !word.is_ascii())
        .map(|known| (distance(known), known))
        .filter(|(slips, known)| *slips <= known.len().min(8) / 4)
        .min()
        .map(|(_, known)| known)
}

/// What an editor or a file manager leaves beside a person's files.
pub fn is_litter(file_name: &str) -> bool {
    let endings = ["~", ".bak", ".orig", ".swp", ".tmp"];
    file_name.starts_with(['.', '#'])
        || endings.iter().any(|ending| file_name.ends_with(ending))
        || ["Thumbs.db", "desktop.ini", "__MACOSX"].contains(&file_name)
}
