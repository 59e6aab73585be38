//! The registry's commands for building and testing a provider that is no crate.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use clausal_clauses::text;

use crate::config::{self, Registry};
use crate::error::{Error, IoContext, Result};
use crate::hosted;
use crate::process::{self, Finished};
use crate::provider::MODULE_FILE;

const NPX: [&str; 4] = ["npx", "--no", "--offline", "--"];
const BUILD: &str =
    "esbuild {dir}/src/index.ts --outfile={out} --bundle --format=esm --target=es2023 --log-level=warning";
const TEST: &str = "vitest run --dir={dir}/test --coverage.enabled --coverage.include={dir}/src/** \
                    --coverage.reporter=lcovonly --coverage.reportsDirectory={out}";

pub struct Script {
    words: Vec<String>,
    /// The provider's folder, from the registry's root.
    dir: String,
    time: Duration,
}

impl Script {
    pub fn build(registry: &Registry, dir: &Path) -> Self {
        Self::new(registry.config.javascript.build.as_deref(), BUILD, registry, dir)
    }

    pub fn test(registry: &Registry, dir: &Path) -> Self {
        // With no `src/`, the module is its own source.
        let is_bare = !dir.join("src").is_dir() && dir.join(MODULE_FILE).is_file();
        let usual = if is_bare { TEST.replace("src/**", MODULE_FILE) } else { TEST.into() };
        Self::new(registry.config.javascript.test.as_deref(), &usual, registry, dir)
    }

    fn new(configured: Option<&[String]>, usual: &str, registry: &Registry, dir: &Path) -> Self {
        let usual = || NPX.into_iter().chain(usual.split_whitespace()).map(String::from).collect();
        let words = configured.map_or_else(usual, <[String]>::to_vec);
        Self { words, dir: text::label(dir, &registry.root), time: registry.config.limits.tool_time() }
    }

    /// Runs it in `root`, with no shell. A tool that is missing is an error, and never a failure of the provider.
    pub fn run(&self, root: &Path, out: &Path, adjust: impl Fn(&mut Command)) -> Result<Finished> {
        let fill = |word: &String| word.replace("{out}", &out.to_string_lossy()).replace("{dir}", &self.dir);
        let words: Vec<_> = self.words.iter().map(fill).collect();
        let (name, args) = words
            .split_first()
            .ok_or_else(|| Error::Input(format!("{}: a command under `[javascript]` is empty", config::FILE)))?;
        let program = hosted::runtime(name, root).map_err(|missing| Error::Unable(missing.to_string()))?;
        let mut command = Command::new(&program);
        command.args(args).current_dir(root).envs([("CI", "1"), ("NO_COLOR", "1")]);
        adjust(&mut command);
        let finished = process::run(&mut command, self.time).cannot("start", &program)?;
        let signs = ["ENOTCACHED", "npx canceled due to missing packages", "MISSING DEPENDENCY"];
        if !finished.succeeded() && signs.iter().any(|sign| finished.stderr.contains(sign)) {
            let listed = match (root.join("package-lock.json").exists(), root.join("package.json").exists()) {
                (true, _) => "`npm ci`, or else ",
                (false, true) => "`npm install`, or else ",
                (false, false) => "",
            };
            return Err(Error::Unable(format!(
                "a package that `{}` needs is not installed: in {}, run {listed}`npm install --save-dev esbuild vitest @vitest/coverage-v8`",
                words.iter().take(NPX.len() + 1).cloned().collect::<Vec<_>>().join(" "),
                root.display()
            )));
        }
        Ok(finished)
    }
}

/// Whether a path in a provider's folder is that of a test.
pub fn is_test(path: &str) -> bool {
    ["test/", "tests/"].iter().any(|folder| path.starts_with(folder))
        || path.contains(".test.")
        || path.contains(".spec.")
}

/// Whether it is that of the provider's own JavaScript or TypeScript.
pub fn is_source(path: &str) -> bool {
    let parts: Vec<_> = path.rsplit('.').take(2).collect();
    ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"].contains(&parts[0])
        && parts.get(1) != Some(&"d")
        && (path.starts_with("src/") || !is_test(path))
}
