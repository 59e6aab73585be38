//! What `capture` refuses to record, as no provider could be held to it.

use serde_json::json;

use super::{add_module, check, fixture};
use crate::support::Project;

const CATEGORY: &str = "categories/values/category.toml";
const CAPTURE: &str = "categories/values/captures/basics.jsonl";

fn project() -> Project {
    let project = Project::empty();
    project.write(CATEGORY, "[methods]\ngive.args = ['string']\ntell.args = ['string', 'function']\n");
    add_module(&project, "values", "values", &fixture("values.mjs"), json!({}));
    project
}

#[test]
#[ignore = "needs Node"]
fn a_value_that_cannot_cross_is_not_recorded() {
    let project = project();
    let give = |name: &str| project.write(CAPTURE, json!({"call": "give", "args": [name]}).to_string());
    for what in ["a promise", "a cycle", "the number NaN", "an invalid date", "an object of the class Handle"] {
        give(what);
        project.clausal(&["capture", "values"]).exits(2).says("basics.jsonl:1").says(&format!("holds {what},"));
    }
    project.edit(CATEGORY, "[methods]", "[methods]\ngive.varies = { value = 'any' }");
    project.clausal(&["capture", "values"]).exits(0);
    project.edit(CATEGORY, "give.varies = { value = 'any' }", "");
    assert_eq!(check(&project, &[]).exits(1).codes(), ["captures/malformed-category"]);

    project.write(CAPTURE, r#"{"call":"give","args":["a promise"],"result":{"value":{}}}"#);
    check(&project, &["--clause", "answers-captures", "--case", "capture:basics"])
        .exits(1)
        .says("gave a promise, which JSON cannot carry");
    project.write(CAPTURE, r#"{"call":"tell","args":["a promise",{"$function":true}]}"#);
    project.clausal(&["capture", "values"]).exits(2).says("holds a promise,");
    give("plain");
    project.clausal(&["capture", "values"]).exits(0);
    assert!(project.read(CAPTURE).contains(r#"{"value":[{"x":1},{"a":[2]},["first",["second"]]]}"#));
}

#[test]
#[ignore = "needs Node"]
fn a_capture_that_its_recorder_would_fail_is_not_recorded() {
    let project = project();
    project.write(CAPTURE, r#"{"call":"tell","args":["random",{"$function":true}]}"#);
    project.clausal(&["capture", "values"]).exits(2).says("basics.jsonl:1: played again").says("`callback_varies`");
    project.edit(CATEGORY, "[methods]", "[methods]\ntell.callback_varies = { value = 'id' }");
    project.clausal(&["capture", "values"]).exits(0);
    assert!(project.read(CAPTURE).contains(r#""callbacks":[{"args":[{"value":"id-1"}],"callback":1}]"#));
    check(&project, &["--clause", "answers-captures", "--case", "capture:basics"]).exits(0);
}
