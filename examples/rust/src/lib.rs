//! One turn of `codex exec --json`.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::Value;

pub struct Call<'a> {
    pub prompt: &'a str,
    pub cwd: &'a str,
    pub binary: &'a str,
    pub model: Option<&'a str>,
    pub session_id: Option<&'a str>,
}

#[derive(Debug, Default)]
pub struct Turn {
    pub reply: Option<String>,
    pub session_id: Option<String>,
    /// Codex counts the whole session.
    pub usage: Value,
}

pub fn run(call: &Call<'_>, is_cancelled: &AtomicBool) -> io::Result<Turn> {
    let mut command = Command::new(call.binary);
    command.args(["exec", "--json", "--skip-git-repo-check"]).current_dir(call.cwd);
    command.args(call.model.into_iter().flat_map(|model| ["--model", model]));
    command.args(call.session_id.into_iter().flat_map(|id| ["resume", id])).arg("-");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;

    // Each pipe has a thread, as any of them may fill. The CLI may exit before it has read the prompt.
    let (stdin, prompt) = (child.stdin.take(), call.prompt.to_owned());
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(prompt.as_bytes())));
    let (stdout, stderr) = (read_all(child.stdout.take()), read_all(child.stderr.take()));
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if is_cancelled.load(Ordering::Relaxed) => child.kill()?,
            None => {}
        }
        thread::sleep(Duration::from_millis(2));
    };

    let (mut turn, mut ending) = (Turn::default(), None);
    let text = |value: &Value| value.as_str().map(String::from);
    for event in stdout.join().unwrap_or_default().lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        match event["type"].as_str() {
            Some("thread.started") => turn.session_id = text(&event["thread_id"]),
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                turn.reply = text(&event["item"]["text"])
            }
            Some("turn.completed") => ending = Some(Ok(event["usage"].clone())),
            // An `error` event may be a retry that went well. Only this one ends a turn.
            Some("turn.failed") => ending = text(&event["error"]["message"]).map(Err),
            _ => {}
        }
    }
    match ending {
        Some(Ok(usage)) if status.success() => Ok(Turn { usage, ..turn }),
        Some(Err(message)) => Err(io::Error::other(message)),
        _ => Err(io::Error::other(format!("codex ended with {status}: {}", stderr.join().unwrap_or_default().trim()))),
    }
}

fn read_all(pipe: Option<impl Read + Send + 'static>) -> thread::JoinHandle<String> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _what_came_is_kept = pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    })
}
