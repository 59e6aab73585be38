//! A stand-in that needs no check: it takes its recordings from the catalog or a folder, and logs its starts.

use std::io;
use std::path::{Path, PathBuf};

use clausal_clauses::agent_cli::adapter::{Conduct, Playback};
use clausal_clauses::agent_cli::mock::{Fault, Mocked, conduct_of};
use clausal_clauses::formats::capture::{Built, Capture, Captures, Limits};
use clausal_clauses::formats::catalog::probes;
use jiff::ZonedDateTime;
use serde::{Deserialize, Serialize};

use super::calls::Call;
use super::messages::{Begin, Input, Note, Purpose, Source, Start};
use super::{Called, ids, purpose};

#[derive(Clone, Serialize, Deserialize)]
pub struct MockOrders {
    /// One for each turn.
    pub scenarios: Vec<String>,
    /// The only one that it serves.
    pub mode: Option<String>,
    /// A folder to play in place of the catalog.
    pub captures: Option<PathBuf>,
    pub reply: Option<String>,
    pub fault: Option<Fault>,
    pub pace_ms: u64,
}

pub(super) struct Mock<'a> {
    dir: &'a Path,
    orders: &'a MockOrders,
    called: Called<'a>,
    own: Option<Vec<Capture>>,
    call: Option<Call>,
    args: Vec<String>,
    is_two_way: bool,
}

impl<'a> Mock<'a> {
    pub fn open(dir: &'a Path, orders: &'a MockOrders, called: Called<'a>) -> io::Result<Self> {
        let own =
            orders.captures.as_ref().map(|folder| Captures::load(folder, &folder.to_string_lossy(), Limits::default()));
        if let Some(problem) = own.as_ref().and_then(|own| own.problems.first()) {
            return Err(io::Error::other(problem.to_string()));
        }
        Ok(Self { dir, orders, called, own: own.map(|own| own.all), call: None, args: Vec::new(), is_two_way: false })
    }

    fn call(&mut self) -> &mut Call {
        self.call.as_mut().expect("a start begins before anything else")
    }

    fn selection(&self, args: &[String]) -> String {
        let Called { cli, arguments, .. } = self.called;
        format!("{} {}", cli.name, arguments.selection(&arguments.read_past_refusals(args).0)).trim_end().into()
    }

    /// Of the mode that the arguments ask for.
    fn capture(&self, name: &str) -> Option<Capture> {
        let Called { cli, release, mode, .. } = self.called;
        match &self.own {
            _ if name == probes::REFUSAL => cli.refusal(release),
            Some(own) => own.iter().find(|it| (it.name == name || it.id() == name) && self.fits(it)).cloned(),
            None => cli.capture(release, mode?, name),
        }
    }

    /// One that does not say how it was made is taken for one of the others' kind.
    fn fits(&self, capture: &Capture) -> bool {
        let is_asked = |built: &Built| self.selection(&built.args) == self.selection(&self.args);
        let mut others =
            self.own.iter().flatten().filter(|it| it.is_turn()).flat_map(|it| &it.meta.invocation).peekable();
        capture.meta.invocation.as_ref().map_or_else(|| others.peek().is_none() || others.any(is_asked), is_asked)
    }

    fn why_not_served(&self) -> Option<String> {
        let Called { cli, release, mode, .. } = self.called;
        let is_chosen = |name: &String| self.orders.mode.as_ref().is_none_or(|only| only == name);
        let modes = cli.modes.iter().filter(|mode| cli.has_captures(release, &mode.name) && is_chosen(&mode.name));
        let mut served: Vec<_> = match &self.own {
            Some(own) if own.iter().any(|capture| capture.is_turn() && self.fits(capture)) => Vec::new(),
            Some(own) => own
                .iter()
                .filter(|it| it.is_turn())
                .filter_map(|it| Some(self.selection(&it.meta.invocation.as_ref()?.args)))
                .collect(),
            None if modes.clone().any(|own| Some(&own.name) == mode.map(|mode| &mode.name)) => Vec::new(),
            None => modes.map(|mode| self.selection(&mode.args)).collect(),
        };
        served.sort();
        served.dedup();
        if !served.is_empty() {
            return Some(format!(
                "there is no recording of `{}`. This mock has `{}`",
                self.selection(&self.args),
                served.join("`, `")
            ));
        }
        let fault = self.orders.fault.filter(|fault| fault.needs_a_dialogue() && !self.is_two_way)?;
        Some(format!("the fault `{}` needs a dialogue, and these arguments ask for none", Fault::ALL[fault as usize].1))
    }

    fn lacking(&self, name: &str) -> String {
        let Called { cli, release, mode, .. } = self.called;
        let known: Vec<_> = match &self.own {
            Some(own) => own.iter().filter(|capture| self.fits(capture)).map(Capture::id).collect(),
            None => mode.into_iter().flat_map(|mode| cli.scenarios(release, mode)).collect(),
        };
        format!(
            "there is no recording of `{name}` for `{}`. That mode has {}",
            self.selection(&self.args),
            known.join(", ")
        )
    }

    /// The id of this turn's session. A fresh turn gets a new one.
    fn session(&mut self, input: &Input, recorded: Option<&str>, last: Option<String>) -> Option<String> {
        let Called { cli, reading, .. } = self.called;
        let named = purpose::resumed(cli, reading).and_then(|id| id.map(String::from).or(last.clone()));
        // Of an unknown CLI, only an id that it gave out shows a resumed turn.
        let stem =
            recorded.map(|id| &id[..id.floor_char_boundary(id.len().saturating_sub(16))]).filter(|it| it.len() > 3);
        let mut words = self.args.iter().flat_map(|arg| arg.rsplit('=').next()).filter(|_| cli.package.is_empty());
        let given_out =
            words.find(|word| Some(*word) == last.as_deref() || stem.is_some_and(|stem| word.starts_with(stem)));
        let forks = reading.command.ends_with("fork") || reading.has("--fork") || reading.has("--fork-session");
        let resumed = named.or(given_out.map(String::from)).filter(|_| !forks);
        let chosen = cli.stand_in.new_session.as_ref().and_then(|flag| reading.value(flag)).map(String::from);
        let own = self.call().line.session_id.clone();
        input.session.clone().or(own).or(chosen).or(resumed).or_else(|| recorded.map(ids::fresh))
    }
}

impl Source for Mock<'_> {
    fn begin(&mut self, start: &Start, purpose: &Purpose) -> io::Result<Begin> {
        self.call = Some(Call::begin(self.dir, &self.called.cli.name, start)?);
        (self.args, self.is_two_way) = (start.args.clone(), matches!(purpose, Purpose::Turn { protocol: Some(_) }));
        let reads_none =
            |capture: &Capture| capture.meta.invocation.as_ref().is_some_and(|built| built.stdin.is_none());
        let is_unknown = self.called.cli.package.is_empty() && self.orders.fault != Some(Fault::StdinOpen);
        Ok(Begin {
            declined: matches!(purpose, Purpose::Turn { .. }).then(|| self.why_not_served()).flatten(),
            conduct: self.orders.fault.map(Fault::conduct).unwrap_or_default(),
            skips_stdin: is_unknown && self.own.iter().flatten().find(|it| it.is_turn()).is_some_and(reads_none),
            ..Begin::default()
        })
    }

    fn turn(&mut self, input: &Input) -> io::Result<Result<Playback, String>> {
        let (orders, cli) = (self.orders, self.called.cli);
        let (scenario, last) = self.call().with_state(|state| {
            let scenario = state.scenario(&orders.scenarios);
            state.turns += 1;
            (scenario, state.last_session.clone())
        })?;
        let (reply, reset_times) = (orders.reply.as_deref(), &cli.stand_in.reset_times);
        let mocked = Mocked {
            capture: &|name| self.capture(name),
            reply,
            fault: orders.fault,
            reset_times,
            now: &ZonedDateTime::now,
        };
        let mut played = mocked.turn(scenario).map_err(|name| self.lacking(&name));
        if let Ok(playback) = &mut played {
            let resumed =
                || Some(self.capture("resume")?.asked().request.session_id?).filter(|id| playback.stdout.contains(id));
            playback.recorded_session = playback.recorded_session.clone().or_else(resumed);
            playback.session = self.session(input, playback.recorded_session.as_deref(), last);
            playback.pace_ms = orders.pace_ms;
            self.call().line.session_id.clone_from(&playback.session);
            self.call().with_state(|state| state.last_session.clone_from(&playback.session))?;
        }
        let (is_two_way, call) = (self.is_two_way, self.call());
        call.line.scenarios.push(scenario.into());
        if !is_two_way {
            call.line.stdin.clone_from(&input.stdin);
        }
        call.save().map(|()| played)
    }

    fn refused_session(&mut self, input: &Input) -> io::Result<Option<Playback>> {
        let orders = self.orders;
        let next = self.call().with_state(|state| state.scenario(&orders.scenarios))?;
        let is_refused = self.capture(next).is_some_and(|capture| conduct_of(&capture) == Conduct::RefusesTheSession);
        Ok(if is_refused { self.turn(input)?.ok() } else { None })
    }

    fn note(&mut self, note: &Note) -> io::Result<()> {
        let Note::Heard(line) = note else { return Ok(()) };
        self.call().line.stdin += &format!("{line}\n");
        self.call().save()
    }
}
