//! `mock --real`: each start is the real CLI in a confinement of its own, over one HOME that keeps its sessions.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use clausal_clauses::core::text;
use clausal_clauses::formats::catalog::{self, Cli};
use clausal_kit::Invocation;
use serde::{Deserialize, Serialize};

use crate::launch::{self, Consent, Install, Launch, Mount, Started};
use crate::record::plans;
use crate::record::scripted::Scripted;
use crate::record::scripted_env::{EnvOptions, ScriptedEnv};
use crate::stand_in::calls::Call;
use crate::stand_in::{self, messages::Start};
use crate::sys::threads::lock;
use crate::sys::{Error, IoContext, Result, os};

/// It begins as the stand-in's own, so that the script is known for a mock.
pub const ARGUMENT: &str = "--stand-in-real";
pub const REQUESTS_FILE: &str = "requests.jsonl";
/// A variable of the caller's that has one of these could lead to an account.
const WITHHELD: [&str; 8] = ["KEY", "TOKEN", "AUTH", "SECRET", "HOME", "DIR", "URL", "PATH"];

#[derive(Serialize, Deserialize)]
pub struct Orders {
    cli: String,
    scenarios: Vec<String>,
    reply: Option<String>,
    /// To install, or else the program that was on `PATH` before the mock.
    release: Option<String>,
    program: PathBuf,
    is_unconfined: bool,
}

impl Orders {
    pub fn new(
        cli: &'static Cli,
        scenarios: &[String],
        reply: Option<String>,
        release: Option<String>,
    ) -> Result<Self> {
        let recorder = super::recorder(cli)?;
        let known = plans::script_names(recorder.require_record_config()?);
        if let Some(unknown) = scenarios.iter().find(|name| !known.contains(name)) {
            let unknown = text::shown(unknown);
            return Err(Error::Input(format!(
                "there is no scripted scenario {unknown}: choose from {}",
                known.join(", ")
            )));
        }
        let program = match &release {
            Some(release) => recorder.install_release(release)?.program,
            None => match which::which_all(&cli.name).into_iter().flatten().find(|found| !stand_in::is_one(found)) {
                Some(found) => found,
                None => {
                    recorder.install().and(Err(Error::Unable(format!("only a mock of {} is on PATH", cli.name))))?
                }
            },
        };
        let is_unconfined = launch::confinement()?.is_none();
        Ok(Self { cli: cli.name.clone(), scenarios: scenarios.into(), reply, release, program, is_unconfined })
    }
}

pub fn main() -> ExitCode {
    let started = stand_in::started().map_err(|error| Error::Unable(error.to_string()));
    let ran = started.and_then(|(dir, orders, start)| run(&dir, &orders, &start));
    ExitCode::from(ran.unwrap_or_else(|error| stand_in::decline(&error.to_string())))
}

fn run(dir: &Path, orders: &Orders, start: &Start) -> Result<u8> {
    if orders.is_unconfined {
        Consent::unconfined().give();
    }
    let cli = catalog::require(&orders.cli).map_err(Error::Input)?;
    let mut call = Call::begin(dir, &cli.name, start).cannot("write in", dir)?;
    let is_a_turn = stand_in::is_a_turn(cli, start);
    let scenario = call.with_state(|state| {
        let scenario = state.scenario(&orders.scenarios);
        state.turns += usize::from(is_a_turn);
        scenario
    });
    let scenario = scenario.cannot("write in", dir)?;
    call.line.scenarios.extend(is_a_turn.then(|| scenario.into()));
    call.save().cannot("write in", dir)?;

    let recorder = super::recorder(cli)?;
    let install = match &orders.release {
        Some(release) => recorder.install_release(release)?,
        None => {
            let mut install = Install::of_cli(&orders.program.to_string_lossy(), None)?;
            install.binary.clone_from(&cli.name);
            install
        }
    };
    let scripted = Scripted::with(&recorder, install, &[])?;
    let options = EnvOptions {
        folder: Some(dir.join(format!(".{}-real", cli.name))),
        ..plans::options_of(scenario, scripted.record_config)
    };
    let env = ScriptedEnv::open(&scripted, scripted.record_config, &options)?;
    env.model.keep_requests(&dir.join(REQUESTS_FILE), call.id()).cannot("write in", dir)?;
    let script = plans::script(&env, scenario, orders.reply.as_deref())?;

    let call = Arc::new(Mutex::new(call));
    let converse = || {
        env.context(|context| {
            let mut launch = context.launcher.launch(&invocation(cli, start, &env));
            show_the_callers_files(&mut launch, cli, start);
            let Started { mut group, listeners } =
                launch.spawn([Stdio::piped(), Stdio::inherit(), Stdio::inherit()])?;
            listeners.into_iter().for_each(|listener| context.launcher.serve(listener));
            let (pipe, call) = (group.child.stdin.take(), Arc::clone(&call));
            std::thread::spawn(move || pipe.map(|pipe| pass_stdin_on(pipe, &call)));
            group.wait(Duration::MAX)
        })
    };
    let status = env.model.play(script, converse).0.cannot("start", &orders.program)?;
    // Held to the end, so that no line is left half written.
    std::mem::forget(lock(&call));
    Ok(status.map_or(1, os::shell_code))
}

/// With the caller's variables for this CLI, but none that the scripted model needs or that leads elsewhere.
fn invocation(cli: &Cli, start: &Start, env: &ScriptedEnv<'_>) -> Invocation {
    let is_passed = |name: &String| {
        name.starts_with(&format!("{}_", cli.name.to_uppercase()))
            && !WITHHELD.iter().any(|word| name.contains(word))
            && !env.record_config().env.contains_key(name)
    };
    let env = start.env.clone().into_iter().filter(|(name, _)| is_passed(name)).collect();
    Invocation { binary: cli.name.clone(), args: start.args.clone(), stdin: None, env }
}

/// The folder and the paths in the arguments, to read. Only the file for the reply can be written.
fn show_the_callers_files(launch: &mut Launch, cli: &Cli, start: &Start) {
    let private = [std::env::home_dir(), Some(std::env::temp_dir()), Some(launch::HOME.into())].into_iter().flatten();
    let private: Vec<_> = private.collect();
    let may_be_shown = |path: &PathBuf| path.exists() && !private.iter().any(|folder| folder.starts_with(path));
    if may_be_shown(&start.cwd) {
        launch.command.current_dir(&start.cwd).env("PWD", &start.cwd);
    }
    let reading = cli.arguments(cli.newest()).read_past_refusals(&start.args).0;
    let values = reading.flags.iter().filter_map(|(_, value)| value.as_ref()).filter(|value| value.starts_with('/'));
    launch
        .mount([start.cwd.clone()].into_iter().chain(values.map(PathBuf::from)).filter(may_be_shown).map(Mount::read));
    let reply = cli.stand_in.reply_file.as_ref().and_then(|flag| reading.value(flag)).map(|file| start.cwd.join(file));
    launch.mount(
        reply.filter(|file| std::fs::File::options().create(true).append(true).open(file).is_ok()).map(Mount::write),
    );
}

fn pass_stdin_on(mut pipe: impl Write, call: &Mutex<Call>) -> io::Result<()> {
    let (mut all, mut chunk) = (Vec::new(), vec![0; 1 << 20]);
    while let length @ 1.. = io::stdin().read(&mut chunk)? {
        all.extend(&chunk[..length]);
        let mut call = lock(call);
        call.line.stdin = String::from_utf8_lossy(&all).into_owned();
        call.save()?;
        drop(call);
        pipe.write_all(&chunk[..length])?;
    }
    Ok(())
}
