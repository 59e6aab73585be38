//! The checks that belong to no contract.

pub mod sandbox;
