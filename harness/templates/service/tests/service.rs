use clausal_kit::service::{Instance, json};

#[test]
fn a_secret_is_kept_until_it_is_deleted() {
    let mut store = Instance::<__CRATE__::Store>::create(json!({})).unwrap();
    store.call("set", json!(["mail", "open sesame"])).unwrap();
    assert_eq!(store.call("get", json!(["mail"])).unwrap(), "open sesame");
    store.call("delete", json!(["mail"])).unwrap();
    assert_eq!(store.call("list", json!([])).unwrap(), json!([]));
}
