//! Searching an invocation for the switches that the catalog names.

use clausal_kit::Invocation;

use super::invocation_args;
use crate::core::text;
use crate::formats::catalog::{self, CLIS, COMMON, Switches};

pub type Table = fn(&Switches) -> &Vec<String>;

pub fn is_launcher(binary: &str) -> bool {
    let stem = catalog::stem(binary);
    COMMON.launchers.split_whitespace().any(|launcher| launcher == stem)
}

pub fn takes_many(binary: &str, flag: &str) -> bool {
    Words { cli: catalog::stem(binary), words: vec![flag.into()] }.find(|all| &all.take_many).is_some()
}

/// The words of an invocation's arguments and variables.
pub struct Words {
    cli: String,
    words: Vec<String>,
}

impl Words {
    pub fn of(binary: &str, invocation: &Invocation) -> Self {
        let mut words: Vec<_> = invocation_args::all_words(&invocation.args).into_iter().map(String::from).collect();
        for (name, value) in &invocation.env {
            words.push(format!("${}", name.to_ascii_uppercase()));
            words.extend(invocation_args::words(value).map(String::from));
        }
        Self { cli: catalog::stem(binary), words }
    }

    /// The first words that a table describes. Another CLI's variable counts too, as the agent may start that CLI.
    pub fn find(&self, table: Table) -> Option<String> {
        let particular = CLIS.iter().map(|cli| (&cli.name, &cli.switches)).chain(&COMMON.only);
        let particular = particular.flat_map(|(cli, switches)| {
            table(switches).iter().filter(move |pattern| *cli == self.cli || pattern.starts_with('$'))
        });
        table(&COMMON.all).iter().chain(particular).find_map(|pattern| self.matching(pattern))
    }

    pub fn matching(&self, pattern: &str) -> Option<String> {
        let fits = |(word, pattern): (&String, &str)| match pattern.split_once('%') {
            Some((start, end)) => word.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => word == pattern,
        };
        let mut runs = self.words.windows(pattern.split(' ').count());
        let found = runs.find(|run| run.iter().zip(pattern.split(' ')).all(fits))?;
        Some(text::clip(found.join(" ").trim_start_matches('$'), 100))
    }
}
