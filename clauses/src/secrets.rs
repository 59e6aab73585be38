//! Finding credentials by their shape.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

pub const REDACTED: &str = "[redacted]";

/// A terminal's code, as it is or as JSON or a shell spells it.
const COLOUR: &str = r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))[\[(][0-9;:?]*[A-Za-z]";

/// A pattern for what ends in a letter or a digit, and yet is no part of the word after it.
pub fn escape_pattern() -> String {
    format!(r"(?:{COLOUR}|\\[nrt]|(?:\\u[0-9a-fA-F]{{2}}|%(?:25)?)[0-9a-fA-F]{{2}})")
}

/// What each shape is called, and its pattern. The one group is the secret.
/// `<start>` is the start of a word, and `<gap>` a space, a quote or a `<colour>`.
const SHAPES: &[(&str, &str)] = &[
    ("an API key", r"<start>((?:sk-|xai-|gsk_|pplx-|[sr]k_live_)[\w-]{20,})"),
    ("a Google key", r"(AIza[\w-]{30,}|ya29\.[\w.-]{20,})"),
    ("a GitHub token", r"(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})"),
    ("an AWS key", r"<start>((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    ("an access token", r"<start>(xox[abeprs]-[\w-]{10,}|glpat-[\w-]{20,}|(?:npm|hf)_[A-Za-z0-9]{30,})"),
    ("a JSON web token", r"(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})"),
    ("a private key", r"(-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\+[nr])*(?:-----END [A-Z ]*-----)?)"),
    ("a bearer token", r"(?:[Bb]earer|Authorization: Basic)(?:<colour>)?(?: |%20)(?: |<colour>)*([\w.~+/=-]{20,})"),
    ("a password in a URL", r#"://[^\s/:@"\\]+:([^\s/@"\\\[]{3,})@"#),
    (
        "a key or password",
        r#"(?:API_KEY|api[_-]?[kK]ey|_TOKEN|(?:access|refresh|auth)_?[tT]oken|SECRET|secret|ACCESS_KEY|PASSWORD|password)<gap>*(?:[:=]|%3[dD])<gap>*([\w+/=-]{20,})"#,
    ),
];

static ANY_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns: Vec<_> = SHAPES.iter().map(|(_, pattern)| *pattern).collect();
    let pattern = patterns.join("|").replace("<start>", &format!(r"(?:\b|{})", escape_pattern()));
    let pattern = pattern.replace("<gap>", r#"(?:[ "'\\]|<colour>)"#).replace("<colour>", COLOUR);
    RegexBuilder::new(&pattern).unicode(false).build().expect("the patterns are constant")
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

#[cfg(test)]
mod tests {
    use super::redact;

    #[test]
    fn an_escape_or_a_colour_code_hides_no_secret() {
        let tail = "A1B2".repeat(8);
        let leads =
            ["\x1b[31m", "\x1b[1;38:5:9m", "\x1b[2K", "\x1b(B", r"\u001b[31m", r"\\u001B[m", r"\u003d", "%3D", "%253d"];
        for key in [format!("sk-proj-{tail}"), format!("AKIA{}", &tail[..16]), format!("hf_{tail}")] {
            for lead in leads {
                assert_eq!(redact(&format!("key{lead}{key}\x1b[0m")), format!("key{lead}[redacted]\x1b[0m"));
            }
        }
        for label in ["API_KEY=\x1b[1m", "\"api_key\"\x1b[0m: \x1b[32m\"", "api_key%3D", "Bearer \x1b[1m", "Bearer%20"]
        {
            assert_eq!(redact(&format!("{label}{tail}")), format!("{label}[redacted]"));
        }
    }

    #[test]
    fn the_end_of_a_longer_word_is_no_key() {
        for text in ["task-0123456789abcdefghijklm", "[msk-0123456789abcdefghijklm]"] {
            assert_eq!(redact(text), text);
        }
    }
}
