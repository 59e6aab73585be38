//! Warnings that a recording may not be what its author takes it for.

use clausal_clauses::formats::capture::{Capture, Scenario};

use crate::record::Recorder;

/// Only its author says what a log shows. Where the provider reads it otherwise, one of them is wrong.
pub fn of_log(recorder: &Recorder, capture: &Capture, is_exit_code_known: bool) -> Option<String> {
    let result = recorder.replay(capture);
    let (is_ok, sees_a_limit) = (result.ok()?, result.has_limit());
    // An exit code of 1 that was only assumed makes any output a failure.
    let holds_a_good_turn = || {
        let mut capture = capture.clone();
        capture.meta.exit_code = 0;
        let result = recorder.replay(&capture);
        result.ok() == Some(true) && result.reply().is_some()
    };
    let is_limit = capture.scenario == Some(Scenario::Limit);
    let reading = match capture.is_ok() {
        _ if sees_a_limit && !is_limit => "a limit",
        true if !is_ok => "a failure",
        false if is_ok || (!is_exit_code_known && holds_a_good_turn()) => "a success",
        false if is_limit && !sees_a_limit => "a failure that is no limit",
        _ => return None,
    };
    let (provider, name) = (&recorder.name, &capture.name);
    Some(format!(
        "{provider} reads this log as {reading}. If it is no `{name}`, delete the capture; else mend the provider"
    ))
}
