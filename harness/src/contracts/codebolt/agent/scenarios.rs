//! What every agent is put through.

use clausal_clauses::codebolt::agent::protocol::TEXT_MARK;
use clausal_clauses::codebolt::agent::script::Fate::{Done, DoneAtLength, Failed, Rejected};
use clausal_clauses::codebolt::agent::script::{Act, Move, Script};
use serde_json::{Value, json};

const QUESTION: &str = "What do the notes say?";
const ODD_TEXT: &str = "Fix \"a\\b\" & <c> in naïve 日本語 🦀\n\tthen print $& $1 {{name}} %s -- and stop";

/// How the host behaves, beyond what it says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    Plain,
    /// It holds back replies until the agent stops asking, then gives them in reverse.
    LastFirst,
    /// It plays the script at two processes.
    Twice,
    /// It closes the socket after the turn.
    Closing,
    /// It drops the socket in place of the model's first reply.
    Vanishing,
}

pub struct AgentScenario {
    pub name: &'static str,
    /// The clauses that judge it, beginning with the one that it was made for.
    pub clauses: Vec<&'static str>,
    pub script: Script,
    pub manner: Manner,
}

/// The first is the plain turn that all others take for granted.
pub fn all(pattern: &str) -> Vec<AgentScenario> {
    use Manner::{Closing, LastFirst, Plain, Twice, Vanishing};
    let act = |text: &str, moves: &[Move]| Act::new(&pattern.replace(TEXT_MARK, text), moves);
    let ask = |moves: &[Move]| vec![act(QUESTION, moves)];
    // An agent that runs its own tools itself has only those of a mentioned server for a user to reject.
    let mention = |moves: &[Move]| vec![act(QUESTION, moves).mentioning("notes", "read_file")];
    let call = |fate| Move::Call(vec![fate]);
    let reply = |frame| ask(&[Move::Reply(frame)]);
    let noisy = |noise: &[Value]| vec![Act { noise: noise.into(), ..act(QUESTION, &[call(Done)]) }];
    let long_text = format!("{ODD_TEXT} {}and the last word.", "Say more. ".repeat(4000));
    let two_turns = vec![act(QUESTION, &[]), act(ODD_TEXT, &[])];
    let denied = Rejected { reason: "The user denied this operation." };
    let no_message = json!({"success": true, "completion": {"choices": [{"index": 0, "finish_reason": "length"}]}});
    let malformed = [json!("not json"), json!("{\"type\": \"llmResp"), json!(""), json!(null), json!([1]), json!({})];
    let unknown = [json!({"type": "__ping", "timestamp": 1}), json!({"type": "newsFromTheFuture", "message": null})];
    vec![
        turn("plain", &["prompt-forwarded", "connects"], ask(&[]), Plain),
        turn("long-prompt", &["prompt-forwarded"], vec![act(&long_text, &[Move::AnswerWithEmptyCalls])], Plain),
        turn("second-turn", &["prompt-forwarded"], two_turns, Plain),
        turn("tool-rounds", &["tools-answered"], ask(&[call(Done), Move::SayAndCall(vec![Done, Done])]), Plain),
        turn(
            "last-first",
            &["replies-matched", "tools-answered"],
            ask(&[Move::Call(vec![Done, Done, DoneAtLength])]),
            LastFirst,
        ),
        turn("rejected", &["rejection-told", "tools-answered"], mention(&[Move::Call(vec![denied, Done])]), Plain),
        turn(
            "rejected-with-advice",
            &["rejection-told"],
            mention(&[call(Rejected { reason: "Try b.txt first." })]),
            Plain,
        ),
        turn("tool-fails", &["rejection-told", "tools-answered"], ask(&[Move::Call(vec![Failed, Done])]), Plain),
        turn("no-choices", &[], reply(json!({"success": true, "completion": {"choices": []}})), Plain),
        turn("no-message", &[], reply(no_message), Plain),
        turn("model-error", &[], reply(json!({"success": false, "error": "The model is overloaded."})), Plain),
        turn("bad-arguments", &[], ask(&[Move::CallBadly]), Plain),
        scenario("malformed-frames", &["survives-noise", "frames-typed"], noisy(&malformed), Plain),
        scenario("unknown-frames", &["survives-noise", "frames-typed"], noisy(&unknown), Plain),
        scenario("twice", &["deterministic"], ask(&[call(Done), call(Failed)]), Twice),
        scenario("closed", &["exits"], ask(&[]), Closing),
        scenario("dropped", &["exits"], ask(&[]), Vanishing),
    ]
}

/// A scenario in which the turn must also end well.
fn turn(name: &'static str, clauses: &[&'static str], acts: Vec<Act>, manner: Manner) -> AgentScenario {
    scenario(name, &[clauses, &["turn-ends", "frames-typed"]].concat(), acts, manner)
}

fn scenario(name: &'static str, clauses: &[&'static str], acts: Vec<Act>, manner: Manner) -> AgentScenario {
    AgentScenario { name, clauses: clauses.into(), script: Script { acts, expected: Vec::new() }, manner }
}
