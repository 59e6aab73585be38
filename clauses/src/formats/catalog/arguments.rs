//! The arguments that one release takes, and reading a command line as it would.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Cli, Mode};
use crate::core::text;

/// The library that reads a CLI's arguments, which settles the spellings that it takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Parser {
    /// A subcommand takes only its own flags. Also any parser with no further spellings.
    #[default]
    Clap,
    /// A subcommand takes the program's flags too.
    Commander,
    /// `--a-b` is also `--aB` and `--no-a-b`.
    Yargs,
    /// A flag may be cut short, while it stays clear which is meant.
    Argparse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    One,
    Optional,
    Many,
}

/// Written as `--model -m VALUE`, with `[VALUE]` or `VALUE...`, or with `a|b` for the only values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Flag {
    /// The first is the usual one.
    pub names: Vec<String>,
    pub takes: Takes,
    pub choices: Vec<String>,
}

impl From<String> for Flag {
    fn from(written: String) -> Self {
        let (names, values): (Vec<_>, Vec<_>) = written.split_whitespace().partition(|word| word.starts_with('-'));
        let takes = match values.first() {
            None => Takes::Nothing,
            Some(value) if value.ends_with("...") => Takes::Many,
            Some(value) if value.starts_with('[') => Takes::Optional,
            Some(_) => Takes::One,
        };
        let choices = values.iter().filter(|value| value.contains('|')).flat_map(|value| value.split('|'));
        Self {
            names: names.into_iter().map(String::from).collect(),
            takes,
            choices: choices.map(String::from).collect(),
        }
    }
}

impl From<Flag> for String {
    fn from(flag: Flag) -> Self {
        let value = match flag.takes {
            Takes::Nothing => None,
            Takes::One if flag.choices.len() > 1 => Some(flag.choices.join("|")),
            Takes::One => Some("VALUE".into()),
            Takes::Optional => Some("[VALUE]".into()),
            Takes::Many => Some("VALUE...".into()),
        };
        flag.names.into_iter().chain(value).collect::<Vec<_>>().join(" ")
    }
}

/// What the help of the program or of one subcommand lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Command {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subcommands: Vec<String>,
    pub flags: Vec<Flag>,
}

/// By subcommand, as `arguments.toml` holds them. The program itself is `""`.
pub type Commands = BTreeMap<String, Command>;

pub struct Arguments {
    commands: Commands,
    parser: Parser,
    aliases: BTreeMap<String, String>,
    mode_flags: Vec<String>,
    effort_words: Vec<String>,
    requires: BTreeMap<String, String>,
}

/// A command line, as the CLI reads it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// Such as `exec resume`.
    pub command: String,
    /// Each by its usual name, once for each of its values.
    pub flags: Vec<(String, Option<String>)>,
    pub positionals: Vec<String>,
}

impl Reading {
    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|(name, _)| name == flag)
    }

    /// The last value of a flag.
    pub fn value(&self, flag: &str) -> Option<&str> {
        self.flags.iter().rfind(|(name, _)| name == flag)?.1.as_deref()
    }
}

/// Why the CLI would not start.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    Unknown {
        flag: String,
        command: String,
        meant: Option<String>,
    },
    /// It belongs before the subcommand.
    Misplaced {
        flag: String,
        command: String,
    },
    NoValue {
        flag: String,
    },
    BadValue {
        flag: String,
        value: String,
        choices: Vec<String>,
    },
    /// `flag` holds its value too.
    Lacks {
        flag: String,
        other: String,
    },
}

impl Refusal {
    pub fn flag(&self) -> &str {
        let (Self::Unknown { flag, .. }
        | Self::Misplaced { flag, .. }
        | Self::NoValue { flag }
        | Self::Lacks { flag, .. }
        | Self::BadValue { flag, .. }) = self;
        flag
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flag = text::clip(self.flag(), 80);
        match self {
            Self::Unknown { command, meant, .. } => {
                let place = if command.is_empty() { String::new() } else { format!(" for `{command}`") };
                let meant = meant.as_ref().map(|meant| format!(": did you mean `{meant}`?"));
                write!(formatter, "has no flag `{flag}`{place}{}", meant.unwrap_or_default())
            }
            Self::Misplaced { command, .. } => write!(formatter, "takes `{flag}` only before `{command}`"),
            Self::Lacks { other, .. } => write!(formatter, "takes `{flag}` only with `{other}`"),
            Self::NoValue { .. } => write!(formatter, "needs a value after `{flag}`"),
            Self::BadValue { value, choices, .. } => {
                write!(formatter, "takes only {} for `{flag}`, and not {}", choices.join(", "), text::shown(value))
            }
        }
    }
}

fn is_flag(arg: &str) -> bool {
    // Words with a space between them are a prompt, which `prompt-intact` judges.
    arg.len() > 1 && arg.starts_with('-') && !arg.split('=').next().unwrap_or(arg).contains(char::is_whitespace)
}

impl Arguments {
    pub fn new(cli: &Cli, mut commands: Commands) -> Self {
        for (name, hidden) in &cli.hidden {
            commands.entry(name.clone()).and_modify(|command| command.flags.extend(hidden.iter().cloned()));
        }
        for flag in commands.values_mut().flat_map(|command| &mut command.flags).filter(|it| !it.choices.is_empty()) {
            let mut unlisted = cli.hidden_values.get(&flag.names[0]).cloned().unwrap_or_default();
            unlisted.retain(|value| !flag.choices.contains(value));
            flag.choices.extend(unlisted);
        }
        let effort_words = cli.call.get("effort").map(|effort| effort.args.clone()).unwrap_or_default();
        let (aliases, mode_flags) = (cli.aliases.clone(), cli.mode_flags.clone());
        Self { commands, parser: cli.parser, aliases, mode_flags, effort_words, requires: cli.requires.clone() }
    }

    /// What follows a subcommand whose flags are not listed is left unread.
    pub fn read(&self, args: &[String]) -> Result<Reading, Refusal> {
        let mut reading = Reading::default();
        let mut rest = args.iter().map(|arg| self.aliases.get(arg).unwrap_or(arg)).peekable();
        while let Some(arg) = rest.next()
            && let Some(command) = self.commands.get(&reading.command)
        {
            if arg == "--" {
                reading.positionals.extend(rest.by_ref().cloned());
            } else if is_flag(arg) {
                for (flag, joined) in self.flags_in(arg, &reading.command)? {
                    let most = match flag.takes {
                        Takes::One | Takes::Optional if joined.is_none() => 1,
                        Takes::Many if joined.is_none() => usize::MAX,
                        _ => 0,
                    };
                    // Whether a value may open with a dash differs, so any that is needed is taken.
                    let next = || rest.next_if(|next| flag.takes == Takes::One || !is_flag(next)).cloned();
                    let values: Vec<_> = joined.into_iter().chain(std::iter::from_fn(next).take(most)).collect();
                    self.take(flag, values, &mut reading)?;
                }
            } else if reading.positionals.is_empty() && command.subcommands.contains(arg) {
                reading.command = format!("{} {arg}", reading.command).trim().into();
            } else {
                reading.positionals.push(arg.clone());
            }
        }
        let given = reading.flags.iter().filter_map(|(name, value)| Some(format!("{name} {}", value.as_ref()?)));
        let mut required = given.filter_map(|given| self.requires.get_key_value(&given));
        match required.find(|(_, other)| !reading.has(other)) {
            Some((flag, other)) => Err(Refusal::Lacks { flag: flag.clone(), other: other.clone() }),
            None => Ok(reading),
        }
    }

    /// Whether text that opens with a dash is taken for the value of the last of these arguments.
    pub fn takes_a_dash_after(&self, before: &[String]) -> bool {
        matches!(self.parser, Parser::Commander | Parser::Argparse)
            && matches!(self.read(before), Err(Refusal::NoValue { .. }))
    }

    /// The refusal of a prompt that opens with a dash and has no `--` before it, which [`Self::read`] lets pass.
    /// `flags` are those that carry a prompt.
    pub fn dashed_prompt(&self, args: &[String], reading: &Reading, flags: &[String]) -> Option<Refusal> {
        let values = flags.iter().filter(|_| self.parser != Parser::Commander).filter_map(|flag| reading.value(flag));
        let prompts: Vec<_> = reading.positionals.iter().map(String::as_str).chain(values).collect();
        let mut exposed = args.iter().take_while(|arg| *arg != "--").filter(|_| self.parser != Parser::Argparse);
        let prompt = exposed.find(|arg| arg.len() > 1 && arg.starts_with('-') && prompts.contains(&arg.as_str()))?;
        Some(Refusal::Unknown { flag: prompt.clone(), command: reading.command.clone(), meant: None })
    }

    /// Reads a command line without the flags that the CLI refuses.
    pub fn read_past_refusals(&self, args: &[String]) -> (Reading, Vec<Refusal>) {
        let (mut args, mut refusals) = (args[..args.len().min(200)].to_vec(), Vec::new());
        loop {
            let refusal = match self.read(&args) {
                Ok(reading) => return (reading, refusals),
                Err(refusal) => refusal,
            };
            let place = args.iter().position(|arg| arg.split('=').next() == Some(refusal.flag()));
            refusals.push(refusal);
            match (place, &refusals[refusals.len() - 1]) {
                (_, Refusal::Lacks { other, .. }) => args.insert(0, other.clone()),
                (Some(at), _) => drop(args.remove(at)),
                (None, _) => return (Reading::default(), refusals),
            }
        }
    }

    fn take(&self, flag: &Flag, values: Vec<String>, reading: &mut Reading) -> Result<(), Refusal> {
        let name = flag.names[0].clone();
        if values.is_empty() && flag.takes == Takes::One && self.parser != Parser::Yargs {
            return Err(Refusal::NoValue { flag: name });
        }
        // A value was forgotten, even where the parser takes the next flag for it.
        if values.iter().any(|value| is_flag(value) && self.flag(value, &reading.command).is_some()) {
            return Err(Refusal::NoValue { flag: name });
        }
        // A pinned effort is the person's matter.
        let is_closed = !flag.choices.is_empty() && !self.effort_words.contains(&name);
        if let Some(value) = values.iter().find(|value| is_closed && !flag.choices.contains(value)) {
            return Err(Refusal::BadValue { flag: name, value: value.clone(), choices: flag.choices.clone() });
        }
        reading.flags.extend(values.is_empty().then(|| (name.clone(), None)));
        reading.flags.extend(values.into_iter().map(|value| (name.clone(), Some(value))));
        Ok(())
    }

    /// One flag and what is joined to it, or several short ones.
    fn flags_in(&self, arg: &str, command: &str) -> Result<Vec<(&Flag, Option<String>)>, Refusal> {
        let (name, joined) = arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value.to_owned())));
        if let Some(flag) = self.flag(name, command) {
            return Ok(vec![(flag, joined)]);
        }
        let mut found = Vec::new();
        for (at, letter) in arg.char_indices().skip(1) {
            let flag = self.flag(&format!("-{letter}"), command).ok_or_else(|| self.refusal(name, command))?;
            let rest = &arg[at + letter.len_utf8()..];
            found.push((flag, (flag.takes != Takes::Nothing && !rest.is_empty()).then(|| rest.to_owned())));
            if flag.takes != Takes::Nothing {
                break;
            }
        }
        Ok(found)
    }

    fn flags_of(&self, command: &str) -> impl Iterator<Item = &Flag> {
        let inherits = self.parser == Parser::Commander;
        let command = command.to_owned();
        let fitting =
            self.commands.iter().rev().filter(move |(name, _)| **name == command || (inherits && name.is_empty()));
        fitting.flat_map(|(_, command)| &command.flags)
    }

    fn flag(&self, name: &str, command: &str) -> Option<&Flag> {
        let named = |fits: &dyn Fn(&str) -> bool| -> Vec<_> {
            self.flags_of(command).filter(|flag| flag.names.iter().any(|known| fits(known))).collect()
        };
        let bare = |name: &str| name.trim_start_matches("--no-").replace('-', "").to_lowercase();
        let exact = named(&|known| known == name).into_iter().next();
        exact.or_else(|| match self.parser {
            _ if !name.starts_with("--") || name.len() < 3 => None,
            Parser::Yargs => named(&|known| bare(known) == bare(name)).pop(),
            Parser::Argparse => Some(named(&|known| known.starts_with(name))).filter(|all| all.len() == 1)?.pop(),
            Parser::Clap | Parser::Commander => None,
        })
    }

    fn refusal(&self, flag: &str, command: &str) -> Refusal {
        if let Some((parent, last)) = command.rsplit_once(' ')
            && self.flag(flag, parent).is_some()
        {
            return Refusal::Misplaced { flag: flag.into(), command: last.into() };
        }
        let meant = text::closest(flag, self.flags_of(command).flat_map(|known| &known.names).map(String::as_str));
        Refusal::Unknown { flag: flag.into(), command: command.into(), meant: meant.map(String::from) }
    }

    /// `None` for a flag that chooses no mode.
    fn mode_default(&self, flag: &str) -> Option<Option<&str>> {
        let split = |written: &'_ String| written.split_once('=').map_or(written.len(), |(name, _)| name.len());
        let written = self.mode_flags.iter().find(|written| written[..split(written)] == *flag)?;
        Some(written.get(flag.len() + 1..))
    }

    /// The words of a command line that choose its mode, such as `exec --json`.
    pub fn selection(&self, reading: &Reading) -> String {
        let last: BTreeMap<_, _> = reading.flags.iter().map(|(name, value)| (name, value.as_deref())).collect();
        let chosen = last.into_iter().filter_map(|(name, value)| match (self.mode_default(name)?, value) {
            (Some(default), Some(value)) => (value != default).then(|| format!("{name} {value}")),
            _ => Some(name.clone()),
        });
        let chosen: BTreeSet<_> = chosen.collect();
        let command = reading.command.split(' ').next().filter(|word| !word.is_empty()).map(String::from);
        command.into_iter().chain(chosen).collect::<Vec<_>>().join(" ")
    }

    /// The first of `modes` whose output these arguments ask for.
    pub fn mode<'m>(&self, reading: &Reading, modes: &'m [Mode]) -> Option<&'m Mode> {
        let wanted = self.selection(reading);
        modes.iter().find(|mode| self.read(&mode.args).is_ok_and(|own| self.selection(&own) == wanted))
    }
}
