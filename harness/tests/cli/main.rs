//! Tests through the real command, one topic per file.

mod scaffold;
#[allow(dead_code)]
mod support;
