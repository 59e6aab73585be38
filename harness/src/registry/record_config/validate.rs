//! The mistakes in `record.toml` that its types cannot catch.

use std::sync::LazyLock;

use clausal_clauses::formats::capture::Scenario;
use clausal_clauses::formats::capture::dialogue::PERMISSION;
use http::{HeaderName, HeaderValue};
use regex::Regex;
use toml::Spanned;

use super::{
    DialectName, HttpAnswer, RecordConfig, ScenarioTable, THREAD_SERVER, THREAD_TOOL, Table, Text, Tool, template,
};

const SETUP: &[&str] = &["url", "key", "home", "workspace"];
const USER_MCP: &[&str] = &["url", "key", "home", "workspace", "command"];
const ANSWER: &[&str] = &["url", "reset", "reset_in"];
const OWN_VARIABLES: [&str; 4] = ["HOME", "PWD", "TMPDIR", "TZ"];

/// The ways in which CLIs spell a rule about the thread's server.
static NAMES_THE_THREAD: LazyLock<Regex> = LazyLock::new(|| {
    let (server, tool) = (THREAD_SERVER, THREAD_TOOL);
    Regex::new(&format!(r#"(?-u)mcp\w*[_.]"?{server}(\b|_)|\b{server}[_./:]+({tool}|\*)|["']{server}["']"#))
        .expect("the pattern is constant")
});

static PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)^[a-z]+:[\w@][\w@/.+=~^-]*$").expect("the pattern is constant"));

pub struct Mistake {
    pub key: String,
    pub offset: usize,
    pub problem: String,
}

type Checked = Result<(), Mistake>;

fn require<T>(holds: bool, key: &str, place: &Spanned<T>, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(Mistake { key: key.into(), offset: place.span().start, problem: problem.into() }) }
}

fn placeholders(key: &str, text: &Text, known: &[&str]) -> Checked {
    template::check(text.get_ref(), known).or_else(|problem| require(false, key, text, &problem))
}

pub fn record_config(record_config: &RecordConfig) -> Checked {
    for (key, package) in [("package", &record_config.package), ("runtime", &record_config.runtime)] {
        let problem = "write it as npm:NAME, pypi:NAME or conda:NAME";
        package.iter().try_for_each(|package| require(PACKAGE.is_match(package.get_ref()), key, package, problem))?;
    }
    if let Some(prompt) = &record_config.prompt {
        placeholders("prompt", prompt, &["prompt"])?;
        require(template::uses(prompt.get_ref(), "prompt"), "prompt", prompt, "must hold {{prompt}}")?;
    }
    variables("env", &record_config.env)?;
    files("files", &record_config.files, SETUP)?;
    files("user_mcp", &record_config.user_mcp, USER_MCP)?;
    let tools = [
        ("shell", record_config.shell.as_slice(), &["command"][..], Some("command")),
        ("write", record_config.write.as_slice(), &["path", "content"], Some("path")),
        ("mcp", record_config.mcp.as_slice(), &["server", "tool", "arguments"], None),
        ("escapes", &record_config.escapes, &[], None),
    ];
    for (key, calls, own, needed) in tools {
        calls.iter().try_for_each(|call| tool(key, call, own, needed, record_config.dialect()))?;
    }
    for (name, call) in &record_config.tools {
        tool(&format!("tools.{name}"), call, &["task"], None, record_config.dialect())?;
    }
    record_config.scenarios.iter().try_for_each(|(name, table)| scenario(name, table))?;
    for side in &record_config.side {
        let is_telling = !side.contains.get_ref().trim().is_empty();
        require(is_telling, "side.contains", &side.contains, "is empty, and so would match every request")?;
    }
    record_config.errors.iter().try_for_each(|(name, answer)| error(name, answer))?;
    for (name, overrides) in &record_config.captures {
        let key = format!("captures.{name}");
        let is_known = Scenario::of_new(name).is_some() || name == PERMISSION;
        require(is_known, &key, overrides, "is not the name of a capture")?;
        variables(&format!("{key}.env"), &overrides.get_ref().env)?;
        files(&format!("{key}.files"), &overrides.get_ref().files, SETUP)?;
    }
    Ok(())
}

fn setting(key: &str, text: &Text, known: &[&str]) -> Checked {
    placeholders(key, text, known)?;
    let problem = "names the thread's MCP server, which only the provider may add or approve";
    require(!NAMES_THE_THREAD.is_match(text.get_ref()), key, text, problem)
}

fn variables(table_key: &str, table: &Table) -> Checked {
    table.iter().try_for_each(|(name, value)| {
        let key = format!("{table_key}.{name}");
        let is_variable = !name.is_empty() && !name.contains(['=', '\0']) && !value.get_ref().contains('\0');
        require(is_variable, &key, value, "is not a variable that a program can be given")?;
        require(!OWN_VARIABLES.contains(&name.as_str()), &key, value, "is always set by clausal: remove it")?;
        setting(&key, value, SETUP)
    })
}

fn files(table_key: &str, table: &Table, known: &[&str]) -> Checked {
    table.iter().try_for_each(|(path, contents)| {
        let key = format!("{table_key}.\"{path}\"");
        // By the rules of every system, so that a file that passes here passes anywhere.
        let leaves = path.starts_with(['/', '\\', '~', '$', '%'])
            || path.contains([':', '\0'])
            || path.split(['/', '\\']).any(|part| part == "..");
        require(!leaves, &key, contents, "leaves HOME: write a relative path with no `..`")?;
        let name = path.rsplit('/').next().unwrap_or_default();
        require(!["", "."].contains(&name), &key, contents, "names no file")?;
        setting(&key, contents, known)
    })
}

fn tool(key: &str, call: &Tool, own: &[&'static str], needed: Option<&str>, dialect: DialectName) -> Checked {
    let known = [own, &["home", "workspace"]].concat();
    let input_key = format!("{key}.input");
    placeholders(&format!("{key}.tool"), &call.tool, &known)?;
    call.namespace.iter().try_for_each(|namespace| placeholders(&format!("{key}.namespace"), namespace, &known))?;
    let is_expressible = dialect == DialectName::OpenaiResponses || (call.namespace.is_none() && !call.freeform);
    require(is_expressible, key, &call.tool, "only the dialect openai-responses has `namespace` and `freeform`")?;
    let Some(input) = &call.input else { return require(needed.is_none(), &input_key, &call.tool, "is missing") };
    placeholders(&input_key, input, &known)?;
    if let Some(needed) = needed {
        require(template::uses(input.get_ref(), needed), &input_key, input, &format!("must hold {{{{{needed}}}}}"))?;
    }
    let sample = |name| match name {
        "command" | "path" | "content" | "task" => r#""x""#,
        "arguments" => "{}",
        _ => "x",
    };
    let samples = known.iter().map(|name| (*name, sample(*name).into())).collect();
    let filled = template::fill(input.get_ref(), &samples, None);
    let is_object = serde_json::from_str::<serde_json::Map<_, _>>(&filled).is_ok();
    let problem = "is no JSON object. {{command}}, {{path}} and {{content}} bring their own quotes";
    require(is_object || call.freeform, &input_key, input, problem)
}

fn scenario(name: &str, place: &Spanned<ScenarioTable>) -> Checked {
    let (key, table) = (format!("scenarios.{name}"), place.get_ref());
    let is_a_turn =
        |scenario: Scenario| scenario.effect().is_none() && ![Scenario::Auth, Scenario::Resume].contains(&scenario);
    let fits =
        Scenario::of_new(name).is_some_and(is_a_turn) && !["hello", "hello-pinned", "bad-session"].contains(&name);
    require(fits, &key, place, "must be a new lowercase name that starts with hello, failure, limit or sub-agent")?;
    require(!table.steps.is_empty(), &key, place, "has no `steps`")?;
    let has_text = table.steps[0].say.as_ref().is_some_and(|text| !text.is_empty());
    require(
        has_text || table.summary.is_none(),
        &key,
        place,
        "has a `summary`, so its first step must `say` something",
    )?;
    let is_zone = table.zone.as_ref().is_none_or(|zone| jiff::tz::TimeZone::get(zone).is_ok());
    require(is_zone, &key, place, "`zone` must be an IANA name such as Asia/Tokyo")?;
    table.all_steps().try_for_each(|step| {
        let is_clear =
            step.fails() != (step.say.is_some() || step.calls()) && (step.shell.is_none() || step.tool.is_none());
        require(is_clear, &key, place, "each step has either an `error` or a `status`, or `say` and at most one tool")?;
        require(
            step.status.is_none_or(|status| (400..600).contains(&status)),
            &key,
            place,
            "`status` must be 400 to 599",
        )?;
        require(step.times != Some(0), &key, place, "`times` must be above 0")
    })
}

fn error(name: &str, table: &Spanned<HttpAnswer>) -> Checked {
    let (key, answer) = (format!("errors.{name}"), table.get_ref());
    let scenario = Scenario::of_new(name);
    let fits = scenario.is_some_and(super::takes_an_error);
    require(fits, &key, table, "must be a lowercase name that starts with limit, failure, recovered or warning")?;
    if let Some(status) = &answer.status {
        let is_success = *status.get_ref() == 200;
        let status_key = format!("{key}.status");
        match scenario {
            Some(Scenario::Warning) => require(is_success, &status_key, status, "must be 200: a warning is served")?,
            _ => {
                let is_error = (400..600).contains(status.get_ref()) || (is_success && answer.body.is_some());
                require(is_error, &status_key, status, "must be 400 to 599, or 200 with an event stream as `body`")?;
            }
        }
    }
    for (header, value) in answer.headers.iter().chain(answer.first.iter().flat_map(|first| &first.headers)) {
        let key = format!("{key}.headers.{header}");
        let is_header = HeaderName::try_from(header).is_ok() && HeaderValue::try_from(value.get_ref()).is_ok();
        require(is_header, &key, value, "is not a valid HTTP header")?;
        placeholders(&key, value, ANSWER)?;
    }
    answer.body.iter().try_for_each(|body| placeholders(&format!("{key}.body"), body, ANSWER))
}

#[cfg(test)]
mod tests {
    use super::RecordConfig;

    fn mistake(rest: &str) -> String {
        RecordConfig::parse(&format!("dialect = 'anthropic'\n{rest}"), "record.toml").unwrap_err().to_string()
    }

    #[test]
    fn a_path_that_leaves_home_is_refused_with_its_line() {
        for path in ["../x", "a/../../x", "/etc/x", "~/x", r"..\x", r"C:\x", "$HOME/x"] {
            for table in ["files", "user_mcp", "captures.hello.files"] {
                let said = mistake(&format!("[{table}]\n\n'{path}' = ''"));
                assert!(said.starts_with(&format!("record.toml:4: `{table}.\"{path}\"`: leaves HOME")), "{said}");
            }
        }
    }

    #[test]
    fn each_mistake_names_its_key_and_line() {
        let cases = [
            ("args = ['-p']", "2: unknown field `args`"),
            ("timeout_s = 0", "2: `timeout_s`"),
            ("package = 'npm:--global x'", "2: `package`"),
            ("prompt = 'Task'", "2: `prompt`: must hold {{prompt}}"),
            ("[env]\nURL = '{{ulr}}'", "3: `env.URL`: {{ulr}} is not known"),
            ("[env]\n'A=B' = ''", "3: `env.A=B`"),
            ("[files]\n'a/' = ''", "3: `files.\"a/\"`: names no file"),
            ("[files]\na = 'allow mcp__thread__post'", "3: `files.\"a\"`: names the thread's"),
            ("[files]\na = '[mcp_servers.thread]'", "3: `files.\"a\"`: names the thread's"),
            ("[shell]\ntool = 'sh'", "3: `shell.input`: is missing"),
            ("[shell]\ntool = 'sh'\ninput = '{}'", "4: `shell.input`: must hold {{command}}"),
            ("[shell]\ntool = 'sh'\ninput = '{\"c\": \"{{command}}\"}'", "4: `shell.input`: is no JSON object"),
            ("[mcp]\ntool = 'a'\nnamespace = 'b'", "3: `mcp`: only the dialect"),
            ("[[side]]\ncontains = ''\nreply = ''", "3: `side.contains`"),
            ("[errors.hello]", "2: `errors.hello`"),
            ("[errors.'limit/../x']", "2: `errors.limit/../x`"),
            ("[errors.limit]\nstatus = 42", "3: `errors.limit.status`"),
            ("[errors.warning]\nstatus = 429", "3: `errors.warning.status`"),
            ("[errors.limit]\nheaders = { 'a b' = '' }", "3: `errors.limit.headers.a b`"),
            ("[errors.limit]\nbody = '{{reset}}'", "3: `errors.limit.body`"),
            ("extends = 'kodex'", "2: `extends`: the catalog has only aider, claude"),
            ("[scenarios.odd]\nsource = ''\nsteps = [{ say = '' }]", "2: `scenarios.odd`: must be a new"),
            ("[scenarios.failure-x]\nsource = ''\nsteps = []", "2: `scenarios.failure-x`: has no `steps`"),
            ("[scenarios.limit-x]\nsource = ''\nsteps = [{ say = '', status = 429 }]", "2: `scenarios.limit-x`: each"),
            ("[captures.helo]", "2: `captures.helo`"),
        ];
        for (rest, start) in cases {
            assert!(mistake(rest).starts_with(&format!("record.toml:{start}")), "{}", mistake(rest));
        }
    }
}
