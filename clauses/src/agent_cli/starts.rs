//! What one start of the CLI is: a probe, which asks the model nothing, or a turn.

use clausal_kit::Invocation;

use super::subject::is_probe;
use super::{Suite, invocation_args};
use crate::formats::capture::Scenario;
use crate::formats::catalog::arguments::{Arguments, Reading};
use crate::formats::catalog::classes::Classes;
use crate::formats::catalog::{self, Cli};

/// What the catalog knows of a provider's arguments. It holds also where the catalog's captures are left out.
pub struct Grammar {
    pub cli: &'static Cli,
    pub classes: Classes,
    arguments: Arguments,
}

impl Grammar {
    pub fn of(binary: &str, release: Option<&str>) -> Option<Self> {
        let cli = catalog::find(binary)?;
        Some(Self { cli, classes: cli.classes(), arguments: cli.arguments(release.unwrap_or(cli.newest())) })
    }

    pub fn read(&self, start: &Invocation) -> Reading {
        self.arguments.read_past_refusals(&start.args).0
    }

    /// The subcommand that the newest release finds where this one sees only words.
    pub fn later_command(&self, start: &Invocation, reading: &Reading) -> Option<String> {
        let has_words = reading.positionals.len() > 1;
        let newest = has_words.then(|| self.cli.arguments(self.cli.newest()).read_past_refusals(&start.args).0)?;
        (newest.command != reading.command).then_some(newest.command)
    }

    /// The flags that the release lacks, and that are therefore in no class.
    pub fn unknown_flags(&self, start: &Invocation) -> Vec<String> {
        self.arguments.read_past_refusals(&start.args).1.iter().map(|refusal| refusal.flag().into()).collect()
    }

    fn is_a_probe(&self, start: &Invocation) -> bool {
        let reading = self.read(start);
        let only_adds_flags = |probe: &Vec<String>| {
            start.args.strip_prefix(&probe[..]).is_some_and(|rest| rest.iter().all(|arg| arg.starts_with('-')))
        };
        reading.has("--version")
            || reading.has("--help")
            || reading.command.ends_with("help")
            || self.cli.auth.iter().chain(&self.cli.stand_in.probes).any(only_adds_flags)
    }

    fn is_a_turn(&self, start: &Invocation) -> bool {
        let first_word = |reading: Reading| reading.command.split(' ').next().map(String::from);
        let of_a_turn = self.arguments.read(&self.cli.modes[0].args).ok().and_then(first_word);
        !self.is_a_probe(start) && first_word(self.read(start)) == of_a_turn
    }
}

impl Suite {
    /// Of a CLI that the catalog lacks, it is whatever does not look like a turn.
    pub(super) fn is_a_probe(&self, start: &Invocation) -> bool {
        if let Some(grammar) = &self.grammar {
            return grammar.is_a_probe(start);
        }
        let has_words = start.stdin.as_deref().is_some_and(|input| !input.trim().is_empty())
            || start.args.iter().any(|arg| arg.contains(' ') && !arg.contains(['{', '=']));
        let is_recorded =
            self.of(Scenario::Auth).flat_map(|it| &it.saved.meta.invocation).any(|built| built.args == start.args);
        let asks_by_flag = is_probe(start) && start.args.last().is_some_and(|arg| arg.starts_with('-'));
        let hello = self.plain_hello();
        let usual = hello.turn().map(|turn| Invocation { args: turn.args.clone(), ..Invocation::default() });
        let usual = usual.map(|turn| invocation_args::texts_without(&turn, &hello.prompt)).unwrap_or_default();
        let begins_as_a_turn = usual.first().is_some_and(|first| {
            let is_a_subcommand = !first.starts_with('-') && start.args.first() == Some(first);
            is_a_subcommand || usual.iter().all(|own| start.args.iter().any(|arg| arg.starts_with(own)))
        });
        !has_words && (is_recorded || asks_by_flag || !begins_as_a_turn)
    }

    pub(super) fn is_a_turn(&self, start: &Invocation) -> bool {
        self.grammar.as_ref().map_or_else(|| !self.is_a_probe(start), |grammar| grammar.is_a_turn(start))
    }
}
