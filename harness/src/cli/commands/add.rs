//! `clausal add`.

use std::path::{Path, PathBuf};

use clausal_clauses::core::{Verdict, digest, text};

use crate::checks::gate;
use crate::checks::index::{self, Download, Entry, Location, listing};
use crate::registry::{Limits, MODULE_FILE, Program, WorkingDir};
use crate::report::human;
use crate::run::{Outcome, ProviderOutcome};
use crate::sys::{Error, Exit, Result, console, files};

/// Install a provider.mjs, if its digest matches and it passes `gate`
#[derive(clap::Args)]
pub struct Args {
    /// A listed provider, or a file on this machine
    #[arg(value_name = "NAME or FILE")]
    wanted: String,
    /// The index to read; a FILE is compared with it only if this is given [default: this registry's index.json]
    #[arg(long, value_name = "PATH or URL")]
    index: Option<String>,
    /// Where NAME/provider.mjs goes
    #[arg(long, value_name = "DIR", default_value = ".")]
    into: PathBuf,
}

/// Why nothing is installed: the file is at fault, or else the call or this machine.
enum NotInstalled {
    File(String),
    Other(Error),
}

impl<T: Into<Error>> From<T> for NotInstalled {
    fn from(error: T) -> Self {
        Self::Other(error.into())
    }
}

type Vetted<T> = std::result::Result<T, NotInstalled>;

pub fn run(args: Args) -> Result<Exit> {
    let limits = WorkingDir::open()?.registry.config.limits;
    let is_file = [".mjs", ".js"].iter().any(|ending| args.wanted.to_lowercase().ends_with(ending))
        || (index::check_name(&args.wanted).is_err() && Path::new(&args.wanted).is_file());
    let vetted = match () {
        () if args.wanted.contains("://") => {
            return Err(Error::Input("a bare URL has no digest to check: use `clausal add NAME --index URL`".into()));
        }
        () if is_file => local(&args, limits),
        () => listed(&args, limits),
    };
    let (name, bytes) = match vetted {
        Ok(vetted) => vetted,
        Err(NotInstalled::Other(error)) => return Err(error),
        Err(NotInstalled::File(reason)) => {
            console::tell(format!("error: nothing was installed, as {reason}"));
            return Ok(Exit::ProviderWrong);
        }
    };
    let path = args.into.join(name).join(MODULE_FILE);
    let verb = if path.exists() { "Replaced" } else { "Installed" };
    files::write_atomically(&path, &bytes)?;
    console::say(format!("{verb} {} (SHA-256 {}).", text::label(&path, Path::new(".")), digest::of_bytes(&bytes)));
    Ok(Exit::Passed)
}

fn listed(args: &Args, limits: Limits) -> Vetted<(String, Vec<u8>)> {
    index::check_name(&args.wanted)?;
    let index = Location::of_index(args.index.as_deref())?;
    let file = find(&index, &args.wanted)?;
    let location = index.of_file(&file)?;
    let bytes = location.read(limits.module_bytes())?;
    check_digest(&bytes, &file, &location)?;
    match name_in(&bytes, &location, limits)? {
        name if name == args.wanted => Ok((name, bytes)),
        name => {
            Err(NotInstalled::File(format!("{location} calls itself {}, not `{}`", text::shown(&name), args.wanted)))
        }
    }
}

fn local(args: &Args, limits: Limits) -> Vetted<(String, Vec<u8>)> {
    let location = Location::Path(args.wanted.as_str().into());
    let bytes = location.read(limits.module_bytes())?;
    let name = name_in(&bytes, &location, limits)?;
    index::check_name(&name)?;
    if args.index.is_some() {
        check_digest(&bytes, &find(&Location::of_index(args.index.as_deref())?, &name)?, &location)?;
    }
    Ok((name, bytes))
}

fn find(index: &Location, name: &str) -> Result<Download> {
    let entries = index::read(index)?;
    let problem = match entries.iter().filter(|entry| entry.name == name).collect::<Vec<_>>()[..] {
        [Entry { file: Some(file), .. }] => return Ok(file.clone()),
        [Entry { source: Some(source), .. }] => format!(
            "`{name}` is a Rust crate, with no file to install: take it from {} in the repository of {index}",
            console::safe_line(&source.path)
        ),
        [_] => format!("{index} gives no file for `{name}`"),
        [] => match text::closest(name, entries.iter().map(|entry| entry.name.as_str())) {
            Some(meant) => format!("{index} does not list `{name}`: did you mean `{meant}`?"),
            None => format!("{index} does not list `{name}`: `clausal search` shows what it does"),
        },
        _ => format!("{index} lists `{name}` more than once"),
    };
    Err(Error::Input(problem))
}

fn check_digest(bytes: &[u8], file: &Download, location: &Location) -> Vetted<()> {
    let actual = digest::of_bytes(bytes);
    match file.sha256.trim().eq_ignore_ascii_case(&actual) {
        true => Ok(()),
        false => Err(NotInstalled::File(format!(
            "the SHA-256 of {location} is {actual}, and the index gives {}: the file was changed or cut short",
            text::shown(&file.sha256)
        ))),
    }
}

/// Holds a module to the gate, and only then runs it to ask its name.
fn name_in(bytes: &[u8], location: &Location, limits: Limits) -> Vetted<String> {
    let label = location.to_string();
    let source = text::decode(bytes, &label)?;
    let findings = gate::module(&source, &label)?;
    if !findings.is_empty() {
        let checks = vec![Outcome::of(gate::RULE.id, Ok(Verdict::of(findings)), false)];
        let provider = ProviderOutcome {
            is_adapter: false,
            name: MODULE_FILE.into(),
            contract: String::new(),
            path: ".".into(),
            checks,
        };
        console::print_rendered(&human::failures(&provider));
        return Err(NotInstalled::File(format!("{label} does not pass the check `gate`")));
    }
    match listing::describe(&Program::Module { label: MODULE_FILE.into(), source: source.into() }, limits)? {
        Ok(description) if description.api_version == 1 => Ok(description.name),
        Ok(description) => {
            Err(NotInstalled::File(format!("{label} has apiVersion {}, not 1", description.api_version)))
        }
        Err(finding) => Err(NotInstalled::File(format!("{label} is no provider: {}", finding.message))),
    }
}
