//! E-mail addresses, also as a URL or a page spells them.

use std::sync::LazyLock;

use clausal_clauses::core::secrets;
use regex::Regex;

use super::{Edits, pattern};

/// Endings of files and units, which no mail domain has.
const NO_DOMAINS: &str = "css gif html jpeg jpg js json jsx lock md mjs patch png py rs service slice socket svg target \
    tgz timer toml ts tsx txt webp yaml yml";

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?:{}|\\[0-9a-z]|[.+-])*(?<local>[[:word:]](?:[[:word:].+-]|%2[bB])*)(?:@|%(?:25)?40|&#(?:0?64|x40);|&commat;|\\u0040|\\x40)(?<domain>(?:[[:alnum:]-]+\.)+(?<ending>[a-z]{{2,}}|[A-Z]{{2,}}))(?-u:\b)",
        secrets::escape_pattern()
    ))
});

pub fn find(text: &str) -> Edits<'static> {
    let mut edits = Vec::new();
    for groups in text.contains(['@', '%', '&', '\\']).then(|| ADDRESS.captures_iter(text)).into_iter().flatten() {
        let [local, domain] = ["local", "domain"].map(|name| groups.name(name).expect("it is not optional"));
        // The `n` of `\n@pytest.fixture` is an escape, and `a@self.b` is a product.
        let is_code = text[..local.start()].ends_with('\\') && local.len() == 1
            || text[domain.end()..].starts_with('(')
            || ["self.", "this.", "np."].iter().any(|object| domain.as_str().starts_with(object));
        let word = text[..local.start()].bytes().rev().take(100).take_while(|byte| !byte.is_ascii_whitespace());
        let is_in_a_url = text[..local.start()].ends_with(':') && word.filter(|byte| *byte == b'/').count() == 2;
        let is_a_file = NO_DOMAINS.split(' ').any(|ending| ending == &groups["ending"]);
        if !is_code && !is_in_a_url && !is_a_file && local.as_str() != "git" {
            edits.extend([("user", local.range()), ("example.com", domain.range())]);
        }
    }
    edits
}
