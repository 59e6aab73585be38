//! A module is loaded as AX's registry loads it.

use serde_json::{Value, json};

use super::{add_module, check, findings, fixture};
use crate::support::Project;

const CAPTURE: &str = "categories/parts/captures/basics.jsonl";

fn project(dependencies: Value) -> Project {
    let project = Project::empty();
    project.write("categories/parts/category.toml", "[methods.tell]");
    project.write(CAPTURE, r#"{"call":"tell"}"#);
    add_module(&project, "whole", "parts", &fixture("part.mjs"), json!({"dependencies": dependencies}));
    project
}

#[test]
#[ignore = "needs Node"]
fn dependencies_have_their_own_are_shared_and_may_be_lists() {
    let named = |name: &str| json!({"module": "index.mjs", "name": name});
    let project = project(json!({
        "channels": [named("chat"), named("mail")],
        "database": "index.mjs",
        "storage": {"module": "index.mjs", "name": "tables", "dependencies": {"database": "./index.mjs"}},
    }));
    project.clausal(&["capture", "whole"]).exits(0);
    let row: Value = serde_json::from_str(&project.read(CAPTURE)).unwrap();
    let expected = json!({
        "channels": [{"number": 1, "name": "chat", "dependencies": {}}, {"number": 2, "name": "mail", "dependencies": {}}],
        "database": {"number": 3},
        "storage": {"number": 4, "name": "tables", "dependencies": {"database": {"number": 3}}},
    });
    assert_eq!(row["result"], json!({"number": 5, "name": "whole", "dependencies": expected}));
}

#[test]
#[ignore = "needs Node"]
fn durability_that_no_capture_tries_is_noted() {
    let project = project(json!({}));
    project.write("categories/parts/category.toml", "durable = true\n[methods.tell]");
    check(&project, &["--clause", "captures"]).says("`durable` is not tried");
}

#[test]
#[ignore = "needs Node"]
fn a_misspelt_dependency_is_found_in_its_file() {
    let found = findings(&check(&project(json!({"storage": {"modul": "index.mjs"}})), &[]).exits(1));
    assert!(found[0]["file"] == "meta.json" && found[0]["line"].is_number(), "{found:?}");
    assert!(found[0]["message"].as_str().unwrap().contains("an object with `module`"), "{found:?}");
}
