//! `cliVersions`: the releases that a provider says it serves.

use semver::{Version, VersionReq};
use serde::Deserialize;

/// A range as Cargo or npm writes it. A bare version stands for itself, as in npm.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct VersionRange(Vec<VersionReq>);

impl VersionRange {
    pub fn exactly(release: &str) -> Result<Self, String> {
        Self::try_from(release.to_owned())
    }

    pub fn holds(&self, release: &str) -> bool {
        Version::parse(release).is_ok_and(|version| self.0.iter().any(|range| range.matches(&version)))
    }
}

impl std::fmt::Display for VersionRange {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join(" || "))
    }
}

impl TryFrom<String> for VersionRange {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let ranges: Result<_, _> = written.split("||").map(|part| as_cargo_writes(part).parse()).collect();
        let problem = |_| format!("{written:?} is no range of versions: write it as \">=1.2, <2\"");
        ranges.map(Self).map_err(problem)
    }
}

fn as_cargo_writes(range: &str) -> String {
    let range = range.split_once(" - ").map_or(range.into(), |(low, high)| format!(">={low} <={high}"));
    let (mut comparisons, mut operator) = (Vec::new(), String::new());
    for word in range.split([',', ' ']).filter(|word| !word.is_empty()) {
        let version = word.trim_start_matches(['<', '>', '=', '~', '^']);
        operator += &word[..word.len() - version.len()];
        if !version.is_empty() {
            let usual = if operator.is_empty() && !version.contains(['*', 'x', 'X']) { "=" } else { "" };
            comparisons.push(format!("{usual}{}{}", std::mem::take(&mut operator), version.trim_start_matches('v')));
        }
    }
    comparisons.join(", ") + &operator
}

#[cfg(test)]
mod tests {
    use super::VersionRange;

    #[test]
    fn a_range_is_read_as_cargo_and_npm_write_it() {
        let held = |range: &str| {
            let range = VersionRange::try_from(range.to_owned()).unwrap();
            ["0.77.0", "0.142.3", "1.2.0"].map(|release| u8::from(range.holds(release)))
        };
        for range in [">=0.100, <1", ">= 0.100 <1", "0.100 - 0.200", "v0.142.3", "0.142", "0.142.x", "~0.142.1"] {
            assert_eq!(held(range), [0, 1, 0], "{range}");
        }
        assert_eq!((held("<0.100 || ^1"), held("*")), ([1, 0, 1], [1, 1, 1]));
        for range in ["", "newest", ">=", "1.2 <"] {
            assert!(VersionRange::try_from(range.to_owned()).is_err(), "{range}");
        }
    }
}
