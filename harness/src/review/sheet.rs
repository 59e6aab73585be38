//! The rows of one version of a provider.

use std::collections::{BTreeMap, BTreeSet};

use clausal_clauses::agent_cli::is_claim;
use clausal_clauses::core::{Evidence, Hosting, text};
use clausal_clauses::formats::capture::{Capture, Captures, Origin};
use clausal_kit::Invocation;
use serde_json::{Value, json};

use super::{Row, Section};
use crate::build::stage::{dependency_tables, package_of};
use crate::checks::gate::Admitted;
use crate::checks::index::listing;
use crate::registry::{MANIFEST_FILE, MODULE_FILE, Program, record_config};
use crate::run::{Job, Outcome, Status};
use crate::sys::Result;

/// A mode's name ends in its platform, unless that is Linux.
const OTHER_PLATFORMS: [&str; 2] = ["+darwin", "+win32"];
const UNSTATED: &str = "origin not stated";

/// `outcomes` are those of its contract's checks, if it is sealed.
pub fn rows(job: &Job, admitted: &Admitted, outcomes: &[Outcome]) -> Result<Vec<Row>> {
    let meta = job.provider.meta.clone()?;
    let mut rows: Vec<Row> =
        meta.waivers.iter().map(|(code, reason)| Row::new(Section::Waivers, code, reason)).collect();
    let facts = [
        ("contract", job.contract().map(|contract| contract.id.into())),
        ("description", meta.description),
        ("author", meta.author),
        ("homepage", meta.homepage),
        ("cliVersions", meta.cli_versions.map(|range| range.to_string())),
        ("program", Some(program(admitted))),
    ];
    rows.extend(facts.into_iter().filter_map(|(key, text)| Some(Row::new(Section::About, key, text?))));
    rows.extend(meta.others.iter().map(|(key, value)| Row::new(Section::About, key, value.to_string())));
    if job.contract().is_some_and(|contract| contract.hosting == Hosting::Process) {
        return Ok(rows);
    }

    let limits = job.registry.config.limits;
    let captures = Captures::load(&job.provider.captures, "captures", limits.captures());
    let invocations = job.invocations();
    rows.extend(words(&invocations));
    rows.extend(calls(&invocations));
    if let Ok(description) = listing::describe(&admitted.program, limits)? {
        rows.extend(claims(&description.capabilities, outcomes, &captures));
    }
    rows.extend(captures.all.iter().map(recording));
    let settings = text::read(&job.provider.dir.join(record_config::FILE), record_config::FILE, text::SETTINGS_LIMIT);
    let lines = settings.iter().flat_map(|source| source.lines()).filter(|line| !line.trim().is_empty());
    rows.extend(lines.map(|line| Row::new(Section::Recording, "", line)));
    Ok(rows)
}

fn program(admitted: &Admitted) -> String {
    let manifest = admitted.package.as_ref().and_then(|package| package.sources.text(MANIFEST_FILE)?.parse().ok());
    match (&admitted.program, manifest) {
        (_, Some(mut manifest)) => {
            let tables = dependency_tables(&mut manifest);
            let crates = tables.iter().flat_map(|table| table.iter()).map(|(name, entry)| package_of(name, entry));
            format!("a crate that uses {}", Vec::from_iter(BTreeSet::from_iter(crates)).join(", "))
        }
        (Program::Command(command), _) => command.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "),
        (Program::Module { .. }, _) => MODULE_FILE.into(),
        (Program::Executable(_), _) => "an executable".into(),
    }
}

/// Each distinct argument and variable once, so that a new one is not lost among the modes that it appears in.
fn words(invocations: &[(String, Invocation)]) -> Vec<Row> {
    let (mut seen, mut rows) = (BTreeSet::new(), Vec::new());
    for (_, invocation) in invocations {
        let kinds = [("program", vec![quoted(&invocation.binary)]), ("variable", variables(invocation).collect())];
        let arguments = ("argument", invocation.args.iter().map(|word| quoted(word)).collect());
        for (kind, words) in kinds.into_iter().chain([arguments]) {
            let new = words.into_iter().filter(|word| seen.insert((kind, word.clone())));
            rows.extend(new.map(|word| Row::new(Section::Words, kind, word)));
        }
    }
    rows
}

fn calls(invocations: &[(String, Invocation)]) -> Vec<Row> {
    let mut of_mode = BTreeMap::<&str, Vec<&Invocation>>::new();
    invocations.iter().for_each(|(mode, invocation)| of_mode.entry(mode).or_default().push(invocation));
    let is_as_on_linux = |mode: &str| {
        let on_linux = OTHER_PLATFORMS.iter().find_map(|platform| mode.strip_suffix(platform));
        on_linux.is_some_and(|on_linux| of_mode.get(on_linux) == of_mode.get(mode))
    };
    let row = |(mode, invocation): &(String, Invocation)| {
        let command = [&invocation.binary].into_iter().chain(&invocation.args).map(|word| quoted(word));
        let stdin = invocation.stdin.iter().map(|input| format!("[stdin: {}]", json!(input)));
        let text = variables(invocation).chain(command).chain(stdin).collect::<Vec<_>>().join(" ");
        Row { parts: json!(invocation), ..Row::new(Section::Invocations, mode, text) }
    };
    invocations.iter().filter(|(mode, _)| !is_as_on_linux(mode)).map(row).collect()
}

fn variables(invocation: &Invocation) -> impl Iterator<Item = String> {
    invocation.env.iter().map(|(name, value)| format!("{}={}", quoted(name), quoted(value)))
}

/// So that it is plain where each word ends. Nothing is cut, as the end of a long word may be what matters.
fn quoted(word: &str) -> String {
    match word {
        _ if !word.is_empty()
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_=+.,:/@%".contains(letter)) =>
        {
            word.into()
        }
        _ if word.contains(|letter: char| letter == '\'' || letter.is_control()) => json!(word).to_string(),
        _ => format!("'{word}'"),
    }
}

fn claims(capabilities: &Value, outcomes: &[Outcome], captures: &Captures) -> Vec<Row> {
    let evidence: Vec<&Evidence> = outcomes.iter().flat_map(|outcome| &outcome.evidence).collect();
    let are_accepted = outcomes.iter().any(|outcome| outcome.id == "claims-backed" && outcome.status == Status::Pass);
    let mut rows = Vec::new();
    for (name, value) in capabilities.as_object().into_iter().flatten().filter(|(_, value)| is_claim(value)) {
        let key = if value == true { name.clone() } else { format!("{name}={}", value.as_str().unwrap_or("?")) };
        let mut backing: Vec<_> = evidence.iter().filter(|found| found.capability == *name).collect();
        backing.dedup();
        if backing.is_empty() {
            rows.push(Row::new(
                Section::Claims,
                &key,
                if are_accepted { "← its invocations, and no capture" } else { "← NO EVIDENCE" },
            ));
        }
        rows.extend(backing.into_iter().map(|Evidence { place, origin, .. }| {
            let excerpt = excerpt(place, captures);
            let shown = excerpt.as_ref().map(|excerpt| format!(": {excerpt}")).unwrap_or_default();
            let text = format!("← {place} ({}){shown}", origin.as_deref().unwrap_or(UNSTATED));
            let parts =
                json!({"capability": name, "value": value, "place": place, "origin": origin, "excerpt": excerpt});
            Row { parts, ..Row::new(Section::Claims, &key, text) }
        }));
    }
    rows
}

/// What stands at a place that is written `file:line` or `file:line /pointer`.
fn excerpt(place: &str, captures: &Captures) -> Option<String> {
    let (stream, rest) = captures.all.iter().find_map(|capture| {
        let files = [(&capture.stdout_file, &capture.stdout), (&capture.stderr_file, &capture.stderr)];
        files
            .into_iter()
            .find_map(|(file, stream)| Some((stream, place.strip_prefix(file.as_str())?.strip_prefix(':')?)))
    })?;
    let (number, pointer) = rest.split_once(' ').unwrap_or((rest, ""));
    let line = stream.lines().nth(number.parse::<usize>().ok()?.checked_sub(1)?)?;
    let value = serde_json::from_str::<Value>(line).ok().and_then(|event| Some(event.pointer(pointer)?.to_string()));
    Some(text::clip(value.as_deref().unwrap_or(line), 100))
}

fn recording(capture: &Capture) -> Row {
    let meta = &capture.meta;
    let origin = meta.origin.map(Origin::name);
    let digest = if meta.sha256.is_some() { None } else { Some("no digest") };
    let facts = [origin.or(Some(UNSTATED)), meta.cli_version.as_deref(), meta.platform.as_deref(), digest];
    let text = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let parts = json!({"origin": origin, "cliVersion": meta.cli_version, "platform": meta.platform});
    Row { parts, ..Row::new(Section::Captures, capture.id(), text) }
}
