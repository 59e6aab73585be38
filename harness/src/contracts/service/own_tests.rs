//! Finding a provider's own tests, without running them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clausal_clauses::core::text;
use regex::Regex;
use serde_json::json;

use super::host::{Progress, ServiceHost};
use crate::registry::served::{files_in, mirrors};
use crate::sys::RealPath;
use crate::sys::files;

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
    let module = host.subject.setup.provider.served_module().and_then(|module| module.real_path().ok());
    let own = files_in(dir).filter(|file| is_rust(file) || NAMED_AS_TEST.is_match(&text::label(file, dir)));
    let candidates = own.chain(module.iter().flat_map(|module| mirrors(module)));
    let declares_test = |file: &PathBuf| {
        let sign = if is_rust(file) { &RUST_TEST } else { &SCRIPT_TEST };
        text::read(file, "", text::SETTINGS_LIMIT).is_ok_and(|source| sign.is_match(&source))
    };
    let tests: Vec<_> = candidates.filter(declares_test).map(|file| files::relative(&file, dir)).collect();
    host.observe(json!({"observe": "tests", "value": tests}));
    Ok(())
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
