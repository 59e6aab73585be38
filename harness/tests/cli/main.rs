//! Tests through the real command, one topic per file.

mod support;
