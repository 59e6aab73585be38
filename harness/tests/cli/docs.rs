//! The manual agrees with the product.

use std::fs;

use crate::support::{Project, repository};

#[test]
fn the_reference_of_checks_is_current() {
    let (page, current) =
        (repository().join("docs/checks.md"), Project::empty().clausal(&["explain", "--all"]).exits(0).stdout);
    if std::env::var_os("CLAUSAL_BLESS").is_some() {
        fs::write(&page, &current).unwrap();
    }
    let written = fs::read_to_string(page).unwrap();
    similar_asserts::assert_eq!(written, current, "run `CLAUSAL_BLESS=1 cargo test --test cli docs`");
}
