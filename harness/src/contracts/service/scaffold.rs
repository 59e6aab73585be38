//! What `new` does for a service once the template is written.

use std::collections::BTreeMap;
use std::path::Path;

use clausal_clauses::core::text;

use super::{categories, map};
use crate::registry::{MANIFEST_FILE, META_FILE, Registry};
use crate::sys::{IoContext, Result, console, files};

/// The one that the template implements.
const TEMPLATE_CATEGORY: &str = "credentials";
const BLANK_RUST: &str = include_str!("../../../templates/service-blank.rs.in");
const BLANK_TYPESCRIPT: &str = include_str!("../../../templates/service-blank.ts.in");

/// Lists the provider in the map. One whose name starts with another category gets that one's methods to fill in.
pub fn finish(registry: &Registry, name: &str, dir: &Path) -> Result<()> {
    let known = categories::names(registry);
    let named = known
        .iter()
        .rev()
        .find_map(|category| Some((category.as_str(), name.strip_prefix(category)?.strip_prefix('-')?)));
    let (category, short_name) = named.unwrap_or((TEMPLATE_CATEGORY, name));
    if category != TEMPLATE_CATEGORY {
        blank(registry, category, dir)?;
    }
    console::say(match named {
        Some(_) => format!("Its category is `{category}`."),
        None => format!(
            "Its category is `{category}`, as `{name}` begins with none of {}. For another, name it CATEGORY-NAME.",
            Vec::from_iter(known.iter().map(String::as_str)).join(", ")
        ),
    });
    let path = registry.root.join(map::FILE);
    let mut entries: map::Entries = match path.exists() {
        true => text::parse_json(&text::read(&path, map::FILE, text::SETTINGS_LIMIT)?, map::FILE)?,
        false => map::Entries::new(),
    };
    let place = format!("../{}", text::label(dir, &registry.root));
    entries.entry(category.into()).or_default().entry(short_name.into()).or_insert(place);
    files::write_atomically(&path, format!("{:#}\n", serde_json::json!(entries)))
}

fn blank(registry: &Registry, category: &str, dir: &Path) -> Result<()> {
    let methods = categories::load(registry, category, &registry.root, None)?.methods;
    let required: Vec<_> = methods.iter().filter(|(_, method)| !method.optional).map(|(name, _)| &**name).collect();
    let (file, test, source, lines) = match dir.join(MANIFEST_FILE).exists() {
        true => ("src/lib.rs", "tests/service.rs", BLANK_RUST, rust_methods(&required)),
        false => ("src/index.ts", "test/index.test.ts", BLANK_TYPESCRIPT, typescript_members(&required, "    ")),
    };
    files::write_atomically(&dir.join(file), source.replace("__CATEGORY__", category).replace("__METHODS__", &lines))?;
    let test = dir.join(test);
    std::fs::remove_file(&test).cannot("remove", &test)?;
    let meta = dir.join(META_FILE);
    let [old, new] = [TEMPLATE_CATEGORY, category].map(|name| format!(r#""category": {name:?}"#));
    files::write_atomically(&meta, text::read(&meta, META_FILE, text::SETTINGS_LIMIT)?.replace(&old, &new))
}

fn rust_methods(names: &[&str]) -> String {
    let lines: Vec<_> = names.iter().map(|name| format!("methods = methods.with({name:?}, unwritten);")).collect();
    lines.join("\n        ")
}

/// A name such as `documents.put` becomes a member of a member.
fn typescript_members(names: &[&str], indent: &str) -> String {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for name in names {
        let (outer, inner) = name.split_once('.').map_or((*name, None), |(outer, inner)| (outer, Some(inner)));
        members.entry(outer).or_default().extend(inner);
    }
    let member = |(name, inner): (&str, Vec<&str>)| {
        let is_word = name.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_');
        let name = if is_word { name.into() } else { serde_json::json!(name).to_string() };
        match inner.is_empty() {
            true => format!("{indent}{name}: unwritten,\n"),
            false => format!("{indent}{name}: {{\n{}{indent}}},\n", typescript_members(&inner, &format!("{indent}  "))),
        }
    };
    members.into_iter().map(member).collect()
}
