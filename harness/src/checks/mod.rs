//! The checks that belong to no contract.

pub mod own_tests;
pub mod sandbox;
mod script;
