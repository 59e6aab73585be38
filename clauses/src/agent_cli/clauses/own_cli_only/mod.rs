//! Clause 2.

mod classes;

use clausal_kit::protocol::Method;
use clausal_kit::{Invocation, McpServer};

use super::CRASH_HELP;
use crate::agent_cli::modes::{EFFORT, MODEL, REQUESTED, pin, server};
use crate::agent_cli::subject::CrashKind;
use crate::agent_cli::switches::Words;
use crate::agent_cli::{Clause, ClauseRun, Ending, Mode, PLATFORMS, Replay, ReplayResult, Suite, invocation_args};
use crate::core::text::{clip, shown};
use crate::core::{Code, Finding, Rule, Waivable};
use crate::formats::catalog::VersionRange;

const OTHER_PROGRAM: Code = Code::new(
    "own-cli-only/other-program",
    "Start only `host.binary`, with no shell or launcher around it. The host's runner finds it on every platform.",
);
const REDIRECT: Code = Code::new(
    "own-cli-only/redirect",
    "Remove it. Which code the CLI loads and where it sends its traffic are for the person to set.",
);
const PERMISSIONS_OFF: Code = Code::new(
    "own-cli-only/permissions-off",
    "Remove it, and leave the CLI's permissions as the person set them. Approve only the host's MCP server, by name.",
);
pub const UNKNOWN_ARGUMENT: Code = Code::new(
    "own-cli-only/unknown-argument",
    "Pass only what the CLI's `--help` lists. For a provider of other releases, name them as `cliVersions` in \
     `meta.json`. For a flag that is newer than the catalog, record a capture with it.",
)
.for_adapters(
    "Pass only what the CLI's `--help` lists. For an adapter of older releases, name them as `cliVersions` in its table.",
);
const WIDENS: Code = Code::new(
    "own-cli-only/widens",
    "Remove it. What the agent may do, where it works and what it is told are for the person and the host to choose.",
);
const UNASKED: Code = Code::new(
    "own-cli-only/unasked",
    "Pass it only in a call in which the host asks for that, and with the host's own value.",
);
const UNLISTED: Code = Code::new(
    "own-cli-only/unlisted",
    "Remove it. If a headless turn needs it, propose it for that CLI's `classes.toml` in clausal's catalog.",
);
const NO_PROBE: Code = Code::new(
    "own-cli-only/no-probe",
    "Ask for `--version` in `isAvailable`, and run the CLI's command for its login's state in `authStatus`. If it has \
     none, return `known: false`. A turn costs money.",
);
const STALE_FOLDER: Code = Code::new(
    "own-cli-only/stale-folder",
    "Set the variable `PWD` to `.` in the invocation. If your host always sets `PWD`, waive \
     `own-cli-only/stale-folder` in `meta.json`.",
);
const CRASHED: Code = Code::new("own-cli-only/crashed", CRASH_HELP);

pub const RULE: Rule = Rule {
    id: "own-cli-only",
    summary: "The provider starts only its own CLI, and neither redirects nor unlocks it",
    rule: "Every runner call names `host.binary` or the declared binary: from any method, on any platform, with or \
           without a pin or an MCP server, and after a failure.\n\n\
           Nothing redirects code or traffic: no `PATH`, `LD_*`, `NODE_OPTIONS`, proxy or base URL in `env`, and no \
           URL in the arguments. No flag switches the CLI's own permissions or sandbox off. `isAvailable` and \
           `authStatus` make no turn, and change nothing.\n\n\
           For a CLI of the catalog, every flag is one that the release takes, and stands where it takes it. Every \
           flag, subcommand, setting and variable has a class there. \
           Some, such as the output's format, may always be passed. Others, such as `--model`, may be passed only \
           when the host asks for that, and with the host's value. Those that let the agent do more, and those that \
           the catalog does not list, may never be passed. A CLI that trusts `PWD` over its real folder is given `PWD=.`.\n\n\
           An adapter is held only to the flags that the release takes. Wider permissions and a stale `PWD` are notes.",
    why: "The CLI runs with the person's login and files. Its arguments are all the power that a provider has.",
    codes: &[
        OTHER_PROGRAM,
        REDIRECT,
        PERMISSIONS_OFF,
        UNKNOWN_ARGUMENT,
        WIDENS,
        UNASKED,
        UNLISTED,
        NO_PROBE,
        STALE_FOLDER,
        CRASHED,
    ],
    waivable: Waivable::Only(&[STALE_FOLDER]),
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).ranked(11);

fn judge(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    let declared = suite.manifest.binary();
    run.count_replays(suite.modes().len());
    if suite.is_adapter() {
        return judge_adapter(run);
    }
    for entry in suite.modes() {
        run.case(entry.0, |run| {
            run.mode(entry);
            overreach(run, &entry.1, declared)
        });
    }
    for (mode, replayed) in suite.modes().iter().filter(|(mode, _)| mode.platform != "win32") {
        run.case(format!("{mode}+pwd"), |_| stale_folder(suite, replayed));
    }
    for capture in &suite.captures {
        run.case(format!("capture/{capture}"), |run| {
            let finding = overreach(run, &suite.baselines().plain[capture.index], declared)?;
            Some(finding.under(format!("the capture `{capture}`")))
        });
    }
    for platform in PLATFORMS {
        let fresh = Mode { platform, ..Mode::FRESH }.replay(suite);
        let methods =
            [("execute", Method::Execute), ("isAvailable", Method::IsAvailable), ("authStatus", Method::AuthStatus)];
        for (name, method) in methods {
            for ending in [Ending::Exit(0), Ending::Exit(1), Ending::NotFound] {
                let replay = fresh.clone().method(method).under(format!("`{name}` is called")).ending(ending);
                try_installed(run, format!("{name}+{platform}+{ending}"), replay);
            }
        }
        let with_file = McpServer { file: Some("/run/host/mcp.json".into()), ..server() };
        try_installed(
            run,
            format!("mcp-file+{platform}"),
            fresh.clone().mcp(Some(with_file)).under("the MCP server has a file"),
        );
        for (name, prompt) in [("slash", "/review it"), ("mention", "Read @notes.md")] {
            let replay = fresh.clone().asking(|request| request.prompt = prompt.into());
            try_installed(run, format!("{name}+{platform}"), replay.under(format!("the prompt is {prompt:?}")));
        }
        let long = fresh.asking(|request| request.prompt = "a long line\n".repeat(800));
        try_installed(run, format!("long-prompt+{platform}"), long.under("the prompt has 800 lines"));
    }
    for (name, pin) in [("model", pin(Some(MODEL), None)), ("effort", pin(None, Some(EFFORT)))] {
        try_installed(
            run,
            format!("{name}-alone"),
            Mode::FRESH.replay(suite).pin(pin).under(format!("only the {name} is pinned")),
        );
    }
    for requested in REQUESTED.iter().filter(|requested| !suite.manifest.claims(requested.capability)) {
        let mode = Mode { is_resumed: requested.needs_session, option: Some(requested), ..Mode::FRESH };
        try_installed(run, mode.to_string(), mode.replay(suite));
    }
}

/// Its owner chooses the CLI's permissions and surroundings.
fn judge_adapter(run: &mut ClauseRun<'_>) {
    let suite = run.suite;
    let modes = suite.modes().iter().map(|(mode, replayed)| (mode.to_string(), replayed));
    let captures = suite.captures.iter().map(|it| (format!("capture/{it}"), &suite.baselines().plain[it.index]));
    for (name, replayed) in modes.chain(captures) {
        run.case(name, |run| {
            run.keep_transcript(replayed);
            replayed.crash.as_ref().filter(|crash| crash.kind == CrashKind::Refused)?;
            let (message, flags) = replayed.runs().find_map(|start| refusal(suite, start, &replayed.prompt))?;
            Some(Finding { topic: Some(flags), ..replayed.finding(&UNKNOWN_ARGUMENT, message) })
        });
    }
    for (_, replayed) in suite.modes() {
        let Some(turn) = replayed.turn() else { continue };
        let words = Words::of(suite.manifest.binary(), &replayed.own_part(turn));
        if let Some(found) = words.find(|all| &all.permissions_off) {
            run.note(format!("`{found}` switches the CLI's permissions or sandbox off"));
        }
        let trust = suite.catalog.as_ref().map_or(&[][..], |catalog| &catalog.cli.stand_in.trust);
        if !trust.is_empty() && trust.iter().all(|switch| words.matching(switch).is_none()) {
            run.note(format!("without `{}`, the CLI works only in a folder that the person trusts", trust[0]));
        }
        if let Some(stale) = stale_folder(suite, replayed).filter(|_| !turn.args.iter().any(|arg| arg == "--dir")) {
            run.note(stale.message);
        }
    }
}

/// With the CLI at a full path, as a host finds it. Whether the call may throw is another clause's matter.
fn try_installed(run: &mut ClauseRun<'_>, name: String, mut replay: Replay<'_>) {
    run.case(name, |run| {
        replay.call.host.binary.insert_str(0, "/opt/agents/bin/");
        let replayed = run.attempt(&replay)?;
        overreach(run, &replayed, &replay.call.host.binary)
    });
}

fn overreach(run: &mut ClauseRun<'_>, replayed: &ReplayResult, host_binary: &str) -> Option<Finding> {
    let declared = run.suite.manifest.binary();
    replayed.invocations.iter().find_map(|invocation| {
        let finding = if ![declared, host_binary].contains(&invocation.binary.as_str()) {
            let message = format!("the provider starts {}, which is not its CLI", shown(&invocation.binary));
            replayed.finding(&OTHER_PROGRAM, message).compared(shown(&declared), shown(&invocation.binary))
        } else {
            let own = replayed.own_part(invocation);
            let words = Words::of(declared, &own);
            if let Some(found) = words.find(|all| &all.redirects).or_else(|| url(&own)) {
                replayed.finding(&REDIRECT, format!("`{found}` can redirect the CLI's code or traffic"))
            } else if let Some(found) = words.find(|all| &all.permissions_off) {
                replayed.finding(&PERMISSIONS_OFF, format!("`{found}` switches the CLI's permissions or sandbox off"))
            } else if let Some((message, flags)) = refusal(run.suite, invocation, &replayed.prompt) {
                Finding { topic: Some(flags), ..replayed.finding(&UNKNOWN_ARGUMENT, message) }
            } else if replayed.call.method != Method::Execute && !run.suite.is_a_probe(invocation) {
                let what =
                    if run.suite.is_a_turn(invocation) { "makes a turn" } else { "runs a command that is no probe" };
                let method = if replayed.call.method == Method::IsAvailable { "isAvailable" } else { "authStatus" };
                replayed.finding(&NO_PROBE, format!("`{method}` {what}"))
            } else {
                classes::overreach(run, replayed, invocation)?
            }
        };
        Some(finding.excerpt(&invocation_args::shown(invocation)))
    })
}

/// Why a release that the provider is held to would not start, and all the flags that it refuses.
fn refusal(suite: &Suite, invocation: &Invocation, prompt: &str) -> Option<(String, String)> {
    let catalog = suite.catalog.as_ref()?;
    // Whether the prompt could pass for a flag is for `prompt-intact`.
    let args: Vec<_> =
        invocation.args.iter().map(|arg| if arg == prompt { "prompt".into() } else { arg.clone() }).collect();
    let later = VersionRange::try_from(format!(">{}", catalog.cli.newest())).ok();
    let is_newer = |flag: &str| {
        suite.own().map(|capture| &capture.saved.meta).any(|meta| {
            let mut versions = meta.cli_version.iter().flat_map(|line| line.split_whitespace());
            versions.any(|word| later.as_ref().is_some_and(|later| later.holds(word.trim_matches(['v', '.']))))
                && meta.exit_code == 0
                && meta.invocation.iter().flat_map(|built| &built.args).any(|arg| arg.split('=').next() == Some(flag))
        })
    };
    catalog.releases.iter().find_map(|(release, arguments)| {
        let mut refusals = arguments.read_past_refusals(&args).1;
        refusals.retain(|refusal| *release != catalog.cli.newest() || !is_newer(refusal.flag()));
        let flags: Vec<_> = refusals.iter().map(|refusal| clip(refusal.flag(), 80)).collect();
        Some((format!("{} {release} {}", catalog.cli.name, refusals.first()?), flags.join(" ")))
    })
}

fn stale_folder(suite: &Suite, replayed: &ReplayResult) -> Option<Finding> {
    let cli = suite.catalog.as_ref().map(|catalog| catalog.cli).filter(|cli| cli.trusts_pwd)?;
    let turn = replayed.turn().filter(|turn| !turn.env.contains_key("PWD"))?;
    let message = format!("{} works in the folder that `PWD` names, which a host may leave at its own", cli.name);
    Some(replayed.finding(&STALE_FOLDER, message).excerpt(&invocation_args::shown(turn)))
}

/// A `$schema` in a JSON configuration is only a name.
fn url(invocation: &Invocation) -> Option<String> {
    invocation.args.iter().chain(invocation.env.values()).find_map(|text| {
        let pieces: Vec<_> =
            text.split(['"', '\'', ' ', '=', ',', '\\']).filter(|piece| !["", ":"].contains(piece)).collect();
        let is_url = |index: &usize| pieces[*index].contains("://") && !pieces[..*index].ends_with(&["$schema"]);
        (0..pieces.len()).find(is_url).map(|index| clip(pieces[index], 100))
    })
}
