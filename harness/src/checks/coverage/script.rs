//! Coverage of a provider that is no crate, from what the registry's test command wrote.

use std::path::Path;

use clausal_clauses::core::text;

use super::Measured;
use super::lcov::Lines;
use super::words::{self, Stretches};
use crate::checks::mirror::{PACKAGES, mirror};
use crate::checks::script::{self, Script};
use crate::registry::{DIST_FOLDER, MODULE_FILE, Program, Provider, Registry, Sources, config};
use crate::sys::{Error, RealPath, Result, Scratch, files};

/// With only LCOV, a line that holds more is too long to count as reached.
const MOST_WORDS_IN_A_LINE: usize = 60;
/// It is added to a module, and changes every field of each result.
const SPOIL: &str = include_str!("spoil.js.in");

pub(super) fn measure(
    provider: &Provider,
    program: &Program,
    registry: &Registry,
    out: &Scratch,
) -> Result<(Sources, Measured)> {
    let limit = registry.config.limits.capture_bytes();
    let read = |name: &str| text::read(&out.path().join(script::REPORTS).join(name), name, limit);
    let report = read("lcov.info").map_err(|problem| {
        Error::Input(format!("{problem}. The `[javascript] test` command of {} must write it in {{out}}", config::FILE))
    })?;
    let rename = |file: &str| Some(files::relative(&registry.root.join(file), &provider.dir));
    let mut lines = Lines::parse(&report, rename);
    let detailed = read("coverage-final.json").ok().and_then(|source| serde_json::from_str(&source).ok());
    let stretches = detailed.map(|report| Stretches::of_istanbul(&report, rename)).unwrap_or_default();

    let (mut sources, is_built) = (Sources::all(&provider.dir, limit)?, provider.has_module_sources());
    let inputs = if let (Program::Module { source, .. }, true) = (program, is_built) {
        inputs(source, registry)
    } else {
        Vec::new()
    };
    // Outside `src/` lie settings too, which count only if they are built or measured.
    let is_own = |path: &str| match is_built {
        true => path.starts_with("src/") || (inputs.is_empty() && path != MODULE_FILE && !path.contains(".config.")),
        false if provider.builds_dist() || provider.runs_dist() => {
            path.starts_with("src/") || (lines.0.contains_key(path) && !Path::new(path).starts_with(DIST_FOLDER))
        }
        false => path.starts_with("src/") || path == MODULE_FILE || lines.0.contains_key(path),
    };
    sources.0.retain(|path, _| script::is_source(path) && is_own(path));
    // A file that is tested but not built would only dilute the figure.
    let is_reached = |path: &str| lines.0.get(path).is_some_and(|lines| lines.values().any(|is_reached| *is_reached));
    sources.0.retain(|path, _| inputs.is_empty() || !is_reached(path));
    for input in inputs {
        let path = registry.root.join(input);
        sources.0.insert(files::relative(&path, &provider.dir), text::read_bytes(&path, input, limit)?);
    }
    for path in provider.mirrored().into_iter().flat_map(|mirrored| mirrored.sources) {
        let name = files::relative(&path, &provider.dir);
        if script::is_source(&name) {
            sources.0.insert(name.clone(), text::read_bytes(&path, &name, limit)?);
        }
    }

    let mut unmeasured = Vec::new();
    for path in sources.0.keys() {
        let source = sources.text(path).unwrap_or_default();
        let own = lines.0.entry(path.clone()).or_insert_with(|| {
            unmeasured.push(path.clone());
            (1..)
                .zip(source.lines())
                .filter(|(_, line)| !line.trim().is_empty())
                .map(|(number, _)| (number, false))
                .collect()
        });
        let all: Vec<_> = words::words(source).collect();
        let crowded =
            all.chunk_by(|a, b| a.0 == b.0).filter(|line| line.len() > MOST_WORDS_IN_A_LINE && stretches.0.is_empty());
        own.extend(crowded.map(|line| (line[0].0, false)));
    }
    Ok((sources, Measured { lines, stretches, unmeasured, misses_spoiled_results: false }))
}

/// The scripts that went into a module, which esbuild names in comments. The registry's own packages are left out.
fn inputs<'m>(module: &'m str, registry: &Registry) -> Vec<&'m str> {
    let named = module.lines().filter_map(|line| line.strip_prefix("// "));
    let is_a_script =
        |path: &&str| path.rsplit_once('.').is_some_and(|(_, extension)| script::EXTENSIONS.contains(&extension));
    let packages = registry.root.join(PACKAGES).real_path().ok();
    let is_own = |path: &&str| {
        let file = registry.root.join(path).real_path().ok().filter(|file| file.is_file());
        file.is_some_and(|file| {
            file.starts_with(&registry.root) && packages.as_ref().is_none_or(|it| !file.starts_with(it))
        })
    };
    named.filter(is_a_script).filter(is_own).collect()
}

/// Whether the tests pass on a copy in which every result of `execute` is wrong.
pub fn misses_spoiled_results(provider: &Provider, registry: &Registry) -> Result<bool> {
    let (copy, sources) = (Scratch::new()?, Sources::all(&provider.dir, registry.config.limits.capture_bytes())?);
    mirror(registry, provider, copy.path(), false)?;
    let dir = copy.path().join(text::label(&provider.dir, &registry.root));
    for (path, source) in
        sources.0.keys().filter(|path| script::is_source(path)).filter_map(|path| Some((path, sources.text(path)?)))
    {
        if source.contains("export") && source.contains("default") && !path.contains(".config.") {
            let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
            let import = format!("import * as __own from {};", serde_json::json!(format!("./{name}")));
            files::write_atomically(
                &dir.join(path),
                format!("{source}\n;{import}\n{}", SPOIL.replace("SELF", "__own.default")),
            )?;
        }
    }
    Ok(Script::test(provider, registry).run(copy.path(), &Scratch::new()?, script::REPORTS, |_| {})?.succeeded())
}
