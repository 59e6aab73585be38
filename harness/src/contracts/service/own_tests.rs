//! Finding a provider's own tests, without running them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clausal_clauses::core::text;
use regex::Regex;
use serde_json::json;
use walkdir::WalkDir;

use super::host::{Progress, ServiceHost};
use super::{categories, subject};

static RUST_TEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[ \t]*#\[(\w+::)?\w*test\b"));
static NAMED_AS_TEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[/._-])(tests?|specs?)[/._-]"));
/// A test or an assertion in another language, on a line that is no comment and no import.
static SCRIPT_TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^[ \t]*((async )?def test|func Test|assert |([a-z][ -~]*[ ;{(])?(test|it|expect|assert)(\.\w+)*\()")
});

fn pattern(constant: &str) -> Regex {
    regex::RegexBuilder::new(constant).unicode(false).build().expect("the pattern is constant")
}

fn is_rust(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "rs")
}

pub fn tests_mirrored(host: &mut ServiceHost) -> Progress {
    let dir = &host.subject.setup.provider.dir;
    let module = subject::module(&host.subject.setup).and_then(|module| module.canonicalize().ok());
    let own = files_in(dir).filter(|file| is_rust(file) || NAMED_AS_TEST.is_match(&text::label(file, dir)));
    let candidates = own.chain(module.iter().flat_map(|module| mirrors(module)));
    let declares_test = |file: &PathBuf| {
        let sign = if is_rust(file) { &RUST_TEST } else { &SCRIPT_TEST };
        text::read(file, "", text::SETTINGS_LIMIT).is_ok_and(|source| sign.is_match(&source))
    };
    let tests: Vec<_> = candidates.filter(declares_test).map(|file| categories::label(&file, dir)).collect();
    host.observe(json!({"observe": "tests", "value": tests}));
    Ok(())
}

/// For `src/a/b.ts`, the files `tests/a/b.*`. For `src/a/b/index.ts`, also all under `tests/a/b`.
fn mirrors(module: &Path) -> Vec<PathBuf> {
    let Some(source_root) = module.ancestors().find(|folder| folder.ends_with("src")) else { return Vec::new() };
    let inner = module.strip_prefix(source_root).unwrap_or(module).with_extension("");
    let inner = if inner.ends_with("index") { inner.parent().unwrap_or(&inner) } else { &inner };
    let roots = ["tests", "test"].map(|name| source_root.with_file_name(name));
    let is_mirror = |file: &Path, root: &Path| {
        let mirror = root.join(inner);
        file.starts_with(&mirror) || (file.parent() == mirror.parent() && file.file_prefix() == mirror.file_name())
    };
    roots.iter().flat_map(|root| files_in(root).filter(|file| is_mirror(file, root))).collect()
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(text::is_litter(&name) || name == "target" || name == "node_modules")
    });
    entries.flatten().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_told_from_a_comment_and_an_import() {
        for test in ["it.each([1])('a', f)", "  assert.equal(a, b);", "await test('a', f)", "def test_a():"] {
            assert!(SCRIPT_TEST.is_match(test), "{test}");
        }
        for other in
            ["// test('a', f)", " * it('a')", "import assert from 'node:assert';", "x = /a/.test(b)", "exit(1)"]
        {
            assert!(!SCRIPT_TEST.is_match(other), "{other}");
        }
        let named = ["test.mjs", "__tests__/a.js", "a.spec.ts", "test_a.py", "src/latest.mjs", "attestation/a.js"];
        assert_eq!(named.map(|name| NAMED_AS_TEST.is_match(name)), [true, true, true, true, false, false]);
    }
}
