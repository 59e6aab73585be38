//! Tests through the real command, one topic per file.

#[allow(dead_code)]
mod support;
