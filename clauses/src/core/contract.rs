//! What a contract and its clauses say of themselves. `explain` and the clause reference print it.

use super::finding::Code;

/// A check's id and documentation.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    pub id: &'static str,
    /// One line.
    pub summary: &'static str,
    /// What must hold and how it is tried, in Markdown.
    pub rule: &'static str,
    /// The harm that it prevents.
    pub why: &'static str,
    pub codes: &'static [Code],
    pub waivable: Waivable,
}

/// Which of a check's findings a provider may waive.
#[derive(Debug, PartialEq, Eq)]
pub enum Waivable {
    None,
    /// Those that say what a CLI cannot do.
    Only(&'static [Code]),
    All,
}

impl Rule {
    pub fn waivable_codes(&self) -> &'static [Code] {
        match self.waivable {
            Waivable::None => &[],
            Waivable::Only(codes) => codes,
            Waivable::All => self.codes,
        }
    }
}

/// A list of clauses over one kind of capture.
#[derive(Debug, PartialEq, Eq)]
pub struct Contract {
    pub id: &'static str,
    pub summary: &'static str,
    pub hosting: Hosting,
    /// The crates that a Rust provider may depend on, before `clausal.toml` adds any.
    pub allowlist: &'static [&'static str],
    pub clauses: &'static [&'static Rule],
}

/// How a contract's providers are run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hosting {
    /// A `no_std` library or a `provider.mjs`, with no access to the machine.
    Sealed,
    /// A binary crate or a `command`, which runs confined.
    Process,
}
