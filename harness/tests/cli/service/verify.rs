//! `verify` on services that are modules.

use std::process::Command;

use serde_json::json;

use super::{MAP, fixture};
use crate::support::{Project, Ran, repository};

fn with_packages() -> Project {
    let project = Project::empty();
    project.write("clausal.toml", "");
    std::os::unix::fs::symlink(repository().join("node_modules"), project.path("node_modules")).unwrap();
    project
}

#[test]
#[ignore = "needs Node and `npm ci`"]
fn a_new_service_in_typescript_passes_or_has_its_methods_to_fill_in() {
    let project = with_packages();
    for name in ["vault", "storage-files"] {
        project.clausal(&["new", name, "--contract", "service", "--typescript"]).exits(0);
    }
    Ran::of(Command::new(project.path("node_modules/.bin/tsc")).current_dir(project.root())).exits(0);
    project.clausal(&["build"]).exits(0);
    let passed = project.clausal(&["verify", "vault", "--format", "json"]).exits(0).with_status("pass");
    for check in ["answers-captures", "tests", "coverage", "rebuild"] {
        assert!(passed.contains(&check.into()), "{check}");
    }
    let blank = project.clausal(&["check", "storage-files", "--case", "creates", "--clause", "creates"]);
    blank.exits(0).never_says("skip");
}

#[test]
#[ignore = "needs Node and `npm ci`"]
fn tests_and_coverage_follow_a_mirrored_layout() {
    let project = with_packages();
    let module = "../../src/providers/scanner/words.mjs";
    let meta = json!({"contract": "service", "category": "scanner", "command": ["node", "{bridge}", module]});
    project.write("providers-under-test/scanner-words/meta.json", meta.to_string());
    project.write(MAP, json!({"scanner": {"words": &module[3..]}}).to_string());
    project.write(&module[6..], fixture("scanner.mjs"));
    project.write("src/providers/scanner/shared.mjs", fixture("shared.mjs"));
    project.write("tests/providers/scanner/other.test.mjs", "throw new Error('of another provider');");
    let test = "tests/providers/scanner/words.test.mjs";
    let source = |body: &str| {
        format!(
            "import {{ expect, test }} from 'vitest';\nimport {{ create }} from '../{module}';\ntest('scans', async () => {{ {body} }});"
        )
    };
    let verify = || project.clausal(&["verify", "--clause", "tests", "--clause", "coverage", "--format", "json"]);

    project.write(test, source("expect(create).toBeDefined();"));
    assert_eq!(verify().exits(1).says(module).codes(), ["coverage/below-threshold"]);
    let scans = "const it = create(); expect(it.checkCanary('', it.canaryToken())).toBe(false); \
                 expect(await it.scanInput({ content: '' })).toEqual({ verdict: 'PASS' });";
    project.write(test, source(scans));
    assert_eq!(verify().exits(0).with_status("pass"), ["tests", "coverage"]);
    project.edit(test, "'PASS'", "'BLOCK'");
    assert_eq!(verify().exits(1).codes(), ["tests/failed"]);
}
