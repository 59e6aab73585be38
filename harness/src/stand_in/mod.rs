//! The stand-in: clausal under a CLI's name, which behaves as that CLI does and prints what it printed.
//!
//! It is a short script that starts clausal and ends in its [`Orders`]. So it needs no variable, which adapters filter.

pub mod calls;
mod dialogue;
mod ids;
mod input;
pub mod messages;
pub mod mock;
mod output;
mod purpose;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clausal_clauses::agent_cli::adapter::Conduct;
use clausal_clauses::core::text;
use clausal_clauses::formats::catalog::arguments::{Arguments, Reading};
use clausal_clauses::formats::catalog::{self, Cli, Mode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::messages::{Begin, Input, Orders, Origin, Purpose, Remote, Source, Start};
pub use self::output::CHILD_TIME;
use crate::sys::{IoContext, Result, files, os};

/// The first argument that makes this executable a stand-in. The second is its script.
pub const ARGUMENT: &str = "--stand-in";
/// The longest first line that every kernel reads of a script.
const LONGEST_SHEBANG: usize = 127;
/// Where it has nothing recorded to print. No CLI of the catalog exits so.
const UNRECORDED: u8 = 70;

/// `clausal` is the path of this program where the script runs, and `argument` what it is started with.
pub fn install(script: &Path, clausal: &Path, argument: &str, orders: &impl Serialize) -> Result<()> {
    let clausal = clausal.to_string_lossy();
    let direct = format!("#!{clausal} {argument}");
    // A shell would mend a stale `PWD`, so it is taken only for a path that a first line cannot hold.
    let opening = match direct.len() <= LONGEST_SHEBANG && !clausal.contains(char::is_whitespace) {
        true => direct,
        false => format!("#!/bin/sh\nexec {} {argument} \"$0\" \"$@\"", shlex::try_quote(&clausal).unwrap_or_default()),
    };
    let orders = serde_json::to_string(orders).expect("its keys are strings");
    files::write_executable(script, format!("{opening}\n{orders}\n"))?;
    if let [_, exe, cmd] = &self::files(script)[..] {
        let _absent_at_first = std::fs::remove_file(exe);
        std::fs::hard_link(&*clausal, exe).or_else(|_| std::fs::copy(&*clausal, exe).map(drop)).cannot("write", exe)?;
        files::write_atomically(cmd, "@\"%~dpn0.exe\" %*\r\n")?;
    }
    Ok(())
}

/// All that [`install`] writes. Windows runs no script, so there a copy of clausal lies beside it under the CLI's name.
pub fn files(script: &Path) -> Vec<PathBuf> {
    let endings: &[&str] = if cfg!(windows) { &["", "exe", "cmd"] } else { &[""] };
    endings.iter().map(|ending| script.with_added_extension(ending)).collect()
}

/// The one of these that a host should start.
pub fn program(script: &Path) -> PathBuf {
    script.with_added_extension(std::env::consts::EXE_EXTENSION)
}

/// The arguments of this process. For `CLI.exe` beside a script, they begin as if the script had been started.
pub fn own_arguments() -> impl Iterator<Item = OsString> {
    let as_the_script = || {
        let exe = std::env::current_exe()
            .ok()
            .filter(|exe| exe.extension().is_some_and(|it| it.eq_ignore_ascii_case("exe")))?;
        let script = exe.with_extension("");
        Some([argument_in(&script)?.into(), script.into()])
    };
    as_the_script().into_iter().flatten().chain(std::env::args_os().skip(1))
}

fn argument_in(script: &Path) -> Option<String> {
    let source = text::read(script, "", text::SETTINGS_LIMIT).ok().filter(|source| source.starts_with("#!"))?;
    source.lines().take(2).flat_map(str::split_whitespace).find(|word| word.starts_with(ARGUMENT)).map(String::from)
}

/// Whether this file is one that [`install`] wrote.
pub fn is_one(script: &Path) -> bool {
    argument_in(script).is_some() || cfg!(windows) && argument_in(&script.with_extension("")).is_some()
}

/// The folder of the script that this process was started by, its orders, and its own arguments.
pub fn started<T: DeserializeOwned>() -> io::Result<(PathBuf, T, Start)> {
    let mut args = own_arguments().skip(1);
    let script = dunce::canonicalize(args.next().unwrap_or_default())?;
    let orders = serde_json::from_str(std::fs::read_to_string(&script)?.lines().last().unwrap_or_default())?;
    let start = Start::now(args.map(|arg| arg.to_string_lossy().into_owned()).collect());
    Ok((script.with_file_name(""), orders, start))
}

pub fn main() -> ExitCode {
    let played = started().and_then(|(dir, orders, start)| play(&dir, &orders, &start));
    ExitCode::from(played.unwrap_or_else(|error| decline(&error.to_string())))
}

pub fn decline(why: &str) -> u8 {
    output::print("", &format!("clausal's stand-in: {}\n", crate::sys::console::safe(why)));
    UNRECORDED
}

/// Whether the newest release would take this start for a turn.
pub fn is_a_turn(cli: &Cli, start: &Start) -> bool {
    matches!(purpose::of(cli, cli.newest(), &[], &cli.arguments(cli.newest()), start).0, Purpose::Turn { .. })
}

fn play(dir: &Path, orders: &Orders, start: &Start) -> io::Result<u8> {
    if let Origin::Real { socket, program, env } = &orders.origin {
        Remote::connect(socket)?.begin(start, &Purpose::Real)?;
        return Err(os::become_program(Command::new(program).args(&start.args).envs(env.iter().cloned())));
    }
    let unknown = Cli::unknown(&orders.cli);
    let (cli, release) = (catalog::find(&orders.cli).unwrap_or(&unknown), orders.release.as_str());
    let arguments = cli.arguments(release);
    let (purpose, reading) = purpose::of(cli, release, &orders.probes, &arguments, start);
    let called =
        Called { cli, release, mode: arguments.mode(&reading, &cli.modes), arguments: &arguments, reading: &reading };
    let mut source: Box<dyn Source> = match &orders.origin {
        Origin::Mock(mock) => Box::new(mock::Mock::open(dir, mock, called)?),
        Origin::Check(socket) | Origin::Real { socket, .. } => Box::new(Remote::connect(socket)?),
    };
    let begin = source.begin(start, &purpose)?;
    let mut stand_in = StandIn { called, source: &mut *source };
    match (purpose, &begin.declined) {
        (Purpose::Probe(answer) | Purpose::Refused { answer, .. }, _) => {
            output::print(&answer.stdout, &answer.stderr);
            Ok(answer.exit_code as u8)
        }
        (_, Some(why)) => Ok(decline(why)),
        (Purpose::Unrecorded(asked), _) => Ok(decline(&format!("there is no recording of `{asked}`"))),
        (Purpose::Turn { protocol: Some(protocol) }, _) if begin.conduct != Conduct::ExitsUnread => {
            dialogue::serve(&mut stand_in, protocol, begin.conduct)
        }
        _ => stand_in.one_turn(start, &begin),
    }
}

/// The CLI, and what it reads in the arguments of this start.
#[derive(Clone, Copy)]
struct Called<'a> {
    cli: &'a Cli,
    release: &'a str,
    arguments: &'a Arguments,
    reading: &'a Reading,
    mode: Option<&'a Mode>,
}

/// One start that is a turn.
struct StandIn<'a> {
    called: Called<'a>,
    source: &'a mut dyn Source,
}

impl StandIn<'_> {
    fn one_turn(&mut self, start: &Start, begin: &Begin) -> io::Result<u8> {
        let is_unread = begin.conduct == Conduct::ExitsUnread || begin.skips_stdin;
        let input = if is_unread { Input::default() } else { input::read(self.called, start, begin)? };
        let playback = self.source.turn(&input)?.map_err(io::Error::other)?;
        let playback = output::as_asked(self, playback, None)?;
        output::begin(&playback);
        let pace = std::time::Duration::from_millis(playback.pace_ms);
        let paced = playback.stdout.split_inclusive(|character| character == '\n' && !pace.is_zero());
        for (number, part) in paced.enumerate() {
            std::thread::sleep(pace * number.min(1) as u32);
            output::deliver(part, playback.conduct);
        }
        if matches!(playback.conduct, Conduct::Hangs { .. }) {
            self.source.note(&messages::Note::Hangs)?;
        }
        output::end(playback.conduct)?;
        Ok(playback.exit_code as u8)
    }
}
