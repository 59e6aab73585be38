//! One file for each format of report.

mod github;
mod html;
pub mod human;
pub mod json;
mod junit;
pub mod markdown;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use clap::ValueEnum;

use crate::run::Report;
use crate::sys::{Exit, Result, console, files};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
    Junit,
    Github,
    Markdown,
    Html,
}

/// The formats of what is no report on checks.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Listing {
    #[default]
    Human,
    Json,
}

impl Format {
    fn render(self, report: &Report) -> String {
        match self {
            Self::Human => human::render(report),
            Self::Json => json::render(report),
            Self::Junit => junit::render(report),
            Self::Github => github::render(report),
            Self::Markdown => markdown::render(report),
            Self::Html => html::render(report),
        }
    }
}

/// Where a command's report goes.
#[derive(Debug, Default, clap::Args)]
pub struct Output {
    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    /// Also write a report to a file. Repeatable
    #[arg(long = "report", value_name = "FORMAT=FILE", value_parser = parse_destination)]
    pub reports: Vec<(Format, PathBuf)>,
}

impl Output {
    pub fn emit(&self, report: &Report) -> Result<Exit> {
        console::print_rendered(&self.format.render(report));
        for (format, file) in &self.reports {
            files::write_through(file, anstream::adapter::strip_str(&format.render(report)).to_string())?;
        }
        Ok(report.exit())
    }
}

fn parse_destination(text: &str) -> std::result::Result<(Format, PathBuf), String> {
    let (format, file) = text.split_once('=').filter(|(_, file)| !file.is_empty()).ok_or("write FORMAT=FILE")?;
    let format = Format::from_str(format, true).map_err(|_| {
        let known = Format::value_variants()
            .iter()
            .filter_map(|format| Some(format.to_possible_value()?.get_name().to_owned()));
        format!("there is no format `{format}`: choose one of {}", known.collect::<Vec<_>>().join(", "))
    })?;
    Ok((format, file.into()))
}
