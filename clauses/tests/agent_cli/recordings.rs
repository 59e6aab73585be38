//! Invented captures of the invented CLI.

use std::collections::BTreeMap;
use std::path::Path;

use clausal_clauses::formats::capture::{NOTICE, Scenario};
use serde_json::{Value, json};

pub const SESSION: &str = "7c1d22aa-90b4-4e0f-8a35-6d0c5b7e1f20";
pub const RESETS_AT: &str = "2026-12-25T22:10:00Z";
pub const RESETS_AT_EPOCH: i64 = 1_798_236_600;

#[derive(Clone, Debug)]
pub struct Recording {
    pub meta: Value,
    pub stdout: String,
    pub stderr: String,
}

/// By name, after the set's if there is one.
pub struct Recordings(pub BTreeMap<String, Recording>);

fn session_of(name: &str) -> String {
    match name {
        "hello" | "resume" | "compact" => SESSION.into(),
        _ => format!("{}{}", &SESSION[..24], &clausal_clauses::core::digest::of_bytes(name)[..12]),
    }
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn step(input: u64) -> Value {
    json!({"type": "step", "input": input, "output": 5})
}

fn recording(name: &str, events: &[Value], exit_code: i32, expect: Value) -> Recording {
    let prompt = Scenario::of(name).unwrap_or(Scenario::Hello).prompt();
    let opening = [
        json!({"type": "session", "id": session_of(name), "model": "acme-large-2"}),
        json!({"type": "prompt", "text": prompt}),
    ];
    let meta = json!({
        "exitCode": exit_code, "cliVersion": "acme 3.1.0", "capturedAt": "2026-12-25T20:00:00Z",
        "request": {"prompt": prompt}, "expect": expect,
    });
    Recording {
        meta,
        stdout: opening.iter().chain(events).map(|event| format!("{event}\n")).collect(),
        stderr: String::new(),
    }
}

/// A run that ends well. The CLI counts tokens for the whole session.
pub fn good(name: &str, events: &[Value], reply: &str) -> Recording {
    let input = if name == "resume" { 200 } else { 100 };
    let end =
        json!({"type": "end", "status": "done", "cost": 0.25, "usage": {"input": input, "cached": 80, "output": 5}});
    let usage = json!({"inputTokens": input, "cachedInputTokens": 80, "outputTokens": 5, "cumulative": true});
    let expect = json!({"reply": reply, "usage": usage, "model": "acme-large-2", "contextTokens": 100});
    recording(name, &[events, &[step(100), end]].concat(), 0, expect)
}

pub fn hello_as(name: &str) -> Recording {
    good(name, &[text("he"), text("llo")], "hello")
}

pub fn failed(name: &str, error: Value, exit_code: i32, expect: Value) -> Recording {
    recording(name, &[json!({"type": "end", "status": "error", "error": error})], exit_code, expect)
}

impl Recording {
    pub fn asking(mut self, key: &str, value: Value) -> Self {
        self.meta["request"][key] = value;
        self
    }

    pub fn observing(mut self, key: &str, value: bool) -> Self {
        self.meta["observed"][key] = value.into();
        self
    }

    #[track_caller]
    pub fn replace(&mut self, old: &str, new: &str) {
        assert!(self.stdout.contains(old), "no {old} in {}", self.stdout);
        self.stdout = self.stdout.replace(old, new);
    }
}

impl Recordings {
    pub fn usual() -> Self {
        let tool = json!({"type": "tool", "command": format!("echo \"{NOTICE}\""), "output": NOTICE});
        let retry = json!({"type": "retry", "status": 429, "message": "Too many requests, retrying"});
        let quota = json!({"type": "quota", "status": "allowed", "overage": "rejected", "used": 0.92});
        let message = "You have used up your plan. It resets at 23:10 (Europe/Madrid).";
        let limit = json!({"status": 429, "message": message, "resetsAt": RESETS_AT_EPOCH});
        let unknown = Recording {
            stdout: String::new(),
            stderr: "Error: the session ID given is unknown\n".into(),
            ..failed("bad-session", Value::Null, 2, json!({}))
        };
        let mut hello = hello_as("hello");
        hello.stderr = "warning: no colour support\n".into();
        let all = [
            ("hello", hello),
            ("resume", good("resume", &[text("again")], "again").asking("sessionId", SESSION.into())),
            ("tool-notice", good("tool-notice", &[text("I will."), step(60), tool, text("done")], "done")),
            ("reply-notice", good("reply-notice", &[text(&NOTICE[..8]), text(&NOTICE[8..])], NOTICE)),
            ("recovered", good("recovered", &[retry, text("hello")], "hello")),
            ("warning", good("warning", &[quota, text("hello")], "hello")),
            ("limit", failed("limit", limit, 1, json!({"resetsAt": RESETS_AT}))),
            ("failure", failed("failure", json!({"status": 401, "message": "The key is wrong."}), 1, json!({}))),
            ("bad-session", unknown.asking("sessionId", session_of("bad-session").into())),
        ];
        Self(all.into_iter().map(|(name, recording)| (name.into(), recording)).collect())
    }

    /// The evidence for each claim that the usual ones do not back.
    pub fn add_evidence(&mut self) {
        let compacted = |name| good(name, &[json!({"type": "compacted"}), text("hello")], "hello");
        let resumed = |recording: Recording| recording.asking("sessionId", SESSION.into());
        let auth = |signed_in: bool| Recording {
            stdout: format!("{}\n", json!({"signedIn": signed_in})),
            ..recording("auth", &[], i32::from(!signed_in), json!({"loggedIn": signed_in}))
        };
        let spent = failed("budget", json!({"message": "The budget is spent."}), 1, json!({"ok": false}));
        let all = [
            ("thread", hello_as("thread").observing("posted", true)),
            ("read-only", hello_as("read-only").asking("readOnly", true.into()).observing("written", false)),
            ("fork", resumed(hello_as("fork")).asking("fork", true.into()).observing("history", true)),
            ("budget", spent.asking("budgetUsd", json!(0.01)).observing("stopped", true)),
            ("compact", resumed(compacted("compact")).asking("compact", true.into()).observing("compacted", true)),
            (
                "autocompact",
                compacted("autocompact").asking("autocompactTokens", json!(50)).observing("compacted", true),
            ),
            (
                "instructions",
                hello_as("instructions")
                    .asking("instructions", json!("See https://example.com"))
                    .observing("instructions", true),
            ),
            (
                "writable-roots",
                hello_as("writable-roots").asking("writableRoots", json!(["/srv"])).observing("written", true),
            ),
            ("concurrent-1", hello_as("concurrent-1").observing("overlapped", true)),
            ("concurrent-2", hello_as("concurrent-2").observing("overlapped", true)),
            ("auth-in", auth(true)),
            ("auth-out", auth(false)),
        ];
        for (name, recording) in all {
            self.add(name, recording);
        }
    }

    pub fn add(&mut self, name: &str, recording: Recording) {
        self.0.insert(name.into(), recording);
    }

    #[track_caller]
    pub fn get(&mut self, name: &str) -> &mut Recording {
        self.0.get_mut(name).unwrap()
    }

    #[track_caller]
    pub fn remove(&mut self, name: &str) {
        self.0.remove(name).unwrap();
    }

    /// As captures from an account are: nothing is known beyond their scenario.
    pub fn forget_expectations(&mut self) {
        self.0.values_mut().for_each(|recording| recording.meta["expect"] = json!({}));
    }

    pub fn save(&self, dir: &Path) {
        for (name, Recording { meta, stdout, stderr }) in &self.0 {
            std::fs::create_dir_all(dir.join(name).parent().unwrap()).unwrap();
            for (suffix, content) in
                [("meta.json", &format!("{meta:#}")), ("stdout.jsonl", stdout), ("stderr.txt", stderr)]
            {
                std::fs::write(dir.join(format!("{name}.{suffix}")), content).unwrap();
            }
        }
    }
}
