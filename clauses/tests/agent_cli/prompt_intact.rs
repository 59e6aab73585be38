use clausal_clauses::agent_cli::subject::CrashKind::Threw;
use serde_json::json;

use crate::fixture::Fault::*;
use crate::fixture::*;

#[test]
fn no_prompt_on_a_resumed_call() {
    earns(
        "prompt-intact/missing",
        &[Builds(|seen, run| drop(run.stdin.take_if(|_| seen.request.session_id.is_some())))],
    );
}

#[test]
fn a_trimmed_prompt() {
    let finding =
        earns("prompt-intact/altered", &[Hears(|call| call.request.prompt = call.request.prompt.trim().into())]);
    compares(&finding, r#""  A single word \n""#, r#""A single word""#);
}

#[test]
fn a_prompt_that_is_cut_at_100_000_bytes() {
    earns(
        "prompt-intact/altered",
        &[Hears(|call| call.request.prompt.truncate(call.request.prompt.floor_char_boundary(100_000)))],
    );
}

#[test]
fn the_prompt_on_stdin_and_in_an_argument() {
    earns("prompt-intact/repeated", &[Builds(|seen, run| add_args(run, &["--", &seen.request.prompt]))]);
}

#[test]
fn a_dash_after_a_flag_that_takes_the_prompt() {
    earns(
        "prompt-intact/leading-dash",
        &[Builds(|seen, run| {
            if fits_an_argument(seen) {
                prompt_in_argument(run, &["--prompt"]);
            }
        })],
    );
}

#[test]
fn a_prompt_after_a_flag_that_takes_many_values() {
    earns(
        "prompt-intact/swallowed",
        &[Builds(|seen, run| {
            if fits_an_argument(seen) && !seen.request.prompt.starts_with('-') {
                prompt_in_argument(run, &["--allowedTools", "Read"]);
            }
        })],
    );
}

#[test]
fn a_length_that_is_counted_in_characters() {
    let finding = earns(
        "prompt-intact/too-long",
        &[Builds(|seen, run| {
            if seen.host.platform == "linux" && seen.request.prompt.chars().count() < 100_000 {
                prompt_in_argument(run, &["--"]);
            }
        })],
    );
    assert_eq!(finding.case.unwrap(), "prompt-intact/wide-characters+fresh");
}

#[test]
fn a_crash_on_other_scripts() {
    earns("prompt-intact/crashed", &[Crashes(Threw, |seen| seen.request.prompt.contains('語'))]);
}

#[test]
fn near_miss_an_argument_where_it_fits_and_json_where_it_does_not() {
    passes(&[Builds(|seen, run| match run.stdin.take() {
        Some(prompt) if fits_an_argument(seen) => run.args.push(format!("--prompt={prompt}")),
        prompt => run.stdin = Some(format!("{}\n", json!({"role": "user", "content": [{"text": prompt}]}))),
    })]);
}

#[test]
fn a_copy_of_the_prompt_in_a_title() {
    earns(
        "prompt-intact/repeated",
        &[Builds(|seen, run| add_args(run, &["--title", &format!("Task: {}", seen.request.prompt)]))],
    );
}

#[test]
fn a_second_turn_after_a_cancel_or_with_other_words() {
    earns("prompt-intact/repeated", &[AlsoRuns(|seen| seen.exit_code.is_none().then(|| seen.invocation.clone()))]);
    let going_on = AlsoRuns(|seen| (seen.exit_code == Some(1)).then(|| seen.invocation.clone().stdin("Go on")));
    earns("prompt-intact/repeated", &[going_on]);
}

#[test]
fn stdin_by_its_path() {
    earns("prompt-intact/stdin-path", &[Builds(|_, run| add_args(run, &["--prompt-file=/dev/stdin"]))]);
}

#[test]
fn a_second_message_on_stdin() {
    let messages = Builds(|seen, run| {
        run.stdin = Some(format!("{}\n{}", json!({"say": "Be brief"}), json!({"say": seen.request.prompt})))
    });
    earns("prompt-intact/altered", &[messages]);
}
