//! Coverage by the words of the code, which is the same however that is laid out in lines.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// A line from 1, and a byte of it from 0.
type Position = (usize, usize);

/// By file: the positions from which the code was reached, was missed, or is no code that runs.
#[derive(Debug, Default)]
pub struct Stretches(pub BTreeMap<String, BTreeMap<Position, Option<bool>>>);

/// The position of each name and number, outside comments and strings.
pub fn words(source: &str) -> impl Iterator<Item = Position> {
    static PIECES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"//.*|/\*(?s:.)*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|([[:word:]]+)"#)
            .expect("the pattern is constant")
    });
    let starts: Vec<_> = [0].into_iter().chain(source.match_indices('\n').map(|(at, _)| at + 1)).collect();
    PIECES.captures_iter(source).filter_map(move |piece| {
        let offset = piece.get(1)?.start();
        let line = starts.partition_point(|start| *start <= offset);
        Some((line, offset - starts[line - 1]))
    })
}

impl Stretches {
    /// From `llvm-cov export`, whose segments are a line, a column, a count and whether that counts.
    pub fn of_llvm(report: &Value, rename: impl Fn(&str) -> Option<String>) -> Self {
        let segment = |it: &Value| {
            let position = (it[0].as_u64()? as usize, (it[1].as_u64()? as usize).saturating_sub(1));
            Some((position, (it[3] == true).then_some(it[2] != 0)))
        };
        let file = |it: &Value| {
            Some((rename(it["filename"].as_str()?)?, it["segments"].as_array()?.iter().filter_map(segment).collect()))
        };
        Self(report["data"][0]["files"].as_array().into_iter().flatten().filter_map(file).collect())
    }

    /// From Istanbul's JSON. Code is missed where a statement, a function or an arm of an expression around it was.
    pub fn of_istanbul(report: &Value, rename: impl Fn(&str) -> Option<String>) -> Self {
        let files = report.as_object().into_iter().flatten();
        Self(files.filter_map(|(path, file)| Some((rename(path)?, stretches(file)))).collect())
    }

    /// Whether each word of a file was reached. `None` for a file that was not measured.
    pub fn reached(&self, path: &str, source: &str) -> Option<Vec<(usize, bool)>> {
        let stretches = self.0.get(path)?;
        Some(words(source).filter_map(|at| Some((at.0, (*stretches.range(..=at).next_back()?.1)?))).collect())
    }
}

fn stretches(file: &Value) -> BTreeMap<Position, Option<bool>> {
    let entries = |key: &str| file[key].as_object().into_iter().flatten();
    let mut ranges: Vec<_> = entries("statementMap").map(|(id, range)| (range, &file["s"][id])).collect();
    ranges.extend(entries("fnMap").map(|(id, function)| (&function["loc"], &file["f"][id])));
    // The first arm of an `if` is given as the whole statement.
    for (id, branch) in entries("branchMap").filter(|(_, branch)| branch["type"] != "if") {
        ranges.extend(
            branch["locations"]
                .as_array()
                .into_iter()
                .flatten()
                .enumerate()
                .map(|(arm, range)| (range, &file["b"][id][arm])),
        );
    }
    // An end with no column is the line's end.
    let position =
        |it: &Value| Some((it["line"].as_u64()? as usize, it["column"].as_u64().map_or(usize::MAX, |at| at as usize)));
    let mut steps = BTreeMap::<Position, [i64; 2]>::new();
    for (range, count) in ranges {
        let Some((start, end)) =
            position(&range["start"]).zip(position(&range["end"])).filter(|(start, end)| start < end)
        else {
            continue;
        };
        for (at, step) in [(start, 1), (end, -1)] {
            steps.entry(at).or_default()[usize::from(*count == 0)] += step;
        }
    }
    let (mut reached, mut missed) = (0, 0);
    let state = |(at, steps): (Position, [i64; 2])| {
        (reached, missed) = (reached + steps[0], missed + steps[1]);
        (at, (reached + missed > 0).then_some(missed == 0))
    };
    steps.into_iter().map(state).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_missed_arm_counts_by_its_words_and_a_comment_does_not() {
        let range =
            |from: u64, to: u64| json!({"start": {"line": 1, "column": from}, "end": {"line": 1, "column": to}});
        let branch = json!({"type": "cond-expr", "locations": [range(4, 5), range(8, 15)]});
        let file =
            json!({"statementMap": {"0": range(0, 30)}, "s": {"0": 1}, "branchMap": {"0": branch}, "b": {"0": [1, 0]}});
        let stretches = super::Stretches::of_istanbul(&json!({"a.js": file}), |path| Some(path.into()));
        let reached = stretches.reached("a.js", "a ? b : c(d, e) /* f g h */ ;  outside").unwrap();
        assert_eq!(
            reached.iter().map(|(_, is_reached)| *is_reached).collect::<Vec<_>>(),
            [true, true, false, false, false]
        );
    }
}
