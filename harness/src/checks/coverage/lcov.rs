//! The line records of an LCOV file.

use std::collections::BTreeMap;

/// Whether each line that holds code was reached, by file and line.
#[derive(Debug, Default, PartialEq)]
pub struct Lines(pub BTreeMap<String, BTreeMap<usize, bool>>);

impl Lines {
    /// `rename` gives a file's path in the provider's folder. A file may have several records.
    pub fn parse(report: &str, rename: impl Fn(&str) -> Option<String>) -> Self {
        let (mut files, mut current) = (BTreeMap::<_, BTreeMap<_, bool>>::new(), None);
        for (kind, fields) in report.lines().filter_map(|line| line.trim().split_once(':')) {
            if kind == "SF" {
                current = rename(&fields.replace('\\', "/")).map(|file| files.entry(file).or_default());
            } else if let ("DA", Some(lines), Some((line, count))) = (kind, &mut current, line_and_count(fields)) {
                *lines.entry(line).or_default() |= count > 0.0;
            }
        }
        Self(files)
    }
}

fn line_and_count(fields: &str) -> Option<(usize, f64)> {
    let mut fields = fields.split(',');
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::Lines;

    #[test]
    fn records_of_one_file_add_up() {
        let report =
            "SF:src\\a.ts\r\nDA:1,0\r\nDA:2,0,sum\nend_of_record\nSF:other\nDA:9,1\nSF:src/a.ts\nDA:1,3\nDA:x\n";
        let lines = Lines::parse(report, |file| file.starts_with("src/").then(|| file.into()));
        assert_eq!(lines, Lines([("src/a.ts".into(), [(1, true), (2, false)].into())].into()));
    }
}
