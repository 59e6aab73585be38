//! The Rust toolchain of this machine, and the environment that its tools get.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use clausal_clauses::core::digest;

use crate::launch::Launch;
use crate::sys::cache::Cache;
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
        let found = FOUND.get_or_init(|| match describe() {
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

/// Asking through rustup costs a quarter of a warm check, so its answer is kept until rustup's files change.
fn describe() -> Option<String> {
    let kept = rustup_state().zip(Cache::open().ok());
    if let Some(file) = kept.as_ref().and_then(|(key, cache)| cache.get(key)) {
        return std::fs::read_to_string(file).ok();
    }
    let description = ask("rustc", &["-vV"])?;
    let _only_saves_time = kept.map(|(key, cache)| cache.remember(&key, &description));
    Some(description)
}

/// A digest of all by which rustup chooses a compiler. `None` where `rustc` is not rustup's.
fn rustup_state() -> Option<String> {
    let stamp = |file: &Path| std::fs::metadata(file).ok().and_then(|it| Some((it.len(), it.modified().ok()?)));
    let (rustc, rustup) = (which::which("rustc").ok()?, home("RUSTUP_HOME", ".rustup"));
    let has_a_choice = |dir: &Path| ["rust-toolchain", "rust-toolchain.toml"].iter().any(|it| dir.join(it).exists());
    let chosen = std::env::var("RUSTUP_TOOLCHAIN").unwrap_or_default();
    if stamp(&rustc) != stamp(&rustc.with_file_name("rustup"))
        || std::env::temp_dir().ancestors().any(has_a_choice)
        || chosen.contains(std::path::is_separator)
    {
        return None;
    }
    let toolchains = std::fs::read_dir(rustup.join("toolchains")).ok()?.flatten();
    let mut files: Vec<_> = toolchains.map(|toolchain| toolchain.path().join("bin/rustc")).collect();
    files.extend([rustc, rustup.join("settings.toml")]);
    files.sort();
    Some(digest::of_parts(files.iter().map(|file| format!("{chosen} {} {:?}", file.display(), stamp(file)))))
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
