//! The agent on a real socket.

use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

struct App(WebSocket<TcpStream>);

impl App {
    fn tell(&mut self, frame: Value) {
        self.0.send(Message::text(frame.to_string())).unwrap();
    }

    fn hear(&mut self) -> Value {
        serde_json::from_slice(&self.0.read().unwrap().into_data()).unwrap()
    }

    fn prompt(&mut self, text: &str) {
        self.tell(json!({"type": "messageResponse", "message": {"userMessage": text}}));
    }

    fn give_tools(&mut self) {
        assert_eq!(self.hear()["action"], "listToolsFromToolBoxes");
        self.tell(json!({"type": "listToolsFromToolBoxesResponse", "data": []}));
    }

    /// Replies to an inference, and gives its messages.
    fn model_says(&mut self, message: Value) -> Value {
        let mut inference = self.hear();
        self.tell(json!({"type": "llmResponse", "completion": {"choices": [{"message": message}]}}));
        inference["message"]["prompt"]["messages"].take()
    }
}

fn with_agent(test: impl FnOnce(&mut App)) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let agent = std::thread::spawn(move || tool_loop::run(port, |name| Some(name.into())).is_ok());
    let stream = listener.incoming().next().unwrap().unwrap();
    stream.set_nodelay(true).and_then(|()| stream.set_read_timeout(Some(Duration::from_secs(60)))).unwrap();
    let mut app = App(tungstenite::accept(stream).unwrap());
    test(&mut app);
    app.0.close(None).unwrap();
    assert!(agent.join().unwrap());
}

fn calls(arguments: &[&str]) -> Value {
    let call = |(id, arguments)| json!({"id": id, "function": {"name": "box--tool", "arguments": arguments}});
    json!({"tool_calls": arguments.iter().enumerate().map(call).collect::<Value>()})
}

#[test]
fn each_call_is_answered_with_its_own_outcome_in_any_order() {
    with_agent(|app| {
        app.prompt("Go.");
        app.give_tools();
        app.model_says(calls(&["{}", "{", "", "{}"]));
        let [done, failed, rejected] = [(); 3].map(|()| app.hear()["requestId"].take());
        let kind = "executeToolResponse";
        app.tell(json!({"type": kind, "requestId": rejected, "data": [true, "not now"]}));
        app.tell(json!({"type": kind, "requestId": "of another", "data": [false, "stale"]}));
        app.tell(json!({"type": kind, "requestId": failed, "success": false, "error": "no such file"}));
        app.tell(json!({"type": kind, "requestId": done, "data": [false, {"lines": 2}]}));
        let messages = app.model_says(json!({"content": "Done."}));
        let told = [3, 4, 5, 6].map(|index| messages[index]["content"].as_str().unwrap());
        assert_eq!(
            [told[0], told[2], told[3]],
            ["{\"lines\":2}", "Error: no such file", "The user rejected this call: not now"]
        );
        assert!(told[1].starts_with("Error: the arguments are no JSON"));
        assert_eq!((app.hear()["message"].take(), app.hear()["type"].take()), (json!("Done."), json!("processStoped")));
    });
}

#[test]
fn a_prompt_that_comes_during_a_turn_gets_the_next_one() {
    with_agent(|app| {
        app.prompt("First.");
        app.prompt("Second.");
        for text in ["First.", "Second."] {
            app.give_tools();
            assert_eq!(app.model_says(Value::Null)[1]["content"], text);
            assert_eq!(app.hear()["error"], "the model's reply has no message");
        }
    });
}

#[test]
fn a_model_that_never_answers_is_given_up_on() {
    with_agent(|app| {
        app.prompt("Go.");
        app.give_tools();
        (0..25).for_each(|_| drop(app.model_says(calls(&["{"]))));
        assert_eq!(app.hear()["error"], "the model gave no answer in 25 rounds");
    });
}
