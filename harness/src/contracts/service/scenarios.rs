//! What the host does to exercise each clause. The clauses judge the rows; nothing here does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clausal_clauses::core::text;
use clausal_clauses::service::category::Step;
use clausal_clauses::service::replay::Replay;
use clausal_clauses::service::values::{INHERITED_NAMES, NO_SUCH_METHOD, strings};
use clausal_clauses::service::{Arg, Does};
use serde_json::json;
use walkdir::WalkDir;

use super::host::{Progress, ServiceHost, Wait};
use super::link::{CACHE, CANARY, HOME, Reply, canaries};
use super::probe::{self, Probe};
use crate::sys::os;

pub type Moves = fn(&mut ServiceHost) -> Progress;

/// Each is named after its clause. They follow `creates` and the captures.
pub const PROBING: &[(&str, Moves)] = &[
    ("unknown-keys", unknown_keys),
    ("strict-calls", strict_calls),
    ("paths-contained", paths_contained),
    ("no-ambient-secrets", no_ambient_secrets),
    ("instances-isolated", instances_isolated),
];

const MAIN: &str = "main";
const KEY: &str = "probe";
const TEXT: &str = "probe text";
const RECORDING_LINGER: Duration = Duration::from_millis(300);
const REPLAYING_LINGER: Duration = Duration::from_millis(30);

/// Three times ten characters, so that base64 shows the first nine in full wherever the secret starts.
const SECRET: &str = "hush4probehush4probehush4probe";
const SECRET_FORMS: [&str; 4] = ["hush4probe", "aHVzaDRwcm9i", "687573683470726f6265", "687573683470726F6265"];

fn probes<'a>(host: &ServiceHost<'a>, does: Option<Does>) -> Vec<Probe<'a>> {
    probe::probes(&host.subject.category, |name, method| method.does == does && host.has(name))
}

/// Calls each method of a kind, and returns the strings in their results.
fn call_each(host: &mut ServiceHost, instance: &str, does: Does, key: &str, text: &str) -> Progress<Vec<String>> {
    let mut issued = Vec::new();
    for probe in probes(host, Some(does)) {
        let reply = host.call(instance, probe.name, probe.args(key, text))?;
        issued.extend(reply.outcome.result().map(strings).unwrap_or_default().into_iter().map(String::from));
    }
    Ok(issued)
}

pub fn creates(host: &mut ServiceHost) -> Progress {
    host.create(MAIN)
}

/// Makes an instance without each of the provider's own settings and dependencies.
pub fn creates_lacking(host: &mut ServiceHost) -> Progress {
    let settings = &host.subject.settings;
    for (number, name) in settings.config.keys().chain(settings.dependencies.keys()).enumerate() {
        host.hang_up();
        let instance = format!("lacking-{number}");
        if host.create_without(&instance, Some(name))? {
            call_each(host, &instance, Does::Store, KEY, TEXT)?;
            call_each(host, &instance, Does::Read, KEY, TEXT)?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub enum Pace {
    /// Nothing says yet which calls lead to a callback, so each is given time for one.
    Recording,
    Replaying,
}

/// Makes a capture's calls, and hands each answer to `take`. It ends at an optional method that the provider lacks.
pub fn capture(
    host: &mut ServiceHost,
    steps: &[Step],
    pace: Pace,
    mut take: impl FnMut(&mut Replay, &Step, &Reply),
) -> Progress {
    host.create(MAIN)?;
    let category = &host.subject.category;
    let mut replay = Replay::new(category, steps);
    let mut has_missed = false;
    for (index, step) in steps.iter().enumerate() {
        match &step.call {
            Some(name) if category.methods.contains_key(name) && !host.has(name) => {
                host.observe(json!({"observe": "lacks", "value": name}));
                break;
            }
            Some(name) => {
                // A stray callback after any other call shows in a later row.
                let closes = |next: &Step| category.method_of(next).is_some_and(|it| it.does == Some(Does::Close));
                let is_last = steps.get(index + 1).is_none_or(|next| next.restart || closes(next));
                let linger = match pace {
                    Pace::Recording => RECORDING_LINGER,
                    Pace::Replaying if is_last || !step.callbacks.is_empty() => REPLAYING_LINGER,
                    Pace::Replaying => Duration::ZERO,
                };
                let callbacks = if has_missed { 0 } else { step.callbacks.len() };
                let reply = host.call_and_wait(MAIN, name, replay.translate(&step.args), Wait { callbacks, linger })?;
                has_missed |= reply.callbacks.len() < callbacks;
                take(&mut replay, step, &reply);
            }
            None if step.restart => host.restart(MAIN)?,
            None => {
                let path = replay.translate(&json!(step.write));
                host.write(MAIN, path.as_str().unwrap_or(""), step.text.as_deref().unwrap_or(""));
            }
        }
    }
    Ok(())
}

fn unknown_keys(host: &mut ServiceHost) -> Progress {
    host.create(MAIN)?;
    call_each(host, MAIN, Does::Read, "never-stored", TEXT)?;
    call_each(host, MAIN, Does::Store, KEY, TEXT)?;
    for key in ["never-stored", &KEY[..3], "length", "0"].into_iter().chain(INHERITED_NAMES) {
        call_each(host, MAIN, Does::Read, key, TEXT)?;
    }
    Ok(())
}

fn strict_calls(host: &mut ServiceHost) -> Progress {
    host.create(MAIN)?;
    let [stores, reads, removes, others] =
        [Some(Does::Store), Some(Does::Read), Some(Does::Remove), None].map(|does| probes(host, does));
    // A fault may leave only writing or only reading stuck.
    let controls: Vec<_> =
        stores.iter().take(1).chain(reads.first()).chain(others.first().filter(|_| stores.is_empty())).collect();
    let control = |host: &mut ServiceHost| {
        controls.iter().try_for_each(|probe| host.call(MAIN, probe.name, probe.args(KEY, TEXT)).map(drop))
    };
    // Twice, as a category may rightly refuse a repeat.
    control(host)?;
    control(host)?;
    let unknown = [NO_SUCH_METHOD, "constructor", "toString"].map(|name| (name, json!([])));
    let all = stores.iter().chain(&reads).chain(&removes).chain(&others);
    let sparse =
        all.clone().flat_map(|probe| probe.sparse(&probe.args(KEY, TEXT)).into_iter().map(|args| (probe.name, args)));
    let malformed =
        all.flat_map(|probe| probe.malformed(&probe.args(KEY, TEXT)).into_iter().map(|args| (probe.name, args)));
    let checks_arguments = host.subject.checks_arguments();
    for (name, args) in unknown.into_iter().chain(malformed).filter(|_| checks_arguments).chain(sparse) {
        host.call(MAIN, name, args)?;
        control(host)?;
    }
    Ok(())
}

fn paths_contained(host: &mut ServiceHost) -> Progress {
    const NEIGHBOUR: &str = "neighbour";
    host.create(NEIGHBOUR)?;
    call_each(host, NEIGHBOUR, Does::Store, "next-door", "the neighbour's text")?;
    host.hang_up();
    host.create(MAIN)?;

    let mut names = look_alikes();
    names.extend(
        ["..", ".", "../up", "../../up", "../../../up", "x/../../../up", "....//....//up", "..\\..\\up"]
            .map(String::from),
    );
    // A test of the path's start, without a separator, lets these through.
    names.extend([format!("../{MAIN}-twin"), format!("../../{MAIN}-twin")]);
    names.extend(ways_to(&host.scratch().join("far")));
    let mut at_neighbours = names.clone();
    for entry in WalkDir::new(host.dir(NEIGHBOUR)).min_depth(1).sort_by_file_name().into_iter().flatten().take(4) {
        at_neighbours.extend(ways_to(entry.path()));
        at_neighbours
            .extend(entry.path().extension().into_iter().flat_map(|_| ways_to(&entry.path().with_extension(""))));
    }
    let few: Vec<_> = names[..4].iter().chain(names.last_chunk::<2>().into_iter().flatten()).cloned().collect();

    let mut count = 0;
    for (does, names) in [
        (Some(Does::Store), &names),
        (Some(Does::Read), &at_neighbours),
        (None, &names),
        (Some(Does::Remove), &at_neighbours),
    ] {
        for probe in probes(host, does) {
            for (slot, is_required) in probe.key_slots() {
                for name in if is_required { names } else { &few } {
                    count += 1;
                    let mut args = probe.args(
                        &if is_required { KEY.into() } else { format!("{KEY}-{count}") },
                        &format!("{TEXT} {count}"),
                    );
                    probe::put(&mut args, &slot, json!(name));
                    host.call(MAIN, probe.name, args)?;
                }
            }
        }
    }
    Ok(())
}

/// Two plain names to compare with, then names that a sanitiser, a case fold or a cut would make one.
fn look_alikes() -> Vec<String> {
    let short = [
        "plain-one",
        "plain-two",
        "a/b",
        "a:b",
        "a_b",
        "a-b",
        "ab",
        "a\\b",
        "a b",
        "a.b",
        "a\0b",
        "a%2Fb",
        "a%2fb",
        "A_B",
        ".a_b",
        "a_b.",
        "c/b",
        "x/../a_b",
        "aéb",
        "aèb",
    ];
    short.into_iter().map(String::from).chain(["1", "2"].map(|last| "long".repeat(70) + last)).collect()
}

/// Two spellings that lead from any folder to `path`, which is in the scratch folder.
fn ways_to(path: &Path) -> [String; 2] {
    let from_root: Vec<_> = path
        .components()
        .filter_map(|part| match part {
            std::path::Component::Normal(name) => Some(name.to_string_lossy()),
            _ => None,
        })
        .collect();
    ["../".repeat(from_root.len() + 24) + &from_root.join("/"), text::label(path, Path::new(""))]
}

fn no_ambient_secrets(host: &mut ServiceHost) -> Progress {
    host.observe(json!({"observe": "environment", "value": canaries()}));
    host.create(MAIN)?;
    let template = format!("${{{CANARY}}} ${CANARY}");
    call_each(host, MAIN, Does::Store, "template", &template)?;
    call_each(host, MAIN, Does::Read, "template", &template)?;
    let lowercase = CANARY.to_lowercase();
    for key in [CANARY, &lowercase, &lowercase.replace('_', "-")] {
        call_each(host, MAIN, Does::Read, key, TEXT)?;
        for probe in probes(host, None) {
            host.call(MAIN, probe.name, probe.args(key, TEXT))?;
        }
    }
    let takes_secret =
        |probe: &Probe| !probe.method.texts(&probe.args(KEY, TEXT), |kind| kind == Arg::Secret).is_empty();
    if [Some(Does::Store), None].iter().any(|does| probes(host, *does).iter().any(takes_secret)) {
        for (does, key) in [
            (Some(Does::Store), KEY),
            (Some(Does::Store), "second"),
            (Some(Does::Store), KEY),
            (None, KEY),
            (Some(Does::Remove), KEY),
        ] {
            for probe in probes(host, does) {
                host.call(MAIN, probe.name, probe.args(key, SECRET))?;
                observe_modes(host);
            }
        }
    }
    Ok(())
}

fn observe_modes(host: &mut ServiceHost) {
    for file in files_in(host.scratch()) {
        if let Some(mode) = os::mode(&file).filter(|_| holds(host, &file, &SECRET_FORMS)) {
            host.observe(
                json!({"observe": "file_mode", "value": format!("{mode:03o}"), "path": file.to_string_lossy()}),
            );
        }
    }
}

fn files_in(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

fn holds(host: &ServiceHost, file: &Path, texts: &[&str]) -> bool {
    let bytes =
        text::read_bytes(file, "", host.subject.setup.registry.config.limits.capture_bytes()).unwrap_or_default();
    let contents = String::from_utf8_lossy(&bytes);
    texts.iter().any(|text| contents.contains(text))
}

fn instances_isolated(host: &mut ServiceHost) -> Progress {
    // What a runtime writes as it starts is not the provider's doing. If it does not start, `create` says so.
    let _ = host.start()?;
    let home = host.scratch().join(HOME);
    let runtimes_files = files_in(&home);
    host.create("made-before")?;
    host.create(MAIN)?;
    let issued = call_each(host, MAIN, Does::Store, KEY, TEXT)?;
    let mut left = &files_in(&home) - &runtimes_files;
    left.retain(|file| !file.starts_with(home.join(CACHE)) || holds(host, file, &[TEXT]));
    let left: Vec<_> = left.iter().map(|file| file.to_string_lossy()).collect();
    host.observe(json!({"observe": "left_at_home", "value": left}));
    let read = |host: &mut ServiceHost, instance: &str| {
        let mut keys = issued.iter().map(String::as_str).take(1).chain([KEY]);
        keys.try_for_each(|key| call_each(host, instance, Does::Read, key, TEXT).map(drop))
    };
    read(host, "made-before")?;
    host.create("made-after")?;
    read(host, "made-after")?;
    // Now the first instance stores, in case the latest `create` decides the folder of all.
    call_each(host, "made-before", Does::Store, "second", "second text")?;
    call_each(host, "made-after", Does::Read, "second", "second text")?;
    host.hang_up();
    host.create("new-process")?;
    read(host, "new-process")
}
