//! The manual agrees with the product.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Project, assert_current, repository};

#[test]
fn the_reference_of_checks_is_current() {
    assert_current("docs/reference/checks.md", &Project::empty().clausal(&["explain", "--all"]).exits(0).stdout);
}

fn page(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

pub fn pages() -> Vec<String> {
    let docs = walkdir::WalkDir::new(repository().join("docs")).into_iter().flatten();
    let docs = docs.map(|entry| entry.path().strip_prefix(repository()).unwrap().display().to_string());
    docs.filter(|path| path.ends_with(".md"))
        .chain(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(String::from))
        .collect()
}

/// The lines of each fenced block of this language.
pub fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn every_command_in_the_manual_is_one_that_clausal_takes() {
    let (project, mut tried) = (Project::empty(), 0);
    for path in pages() {
        let text = page(&path);
        let commands = blocks(&text, "sh").into_iter().flat_map(str::lines).flat_map(|line| line.split("&& "));
        for words in commands.filter(|command| command.starts_with("clausal ")).filter_map(shlex::split) {
            // The arguments ahead of `--help` are parsed, and nothing is run.
            let args = words[1..].iter().map(String::as_str).take_while(|word| !word.starts_with(['>', '|']));
            assert_eq!(project.clausal(&args.chain(["--help"]).collect::<Vec<_>>()).code, Some(0), "{path}: {words:?}");
            tried += 1;
        }
    }
    assert!(tried > 10);
}

#[test]
fn links_lead_somewhere_and_the_readme_names_every_page() {
    for path in pages() {
        let text = page(&path);
        let text: String = text.split("```").step_by(2).collect();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for (file, heading) in
            links.filter(|link| !link.contains("://")).map(|link| link.split_once('#').unwrap_or((link, "")))
        {
            let here = repository().join(&path);
            let target = if file.is_empty() { here } else { here.with_file_name(file) };
            assert!(target.exists(), "{path} links to {file}");
            let anchor = |line: &str| {
                line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', '.', ',', '\''], "")
            };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(heading.is_empty() || has_heading(), "{path} links to {file}#{heading}");
        }
        assert!(path == "README.md" || page("README.md").contains(&format!("]({path})")), "the README lacks {path}");
    }
}

#[test]
fn the_pages_that_the_code_names_exist() {
    let named = regex::Regex::new(r"docs/[a-z/-]+\.md").unwrap();
    for folder in ["clauses/src", "harness/src", "harness/templates", "kit/src", "ci"] {
        let files = walkdir::WalkDir::new(repository().join(folder)).into_iter().flatten();
        for source in files.filter_map(|file| fs::read_to_string(file.path()).ok()) {
            named.find_iter(&source).for_each(|path| assert!(repository().join(path.as_str()).exists(), "{path:?}"));
        }
    }
}

#[test]
fn the_map_names_every_module_and_each_imports_only_those_above_it() {
    let (map, import) = (page("docs/internals/code-map.md"), regex::Regex::new(r"crate::(\{[^;]*\}|[a-z_]+)").unwrap());
    for (folder, most) in [("clauses/src", 7), ("harness/src", 15)] {
        let section = map.split("\n## ").find(|section| section.starts_with(&format!("`{folder}`"))).unwrap();
        let paths: Vec<_> = section.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
        let entries = fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        let present: BTreeSet<_> = entries.filter(|name| name != "lib.rs" && name != "main.rs").collect();
        assert_eq!(present, paths.iter().map(|path| path.trim_end_matches('/').into()).collect());
        assert!(present.len() <= most);

        let modules: Vec<_> = paths.iter().map(|path| path.trim_end_matches('/').trim_end_matches(".rs")).collect();
        for (place, path) in paths.iter().enumerate() {
            let files = walkdir::WalkDir::new(repository().join(folder).join(path)).into_iter().flatten();
            for file in files.filter(|file| file.path().extension().is_some_and(|ending| ending == "rs")) {
                let source = fs::read_to_string(file.path()).unwrap();
                let named = import
                    .captures_iter(&source)
                    .flat_map(|found| found.get(1).unwrap().as_str().split(['{', ',', '}']));
                let later = named
                    .map(|name| name.trim().split("::").next().unwrap())
                    .find(|name| modules[place + 1..].contains(name));
                assert_eq!(later, None, "{} imports a module below its own", file.path().display());
                let is_a_root = file.depth() == 0 || file.depth() == 1 && file.file_name() == "mod.rs";
                assert!(!is_a_root || !source.contains("\nuse super::"), "{}: write `crate::`", file.path().display());
            }
        }
    }
}

#[test]
fn an_ignored_test_says_that_it_needs_a_tool_or_is_named_slow() {
    let ignored = regex::Regex::new(r#"(?m)^#\[ignore(.*)\]\n(?:#.*\n)*fn ([a-z_0-9]+)"#).unwrap();
    let files = walkdir::WalkDir::new(repository().join("harness/tests/cli")).into_iter().flatten();
    for source in files.filter_map(|file| fs::read_to_string(file.path()).ok()) {
        for (_, [reason, name]) in ignored.captures_iter(&source).map(|found| found.extract()) {
            let wanted = if name.starts_with("slow_") { " = \"slow: " } else { " = \"needs " };
            assert!(reason.starts_with(wanted), "{name}");
        }
    }
}
