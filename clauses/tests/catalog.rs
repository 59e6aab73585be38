//! The catalog is whole, and reads arguments as its CLIs do. The help texts here are invented.

use clausal_clauses::core::secrets;
use clausal_clauses::formats::capture::{Digests, Origin};
use clausal_clauses::formats::catalog::arguments::Commands;
use clausal_clauses::formats::catalog::classes::{Asking, Class, Occasion, Word};
use clausal_clauses::formats::catalog::{self, CLIS, help};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn every_capture_is_as_it_was_recorded_and_holds_no_secret() {
    for (cli, release) in CLIS.iter().flat_map(|cli| cli.releases.iter().map(move |release| (cli, release))) {
        let main = cli.captures(release, &cli.modes[0].name);
        assert!(
            ["hello", "failure"].iter().all(|name| main.iter().any(|it| it.name == *name)),
            "{} {release}",
            cli.name
        );
        for mode in &cli.modes {
            let arguments = cli.arguments(release);
            for capture in cli.captures(release, &mode.name) {
                let (meta, file) = (&capture.meta, &capture.meta_file);
                assert_eq!(meta.sha256, Some(Digests::of(&capture.stdout, &capture.stderr)), "{file}");
                assert!(
                    meta.origin == Some(Origin::ScriptedModel) && meta.cli_version.as_ref().unwrap().contains(release),
                    "{file}"
                );
                assert_eq!(secrets::first(&format!("{}{}", capture.stdout, capture.stderr)), None, "{file}");
                let reading = arguments
                    .read(&meta.invocation.as_ref().unwrap().args)
                    .unwrap_or_else(|why| panic!("{file}: {why}"));
                assert!(
                    !capture.is_turn() || arguments.mode(&reading, &cli.modes).unwrap().name == mode.name,
                    "{file}"
                );
            }
        }
    }
}

#[test]
fn it_stays_under_6_mb_and_has_no_folder_that_nothing_lists() {
    let mut bytes = 0;
    for cli in CLIS.iter() {
        for (path, text) in catalog::files(&cli.name) {
            bytes += text.len();
            if let [_, release, mode, _] = path.split('/').collect::<Vec<_>>()[..] {
                assert!(
                    cli.releases.iter().any(|it| it == release) && cli.modes.iter().any(|it| it.name == mode),
                    "{path}"
                );
            }
        }
    }
    assert!(bytes < 6_000_000, "{bytes}");
}

/// The mode that a command line asks for, or why it is refused.
fn read(line: &str) -> String {
    let words = shlex::split(line).unwrap();
    let cli = catalog::find(&words[0]).unwrap();
    let arguments = cli.arguments(cli.newest());
    match arguments.read(&words[1..]) {
        Ok(reading) => arguments.mode(&reading, &cli.modes).map_or("none", |mode| &mode.name).into(),
        Err(refusal) => refusal.to_string(),
    }
}

#[test]
fn each_cli_takes_the_spellings_of_its_parser() {
    let lines = [
        ("codex e --experimental-json -mx -c a=b resume ID --json -- --prompt", "json"),
        ("codex -c a=b exec '- a prompt'", "text"),
        ("codex mcp list --anything", "none"),
        ("codex exec --model", "needs a value after `--model`"),
        ("claude -pc --verbose --output-format=stream-json --max-turns 3 --resume", "stream-json"),
        ("claude --output-format text --allowedTools A B --append-system-prompt --x", "text"),
        ("claude --output-format text --verbose", "none"),
        ("claude auth status --json --debug", "none"),
        ("claude --output-format jsonl", "takes only text, json, stream-json for `--output-format`, and not \"jsonl\""),
        ("claude --outputFormat json", "has no flag `--outputFormat`: did you mean `--output-format`?"),
        ("gemini --outputFormat json --no-debug -m=x", "json"),
        ("pi -nt --mode json", "json"),
        ("aider --no-pret --yes --no-stream", "text-no-stream"),
        ("aider --no", "has no flag `--no`"),
    ];
    for (line, read_as) in lines {
        assert!(read(line).starts_with(read_as), "{line}: {}", read(line));
    }
}

#[test]
fn a_help_gives_its_flags_and_subcommands() {
    let text = "Usage: acme [options]\n  --not-a-flag\n\nCommands:\n  acme run [text]  Runs [aliases: r]\n  stop|kill  Stops\n\n\
        Options:\n  -m, --model <name>  The model, as\n                      --other says\n      --add <dir>...\n          Folders\n  \
        --format  The format\n                [string] [choices: \"a\", \"b\"]\n  -r [id]  Resumes\n  --git, --no-git\n";
    let command = help::parse(text, &["acme"]);
    assert_eq!(command.subcommands, ["kill", "r", "run", "stop"]);
    let flags: Vec<String> = command.flags.into_iter().map(String::from).collect();
    assert_eq!(flags, ["--model -m VALUE", "--add VALUE...", "--format a|b", "-r [VALUE]", "--git", "--no-git"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]
    #[test]
    fn a_command_line_is_read_or_refused_by_a_flag_that_it_holds(args in prop::collection::vec("(-|--|é|=|c|m|json|exec| ){0,4}", 0..6)) {
        let codex = catalog::find("codex").unwrap();
        if let Err(refusal) = codex.arguments(codex.newest()).read(&args) {
            prop_assert!(refusal.flag().starts_with('-') && !args.is_empty());
        }
    }

    #[test]
    fn any_help_gives_only_flags_with_a_name(text in r"(\n|  |-|--|é|a|,|<|\[|choices:|Commands:){0,40}") {
        prop_assert!(help::parse(&text, &["a"]).flags.iter().all(|flag| !flag.names.is_empty()));
    }
}

#[test]
fn every_flag_and_subcommand_of_every_release_has_a_class() {
    for cli in CLIS.iter() {
        let (classes, mut names) =
            (cli.classes(), Vec::from_iter(cli.hidden.values().flatten().map(|flag| flag.names[0].clone())));
        for release in &cli.releases {
            let listed = catalog::file(&format!("{}/{release}/{}", cli.name, catalog::ARGUMENTS_FILE)).unwrap();
            for (parent, command) in toml::from_str::<Commands>(listed).unwrap() {
                names.extend(command.flags.into_iter().map(|flag| flag.names[0].clone()));
                names.extend(command.subcommands.iter().map(|own| format!("{parent} {own}").trim().replace(' ', "/")));
            }
        }
        let class = |name: &String, value| classes.class(&Word::new(name, value), &Asking::default());
        names.retain(|name| !cli.aliases.contains_key(name) && class(name, Some("any")) == Class::Unlisted);
        assert_eq!(names, [""; 0], "{}", cli.name);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_spelling_of_a_list_or_of_settings_hides_a_tool(before in "(mcp__thread(__post)?[, ]{1,2}){0,2}", after in "([, ]mcp__thread){0,2}", way in 0..4usize) {
        let (claude, list) = (catalog::find("claude").unwrap(), format!("{before}Bash(git diff:*){after}"));
        let settings = serde_json::json!({"permissions": {"deny": [list], "allow": ["mcp__thread", "Bash"]}});
        let args = [
            vec!["--allowedTools".into(), list.clone()],
            vec![format!("--allowed-tools={list}")],
            vec!["--settings".into(), settings.to_string()],
            vec![format!("--settings= {settings:#}")],
        ];
        let asking = Asking { occasions: vec![Occasion::Mcp], values: vec![("server", "thread".into())] };
        let (classes, reading) = (claude.classes(), claude.arguments(claude.newest()).read(&args[way]).unwrap());
        let words = classes.words(&reading, &Default::default());
        let refused: Vec<_> = words.iter().filter(|word| classes.class(word, &asking) != Class::Allowed).collect();
        prop_assert!(refused.len() == 1 && refused[0].value.as_ref().unwrap().starts_with("Bash"), "{refused:?}");
    }
}
