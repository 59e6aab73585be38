use std::fs;

use clausal_kit::service::{Instance, json};
use memory_files::Files;
use tempfile::TempDir;

fn open(dir: &TempDir) -> Instance<Files> {
    Instance::create(json!({"dir": dir.path()})).unwrap()
}

#[test]
fn an_entry_is_one_file_that_outlives_its_instance() {
    let dir = TempDir::new().unwrap();
    let id = open(&dir).call("write", json!([{"scope": "../up", "content": "Tea at five"}])).unwrap();
    let file = dir.path().join(format!("memory/{}.json", id.as_str().unwrap()));
    assert!(file.is_file());

    let mut memory = open(&dir);
    assert_eq!(memory.call("read", json!([id])).unwrap()["content"], "Tea at five");
    assert_eq!(memory.call("write", json!([{"scope": "../up", "content": " tea  AT five"}])).unwrap(), id);
    for _ in 0..2 {
        memory.call("delete", json!([id])).unwrap();
        assert!(!file.exists());
    }
}

#[test]
fn a_limit_keeps_the_newest() {
    let dir = TempDir::new().unwrap();
    let mut memory = open(&dir);
    for content in ["old", "middle", "new"] {
        memory.call("write", json!([{"scope": "s", "content": content}])).unwrap();
    }
    let listed = memory.call("list", json!(["s", 2])).unwrap();
    assert_eq!(listed.as_array().unwrap().iter().map(|entry| &entry["content"]).collect::<Vec<_>>(), ["new", "middle"]);
}

#[test]
fn a_query_needs_one_word_and_every_tag() {
    let dir = TempDir::new().unwrap();
    let mut memory = open(&dir);
    memory.call("write", json!([{"scope": "s", "content": "Éclair", "tags": ["sweet", "baked"]}])).unwrap();
    let mut found = |query| memory.call("query", json!([query])).unwrap().as_array().unwrap().len();
    assert_eq!(found(json!({"scope": "*", "query": "scone éclair", "tags": ["baked"]})), 1);
    assert_eq!(found(json!({"scope": "s", "tags": ["baked", "salty"]})), 0);
    assert_eq!(found(json!({"scope": "s", "query": "scone"})), 0);
}

#[test]
fn an_id_never_names_a_file_outside() {
    let dir = TempDir::new().unwrap();
    let outside = dir.path().join("outside.json");
    fs::write(&outside, r#"{"scope": "s", "content": "private"}"#).unwrap();
    let mut memory = open(&dir);
    for id in ["../outside", "", &"x".repeat(300)] {
        assert!(memory.call("read", json!([id])).unwrap().is_null());
        memory.call("delete", json!([id])).unwrap();
    }
    assert!(outside.exists());
}

#[test]
fn a_damaged_file_is_named() {
    let dir = TempDir::new().unwrap();
    let mut memory = open(&dir);
    fs::write(dir.path().join("memory/cut.json"), "{").unwrap();
    assert!(memory.call("list", json!(["s"])).unwrap_err().to_string().contains("cut.json is damaged"));
}
