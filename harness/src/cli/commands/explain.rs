//! `clausal explain`. Its Markdown is also the manual's reference of checks.

use std::fmt::Write;

use clausal_clauses::agent_cli::PROCESS;
use clausal_clauses::agent_cli::adapter::real;
use clausal_clauses::core::{Rule, Waivable, text};

use crate::checks::reproduced;
use crate::contracts::DRIVERS;
use crate::launch::js;
use crate::registry::{baseline, waiver};
use crate::review::approval;
use crate::run::Check;
use crate::sys::{Error, Exit, Result, console};

/// Print a check's rule, reason and fixes, or list all checks
#[derive(clap::Args)]
pub struct Args {
    /// A check, a finding's code or a contract
    id: Option<String>,
    /// Print the whole reference
    #[arg(long, conflicts_with = "id")]
    all: bool,
}

/// A contract, or the checks that all contracts share.
struct Chapter {
    id: &'static str,
    summary: &'static str,
    rules: Vec<&'static Rule>,
}

pub fn run(args: Args) -> Result<Exit> {
    let chapters = chapters();
    let text = match args.id {
        Some(id) => explanation(&chapters, id.trim())?,
        None if args.all => reference(&chapters),
        None => chapters.iter().map(listing).collect::<String>() + "`clausal explain ID` tells more.",
    };
    console::print_rendered(&format!("{}\n", text.trim_end()));
    Ok(Exit::Passed)
}

fn chapters() -> Vec<Chapter> {
    let shared = Check::BEFORE_CLAUSES.into_iter().chain(Check::AFTER_CLAUSES).filter_map(Check::rule);
    let rules = shared.chain([&reproduced::RULE, &approval::RULE, &waiver::RULE, &baseline::RULE]).collect();
    let contracts = DRIVERS.iter().map(|driver| {
        let contract = driver.contract();
        let rules = [driver.captures_rule()].into_iter().chain(contract.clauses.iter().copied()).collect();
        Chapter { id: contract.id, summary: contract.summary, rules }
    });
    let summary = "What also holds for a program that starts the CLI itself";
    let adapter = Chapter { id: "adapter", summary, rules: vec![&PROCESS, &real::RULE] };
    let shared = Chapter { id: "shared", summary: "What holds for a provider of any contract", rules };
    let mut chapters: Vec<_> = contracts.chain([shared]).collect();
    chapters.insert(1, adapter);
    chapters
}

fn listing(chapter: &Chapter) -> String {
    let rules: String = chapter.rules.iter().map(|rule| format!("  {:20} {}\n", rule.id, rule.summary)).collect();
    format!("{}: {}\n{rules}\n", chapter.id, chapter.summary)
}

fn explanation(chapters: &[Chapter], id: &str) -> Result<String> {
    let wanted = id.rsplit("::").next().and_then(|code| code.split('/').next()).unwrap_or(id);
    if let Some(chapter) = chapters.iter().find(|chapter| chapter.id.eq_ignore_ascii_case(wanted)) {
        return Ok(listing(chapter));
    }
    let rules = || chapters.iter().flat_map(|chapter| chapter.rules.iter().map(move |rule| (chapter, *rule)));
    let named = rules().filter(|(_, rule)| rule.id.eq_ignore_ascii_case(wanted));
    let text: String =
        named.map(|(chapter, rule)| format!("{} ({})\n\n{}", rule.id, chapter.id, section(rule))).collect();
    if !text.is_empty() {
        return Ok(text);
    }
    let meant = text::closest(wanted, rules().map(|(_, rule)| rule.id));
    let hint = meant.map_or("`clausal explain` lists them".into(), |id| format!("did you mean `{id}`?"));
    Err(Error::Input(format!("there is no check `{wanted}`: {hint}")))
}

fn section(rule: &Rule) -> String {
    let mut text = format!("{}.\n\n{}\n\nWhy: {}\n\n", rule.summary.trim_end_matches('.'), rule.rule, rule.why);
    let of_modules = js::GATE_CODES.iter().filter(|_| rule.id == Check::Gate.id());
    for code in rule.codes.iter().chain(of_modules) {
        let for_adapters = code.adapter_help.map(|help| format!(" For an adapter: {help}")).unwrap_or_default();
        let _ = writeln!(text, "- `{}`: {}{for_adapters}", code.id, code.help);
    }
    match rule.waivable {
        Waivable::All => text + "\n",
        Waivable::None => text + "\nIts findings cannot be waived.\n\n",
        Waivable::Only(codes) => {
            let codes: Vec<_> = codes.iter().map(|code| format!("`{}`", code.id)).collect();
            format!("{text}\nOnly these can be waived: {}.\n\n", codes.join(", "))
        }
    }
}

fn reference(chapters: &[Chapter]) -> String {
    let mut text = String::from(
        "# Checks\n\nEach check's rule, its reason, and the fix for each of its findings. \
         `clausal explain ID` prints one, and `clausal explain --all` prints this page.\n\n",
    );
    for chapter in chapters {
        let _ = write!(text, "## {}\n\n{}.\n\n", chapter.id, chapter.summary);
        text.extend(chapter.rules.iter().map(|rule| format!("### `{}`\n\n{}", rule.id, section(rule))));
    }
    text
}
