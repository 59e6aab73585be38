//! What `new` does for a service once the template is written.

use std::path::Path;

use clausal_clauses::core::text;

use super::{categories, map};
use crate::registry::{META_FILE, Registry};
use crate::sys::{IoContext, Result, console, files};

/// The one that the template implements.
const TEMPLATE_CATEGORY: &str = "credentials";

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
    let required = methods.iter().filter(|(_, method)| !method.optional);
    let lines: Vec<_> = required.map(|(name, _)| format!("methods = methods.with({name:?}, unwritten);")).collect();
    let source = include_str!("../../../templates/service-blank.rs.in");
    let source = source.replace("__CATEGORY__", category).replace("__METHODS__", &lines.join("\n        "));
    files::write_atomically(&dir.join("src/lib.rs"), source)?;
    let test = dir.join("tests/service.rs");
    std::fs::remove_file(&test).cannot("remove", &test)?;
    let meta = dir.join(META_FILE);
    let [old, new] = [TEMPLATE_CATEGORY, category].map(|name| format!(r#""category": {name:?}"#));
    files::write_atomically(&meta, text::read(&meta, META_FILE, text::SETTINGS_LIMIT)?.replace(&old, &new))
}
