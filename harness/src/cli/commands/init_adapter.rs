//! `clausal init --adapter`.

use std::path::Path;

use clausal_clauses::core::text;
use clausal_clauses::formats::catalog;
use serde_json::json;

use crate::registry::Registry;
use crate::registry::config::{self, Config};
use crate::scaffold::{self, Values};
use crate::sys::{Error, Exit, Result, console, files};

const PYTHON_FILES: [&str; 4] = ["pyproject.toml", "requirements.txt", "setup.py", ".venv"];

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Only set up the check of an adapter that starts this CLI itself: write its table and its glue
    #[arg(long, value_name = "CLI", conflicts_with = "harness")]
    pub adapter: Option<String>,
    /// The glue's language [default: python in a Python project with no package.json, and else node]
    #[arg(long, value_enum, ignore_case = true, requires = "adapter")]
    language: Option<Language>,
    /// The adapter's name in reports
    #[arg(long, default_value = "mine", requires = "adapter")]
    name: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    #[value(alias = "javascript", alias = "typescript")]
    Node,
    Python,
}

pub fn run(args: &Args, cli: &str, root: &Path) -> Result<Exit> {
    let (cli, name) = (&catalog::require(cli).map_err(Error::Input)?.name, &args.name);
    if Registry::open(root)?.config.adapters.contains_key(name) {
        return Err(Error::Input(format!("{} has an adapter `{name}` already: give another --name", config::FILE)));
    }
    let has = |file: &str| root.join(file).exists();
    let is_python = !has("package.json") && PYTHON_FILES.into_iter().any(has);
    let (folder, program) = match args.language.unwrap_or(if is_python { Language::Python } else { Language::Node }) {
        Language::Node => ("glue-node", "node"),
        Language::Python => {
            let environments = [".venv/bin/python", "venv/bin/python"];
            ("glue-python", environments.into_iter().find(|python| has(python)).unwrap_or("python3"))
        }
    };
    let (mut glue, source) = Values(vec![("__BINARY__", cli.clone())]).file(scaffold::files(folder).remove(0));
    if has(&glue) {
        glue = glue.replacen("glue", &format!("glue-{name}"), 1);
    }

    let path = root.join(config::FILE);
    let before = if path.exists() { text::read(&path, config::FILE, text::SETTINGS_LIMIT)? } else { String::new() };
    let table = format!(
        "[adapter.{}]\ncli = {}\ncommand = [{}, {}]\n\
         # Add what it offers: \"sessionId\", \"resume\", \"model\", \"usage\", \"rateLimit\", \"cancel\".\n\
         reports = [\"reply\"]\n",
        if name.contains('.') { json!(name).to_string() } else { name.clone() },
        json!(cli),
        json!(program),
        json!(glue)
    );
    let whole = format!("{}\n\n{table}", before.trim_end()).trim_start().to_owned();
    Config::parse(&whole, config::FILE).map_err(|error| Error::Input(format!("nothing was written: {error}")))?;
    if has(&glue) {
        return Err(Error::Input(format!("nothing was written, as init would replace {glue}")));
    }
    files::write_atomically(&root.join(&glue), source)?;
    files::write_through(&path, whole)?;
    console::say(format!("Wrote [adapter.{name}] to {}, and {glue}.", config::FILE));
    console::say(format!("Next: call your adapter in `run` of {glue}, and then run `clausal check {name}`"));
    Ok(Exit::Passed)
}
