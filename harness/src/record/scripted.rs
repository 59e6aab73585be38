//! Recording against the scripted model: which plans to play, and playing them side by side.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use clausal_clauses::formats::capture::Scenario;
use clausal_clauses::formats::catalog::arguments::Commands;
use clausal_clauses::formats::catalog::probes::{Probe, Probes, UNKNOWN_FLAG};
use clausal_clauses::formats::catalog::{Cli, help};

use super::cli_run::{NotRecorded, Recorded};
use super::plans;
pub use super::plans::CapturePlan;
use super::recorder::Recorder;
use super::runner::CliOutput;
use super::scripted_env::{EnvOptions, ScriptedEnv};
use crate::launch::{self, Confinement, Install, Mount};
use crate::registry::record_config::{self, RecordConfig};
use crate::sys::{Error, RealPath, Result, threads};

const MOST_AT_ONCE: usize = 6;

pub struct Scripted<'a> {
    pub(super) recorder: &'a Recorder,
    pub(super) record_config: &'a RecordConfig,
    pub(super) install: Install,
    /// `None`: unconfined.
    pub(super) confinement: Option<Confinement>,
    pub version: Option<String>,
    has_no_tools: AtomicBool,
}

/// The plans for these names, or with no name all that the provider's claims call for.
pub fn select(recorder: &Recorder, names: &[String]) -> Result<Vec<CapturePlan>> {
    let mut plans = plans::all(recorder, recorder.require_record_config()?);
    if names.is_empty() {
        plans.retain(|plan| plan.claim.is_none_or(|claim| recorder.claims(claim)));
        return Ok(plans);
    }
    let mut wanted = vec![false; plans.len()];
    for name in names {
        let matching = |fits: &dyn Fn(&String) -> bool| -> Vec<usize> {
            (0..plans.len()).filter(|index| plans[*index].names.iter().any(fits)).collect()
        };
        let mut found = matching(&|known| known == name);
        if found.is_empty() {
            found = matching(&|known| Scenario::of(known).is_some_and(|scenario| scenario.name() == name));
        }
        if found.is_empty() {
            let known: Vec<_> = plans.iter().flat_map(|plan| &plan.names).map(String::as_str).collect();
            let is_error = Scenario::of(name).is_some_and(record_config::takes_an_error);
            let remedy = if is_error { format!("add [errors.{name}] to record.toml, or ") } else { String::new() };
            return Err(Error::Input(format!(
                "there is no scripted `{name}`: {remedy}choose from {}",
                known.join(", ")
            )));
        }
        for index in found {
            if let Some(obstacle) = &plans[index].obstacle {
                return Err(Error::Input(format!("cannot record `{name}`: {obstacle}")));
            }
            wanted[index] = true;
        }
    }
    Ok(plans.into_iter().zip(wanted).filter_map(|(plan, wanted)| wanted.then_some(plan)).collect())
}

impl<'a> Scripted<'a> {
    pub fn prepare(recorder: &'a Recorder, mounts: &[PathBuf], release: Option<&str>) -> Result<Self> {
        recorder.require_record_config()?;
        let install = release.map_or_else(|| recorder.install(), |release| recorder.install_release(release))?;
        Self::asking_its_version(recorder, install, mounts)
    }

    pub(super) fn asking_its_version(recorder: &'a Recorder, install: Install, mounts: &[PathBuf]) -> Result<Self> {
        let mut scripted = Self::with(recorder, install, mounts)?;
        let version = scripted.plain_env()?.context(|context| context.ask_version())?;
        scripted.version = version;
        Ok(scripted)
    }

    /// Without asking for its version.
    pub(super) fn with(recorder: &'a Recorder, install: Install, mounts: &[PathBuf]) -> Result<Self> {
        let record_config = recorder.require_record_config()?;
        let resolve = |folder: &PathBuf| {
            folder.real_path().map_err(|error| Error::Input(format!("--mount {}: {error}", folder.display())))
        };
        let mounts: Vec<_> = mounts.iter().map(resolve).collect::<Result<_>>()?;
        // It executes the provider's arguments and record.toml.
        let mut confinement = launch::confinement()?;
        if let Some(confinement) = &mut confinement {
            confinement.mounts.extend(mounts.into_iter().map(Mount::read));
        }
        Ok(Self { recorder, record_config, install, confinement, version: None, has_no_tools: AtomicBool::new(false) })
    }

    fn plain_env(&self) -> Result<ScriptedEnv<'_>> {
        ScriptedEnv::open(self, self.record_config, &EnvOptions::default())
    }

    pub(super) fn has_no_tools(&self) -> bool {
        self.has_no_tools.load(Ordering::Relaxed)
    }

    pub(super) fn note_no_tools(&self) {
        self.has_no_tools.store(true, Ordering::Relaxed);
    }

    /// What the help of the program lists, and that of each of these subcommands that it has.
    pub fn read_help(&self, subcommands: &[String]) -> Result<Commands> {
        let (env, mut commands) = (self.plain_env()?, Commands::new());
        for command in [""].into_iter().chain(subcommands.iter().map(String::as_str)) {
            let (parent, last) = command.rsplit_once(' ').unwrap_or(("", command));
            if command.is_empty() || commands.get(parent).is_some_and(|it| it.subcommands.iter().any(|it| it == last)) {
                let path: Vec<_> =
                    [self.recorder.binary.as_str()].into_iter().chain(command.split_whitespace()).collect();
                let ended = env.context(|context| context.ask(path[1..].iter().copied().chain(["--help"])));
                let listed = help::parse(&format!("{}\n{}", ended.stdout, ended.stderr), &path);
                if listed.flags.is_empty() {
                    return Err(Error::Unable(format!(
                        "`{} --help` lists no flag{}",
                        path.join(" "),
                        ended.last_words()
                    )));
                }
                commands.insert(command.into(), listed);
            }
        }
        Ok(commands)
    }

    /// What the release prints for starts that are no turn. `commands` are those whose help it has.
    pub fn read_probes(&self, cli: &Cli, commands: &Commands) -> Result<Probes> {
        let env = ScriptedEnv::open(self, self.record_config, &EnvOptions::of("auth-in"))?;
        let ask = |args: Vec<String>| {
            let CliOutput { stdout, stderr, exit } = env.context(|context| context.ask(&args));
            Some(Probe { args, stdout, stderr, exit_code: exit.ok()? })
        };
        let helps =
            commands.keys().map(|command| command.split_whitespace().chain(["--help"]).map(String::from).collect());
        let asked = [vec!["--version".into()]].into_iter().chain(helps).chain(cli.auth.clone());
        let facts = &cli.stand_in;
        let refusal = |args: Vec<String>| ask(args).filter(|probe| probe.exit_code != 0);
        let mut in_any_folder = cli.modes[0].args.clone();
        in_any_folder.retain(|arg| !facts.outside_git.contains(arg));
        Ok(Probes {
            answers: asked.chain(facts.probes.clone()).filter_map(ask).filter(|probe| probe.exit_code == 0).collect(),
            unknown_flag: refusal([&cli.modes[0].args[..], &[UNKNOWN_FLAG.into()]].concat()),
            outside_git: (!facts.outside_git.is_empty())
                .then(|| refusal([in_any_folder, vec!["hello".into()]].concat()))
                .flatten(),
        })
    }

    pub fn play(&self, plan: &CapturePlan) -> Recorded {
        if let Some(obstacle) = &plan.obstacle {
            return Err(NotRecorded::NotShown(obstacle.clone()));
        }
        // An author's own settings could be such that any provider holds.
        let scenario = Scenario::of(&plan.names[0]).filter(|scenario| scenario.effect().is_some());
        let catalog_config = self.recorder.catalog_config.as_ref().filter(|config| match scenario {
            Some(Scenario::Thread) => config.mcp.is_some(),
            scenario => scenario.is_some(),
        });
        let is_noted = catalog_config.is_some() && scenario.is_some_and(Scenario::tries_settings);
        let env = ScriptedEnv::open(self, catalog_config.unwrap_or(self.record_config), &plan.options)?;
        let recordings = (plan.play)(&env, &plan.names[0])?.into_iter();
        Ok(recordings.map(|it| if is_noted { it.observing("catalogSettings", true) } else { it }).collect())
    }

    /// Calls `each` for every plan, which says whether it went well, and gives the number left out.
    ///
    /// The first goes alone: where a CLI cannot say hello, the rest would only fail, or hang, in the same way.
    pub fn for_each(plans: &[CapturePlan], each: impl Fn(&CapturePlan) -> bool + Sync) -> usize {
        let mut rest = plans.iter();
        if plans.first().is_some_and(|first| first.names[0] == "hello") && !rest.next().is_some_and(&each) {
            return rest.len();
        }
        // One more than the cores, since a CLI also sleeps between its retries.
        threads::for_each(rest, (threads::cores() + 1).min(MOST_AT_ONCE), |plan| _ = each(plan));
        0
    }
}
