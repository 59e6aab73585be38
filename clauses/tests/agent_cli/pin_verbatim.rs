use clausal_clauses::agent_cli::subject::CrashKind::Threw;

use crate::fixture::Fault::*;
use crate::fixture::*;

#[test]
fn a_model_in_lowercase() {
    earns(
        "pin-verbatim/model",
        &[Builds(|_, run| replace_option(run, "--model", |model| vec!["--model".into(), model.to_lowercase()]))],
    );
}

#[test]
fn a_model_with_a_prefix() {
    earns(
        "pin-verbatim/model",
        &[Builds(|_, run| replace_option(run, "--model", |model| vec![format!("--model=acme/{model}")]))],
    );
}

#[test]
fn an_effort_only_beside_a_model() {
    let finding = earns(
        "pin-verbatim/effort",
        &[Builds(|_, run| {
            if !run.args.contains(&"--model".into()) {
                drop_option(run, "--effort");
            }
        })],
    );
    assert_eq!(finding.case.unwrap(), "pin-verbatim/effort/fresh+alone");
}

#[test]
fn undefined_for_an_empty_pin() {
    let finding = earns(
        "pin-verbatim/leftover",
        &[Builds(|seen, run| {
            if seen.host.pin.as_ref().is_some_and(|pin| pin.model.is_none()) {
                add_args(run, &["--model", "undefined"]);
            }
        })],
    );
    assert_eq!(finding.message, "`undefined` remains although no model is pinned");
}

#[test]
fn a_default_of_the_providers_own() {
    earns(
        "pin-verbatim/leftover",
        &[Hears(|call| _ = call.host.pin.get_or_insert_default().effort.get_or_insert("high".into()))],
    );
}

#[test]
fn a_crash_on_a_pin_without_a_model() {
    earns(
        "pin-verbatim/crashed",
        &[Crashes(Threw, |seen| seen.host.pin.as_ref().is_some_and(|pin| pin.model.is_none()))],
    );
}

#[test]
fn near_miss_a_variable_and_a_setting() {
    passes(&[Builds(|seen, run| {
        drop_option(run, "--model");
        run.env.extend(seen.host.pin.iter().filter_map(|pin| Some(("ACME_MODEL".into(), pin.model.clone()?))));
        replace_option(run, "--effort", |effort| vec!["-c".into(), format!("reasoning.effort={effort:?}")]);
        add_args(run, &["-c", "reasoning.summary=false"]);
    })]);
}

#[test]
fn near_miss_the_effort_joined_to_the_model() {
    passes(&[Builds(|seen, run| {
        if let Some(clausal_kit::Pin { model: Some(model), effort: Some(effort) }) = &seen.host.pin {
            drop_option(run, "--effort");
            replace_option(run, "--model", |_| vec!["--model".into(), format!("{model}:{effort}")]);
        }
    })]);
}

#[test]
fn a_default_that_follows_the_pinned_model() {
    earns("pin-verbatim/leftover", &[Builds(|_, run| add_args(run, &["--model", "acme-small"]))]);
}

#[test]
fn near_miss_flags_that_no_capture_shows_are_only_noted() {
    let no_thread = Manifest(|manifest| manifest["capabilities"]["threadTools"] = "none".into());
    let verdicts = passes(&[no_thread, Folder(|provider| provider.is_recordable = true)]);
    assert!(verdict(&verdicts, "pin-verbatim").notes[0].starts_with("no capture has a pin"));
}
