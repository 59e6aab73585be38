use clausal_kit::service::{Instance, Value, json};
use memory_sqlite::Sqlite;
use tempfile::TempDir;

fn contents(entries: Value) -> Vec<Value> {
    entries.as_array().unwrap().iter().map(|entry| entry["content"].clone()).collect()
}

#[test]
fn two_connections_see_one_database() {
    let dir = TempDir::new().unwrap();
    let [mut one, mut other] = [(); 2].map(|()| Instance::<Sqlite>::create(json!({"dir": dir.path()})).unwrap());
    let id = one.call("write", json!([{"scope": "s", "content": "Øl at six", "userId": "u"}])).unwrap();
    assert_eq!(other.call("write", json!([{"scope": "s", "content": "øl  AT six", "userId": "u"}])).unwrap(), id);
    assert_ne!(other.call("write", json!([{"scope": "s", "content": "Øl at six"}])).unwrap(), id);
    assert_eq!(other.call("read", json!([id])).unwrap()["content"], "Øl at six");
    other.call("delete", json!([id])).unwrap();
    assert!(one.call("read", json!([id])).unwrap().is_null());
}

#[test]
fn a_query_is_text_and_never_sql() {
    let dir = TempDir::new().unwrap();
    let mut memory = Instance::<Sqlite>::create(json!({"dir": dir.path()})).unwrap();
    for (content, tags) in [("100% sure", json!(["it's"])), ("100 apples", json!(null)), ("pears", json!(["a", "b"]))] {
        memory.call("write", json!([{"scope": "s", "content": content, "tags": tags}])).unwrap();
    }
    let mut found = |query| contents(memory.call("query", json!([query])).unwrap());
    assert_eq!(found(json!({"scope": "s", "query": "100%"})), ["100% sure"]);
    assert_eq!(found(json!({"scope": "*", "tags": ["it's"]})), ["100% sure"]);
    assert!(found(json!({"scope": "s", "tags": ["a", "c"]})).is_empty());
    assert!(found(json!({"scope": "' OR ''='"})).is_empty());
    assert_eq!(contents(memory.call("list", json!(["s", 2])).unwrap()), ["pears", "100 apples"]);
}

#[test]
fn a_file_that_is_no_database_is_left_alone() {
    let dir = TempDir::new().unwrap();
    let (file, text) = (dir.path().join("memory.db"), "notes ".repeat(100));
    std::fs::write(&file, &text).unwrap();
    let error = Instance::<Sqlite>::create(json!({"dir": dir.path()})).err().unwrap();
    assert!(error.to_string().contains("not a database"), "{error}");
    assert_eq!(std::fs::read_to_string(file).unwrap(), text);
}
