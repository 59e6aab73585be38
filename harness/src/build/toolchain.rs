//! The Rust toolchain of this machine, and the environment that its tools get.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use clausal_clauses::core::digest;

use crate::launch::Launch;
use crate::sys::{Error, Result, process};

/// What finds the toolchain and the registry. Anything else, `RUSTFLAGS` above all, could change the built bytes.
const KEPT: &[&str] = &[
    "ALL_PROXY",
    "CARGO_HOME",
    "CARGO_HTTP_*",
    "CARGO_NET_*",
    "CARGO_REGISTRIES_CRATES_IO_PROTOCOL",
    "CURL_CA_BUNDLE",
    "DEVELOPER_DIR",
    "HOME",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "INCLUDE",
    "LIB",
    "NO_PROXY",
    "PATH",
    "PROGRAMDATA",
    "PROGRAMFILES*",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "SDKROOT",
    "SSL_CERT_*",
    "TMPDIR",
    "USERPROFILE",
];

pub struct Toolchain {
    /// What `rustc -vV` prints.
    pub description: String,
}

impl Toolchain {
    pub fn find() -> Result<&'static Self> {
        static FOUND: OnceLock<Result<Toolchain>> = OnceLock::new();
        let found = FOUND.get_or_init(|| match ask("rustc", &["-vV"]) {
            Some(description) => Ok(Self { description }),
            None => Err(Error::Unable("`rustc -vV` fails: install Rust with `rustup toolchain install stable`".into())),
        });
        found.as_ref().map_err(Error::clone)
    }

    /// One line of the description: `host`, `release`, `commit-hash` or `LLVM version`.
    pub fn field(&self, name: &str) -> &str {
        self.description.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("")
    }

    /// Of this toolchain and what the system adds to a built file: its C compiler, linker, start-up objects and libraries.
    pub fn digest_with_linker(&self) -> &'static str {
        static DIGEST: OnceLock<String> = OnceLock::new();
        DIGEST.get_or_init(|| {
            let versions = ["cc", "ld"].map(|tool| ask(tool, &["--version"]).unwrap_or_default().into_bytes());
            let linked = ["Scrt1.o", "crti.o", "crtbeginS.o", "libc.so.6", "libc_nonshared.a", "libgcc_s.so.1"];
            let read = |file| std::fs::read(ask("cc", &[&format!("-print-file-name={file}")])?).ok();
            let files = linked.map(|file| read(file).unwrap_or_default());
            digest::of_parts([self.description.clone().into_bytes()].into_iter().chain(versions).chain(files))
        })
    }

    pub fn sysroot(&self) -> &'static Path {
        static SYSROOT: OnceLock<PathBuf> = OnceLock::new();
        SYSROOT.get_or_init(|| ask("rustc", &["--print", "sysroot"]).unwrap_or_default().into())
    }
}

/// A tool that runs none of a provider's code, with only the variables in [`KEPT`].
pub fn launch(program: impl AsRef<std::ffi::OsStr>) -> Launch {
    let is_kept = |name: &str| {
        KEPT.iter().any(|kept| kept.strip_suffix('*').map_or(name == *kept, |prefix| name.starts_with(prefix)))
    };
    let kept = std::env::vars_os().filter(|(name, _)| is_kept(&name.to_string_lossy().to_uppercase()));
    let mut launch = Launch::new(program, None);
    launch.command.envs(kept).env("RUSTUP_AUTO_INSTALL", "0");
    launch
}

/// The output of a short query. It runs away from any project, whose `rust-toolchain.toml` a stage would not see.
pub fn ask(program: &str, args: &[&str]) -> Option<String> {
    let mut command = launch(program).command;
    let finished = process::run(command.args(args).current_dir(std::env::temp_dir()), Duration::from_secs(60));
    finished.ok().filter(process::Finished::succeeded).map(|finished| finished.stdout.trim().into())
}

/// The folder that a variable names, or else this one in the home folder.
pub fn home(variable: &str, usual: &str) -> PathBuf {
    std::env::var_os(variable).map_or_else(|| std::env::home_dir().unwrap_or_default().join(usual), PathBuf::from)
}
