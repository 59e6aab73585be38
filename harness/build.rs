//! Finds the folders of the repository that ship inside clausal, and has Cargo watch them.

use std::path::Path;

fn main() {
    embed("categories");
    println!("cargo::rerun-if-changed=templates");
}

fn embed(folder: &str) {
    // A package holds the link's files, and a Windows checkout has a plain file in place of the link.
    let path = if Path::new(folder).is_dir() { folder.into() } else { format!("../{folder}") };
    let path = std::path::absolute(path).expect("a build script has a working folder");
    println!("cargo::rustc-env=CLAUSAL_{}={}", folder.to_uppercase(), path.display());
    println!("cargo::rerun-if-changed={}", path.display());
}
