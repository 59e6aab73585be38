//! `clausal --help`, with the commands grouped by job. Clap has no headings for subcommands.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 6] = [
    ("Check an adapter or a provider", &["init", "check", "explain", "matrix"]),
    ("Mock a CLI in your own tests", &["mock", "catalog"]),
    ("Write a provider, and record its CLI", &["new", "capture", "turn", "scrub", "drift", "build"]),
    ("Keep a registry", &["verify", "coverage", "rebuild", "index", "review", "ci", "ci-event"]),
    ("Use a provider", &["search", "add", "run"]),
    ("Other commands", &["capture-release", "completions"]),
];

pub fn grouped(command: Command) -> Command {
    let (header, literal) = (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let mut groups = String::new();
    for (job, names) in GROUPS {
        let _ = writeln!(groups, "{header}{job}:{header:#}");
        for (name, found) in names.iter().filter_map(|name| Some((name, command.find_subcommand(name)?))) {
            let _ = writeln!(groups, "  {literal}{name:16}{literal:#} {}", found.get_about().unwrap_or_default());
        }
        groups.push('\n');
    }
    let options = format!("{header}Options:{header:#}\n{{options}}");
    command.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}{options}{{after-help}}"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_stands_once_under_a_job() {
        let command = crate::cli::Cli::command();
        let help = super::grouped(command.clone()).render_help().to_string();
        for name in command.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name()) {
            assert_eq!(help.matches(&format!("\n  {name} ")).count(), 1, "{name}");
        }
    }
}
