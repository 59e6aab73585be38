use std::fs;

use clausal_kit::service::{Instance, json};
use credentials_file::Credentials;
use tempfile::TempDir;

fn open(dir: &TempDir) -> Instance<Credentials> {
    Instance::create(json!({"dir": dir.path()})).unwrap()
}

#[test]
fn a_secret_outlives_its_instance_until_it_is_deleted() {
    let dir = TempDir::new().unwrap();
    open(&dir).call("set", json!(["mail", "one"])).unwrap();
    assert_eq!(open(&dir).call("get", json!(["mail"])).unwrap(), "one");
    open(&dir).call("delete", json!(["mail"])).unwrap();
    assert_eq!(open(&dir).call("list", json!([])).unwrap(), json!([]));
}

#[test]
fn writers_side_by_side_lose_nothing() {
    let dir = &TempDir::new().unwrap();
    std::thread::scope(|threads| {
        for writer in 0..8 {
            threads.spawn(move || open(dir).call("set", json!([writer.to_string(), "secret"])).unwrap());
        }
    });
    assert_eq!(open(dir).call("list", json!([])).unwrap().as_array().unwrap().len(), 8);
}

#[test]
fn a_damaged_file_is_neither_quoted_nor_overwritten() {
    let dir = TempDir::new().unwrap();
    let file = dir.path().join("credentials.json");
    fs::write(&file, r#""hunter2""#).unwrap();
    let error = open(&dir).call("set", json!(["mail", "one"])).unwrap_err().to_string();
    assert!(error.ends_with("credentials.json is damaged at line 1"), "{error}");
    assert_eq!(fs::read_to_string(file).unwrap(), r#""hunter2""#);
}

#[cfg(unix)]
#[test]
fn a_file_that_others_could_read_becomes_private() {
    use std::os::unix::fs::PermissionsExt;

    let dir = TempDir::new().unwrap();
    let file = dir.path().join("credentials.json");
    fs::write(&file, "{}").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    open(&dir).call("set", json!(["mail", "one"])).unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
