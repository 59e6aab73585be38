//! Recording with the person's own login, settings and network.

use std::path::PathBuf;

use clausal_clauses::formats::capture::{Asked, Expect, NOTICE, Origin, Scenario};
use clausal_kit::protocol::Method;
use clausal_kit::{Pin, Request};

use super::cli_run::{CliRun, NotRecorded, Recorded, Recording, RunContext, unknown_session};
use super::recorder::Recorder;
use super::redact::Redactor;
use super::runner::Direct;
use super::{shape, thread};
use crate::launch::Install;
use crate::sys::cache::Cache;
use crate::sys::files::write_atomically;
use crate::sys::{Error, IoContext, Result, Scratch};

const SOME_UUID: &str = "6f1c2a9e-3b7d-4e58-a1c4-d92b85e7f3a6";
const SOURCE: &str = "Recorded with an account.";
const FAILED: &str = "the CLI failed: it may want a login, or be at a limit";

pub struct Account<'a> {
    recorder: &'a Recorder,
    install: Install,
    workspace: PathBuf,
    pin: Option<Pin>,
    zone: String,
    redactor: Redactor,
    /// Holds the thread.
    scratch: Scratch,
    pub version: Option<String>,
}

pub fn local_zone() -> String {
    clausal_kit::run::this_machine("").time_zone
}

/// Why an account cannot give this capture.
pub fn obstacle(name: &str, scenario: Scenario) -> Option<&'static str> {
    match scenario {
        Scenario::Auth if !name.starts_with("auth-in") && !name.starts_with("auth-out") => {
            Some("say which it is: `auth-in` while you are logged in, or `auth-out` while you are not")
        }
        Scenario::Auth | Scenario::Thread => None,
        Scenario::Recovered | Scenario::Warning => Some("it cannot be ordered: use --scripted or --from-log"),
        _ => scenario.default_ok().is_none().then_some("only the scripted model can see its effect: use --scripted"),
    }
}

impl<'a> Account<'a> {
    pub fn open(recorder: &'a Recorder, pin: Option<Pin>) -> Result<Self> {
        let (install, scratch) = (recorder.install()?, Scratch::new()?);
        // The same from run to run, as CLIs keep their sessions by folder.
        let workspace = Cache::open()?.stage(&format!("workspace-{}", recorder.name));
        std::fs::create_dir_all(&workspace).cannot("make", &workspace)?;
        let mut redactor = Redactor::of_this_machine(Some(&install));
        redactor.hide(&workspace, "/home/user/project");
        redactor.hide(scratch.path(), super::confine::EXCHANGE);
        let mut account =
            Self { recorder, install, workspace, pin, zone: local_zone(), redactor, scratch, version: None };
        account.version = account.context(|context| context.ask_version())?;
        Ok(account)
    }

    fn context<T>(&self, visit: impl FnOnce(&RunContext) -> T) -> T {
        visit(&RunContext {
            client: None,
            recorder: self.recorder,
            launcher: &Direct { program: &self.install.program, workspace: &self.workspace, env: None },
            redactor: &self.redactor,
            origin: Origin::Account,
            zone: &self.zone,
            version: self.version.as_deref(),
        })
    }

    fn call(&self, method: Method, asked: Asked) -> std::result::Result<CliRun, NotRecorded> {
        let cli_run = self.context(|context| context.call(method, Asked { pin: self.pin.clone(), ..asked }))?;
        cli_run.require_an_end("run it once by hand: it may be waiting for a login")?;
        Ok(cli_run)
    }

    fn ask(&self, request: Request) -> std::result::Result<CliRun, NotRecorded> {
        self.call(Method::Execute, Asked { request, ..Asked::default() })
    }

    /// `session` is that of the saved `hello`, which `resume` needs.
    pub fn play(&self, name: &str, session: Option<&str>) -> Recorded {
        let scenario = Scenario::of(name).unwrap_or(Scenario::Hello);
        let session_id = match scenario {
            Scenario::Auth => return self.auth(name),
            Scenario::Thread => return self.thread(name),
            Scenario::Resume => Some(
                session
                    .ok_or_else(|| {
                        Error::Input(format!("`{name}` needs a session: record `hello` with your account first"))
                    })?
                    .into(),
            ),
            Scenario::BadSession => Some(unknown_session(session.unwrap_or(SOME_UUID))),
            _ => None,
        };
        Ok(vec![judge(&self.ask(Request { session_id, ..Request::new(scenario.prompt()) })?, name, scenario)?])
    }

    fn auth(&self, name: &str) -> Recorded {
        let expect = Expect { logged_in: Some(name.starts_with("auth-in")), ..Expect::default() };
        Ok(vec![self.call(Method::AuthStatus, Asked::default())?.recording(name, SOURCE, expect)])
    }

    fn thread(&self, name: &str) -> Recorded {
        let folder = self.scratch.path();
        let (server, description) = thread::describe(&self.recorder.clausal, folder, &self.recorder.name);
        write_atomically(&folder.join(thread::DESCRIPTION), description)?;
        let asked = Asked { request: Request::new(thread::prompt()), mcp: Some(server), pin: None };
        let cli_run = self.call(Method::Execute, asked)?;
        cli_run.require(cli_run.meta.exit_code == 0, FAILED)?;
        let posts = thread::require_a_post(&folder.join(thread::FILE)).map_err(|why| cli_run.wrong(why))?;
        let expect = Expect { ok: Some(true), limit: Some(false), ..Expect::default() };
        let recording = cli_run.recording(name, SOURCE, expect).observing("posted", true);
        Ok(vec![Recording { posts: self.redactor.fields(&posts)?, ..recording }])
    }
}

/// The model's words are not known, so only the output can show that the run is what its name says.
fn judge(cli_run: &CliRun, name: &str, scenario: Scenario) -> std::result::Result<Recording, NotRecorded> {
    let said = shape::all_text(&cli_run.ended.stdout);
    let asked = cli_run.meta.request.as_ref().map_or("", |asked| &asked.request.prompt);
    let unechoed = said.replace(asked, "").to_lowercase();
    let has_replied = |reply: &str| unechoed.contains(&reply.to_lowercase());
    if let Some(reply) = scenario.reply() {
        cli_run.require(cli_run.meta.exit_code == 0, FAILED)?;
        cli_run
            .require(has_replied(reply), format!("the output does not hold the reply \"{reply}\": is it logged in?"))?;
        let shows_the_tool =
            scenario != Scenario::ToolNotice || has_replied(NOTICE) || !shape::has_events(&cli_run.ended.stdout);
        cli_run.require(shows_the_tool, "the agent did not run the command: approve `echo` in the CLI's settings")?;
    } else {
        let asked_reply = if scenario == Scenario::BadSession { Scenario::Resume } else { Scenario::Hello }.reply();
        let is_answered = cli_run.result.ok() != Some(false) && asked_reply.is_some_and(has_replied);
        cli_run.require(cli_run.meta.exit_code != 0 || !is_answered, "the turn went well")?;
    }
    let expect = Expect { ok: scenario.default_ok(), limit: Some(scenario == Scenario::Limit), ..Expect::default() };
    Ok(cli_run.recording(name, SOURCE, expect))
}
