//! A provider's entry, worked out from its folder and from what it says of itself.

use std::collections::BTreeSet;

use clausal_clauses::agent_cli::is_claim;
use clausal_clauses::core::{Finding, digest, text};
use clausal_clauses::formats::capture::Captures;
use serde::Deserialize;
use serde_json::Value;

use super::check::UNLISTABLE;
use super::{Crate, Download, Entry};
use crate::checks::gate::{Admitted, Gated};
use crate::checks::sandbox;
use crate::registry::{Limits, MODULE_FILE, Meta, Program, Provider, Registry};
use crate::sys::Result;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a provider")]
pub struct Description {
    pub name: String,
    pub binary: String,
    pub api_version: u64,
    #[serde(default)]
    pub capabilities: Value,
}

/// Asks a sealed provider, in the sandbox.
pub fn describe(program: &Program, limits: Limits) -> Result<std::result::Result<Description, Finding>> {
    let (verdict, manifest) = sandbox::start_sealed(program, limits)?;
    let answer =
        manifest.ok_or_else(|| verdict.findings.into_iter().map(|finding| finding.message).collect::<String>());
    let description = answer.and_then(|answer| serde_json::from_value(answer).map_err(|error| error.to_string()));
    Ok(description.map_err(|problem| UNLISTABLE.finding(format!("it gives no name, binary and apiVersion: {problem}"))))
}

/// With no `releases` yet, as only running the contract gives them.
pub fn entry(provider: &Provider, admitted: &Admitted, registry: &Registry) -> Result<Gated<Entry>> {
    let limits = registry.config.limits;
    let description = match describe(&admitted.program, limits)? {
        Ok(description) => description,
        Err(finding) => return Ok(Err(vec![finding])),
    };
    let captures = Captures::load(&provider.captures, "captures", limits.captures());
    let mut flaws: Vec<Finding> = captures.problems.iter().map(|problem| UNLISTABLE.in_file(problem)).collect();
    if description.name != provider.name {
        let names = [&description.name, &provider.name].map(text::shown);
        flaws.push(UNLISTABLE.finding(format!("it calls itself {}, and its folder is {}", names[0], names[1])));
    } else if let Err(problem) = super::check_name(&provider.name) {
        flaws.push(UNLISTABLE.finding(problem.to_string()));
    }
    if !flaws.is_empty() {
        return Ok(Err(flaws));
    }

    let path = text::label(&provider.dir, &registry.root);
    let (file, source) = match &admitted.package {
        Some(package) => (None, Some(Crate { path, sha256: package.sources.digest() })),
        None => (Some(download(provider, &path, registry)?), None),
    };
    let platforms: BTreeSet<String> = captures.all.into_iter().filter_map(|capture| capture.meta.platform).collect();
    let Meta { description: summary, author, homepage, waivers, .. } = provider.meta.clone()?;
    let mut capabilities = description.capabilities.as_object().cloned().unwrap_or_default();
    capabilities.retain(|_, value| is_claim(value));
    Ok(Ok(Entry {
        name: description.name,
        description: summary,
        author,
        cli: Some(description.binary),
        homepage,
        api_version: Some(description.api_version),
        platforms: platforms.into_iter().collect(),
        file,
        source,
        releases: None,
        capabilities: Some(capabilities.into()),
        waivers: Some(waivers),
    }))
}

/// The digest is of the bytes as they are, since that is what a download gets.
fn download(provider: &Provider, path: &str, registry: &Registry) -> Result<Download> {
    let limit = registry.config.limits.module_bytes();
    let bytes = text::read_bytes(&provider.dir.join(MODULE_FILE), MODULE_FILE, limit)?;
    let base = registry.config.index_base.as_deref().map(|base| base.trim().trim_end_matches('/'));
    let base = base.filter(|base| !base.is_empty()).map(|base| format!("{base}/")).unwrap_or_default();
    Ok(Download { url: format!("{base}{path}/{MODULE_FILE}"), sha256: digest::of_bytes(bytes) })
}
