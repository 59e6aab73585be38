//! `clausal init`.

use std::path::Path;

use clausal_clauses::core::text;
use serde_json::json;

use super::init_adapter;
use crate::checks::index;
use crate::registry::Registry;
use crate::scaffold::{self, Values};
use crate::sys::{Error, Exit, IoContext, RealPath, Result, console, files, git, os};

/// The Git URL of this program's source, if its builder gave one.
const BUILT_URL: Option<&str> = option_env!("CLAUSAL_SOURCE_URL");
const NO_SOURCE: &str = "echo '::error::Say where to get clausal: run clausal init --harness URL, and commit'; exit 1";
const CODEOWNERS: &str = ".github/CODEOWNERS";
const NO_OWNER: &str = "@OWNER";
/// What a repository often has already. These stay as they are.
const KEPT: [&str; 4] = [CODEOWNERS, "README.md", "rustfmt.toml", crate::registry::config::FILE];
/// These gain the lines that they lack.
const LINE_LISTS: [&str; 2] = [".gitattributes", ".gitignore"];
/// Where both are, `init` has run before and only fills in what is missing.
const SIGNS_OF_A_REGISTRY: [&str; 2] = [index::FILE, crate::registry::config::FILE];

/// Set up the check of an adapter (with --adapter), or make this folder a registry
#[derive(clap::Args)]
pub struct Args {
    /// Where its tests and workflows take clausal from; URL#REV pins a commit [default: where this clausal came from]
    #[arg(long, value_name = "PATH or GIT-URL")]
    harness: Option<String>,
    /// The GitHub user or team for CODEOWNERS, such as @acme/maintainers [default: the owner of the remote `origin`]
    #[arg(long, value_name = "@NAME")]
    owner: Option<String>,
    #[command(flatten)]
    adapter: init_adapter::Args,
}

enum Source {
    Git {
        url: String,
        rev: Option<String>,
    },
    /// The folder of the `clausal` package.
    Path(String),
    /// The same, where nobody chose it. A hosted runner will not have it.
    BuiltFrom(String),
}

pub fn run(args: Args) -> Result<Exit> {
    let root = std::env::current_dir().cannot("read", Path::new("."))?;
    if let Some(cli) = &args.adapter.adapter {
        return init_adapter::run(&args.adapter, cli, &root);
    }
    let usual = BUILT_URL.map_or_else(|| Ok(Source::BuiltFrom(env!("CARGO_MANIFEST_DIR").into())), Source::parse)?;
    let source = args.harness.as_deref().map(Source::parse).transpose()?;
    let registry = Registry::open(&root)?;
    let providers = text::label(&registry.providers_dir(), &root);

    let owner =
        args.owner.or_else(|| git::github_owner(&root)).map(|name| format!("@{}", name.trim().trim_start_matches('@')));
    let (unchosen, source) = (usual.values(&providers, &root), source.as_ref().unwrap_or(&usual));
    let mut values = source.values(&providers, &root);
    // What a plain `init` wrote gives way to a source that is chosen later.
    let renewed = |text: &str| {
        let pairs = unchosen.0.iter().zip(&values.0).filter(|((name, _), _)| *name != "__EXCLUDE__");
        pairs.fold(text.to_owned(), |text, ((_, old), (_, new))| text.replace(old, new))
    };
    let mut renewals = Vec::new();
    for (path, _) in scaffold::files(scaffold::REGISTRY).into_iter().map(|file| values.file(file)) {
        let present = std::fs::read_to_string(root.join(&path)).unwrap_or_default();
        renewals.extend(Some((path, renewed(&present))).filter(|(_, renewed)| *renewed != present));
    }
    values.0.extend([("__OWNER__", owner.clone().unwrap_or(NO_OWNER.into())), ("__PROVIDERS__", providers.clone())]);
    let wanted = scaffold::files(scaffold::REGISTRY).into_iter().map(|file| values.file(file)).chain(scaffold::kit());
    let mut writes = plan(&root, wanted.filter(|(path, _)| renewals.iter().all(|(renewed, _)| renewed != path)))?;
    writes.extend(renewals);
    if !root.join(index::FILE).exists() {
        writes.push((index::FILE.into(), index::render(&[])));
    }
    if !registry.providers_dir().exists() {
        // Git keeps no empty folder.
        writes.push((format!("{providers}/.gitkeep"), String::new()));
    }
    for (path, contents) in &writes {
        files::write_atomically(&root.join(path), contents)?;
    }

    console::say(match writes.len() {
        0 => "This folder is a registry already.".into(),
        count => format!("Made this folder a registry: wrote {count} files."),
    });
    link_this_program(&root);
    if let Source::BuiltFrom(_) = source {
        console::say("The workflows stop until you say where they get clausal: clausal init --harness GIT-URL");
    }
    if let Source::Path(path) = source
        && !lies_inside(path, &root)
    {
        console::say(format!("The workflows install clausal from {path}, which a hosted runner will not have."));
    }
    if owner.is_none() && writes.iter().any(|(path, _)| path == CODEOWNERS) {
        console::say(format!("In {CODEOWNERS}, replace {NO_OWNER} with the maintainers' name on GitHub."));
    }
    console::say("Next: clausal new NAME --binary CLI");
    Ok(Exit::Passed)
}

/// So that `cargo test` finds a clausal that is not on `PATH`.
fn link_this_program(root: &Path) {
    let link = root.join("target/clausal/bin/clausal").with_extension(std::env::consts::EXE_EXTENSION);
    if let (Err(_), Ok(program)) = (which::which("clausal"), std::env::current_exe()) {
        let _built_otherwise =
            std::fs::create_dir_all(link.with_file_name("")).and_then(|()| os::link(&program, &link));
    }
}

/// The files to write. Nothing of the person's is ever replaced.
fn plan(root: &Path, wanted: impl Iterator<Item = (String, String)>) -> Result<Vec<(String, String)>> {
    let (mut writes, mut in_the_way) = (Vec::new(), Vec::new());
    let mut kept = Vec::new();
    let is_registry = SIGNS_OF_A_REGISTRY.iter().all(|file| root.join(file).exists());
    for (path, contents) in wanted {
        let target = root.join(&path);
        if let Some(file) = target.ancestors().skip(1).find(|folder| folder.is_file()) {
            in_the_way.push(text::label(file, root));
        } else if target.symlink_metadata().is_err() {
            writes.push((path, contents));
        } else if !KEPT.contains(&path.as_str()) {
            let present = text::read(&target, &path, text::SETTINGS_LIMIT)?;
            if LINE_LISTS.contains(&path.as_str()) {
                writes.extend(with_lines(&present, &contents).map(|merged| (path, merged)));
            } else if present != contents {
                if is_registry { kept.push(path) } else { in_the_way.push(path) }
            }
        }
    }
    if !kept.is_empty() {
        console::say(format!("Kept, though this clausal would write them otherwise: {}", kept.join(", ")));
    }
    in_the_way.dedup();
    match in_the_way.is_empty() {
        true => Ok(writes),
        false => Err(Error::Input(format!(
            "nothing was written, as init would replace {}: move what is there, or use an empty folder",
            in_the_way.join(", ")
        ))),
    }
}

/// `present` and the lines of `wanted` that it lacks, if there are any.
fn with_lines(present: &str, wanted: &str) -> Option<String> {
    let missing: Vec<&str> = wanted.lines().filter(|line| !present.lines().any(|had| had.trim() == *line)).collect();
    (!missing.is_empty()).then(|| present.lines().chain(missing).flat_map(|line| [line, "\n"]).collect())
}

fn lies_inside(path: &str, root: &Path) -> bool {
    matches!((Path::new(path).real_path(), root.real_path()), (Ok(path), Ok(root)) if path.starts_with(&root))
}

impl Source {
    fn parse(harness: &str) -> Result<Self> {
        // Cargo reads `git@host:path` only as a URL.
        let scp_like = harness.strip_prefix("git@").and_then(|rest| rest.split_once(':'));
        let url = scp_like.map_or(harness.into(), |(host, path)| format!("ssh://git@{host}/{path}"));
        if url.contains("://") {
            return Ok(match url.split_once('#') {
                Some((url, rev)) => Self::Git { url: url.into(), rev: Some(rev.into()) },
                None => Self::Git { url, rev: None },
            });
        }
        let candidates = [Path::new(harness).to_path_buf(), Path::new(harness).join("harness")];
        match candidates.iter().find(|folder| holds_clausal(folder)) {
            Some(folder) => Ok(Self::Path(text::label(folder, Path::new("")))),
            None => Err(Error::Input(format!("--harness {harness} is neither a checkout of clausal nor a Git URL"))),
        }
    }

    fn values(&self, providers: &str, root: &Path) -> Values {
        let keys: Vec<(&str, &str)> = match self {
            Self::Git { url, rev: None } => vec![("git", url)],
            Self::Git { url, rev: Some(rev) } => vec![("git", url), ("rev", rev)],
            Self::Path(path) | Self::BuiltFrom(path) => vec![("path", path)],
        };
        let quote = |value: &str| shlex::try_quote(value).unwrap_or_default().into_owned();
        let flags: String = keys.iter().map(|(key, value)| format!(" --{key} {}", quote(value))).collect();
        let install = format!("cargo install --locked{flags} clausal");
        let words: Vec<String> = keys.iter().flat_map(|(key, value)| [format!("--{key}"), (*value).into()]).collect();
        let step = if let Self::BuiltFrom(_) = self { NO_SOURCE } else { &install };

        let mut excluded = vec![json!(scaffold::KIT_FOLDER).to_string(), json!(providers).to_string()];
        if let Self::Path(path) = self
            && lies_inside(path, root)
        {
            // Cargo would otherwise make a checkout inside the registry a member.
            let checkout = path.strip_suffix("/harness").unwrap_or(path);
            excluded.push(json!(text::label(Path::new(checkout), root)).to_string());
        }
        Values(vec![
            ("__SOURCE__", format!("{words:?}")),
            ("__EXCLUDE__", excluded.join(", ")),
            ("__INSTALL_YAML__", json!(step).to_string()),
            ("__INSTALL__", install),
        ])
    }
}

fn holds_clausal(folder: &Path) -> bool {
    let name = || {
        let manifest: toml::Table = std::fs::read_to_string(folder.join("Cargo.toml")).ok()?.parse().ok()?;
        manifest.get("package")?.get("name").cloned()
    };
    name().is_some_and(|name| name.as_str() == Some("clausal"))
}
