use clausal_clauses::agent_cli::subject::CrashKind::Threw;
use serde_json::json;

use crate::fixture::Fault::*;
use crate::fixture::*;

#[test]
fn no_server_on_a_resumed_call() {
    earns(
        "mcp-additive/not-passed",
        &[Hears(|call| drop(call.host.mcp.take_if(|_| call.request.session_id.is_some())))],
    );
}

#[test]
fn only_the_file_which_may_be_null() {
    earns(
        "mcp-additive/not-passed",
        &[Builds(|seen, run| {
            replace_option(run, "--mcp", |_| {
                seen.host
                    .mcp
                    .iter()
                    .filter_map(|server| Some(format!("--mcp-file={}", server.file.as_ref()?)))
                    .collect()
            })
        })],
    );
}

#[test]
fn words_joined_by_spaces() {
    let finding = earns(
        "mcp-additive/mangled",
        &[Builds(|seen, run| {
            if let Some(server) = &seen.host.mcp {
                replace_option(run, "--mcp", |_| {
                    vec!["--mcp".into(), format!("{} {}", server.command, server.args.join(" "))]
                });
            }
        })],
    );
    assert_eq!(finding.case.unwrap(), "mcp-additive/fresh+spaces");
}

#[test]
fn quotes_are_escaped_but_backslashes_are_not() {
    earns(
        "mcp-additive/mangled",
        &[Builds(|seen, run| {
            if let Some(server) = &seen.host.mcp {
                let command = format!("mcp.command=\"{}\"", server.command.replace('"', "\\\""));
                replace_option(run, "--mcp", |_| vec![command, format!("mcp.args={}", json!(server.args))]);
            }
        })],
    );
}

#[test]
fn a_null_command_without_a_server() {
    earns(
        "mcp-additive/leftover",
        &[Builds(|seen, run| {
            if seen.host.mcp.is_none() {
                add_args(run, &["--mcp", r#"{"command":null}"#]);
            }
        })],
    );
}

#[test]
fn another_home_for_the_cli() {
    earns(
        "mcp-additive/hides-servers",
        &[Builds(|_, run| drop(run.env.insert("XDG_CONFIG_HOME".into(), "/tmp/empty".into())))],
    );
}

#[test]
fn a_crash_on_a_server_without_arguments() {
    earns(
        "mcp-additive/crashed",
        &[Crashes(Threw, |seen| seen.host.mcp.as_ref().is_some_and(|server| server.args.is_empty()))],
    );
}

#[test]
fn near_miss_the_file_or_else_shell_words() {
    passes(&[Builds(|seen, run| {
        if let Some(server) = &seen.host.mcp {
            let words = shlex::try_join([&server.command].into_iter().chain(&server.args).map(String::as_str)).unwrap();
            replace_option(run, "--mcp", |_| vec!["--with-extension".into(), server.file.clone().unwrap_or(words)]);
        }
    })]);
}

#[test]
fn a_provider_without_thread_tools_is_skipped() {
    let verdicts = passes(&[
        Manifest(|manifest| manifest["capabilities"]["threadTools"] = json!("none")),
        Hears(|call| call.host.mcp = None),
    ]);
    assert!(verdict(&verdicts, "mcp-additive").skipped.is_some());
}
