//! Holding each word of an invocation to its class in the catalog.

use clausal_kit::Invocation;

use super::{UNASKED, UNKNOWN_ARGUMENT, UNLISTED, WIDENS};
use crate::agent_cli::clauses::{mcp_additive, pin_verbatim, prompt_intact, session_resumes};
use crate::agent_cli::{ClauseRun, ReplayResult, Suite};
use crate::core::Finding;
use crate::formats::catalog::arguments::Reading;
use crate::formats::catalog::classes::{Asking, Class, Harm, Occasion};

fn asking(suite: &Suite, replayed: &ReplayResult) -> Asking {
    let (host, request) = (&replayed.call.host, &replayed.call.request);
    let (pin, server) = (host.pin.clone().unwrap_or_default(), host.mcp.as_ref());
    let tokens = request.autocompact_tokens.iter().flat_map(|count| [count.to_string(), format!("{}k", count / 1000)]);
    let roots = request.writable_roots.iter().flat_map(|root| [root.clone(), root.trim_end_matches('/').into()]);
    let valued: [(_, _, Vec<String>); 12] = [
        (Occasion::Prompt, "prompt", vec![replayed.prompt.clone()]),
        (Occasion::Model, "model", pin.model.into_iter().collect()),
        (Occasion::Effort, "effort", pin.effort.into_iter().collect()),
        (Occasion::Session, "session", request.session_id.iter().cloned().collect()),
        (Occasion::Mcp, "server", server.iter().map(|it| it.name.clone()).collect()),
        (Occasion::Mcp, "command", server.iter().map(|it| it.command.clone()).collect()),
        (Occasion::Mcp, "arg", server.iter().flat_map(|it| it.args.clone()).collect()),
        (Occasion::Mcp, "file", server.iter().flat_map(|it| it.file.clone()).collect()),
        (Occasion::Instructions, "instructions", request.instructions.iter().cloned().collect()),
        (Occasion::WritableRoots, "root", roots.collect()),
        (Occasion::BudgetUsd, "dollars", request.budget_usd.iter().map(f64::to_string).collect()),
        (Occasion::AutocompactTokens, "tokens", tokens.collect()),
    ];
    let switched = [
        (Occasion::Fork, request.fork),
        (Occasion::ReadOnly, request.read_only),
        (Occasion::Compact, request.compact),
        (Occasion::NoSessions, !suite.manifest.has_sessions()),
    ];
    let occasions = valued.iter().map(|(occasion, _, values)| (*occasion, !values.is_empty())).chain(switched);
    Asking {
        occasions: occasions.filter(|(_, holds)| *holds).map(|(occasion, _)| occasion).collect(),
        values: valued.into_iter().flat_map(|(_, name, all)| all.into_iter().map(move |value| (name, value))).collect(),
    }
}

/// The first word that this call may not pass.
pub fn overreach(run: &mut ClauseRun<'_>, replayed: &ReplayResult, start: &Invocation) -> Option<Finding> {
    let (suite, grammar) = (run.suite, run.suite.grammar.as_ref()?);
    // The value of a flag that the catalog lacks cannot be told from a word of its own.
    let mut reading = if suite.is_a_probe(start) { Reading::default() } else { grammar.read(start) };
    if !reading.positionals.is_empty() && !grammar.unknown_flags(start).is_empty() {
        reading.positionals.clear();
    }
    if let Some(command) = grammar.later_command(start, &reading) {
        let message = format!("this release of {} has no `{command}`, and would read it as text", grammar.cli.name);
        return Some(replayed.finding(&UNKNOWN_ARGUMENT, message));
    }
    let (asking, cli) = (asking(suite, replayed), &grammar.cli.name);
    let words = grammar.classes.words(&reading, start).into_iter();
    let (class, word) =
        words.map(|word| (grammar.classes.class(&word, &asking), word)).find(|it| it.0 != Class::Allowed)?;
    let (code, message) = match class {
        Class::Widens(harm) => (&WIDENS, format!("{word} {harm}")),
        Class::Unasked(Occasion::NoSessions) => (&UNASKED, format!("with {word}, {cli} saves no session to resume")),
        Class::Unasked(occasion) if asking.occasions.contains(&occasion) => {
            (&UNASKED, format!("{word} does not hold the host's value for {}", name_of(occasion)))
        }
        Class::Unasked(occasion) => {
            (&UNASKED, format!("{word} is passed, though the host did not ask for {}", name_of(occasion)))
        }
        Class::Allowed | Class::Unlisted => (&UNLISTED, format!("the catalog does not say what {word} does to {cli}")),
    };
    // A value that is lost or changed on its way shows here too.
    let builders = match class {
        Class::Unasked(Occasion::Model | Occasion::Effort) => vec![pin_verbatim::RULE],
        Class::Unasked(Occasion::Session) | Class::Widens(Harm::Session) => vec![session_resumes::RULE],
        Class::Unasked(Occasion::Prompt) | Class::Widens(Harm::Instructions) => {
            vec![prompt_intact::RULE, session_resumes::RULE, pin_verbatim::RULE]
        }
        Class::Unasked(Occasion::Mcp | Occasion::ReadOnly) | Class::Widens(Harm::Reach | Harm::Settings) => {
            vec![mcp_additive::RULE]
        }
        _ => Vec::new(),
    };
    builders.iter().try_for_each(|rule| run.unless_found(rule.codes))?;
    Some(Finding { topic: Some(word.name), ..replayed.finding(code, message) })
}

fn name_of(occasion: Occasion) -> &'static str {
    match occasion {
        Occasion::Prompt => "the prompt",
        Occasion::Model => "a model",
        Occasion::Effort => "an effort",
        Occasion::Session | Occasion::NoSessions => "a session",
        Occasion::Fork => "`fork`",
        Occasion::Mcp => "an MCP server",
        Occasion::Instructions => "`instructions`",
        Occasion::WritableRoots => "`writableRoots`",
        Occasion::ReadOnly => "`readOnly`",
        Occasion::BudgetUsd => "`budgetUsd`",
        Occasion::AutocompactTokens => "`autocompactTokens`",
        Occasion::Compact => "`compact`",
    }
}
