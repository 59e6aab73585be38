//! No false alarms: correct providers in odd styles pass every check.
#![cfg(feature = "javascript")]

use std::fs;

use serde_json::{Value, json};

use crate::support::{Project, repository};

/// What any provider of these CLIs must handle, whatever it claims.
const SCENARIOS: [&str; 9] =
    ["hello", "resume", "tool-notice", "reply-notice", "recovered", "warning", "limit", "failure", "bad-session"];

/// The real CLI's output, as captures from before invocations were recorded are.
fn borrow_captures(project: &Project, cli: &str, folder: &str, scenarios: &[&str]) {
    let captures = fs::read_dir(repository().join("providers-under-test").join(cli).join("captures")).unwrap();
    for path in captures.map(|entry| entry.unwrap().path()) {
        let file = path.file_name().unwrap().to_str().unwrap();
        if file.split_once('.').is_some_and(|(name, _)| scenarios.contains(&name)) {
            let mut content = fs::read_to_string(&path).unwrap();
            if file.ends_with(".meta.json") {
                let mut meta: Value = serde_json::from_str(&content).unwrap();
                meta["invocation"] = Value::Null;
                content = meta.to_string();
            }
            project.write(&format!("{folder}/captures/{file}"), content);
        }
    }
}

/// Puts one of them in the project's registry, and gives its folder.
pub fn add(project: &Project, name: &str, scenarios: &[&str]) -> String {
    let (folder, (cli, _)) = (format!("providers-under-test/{name}"), name.split_once('-').unwrap());
    let waivers = if cli == "gemini" { json!({"pin-verbatim/effort": "it has no such flag"}) } else { json!({}) };
    let meta = json!({"description": "A fixture", "author": "clausal", "waivers": waivers});
    project.write(&format!("{folder}/meta.json"), meta.to_string());
    project.write(
        &format!("{folder}/provider.mjs"),
        fs::read(repository().join(format!("fixtures/odd/{name}.mjs"))).unwrap(),
    );
    match repository().join(format!("fixtures/odd/{cli}-captures")).exists() {
        true => project.copy(&format!("fixtures/odd/{cli}-captures"), &format!("{folder}/captures")),
        false => borrow_captures(project, cli, &folder, scenarios),
    }
    folder
}

#[test]
fn correct_providers_in_odd_styles_pass_with_the_catalog_and_without() {
    let (project, odd) = (Project::empty(), repository().join("fixtures/odd"));
    let files = fs::read_dir(&odd).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<String> = files.filter_map(|file| Some(file.strip_suffix(".mjs")?.into())).collect();
    assert!(names.len() >= 10);
    for name in &names {
        let captures = add(&project, name, &SCENARIOS) + "/captures";
        project.clausal(&["check", name, "--captures", &captures]).exits(0).never_says("catalog");
    }
    let checked = project.clausal(&["check"]).exits(0);
    checked.says(&format!("{} providers", names.len())).never_says("cannot be judged");
}
