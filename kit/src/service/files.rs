//! Files that are named by a caller, or hold secrets.

use std::format;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::string::String;
use std::sync::atomic::{AtomicU64, Ordering};
use std::vec::Vec;

/// Leaves room for an extension in the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 240;

/// A path under `base` with one component for each of `names`, whatever they hold.
///
/// Two lists of names never give one path, even where the file system ignores letter case: every byte
/// but `a-z`, `0-9`, `-` and `_` is percent-encoded. A name that is empty, is longer than 240 bytes
/// once encoded, or is a symbolic link is refused with [`io::ErrorKind::InvalidFilename`].
///
/// ```
/// # use std::path::Path;
/// let path = clausal_kit::service::safe_path(Path::new("data"), &["..", "a/b"]).unwrap();
/// assert_eq!(path, Path::new("data/%2e%2e/a%2fb"));
/// ```
pub fn safe_path(base: &Path, names: &[&str]) -> io::Result<PathBuf> {
    let mut path = base.to_path_buf();
    for name in names {
        let encoded = encode(name);
        path.push(&encoded);
        let problem = match encoded.len() {
            0 => "is empty",
            1..=LONGEST_NAME if path.is_symlink() => "is that of a symbolic link",
            1..=LONGEST_NAME => continue,
            _ => "is too long",
        };
        return Err(io::Error::new(io::ErrorKind::InvalidFilename, format!("the name `{name:.40}` {problem}")));
    }
    Ok(path)
}

fn encode(name: &str) -> String {
    let is_windows_device = matches!(name, "aux" | "con" | "nul" | "prn")
        || matches!(name.as_bytes(), [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']);
    let piece = |byte: u8| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' if !is_windows_device => char::from(byte).into(),
        _ => format!("%{byte:02x}"),
    };
    name.bytes().map(piece).collect()
}

/// Writes a file that only its owner can read, whole or not at all, and makes its folders.
///
/// On Windows the file takes the permissions of its folder.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    static DRAFTS: AtomicU64 = AtomicU64::new(0);
    let draft = path.with_file_name(format!(".{}-{}.tmp", std::process::id(), DRAFTS.fetch_add(1, Ordering::Relaxed)));
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // A process that had the same id may have died halfway.
    let _usually_absent = fs::remove_file(&draft);
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(&draft)?;
    let written = file.write_all(contents.as_ref()).and_then(|()| file.sync_data());
    drop(file);
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// A file's bytes, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
