//! The sealed child that parses or runs one module.

use std::process::ExitCode;
use std::rc::Rc;

use clausal_kit::protocol::Thrown;
use clausal_kit::serve::Link;
use serde::Deserialize;
use serde_json::json;

use super::engine::Engine;
use super::scan::{Fault, Found, scan};

/// The first line on stdin.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Job {
    label: String,
    source: String,
    memory_bytes: u64,
    /// Print a line once started, and then one with the faults for the gate. None of the module runs.
    #[serde(default)]
    scan: bool,
}

pub fn worker() -> ExitCode {
    let Ok(job) = jsonl::read::<_, Job>(std::io::stdin().lock()) else { return ExitCode::FAILURE };
    let link = Rc::new(Link::default());
    if job.scan {
        println!("started");
        println!("{}", json!(faults(&job, &link)));
        return ExitCode::SUCCESS;
    }
    let mut engine = None;
    link.serve(|call| {
        let engine = engine.get_or_insert_with(|| Engine::compile(&job.source, job.memory_bytes, link.clone()));
        let answer = engine.as_mut().map_err(|thrown| thrown.clone()).and_then(|engine| engine.answer(call));
        answer.map_err(|thrown| Thrown { file: Some(job.label.clone()), ..thrown })
    });
    ExitCode::SUCCESS
}

/// The engine has the last word on syntax: the parser also takes proposals, such as decorators.
fn faults(job: &Job, link: &Rc<Link>) -> Vec<Found> {
    let found = scan(&job.source);
    if !found.is_empty() {
        return found;
    }
    let refusal = Engine::compile(&job.source, job.memory_bytes, link.clone()).err().map(|thrown| {
        let lines_before = job.source.split_inclusive('\n').take(thrown.line.unwrap_or(1).saturating_sub(1));
        let problem = thrown.message.trim_start_matches("threw ").trim_start_matches("SyntaxError: ");
        (lines_before.map(str::len).sum::<usize>() as u32, Fault::Syntax(problem.into()))
    });
    refusal.into_iter().collect()
}
