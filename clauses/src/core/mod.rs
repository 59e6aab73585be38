//! What every contract is made of, and text that is safe to show.

pub mod clause;
pub mod contract;
pub mod digest;
pub mod finding;
pub(crate) mod json_spans;
pub mod secrets;
pub mod text;
