//! What a value looks like.

use std::sync::LazyLock;

use regex::Regex;

use super::{REDACTED, names};

/// Types, states and schemes, which stand where a secret would.
const NO_VALUES: &str = "any anystr basic bearer bool boolean bytes configured default digest disabled empty enabled \
    expired false hidden include int invalid masked missing nan nil no none null number oauth oauth2 object off omit \
    on optional present redacted required same-origin set str string text todo true undefined unknown unset valid \
    void yes";

/// A variable, a format's gap, a mask, a version, a colour, a path or an address.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"(?-u)^(?:\$[A-Z_][A-Z0-9_]*|\$[a-z_:]+[A-Za-z_]*|\$[0-9]|[~^>=]*[0-9]+\.[0-9x]+\.[\w.-]+|#[0-9a-fA-F]{6}|%[A-Za-z_]+%?|<[ -~]*>|<[A-Za-z_-]*|\[[A-Za-z _-]*\]|[xX*#._ -]+)$|",
        r"^[$#]?\{|^\$\(|^%\(|\$\{|\{[\w.]*\}|%s\b|\*\*\*|\.\.\.$|[_.-]xxxx|<[\w-]+>|(?i:^no|^not|(?:^|[_-])your)[ _-]|",
        r"^(?:~|\.\.?|\$\w+)/|^/[a-z.]+(?:/|$)|^/Users/|^[A-Za-z]:\\|^[a-z][a-z0-9+]*://"
    );
    Regex::new(pattern).expect("the pattern is constant")
});

pub fn is_placeholder(value: &str) -> bool {
    value.is_empty()
        || value.contains(REDACTED)
        || value.contains(['…', '•'])
        || names::is_among(NO_VALUES, value)
        || PLACEHOLDER.is_match(value)
}

/// Such as `pass` in `user:pass@host`.
pub fn is_name_of_a_secret(value: &str) -> bool {
    names::is_secret_word(&value.to_ascii_lowercase()) && !value.eq_ignore_ascii_case("secret")
}

/// Letters and digits take turns more often than in any word or name.
pub fn is_scrambled(value: &str) -> bool {
    let is_turn = |pair: &&[u8]| match pair {
        [b'a'..=b'z', next] => next.is_ascii_uppercase() || next.is_ascii_digit(),
        [b'A'..=b'Z', next] => next.is_ascii_digit(),
        [b'0'..=b'9', next] => next.is_ascii_alphabetic(),
        _ => false,
    };
    let turns = value.as_bytes().windows(2).filter(is_turn).count();
    let per_turn = if has_digit(value) { 6 } else { 4 };
    turns >= 3 && turns * per_turn >= value.len() && !value.contains(' ')
}

/// A machine made it.
pub fn is_generated(value: &str) -> bool {
    let is_one_run = value.len() >= 20 && value.bytes().all(|byte| byte.is_ascii_alphanumeric());
    value.len() >= 16 && is_scrambled(value) || is_one_run && has_digit(value) && has_letter(value)
}

/// Nobody makes up such a value for a test.
pub fn is_beyond_typing(value: &str) -> bool {
    is_generated(value) || value.len() >= 12 && is_scrambled(value) && value.contains(char::is_uppercase)
}

/// More than a word: it has a digit or a sign inside.
pub fn is_mixed(value: &str) -> bool {
    let has_sign = value.trim_end_matches(['!', '?', ':', '=']).contains(|sign| "!@#$%^&*+=~?:".contains(sign));
    let is_one_word = value.len() >= 6 && has_letter(value) && !value.contains(char::is_whitespace);
    is_one_word && (has_digit(value) || has_sign || is_scrambled(value))
}

/// A long name that begins like a key, such as `sk-some-package-v2`.
pub fn is_worded(value: &str) -> bool {
    let is_word = |part: &str| {
        let is_cased = |is_case: fn(&u8) -> bool| part.as_bytes()[1..].iter().all(is_case);
        part.len() <= 3 || part.len() <= 16 && (is_cased(u8::is_ascii_lowercase) || is_cased(u8::is_ascii_uppercase))
    };
    let parts: Vec<_> = value.split(['-', '_', '.', '/']).collect();
    parts.len() > 3 && parts.into_iter().all(is_word)
}

pub fn has_digit(value: &str) -> bool {
    value.contains(|character: char| character.is_ascii_digit())
}

pub fn has_letter(value: &str) -> bool {
    value.contains(char::is_alphabetic)
}
