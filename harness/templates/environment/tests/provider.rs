use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;

use serde_json::{Value, json};
use tungstenite::WebSocket;

type Peer = WebSocket<TcpStream>;

fn send(peer: &mut Peer, frame: Value) {
    peer.send(frame.to_string().into()).unwrap();
}

/// The next frame that has this member.
fn next_with(peer: &mut Peer, key: &str) -> Value {
    let frames = std::iter::repeat_with(|| serde_json::from_slice(&peer.read().unwrap().into_data()).unwrap());
    frames.take(1000).find(|frame: &Value| frame.get(key).is_some()).unwrap()
}

fn ask(app: &mut Peer, frame: Value) -> Value {
    send(app, frame);
    next_with(app, "action")["message"].take()
}

#[test]
fn an_environment_starts_relays_serves_files_and_stops() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let variables = [("SOCKET_PORT", port.as_str()), ("SERVER_PORT", &port), ("PROVIDER_BEAT_MS", "50")];
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let provider = std::thread::spawn(|| __CRATE__::Provider::connect(variables.into()).unwrap().serve().is_ok());
    let accept = || tungstenite::accept(listener.accept().unwrap().0).unwrap();

    let mut app = accept();
    send(&mut app, json!({"type": "providerStart", "environmentName": "env", "projectPath": "src"}));
    let mut server = accept();
    send(&mut server, json!({"type": "registered"}));
    let workspace = PathBuf::from(next_with(&mut app, "action")["message"]["workspacePath"].as_str().unwrap());
    assert_eq!(next_with(&mut app, "status")["status"], "healthy");

    ask(&mut app, json!({"type": "providerAgentStart", "userMessage": {"type": "messageResponse"}}));
    assert_eq!(next_with(&mut server, "type"), json!({"type": "messageResponse"}));

    ask(&mut app, json!({"type": "providerWriteFile", "path": "d/a.txt", "content": "a"}));
    assert_eq!(ask(&mut app, json!({"type": "providerReadFile", "path": "d/a.txt"}))["content"], "a");
    assert_eq!(ask(&mut app, json!({"type": "providerReadFile", "path": "d/../d/a.txt"})), Value::Null);
    assert_eq!(ask(&mut app, json!({"type": "providerGetTreeChildren", "path": "d"}))[0]["name"], "a.txt");
    assert_eq!(ask(&mut app, json!({"type": "providerGetDiffFiles"}))["files"][0]["status"], "added");

    ask(&mut app, json!({"type": "providerStop"}));
    assert!(!workspace.exists());
    drop(app);
    assert!(provider.join().unwrap());
}
