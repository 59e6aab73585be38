use clausal_clauses::agent_cli::subject::CrashKind::Threw;
use clausal_kit::protocol::Method;
use serde_json::{Value, json};

use crate::fixture::Fault::*;
use crate::fixture::*;
use crate::recordings::Recordings;

const ALL_EVIDENCE: Fault = Records(Recordings::add_evidence);
const NOTHING_EXPECTED: Fault = Records(Recordings::forget_expectations);
const FOREIGN: Fault = Manifest(|manifest| manifest["foreignFields"] = json!(true));
const RENAMED: Fault = Returns(|_, turn| {
    let usage = turn["usage"].take();
    turn["tokens"] = json!({"fresh": usage["inputTokens"].as_u64().map(|all| all.saturating_sub(80)), "written": usage["outputTokens"]});
    turn["spend"] = turn["costUsd"].take();
    turn["answeredBy"] = turn["model"].take();
    turn["modelCalls"] = turn["inferences"].take();
    turn["window"] = turn["contextTokens"].take();
    turn["quotaUsed"] = turn["quota"].take()["usedFraction"].take();
});

#[test]
fn all_22_claims_have_evidence() {
    let everything = Manifest(|manifest| {
        let capabilities = manifest["capabilities"].as_object_mut().unwrap();
        capabilities.values_mut().filter(|value| value.is_boolean()).for_each(|value| *value = json!(true));
        capabilities["textRateLimit"] = json!("verified");
    });
    let verdicts = passes(&[ALL_EVIDENCE, everything, Folder(|provider| provider.is_recordable = true)]);
    let evidence = &verdict(&verdicts, "claims-backed").evidence;
    let places = |name: &str| {
        evidence.iter().filter(|one| one.capability == name).map(|one| one.place.as_str()).collect::<Vec<_>>()
    };
    assert_eq!(evidence.iter().map(|one| &one.capability).collect::<std::collections::BTreeSet<_>>().len(), 22);
    assert_eq!(
        places("tokenReporting"),
        ["captures/hello.stdout.jsonl:6 /usage/output", "captures/hello.stdout.jsonl:6 /usage/input"]
    );
    assert_eq!(places("quotaReporting"), ["captures/warning.stdout.jsonl:3 /used"]);
}

#[test]
fn a_requested_claim_without_its_capture() {
    earns("claims-backed/no-capture", &[Claims("readOnlyExecution")]);
}

#[test]
fn a_capture_in_which_the_option_had_no_effect() {
    earns(
        "claims-backed/no-capture",
        &[
            Claims("readOnlyExecution"),
            ALL_EVIDENCE,
            Edits(|all| all.get("read-only").meta["observed"]["written"] = json!(true)),
        ],
    );
}

#[test]
fn a_capture_that_was_made_with_another_flag() {
    let finding = earns(
        "claims-backed/no-capture",
        &[
            Claims("readOnlyExecution"),
            ALL_EVIDENCE,
            Builds(|seen, run| {
                if seen.request.read_only {
                    add_args(run, &["--plan"]);
                }
            }),
        ],
    );
    assert!(finding.actual.unwrap().contains("--plan"));
}

#[test]
fn stale_captures_are_reported_once() {
    earns("captures/stale", &[Claims("readOnlyExecution"), ALL_EVIDENCE, Builds(|_, run| add_args(run, &["--quiet"]))]);
}

#[test]
fn a_limit_claim_without_a_limit() {
    earns("claims-backed/no-capture", &[Records(|all| all.remove("limit"))]);
}

#[test]
fn thread_tools_that_could_be_recorded_but_were_not() {
    earns("claims-backed/no-capture", &[Folder(|provider| provider.is_recordable = true)]);
}

#[test]
fn concurrent_calls_that_share_a_session() {
    earns(
        "claims-backed/no-capture",
        &[
            Claims("concurrentCallsSameWorkspace"),
            ALL_EVIDENCE,
            Records(|all| all.get("concurrent-2").stdout = all.get("concurrent-1").stdout.clone()),
        ],
    );
}

#[test]
fn a_login_that_is_always_there() {
    earns(
        "claims-backed/wrong-value",
        &[Claims("authStatus"), ALL_EVIDENCE, Answers(Method::AuthStatus, |status| status["loggedIn"] = json!(true))],
    );
}

#[test]
fn a_compaction_that_only_echoes_the_request() {
    earns(
        "claims-backed/wrong-value",
        &[
            Claims("structuralCompaction"),
            ALL_EVIDENCE,
            Returns(|seen, turn| turn["compacted"] = json!(seen.request.compact)),
        ],
    );
}

#[test]
fn a_cost_that_is_never_returned() {
    earns("claims-backed/not-reported", &[Returns(|_, turn| turn["costUsd"] = Value::Null)]);
}

#[test]
fn token_counts_do_not_back_a_cost_under_another_name() {
    earns("claims-backed/not-reported", &[FOREIGN, RENAMED, Returns(|_, turn| turn["spend"] = Value::Null)]);
}

#[test]
fn a_model_that_is_not_the_one_that_answered() {
    compares(
        &earns("claims-backed/wrong-value", &[Returns(|_, turn| turn["model"] = json!("acme"))]),
        r#"model: "acme-large-2""#,
        r#"model: "acme""#,
    );
}

#[test]
fn a_constant_that_agrees_with_every_capture() {
    earns("claims-backed/constant", &[Returns(|_, turn| turn["usage"]["outputTokens"] = json!(5))]);
    earns("claims-backed/constant", &[Returns(|_, turn| turn["model"] = json!("acme-large-2"))]);
}

#[test]
fn constant_counts_where_nothing_is_expected() {
    earns("claims-backed/constant", &[NOTHING_EXPECTED, Returns(|_, turn| turn["usage"]["inputTokens"] = json!(100))]);
    earns("claims-backed/constant", &[NOTHING_EXPECTED, Returns(|_, turn| turn["inferences"] = json!(1))]);
}

#[test]
fn an_option_that_is_dropped_on_resume() {
    earns(
        "claims-backed/option-ignored",
        &[
            Claims("readOnlyExecution"),
            ALL_EVIDENCE,
            Hears(|call| call.request.read_only &= call.request.session_id.is_none()),
        ],
    );
}

#[test]
fn a_budget_of_the_providers_own() {
    earns(
        "claims-backed/option-ignored",
        &[
            Claims("perCallBudget"),
            ALL_EVIDENCE,
            Hears(|call| call.request.budget_usd = call.request.budget_usd.and(Some(0.01))),
        ],
    );
}

#[test]
fn a_structural_limit_that_reads_words() {
    earns(
        "claims-backed/not-structural",
        &[Returns(|seen, turn| {
            if !seen.stdout.contains("used up") {
                turn["rateLimit"] = Value::Null;
            }
        })],
    );
}

#[test]
fn a_verdict_from_the_exit_code() {
    earns("claims-backed/no-verdict", &[Returns(|seen, turn| turn["ok"] = json!(seen.exit_code == Some(0)))]);
}

#[test]
fn events_only_after_the_exit() {
    earns("claims-backed/not-live", &[NeverListens]);
}

#[test]
fn a_misspelt_claim() {
    assert!(
        earns("claims-backed/unknown-claim", &[Claims("tokenReportng")])
            .message
            .ends_with("did you mean `tokenReporting`?")
    );
}

#[test]
fn a_crash_on_a_claimed_option() {
    earns(
        "claims-backed/crashed",
        &[Claims("sessionFork"), ALL_EVIDENCE, Crashes(Threw, |seen| seen.request.fork && seen.host.pin.is_some())],
    );
}

#[test]
fn near_miss_values_under_other_names() {
    passes(&[FOREIGN, RENAMED]);
}

#[test]
fn near_miss_a_cost_that_is_derived_and_a_total_only_when_resumed() {
    passes(&[Returns(|seen, turn| {
        turn["costUsd"] = json!(turn["usage"]["outputTokens"].as_f64().map(|tokens| tokens * 1e-5));
        turn["usage"]["cumulative"] = json!(seen.request.session_id.is_some());
    })]);
}

#[test]
fn the_pin_outweighs_the_model_that_answered() {
    let pinned = Returns(|seen, turn| {
        if let Some(model) = seen.host.pin.as_ref().and_then(|pin| pin.model.as_ref()) {
            turn["model"] = json!(model);
        }
    });
    assert_eq!(earns("claims-backed/constant", &[pinned]).variation.unwrap(), "another model is pinned");
}

#[test]
fn read_only_that_gives_way_to_something_else() {
    for hears in [
        Hears(|call| call.request.read_only &= call.host.mcp.is_none()),
        Hears(|call| call.request.read_only &= call.host.platform != "win32"),
        Hears(|call| call.request.read_only &= call.request.writable_roots.is_empty()),
    ] {
        let claims = [Claims("readOnlyExecution"), Claims("sandboxWritableRoots"), ALL_EVIDENCE];
        earns("claims-backed/option-ignored", &[&claims[..], &[hears]].concat());
    }
}

#[test]
fn near_miss_writable_roots_that_give_way_to_read_only() {
    let hears = Hears(|call| call.request.writable_roots.retain(|_| !call.request.read_only));
    passes(&[Claims("readOnlyExecution"), Claims("sandboxWritableRoots"), ALL_EVIDENCE, hears]);
}

#[test]
fn a_missing_cli_that_counts_as_logged_in() {
    let hopeful = Answers(Method::AuthStatus, |status| {
        *status = json!({"known": true, "loggedIn": status["loggedIn"] != false});
    });
    earns("claims-backed/wrong-value", &[Claims("authStatus"), ALL_EVIDENCE, hopeful]);
}

#[test]
fn a_cost_in_cents_or_from_another_field() {
    let in_cents = Returns(|_, turn| turn["costUsd"] = json!(turn["costUsd"].as_f64().map(|usd| usd * 100.0)));
    compares(&earns("claims-backed/wrong-value", &[in_cents]), "costUsd: 32", "costUsd: 725.0");
    let timed = Records(|all| all.get("hello").replace(r#""status""#, r#""duration":900,"status""#));
    let duration = Returns(|seen, turn| turn["costUsd"] = seen.event("end")["duration"].take());
    compares(&earns("claims-backed/wrong-value", &[timed, duration]), "costUsd: 0.25", "costUsd: 900");
}

#[test]
fn the_cost_of_the_last_step_alone() {
    const PRICED_STEPS: Fault = Records(|all| {
        all.get("tool-notice").replace(r#""type":"step""#, r#""cost":0.125,"type":"step""#);
        all.get("tool-notice").meta["expect"]["usage"]["outputTokens"] = json!(10);
    });
    const LAST_STEP: Fault = Returns(|seen, turn| {
        if let Some(cost) = seen.event("step").get("cost") {
            turn["costUsd"] = cost.clone();
            turn["usage"]["outputTokens"] = json!(of_steps(seen, "output"));
        }
    });
    fn of_steps(seen: &Seen, key: &str) -> f64 {
        seen.events().iter().filter(|event| event["type"] == "step").filter_map(|step| step[key].as_f64()).sum()
    }
    stands_at(&earns("claims-backed/wrong-value", &[PRICED_STEPS, LAST_STEP]), "captures/tool-notice.stdout.jsonl", 4);
    let summed = Returns(|seen, turn| {
        if seen.event("step")["cost"].is_number() {
            turn["costUsd"] = json!(of_steps(seen, "cost"));
        }
    });
    passes(&[PRICED_STEPS, LAST_STEP, summed]);
}

#[test]
fn a_sessions_cost_that_is_called_the_calls() {
    const TOTALLED: Fault = Records(|all| {
        let usage = all.get("hello").meta["expect"]["usage"].clone();
        let resume = all.get("resume");
        resume.replace("0.25", "0.5");
        resume.meta["expect"]["sessionUsage"] = std::mem::replace(&mut resume.meta["expect"]["usage"], usage);
    });
    let finding =
        earns("claims-backed/wrong-value", &[TOTALLED, Returns(|_, turn| turn["costCumulative"] = json!(false))]);
    compares(&finding, "costCumulative: true", "costCumulative: false");
    passes(&[TOTALLED, Returns(|_, turn| turn["costCumulative"] = json!(true))]);
}

#[test]
fn a_quota_in_percent_reversed_or_with_a_reset_in_1970() {
    fn change(turn: &mut Value, key: &str, new: fn(f64) -> Value) {
        if let Some(used) = turn["quota"]["usedFraction"].as_f64() {
            turn["quota"][key] = new(used);
        }
    }
    for (fault, words) in [
        (Returns(|_, turn| change(turn, "usedFraction", |used| json!(used * 100.0))), "`quota.usedFraction` is wrong"),
        (Returns(|_, turn| change(turn, "usedFraction", |used| json!(1.0 - used))), "rises when less is used"),
        (Returns(|_, turn| change(turn, "resetsAt", |_| json!("1970-01-21T19:30:36Z"))), "`quota.resetsAt` is wrong"),
    ] {
        assert!(earns("claims-backed/wrong-value", &[fault]).message.contains(words));
    }
}

#[test]
fn near_miss_costs_that_are_rounded_to_cents() {
    fn in_cents(dollars: Option<f64>) -> Value {
        json!(dollars.map(|dollars| (dollars * 100.0).round() / 100.0))
    }
    let small_totals = Records(|all| {
        let usage = all.get("hello").meta["expect"]["usage"].clone();
        all.get("hello").replace("0.25", "0.007");
        let resume = all.get("resume");
        resume.replace("0.25", "0.014");
        resume.meta["expect"]["sessionUsage"] = std::mem::replace(&mut resume.meta["expect"]["usage"], usage);
    });
    let total = Returns(|_, turn| {
        (turn["costUsd"], turn["costCumulative"]) = (in_cents(turn["costUsd"].as_f64()), json!(true))
    });
    passes(&[small_totals, total]);
    passes(&[Returns(|_, turn| {
        turn["costUsd"] = in_cents(turn["usage"]["outputTokens"].as_f64().map(|tokens| tokens * 1e-5));
    })]);
}

#[test]
fn a_total_where_the_capture_states_only_the_calls_counts() {
    let per_call = Records(|all| all.get("resume").meta["expect"]["usage"]["cumulative"] = json!(false));
    compares(&earns("claims-backed/wrong-value", &[per_call]), "usage.cumulative: false", "usage.cumulative: true");
    passes(&[
        per_call,
        Records(|all| all.get("resume").replace(r#""input":200,"output":5"#, r#""input":300,"output":10"#)),
    ]);
}

#[test]
fn the_cached_count_is_not_taken_for_a_misnamed_input_count() {
    let misnamed = Returns(|_, turn| {
        if turn["usage"].is_object() {
            turn["usage"]["inputTokens"].take();
        }
    });
    earns("claims-backed/not-reported", &[FOREIGN, misnamed]);
}

#[test]
fn near_miss_a_model_behind_its_vendors_name() {
    passes(&[Records(|all| {
        for recording in all.0.values_mut() {
            recording.stdout = recording.stdout.replace("acme-large-2", "vendor/acme-large-2");
        }
    })]);
}

#[test]
fn events_that_come_twice_as_they_are_or_in_a_shape_of_the_providers() {
    earns("claims-backed/events", &[Emits(|event| vec![event.clone(), event])]);
    earns(
        "claims-backed/events",
        &[Emits(|event| vec![json!({"raw": event}); 1 + usize::from(event["type"] == "end")])],
    );
    earns("claims-backed/events", &[Emits(|event| vec![json!({"kind": event["type"]}); 2])]);
}

#[test]
fn near_miss_several_events_for_a_line_and_one_event_for_many() {
    passes(&[Emits(|event| vec![json!({"kind": "progress"}), json!({"kind": event["type"], "text": event["text"]})])]);
    passes(&[Emits(|_| vec![json!({"kind": "progress"})])]);
}
