//! Finds the categories, which ship inside clausal, and has Cargo watch them and the templates.

use std::path::Path;

fn main() {
    // A package holds the link's files, and a Windows checkout has a plain file in place of the link.
    let path = if Path::new("categories").is_dir() { "categories" } else { "../categories" };
    let path = std::path::absolute(path).expect("a build script has a working folder");
    println!("cargo::rustc-env=CLAUSAL_CATEGORIES={}", path.display());
    println!("cargo::rerun-if-changed={}", path.display());
    println!("cargo::rerun-if-changed=templates");
}
