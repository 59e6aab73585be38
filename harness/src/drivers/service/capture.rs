//! `capture` for a service: makes the calls of a category's captures at one implementation, and writes its answers in.

use std::path::{Path, PathBuf};

use clausal_clauses::service::category::{Capture, Step};
use clausal_clauses::service::replay::Replay;
use clausal_clauses::{secrets, text};

use super::host::{Host, Stop};
use super::link::Reply;
use super::subject::Subject;
use super::{categories, scenarios};
use crate::error::{Error, Result};
use crate::files;

/// Records the captures that are `wanted`, or all. It writes either all of them or none.
pub fn record(subject: &Subject, wanted: &[String], out: Option<&Path>) -> Result<Vec<PathBuf>> {
    let setup = &subject.setup;
    let folder = categories::folder(&setup.registry, &subject.settings.category);
    if out.is_none() && !folder.is_dir() {
        let message = "the category is built in: copy it to the registry's categories/, or record with --out DIR";
        return Err(Error::Input(message.into()));
    }
    let folder = folder.join("captures");
    let captures = &subject.category.captures;
    let missing = wanted.iter().find(|name| captures.iter().all(|capture| capture.name != **name));
    if missing.is_some() || captures.is_empty() {
        let file = text::label(&folder.join(missing.map_or("basics", String::as_str)), &setup.registry.root);
        return Err(Error::Input(format!(
            r#"there are no calls to record: first write {file}.jsonl, with rows such as {{"call":"get","args":["x"]}}"#
        )));
    }
    let chosen = captures.iter().filter(|capture| wanted.is_empty() || wanted.contains(&capture.name));
    let recorded = chosen.map(|capture| Ok((capture, answered(subject, capture)?))).collect::<Result<Vec<_>>>()?;
    let write = |(capture, rows): (&Capture, String)| {
        let own_name = Path::new(&capture.file).file_name().filter(|_| out.is_none());
        let path = out.unwrap_or(&folder).join(own_name.unwrap_or(format!("{}.jsonl", capture.name).as_ref()));
        files::write_atomically(&path, rows).map(|()| path)
    };
    recorded.into_iter().map(write).collect()
}

fn answered(subject: &Subject, capture: &Capture) -> Result<String> {
    let mut host = Host::new(subject, "capture")?;
    let mut steps = capture.steps.clone();
    let mut calls = steps.iter_mut().filter(|step| step.call.is_some());
    let played = scenarios::capture(&mut host, &capture.steps, |replay, _, reply| {
        calls.next().into_iter().for_each(|step| take_answer(subject, replay, step, reply));
    });
    let refuse = |line: usize, problem: &str| Err(Error::Input(format!("{}:{line}: {problem}", capture.file)));
    match (played, calls.next()) {
        (Err(Stop::Harness(error)), _) => return Err(error),
        (_, Some(step)) => {
            let last = host.rows.iter().rfind(|row| row["call"].is_string());
            return refuse(
                step.line,
                &format!("{} did not get this far. Its last row: {}", subject.id(), text::shown(&last)),
            );
        }
        _ => {}
    }
    if let Some(row) = host.rows.iter().find(|row| row["observe"] == "could_not_write") {
        return Err(Error::Input(format!(
            "{}: cannot write {} in the instance's folder",
            capture.file, row["value"][0]
        )));
    }
    let scratch = text::label(host.scratch(), Path::new(""));
    let mut rows = String::new();
    for mut step in steps {
        step.error = step.error.map(|error| error.replace(&scratch, "/scratch"));
        let row = serde_json::to_string(&step).expect("a step holds only JSON");
        let method = subject.category.method_of(&step).filter(|_| step.result.is_some());
        if let Some(problem) = method.and_then(|method| method.malformed(&step.args)) {
            return refuse(step.line, &format!("the provider accepted this call, though {problem}"));
        }
        if row.contains(&scratch) {
            return refuse(step.line, "the answer holds a path: mark it as `path` under `varies` in category.toml");
        }
        if let Some((kind, _)) = secrets::find(&row).next() {
            return refuse(step.line, &format!("the row would hold {kind}"));
        }
        rows.extend([&row, "\n"]);
    }
    Ok(rows)
}

/// An answer that is alike stays as it was, so that recording again changes only what has changed.
fn take_answer(subject: &Subject, replay: &mut Replay, step: &mut Step, reply: &Reply) {
    if replay.accepts(step, &reply.outcome, &reply.callbacks) {
        return;
    }
    step.result = reply.outcome.result().map(|result| replay.normalise(subject.category.method_of(step), result));
    step.error = reply.outcome.error().map(String::from);
    step.callbacks = reply.callbacks.iter().map(|callback| replay.normalise(None, callback)).collect();
}
