//! The `{{name}}` placeholders of `record.toml`.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::{Captures, Regex};

/// The only placeholder that takes a format.
const RESET: &str = "reset";

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{ *([A-Za-z_-]+) *(?::([^}]*))?\}\}").expect("the pattern is constant"));

pub type Values = Vec<(&'static str, String)>;

/// Fills in `values`, and `{{reset:FORMAT}}` from `reset`. The text has passed [`check`].
pub fn fill(text: &str, values: &Values, reset: Option<Timestamp>) -> String {
    let value = |found: &Captures| match (found.get(2), reset) {
        (Some(format), Some(reset)) => in_utc(reset, format.as_str()).unwrap_or_default(),
        _ => values.iter().find(|(name, _)| *name == &found[1]).map_or(&found[0], |(_, value)| value).into(),
    };
    PLACEHOLDER.replace_all(text, value).into_owned()
}

pub fn uses(text: &str, name: &str) -> bool {
    PLACEHOLDER.captures_iter(text).any(|found| &found[1] == name)
}

/// What is wrong with the first bad placeholder.
pub fn check(text: &str, known: &[&str]) -> Result<(), String> {
    for found in PLACEHOLDER.captures_iter(text) {
        match (&found[1], found.get(2)) {
            (RESET, Some(format)) if known.contains(&RESET) => {
                in_utc(Timestamp::UNIX_EPOCH, format.as_str()).map_err(|error| format!("{}: {error}", &found[0]))?;
            }
            (RESET, None) if known.contains(&RESET) => {
                return Err("{{reset}} needs a strftime format, as in {{reset:%s}}".into());
            }
            (name, None) if known.contains(&name) => {}
            _ => return Err(format!("{} is not known here; these are: {}", &found[0], known.join(", "))),
        }
    }
    Ok(())
}

fn in_utc(time: Timestamp, format: &str) -> Result<String, jiff::Error> {
    jiff::fmt::strtime::format(format, &time.to_zoned_datetime(jiff::tz::TimeZone::UTC))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn fills_beside_the_braces_of_json() {
        let values = vec![("command", r#""ls""#.into())];
        assert_eq!(fill(r#"{"a": {"b": {{ command }}}}"#, &values, None), r#"{"a": {"b": "ls"}}"#);
        let reset = Timestamp::from_second(86_460).ok();
        assert_eq!(fill("{{reset:%s}} {{reset:%d %b %H:%M}}", &values, reset), "86460 02 Jan 00:01");
    }

    #[test]
    fn names_a_bad_placeholder() {
        assert!(check("{{ulr}}", &["url"]).unwrap_err().starts_with("{{ulr}} is not known here"));
        assert!(check("{{reset}}", &["reset"]).unwrap_err().contains("needs a strftime format"));
        assert!(check("{{reset:%!}}", &["reset"]).is_err());
        assert!(check("{{url:%s}}", &["url"]).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]
        #[test]
        fn a_value_is_never_read_as_a_template(value in r"(\{\{key\}\}|\$1|.){0,8}") {
            let values = vec![("url", value.clone()), ("key", "k".into())];
            prop_assert_eq!(fill("<{{url}}>", &values, None), format!("<{value}>"));
        }
    }
}
