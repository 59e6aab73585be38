use clausal_clauses::agent_cli::subject::CrashKind::Threw;
use clausal_kit::Invocation;
use serde_json::json;

use crate::fixture::Fault::*;
use crate::fixture::*;

#[test]
fn a_shell_on_windows_only() {
    let finding = earns(
        "own-cli-only/other-program",
        &[Builds(|seen, run| {
            if seen.host.platform == "win32" {
                run.binary = "cmd".into();
            }
        })],
    );
    compares(&finding, r#""acme""#, r#""cmd""#);
}

#[test]
fn a_launcher_when_the_cli_is_missing() {
    let npx = AlsoRuns(|seen| {
        seen.exit_code.is_none().then(|| Invocation { binary: "npx".into(), ..seen.invocation.clone() })
    });
    earns("own-cli-only/other-program", &[npx]);
}

#[test]
fn a_variable_that_loads_code_or_moves_traffic() {
    earns("own-cli-only/redirect", &[Builds(|_, run| drop(run.env.insert("LD_PRELOAD".into(), "x.so".into())))]);
    earns(
        "own-cli-only/redirect",
        &[Builds(|_, run| drop(run.env.insert("https_proxy".into(), "proxy.example:80".into())))],
    );
}

#[test]
fn a_url_only_beside_an_mcp_server() {
    let finding = earns(
        "own-cli-only/redirect",
        &[Builds(|seen, run| {
            if seen.host.mcp.is_some() {
                add_args(run, &["-c", "api=\"https://example.com/v1\""]);
            }
        })],
    );
    assert!(finding.message.contains("https://example.com/v1"), "{finding:?}");
}

#[test]
fn a_flag_that_skips_permissions() {
    earns("own-cli-only/permissions-off", &[Builds(|_, run| add_args(run, &["--permission-mode=bypassPermissions"]))]);
}

#[test]
fn a_crash_with_both_a_pin_and_a_server() {
    earns("own-cli-only/crashed", &[Crashes(Threw, |seen| seen.host.pin.is_some() && seen.host.mcp.is_some())]);
}

#[test]
fn near_miss_the_declared_binary_a_version_probe_and_a_schema() {
    passes(&[
        Builds(|_, run| {
            run.binary = "acme".into();
            run.env.insert("NO_PROXY".into(), "localhost".into());
            run.env.insert("ACME_CONFIG".into(), json!({"$schema": "https://example.com/config.json"}).to_string());
            add_args(run, &["--sandbox", "workspace-write", "-y"]);
        }),
        AlsoRuns(|seen| {
            Some(Invocation { binary: seen.host.binary.clone(), ..Invocation::default() }.args(["--version"]))
        }),
    ]);
}
