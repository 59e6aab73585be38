//! `clausal new`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use clausal_clauses::core::text;
use clausal_clauses::formats::catalog;

use crate::checks::index;
use crate::contracts;
use crate::registry::{Registry, record_config};
use crate::scaffold::{self, Language, Template, Values};
use crate::sys::{Error, Exit, IoContext, Result, console, files, process};

/// What a crate cannot be called, or imported as: Rust's keywords, its own crates, and those that a stage holds.
const RESERVED: &str = "abstract alloc as async await become box break build clausal_kit const continue core crate deps \
    do dyn else enum examples extern false final fn for gen if impl in incremental jiff let loop macro match mod move \
    mut override priv proc_macro pub ref return self serde serde_json static std struct super test trait true try \
    type typeof unsafe unsized use virtual where while yield";

/// Start a provider from a template
#[derive(clap::Args)]
pub struct Args {
    /// Lowercase letters, digits and dashes
    name: String,
    /// The agent CLI that it drives, by its bare name
    #[arg(long, value_name = "CLI")]
    binary: Option<String>,
    /// Write it in TypeScript
    #[arg(long)]
    typescript: bool,
    /// The contract that it is held to
    #[arg(long, value_name = "ID", default_value = "agent-cli")]
    contract: String,
}

pub fn run(args: Args) -> Result<Exit> {
    index::check_name(&args.name)?;
    let template = template(&args)?;
    let binary = binary(&args, template)?;
    let working_dir = std::env::current_dir().cannot("read", Path::new("."))?;
    let Some(root) = Registry::root_above(&working_dir) else {
        return Err(Error::Input("this folder is in no registry: run `clausal init` first".into()));
    };
    let dir = Registry::open(root)?.providers_dir().join(&args.name);
    if dir.symlink_metadata().is_ok() {
        return Err(Error::Input(format!("{} exists already", text::label(&dir, &working_dir))));
    }

    let values = values(&args.name, binary, &text::label(&dir, root));
    let needs_kit = uses(template, "__KIT__") && !root.join(scaffold::KIT_FOLDER).exists();
    let shared = template
        .shared
        .into_iter()
        .flat_map(scaffold::files)
        .map(|file| values.file(file))
        .chain(scaffold::kit().filter(|_| needs_kit));
    for (path, contents) in shared.filter(|(path, _)| !root.join(path).exists()) {
        files::write_atomically(&root.join(path), contents)?;
    }
    for (path, contents) in template.files().map(|file| values.file(file)) {
        files::write_atomically(&dir.join(path), contents)?;
    }
    let is_known = catalog::find(binary).is_some();
    if is_known {
        let settings = format!(
            "# clausal knows how to record {binary}. Keys that you add replace its own.\nextends = \"{binary}\"\n"
        );
        files::write_atomically(&dir.join(record_config::FILE), settings)?;
    }
    if let Ok(driver) = contracts::find(Some(template.contract)) {
        driver.adopt(&Registry::open(root)?, &args.name, &dir)?;
    }

    console::say(format!("Created {}. Next:", text::label(&dir, &working_dir)));
    for (number, step) in (1..).zip(template.next) {
        console::say(format!(
            "  {number}. {}",
            values.fill(if is_known { step.trim_end_matches(scaffold::AND_ITS_MODEL) } else { step })
        ));
    }
    if is_known {
        console::say(format!("For its arguments, read cli.toml after `clausal catalog {binary} --out DIR`."));
    }
    Ok(Exit::Passed)
}

fn template(args: &Args) -> Result<&'static Template> {
    let mut of_contract =
        scaffold::PROVIDERS.iter().filter(|template| template.contract.eq_ignore_ascii_case(&args.contract)).peekable();
    if of_contract.peek().is_none() {
        let mut known: Vec<&str> = scaffold::PROVIDERS.iter().map(|template| template.contract).collect();
        known.dedup();
        return Err(Error::Input(format!("unknown contract `{}`: choose from {}", args.contract, known.join(", "))));
    }
    of_contract
        .find(|template| !args.typescript || template.language == Language::TypeScript)
        .ok_or_else(|| Error::Input(format!("the {} contract has no TypeScript template", args.contract)))
}

fn uses(template: &Template, placeholder: &str) -> bool {
    template.files().any(|(_, text)| text.contains(placeholder))
}

fn binary<'a>(args: &'a Args, template: &Template) -> Result<&'a str> {
    let is_bare = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._+-".contains(letter))
    };
    match (args.binary.as_deref(), uses(template, "__BINARY__")) {
        (Some(binary), true) if is_bare(binary) => Ok(binary),
        (Some(binary), true) => {
            Err(Error::Input(format!("--binary takes a bare program name, with no path or arguments, not {binary:?}")))
        }
        (None, true) => Err(Error::Input(format!("name the CLI to drive: clausal new {} --binary CLI", args.name))),
        (Some(_), false) => Err(Error::Input(format!("the {} contract takes no --binary", args.contract))),
        (None, false) => Ok(""),
    }
}

/// `folder` is the provider's, from the registry's root.
fn values(name: &str, binary: &str, folder: &str) -> Values {
    let is_usable =
        name.starts_with(char::is_alphabetic) && !RESERVED.split(' ').any(|word| word == name.replace('-', "_"));
    let package = if is_usable { name.into() } else { format!("provider-{name}") };
    let author = serde_json::json!(git_user().unwrap_or_else(|| format!("The authors of {name}"))).to_string();
    Values(vec![
        ("__NAME__", name.into()),
        ("__BINARY__", binary.into()),
        ("__RELEASE__", catalog::find(binary).map(|cli| format!(" --release {}", cli.newest())).unwrap_or_default()),
        ("__FOLDER__", folder.into()),
        ("__CRATE__", package.replace('-', "_")),
        ("__PACKAGE__", package),
        ("__KIT__", "../".repeat(Path::new(folder).iter().count()) + scaffold::KIT_FOLDER),
        // It stands inside a JSON or YAML string.
        ("__AUTHOR__", author[1..author.len() - 1].into()),
    ])
}

fn git_user() -> Option<String> {
    let answer = process::run(Command::new("git").args(["config", "user.name"]), Duration::from_secs(10)).ok()?;
    Some(answer.stdout.trim().to_owned()).filter(|name| !name.is_empty())
}
