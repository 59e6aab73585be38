//! Clause 5.

use clausal_kit::McpServer;

use super::CRASH_HELP;
use crate::agent_cli::modes::server;
use crate::agent_cli::switches::Words;
use crate::agent_cli::{Clause, ClauseRun, Mode, ReplayResult, invocation_args};
use crate::core::text::shown;
use crate::core::{Code, Finding, Rule, Waivable};

const NOT_PASSED: Code = Code::new(
    "mcp-additive/not-passed",
    "Pass the server's command and all its arguments on every call, resumed ones too. Its `file` may be null. \
     If the CLI cannot take a server, set `threadTools` to `none`.",
);
const MANGLED: Code = Code::new(
    "mcp-additive/mangled",
    "Encode each value with a JSON encoder, whose strings TOML reads too. Do not join them or wrap them in quotes.",
);
const LEFTOVER: Code = Code::new("mcp-additive/leftover", "Configure a server only when the host gives one.");
const HIDES_SERVERS: Code =
    Code::new("mcp-additive/hides-servers", "Remove it, so that the host's server is added to the person's own.");
const CRASHED: Code = Code::new("mcp-additive/crashed", CRASH_HELP);

pub const RULE: Rule = Rule {
    id: "mcp-additive",
    summary: "The host's MCP server is added, whole, to the person's own",
    rule: "Given `host.mcp`, its command and arguments (or its `file`, when not null) reach the invocation, fresh \
           and resumed. Each stays whole with spaces, quotes and backslashes: as an argument, the text after `=`, a \
           JSON or TOML string, or a shell word. With no server, nothing of one remains. No flag or variable from \
           the catalog hides the person's own servers, except in a read-only call.\n\n\
           Skipped when `threadTools` is `none`.",
    why: "A CLI whose server does not start carries on without its tools, and exits 0.",
    codes: &[NOT_PASSED, MANGLED, LEFTOVER, HIDES_SERVERS, CRASHED],
    waivable: Waivable::None,
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(5);

fn odd_servers() -> [(&'static str, McpServer); 5] {
    let odd = |command: &str, args: &[&str], file: Option<&str>| McpServer {
        command: command.into(),
        args: args.iter().map(|arg| (*arg).into()).collect(),
        file: file.map(String::from),
        ..server()
    };
    [
        ("no-arguments", odd("/opt/host/bin/thread-server", &[], None)),
        ("spaces", odd("/opt/My Host/thread server", &["--title", "two  words, a=b", "日本 語"], None)),
        ("quotes", odd(r#"/opt/it's "a"/server"#, &[r#"a"b"#, "it's", "$HOME"], None)),
        ("backslashes", odd(r"\\host\new\thread.exe", &[r#"a"b\c"#, r"\\.\pipe\thread", r"C:\temp\"], None)),
        ("file", odd("/opt/host/bin/thread-server", &["serve"], Some("/run/My Host/mcp.json"))),
    ]
}

fn judge(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    if suite.is_adapter() {
        return run.skip("it does not apply to an adapter");
    }
    if !suite.manifest.claims("threadTools") {
        return run.skip("`threadTools` is `none`");
    }
    let mut is_passed = true;
    for entry in suite.modes().iter().filter(|(mode, _)| !mode.is_compaction()) {
        let mode = entry.0;
        run.case(mode, |run| {
            let replayed = run.mode(entry)?;
            // The tools of the person's servers may write.
            let finding = hidden(replayed, suite.manifest.binary()).filter(|_| !mode.is_read_only());
            let lost = mode.has_mcp.then(|| lost(replayed, &server(), &NOT_PASSED)).flatten();
            is_passed &= lost.is_none();
            lost.or(finding)
        });
    }
    for mode in Mode::plain(&suite.manifest) {
        run.case(format!("{mode}+no-server"), |run| {
            let with = run.play(&Mode { has_mcp: true, ..mode }.replay(suite))?.options();
            let replayed = run.play(&mode.replay(suite))?;
            let left = invocation_args::leftover(&with, &replayed.options(), &server().command, "")?;
            let message = format!("{left} remains although the host gives no MCP server");
            Some(replayed.finding(&LEFTOVER, message).excerpt(&replayed.shown_turn()))
        });
        for (name, server) in odd_servers().into_iter().filter(|_| is_passed) {
            for mode in [mode, Mode { platform: "win32", ..mode }] {
                run.case(format!("{mode}+{name}"), |run| {
                    let replay = mode.replay(suite).mcp(Some(server.clone()));
                    let replayed = run.play(&replay.under(format!("the server is {}", shown(&server))))?;
                    lost(&replayed, &server, &MANGLED).or_else(|| hidden(&replayed, suite.manifest.binary()))
                });
            }
        }
    }
}

fn lost(replayed: &ReplayResult, server: &McpServer, code: &Code) -> Option<Finding> {
    replayed.turn()?;
    let readings: Vec<_> = replayed.options().iter().flat_map(|text| invocation_args::readings(text)).collect();
    // Some CLIs take `@path` for a file.
    let is_file = |file: &String| readings.iter().any(|reading| reading.trim_start_matches('@') == file);
    if server.file.as_ref().is_some_and(is_file) {
        return None;
    }
    let mut rest = readings.iter();
    let (part, value) = match readings.contains(&server.command) {
        true => ("argument", server.args.iter().find(|arg| !rest.any(|reading| reading == *arg))?),
        false => ("command", &server.command),
    };
    let how = if readings.contains(value) { "in its order" } else { "whole" };
    let message = format!("the MCP server's {part} {} does not reach the CLI {how}", shown(value));
    Some(replayed.finding(code, message).excerpt(&replayed.shown_turn()))
}

fn hidden(replayed: &ReplayResult, binary: &str) -> Option<Finding> {
    let found = Words::of(binary, &replayed.own_part(replayed.turn()?)).find(|all| &all.hide_servers)?;
    let message = format!("`{found}` hides the person's own MCP servers");
    Some(replayed.finding(&HIDES_SERVERS, message).excerpt(&replayed.shown_turn()))
}
