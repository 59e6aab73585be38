//! The copy of this crate that stages and new registries get must be the crate itself.
#![cfg(feature = "sources")]

use std::fs;
use std::path::Path;

use clausal_kit::sources::FILES;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn files_below(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(Result::unwrap);
    let paths = entries.map(|entry| (format!("{folder}/{}", entry.file_name().display()), entry.path().is_dir()));
    paths.flat_map(|(path, is_folder)| if is_folder { files_below(&path) } else { vec![path] }).collect()
}

#[test]
fn the_embedded_manifest_is_the_manifest() {
    // `cargo package` rewrites the manifest, and keeps the original under this name.
    let read = |name| fs::read_to_string(Path::new(ROOT).join(name));
    let manifest = read("Cargo.toml.orig").or_else(|_| read("Cargo.toml")).unwrap();
    assert!(FILES.contains(&("Cargo.toml", &manifest)), "copy kit/Cargo.toml to kit/Cargo.toml.in");
}

#[test]
fn every_source_file_is_embedded() {
    let mut unlisted = files_below("src");
    assert!(unlisted.contains(&"src/lib.rs".into()));
    unlisted.retain(|file| file.ends_with(".rs") && !FILES.iter().any(|(path, _)| path == file));
    assert_eq!(unlisted, [""; 0], "add these to kit/src/sources.rs");
}
