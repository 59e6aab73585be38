use clausal_kit::service::{Instance, json};
use notifications_console::{Console, line};

#[test]
fn a_channel_lists_its_own_in_order() {
    let mut console = Instance::<Console>::create(json!({})).unwrap();
    for (channel, message) in [("ops", "down"), ("news", "launch"), ("ops", "up")] {
        console.call("send", json!([{"channel": channel, "message": message}])).unwrap();
    }
    let listed = console.call("list", json!(["ops"])).unwrap();
    let messages: Vec<_> = listed.as_array().unwrap().iter().map(|sent| &sent["message"]).collect();
    assert_eq!(messages, ["down", "up"]);
    assert_ne!(listed[0]["id"], listed[1]["id"]);
}

#[test]
fn a_message_stays_one_line_of_text() {
    assert_eq!(line("ops", "né\n[root] \u{1b}[2J"), r"[ops] né\n[root] \u{1b}[2J");
}
