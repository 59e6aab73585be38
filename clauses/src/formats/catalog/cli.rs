//! `cli.toml`: one CLI's package, releases, modes and arguments.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::arguments::{Flag, Parser};
use crate::core::{BadFile, text};
use crate::formats::capture::dialogue::Protocol;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cli {
    /// Its program's, and its folder's.
    #[serde(skip)]
    pub name: String,
    /// Such as `npm:@openai/codex`.
    pub package: String,
    /// A package that it needs to run, such as `conda:nodejs=22`.
    pub runtime: Option<String>,
    /// The newest first.
    pub releases: Vec<String>,
    pub parser: Parser,
    /// The subcommands whose flags are listed, such as `exec resume`.
    #[serde(default)]
    pub commands: Vec<String>,
    /// The flags that no help shows, by subcommand. The program itself is `""`.
    #[serde(default)]
    pub hidden: BTreeMap<String, Vec<Flag>>,
    /// The values that a flag takes beyond those that its help lists.
    #[serde(default)]
    pub hidden_values: BTreeMap<String, Vec<String>>,
    /// What a word also means, where no help says so.
    #[serde(default)]
    pub aliases: BTreeMap<String, String>,
    /// The flags that choose a mode, each with `=DEFAULT` if it takes a value.
    #[serde(default)]
    pub mode_flags: Vec<String>,
    /// The first is the main one.
    pub modes: Vec<Mode>,
    /// The arguments that ask for the login's state.
    pub auth: Option<Vec<String>>,
    /// What the recorder adds to a mode's arguments for each option of a call, and for its `prompt`.
    pub call: BTreeMap<String, Addition>,
    #[serde(default)]
    pub switches: Switches,
    /// By the name of a `prompt` capture: the switches of which one keeps that prompt text.
    #[serde(default)]
    pub literal: BTreeMap<String, Vec<String>>,
    /// It works in `$PWD`, where that is not its real folder.
    #[serde(default)]
    pub trusts_pwd: bool,
    /// By a flag and its value: the flag without which the CLI refuses it.
    #[serde(default)]
    pub requires: BTreeMap<String, String>,
    /// The codes that any provider of it may waive with no approval, as it cannot do what they ask.
    #[serde(default)]
    pub waivers: Vec<String>,
    #[serde(default)]
    pub stand_in: StandIn,
}

/// What a stand-in must know to behave as the CLI does. A flag goes by its usual name.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StandIn {
    /// Starts that are no turn, beside the version, the help and `auth`. Their answers are recorded.
    pub probes: Vec<Vec<String>>,
    /// The flags that carry a prompt. A word that belongs to no flag is one too.
    pub prompt: Vec<String>,
    /// The flags, and the subcommands with a word after them, that name a session to continue.
    pub session: Vec<String>,
    /// The flag that chooses a new session's id.
    pub new_session: Option<String>,
    /// The flag that names a file for the reply.
    pub reply_file: Option<String>,
    /// The flag that names the folder to work in.
    pub folder: Option<String>,
    /// If there are any, it refuses a folder outside a git repository without one of these flags.
    pub outside_git: Vec<String>,
    /// If there are any, it works only in a folder that the person trusts, unless it gets one of these switches.
    pub trust: Vec<String>,
    /// The subcommands that wait for the end of stdin also when an argument holds the prompt.
    pub waits_for_stdin: Vec<String>,
    /// How long the others then wait for something to come.
    pub looks_at_stdin_ms: Option<u64>,
    /// It writes U+2028 and U+2029 as JSON escapes.
    pub escapes_separators: bool,
    /// How it words the time of a reset. The first that applies is taken.
    pub reset_times: Vec<ResetTime>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResetTime {
    /// For `strftime`. `{th}` is the day's ending, and `{:mm}` the minutes unless they are 0.
    pub format: String,
    /// It applies only to a time in this.
    pub within: Option<Within>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Within {
    Today,
    #[serde(rename = "24-hours")]
    TwentyFourHours,
    ThisYear,
}

/// One format of output.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mode {
    pub name: String,
    /// What a turn's arguments begin with.
    pub args: Vec<String>,
    /// A pattern whose first group is the session's id, on either stream.
    pub session: Option<String>,
    /// A pattern whose last match has the reply, as a JSON string, in its first group. Without one it is all of stdout.
    pub reply: Option<String>,
    /// What it speaks, if it holds a dialogue.
    pub protocol: Option<Protocol>,
    /// A one-way mode that prints the same in a turn, and whose further captures it is given too.
    pub like: Option<String>,
    /// Requests beside a turn whose answers are recorded. `{{session}}` and `{{workspace}}` are filled in.
    #[serde(default)]
    pub requests: Vec<(String, serde_json::Value)>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Addition {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub stdin: Option<String>,
}

/// A pattern is a run of words, in which `$NAME` is a variable and `%` is any text.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Switches {
    pub redirects: Vec<String>,
    pub permissions_off: Vec<String>,
    pub hide_servers: Vec<String>,
    /// Flags that take every argument up to the next flag.
    pub take_many: Vec<String>,
}

impl Cli {
    pub fn parse(name: &str, source: &str, label: &str) -> Result<Self, BadFile> {
        let cli = Self { name: name.into(), ..text::parse_toml(source, label)? };
        let lacking = [("releases", cli.releases.is_empty()), ("modes", cli.modes.is_empty())];
        if let Some((key, _)) = lacking.into_iter().find(|(_, is_empty)| *is_empty) {
            return Err(BadFile::new(label, text::line_of(source, key), format!("`{key}` is empty")));
        }
        Ok(cli)
    }

    /// A CLI that the catalog lacks. Any arguments are a turn, and the prompt may come on stdin.
    pub fn unknown(name: &str) -> Self {
        let prompt = Addition { stdin: Some(String::new()), ..Addition::default() };
        let (modes, call) = (vec![Mode::default()], [("prompt".into(), prompt)].into());
        Self { name: name.into(), releases: vec![String::new()], modes, call, ..Self::default() }
    }

    pub fn newest(&self) -> &str {
        &self.releases[0]
    }
}
