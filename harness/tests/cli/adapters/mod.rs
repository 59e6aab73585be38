//! Adapters that start the CLI themselves, against the stand-in.

mod faults;
mod setup;
mod shipped;

use crate::support::Project;

const ALL: &str = r#"["reply", "sessionId", "resume", "model", "usage", "rateLimit", "cancel"]"#;

/// A project with the adapter of `fixtures/` in these ways, as `mine`. `more` goes into its table.
fn fixture(ways: &str, more: &str) -> Project {
    let project = Project::bare();
    project.copy("fixtures/adapters", "");
    let command: Vec<_> = ["node", "adapter.mjs"].into_iter().chain(ways.split(' ')).collect();
    let all = if ways.contains("dialogue") { ALL.replace("\"usage\", \"rateLimit\", ", "") } else { ALL.into() };
    let reports = if more.contains("reports") { String::new() } else { format!("reports = {all}") };
    project
        .write("clausal.toml", format!("[adapter.mine]\ncli = \"codex\"\ncommand = {command:?}\n{reports}\n{more}\n"));
    project
}
