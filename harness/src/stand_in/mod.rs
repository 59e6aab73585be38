//! The stand-in: clausal under a CLI's name, which behaves as that CLI does and prints what it printed.
//!
//! It is a short script that starts clausal and ends in its [`Orders`]. So it needs no variable, which adapters filter.

mod control;
mod input;
pub mod messages;
mod output;
mod purpose;

use std::io;
use std::path::Path;
use std::process::ExitCode;

use clausal_clauses::formats::catalog::arguments::{Arguments, Reading};
use clausal_clauses::formats::catalog::{self, Cli};

use self::messages::{Begin, Input, Orders, Purpose, Remote, Source, Start};
pub use self::output::CHILD_TIME;
use crate::sys::{Result, files};

/// The first argument that makes this executable a stand-in. The second is its script.
pub const ARGUMENT: &str = "--stand-in";
/// The longest first line that every kernel reads of a script.
const LONGEST_SHEBANG: usize = 127;
/// Where it has nothing recorded to print. No CLI of the catalog exits so.
const UNRECORDED: u8 = 70;

/// `clausal` is the path of this program where the script runs.
pub fn install(script: &Path, clausal: &Path, orders: &Orders) -> Result<()> {
    let clausal = clausal.to_string_lossy();
    let direct = format!("#!{clausal} {ARGUMENT}");
    // A shell would mend a stale `PWD`, so it is taken only for a path that a first line cannot hold.
    let opening = match direct.len() <= LONGEST_SHEBANG && !clausal.contains(char::is_whitespace) {
        true => direct,
        false => format!("#!/bin/sh\nexec {} {ARGUMENT} \"$0\" \"$@\"", shlex::try_quote(&clausal).unwrap_or_default()),
    };
    let orders = serde_json::to_string(orders).expect("its keys are strings");
    files::write_executable(script, format!("{opening}\n{orders}\n"))
}

pub fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(2);
    let script = args.next().unwrap_or_default();
    let start = Start::now(args.map(|arg| arg.to_string_lossy().into_owned()).collect());
    ExitCode::from(play(Path::new(&script), &start).unwrap_or_else(|error| decline(&error.to_string())))
}

fn decline(why: &str) -> u8 {
    output::print("", &format!("clausal's stand-in: {why}\n"));
    UNRECORDED
}

fn play(script: &Path, start: &Start) -> io::Result<u8> {
    let orders: Orders = serde_json::from_str(std::fs::read_to_string(script)?.lines().last().unwrap_or_default())?;
    let cli = catalog::require(&orders.cli).map_err(io::Error::other)?;
    let arguments = cli.arguments(&orders.release);
    let (purpose, reading) = purpose::of(cli, &orders, &arguments, start);
    let mut source = Remote::connect(&orders.socket)?;
    let begin = source.begin(start, &purpose)?;
    match (purpose, &begin.declined) {
        (Purpose::Probe(answer) | Purpose::Refused { answer, .. }, _) => {
            output::print(&answer.stdout, &answer.stderr);
            Ok(answer.exit_code as u8)
        }
        (Purpose::Unrecorded(asked), _) => Ok(decline(&format!("there is no recording of `{asked}`"))),
        (_, Some(why)) => Ok(decline(why)),
        (Purpose::Turn { is_two_way }, None) => {
            let mut stand_in = StandIn { cli, arguments, reading, source: &mut source };
            if is_two_way && !begin.exits_unread {
                control::serve(&mut stand_in)
            } else {
                stand_in.one_turn(start, &begin)
            }
        }
    }
}

/// One start that is a turn.
struct StandIn<'a> {
    cli: &'static Cli,
    arguments: Arguments,
    reading: Reading,
    source: &'a mut dyn Source,
}

impl StandIn<'_> {
    fn one_turn(&mut self, start: &Start, begin: &Begin) -> io::Result<u8> {
        let input = if begin.exits_unread { Input::default() } else { input::read(self, start, begin)? };
        let playback = self.source.turn(&input)?.map_err(io::Error::other)?;
        output::play(self, &playback)?;
        Ok(playback.exit_code as u8)
    }
}
