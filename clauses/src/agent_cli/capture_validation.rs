//! What is wrong with the captures themselves, whatever the provider does.

use super::clauses::captures::{self as codes, EDITED, INCONSISTENT, MISSING, NO_NOTICE, SECRET, UNREADABLE};
use super::manifest::Manifest;
use super::suite::ProviderInfo;
use super::vary::{Shape, Stream};
use crate::core::{Code, Finding, secrets, text};
use crate::formats::capture::{Capture, Captures, NOTICE, Scenario};
use crate::formats::catalog;

pub fn flaws(captures: &Captures, manifest: &Manifest, provider: &ProviderInfo) -> Vec<Finding> {
    let mut flaws: Vec<_> = captures.problems.iter().map(|problem| UNREADABLE.in_file(problem)).collect();
    if flaws.is_empty() && provider.adapter.is_none() {
        flaws.extend(missing(captures, manifest, provider));
    }
    for capture in &captures.all {
        let flaw = edit(capture).or_else(|| contradiction(capture));
        flaws.extend(flaw.or_else(|| unpaired(capture, captures, manifest)).or_else(|| lacking_notice(capture)));
    }
    flaws.extend(captures.side_files.iter().filter_map(|(file, content)| secret_in(file, content)));
    flaws
}

/// One finding for all if there is no `hello`, and else one for each, which can be waived.
fn missing(captures: &Captures, manifest: &Manifest, provider: &ProviderInfo) -> Vec<Finding> {
    let has = |name| captures.named(name).next().is_some();
    let has_pair = captures.named("hello").any(|hello| captures.in_set(&hello.set, "resume").is_some());
    let lacks = |scenario| provider.is_recordable && captures.of(scenario).next().is_none();
    let required = [
        ("hello", &MISSING, !has("hello")),
        ("resume", &codes::NO_RESUME, manifest.has_sessions() && !has_pair && (has("hello") || !has("resume"))),
        ("tool-notice", &codes::NO_TOOL_NOTICE, !has("tool-notice") && has_tools(captures, manifest)),
        ("failure", &codes::NO_FAILURE, lacks(Scenario::Failure)),
        ("reply-notice", &codes::NO_REPLY_NOTICE, lacks(Scenario::ReplyNotice)),
    ];
    let missing = required.into_iter().filter(|(.., is_missing)| *is_missing);
    let folder = provider.folder.as_ref().map_or("NAME", |folder| &folder.name);
    let run = |names: &str| match (provider.is_recordable, captures.all.is_empty()) {
        (true, true) => format!("Run `clausal capture {folder} --scripted`, which follows record.toml."),
        (true, false) => format!("Run `clausal capture {folder} {names} --scripted`."),
        (false, _) => format!("Run `clausal capture {folder} {names}`."),
    };
    if !has("hello") {
        let names: Vec<_> = missing.map(|(name, ..)| name).collect();
        let finding = MISSING.finding(format!("these captures are required and missing: {}", names.join(", ")));
        return vec![finding.at(&captures.label, None).help(run(&names.join(" ")))];
    }
    let finding = |(name, code, _): (&str, &Code, bool)| {
        let help = format!("{} If the CLI cannot get into that situation, waive `{}`.", run(name), code.id);
        code.finding(format!("the capture `{name}` is required and missing")).at(&captures.label, None).help(help)
    };
    missing.map(finding).collect()
}

/// False where a recorder has seen that the CLI offers its model none.
fn has_tools(captures: &Captures, manifest: &Manifest) -> bool {
    let is_without = |hello: &Capture| hello.name == "hello" && hello.observed("tools") == Some(false);
    match catalog::find(manifest.binary()) {
        Some(cli) => !cli.captures(cli.newest(), &cli.modes[0].name).iter().any(is_without),
        None => !captures.all.iter().any(is_without),
    }
}

/// It takes longest and spoils no replay, so it is no part of [`flaws`].
pub fn secret(capture: &Capture) -> Option<Finding> {
    let files = [
        (&capture.stdout_file, &capture.stdout),
        (&capture.stderr_file, &capture.stderr),
        (&capture.meta_file, &capture.meta_source),
    ];
    files.into_iter().find_map(|(file, content)| secret_in(file, content))
}

fn secret_in(file: &str, content: &str) -> Option<Finding> {
    let (kind, line) = secrets::first(content)?;
    Some(SECRET.finding(format!("this line holds what looks like {kind}")).at(file, line))
}

fn edit(capture: &Capture) -> Option<Finding> {
    let digests = capture.meta.sha256.as_ref()?;
    let file = match (digests.fits_stdout(&capture.stdout), digests.fits_stderr(&capture.stderr)) {
        (false, _) => &capture.stdout_file,
        (_, false) => &capture.stderr_file,
        _ => return None,
    };
    Some(EDITED.finding(format!("this file no longer matches the `sha256` in {}", capture.meta_file)).at(file, None))
}

fn contradiction(capture: &Capture) -> Option<Finding> {
    let (name, exit_code) = (&capture.name, capture.meta.exit_code);
    let is_basic = ["hello", "resume", "tool-notice"].contains(&name.as_str());
    let (key, message) = if capture.is_turn() && capture.is_ok() && exit_code != 0 {
        ("exitCode", format!("`{name}` should show a run that ended well, but the CLI exited {exit_code}"))
    } else if is_basic && !capture.is_ok() {
        ("expect", format!("`{name}` should show a run that ended well, but `expect` says otherwise"))
    } else if is_basic && capture.stdout.trim().is_empty() && capture.stderr.trim().is_empty() {
        let message = format!("`{name}` should show a run that ended well, but it is empty");
        return Some(INCONSISTENT.finding(message).at(&capture.stdout_file, None));
    } else {
        return None;
    };
    Some(INCONSISTENT.finding(message).at(&capture.meta_file, capture.meta_line(key)))
}

fn unpaired(resume: &Capture, captures: &Captures, manifest: &Manifest) -> Option<Finding> {
    if resume.name != "resume" || !manifest.has_sessions() {
        return None;
    }
    let message = match resume.asked().request.session_id.filter(|id| !id.is_empty()) {
        None => "`resume` has no `sessionId`, so the session that it continued is not known".into(),
        Some(id) => {
            let hello = captures.in_set(&resume.set, "hello").filter(|_| !manifest.assigns_ids())?;
            if hello.stdout.contains(&id) || hello.stderr.contains(&id) {
                return None;
            }
            format!(
                "`resume` continued the session {}, which does not stand in {}",
                text::shown(&id),
                hello.stdout_file
            )
        }
    };
    Some(INCONSISTENT.finding(message).at(&resume.meta_file, resume.meta_line("sessionId")))
}

fn lacking_notice(capture: &Capture) -> Option<Finding> {
    let stream = (capture.name == "tool-notice").then(|| Stream::new(&capture.stdout, capture.format))?;
    let lacks = stream.shape == Shape::Events && stream.places_containing(NOTICE).is_empty();
    lacks.then(|| {
        NO_NOTICE.finding(format!("no string in `tool-notice` holds \"{NOTICE}\"")).at(&capture.stdout_file, None)
    })
}
