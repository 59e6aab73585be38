//! The checks that belong to no contract.

pub mod coverage;
pub mod current;
pub mod gate;
pub mod index;
mod mirror;
pub mod own_tests;
pub mod rebuild;
pub mod reproduced;
pub mod sandbox;
pub mod script;
