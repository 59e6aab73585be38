//! The requests here are invented, in the shapes that each API documents.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::*;
use crate::registry::record_config::Stop;

/// One request that offers a tool and holds a prompt and a tool's result, and where its answer has its parts.
struct Exchange {
    dialect: DialectName,
    path: &'static str,
    request: Value,
    /// In a whole answer: the text, the tool's name, and the cached and output tokens.
    whole: [&'static str; 4],
    delta: &'static str,
    /// What only a finished stream holds.
    ending: &'static str,
}

fn exchanges() -> [Exchange; 4] {
    let user = json!({"role": "user", "content": "hi"});
    let result = json!({"role": "user", "content": [{"type": "tool_result", "content": "out"}]});
    let parts = json!([{"text": "hi"}, {"functionResponse": {"name": "sh", "response": {"output": "out"}}}]);
    let tools = json!({"type": "additional_tools", "tools": [{}]});
    [
        Exchange {
            dialect: DialectName::Anthropic,
            path: "/v1/messages",
            request: json!({"model": "m", "tools": [{}], "messages": [user, result]}),
            whole: ["/content/0/text", "/content/1/name", "/usage/cache_read_input_tokens", "/usage/output_tokens"],
            delta: "/delta/text",
            ending: "message_stop",
        },
        Exchange {
            dialect: DialectName::OpenaiChat,
            path: "/v1/chat/completions",
            request: json!({"model": "m", "tools": [{}], "messages": [user, {"role": "tool", "content": "out"}]}),
            whole: [
                "/choices/0/message/content",
                "/choices/0/message/tool_calls/0/function/name",
                "/usage/prompt_tokens_details/cached_tokens",
                "/usage/completion_tokens",
            ],
            delta: "/choices/0/delta/content",
            ending: "[DONE]",
        },
        Exchange {
            dialect: DialectName::OpenaiResponses,
            path: "/v1/responses",
            request: json!({"model": "m", "input": [tools, user, {"type": "function_call_output", "output": "out"}]}),
            whole: [
                "/output/0/content/0/text",
                "/output/1/name",
                "/usage/input_tokens_details/cached_tokens",
                "/usage/output_tokens",
            ],
            delta: "/delta",
            ending: "response.completed",
        },
        Exchange {
            dialect: DialectName::Gemini,
            path: "/v1beta/models/m:generateContent",
            request: json!({"tools": [{"functionDeclarations": [{}]}], "contents": [{"role": "user", "parts": parts}]}),
            whole: [
                "/candidates/0/content/parts/0/text",
                "/candidates/0/content/parts/1/functionCall/name",
                "/usageMetadata/cachedContentTokenCount",
                "/usageMetadata/candidatesTokenCount",
            ],
            delta: "/candidates/0/content/parts/0/text",
            ending: "finishReason",
        },
    ]
}

fn stopping(text: &str, stop: Stop) -> Step {
    Step::Reply(Reply { text: Some(text.into()), stop, ..Reply::default() })
}

fn answer(dialect: DialectName, target: &str, request: Value) -> (u16, String) {
    let mut playback = Playback::new(dialect, Vec::new());
    playback.begin(Script::saying("hello"));
    let answer = playback.answer(target, request.to_string().as_bytes());
    (answer.status, answer.body)
}

impl Exchange {
    fn play(&self, step: Step, streamed: bool) -> (String, Log) {
        let mut playback = Playback::new(self.dialect, Vec::new());
        playback.begin(Script::of([step]));
        let mut request = self.request.clone();
        request["stream"] = streamed.into();
        let path = if streamed {
            self.path.replace(":generateContent", ":streamGenerateContent?alt=sse")
        } else {
            self.path.into()
        };
        (playback.answer(&path, request.to_string().as_bytes()).body, playback.end())
    }

    fn streamed_text(&self, body: &str) -> String {
        let events = body.lines().filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
        events.filter_map(|event| Some(event.pointer(self.delta)?.as_str()?.to_owned())).collect()
    }
}

#[test]
fn each_dialect_hears_a_request_and_answers_with_text_a_call_and_tokens() {
    for exchange in exchanges() {
        let call = ToolCall { name: "sh".into(), input: "{}".into(), ..ToolCall::default() };
        let (body, log) = exchange
            .play(Step::Reply(Reply { text: Some("first".into()), call: Some(call), ..Reply::default() }), false);
        let (heard, spent) = (&log.heard[0], log.spent[0]);
        assert_eq!((&*heard.model, &*heard.prompts.concat(), &*heard.tool_results.concat()), ("m", "hi", "out\n"));
        let body: Value = serde_json::from_str(&body).unwrap();
        let parts = exchange.whole.map(|pointer| body.pointer(pointer).cloned().unwrap_or_default());
        assert_eq!(parts, [json!("first"), json!("sh"), json!(spent.cache_read), json!(spent.output)]);
    }
}

#[test]
fn each_dialect_streams_in_pieces_and_a_cut_stream_has_no_end() {
    for exchange in exchanges() {
        let (whole, _) = exchange.play(Step::say("ééab"), true);
        assert!(exchange.streamed_text(&whole) == "ééab" && whole.contains(exchange.ending), "{whole}");
        let (cut, log) = exchange.play(stopping("ééab", Stop::Cut), true);
        assert!(exchange.streamed_text(&cut) == "é" && !cut.contains(exchange.ending), "{cut}");
        assert_eq!(log.spent, []);
    }
}

#[test]
fn each_dialect_words_an_error_in_its_own_way() {
    let why_not = Step::Fail(HttpError { status: 429, ..HttpError::default() });
    let names = ["rate_limit_error", "rate_limit_exceeded", "rate_limit_exceeded", "RESOURCE_EXHAUSTED"];
    for (exchange, name) in exchanges().iter().zip(names) {
        assert!(exchange.play(why_not.clone(), true).0.contains(name));
    }
}

#[test]
fn side_requests_take_no_step_and_an_error_stays() {
    let model = Model::new(DialectName::OpenaiChat, vec![("a title".into(), "Title".into())]).unwrap();
    let port = model.on_loopback().unwrap();
    let post = |path: &str, request: Value| {
        let (mut socket, mut response, body) =
            (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new(), request.to_string());
        write!(socket, "POST {path} HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        socket.read_to_string(&mut response).unwrap();
        response
    };
    let ask = |tools: Value, text: &str| {
        post("/chat/completions", json!({"tools": tools, "messages": [{"role": "user", "content": text}]}))
    };
    let headers = vec![("x-reset".into(), "{{reset:%s}}".into())];
    let limit = HttpError { status: 429, headers, body: None, reset: jiff::Timestamp::from_second(77).ok() };
    let ((), log) = model.play(Script::of([Step::say("one"), Step::Fail(limit)]), || {
        assert!(ask(json!([{}]), "Write a title").contains(r#""content":"Title""#));
        assert!(ask(json!([]), "hi").contains(r#""total_tokens":0"#));
        assert!(post("/other", json!({})).contains(" 404 "));
        assert!(ask(json!([{}]), "hi").contains(r#""content":"one""#));
        assert!([1, 2].iter().all(|_| ask(json!([{}]), "hi").contains("x-reset: 77")));
    });
    assert_eq!((log.heard.len(), log.side_requests, log.strays.len(), log.finished), (3, 2, 1, true));
}

#[test]
fn each_dialect_names_the_output_limit_and_a_refusal_in_its_own_way() {
    let names = [
        ["max_tokens", "refusal"],
        ["length", "content_filter"],
        ["max_output_tokens", "content_filter"],
        ["MAX_TOKENS", "SAFETY"],
    ];
    for (exchange, names) in exchanges().iter().zip(names) {
        for (stop, name) in [Stop::Length, Stop::Refusal].into_iter().zip(names) {
            assert!(exchange.play(stopping("text", stop), true).0.contains(&format!("\"{name}\"")), "{name}");
        }
    }
}

#[test]
fn a_chat_stream_has_its_usage_only_when_asked() {
    let has_usage = |options: Value| {
        let request = json!({"stream": true, "tools": [{}], "stream_options": options});
        answer(DialectName::OpenaiChat, "/v1/chat/completions", request).1.contains(r#""choices":[]"#)
    };
    assert_eq!([has_usage(json!({"include_usage": true})), has_usage(Value::Null)], [true, false]);
}

#[test]
fn a_response_has_the_fields_that_the_api_requires() {
    let (_, body) = answer(DialectName::OpenaiResponses, "/v1/responses", json!({"tools": [{}]}));
    let body: Value = serde_json::from_str(&body).unwrap();
    assert!(body["tools"].is_array() && body["tool_choice"] == "auto" && body["parallel_tool_calls"].is_boolean());
}

#[test]
fn each_dialect_lists_its_models_and_gemini_streams_a_list_unless_asked_for_events() {
    for (exchange, key) in exchanges().iter().zip(["data", "data", "data", "models"]) {
        let (status, body) = answer(exchange.dialect, "/v1/models?limit=5", Value::Null);
        assert!(status == 200 && serde_json::from_str::<Value>(&body).unwrap()[key].is_array(), "{body}");
    }
    let request = json!({"tools": [{"functionDeclarations": [{}]}]});
    let (_, body) = answer(DialectName::Gemini, "/v1beta/models/m:streamGenerateContent", request);
    assert_eq!(serde_json::from_str::<Vec<Value>>(&body).unwrap().len(), 2);
}
