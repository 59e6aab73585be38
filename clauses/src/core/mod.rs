//! What every contract is made of, and text that is safe to show.

pub mod clause;
mod contract;
pub mod digest;
mod finding;
pub mod json_spans;
pub mod known;
pub mod secrets;
pub mod text;

pub use self::clause::{Findings, rules_of};
pub use self::contract::{Contract, Hosting, Rule, Waivable};
pub use self::finding::{Code, Evidence, Exchange, Finding, Verdict};
pub use self::known::Known;
pub use self::text::BadFile;
