//! Finds the catalog, which ships inside this crate, and has Cargo watch it.

use std::path::Path;

fn main() {
    // A package holds the link's files, and a Windows checkout has a plain file in place of the link.
    let path = if Path::new("catalog").is_dir() { "catalog" } else { "../catalog" };
    let path = std::path::absolute(path).expect("a build script has a working folder");
    println!("cargo::rustc-env=CLAUSAL_CATALOG={}", path.display());
    println!("cargo::rerun-if-changed={}", path.display());
}
