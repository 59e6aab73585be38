//! Drives aider through `aider --no-pretty --message=…`.
//!
//! It prints plain text, exits 0 whatever the API answers, and rounds its token counts.
#![no_std]

extern crate alloc;

use alloc::format;
use alloc::vec::Vec;

use clausal_kit::{Capabilities, Host, Manifest, Provider, RateLimit, Request, RunError, TextRateLimit, Turn, reset};

/// With no terminal, aider answers its own questions with yes: it would open a browser, or fetch a URL in the prompt.
const NO_QUESTIONS: [&str; 3] = ["--no-show-model-warnings", "--no-show-release-notes", "--no-detect-urls"];
/// Every error of the API opens a line so.
const ERROR: &str = "litellm.";

pub static PROVIDER: Aider = Aider;

pub struct Aider;

impl Provider for Aider {
    fn manifest(&self) -> Manifest {
        let capabilities =
            Capabilities { reports_model: true, text_rate_limit: TextRateLimit::Verified, ..Capabilities::NONE };
        Manifest::new("aider", "aider", capabilities)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        if request.prompt.starts_with(['/', '!']) {
            let why = "aider would run a prompt that opens with / or ! as a command: open it with a word";
            return Turn::from(Err(RunError::new(why)));
        }
        let invocation = host
            .invocation(["--no-pretty"])
            .args(NO_QUESTIONS)
            .option("--model", host.model())
            .option("--reasoning-effort", host.effort())
            .args([format!("--message={}", request.prompt)]);
        let mut turn = Turn::from(host.run(&invocation));
        let lines: Vec<&str> = turn.stdout.lines().skip_while(|line| !line.starts_with("Aider v")).collect();
        let (header, body) = lines.split_at(lines.iter().position(|line| line.is_empty()).unwrap_or(lines.len()));
        let error = body.iter().rposition(|line| line.starts_with(ERROR));
        // The counts follow each answer that came, and an error after them is the last word.
        let counts = body.iter().rposition(|line| line.starts_with("Tokens: ")).filter(|counts| Some(*counts) > error);
        let is_cut_off =
            body.iter().any(|line| line.starts_with("Model ") && line.ends_with(" has hit a token limit!"));

        turn.ok &= counts.is_some() && !is_cut_off;
        if let Some(counts) = counts.filter(|_| turn.ok) {
            let start = body[..counts].iter().rposition(|line| is_retry(line)).map_or(0, |retry| retry + 1);
            turn.reply = Some(body[start..counts].join("\n").trim().into());
            turn.model = header.iter().find_map(|line| model(line)).map(Into::into);
        } else if let Some(error) =
            error.filter(|error| counts.is_none() && body[*error].starts_with("litellm.RateLimitError"))
        {
            // It wraps the message, and "Retrying in" is its own wait.
            let message = body[error..].iter().take_while(|line| !is_retry(line)).copied().collect::<Vec<_>>().concat();
            turn.rate_limit =
                Some(RateLimit { resets_at: reset::in_message(host.now(), host.time_zone(), &message), message });
        }
        turn
    }
}

fn is_retry(line: &str) -> bool {
    line.starts_with("Retrying in ") && line.ends_with(" seconds...")
}

fn model(line: &str) -> Option<&str> {
    line.strip_prefix("Main model: ").or(line.strip_prefix("Model: "))?.split(' ').next()
}
