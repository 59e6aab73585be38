//! `clausal catalog`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clausal_clauses::formats::capture::name_of_part;
use clausal_clauses::formats::catalog::{self, CLIS, Cli};
use serde_json::json;

use crate::report::{Listing, json};
use crate::sys::{Error, Exit, Result, console, files};

/// List the recordings of real CLIs that ship with clausal
#[derive(clap::Args)]
pub struct Args {
    /// List this CLI's captures, by release and mode
    cli: Option<String>,
    /// Copy that CLI's files into this folder, to read them or to use them in your own tests
    #[arg(long, value_name = "DIR", requires = "cli")]
    out: Option<PathBuf>,
    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Listing,
}

pub fn run(args: Args) -> Result<Exit> {
    let chosen: Vec<&Cli> = match &args.cli {
        Some(name) => vec![catalog::require(name).map_err(Error::Input)?],
        None => CLIS.clone(),
    };
    if let Some(out) = &args.out {
        let all = catalog::files(&chosen[0].name);
        all.iter().try_for_each(|(path, text)| files::write_atomically(&out.join(path), text))?;
        console::tell(format!("Copied {} files to {}.", all.len(), out.join(&chosen[0].name).display()));
    }
    match args.format {
        Listing::Json => {
            let entry = |cli: &&Cli| json!({"name": cli.name, "releases": cli.releases, "modes": modes(cli), "scenarios": scenarios(&cli.name)});
            console::print_rendered(&json::printable(&json!({"clis": chosen.iter().map(entry).collect::<Vec<_>>()})));
        }
        Listing::Human if args.out.is_some() => {}
        Listing::Human if args.cli.is_some() => console::say(in_full(chosen[0])),
        Listing::Human => chosen.into_iter().for_each(|cli| console::say(summary(cli))),
    }
    Ok(Exit::Passed)
}

fn modes(cli: &Cli) -> Vec<&str> {
    cli.modes.iter().map(|mode| mode.name.as_str()).collect()
}

/// The names of the captures in or below a folder of the catalog.
fn scenarios(folder: &str) -> BTreeSet<String> {
    catalog::files(folder).into_iter().filter_map(|(path, _)| name_of_part(path.rsplit('/').next()?)).collect()
}

fn summary(cli: &Cli) -> String {
    let (count, releases, modes) = (scenarios(&cli.name).len(), cli.releases.join(", "), modes(cli).join(", "));
    format!("{:9} {count} scenarios; releases: {releases}; modes: {modes}", cli.name)
}

fn in_full(cli: &Cli) -> String {
    let mut lines = vec![format!("{}, from {}", cli.name, cli.package)];
    for (release, mode) in cli.releases.iter().flat_map(|release| cli.modes.iter().map(move |mode| (release, mode))) {
        let names = scenarios(&format!("{}/{release}/{}", cli.name, mode.name));
        if !names.is_empty() {
            lines.push(format!(
                "\n{release}, {}: {}",
                mode.name,
                [cli.name.clone(), mode.args.join(" ")].join(" ").trim_end()
            ));
            lines.extend(Vec::from_iter(names).chunks(5).map(|names| format!("  {}", names.join(", "))));
        }
    }
    lines.join("\n")
}
