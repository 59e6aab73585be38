//! `capture` for a service: makes the calls of a category's captures at one implementation, and writes its answers in.

use std::path::{Path, PathBuf};

use clausal_clauses::core::{secrets, text};
use clausal_clauses::service::category::{Capture, Step};
use clausal_clauses::service::replay::Replay;
use serde_json::json;

use super::host::{ServiceHost, Stop};
use super::link::Reply;
use super::scenarios::Pace;
use super::subject::Subject;
use super::{categories, scenarios};
use crate::sys::{Error, Result, files};

/// A capture with one implementation's answers.
struct Recorded<'a> {
    capture: &'a Capture,
    steps: Vec<Step>,
    rows: String,
}

impl Recorded<'_> {
    /// The first row that had an answer, and now has another.
    fn first_change(&self) -> Option<&Step> {
        let is_changed = |(old, new): &(&Step, &Step)| {
            old.is_answered() && (old.result != new.result || old.callbacks != new.callbacks)
        };
        self.capture.steps.iter().zip(&self.steps).find(is_changed).map(|(_, new)| new)
    }
}

/// Records the captures that are `wanted`, or all. It writes either all of them or none.
pub fn record(subject: &Subject, wanted: &[String], out: Option<&Path>, force: bool) -> Result<Vec<PathBuf>> {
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
    let recorded = chosen.map(|capture| answered(subject, capture)).collect::<Result<Vec<_>>>()?;
    refuse_only_errors(subject, &recorded)?;
    let path_of = |Recorded { capture, .. }: &Recorded| {
        let own_name = Path::new(&capture.file).file_name().filter(|_| out.is_none());
        out.unwrap_or(&folder).join(own_name.unwrap_or(format!("{}.jsonl", capture.name).as_ref()))
    };
    for one in recorded.iter().filter(|_| !force) {
        refuse_changes(subject, one, &path_of(one), out.is_none())?;
    }
    recorded.iter().map(|one| files::write_atomically(&path_of(one), &one.rows).map(|()| path_of(one))).collect()
}

/// Such a capture would hold every other implementation to a stub.
fn refuse_only_errors(subject: &Subject, recorded: &[Recorded]) -> Result<()> {
    let mut steps = recorded.iter().flat_map(|one| &one.steps);
    match steps.clone().find_map(|step| step.error.as_ref()) {
        Some(error) if steps.all(|step| step.result.is_none()) => Err(Error::Input(format!(
            "{} answered every call with an error, the first with {}. Nothing is recorded: write its methods first, \
             or add a call that succeeds",
            subject.id(),
            text::shown(error)
        ))),
        _ => Ok(()),
    }
}

fn refuse_changes(subject: &Subject, recorded: &Recorded, path: &Path, is_in_place: bool) -> Result<()> {
    let file = text::label(path, &subject.setup.registry.root);
    let problem = match recorded.first_change() {
        _ if !is_in_place && std::fs::read(path).is_ok_and(|old| old != recorded.rows.as_bytes()) => {
            format!("{file} exists, and holds something else")
        }
        Some(step) if is_in_place => {
            format!("{file}:{}: {} gives another answer, {}", step.line, subject.id(), text::shown(step))
        }
        _ => return Ok(()),
    };
    Err(Error::Input(format!("{problem}. Nothing is recorded: add --force to replace the answers")))
}

fn answered<'a>(subject: &Subject, capture: &'a Capture) -> Result<Recorded<'a>> {
    let mut host = ServiceHost::new(subject, "capture")?;
    let mut steps = capture.steps.clone();
    let mut calls = steps.iter_mut().filter(|step| step.call.is_some());
    let played = scenarios::capture(&mut host, &capture.steps, Pace::Recording, |replay, _, reply| {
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
    for step in &mut steps {
        step.error = step.error.take().map(|error| error.replace(&scratch, "/scratch"));
        let row = serde_json::to_string(&step).expect("a step holds only JSON");
        let method = subject.category.method_of(step).filter(|_| step.result.is_some());
        if let Some(problem) = method.and_then(|method| method.malformed(&step.args)) {
            return refuse(step.line, &format!("the provider accepted this call, though {problem}"));
        }
        if row.contains(&scratch) {
            return refuse(step.line, "the answer holds a path: mark it as `path` under `varies` in category.toml");
        }
        if let Some((kind, _)) = secrets::first_certain(&row) {
            return refuse(step.line, &format!("the row would hold {kind}"));
        }
        rows.extend([&row, "\n"]);
    }
    if let Some((line, problem)) = Replay::new(&subject.category, &steps).first_uncomparable() {
        return refuse(line, &problem);
    }
    if let Some((line, answer)) = first_unsteady(subject, &steps)? {
        let problem = format!(
            "played again, this call gave another answer, {answer}. In category.toml, mark what differs under `varies`, \
             or under `callback_varies` of the method that took the function"
        );
        return refuse(line, &problem);
    }
    Ok(Recorded { capture, steps, rows })
}

/// The line of the first step that its own recorder fails, and the answer.
fn first_unsteady(subject: &Subject, steps: &[Step]) -> Result<Option<(usize, String)>> {
    let mut first = None;
    let played = scenarios::capture(
        &mut ServiceHost::new(subject, "capture")?,
        steps,
        Pace::Replaying,
        |replay, step, reply| {
            if first.is_none() && !replay.accepts(step, &reply.outcome, &reply.callbacks) {
                let answer = json!({"result": reply.outcome.result(), "error": reply.outcome.error(), "callbacks": reply.callbacks});
                first = Some((step.line, text::clip(&answer.to_string(), 600)));
            }
        },
    );
    match played {
        Err(Stop::Harness(error)) => Err(error),
        _ => Ok(first),
    }
}

/// An answer that is alike stays as it was, so that recording again changes only what has changed.
fn take_answer(subject: &Subject, replay: &mut Replay, step: &mut Step, reply: &Reply) {
    if replay.accepts(step, &reply.outcome, &reply.callbacks) {
        return;
    }
    let varies = subject.category.method_of(step).and_then(|method| method.varies.as_ref());
    step.result = reply.outcome.result().map(|result| replay.normalise(varies, result));
    step.error = reply.outcome.error().map(String::from);
    let normalise = |callback| replay.normalise(replay.callback_varies(step, callback).as_ref(), callback);
    step.callbacks = reply.callbacks.iter().map(normalise).collect();
}
