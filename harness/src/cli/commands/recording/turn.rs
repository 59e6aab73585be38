//! `clausal turn`.

use std::path::PathBuf;

use super::session::{Recording, Session};
use crate::record::{scripted, thread};
use crate::registry::WorkingDir;
use crate::sys::{Error, Exit, Result, console};

/// Record a turn in which the agent calls a tool of the host's MCP server
#[derive(clap::Args)]
pub struct Args {
    /// The provider's name or folder
    name: PathBuf,
    #[command(flatten)]
    recording: Recording,
}

pub fn run(Args { name, recording }: Args) -> Result<Exit> {
    let found = WorkingDir::open()?.provider(&name)?;
    let Some(recorder) = recording.running.open(&found)? else { return Ok(Exit::ProviderWrong) };
    if !recorder.claims("threadTools") {
        let why = "its `threadTools` is none, so it gives the CLI no MCP server";
        return Err(Error::Input(format!("{} cannot post on a thread: {why}", recorder.name)));
    }
    let (store, names) = (recording.store(&found), ["thread".to_owned()]);
    let session = Session::new(&recorder, &store, true, recording.force);
    if recording.scripted {
        session.scripted(&scripted::select(&recorder, &names)?, &recording.running)?;
    } else {
        session.with_account(&names, recording.pin())?;
    }
    if session.exit() == Exit::Passed {
        let posts = thread::read(&store.dir.join(thread::FILE)).unwrap_or_default();
        console::say(thread::lines(&posts).trim_end());
        console::tell(format!("Saved {} and the capture `thread` in {}.", thread::FILE, store.label()));
    }
    Ok(session.exit())
}
