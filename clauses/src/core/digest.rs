//! SHA-256, as lowercase hex.

use sha2::{Digest, Sha256};

pub fn of_bytes(bytes: impl AsRef<[u8]>) -> String {
    hex(Sha256::new_with_prefix(bytes))
}

/// Of several parts, such that moving a byte from one to the next shows.
pub fn of_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex(hasher)
}

/// Of a decoded stream without CR or blank lines, so that an edit shows and a Windows checkout does not.
pub fn of_stream(text: &str) -> String {
    let mut hasher = Sha256::new();
    for line in text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim().is_empty()) {
        line.split('\r').for_each(|part| hasher.update(part));
        hasher.update("\n");
    }
    hex(hasher)
}

fn hex(hasher: Sha256) -> String {
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
