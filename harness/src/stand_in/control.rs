//! Claude's `--input-format stream-json`: each message of the user is a turn, and the CLI stays for the next.

use std::io::{self, BufRead, Read};

use clausal_clauses::agent_cli::adapter::Conduct;
use serde_json::{Value, json};

use super::input::LONGEST_INPUT;
use super::messages::{Input, Note};
use super::{StandIn, output};

pub fn serve(stand_in: &mut StandIn<'_>) -> io::Result<u8> {
    let mut exit_code = 0;
    for line in io::stdin().lock().take(LONGEST_INPUT).lines() {
        let line = line?;
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        match message["type"].as_str() {
            Some("control_request") => {
                let response = json!({"subtype": "success", "request_id": message["request_id"], "response": {}});
                let answer = json!({"type": "control_response", "response": response}).to_string();
                stand_in.source.note(&Note::Answered { asked: line, answer: answer.clone() })?;
                output::print(&(answer + "\n"), "");
            }
            Some("user") => {
                let playback = stand_in.source.turn(&Input { stdin: line, ..Input::default() })?;
                let playback = playback.map_err(io::Error::other)?;
                output::play(stand_in, &playback)?;
                exit_code = playback.exit_code as u8;
                if !is_whole_turn(&playback.stdout) || playback.conduct == Conduct::LeavesAChild {
                    break;
                }
            }
            _ => {}
        }
    }
    Ok(exit_code)
}

/// After anything less, the CLI has ended.
fn is_whole_turn(stdout: &str) -> bool {
    let last = stdout.split_inclusive('\n').rfind(|line| line.contains(r#""type":"result""#));
    stdout.contains(r#""subtype":"init""#) && last.is_some_and(|line| line.ends_with('\n'))
}
