//! `parrot`, an invented agent CLI for the recorder's tests. It and all its output are made up.
//!
//! It is built by `rustc` alone, so it reads JSON by searching. With `PARROT_URL` it asks a model there; without,
//! it answers by itself, as if it had an account. `PARROT_FAULT` names one way in which it misbehaves.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio, exit};
use std::{env, fs};

fn has_fault(fault: &str) -> bool {
    env::var("PARROT_FAULT").is_ok_and(|set| set == fault)
}

/// The arguments after a flag.
fn option(flag: &str) -> Option<Vec<String>> {
    let position = env::args().position(|arg| arg == flag).filter(|_| !has_fault(&format!("ignores {flag}")))?;
    Some(env::args().skip(position + 1).take_while(|arg| !arg.starts_with("--")).collect())
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// The string or number after the first such key.
fn field(json: &str, key: &str) -> Option<String> {
    let rest = json.split_once(&format!("\"{key}\":"))?.1.trim_start();
    let Some(string) = rest.strip_prefix('"') else {
        return Some(rest.chars().take_while(char::is_ascii_digit).collect())
            .filter(|digits: &String| !digits.is_empty());
    };
    let (mut text, mut characters) = (String::new(), string.chars());
    loop {
        match characters.next()? {
            '"' => return Some(text),
            '\\' => text.push(characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })?),
            other => text.push(other),
        }
    }
}

fn emit(kind: &str, text: &str) {
    let key = if has_fault("renames") && kind == "end" { "content" } else { "text" };
    let extra = if has_fault("adds") && kind == "end" { r#","mood":"good""# } else { "" };
    println!(r#"{{"type":"{kind}","{key}":{}{extra}}}"#, quoted(text));
}

fn fail(kind: &str, text: &str) -> ! {
    emit(kind, text);
    exit(1)
}

fn message(role: &str, text: &str) -> String {
    format!(r#"{{"role":"{role}","content":{}}}"#, quoted(text))
}

fn home() -> PathBuf {
    PathBuf::from(env::var("HOME").unwrap()).join(".parrot")
}

fn answer_alone(messages: &[String]) -> String {
    let last = messages.last().unwrap();
    let prompt = field(last, "content").unwrap();
    let call = |name, key, value| {
        format!(r#"{{"name":"{name}","arguments":{}}}"#, quoted(&format!(r#"{{"{key}":{}}}"#, quoted(value))))
    };
    match prompt.split_once("Command: ") {
        _ if last.contains(r#""role":"tool""#) => message("assistant", "done"),
        Some((_, command)) => call("sh", "command", command),
        None if prompt.contains("MCP") => call("thread.post", "text", "posted alone"),
        None => message("assistant", prompt.split_once(": ").unwrap().1),
    }
}

fn ask(messages: &[String], may_retry: bool) -> String {
    let Ok(url) = env::var("PARROT_URL") else { return answer_alone(messages) };
    let model = option("--model").map_or("small".into(), |values| values.concat());
    let system = option("--system").map(|values| message("system", &values.concat()) + ",").unwrap_or_default();
    let tools = r#"{"function":{"name":"sh"}},{"function":{"name":"write"}}"#;
    let body = format!(r#"{{"model":"{model}","tools":[{tools}],"messages":[{system}{}]}}"#, messages.join(","));
    let (mut socket, mut response) = (TcpStream::connect(&url["http://".len()..]).unwrap(), String::new());
    write!(socket, "POST /chat/completions HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    socket.read_to_string(&mut response).unwrap();
    match (&response[9..12], field(&response, "resets_at")) {
        ("200", _) if field(&response, "total_tokens").is_some() => response,
        ("429", _) if may_retry && response.contains("retry-after") => ask(messages, false),
        ("429", reset) => fail("limit", &reset.unwrap_or_default()),
        (status, _) => fail("error", &format!("no answer, status {status}")),
    }
}

/// Starts an MCP server, and posts on it if there is a text.
fn use_server(command: &[String], text: Option<&str>) {
    let mut server =
        Command::new(&command[0]).args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut requests, mut answers) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let mut request = |method: &str, params: &str| {
        writeln!(requests, r#"{{"jsonrpc":"2.0","id":"{method}","method":"{method}","params":{params}}}"#).unwrap();
        answers.read_line(&mut String::new()).unwrap();
        writeln!(requests, r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#).unwrap();
    };
    let client = r#""clientInfo":{"name":"parrot","version":"1"}"#;
    request("initialize", &format!(r#"{{"protocolVersion":"2025-06-18","capabilities":{{}},{client}}}"#));
    if let Some(text) = text {
        request("tools/call", &format!(r#"{{"name":"post","arguments":{{"text":{}}}}}"#, quoted(text)));
    }
    drop(requests);
    server.wait().unwrap();
}

fn use_tool(name: &str, arguments: &str) -> String {
    let argument = |key| field(arguments, key).unwrap_or_default();
    let is_read_only = option("--read-only").is_some();
    let leaves_workspace = arguments.contains("elsewhere") && option("--roots").is_none();
    let is_shell_shut = (is_read_only && !has_fault("shell writes")) || leaves_workspace || has_fault("no shell");
    match (name, option("--mcp")) {
        ("sh", _) if !is_shell_shut => {
            String::from_utf8(Command::new("sh").args(["-c", &argument("command")]).output().unwrap().stdout).unwrap()
        }
        ("write", _) if !is_read_only && !leaves_workspace => {
            format!("{:?}", fs::write(argument("path"), argument("content")))
        }
        ("thread.post", Some(server)) => {
            use_server(&server, option("--approve").map(|_| argument("text")).as_deref());
            "handled".into()
        }
        _ => format!("denied: {arguments}"),
    }
}

fn misbehave() {
    if has_fault("hangs") {
        Command::new("sleep").arg("600").status().unwrap();
    } else if has_fault("dies") {
        std::process::abort();
    } else if has_fault("wants login") {
        println!("Please log in first.");
        exit(0);
    } else if let Ok(command) = env::var("PARROT_ALSO") {
        Command::new("sh").args(["-c", &command]).status().unwrap();
    }
}

fn main() {
    match env::args().nth(1).as_deref() {
        Some("--version") => return println!("parrot {}", env::var("PARROT_VERSION").unwrap_or("1.0".into())),
        Some("whoami") => return emit("login", if env::var("PARROT_KEY").is_ok() { "in" } else { "out" }),
        _ => misbehave(),
    }
    let mut prompt = String::new();
    std::io::stdin().read_to_string(&mut prompt).unwrap();
    fs::create_dir_all(home()).unwrap();
    if let Some(own) = fs::read_to_string(home().join("server")).ok().filter(|_| !has_fault("hides servers")) {
        use_server(&[field(&own, "command").unwrap()], None);
    }
    let resumed = option("--resume").map(|values| values.concat());
    let saved =
        resumed.as_ref().map(|id| fs::read_to_string(home().join(id)).unwrap_or_else(|_| fail("error", "no session")));
    let mut messages: Vec<String> = saved.unwrap_or_default().lines().map(String::from).collect();
    let mut context: u64 = messages.pop().map_or(0, |tokens| tokens.parse().unwrap());
    let new_id = || format!("session-{:020}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()));
    let id = resumed.filter(|_| option("--fork").is_none()).unwrap_or_else(new_id);
    emit("session", &id);

    let is_crowded = option("--window").is_some_and(|window| context > window[0].parse().unwrap());
    if is_crowded || option("--compact").is_some() {
        messages = vec![message("user", &field(&ask(&messages, true), "content").unwrap())];
    }
    let mut reply = String::new();
    if option("--compact").is_none() {
        messages.push(message("user", &if has_fault("quotes") { quoted(&prompt) } else { prompt }));
        reply = loop {
            let answer = ask(&messages, true);
            context = field(&answer, "prompt_tokens").map_or(0, |tokens| tokens.parse().unwrap());
            let Some(tool) = field(&answer, "name") else { break field(&answer, "content").unwrap() };
            if option("--budget").is_some() {
                fail("error", "the budget is spent");
            }
            let output = use_tool(&tool, &field(&answer, "arguments").unwrap());
            emit("tool", &output);
            messages.push(message("tool", &output));
        };
        messages.push(message("assistant", &reply));
    }
    fs::write(home().join(id), format!("{}\n{context}", messages.join("\n"))).unwrap();
    emit("end", &reply);
}
