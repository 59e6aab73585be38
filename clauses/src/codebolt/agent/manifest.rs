//! `codeboltagent.yaml` parses, and the entry point exists.

use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, ScanError, Yaml, YamlLoader};

use crate::codebolt::{self, Clause, Run, text_of};
use crate::core::{BadFile, Code, Findings, Rule, Waivable, text};

pub const FILE: &str = "codeboltagent.yaml";
/// More of either could make a small file load as a huge or deep one.
const MOST_ALIASES: usize = 16;
const DEEPEST: usize = 128;

const MISSING: Code = Code::new("manifest/missing", "Add a codeboltagent.yaml with at least `title` and `unique_id`.");
const INVALID: Code =
    Code::new("manifest/invalid", "Make the file one YAML mapping with no key twice. Quote a value that holds `: `.");
const NO_ENTRY_POINT: Code = Code::new(
    "manifest/no-entry-point",
    "Build the agent first, or correct the path. It is relative to the agent's folder.",
);

const RULE: Rule = Rule {
    id: "manifest",
    summary: "`codeboltagent.yaml` parses, and the entry point exists",
    rule: "The agent's folder has a `codeboltagent.yaml` that is a YAML mapping. Its entry point exists: the \
           script in the `command` of meta.json, and the file that the manifest names as `entryPoint`, `entry` \
           or `main`, if it names one.",
    why: "The application lists an agent by this file, and the SDK reads it at every start.",
    codes: &[MISSING, INVALID, NO_ENTRY_POINT],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| runs.iter().for_each(|run| judge(run, findings)))
    .or_skip("it takes the agent's folder");

/// The entry point that a manifest names, for the driver to look for.
pub fn entry_point(source: &str) -> Option<String> {
    let manifest = parse(source).ok()?;
    ["entryPoint", "entrypoint", "entry", "main"].iter().find_map(|key| manifest[*key].as_str()).map(String::from)
}

fn parse(source: &str) -> Result<Yaml, BadFile> {
    let malformed = |error: ScanError| {
        BadFile::new(FILE, error.marker().line(), format!("is no YAML: {}", text::clip(error.info(), 200)))
    };
    let (mut events, mut aliases, mut depth) = (Parser::new_from_str(source), 0, 0);
    loop {
        let (event, place) = events.next_token().map_err(malformed)?;
        match event {
            Event::StreamEnd => break,
            Event::Alias(_) => aliases += 1,
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
        if aliases > MOST_ALIASES || depth > DEEPEST {
            let message = format!("has more than {MOST_ALIASES} aliases or {DEEPEST} levels, which is the limit");
            return Err(BadFile::new(FILE, place.line(), message));
        }
    }
    match <[Yaml; 1]>::try_from(YamlLoader::load_from_str(source).map_err(malformed)?) {
        Ok([manifest @ Yaml::Hash(_)]) => Ok(manifest),
        _ => Err(BadFile::new(FILE, 1, "is not one mapping of keys to values")),
    }
}

fn judge(run: &Run, findings: &mut Findings) {
    for entry in &run.entries {
        if entry.is(codebolt::Event::Manifest) {
            findings.exercise();
            let problem = match (entry.get("text").as_str(), entry.get("error").as_str()) {
                (Some(source), _) => parse(source).err().map(|problem| (INVALID, problem)),
                (None, Some(error)) => Some((INVALID, BadFile::new(FILE, None, error))),
                (None, None) => Some((MISSING, BadFile::new(FILE, None, "is not there"))),
            };
            if let Some((code, problem)) = problem {
                findings.fail(code.in_file(&problem));
            }
        } else if entry.is(codebolt::Event::EntryPoint) && entry.get("exists") == false {
            let message = format!("the entry point {} does not exist", text::shown(entry.get("path")));
            findings.fail(NO_ENTRY_POINT.finding(message).at(text_of(entry.get("named_in")), None));
        }
    }
}
