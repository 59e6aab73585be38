//! `clausal run`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clausal_clauses::agent_cli::subject::CallResult;
use clausal_clauses::core::secrets;
use clausal_kit::run::watch::Stop;
use clausal_kit::{McpServer, Pin, Request};
use serde_json::{Value, json};

use super::session::Running;
use crate::record::live::{self, Asked};
use crate::registry::WorkingDir;
use crate::report::{Listing, json};
use crate::sys::{Error, Exit, IoContext, Result, console, process};

/// What a shell gives for Ctrl-C.
const CANCELLED: u8 = 130;

/// Drive the installed CLI through a provider, with your login, and print the reply
#[derive(clap::Args)]
pub struct Args {
    /// The provider's name, its folder or its provider.mjs
    name: PathBuf,
    /// The text for the agent, or - to read it from stdin. Put -- before a text that starts with a dash
    #[arg(required_unless_present = "compact")]
    prompt: Option<String>,
    /// The folder that the agent works in [default: this one]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Stop the turn after this long [default: no limit]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// With json, stdout gets a line for each event as it comes, and then one for the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Listing,
    /// With --format json: keep text that looks like a secret as it is
    #[arg(long)]
    unredacted: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The request")]
struct Options {
    /// The model to answer with
    #[arg(long)]
    model: Option<String>,
    /// How hard the model should think, in the CLI's own words
    #[arg(long)]
    effort: Option<String>,
    /// Continue this session
    #[arg(long, value_name = "ID", visible_alias = "resume", value_parser = NonEmptyStringValueParser::new())]
    session_id: Option<String>,
    /// Continue it under a new id
    #[arg(long, requires = "session_id")]
    fork: bool,
    /// Compact its history, and answer no prompt
    #[arg(long, requires = "session_id")]
    compact: bool,
    /// Keep the agent from writing
    #[arg(long)]
    read_only: bool,
    /// Stop once this many dollars are spent
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    budget_usd: Option<f64>,
    /// Standing instructions, beside the prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: Option<String>,
    /// One more folder that the agent may write in. Repeatable
    #[arg(long = "writable-root", value_name = "DIR")]
    writable_roots: Vec<PathBuf>,
    /// The context size at which the CLI should compact by itself
    #[arg(long, value_name = "TOKENS")]
    autocompact_tokens: Option<u64>,
    /// An MCP server to add to your own. The command is split into words, and no shell runs it
    #[arg(long, value_name = "NAME=COMMAND", value_parser = server)]
    mcp: Option<McpServer>,
}

fn dollars(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0).ok_or("give a number above 0")
}

fn server(text: &str) -> std::result::Result<McpServer, &'static str> {
    let parse = || {
        let (name, command) = text.split_once('=').filter(|(name, _)| !name.is_empty())?;
        let mut words = shlex::split(command)?.into_iter();
        Some(McpServer { name: name.into(), command: words.next()?, args: words.collect(), file: None })
    };
    parse().ok_or("write it as in 'notes=notes-server --stdio'")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let found = WorkingDir::open()?.provider(&args.name)?;
    let (format, unredacted) = (args.format, args.unredacted);
    let asked = asked(args)?;
    let Some(recorder) = Running::default().open(&found)? else { return Ok(ExitCode::from(Exit::ProviderWrong as u8)) };
    let print = |key: &str, value: Value| {
        if format == Listing::Json {
            let line = json!({key: value}).to_string();
            console::print_rendered(&json::escaped(&if unredacted { line } else { secrets::redact(&line).into() }));
        }
    };
    let cancel = process::INTERRUPT_CANCELS.get_or_init(Default::default);
    let on_event = |event: &str| print("event", serde_json::from_str(event).unwrap_or_default());
    let (mut result, stop) = live::turn(&recorder, &asked, cancel, &on_event)?;
    if format == Listing::Human {
        tell(&result, stop.as_ref().map(|stop| format!("{} {stop}", recorder.binary)));
    }
    let exit = match stop {
        Some(Stop::Cancelled) => CANCELLED,
        _ => u8::from(result.ok() != Some(true)),
    };
    result.json["stopped"] = json!(stop.map(|stop| match stop {
        Stop::Cancelled => "cancelled",
        Stop::TimedOut(_) => "timedOut",
        Stop::TooMuchOutput(_) => "tooMuchOutput",
        _ => "killed",
    }));
    print("result", result.json);
    Ok(ExitCode::from(exit))
}

fn asked(Args { prompt, dir, timeout, options, .. }: Args) -> Result<Asked> {
    let mut prompt = prompt.unwrap_or_default();
    if prompt == "-" {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).cannot("read", Path::new("stdin"))?;
        prompt = clausal_clauses::core::text::decode(&bytes, "stdin")?;
    }
    if prompt.trim().is_empty() && !options.compact {
        return Err(Error::Input("the prompt is empty".into()));
    }
    let folder = |flag: &str, path: &Path| {
        let found = dunce::canonicalize(path).ok().filter(|path| path.is_dir());
        found.ok_or_else(|| Error::Input(format!("{flag} {} is no folder", path.display())))
    };
    let root = |path: &PathBuf| Ok(folder("--writable-root", path)?.to_string_lossy().into_owned());
    let Options { model, effort, session_id, fork, compact, read_only, budget_usd, instructions, .. } = options;
    Ok(Asked {
        request: Request {
            prompt,
            session_id,
            fork,
            read_only,
            budget_usd,
            instructions,
            writable_roots: options.writable_roots.iter().map(root).collect::<Result<_>>()?,
            autocompact_tokens: options.autocompact_tokens,
            compact,
        },
        pin: Some(Pin { model, effort }).filter(|pin| *pin != Pin::default()),
        mcp: options.mcp,
        dir: folder("--dir", &dir.unwrap_or(".".into()))?,
        timeout: timeout.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into())),
    })
}

/// Only the reply goes to stdout.
fn tell(result: &CallResult, stop: Option<String>) {
    let stream = |name: &str| result.json[name].as_str().unwrap_or_default().to_owned();
    let limit = &result.json["rateLimit"];
    if result.ok() == Some(true) {
        console::say(result.reply().map_or_else(|| stream("stdout"), String::from).trim_end());
    } else if result.has_limit() && stop.is_none() {
        let until = limit["resetsAt"].as_str().map(|time| format!(" until {time}")).unwrap_or_default();
        console::tell(format!("error: a usage limit holds{until}: {}", limit["message"].as_str().unwrap_or_default()));
    } else {
        let words = live::cause(stream("stdout"), stream("stderr"));
        console::tell(format!("error: {}{words}", stop.unwrap_or("the turn failed".into())));
    }
    if let Some(id) = result.session_id() {
        console::tell(format!("To go on: --session-id {}", shlex::try_quote(id).unwrap_or_default()));
    }
}
