use std::net::TcpListener;

use serde_json::{Value, json};

fn model_says(message: Value) -> Value {
    json!({"type": "llmResponse", "completion": {"choices": [{"message": message}]}})
}

#[test]
fn a_tool_runs_and_its_result_reaches_the_model() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let agent = std::thread::spawn(move || __CRATE__::serve(&port, "agent-1").is_ok());
    let mut socket = tungstenite::accept(listener.accept().unwrap().0).unwrap();
    let mut tell = |frame: Value| {
        socket.send(frame.to_string().into()).unwrap();
        serde_json::from_slice::<Value>(&socket.read().unwrap().into_data()).unwrap()
    };

    tell(json!({"type": "messageResponse", "message": {"userMessage": "What time is it?"}}));
    tell(json!({"type": "listToolsFromToolBoxesResponse", "data": []}));
    let call = json!({"id": "1", "function": {"name": "clock--read", "arguments": "{}"}});
    assert_eq!(tell(model_says(json!({"tool_calls": [call]})))["toolName"], "clock--read");
    let inference = tell(json!({"type": "executeToolResponse", "data": [false, "noon"]}));
    assert_eq!(inference["message"]["prompt"]["messages"][2]["content"], "noon");
    assert_eq!(tell(model_says(json!({"content": "Noon."}))), json!({"type": "processStoped", "message": "Noon."}));

    drop(socket);
    assert!(agent.join().unwrap());
}
