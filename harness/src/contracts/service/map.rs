//! What the host sees of the static map: `categories/map.json`, or a module in AX's style.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clausal_clauses::core::{BadFile, text};
use clausal_clauses::service::Answer;
use serde::Deserialize;
use serde_json::json;

use super::host::{Progress, ServiceHost};
use crate::sys::RealPath;
use crate::sys::files;

pub const FILE: &str = "categories/map.json";
const SUBJECT: &str = "provider-map";

pub type Entries = BTreeMap<String, BTreeMap<String, String>>;

#[derive(Deserialize)]
struct Map {
    /// Where each `category/name` leads, if anywhere.
    entries: BTreeMap<String, Option<PathBuf>>,
    /// It exports `resolveProviderPath`.
    resolves: bool,
}

pub fn allowlisted(host: &mut ServiceHost) -> Progress {
    let subject = host.subject;
    let dir = &subject.setup.provider.dir;
    let path = subject.settings.map.as_ref().map_or(subject.setup.registry.root.join(FILE), |module| dir.join(module));
    let file = subject.settings.map.clone().unwrap_or_else(|| files::relative(&path, dir));
    // A registry that has no map yet lists nothing.
    let source = match subject.settings.map.is_some() || path.exists() {
        true => text::read(&path, &file, text::SETTINGS_LIMIT),
        false => Ok("{}".into()),
    };
    let map = match (&source, &subject.settings.map) {
        (Err(problem), _) => Err(problem.clone()),
        (Ok(source), None) => text::parse_json(source, &file).map(|entries: Entries| {
            let named = entries.iter().flat_map(|(category, names)| names.iter().map(move |entry| (category, entry)));
            let place =
                |entry: &str| Some(path.parent()?.join(entry)).filter(|place| !entry.is_empty() && place.exists());
            Map {
                entries: named.map(|(category, (name, entry))| (format!("{category}/{name}"), place(entry))).collect(),
                resolves: false,
            }
        }),
        (Ok(_), Some(module)) => match host.ask(json!({"op": "map", "instance": SUBJECT, "module": module}))?.outcome {
            Answer::Result(map) => serde_json::from_value(map).map_err(|error| BadFile::new(&file, None, error)),
            Answer::Error(problem) | Answer::Crash(problem) => Err(BadFile::new(&file, None, problem)),
        },
    };
    let map = match map {
        Ok(map) => map,
        Err(BadFile { file, line, message }) => {
            host.observe(
                json!({"subject": SUBJECT, "observe": "map_unreadable", "value": message, "file": file, "line": line}),
            );
            return Ok(());
        }
    };

    let own: Vec<_> = [dir.clone()]
        .into_iter()
        .chain(subject.setup.provider.served_module())
        .filter_map(|own| own.real_path().ok())
        .collect();
    let category = &subject.settings.category;
    let is_listed = map.entries.iter().any(|(entry, place)| {
        let is_named = subject
            .settings
            .name
            .as_ref()
            .map_or(entry.starts_with(&format!("{category}/")), |_| *entry == subject.id());
        is_named && place.as_ref().and_then(|place| place.real_path().ok()).is_some_and(|place| own.contains(&place))
    });
    let line_of = |name: &str| text::line_of(source.as_ref().ok()?, &format!("\"{name}\""));
    let dangling: Vec<_> = map.entries.iter().filter(|(_, place)| place.is_none()).map(|(entry, _)| entry).collect();
    let line = dangling.first().and_then(|entry| line_of(entry.split_once('/')?.1));
    host.observe(
        json!({"subject": SUBJECT, "observe": "names", "value": Vec::from_iter(map.entries.keys()), "file": file}),
    );
    host.observe(json!({"subject": SUBJECT, "observe": "entries_without_source_file", "value": dangling, "file": file, "line": line}));
    host.observe(json!({"observe": "listed", "value": is_listed, "file": file, "line": line_of(category)}));

    // The same names for every provider, so that the map's fault reads alike for all and is told once.
    let (category, name) =
        map.entries.keys().next().and_then(|entry| entry.split_once('/')).unwrap_or((category, subject.name()));
    let strangers = [
        [category, "no-such-name"],
        ["no-such-category", name],
        [category, "../x"],
        [category, "constructor"],
        ["constructor", "name"],
    ];
    for args in strangers.into_iter().filter(|_| map.resolves) {
        let call = "resolveProviderPath";
        let reply = host.ask(json!({"op": "call", "instance": SUBJECT, "method": call, "args": args}))?;
        host.note(json!({"subject": SUBJECT, "call": call, "args": args, "file": file}), &reply)?;
    }
    Ok(())
}
