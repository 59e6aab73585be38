//! This crate's own files. The harness writes them into each stage and each new registry.

/// The same interface for a provider in TypeScript.
pub const TYPESCRIPT_TYPES: &str = include_str!("../provider.d.ts");

macro_rules! files {
    ($($path:literal),* $(,)?) => {
        /// Each file's path and text.
        pub const FILES: &[(&str, &str)] = &[
            // `cargo package` rewrites `Cargo.toml`, so its twin is embedded instead.
            ("Cargo.toml", include_str!("../Cargo.toml.in")),
            $(($path, include_str!(concat!("../", $path)))),*
        ];
    };
}

files![
    "Cargo.toml.in",
    "src/capabilities.rs",
    "src/host.rs",
    "src/invocation.rs",
    "src/json.rs",
    "src/lib.rs",
    "src/protocol.rs",
    "src/provider.rs",
    "src/request.rs",
    "src/reset.rs",
    "src/run/child.rs",
    "src/run/error.rs",
    "src/run/mod.rs",
    "src/run/watch.rs",
    "src/serve.rs",
    "src/service/files.rs",
    "src/service/mod.rs",
    "src/service/stdio.rs",
    "src/sources.rs",
    "src/testing.rs",
    "src/turn.rs",
];
