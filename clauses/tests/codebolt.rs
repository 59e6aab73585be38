//! The clauses and scripts of Codebolt's contracts, on rows in any order. The rows are invented.

use clausal_clauses::codebolt::agent::host::AgentHost;
use clausal_clauses::codebolt::agent::script::Script;
use clausal_clauses::codebolt::{agent, environment};
use clausal_clauses::formats::conversation::Conversation;
use proptest::prelude::*;
use serde_json::{Value, json};

fn vocabulary() -> Vec<Value> {
    let to = |frame| json!({"dir": "to_subject", "frame": frame});
    let from = |frame| json!({"dir": "from_subject", "frame": frame});
    let reply = |name: &str, message| {
        from(json!({"type": "remoteProviderEvent", "action": format!("provider{name}Response"), "message": message}))
    };
    let call = json!({"id": "c", "function": {"name": "box--tool", "arguments": "{}"}});
    let said = |message| to(json!({"type": "llmResponse", "completion": {"choices": [{"message": message}]}}));
    let events = ["spawn", "connect", "close", "exit", "no_reply", "terminate_by_driver", "flood", "canary", "symlink"];
    let mut rows = vec![
        json!({"event": "close", "code": 1006}),
        json!({"event": "exit", "code": 0}),
        json!({"event": "fs_probe", "path": "/w/é", "exists": true}),
        json!({"event": "expect", "frame": {"type": "inference"}}),
        json!({"link": "agent_server", "event": "connect", "url": "/?a=b"}),
        json!({"link": "agent_server", "event": "close"}),
        json!({"link": "agent_server", "dir": "to_subject", "frame": {"type": "registered"}}),
        to(json!("no JSON")),
        to(json!({"type": "providerRenameItem", "oldPath": "é", "newPath": "../é/"})),
        to(json!({"type": "messageResponse", "message": {"userMessage": "é"}})),
        to(json!({"type": "executeToolResponse", "data": [true, "é"]})),
        said(json!({"content": "é"})),
        said(json!({"tool_calls": [call, call, 1]})),
        from(json!(null)),
        from(json!({"type": "codebolttools", "action": "executeTool", "toolName": "box--tool"})),
        reply("DiffFiles", json!({"files": [{"path": "é/"}]})),
    ];
    for name in ["Start", "Stop", "WriteFile", "ReadFile", "GetTreeChildren"] {
        rows.push(to(json!({"type": format!("provider{name}"), "path": "é"})));
        rows.push(reply(name, json!({"workspacePath": "/w"})));
    }
    rows.extend(events.map(|event| json!({"event": event})));
    rows.extend(["closeSignal", "providerGetDiffFiles", "custom"].map(|name| to(json!({"type": name}))));
    let sent = ["closeSignalResponse", "providerHeartbeat", "inference", "processStoped"];
    rows.extend(sent.map(|name| from(json!({"type": name}))));
    rows
}

fn conversations() -> impl Strategy<Value = Conversation> {
    prop::collection::vec((prop::sample::select(vocabulary()), 0..6000_u64), 1..40).prop_map(|rows| {
        let timed = rows.into_iter().scan(0, |now, (mut row, gap)| {
            *now += gap;
            row["t_ms"] = (*now).into();
            Some(row)
        });
        Conversation::of("talk.jsonl", timed.collect())
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: prop::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn every_finding_has_a_code_of_its_clause_and_a_line_of_the_file(conversation in conversations()) {
        for clause in environment::CLAUSES.iter().chain(agent::CLAUSES) {
            for finding in clause.verdict_on(&conversation).unwrap().findings {
                prop_assert!(clause.rule.codes.iter().any(|code| code.id == finding.code), "{}", finding.code);
                prop_assert!(finding.line.is_some_and(|line| line <= conversation.rows.len()));
            }
        }
        prop_assert!(environment::script::steps(&conversation).map_or(true, |steps| !steps.is_empty()));
    }

    #[test]
    fn a_varied_script_answers_the_same_requests(conversation in conversations()) {
        let Ok(script) = Script::of(&conversation) else { return Ok(()) };
        let types = |script: &Script| -> Vec<_> {
            let mut host = AgentHost::new("/project");
            host.begin(&script.acts[0]);
            conversation.rows.iter().map(|row| Some(host.answer(&row.value["frame"])?["type"].take())).collect()
        };
        prop_assert_eq!(types(&script), types(&script.varied()));
    }
}

/// They were recorded from the providers and faults in `fixtures/codebolt/`.
#[test]
fn each_clause_passes_a_saved_conversation_and_fails_its_faulty_twin() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/codebolt/conversations");
    for (contract, clauses) in [("environment", environment::CLAUSES), ("agent", agent::CLAUSES)] {
        // A manifest is no conversation.
        for clause in clauses.iter().filter(|clause| clause.rule.id != "manifest") {
            let [good, bad] = ["good", "bad"].map(|ending| {
                let file = format!("{contract}/{}.{ending}.jsonl", clause.rule.id);
                let source = std::fs::read_to_string(folder.join(&file)).expect(&file);
                clause.verdict_on(&Conversation::parse(&source, &file).unwrap()).unwrap()
            });
            assert_eq!((good.findings, good.skipped), (vec![], None), "{}", clause.rule.id);
            assert_ne!(bad.findings, [], "{}", clause.rule.id);
        }
    }
}
