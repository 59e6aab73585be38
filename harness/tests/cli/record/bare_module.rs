//! `tests` and `coverage` of a `provider.mjs` that has no `src/`. A script stands in for vitest.

use std::os::unix::fs::PermissionsExt;

use super::Parrot;
use crate::support::Ran;

const TEST: &str = "providers-under-test/parrot/test/provider.test.mjs";

fn verify(parrot: &Parrot, check: &str, vitest: &str) -> Ran {
    parrot.project.write("bin/vitest", format!("#!/bin/sh\n{vitest}\n"));
    std::fs::set_permissions(parrot.project.path("bin/vitest"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", parrot.project.path("bin").display());
    Ran::of(parrot.command(&format!("verify parrot --clause {check}")).env("PATH", path))
}

#[test]
fn the_advice_fits_a_javascript_author_with_no_package_json() {
    let parrot = Parrot::new();
    verify(&parrot, "tests", "").exits(1).says("Add tests in `test/`").never_says("clausal_kit");
    parrot.project.write(TEST, "");
    let missing = "echo MISSING DEPENDENCY >&2; exit 1";
    verify(&parrot, "tests", missing).exits(3).says("npm install --ignore-scripts --save-dev").never_says("npm ci");
    parrot.project.write("package-lock.json", "{}");
    verify(&parrot, "tests", missing).exits(3).says("npm ci");
}

#[test]
fn the_module_itself_is_measured_and_a_report_without_it_is_explained() {
    let parrot = Parrot::new();
    parrot.project.write(TEST, "");
    let report = |file: &str| {
        let read = "for word; do case $word in *include=*) file=${word#*=};; *Directory=*) out=${word#*=};; esac; done";
        let notices = "! grep -q __own providers-under-test/parrot/provider.mjs || exit 1";
        format!(r#"{notices}; {read}; printf 'SF:%s\nDA:1,1\nend_of_record\n' "{file}" > "$out/lcov.info""#)
    };
    verify(&parrot, "coverage", &report("$file")).exits(0);
    verify(&parrot, "coverage", &report("other.js")).exits(1).says("does not measure provider.mjs");
}
