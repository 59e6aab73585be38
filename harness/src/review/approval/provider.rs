//! What a pull request changes in one provider that needs approval.

use std::collections::{BTreeMap, BTreeSet};

use clausal_clauses::agent_cli::{CONTRACT, Summary};
use clausal_clauses::core::{Finding, text};
use clausal_clauses::formats::capture::{Capture, Captures};
use clausal_clauses::formats::catalog::{self, Cli};
use serde_json::{Value, json};

use super::{ARGUMENTS, BASELINE, LESS_EVIDENCE, RESULT, TRUST, UNREPEATABLE, WAIVER, listed};
use crate::build::lock::{self, Lock};
use crate::registry::record_config::FILE as RECORD_CONFIG;
use crate::registry::{Adapter, META_FILE, Meta, config};
use crate::run::Job;
use crate::run::changes::Base;
use crate::sys::Result;

/// `earlier` is the provider as the base has it. An adapter has none.
pub fn of_provider(base: &Base, job: &Job, earlier: Option<&Job>) -> Result<Vec<Finding>> {
    let (meta, summary) = (
        job.provider.meta.clone().unwrap_or_default(),
        job.provider.adapter.is_none().then(|| job.summary()).flatten(),
    );
    let of_adapter = job.provider.adapter.as_ref().map(|adapter| adapter.cli);
    let cli = summary.as_ref().and_then(|summary| catalog::find(summary.manifest.binary())).or(of_adapter);
    let mut items = excuses(base, job, &meta, cli)?;
    if let Some(adapter) = &job.provider.adapter {
        items.extend(of_table(base, job, adapter)?);
        return Ok(items);
    }
    let files = base.files_of(&job.provider);
    if files.is_empty() {
        return Ok(items);
    }
    items.extend(of_meta(&meta, earlier.map(|job| job.provider.meta.clone().unwrap_or_default()).as_ref(), cli));
    items.extend(of_captures(job, earlier, &files));
    items.extend(of_lock(job, earlier)?);
    items.extend(earlier.map(|earlier| super::own_tests::lost(job, earlier)).transpose()?.flatten());
    if let Some(summary) = &summary {
        items.extend(of_behaviour(summary, &earlier.and_then(Job::summary).unwrap_or_default()));
    }
    Ok(items)
}

fn excuses(base: &Base, job: &Job, meta: &Meta, cli: Option<&Cli>) -> Result<Vec<Finding>> {
    let is_true_of_the_cli =
        |code: &str| cli.is_some_and(|cli| cli.waivers.iter().any(|it| it.eq_ignore_ascii_case(code.trim())));
    let waivers = base.new_waivers(&job.provider).into_iter().filter(|new| !is_true_of_the_cli(&new.code));
    let waivers = waivers.map(|new| {
        WAIVER.finding(format!("it waives `{}`: {}", new.code, new.reason)).at(meta.file(), meta.line_of(&new.code))
    });
    let name = job.registry.baseline_name(&job.provider);
    let before = base.earlier_baseline()?.providers.remove(&name).unwrap_or_default();
    let entries = base.baseline.providers.get(&name).into_iter().flatten();
    let new = entries.filter(|(code, keys)| before.get(*code).is_none_or(|known| !keys.is_subset(known)));
    let baseline =
        listed(new.map(|(code, _)| code)).map(|codes| BASELINE.finding(format!("the baseline gains {codes}")));
    Ok(waivers.chain(baseline).collect())
}

fn of_table(base: &Base, job: &Job, adapter: &Adapter) -> Result<Vec<Finding>> {
    let before = base.config()?.adapters.remove(&job.provider.name);
    let withdrawn =
        before.iter().flat_map(|before| before.reports.difference(&adapter.reports)).map(|offer| offer.name());
    let written = crate::registry::Registry::open(&base.root)?.config.adapters.remove(&job.provider.name);
    let added = written
        .iter()
        .flat_map(|it| &it.mounts)
        .filter(|mount| before.as_ref().is_none_or(|it| !it.mounts.contains(mount)));
    let items = [
        listed(withdrawn).map(|offers| LESS_EVIDENCE.finding(format!("`reports` loses {offers}"))),
        listed(added.map(|mount| mount.to_string_lossy()))
            .map(|mounts| TRUST.finding(format!("the glue may also read {mounts}"))),
    ];
    Ok(items.into_iter().flatten().map(|item| item.at(config::FILE, None)).collect())
}

fn of_meta(meta: &Meta, before: Option<&Meta>, cli: Option<&Cli>) -> Vec<Finding> {
    let at = |item: Finding, key: &str| item.at(META_FILE, meta.line_of(key));
    let mut items = Vec::new();
    for (key, old, new) in before
        .into_iter()
        .flat_map(|old| [("author", &old.author, &meta.author), ("contract", &old.contract, &meta.contract)])
    {
        let message = format!("`{key}` changes from {} to {}", text::shown(old), text::shown(new));
        items.extend((old != new).then(|| at(TRUST.finding(message), key)));
    }
    let needs = |meta: &Meta| -> BTreeSet<String> {
        let kinds =
            meta.others.get("needs").and_then(Value::as_object).into_iter().flatten().filter(|(_, it)| **it != false);
        let each = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
        kinds.flat_map(|(kind, value)| each(value).into_iter().map(move |one| format!("{kind} {one}"))).collect()
    };
    let more = listed(needs(meta).difference(&before.map(needs).unwrap_or_default()));
    items.extend(more.map(|more| at(TRUST.finding(format!("it asks for more access: {more}")), "needs")));
    let range = |meta: &Meta| meta.cli_versions.as_ref().map(ToString::to_string);
    if let Some((cli, versions)) = cli.zip(meta.cli_versions.as_ref())
        && !versions.holds(cli.newest())
        && before.and_then(range) != range(meta)
    {
        let message = format!("`cliVersions` leave out {} {}, the newest release", cli.name, cli.newest());
        items.push(at(LESS_EVIDENCE.finding(message), "cliVersions"));
    }
    items
}

fn of_captures(job: &Job, earlier: Option<&Job>, files: &[&str]) -> Vec<Finding> {
    let had = |file: &str| earlier.is_some_and(|earlier| earlier.provider.dir.join(file).exists());
    let is_gone = |file: &str| !job.provider.dir.join(file).exists();
    let mut items = Vec::new();
    if files.contains(&RECORD_CONFIG) && earlier.is_some() {
        let how = if is_gone(RECORD_CONFIG) {
            "removed"
        } else if had(RECORD_CONFIG) {
            "changed"
        } else {
            "added"
        };
        items.extend(
            (how != "added")
                .then(|| LESS_EVIDENCE.finding(format!("{RECORD_CONFIG} is {how}")).at(RECORD_CONFIG, None)),
        );
    }
    let removed =
        |names: Option<String>| names.map(|names| LESS_EVIDENCE.finding(format!("captures are removed: {names}")));
    if job.contract().is_none_or(|contract| contract.id != CONTRACT.id) {
        let changed = || files.iter().filter(|file| file.starts_with("captures/") && had(file));
        items.extend(removed(listed(changed().filter(|file| is_gone(file)))));
        items.extend(
            listed(changed().filter(|file| !is_gone(file))).map(|it| RESULT.finding(format!("captures change: {it}"))),
        );
        return items;
    }

    let load = |job: &Job| Captures::load(&job.provider.captures, "captures", job.registry.config.limits.captures());
    let by_id = |captures: Captures| -> BTreeMap<_, _> { captures.all.into_iter().map(|it| (it.id(), it)).collect() };
    let (before, after) = (earlier.map(load).map(by_id).unwrap_or_default(), by_id(load(job)));
    items.extend(removed(listed(before.keys().filter(|id| !after.contains_key(*id)))));
    let lost = before.iter().filter_map(|(id, old)| Some((id, stated(old), stated(after.get(id)?))));
    let lost =
        lost.flat_map(|(id, old, new)| old.difference(&new).map(|key| format!("{key} of {id}")).collect::<Vec<_>>());
    items.extend(listed(lost).map(|keys| LESS_EVIDENCE.finding(format!("expectations are removed: {keys}"))));

    let content = |capture: &Capture| json!([capture.meta, capture.stdout, capture.stderr]);
    let is_new = |(id, new): &(&String, &Capture)| before.get(*id).is_none_or(|old| content(old) != content(new));
    let scripted = scripted_names(job);
    let unrepeatable =
        after.iter().filter(is_new).filter(|(_, new)| !crate::checks::reproduced::is_repeatable(new, &scripted));
    let names = listed(unrepeatable.map(|(id, _)| id));
    items.extend(names.map(|names| {
        UNREPEATABLE.finding(format!("no script can repeat these captures: {names}")).at("captures", None)
    }));
    items
}

#[cfg(feature = "record")]
use crate::record::reproduce::scripted_names;

#[cfg(not(feature = "record"))]
fn scripted_names(_: &Job) -> BTreeSet<String> {
    BTreeSet::new()
}

/// Such as `expect.usage.outputTokens`.
fn stated(capture: &Capture) -> BTreeSet<String> {
    let (mut keys, mut open) = (BTreeSet::new(), vec![("expect".to_owned(), json!(capture.meta.expect))]);
    while let Some((path, value)) = open.pop() {
        match value {
            Value::Object(fields) => {
                open.extend(fields.into_iter().map(|(key, value)| (format!("{path}.{key}"), value)))
            }
            _ => drop(keys.insert(path)),
        }
    }
    keys
}

/// One `clausal build` on new sources leaves one digest. Any other that is new cannot be checked here.
fn of_lock(job: &Job, earlier: Option<&Job>) -> Result<Option<Finding>> {
    let read = |job: &Job| Lock::read(&job.provider.dir).ok().flatten();
    let package = job.admitted().ok().and_then(|admitted| admitted.as_ref().ok()?.package.as_ref());
    let (Some(lock), Some(package), before) = (read(job), package, earlier.and_then(read)) else { return Ok(None) };
    if lock.built.len() == 1 && before.as_ref().is_none_or(|before| before.source != lock.source) {
        return Ok(None);
    }
    let own = lock::key(package)?;
    let is_new =
        |(key, digest): &(&String, &String)| before.as_ref().is_none_or(|it| it.built.get(*key) != Some(digest));
    let unchecked =
        listed(lock.built.iter().filter(is_new).map(|(key, _)| key).filter(|key| Some(*key) != own.as_ref()));
    let help = "Delete the line, or have a maintainer with that toolchain run `clausal rebuild`.";
    let item = |keys| UNREPEATABLE.finding(format!("no build here can confirm the new digest for {keys}")).help(help);
    Ok(unchecked.map(|keys| item(keys).at(lock::FILE, None)))
}

fn of_behaviour(now: &Summary, before: &Summary) -> Vec<Finding> {
    let claims = before.manifest.capabilities().map(|(name, _)| name);
    let withdrawn = listed(claims.filter(|name| before.manifest.claims(name) && !now.manifest.claims(name)));
    let mode = now.lacking_mode.as_ref().filter(|_| now.lacking_mode != before.lacking_mode);
    let binary = now.manifest.binary();
    let is_same_cli = binary == before.manifest.binary();
    let words = now.unclassed.iter().filter(|word| !is_same_cli || !before.unclassed.contains(*word));
    let words = listed(words.map(|word| format!("`{word}`")))
        .or((!is_same_cli && catalog::find(binary).is_none()).then(|| "the program itself".into()));
    let of_both = before.words.iter().filter_map(|(mode, old)| Some((old, now.words.get(mode)?)));
    let dropped: BTreeSet<_> = of_both.flat_map(|(old, new)| old.difference(new)).filter(|_| is_same_cli).collect();
    let dropped = listed(dropped.into_iter().map(|word| format!("`{}`", text::clip(word, 60))));
    let items = [
        dropped.map(|words| ARGUMENTS.finding(format!("it no longer passes {words}"))),
        withdrawn.map(|claims| LESS_EVIDENCE.finding(format!("it no longer claims {claims}"))),
        mode.map(|mode| LESS_EVIDENCE.finding(format!("it asks for `{mode}`, of which the catalog has no captures"))),
        words.map(|words| ARGUMENTS.finding(format!("the catalog does not know these of {binary}: {words}"))),
        (!is_same_cli && !before.manifest.0.is_null())
            .then(|| TRUST.finding(format!("it drives {binary} in place of {}", before.manifest.binary()))),
    ];
    items.into_iter().flatten().chain(results(now, before)).collect()
}

/// One for each field that differs.
fn results(now: &Summary, before: &Summary) -> Vec<Finding> {
    let mut differing = BTreeMap::<&str, Vec<_>>::new();
    for (capture, new, old) in now.results.iter().filter_map(|(key, new)| Some((&key.0, new, before.results.get(key)?)))
    {
        let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
        for key in keys.collect::<BTreeSet<_>>().into_iter().filter(|key| old[*key] != new[*key]) {
            differing.entry(key).or_default().push((capture, &old[key], &new[key]));
        }
    }
    let item = |(key, all): (&str, Vec<(&String, &Value, &Value)>)| {
        let (captures, (first, old, new)) = (listed(all.iter().map(|it| it.0)).unwrap_or_default(), all[0]);
        let [old, new] = [old, new].map(|value| text::clip(&value.to_string(), 100));
        RESULT.finding(format!(
            "`{}` changes for {captures}. For {first} it was {old}, and is {new}",
            text::clip(key, 60)
        ))
    };
    differing.into_iter().map(item).collect()
}
