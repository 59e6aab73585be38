//! `clausal ci-event`: what GitHub's event says of a commit. It runs no provider, so it alone is given a token.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use clausal_clauses::core::text;
use serde_json::Value;

use crate::sys::{Error, Exit, Result, console, process};

const PATIENCE: Duration = Duration::from_secs(60);

pub fn run() -> Result<Exit> {
    let unset = || Error::Input("GITHUB_EVENT_PATH is not set: this command is for a GitHub workflow".into());
    let path = PathBuf::from(std::env::var_os("GITHUB_EVENT_PATH").ok_or_else(unset)?);
    let label = path.to_string_lossy();
    let event: Value = text::parse_json(&text::read(&path, &label, 25 * text::MIB)?, &label)?;
    let (base, is_approved) = match &event["pull_request"] {
        // Only write access can push. A branch's first push has no commit before it.
        Value::Null if event["forced"] != true && event["created"] != true => {
            (&event["before"], event["pusher"].is_object())
        }
        Value::Null => (&Value::Null, event["pusher"].is_object()),
        request => (&request["base"]["sha"], is_vouched_for(request)?),
    };
    let base = base.as_str().filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).unwrap_or_default();
    console::say(format!("base={base}\napproved={is_approved}"));
    Ok(Exit::Passed)
}

fn is_vouched_for(request: &Value) -> Result<bool> {
    let (head, author, repository) =
        (&request["head"], &request["user"]["login"], &request["base"]["repo"]["full_name"]);
    let name = repository.as_str().unwrap_or_default();
    let may_write = |login: &Value| -> Result<bool> {
        // An app has no collaborator's permission to ask for.
        let Some(login) = login.as_str().filter(|login| !login.ends_with("[bot]")) else { return Ok(false) };
        let answer = ask(&format!("repos/{name}/collaborators/{login}/permission"))?;
        Ok(answer.iter().any(|page| page["permission"] == "admin" || page["permission"] == "write"))
    };
    // Anyone can put any name on a commit. What counts is who can push to its branch.
    let is_the_authors = head["repo"]["full_name"] == *repository || head["repo"]["owner"]["login"] == *author;
    if is_the_authors && may_write(author)? {
        return Ok(true);
    }
    let pages = ask(&format!("repos/{name}/pulls/{}/reviews", request["number"]))?;
    let all = pages.iter().filter_map(Value::as_array).flatten();
    let verdicts: Vec<_> =
        all.filter(|review| review["state"] != "COMMENTED" && review["state"] != "PENDING").collect();
    for (at, review) in verdicts.iter().enumerate() {
        let is_their_last = verdicts[at + 1..].iter().all(|later| later["user"]["login"] != review["user"]["login"]);
        if is_their_last
            && review["state"] == "APPROVED"
            && review["commit_id"] == head["sha"]
            && may_write(&review["user"]["login"])?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Each page of the answer.
fn ask(endpoint: &str) -> Result<Vec<Value>> {
    let failed = |why: &str| Error::Unable(format!("`gh api {endpoint}` failed: {}", why.trim()));
    let ran = process::run(Command::new("gh").args(["api", "--paginate", endpoint]), PATIENCE);
    let ran = ran.map_err(|error| failed(&error.to_string()))?;
    if !ran.succeeded() {
        return if ran.stderr.contains("HTTP 404") { Ok(Vec::new()) } else { Err(failed(&ran.stderr)) };
    }
    let pages = serde_json::Deserializer::from_str(&ran.stdout).into_iter();
    pages.collect::<std::result::Result<_, _>>().map_err(|error| failed(&error.to_string()))
}
