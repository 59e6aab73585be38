//! Cargo in confinement, since `include_str!` and `env!` read what they like.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clausal_clauses::core::text;
use toml::Table;

use crate::build::toolchain::{self, Toolchain};
use crate::launch::{self, Confinement, Install, Launch, Mount};
use crate::sys::files::write_atomically;
use crate::sys::{Error, Result, Scratch};

/// Of Cargo's settings, those that say where crates lie and how to link. Others may hold tokens.
static SETTINGS: LazyLock<Result<(Scratch, Table)>> = LazyLock::new(|| {
    let home = toolchain::home("CARGO_HOME", ".cargo");
    let read = |name| text::read(&home.join(name), name, text::SETTINGS_LIMIT).ok()?.parse::<Table>().ok();
    let mut settings = read("config").or_else(|| read("config.toml")).unwrap_or_default();
    settings.retain(|key, _| ["source", "registries", "target"].contains(&key));
    let registries = settings.get_mut("registries").and_then(|all| all.as_table_mut()).into_iter().flatten();
    registries.filter_map(|(_, registry)| registry.as_table_mut()).for_each(|registry| _ = registry.remove("token"));
    let folder = Scratch::new()?;
    write_atomically(&folder.path().join("config.toml"), settings.to_string())?;
    Ok((folder, settings))
});

/// It sees the toolchain, the linker and the fetched crates, and writes only `stage` and `scratch`.
pub fn confined(confinement: Confinement, toolchain: &Toolchain, stage: &Path, scratch: &Path) -> Result<Launch> {
    let (folder, settings) = SETTINGS.as_ref().map_err(Error::clone)?;
    let (home, tools) = (toolchain::home("CARGO_HOME", ".cargo"), toolchain.sysroot().join("bin"));
    // Rustup's own `cargo` would look for its settings.
    let cargo = Install::of_command("cargo", stage, std::slice::from_ref(&tools))?;
    let others: Vec<_> = ["cc", "ld"].into_iter().filter_map(|name| Install::of_tool(name).ok()).collect();
    let mut launch = Launch::new(&cargo.program, Some(confinement));

    let sources = settings.get("source").and_then(|all| all.as_table()).into_iter().flat_map(Table::values);
    let vendored = sources.filter_map(|source| source.get("directory").or(source.get("local-registry"))?.as_str());
    let vendored = vendored.map(|path| home.parent().unwrap_or(&home).join(path));
    let shown = others.iter().chain([&cargo]).flat_map(Install::needs).chain(vendored);
    launch.mount(shown.chain([toolchain.sysroot().into(), home.join("registry")]).map(Mount::read));
    launch.mount([
        Mount::Read { from: folder.path().join("config.toml"), at: home.join("config.toml") },
        Mount::Write { from: scratch.into(), at: "/tmp".into() },
        Mount::write(stage),
    ]);
    if !launch.has_namespaces() {
        // Nothing can be put in their place, and Cargo stops at settings that it cannot read.
        launch.mount(stage.ancestors().map(|above| above.join(".cargo")).chain([home]).flat_map(settings_in));
    }
    let path = launch::search_path([&*tools].into_iter().chain(others.iter().flat_map(Install::path_folders)));
    launch.command.env("PATH", path).env("HOME", launch::HOME).env("TMPDIR", "/tmp");
    Ok(launch)
}

fn settings_in(folder: PathBuf) -> [Mount; 2] {
    ["config", "config.toml"].map(|name| Mount::read(folder.join(name)))
}
