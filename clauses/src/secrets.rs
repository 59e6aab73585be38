//! Finding credentials by their shape.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

pub const REDACTED: &str = "[redacted]";

/// What each shape is called, and its pattern. The one group is the secret.
const SHAPES: &[(&str, &str)] = &[
    ("an API key", r"(?:\b|\\[nrt])((?:sk-|xai-|gsk_|pplx-|[sr]k_live_)[\w-]{20,})"),
    ("a Google key", r"(AIza[\w-]{30,}|ya29\.[\w.-]{20,})"),
    ("a GitHub token", r"(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})"),
    ("an AWS key", r"(?:\b|\\[nrt])((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    ("an access token", r"(?:\b|\\[nrt])(xox[abeprs]-[\w-]{10,}|glpat-[\w-]{20,}|(?:npm|hf)_[A-Za-z0-9]{30,})"),
    ("a JSON web token", r"(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})"),
    ("a private key", r"(-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\+[nr])*(?:-----END [A-Z ]*-----)?)"),
    ("a bearer token", r"(?:[Bb]earer|Authorization: Basic) +([\w.~+/=-]{20,})"),
    ("a password in a URL", r#"://[^\s/:@"\\]+:([^\s/@"\\\[]{3,})@"#),
    (
        "a key or password",
        r#"(?:API_KEY|api[_-]?[kK]ey|_TOKEN|(?:access|refresh|auth)_?[tT]oken|SECRET|secret|ACCESS_KEY|PASSWORD|password)\\*["']? *[:=] *\\*["']?([\w+/=-]{20,})"#,
    ),
];

static ANY_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns: Vec<_> = SHAPES.iter().map(|(_, pattern)| *pattern).collect();
    RegexBuilder::new(&patterns.join("|")).unicode(false).build().expect("the patterns are constant")
});

/// Each secret's kind and place.
pub fn find(text: &str) -> impl Iterator<Item = (&'static str, Range<usize>)> {
    ANY_SHAPE.captures_iter(text.as_bytes()).filter_map(move |groups| {
        let (kind, found) = (1..).zip(SHAPES).find_map(|(group, (kind, _))| Some((*kind, groups.get(group)?)))?;
        // A long name, such as `sk-some-package-of-this-name`, has no digit and one letter case.
        let has = |class: fn(&u8) -> bool| found.as_bytes().iter().any(class);
        let is_name = !has(u8::is_ascii_digit) && has(u8::is_ascii_uppercase) != has(u8::is_ascii_lowercase);
        let is_worded = is_name && found.as_bytes().iter().filter(|byte| b"-_".contains(byte)).count() > 2;
        (!is_worded).then(|| (kind, found.range()))
    })
}

/// The text with each secret replaced.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut redacted = String::new();
    let mut done = 0;
    for (_, place) in find(text) {
        redacted.extend([&text[done..place.start], REDACTED]);
        done = place.end;
    }
    if done == 0 { text.into() } else { (redacted + &text[done..]).into() }
}
