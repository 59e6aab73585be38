//! `[scenarios.NAME]`: one turn against the scripted model, as data.

use clausal_clauses::formats::capture::Scenario;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScenarioTable {
    /// A sentence on what happens, which the capture keeps.
    pub source: String,
    pub prompt: Option<String>,
    /// The last one answers all further requests too.
    pub steps: Vec<StepTable>,
    /// The answer to a sub-agent.
    pub agent: Option<StepTable>,
    /// The answer to each further request that holds the first step's text, as one for a summary does.
    pub summary: Option<StepTable>,
    /// A key of `[errors]`, whose headers go with every reply.
    pub warning: Option<String>,
    /// The right reply, where it is not the last that the model said.
    pub reply: Option<String>,
    /// The model to pin.
    pub model: Option<String>,
    pub zone: Option<String>,
    /// Another key of `[captures]` that applies.
    pub settings: Option<String>,
    /// How many requests must come, where that is not one for each step.
    pub requests: Option<usize>,
    /// What a tool must have printed for the model.
    pub told: Option<String>,
    /// What must not reach the model.
    pub untold: Option<String>,
    /// What the CLI must print.
    pub prints: Option<String>,
    /// A CLI that does not get into this situation is skipped, and not refused.
    #[serde(default)]
    pub optional: bool,
}

/// One answer of the model.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StepTable {
    pub say: Option<String>,
    /// A command for the shell tool.
    pub shell: Option<String>,
    /// A key of `[tools]`.
    pub tool: Option<String>,
    /// A key of `[errors]`.
    pub error: Option<String>,
    /// The error's status, where there is no such key.
    pub status: Option<u16>,
    pub stop: Stop,
    /// More input tokens, to fill the context.
    pub context: u32,
    pub wait_ms: u16,
    pub times: Option<u8>,
}

/// How an answer ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    #[default]
    End,
    /// It has reached the output limit.
    Length,
    Refusal,
    /// The stream breaks off in the middle of its text.
    Cut,
}

impl ScenarioTable {
    /// What a table in `[errors]` orders by itself.
    pub fn of_error(name: &str) -> Self {
        let error = StepTable { error: Some(name.into()), ..StepTable::default() };
        let hello = StepTable { say: Some("hello".into()), ..StepTable::default() };
        let (source, steps) = match Scenario::of(name) {
            Some(Scenario::Warning) => ("The scripted model replied, with headers that warn of a limit.", vec![hello]),
            Some(Scenario::Recovered) => {
                ("The scripted model refused the first request, and replied to the next.", vec![error, hello])
            }
            _ => ("The scripted model answered with an error.", vec![error]),
        };
        Self { source: source.into(), steps, ..Self::default() }
    }

    pub fn all_steps(&self) -> impl Iterator<Item = &StepTable> {
        self.steps.iter().chain(&self.agent).chain(&self.summary)
    }
}

impl StepTable {
    pub fn fails(&self) -> bool {
        self.error.is_some() || self.status.is_some()
    }

    /// Whether it ends a turn well.
    pub fn answers(&self) -> bool {
        !self.fails() && !self.calls() && self.stop == Stop::End
    }

    pub fn calls(&self) -> bool {
        self.shell.is_some() || self.tool.is_some()
    }
}
