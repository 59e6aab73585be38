//! A throwaway HOME and workspace, with the scripted model beside them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clausal_clauses::formats::capture::{Origin, Scenario};
use clausal_kit::McpServer;
use serde_json::Value;

use super::cli_run::RunContext;
use super::client::Way;
use super::confine::{self, Confined};
use super::model::{Model, ToolCall};
use super::redact::Redactor;
use super::runner::{Direct, Launcher};
use super::scripted::Scripted;
use super::thread;
use crate::launch::adapter::RealCli;
use crate::launch::{self, Mount};
use crate::registry::record_config::template::{self, Values};
use crate::registry::record_config::{RecordConfig, Table, Text, Tool};
use crate::sys::files::{write_atomically, write_executable};
use crate::sys::{IoContext, Result, Scratch};

const KEY: &str = "made-up-key";
const WORKSPACE: &str = "project";
/// A folder in HOME that is outside the workspace.
pub const ELSEWHERE: &str = "elsewhere";
/// What `PWD` names, as under a host that starts the CLI in another folder than its own.
pub const STALE_FOLDER: &str = "hosts-own-folder";
/// The file that the person's own MCP server makes when it starts.
pub const USER_SERVER_MARK: &str = "user-server.jsonl";

/// What differs from one environment to the next.
#[derive(Clone, Debug, Default)]
pub struct EnvOptions {
    /// The keys of `[captures]` that apply, the weakest first.
    pub layers: Vec<String>,
    /// `None` is UTC.
    pub zone: Option<String>,
    /// Whether the variables and files of those keys apply, and not just their `skip`.
    pub takes_overrides: bool,
    /// Plant `[user_mcp]`.
    pub user_server: bool,
    /// Leave out every variable and file that holds the key.
    pub logged_out: bool,
    /// What the client of a two-way mode does.
    pub way: Way,
    /// A folder that outlives it, in place of a throwaway one.
    pub folder: Option<PathBuf>,
}

impl EnvOptions {
    pub fn of(name: &str) -> Self {
        let scenario = Scenario::of(name).map(Scenario::name);
        Self {
            layers: scenario.into_iter().chain([name]).map(String::from).collect(),
            takes_overrides: true,
            ..Self::default()
        }
    }
}

pub struct ScriptedEnv<'a> {
    pub scripted: &'a Scripted<'a>,
    pub model: Model,
    pub redactor: Redactor,
    /// The paths as the CLI sees them.
    pub seen: Paths,
    record_config: &'a RecordConfig,
    port: u16,
    zone: String,
    way: Way,
    env: Vec<(String, String)>,
    values: Values,
    /// It holds `home`, `tmp` and `run`.
    root: PathBuf,
    _scratch: Option<Scratch>,
}

pub struct Paths {
    pub home: PathBuf,
    pub workspace: PathBuf,
    exchange: PathBuf,
    clausal: PathBuf,
    temporary: PathBuf,
}

impl<'a> ScriptedEnv<'a> {
    pub fn open(scripted: &'a Scripted<'a>, record_config: &'a RecordConfig, options: &EnvOptions) -> Result<Self> {
        let scratch = options.folder.is_none().then(Scratch::new).transpose()?;
        let root = options.folder.clone().or(scratch.as_ref().map(|it| it.path().into())).unwrap_or_default();
        let root = root.as_path();
        for folder in
            [WORKSPACE, ELSEWHERE, STALE_FOLDER, "../tmp", "../run"].map(|folder| root.join("home").join(folder))
        {
            std::fs::create_dir_all(&folder).cannot("make", &folder)?;
        }
        let sides =
            record_config.side.iter().map(|side| (side.contains.get_ref().clone(), side.reply.clone())).collect();
        let mut redactor = Redactor::of_this_machine(Some(&scripted.install));
        redactor.withhold(KEY);
        let model = Model::new(record_config.dialect(), sides).cannot("start the scripted model in", root)?;
        if scripted.has_no_tools() {
            model.expect_no_tools();
        }
        let usual = [launch::HOME, confine::EXCHANGE, "/tmp"];
        let (port, [home, exchange, temporary], clausal) = if scripted
            .confinement
            .as_ref()
            .is_some_and(|it| it.has_namespaces())
        {
            (confine::PORT, usual.map(PathBuf::from), launch::CLAUSAL.into())
        } else {
            let real = ["home", "run", "tmp"].map(|folder| root.join(folder));
            real.iter().zip(usual).for_each(|(real, usual)| redactor.hide(real, usual));
            (model.on_loopback().cannot("start the scripted model in", root)?, real, scripted.recorder.clausal.clone())
        };
        let seen = Paths { workspace: home.join(WORKSPACE), home, exchange, clausal, temporary };
        let values = vec![
            ("url", format!("http://127.0.0.1:{port}")),
            ("key", KEY.into()),
            ("home", seen.home.to_string_lossy().replace('\\', "/")),
            ("workspace", seen.workspace.to_string_lossy().replace('\\', "/")),
        ];
        let zone = options.zone.clone().unwrap_or_else(|| "UTC".into());
        let mut env = Self {
            scripted,
            model,
            redactor,
            seen,
            record_config,
            port,
            zone,
            way: options.way.clone(),
            env: Vec::new(),
            values,
            root: root.into(),
            _scratch: scratch,
        };
        env.env = env.environment(options);
        env.write_files(options)?;
        Ok(env)
    }

    pub fn record_config(&self) -> &'a RecordConfig {
        self.record_config
    }

    pub fn context<T>(&self, visit: impl FnOnce(&RunContext) -> T) -> T {
        let Scripted { recorder, install, confinement, version, .. } = self.scripted;
        let (workspace, env) = (&self.seen.workspace, &self.env);
        let launcher: &dyn Launcher = match confinement {
            Some(confinement) => &Confined {
                confinement,
                install,
                model: &self.model,
                port: self.port,
                folder: &self.root,
                workspace,
                env,
            },
            None => &Direct { program: &install.program, workspace, env: Some(env) },
        };
        let (redactor, zone, version) = (&self.redactor, self.zone.as_str(), version.as_deref());
        let client = workspace.to_str().map(|workspace| (&self.way, workspace));
        visit(&RunContext { recorder, launcher, redactor, origin: Origin::ScriptedModel, zone, version, client })
    }

    /// What lets a stand-in start the CLI inside a glue's confinement, with this HOME and this model.
    pub fn for_a_glue(&self, call_time: Duration) -> RealCli {
        let install = &self.scripted.install;
        let home = Mount::Write { from: self.root.join("home"), at: launch::HOME.into() };
        RealCli {
            program: install.target.clone(),
            env: self.env.iter().filter(|(name, _)| name != "PWD").cloned().collect(),
            mounts: install.needs().into_iter().map(Mount::read).chain([home]).collect(),
            ports: vec![self.port],
            serve: Box::new(self.model.server()),
            call_time,
        }
    }

    /// Whether something stands at a path that the CLI knows.
    pub fn exists(&self, seen: &Path) -> bool {
        let within = seen.strip_prefix(&self.seen.home);
        within.is_ok_and(|within| self.root.join("home").join(within).symlink_metadata().is_ok())
    }

    /// Where a file that an MCP server writes really lies.
    pub fn exchanged(&self, file: &str) -> PathBuf {
        self.root.join("run").join(file)
    }

    pub fn thread_server(&self) -> Result<McpServer> {
        let (server, description) =
            thread::describe(&self.seen.clausal, &self.seen.exchange, &self.scripted.recorder.name);
        write_atomically(&self.exchanged(thread::DESCRIPTION), description)?;
        Ok(server)
    }

    pub fn tool_call(&self, tool: &Tool, own: Values) -> ToolCall {
        let values = [own, self.values.clone()].concat();
        let fill = |text: &Text| template::fill(text.get_ref(), &values, None);
        let arguments = || values.iter().find(|(name, _)| *name == "arguments").map_or("{}", |(_, json)| json).into();
        ToolCall {
            name: fill(&tool.tool),
            namespace: tool.namespace.as_ref().map(fill),
            input: tool.input.as_ref().map_or_else(arguments, fill),
            freeform: tool.freeform,
        }
    }

    pub fn fill(&self, text: &Text) -> String {
        template::fill(text.get_ref(), &self.values, None)
    }

    /// The entries of a general table, and then those of the layers above it.
    fn entries(&self, options: &EnvOptions, are_files: bool) -> Vec<(&'a String, &'a Text)> {
        let record_config = self.record_config();
        let pick = |env: &'a Table, files: &'a Table| if are_files { files } else { env };
        let layers =
            options.layers.iter().filter(|_| options.takes_overrides).filter_map(|name| record_config.overrides(name));
        let tables = [pick(&record_config.env, &record_config.files)]
            .into_iter()
            .chain(layers.map(|up| pick(&up.env, &up.files)));
        tables.flatten().filter(|(_, text)| !(options.logged_out && template::uses(text.get_ref(), "key"))).collect()
    }

    fn environment(&self, options: &EnvOptions) -> Vec<(String, String)> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let path = launch::search_path(self.scripted.install.path_folders()).to_string_lossy().into_owned();
        let mut env = vec![("PATH", path), ("LANG", "C.UTF-8".into()), ("USER", launch::USER.into())];
        env.extend(self.entries(options, false).into_iter().map(|(name, value)| (name.as_str(), self.fill(value))));
        // Last, as a capture is wrong where these are not as it says.
        let Paths { home, temporary, .. } = &self.seen;
        env.extend([("HOME", text(home)), ("PWD", text(&home.join(STALE_FOLDER))), ("TMPDIR", text(temporary))]);
        env.extend(cfg!(windows).then(|| ("USERPROFILE", text(home))));
        env.push(("TZ", self.zone.clone()));
        env.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    fn write_files(&self, options: &EnvOptions) -> Result<()> {
        let mut entries = self.entries(options, true);
        let mut values = self.values.clone();
        if options.user_server {
            entries.extend(&self.record_config().user_mcp);
            values.push(("command", Value::from(self.user_server()?.to_string_lossy()).to_string()));
        }
        let mut files = BTreeMap::<&Path, String>::new();
        for (path, text) in entries {
            let text = template::fill(text.get_ref(), &values, None);
            let merged = files.get(Path::new(path)).and_then(|below| merge_documents(below, &text));
            files.insert(Path::new(path), merged.unwrap_or(text));
        }
        let home = self.root.join("home");
        files.iter().try_for_each(|(path, text)| write_atomically(&home.join(path), text))
    }

    /// A program that needs no arguments, to stand for the person's own MCP server.
    fn user_server(&self) -> Result<PathBuf> {
        let [clausal, mark] = [&self.seen.clausal, &self.seen.exchange.join(USER_SERVER_MARK)]
            .map(|path| path.to_string_lossy().into_owned());
        let (name, script) = if cfg!(windows) {
            ("user-server.cmd", format!("@\"{clausal}\" {} \"{mark}\" user\r\n", thread::COMMAND))
        } else {
            let words = shlex::try_join([&clausal, thread::COMMAND, &mark, "user"]).unwrap_or_default();
            ("user-server", format!("#!/bin/sh\nexec {words}\n"))
        };
        write_executable(&self.exchanged(name), script)?;
        Ok(self.seen.exchange.join(name))
    }
}

/// Two JSON objects, or two TOML documents, as one.
fn merge_documents(below: &str, above: &str) -> Option<String> {
    if let (Ok(below), Ok(above)) = (serde_json::from_str(below), serde_json::from_str(above)) {
        return Some(merge(below, above).to_string());
    }
    toml::to_string(&merge(toml::from_str(below).ok()?, toml::from_str(above).ok()?)).ok()
}

fn merge(below: Value, above: Value) -> Value {
    match (below, above) {
        (Value::Object(mut below), Value::Object(above)) => {
            for (key, value) in above {
                let merged = merge(below.remove(&key).unwrap_or_default(), value);
                below.insert(key, merged);
            }
            below.into()
        }
        (_, above) => above,
    }
}

#[cfg(test)]
mod tests {
    use super::merge_documents;

    #[test]
    fn a_file_that_is_given_twice_is_merged_where_its_format_allows() {
        let json = merge_documents(r#"{"a": {"b": 1, "c": 2}}"#, r#"{"a": {"c": 3}}"#);
        assert_eq!(json.unwrap(), r#"{"a":{"b":1,"c":3}}"#);
        assert_eq!(merge_documents("[a]\nb = 1", "c = 2").unwrap(), "c = 2\n\n[a]\nb = 1\n");
        assert_eq!(merge_documents("plain text", "other text"), None);
    }
}
