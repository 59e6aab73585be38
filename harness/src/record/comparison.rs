//! How a fresh capture differs from the saved one, apart from ids, paths and times.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use clausal_clauses::agent_cli::invocation_args;
use clausal_clauses::formats::capture::{Capture, Scenario};
use regex::Regex;
use serde_json::{Value, json};

use super::recorder::Recorder;
use super::shape::{Change, Shape};

/// A CLI rounds a reset to the minute, and a run takes some time.
const RESET_SLACK_SECONDS: i64 = 300;
/// Each costs a replay.
const MOST_TRIED: usize = 40;

pub fn changes(recorder: &Recorder, old: &Capture, new: &Capture) -> Vec<String> {
    // A capture with no invocation came from elsewhere, and states only what its author knew.
    let [before, mut after] = [old, new].map(|capture| facts(recorder, capture, old.meta.invocation.is_some()));
    let wait = |it: &Capture| Some(it.meta.expect.resets_at??.as_second() - it.meta.captured_at.as_second());
    if wait(old).zip(wait(new)).is_some_and(|(old, new)| (old - new).abs() > RESET_SLACK_SECONDS)
        && old.meta.invocation.is_some()
    {
        after.insert("`expect.resetsAt`".into(), "another time ahead".into());
    }
    // Later recorders observe more. Leaving an observation out helps no provider, unless it is this one.
    after
        .retain(|what, _| before.contains_key(what) || !what.starts_with("`observed.") || what == "`observed.literal`");
    let mut changes = Vec::new();
    for what in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let [before, after] = [&before, &after].map(|facts| facts.get(what).map_or("absent", String::as_str));
        changes.extend((before != after).then(|| format!("{what} was {before}, and is now {after}")));
    }
    let shapes = Shape::of(&old.stdout).changes_to(&Shape::of(&new.stdout)).into_iter().enumerate();
    changes.extend(shapes.map(|(number, change)| {
        let is_read = number < MOST_TRIED && [old, new].into_iter().any(|capture| is_read(recorder, capture, &change));
        format!("{change}{}", if is_read { ", which the provider reads" } else { "" })
    }));
    changes
}

/// Whether the result needs that field or event.
fn is_read(recorder: &Recorder, capture: &Capture, change: &Change) -> bool {
    let without = Capture { stdout: change.left_out_of(&capture.stdout), ..capture.clone() };
    let result = |capture: &Capture| {
        let mut result = recorder.replay(capture).json;
        result.as_object_mut().map(|fields| fields.remove("stdout"));
        result
    };
    without.stdout != capture.stdout && result(&without) != result(capture)
}

fn facts(recorder: &Recorder, capture: &Capture, with_meta: bool) -> BTreeMap<String, String> {
    let (meta, result) = (&capture.meta, recorder.replay(capture).json);
    let presence = |value: &Value| if value.is_null() { Value::Null } else { "present".into() };
    let mut facts = vec![("exit code".to_owned(), json!(meta.exit_code))];
    let fields = ["ok", "reply", "loggedIn", "usage", "model", "inferences", "contextTokens", "compacted"];
    // Which of two calls at once is counted first is a matter of chance.
    let fields = fields
        .into_iter()
        .filter(|key| capture.scenario != Some(Scenario::Concurrent) || !["usage", "contextTokens"].contains(key));
    facts.extend(fields.map(|key| (format!("the result's `{key}`"), result[key].clone())));
    let varying = ["/sessionId", "/costUsd", "/quota", "/rateLimit", "/rateLimit/resetsAt"];
    facts.extend(varying.map(|at| {
        (format!("the result's `{}`", at[1..].replace('/', ".")), presence(result.pointer(at).unwrap_or_default()))
    }));
    if with_meta {
        for (key, value) in json!(meta.expect).as_object().into_iter().flatten() {
            let stated =
                if key == "resetsAt" { json!(if value.is_null() { "null" } else { "a time" }) } else { value.clone() };
            facts.push((format!("`expect.{key}`"), stated));
        }
        facts.extend(meta.observed.iter().filter(|(key, _)| *key != "session").map(
            |(key, value)| match key.as_str() {
                "requests" => ("`observed.requests`".into(), json!(if *value == 0 { "none" } else { "some" })),
                _ => (format!("`observed.{key}`"), value.clone()),
            },
        ));
        facts.push(("the digest".into(), presence(&json!(meta.sha256))));
    }
    let shown = |value: Value| match value.as_str() {
        Some(word @ ("present" | "null" | "a time")) => word.into(),
        _ => value.to_string(),
    };
    let facts = facts.into_iter().filter(|(_, value)| !value.is_null()).map(|(what, value)| (what, shown(value)));
    facts.chain(with_meta.then(|| ("the call".into(), format!("`{}`", call(capture))))).collect()
}

/// The invocation and the request, with a name in place of each value that differs from run to run.
fn call(capture: &Capture) -> String {
    static UUID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}").expect("the pattern is constant")
    });
    let (asked, built) = (capture.asked(), capture.meta.invocation.clone().unwrap_or_default());
    let built = invocation_args::texts(&invocation_args::with_sorted_keys(&built.into_invocation("")));
    let server = asked.mcp.iter().flat_map(|server| server.args.iter().chain(&server.file).chain([&server.command]));
    let paths =
        server.chain(&asked.request.writable_roots).filter(|text| text.contains('/')).map(|path| (path, "PATH"));
    let varying = paths.chain(asked.request.session_id.iter().map(|id| (id, "ID")));
    let whole = format!("{} for {}", built.join(" "), json!(asked));
    let named =
        varying.filter(|(value, _)| !value.is_empty()).fold(whole, |text, (value, name)| text.replace(value, name));
    UUID.replace_all(&named, "ID").into()
}
