//! What the CLI would make of its arguments: a probe, a refusal or a turn.

use std::path::Path;

use clausal_clauses::core::text;
use clausal_clauses::formats::catalog::Cli;
use clausal_clauses::formats::catalog::arguments::{Arguments, Reading, Refusal};
use clausal_clauses::formats::catalog::probes::{Probe, UNKNOWN_FLAG};

use super::messages::{Purpose, Start};
use crate::sys::RealPath;

pub fn of(cli: &Cli, release: &str, probes: &[Probe], arguments: &Arguments, start: &Start) -> (Purpose, Reading) {
    let reading = arguments.read(&start.args);
    let purpose = match (probes.iter().find(|probe| start.args.starts_with(&probe.args)), &reading) {
        (Some(own), _) => Purpose::Probe(filled_in(own, cli, release, start)),
        (None, Ok(reading)) => match arguments.dashed_prompt(&start.args, reading, &cli.stand_in.prompt) {
            Some(refusal) => refused(cli, release, &refusal),
            None => of_reading(cli, release, arguments, start, reading),
        },
        (None, Err(refusal)) => refused(cli, release, refusal),
    };
    (purpose, reading.unwrap_or_default())
}

/// A probe that is only named gets the catalog's answer, if there is one.
fn filled_in(own: &Probe, cli: &Cli, release: &str, start: &Start) -> Probe {
    let is_only_named = *own == Probe { args: own.args.clone(), ..Probe::default() };
    let recorded = || cli.probes(release).answers.into_iter().find(|probe| probe.args == start.args);
    is_only_named.then(recorded).flatten().unwrap_or_else(|| own.clone())
}

fn refused(cli: &Cli, release: &str, refusal: &Refusal) -> Purpose {
    let why = format!("{} {release} {refusal}", cli.name);
    let recorded = cli.probes(release).unknown_flag.unwrap_or(Probe { exit_code: 1, ..Probe::default() });
    let answer = match refusal {
        Refusal::Unknown { flag, .. } | Refusal::Misplaced { flag, .. } if !recorded.stderr.is_empty() => {
            let [stdout, stderr] = [&recorded.stdout, &recorded.stderr].map(|text| {
                text.replace(UNKNOWN_FLAG, flag).replace(UNKNOWN_FLAG.trim_matches('-'), flag.trim_matches('-'))
            });
            Probe { stdout, stderr, ..recorded }
        }
        _ => Probe { stdout: String::new(), stderr: format!("clausal's stand-in: {why}\n"), ..recorded },
    };
    Purpose::Refused { why, is_of_the_folder: false, answer }
}

fn of_reading(cli: &Cli, release: &str, arguments: &Arguments, start: &Start, reading: &Reading) -> Purpose {
    let facts = &cli.stand_in;
    let first_word = |reading: &Reading| reading.command.split(' ').next().unwrap_or_default().to_owned();
    let mut modes = cli.modes.iter().filter_map(|mode| Some((mode, arguments.read(&mode.args).ok()?)));
    let is_a_turn = modes.any(|(mode, own)| match mode.protocol {
        Some(_) => own.command == reading.command,
        None => first_word(&own) == first_word(reading),
    });
    let probing_flags = facts.probes.iter().filter_map(|args| args.first()).map(String::as_str);
    let asked = ["--help", "--version"].into_iter().chain(probing_flags).find(|flag| reading.has(flag));
    if asked.is_some() || !is_a_turn {
        let command = reading.command.split_whitespace().filter(|_| asked != Some("--version"));
        let usual: Vec<_> = command.chain(asked).collect();
        let mut answers = cli.probes(release).answers.into_iter();
        let answer = answers.find(|probe| probe.args == start.args || (asked.is_some() && probe.args == usual));
        return answer.map_or_else(|| unrecorded(cli, start), Purpose::Probe);
    }
    if let Some(protocol) = arguments.mode(reading, &cli.modes).and_then(|mode| mode.protocol) {
        return Purpose::Turn { protocol: Some(protocol) };
    }
    let takes_stdin = cli.call.get("prompt").is_some_and(|prompt| prompt.stdin.is_some());
    if !takes_stdin && !has_prompt(cli, reading) {
        return unrecorded(cli, start);
    }
    let folder = start.cwd.join(facts.folder.as_ref().and_then(|flag| reading.value(flag)).unwrap_or("."));
    let needs_git = !facts.outside_git.is_empty() && !facts.outside_git.iter().any(|flag| reading.has(flag));
    match (needs_git && !is_in_git(&folder)).then(|| cli.probes(release).outside_git).flatten() {
        Some(answer) => Purpose::Refused { why: answer.stderr.trim().into(), is_of_the_folder: true, answer },
        None => Purpose::Turn { protocol: None },
    }
}

fn unrecorded(cli: &Cli, start: &Start) -> Purpose {
    let words = [&cli.name].into_iter().chain(&start.args).map(String::as_str);
    Purpose::Unrecorded(text::clip(&words.collect::<Vec<_>>().join(" "), 200))
}

fn is_in_git(folder: &Path) -> bool {
    folder.real_path().is_ok_and(|folder| folder.ancestors().any(|above| above.join(".git").exists()))
}

/// Whether an argument holds one. A lone dash says that stdin does.
pub fn has_prompt(cli: &Cli, reading: &Reading) -> bool {
    let names_a_session = cli.stand_in.session.contains(&reading.command) && !reading.has("--last");
    let mut words = reading.positionals.iter().skip(names_a_session.into());
    cli.stand_in.prompt.iter().any(|flag| reading.has(flag)) || words.any(|word| word != "-")
}

/// The session that the arguments continue. The inner `None` is the last one.
pub fn resumed<'a>(cli: &Cli, reading: &'a Reading) -> Option<Option<&'a str>> {
    if reading.has("--last") || reading.has("--continue") {
        return Some(None);
    }
    let by_command =
        cli.stand_in.session.contains(&reading.command).then(|| reading.positionals.first().map(String::as_str));
    let flag = cli.stand_in.session.iter().find(|flag| reading.has(flag));
    by_command.or(flag.map(|flag| reading.value(flag).filter(|id| *id != "latest")))
}
