//! The user's text reaches the first inference.

use serde_json::Value;

use super::protocol;
use super::turn::Turn;
use crate::codebolt::{self, Clause};
use crate::core::{Code, Findings, Rule, Waivable, text};

const TEXT_LOST: Code = Code::new(
    "prompt-forwarded/text-lost",
    "Put `message.userMessage` into the prompt as it is. SDK 1.1 hands you the whole frame, and SDK 6 its \
     `message`.",
);
const WRONG_ROLE: Code =
    Code::new("prompt-forwarded/wrong-role", "Send the user's text in a message with `role: \"user\"`.");
const NO_INFERENCE: Code = Code::new(
    "prompt-forwarded/no-inference",
    "Send `{type: \"inference\", message: {prompt: {messages, tools}}}` for the user's message. If it needs a \
     certain prompt, give that as `prompt` in meta.json. Waive this for an agent that needs no model.",
);

const RULE: Rule = Rule {
    id: "prompt-forwarded",
    summary: "The user's text reaches the first inference",
    rule: "The first inference of each turn holds the user's text whole, with whatever the agent puts around \
           it, and not as the assistant's or a tool's words. \
           It is tried with quotes, line breaks, non-ASCII text, `$&` and `{{braces}}`, at 40 kB, and in \
           a second turn.",
    why: "A model that is sent `[object Object]`, a cut prompt or the last turn's gives a confident answer to \
          another question.",
    codes: &[TEXT_LOST, WRONG_ROLE, NO_INFERENCE],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause =
    Clause::new(RULE, |runs, findings| Turn::each(runs).for_each(|turn| judge(&turn, findings)))
        .or_skip("it takes a turn with an inference");

fn judge(turn: &Turn, findings: &mut Findings) {
    // An agent may take off the words that it needs around the text, such as a command.
    let pattern = turn.run.setting("prompt").as_str().unwrap_or(protocol::TEXT_MARK);
    let Some((before, after)) = pattern.split_once(protocol::TEXT_MARK) else {
        return findings.excuse("the `prompt` of its meta.json has no `{text}`, so it takes no words of the user's");
    };
    let whole = protocol::user_text(turn.prompt.frame());
    let user_text = whole.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).unwrap_or(whole);
    if let Some(first) = turn.inferences().next() {
        findings.exercise();
        let prompt = protocol::prompt_of(first.sent.frame());
        let messages = prompt.get("messages").unwrap_or(prompt);
        if !codebolt::mentions(messages, user_text) {
            let finding = TEXT_LOST.finding("the first inference does not hold the user's text");
            findings
                .fail(turn.run.locate(finding, &first.sent).compared(text::shown(&user_text), text::shown(messages)));
        } else if let Some(role) = foreign_role(messages, user_text) {
            let finding = WRONG_ROLE.finding(format!("the user's text is sent with the role `{role}`"));
            findings.fail(turn.run.locate(finding, &first.sent));
        }
    } else if let Some(end) = turn.end().filter(|_| turn.run.setting("clause") == CLAUSE.rule.id) {
        // Only where the prompt was made to need a model: elsewhere, a turn may well need none.
        findings.fail(turn.run.locate(NO_INFERENCE.finding("the turn ended with no inference"), end));
    }
}

/// The role under which the model reads the text, if it never reads it as something that it is told.
fn foreign_role<'a>(messages: &'a Value, user_text: &str) -> Option<&'a str> {
    let holders = codebolt::items_of(messages).iter().filter(|message| codebolt::mentions(message, user_text));
    let roles: Vec<_> = holders.map(|message| codebolt::text_of(&message["role"])).collect();
    roles.first().copied().filter(|_| roles.iter().all(|role| ["assistant", "tool"].contains(role)))
}
