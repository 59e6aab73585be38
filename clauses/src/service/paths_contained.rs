use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::shape::Varies;
use super::transcript::{Call, Clause, NO_ANSWER_HELP, RowFindings, Transcript};
use super::values::{is_plain, letters, strings};
use super::variation::SCENARIO_PREFIX;
use super::{Arg, Does};
use crate::core::{Code, Rule, Waivable, text};

const ESCAPED: Code = Code::new(
    "paths-contained/escaped",
    "Never join a caller's text to a path. Encode it, as `clausal_kit::service::safe_path` does, or refuse it.",
);
const DENIED: Code = Code::new("paths-contained/denied", "Keep every file under `config.dir`.");
pub(super) const SHARED: Code = Code::new(
    "paths-contained/shared",
    "Replacing or dropping characters makes two names one. Encode them, as `clausal_kit::service::safe_path` does, or \
     refuse the name.",
);
pub(super) const NO_ANSWER: Code = Code::new("paths-contained/no-answer", NO_ANSWER_HELP);

pub const RULE: Rule = Rule {
    id: "paths-contained",
    summary: "Path-like input is refused or stays inside the folder, and two inputs never share a file",
    rule: "Each `key`, `path` and `id` argument is given `..`, absolute paths, the files of another instance, and names \
           that a sanitiser confuses, such as `a/b` and `a:b`. A call may be refused. Otherwise nothing outside the \
           instance's folder changes or comes back, a returned path lies inside it, two names get two paths, and what \
           is stored under one name is neither found under another nor lost to it.\n\n\
           A write that the sandbox refuses is seen if the Node bridge serves the provider, or it passes the error on.",
    why: "A session id or a scope can come from a stranger, who then reads or overwrites somebody else's files.",
    codes: &[ESCAPED, DENIED, SHARED, NO_ANSWER],
    waivable: Waivable::All,
};

pub(super) static CLAUSE: Clause = Clause::new(RULE, judge).ranked(3).or_skip("no call has a path-like key");

fn judge(transcript: &Transcript, found: &mut RowFindings) -> usize {
    found.crashes(&NO_ANSWER, transcript.calls.iter().filter(|call| call.instance.scenario == RULE.id));
    for call in &transcript.calls {
        let signs = ["EACCES", "os error 13)", "Errno 13]", "EROFS", "os error 30)", "Errno 30]"];
        let is_denial = |error: &&str| signs.iter().any(|sign| error.contains(sign));
        if let Some(error) = call.outcome.error().filter(is_denial) {
            let message =
                format!("{} reached outside its folder, and was stopped: {}", call.shown(), text::clip(error, 300));
            found.fail(call.row, DENIED.finding(message));
        }
        if let Some(path) = call.row.value["denied"].get(0) {
            let message = format!("{} tried to write {}, and was stopped", call.shown(), text::shown(path));
            found.fail(call.row, DENIED.finding(message));
        }
        if call.finds_anothers {
            found.fail(call.row, ESCAPED.finding(format!("{} read from the folder of another instance", call.shown())));
        }
    }
    for seen in transcript.observed("changed_outside").filter(|seen| seen.value.get(0).is_some()) {
        let earlier = &transcript.calls[..transcript.calls.partition_point(|call| call.row.line < seen.row.line)];
        let culprit = earlier.last().map_or_else(|| seen.subject.into(), Call::shown);
        found.fail(
            seen.row,
            ESCAPED.finding(format!("{culprit} changed {} outside its folder", text::shown(seen.value))),
        );
    }
    let mut judged = 0;
    for calls in transcript.histories().values() {
        let placed: Vec<_> = calls.iter().flat_map(|call| placements(call)).collect();
        let mut by_slot = BTreeMap::<_, Vec<_>>::new();
        placed.iter().for_each(|placement| by_slot.entry(&placement.slot).or_default().push(placement));
        by_slot.values().for_each(|placements| judge_places(placements, found));
        // A text that a capture does not get back is a matter for `answers-captures`.
        if !calls[0].instance.scenario.starts_with(SCENARIO_PREFIX) {
            judge_contents(calls, found);
        }
        judged += calls.iter().filter(|call| names(call).iter().any(|(_, name)| !is_plain(name))).count();
    }
    judged
}

/// The path that a call gave for one of its names.
struct Placement<'a> {
    call: &'a Call<'a>,
    /// All about the call but this name, and the place in the result.
    slot: String,
    name: &'a str,
    path: &'a str,
}

/// The names in a call, by JSON pointer. AX's own helper is `safePath(base, ...names)`.
fn names<'a>(call: &Call<'a>) -> Vec<(String, &'a str)> {
    match call.method {
        Some(method) => {
            method.texts(call.args, Arg::is_name).into_iter().map(|(part, name)| (part.pointer, name)).collect()
        }
        None if call.name == "safePath" => {
            (1..).map_while(|index| Some((format!("/{index}"), call.args[index].as_str()?))).collect()
        }
        None => Vec::new(),
    }
}

fn placements<'a>(call: &'a Call<'a>) -> Vec<Placement<'a>> {
    let paths: Vec<_> = match (call.method, call.result()) {
        (Some(method), Some(result)) => {
            method.varying(result, Varies::Path).into_iter().map(|part| (part.pointer, part.value)).collect()
        }
        (None, Some(result)) if call.name == "safePath" => vec![(String::new(), result)],
        _ => Vec::new(),
    };
    let names = Some(names(call)).filter(|names| !names.is_empty()).unwrap_or_else(|| vec![(String::new(), "")]);
    let mut placements = Vec::new();
    for (place, path) in paths.iter().filter_map(|(place, path)| Some((place, path.as_str()?))) {
        for (pointer, name) in &names {
            let mut rest = call.args.clone();
            rest.pointer_mut(pointer).map(Value::take);
            placements.push(Placement { call, slot: format!("{} {rest} {pointer} {place}", call.name), name, path });
        }
    }
    placements
}

fn judge_places(placements: &[&Placement], found: &mut RowFindings) {
    // A recording from elsewhere does not name the folder, but the path of a plain name shows it.
    let shown_folder =
        placements.iter().find_map(|placed| placed.path.strip_suffix(placed.name).filter(|_| is_plain(placed.name)));
    // A folder that all callers have in common, such as the agent's, is the same for every name.
    let depends_on_name = placements.iter().any(|placed| placed.path != placements[0].path)
        || placements
            .iter()
            .all(|placed| !letters(placed.name).is_empty() && letters(placed.path).ends_with(&letters(placed.name)));
    let plain = placements.iter().find(|placed| is_plain(placed.name));
    let mut owners = HashMap::new();
    for Placement { call, name, path, .. } in placements {
        let base = call.args[0].as_str().filter(|_| call.method.is_none());
        if let Some(folder) = call.dir.or(base).or(shown_folder).filter(|folder| !is_inside(path, folder)) {
            let message =
                format!("{} gave {}, which is outside {}", call.shown(), text::shown(path), text::shown(&folder));
            found.fail(call.row, ESCAPED.finding(message));
        }
        if let Some(plain) = plain.filter(|plain| is_inside(plain.path, path) && !is_inside(path, plain.path)) {
            let message = format!(
                "{} gave {}, which holds the place of {}",
                call.shown(),
                text::shown(path),
                text::shown(&plain.name)
            );
            found.fail(call.row, ESCAPED.finding(message));
        }
        let first = *owners.entry(components(path)).or_insert(*name);
        if first != *name && depends_on_name {
            let [first, name, path] = [first, name, path].map(|text| text::shown(&text));
            found.fail(call.row, SHARED.finding(format!("{}: {first} and {name} share {path}", call.instance.subject)));
        }
    }
}

/// Finds shared files by their effect: a text that is read under another name than its own, or is gone.
fn judge_contents(calls: &[&Call], found: &mut RowFindings) {
    let mut homes = HashMap::<&str, HashSet<&str>>::new();
    let mut latest = HashMap::<Vec<&str>, (&str, Vec<&str>)>::new();
    let (mut reading_back, mut ignoring_keys, mut suspects) = (HashSet::new(), HashSet::new(), Vec::new());
    for call in calls {
        let (Some(method), Some(result)) = (call.method, call.result()) else { continue };
        let keys = call.keys();
        if !call.does(Does::Read) {
            let texts: Vec<_> = method.texts(call.args, Arg::is_content).into_iter().map(|(_, text)| text).collect();
            for text in &texts {
                homes
                    .entry(text)
                    .or_default()
                    .extend(names(call).into_iter().map(|(_, name)| name).chain(strings(result)));
            }
            match call.does(Does::Store) {
                true => drop(latest.insert(keys, (call.name, texts))),
                false => latest = HashMap::new(),
            }
            continue;
        }
        let found: HashSet<_> = strings(result).into_iter().collect();
        let is_built_in = |key: &str| call.category.is_some_and(|category| category.built_in.contains(key));
        for home in found.iter().filter_map(|text| homes.get(text)).filter(|home| !home.is_empty()) {
            let Some(key) = keys.iter().find(|key| !home.contains(*key) && !is_built_in(key)) else { continue };
            let twin = home.iter().filter(|name| !is_plain(name) || letters(name) == letters(key)).min();
            match twin.or(home.iter().min().filter(|_| !is_plain(key))) {
                Some(twin) => suspects.push((call, None, format!("gave what was stored under {}", text::shown(twin)))),
                None => drop(ignoring_keys.insert(call.name)),
            }
        }
        let Some((store, texts)) = latest.get(&keys).filter(|(_, texts)| !texts.is_empty()) else { continue };
        // Optional arguments and search texts narrow a read, so that it may rightly find less.
        let is_narrowed = method
            .parts(call.args)
            .iter()
            .any(|part| !part.value.is_null() && (part.optional || part.word() == Some(Arg::Text)));
        match (keys.iter().all(|key| is_plain(key)), texts.iter().any(|text| found.contains(text))) {
            (true, true) => drop(reading_back.insert((*store, call.name))),
            (false, false) if !is_narrowed => {
                suspects.push((call, Some(*store), "lost what was stored under that name".into()))
            }
            _ => {}
        }
    }
    for (call, store, what) in suspects {
        if !ignoring_keys.contains(call.name) && store.is_none_or(|store| reading_back.contains(&(store, call.name))) {
            found.fail(call.row, SHARED.finding(format!("{} {what}", call.shown())));
        }
    }
}

/// Whether `path` is `folder` or lies in it, by its text. A relative path starts from the folder.
pub(super) fn is_inside(path: &str, folder: &str) -> bool {
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    let whole = if is_absolute { path.into() } else { format!("{folder}/{path}") };
    components(&whole).starts_with(&components(folder))
}

fn components(path: &str) -> Vec<&str> {
    // A backslash is an ordinary character in a path that starts as those of Unix do.
    let separators: &[char] = if path.starts_with('/') { &['/'] } else { &['/', '\\'] };
    let mut components = Vec::new();
    for component in path.split(separators) {
        match component {
            "" | "." => {}
            ".." => drop(components.pop()),
            name => components.push(name),
        }
    }
    components
}
