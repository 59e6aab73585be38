//! What must not panic, whatever the bytes. `fuzz/` shares this file.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use clausal_clauses::agent_cli::subject::{CallResult, Cli, Crash, CrashKind, Subject};
use clausal_clauses::agent_cli::{CAPTURES, CONTRACT, ProviderInfo, Verdicts};
use clausal_clauses::core::Rule;
use clausal_clauses::formats::capture::{Captures, Limits};
use clausal_kit::protocol::{Call, FromProvider, Method, ToProvider};
use serde_json::Value;

/// Stands between the files of one input.
pub const FILE_SEPARATOR: u8 = 0x1c;
pub const CAPTURE_FILES: [&str; 3] = ["meta.json", "stdout.jsonl", "stderr.txt"];

/// Loads the bytes as each of the required captures, and holds them to `captures`.
pub fn captures(bytes: &[u8]) {
    let dir = tempfile::tempdir().unwrap();
    for (suffix, contents) in CAPTURE_FILES.iter().zip(bytes.split(|byte| *byte == FILE_SEPARATOR)) {
        for name in ["hello", "resume", "tool-notice"] {
            std::fs::write(dir.path().join(format!("{name}.{suffix}")), contents).unwrap();
        }
    }
    let captures = Captures::load(dir.path(), "captures", Limits::default());
    assert_eq!(captures.all.len() + captures.problems.len(), 3);
    judge(captures, Vec::new(), &[&CAPTURES]);
}

/// Reads each line as a message, and holds a provider that says just those to every clause.
///
/// The first `return` is its manifest, and the rest is what it says in each call.
pub fn protocol(bytes: &[u8]) {
    static RECORDED: LazyLock<Captures> = LazyLock::new(|| {
        let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../providers-under-test/codex-ts/captures");
        let mut captures = Captures::load(&dir, "captures", Limits::default());
        captures.all.retain(|capture| ["hello", "limit", "resume", "tool-notice"].contains(&capture.name.as_str()));
        assert_eq!(captures.all.len(), 4);
        captures
    });
    let lines = || bytes.split(|byte| *byte == b'\n');
    lines().for_each(|line| drop(jsonl::read::<_, ToProvider>(line)));
    judge(RECORDED.clone(), lines().filter_map(|line| jsonl::read(line).ok()).collect(), CONTRACT.clauses);
}

fn judge(captures: Captures, mut messages: Vec<FromProvider>, rules: &[&Rule]) {
    let described = messages.iter().position(|message| matches!(message, FromProvider::Return(_)));
    let manifest = match described.map(|index| messages.remove(index)) {
        Some(FromProvider::Return(manifest)) => manifest,
        _ => Value::Null,
    };
    let parrot = Parrot(messages.into());
    let provider = ProviderInfo { manifest, ..ProviderInfo::default() };
    let suite = Verdicts::new(provider, captures, Box::new(move || Box::new(parrot.clone())));
    for rule in rules {
        for finding in suite.judge(rule).unwrap().findings {
            assert!(rule.codes.iter().any(|code| code.id == finding.code), "{finding:?}");
        }
    }
}

#[derive(Clone)]
struct Parrot(Arc<[FromProvider]>);

impl Subject for Parrot {
    fn call(&mut self, call: &Call, cli: &dyn Cli) -> Result<CallResult, Crash> {
        self.answer(call, cli).map(|json| CallResult { json })
    }
}

impl Parrot {
    fn answer(&mut self, call: &Call, cli: &dyn Cli) -> Result<Value, Crash> {
        for message in &*self.0 {
            match message {
                FromProvider::Run { invocation, live } => {
                    _ = cli.run(invocation.clone(), live.then_some(&mut |_: &str| ()));
                }
                FromProvider::Event(event) => cli.event(event.get()),
                FromProvider::Return(result) if result.is_boolean() == (call.method == Method::IsAvailable) => {
                    return Ok(result.clone());
                }
                FromProvider::Throw(thrown) => return Err(Crash::new(CrashKind::Threw, &thrown.message)),
                _ => {}
            }
        }
        Err(Crash::new(CrashKind::Runaway, "has no more to say"))
    }
}
