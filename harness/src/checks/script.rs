//! The registry's commands for building and testing a provider that is no crate.

use std::path::{Path, PathBuf};

use clausal_clauses::core::text;

use crate::launch::{Access, Install, Launch, Mount};
use crate::registry::{MODULE_FILE, Provider, Registry, config};
use crate::sys::process::Finished;
use crate::sys::{Error, IoContext, Result, Scratch};

/// The folder in which a test command leaves its coverage.
pub const REPORTS: &str = "coverage";
pub const USUAL_ENTRY: &str = "src/index.ts";
pub const EXTENSIONS: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
/// Where Vite and others write in `node_modules`.
const CACHES: [&str; 3] = [".vite", ".vite-temp", ".cache"];
const BUILD: &str =
    "esbuild {dir}/src/index.ts --outfile={out} --bundle --format=esm --target=es2023 --log-level=warning";
const TEST: &str = "vitest run --dir={dir}/test --coverage.enabled --coverage.include={dir}/src/** \
                    --coverage.reporter=lcovonly --coverage.reporter=json --coverage.reportsDirectory={out}";

pub struct Script<'a> {
    words: Vec<String>,
    provider: &'a Provider,
    registry: &'a Registry,
}

impl<'a> Script<'a> {
    pub fn build(provider: &'a Provider, registry: &'a Registry) -> Self {
        Self::new(registry.config.javascript.build.as_deref(), BUILD, provider, registry)
    }

    /// The `build` of its `meta.json`.
    pub fn own_build(provider: &'a Provider, registry: &'a Registry) -> Self {
        Self::new(provider.meta.as_ref().ok().and_then(|meta| meta.build.as_deref()), "", provider, registry)
    }

    pub fn test(provider: &'a Provider, registry: &'a Registry) -> Self {
        if let Some(mirrored) = provider.mirrored().filter(|_| registry.config.javascript.test.is_none()) {
            let name = |file: &PathBuf| text::label(file, &registry.root);
            let words = TEST.split_whitespace().filter(|word| !word.contains("{dir}")).map(String::from);
            let sources = mirrored.sources.iter().map(|file| format!("--coverage.include={}", name(file)));
            let words = words.chain(sources).chain(mirrored.tests.iter().map(name)).collect();
            return Self { words, provider, registry };
        }
        // With no `src/`, the module is its own source.
        let is_bare = !provider.dir.join("src").is_dir() && provider.dir.join(MODULE_FILE).is_file();
        let usual = match provider.has_module_sources() {
            _ if is_bare => TEST.replace("src/**", MODULE_FILE),
            true => TEST.replace("src/**", &format!("**/*.{{{}}}", EXTENSIONS.join(","))),
            false => TEST.into(),
        };
        // Tests may also lie in `tests/`, or beside the code, from where a compiler copies them.
        let usual = match provider.dir.join("test").is_dir() {
            true => usual,
            false => usual.replace("--dir={dir}/test", "--dir={dir} --exclude=**/dist/**"),
        };
        Self::new(registry.config.javascript.test.as_deref(), &usual, provider, registry)
    }

    fn new(configured: Option<&[String]>, usual: &str, provider: &'a Provider, registry: &'a Registry) -> Self {
        let words = configured.map_or_else(|| usual.split_whitespace().map(String::from).collect(), <[String]>::to_vec);
        Self { words, provider, registry }
    }

    /// Runs it in `root`, confined and with no shell. `{out}` is `name` in the folder `out`.
    ///
    /// A tool that is missing is an error, and never a failure of the provider.
    pub fn run(&self, root: &Path, out: &Scratch, name: &str, adjust: impl Fn(&mut Launch)) -> Result<Finished> {
        let (dir, written) = (text::label(&self.provider.dir, &self.registry.root), out.path().join(name));
        if name == REPORTS {
            std::fs::create_dir(&written).cannot("make", &written)?;
        }
        let fill = |word: &String| word.replace("{out}", &written.to_string_lossy()).replace("{dir}", &dir);
        let words: Vec<_> = self.words.iter().map(fill).collect();
        let (word, args) = words
            .split_first()
            .ok_or_else(|| Error::Input(format!("{}: a command under `[javascript]` is empty", config::FILE)))?;
        let packages: Vec<_> = Access::packages(root).chain(Access::packages(&self.registry.root)).collect();
        let bins: Vec<_> = packages.iter().map(|folder| folder.join(".bin")).collect();
        let install = Install::of_command(word, root, &bins).map_err(|missing| match word.as_str() {
            "esbuild" | "vitest" if Install::of_tool("node").is_ok() => self.missing_package(),
            "esbuild" | "vitest" => Install::of_tool("node").err().unwrap_or(missing),
            _ => missing,
        })?;

        let (mut launch, scratch) = (Access::of(self.provider, self.registry)?.installed(&install), Scratch::new()?);
        let folders: Vec<_> = bins.iter().map(|bin| &**bin).chain(install.path_folders()).collect();
        Access::equip(&mut launch, scratch.path(), &folders)?;
        let is_shown = root == self.registry.root || root.starts_with(out.path());
        launch.mount((!is_shown).then(|| Mount::read(root)).into_iter().chain([Mount::write(out.path())]));
        let caches = packages
            .iter()
            .take(1)
            .flat_map(|folder| CACHES.map(|name| (scratch.path().join(name), folder.join(name))));
        let is_made = |folder: &Path| !folder.is_symlink() && std::fs::create_dir_all(folder).is_ok();
        launch.mount(
            caches.filter(|(from, at)| is_made(from) && is_made(at)).map(|(from, at)| Mount::Write { from, at }),
        );
        launch.command.args(args).current_dir(root).envs([("CI", "1"), ("NO_COLOR", "1")]);
        adjust(&mut launch);
        let finished = launch.run(self.registry.config.limits.tool_time())?;
        let signs = ["ENOTCACHED", "npx canceled due to missing packages", "MISSING DEPENDENCY"];
        if !finished.succeeded() && signs.iter().any(|sign| finished.stderr.contains(sign)) {
            return Err(self.missing_package());
        }
        // What is read from there next must not lead to a file of the person's.
        for entry in walkdir::WalkDir::new(out.path()).into_iter().flatten().filter(walkdir::DirEntry::path_is_symlink)
        {
            std::fs::remove_file(entry.path()).cannot("remove", entry.path())?;
        }
        Ok(finished)
    }

    fn missing_package(&self) -> Error {
        let root = &self.registry.root;
        let listed = match (root.join("package-lock.json").exists(), root.join("package.json").exists()) {
            (true, _) => "`npm ci --ignore-scripts`, or else ",
            (false, true) => "`npm install --ignore-scripts`, or else ",
            (false, false) => "",
        };
        Error::NoRuntime(format!(
            "a package that `{}` needs is not installed: in the registry's root, run {listed}\
             `npm install --ignore-scripts --save-dev esbuild vitest @vitest/coverage-v8`",
            self.words[0]
        ))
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
    EXTENSIONS.contains(&parts[0]) && parts.get(1) != Some(&"d") && (path.starts_with("src/") || !is_test(path))
}
