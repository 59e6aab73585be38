#![cfg(feature = "service")]

use std::collections::BTreeMap;
use std::path::{Component, Path};

use clausal_kit::service::safe_path;

#[test]
fn every_short_name_has_a_place_of_its_own_inside() {
    let pieces = ["", "a", "A", ".", "/", "\\", ":", "_", "%", "2f", "\0", " ", "é", "nul"];
    let mut owners = BTreeMap::new();
    for name in pieces.iter().flat_map(|a| pieces.iter().flat_map(move |b| pieces.map(|c| format!("{a}{b}{c}")))) {
        let Ok(path) = safe_path(Path::new("base"), &[&name]) else {
            assert_eq!(name, "");
            continue;
        };
        let inside = path.strip_prefix("base").unwrap();
        assert!(matches!(inside.components().collect::<Vec<_>>()[..], [Component::Normal(_)]), "{name:?}");
        assert_eq!(*owners.entry(inside.to_str().unwrap().to_lowercase()).or_insert(name.clone()), name);
    }
    assert!(!owners.contains_key("nul"));
}

#[test]
fn a_long_name_is_refused_and_not_cut() {
    assert!(safe_path(Path::new("base"), &[&"x".repeat(240)]).is_ok());
    assert!(safe_path(Path::new("base"), &[&"x".repeat(241)]).unwrap_err().to_string().ends_with("is too long"));
}

#[cfg(unix)]
#[test]
fn a_link_is_refused() {
    let base = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("link-{}", std::process::id()));
    std::fs::create_dir_all(&base).unwrap();
    std::os::unix::fs::symlink("..", base.join("up")).unwrap();
    let refused = safe_path(&base, &["up", "file"]);
    std::fs::remove_dir_all(base).unwrap();
    assert!(refused.unwrap_err().to_string().ends_with("symbolic link"));
}
