//! Answers the protocol's calls from a module, which is compiled once and run afresh for each replay.

mod globals;
mod host;
mod meter;
#[cfg(test)]
mod tests;
mod values;

use std::cell::RefCell;
use std::rc::Rc;

use clausal_kit::Runner;
use clausal_kit::protocol::{Call, Method, Thrown};
use rquickjs::context::intrinsic;
use rquickjs::function::{IntoArgs, This};
use rquickjs::module::WriteOptions;
use rquickjs::{Context, Ctx, Exception, Function, Module, Object, Persistent, Value};
use serde_json::{Value as Json, json};

use self::globals::{DATE_SOURCE, Globals, Replay};
use self::host::HostObject;
use self::meter::Meter;
use self::values::MODULE_NAME;
use super::scan;

const MANIFEST_FIELDS: [&str; 4] = ["apiVersion", "name", "binary", "capabilities"];
const METHODS: [&str; 3] = ["execute", "isAvailable", "authStatus"];

pub struct Engine {
    /// First, so that it is dropped before the bytecode that it runs.
    instance: Option<Instance>,
    source: String,
    bytecode: Vec<u8>,
    globals: Rc<Globals>,
    host: Rc<HostObject>,
}

/// One evaluation of the module, in a runtime of its own.
struct Instance {
    state: State,
    context: Context,
}

#[derive(Default)]
struct State {
    export: Option<Persistent<Value<'static>>>,
    created: Option<Created>,
    /// Where the function that was called last begins, for a fault that has no line of its own.
    entry_line: Option<usize>,
}

struct Created {
    settings: clausal_kit::Context,
    host: Persistent<Object<'static>>,
    provider: Persistent<Value<'static>>,
}

impl Engine {
    pub fn compile(source: &str, memory_bytes: u64, runner: Rc<dyn Runner>) -> Result<Self, Thrown> {
        let meter = Meter::new(memory_bytes);
        let compiler = meter.runtime().and_then(|runtime| {
            Context::custom::<(intrinsic::Eval, intrinsic::RegExpCompiler, intrinsic::Promise)>(&runtime)
        });
        let compiler = compiler.map_err(|error| not_started(&meter, &error))?;
        let compile = |name, source| {
            compiler.with(|ctx| {
                let bytecode =
                    Module::declare(ctx.clone(), name, source).and_then(|it| it.write(WriteOptions::default()));
                bytecode.map_err(|error| meter.take_halt().unwrap_or_else(|| values::thrown(&ctx, &error)))
            })
        };
        let globals = Rc::new(Globals {
            meter: Rc::clone(&meter),
            replay: RefCell::new(Replay::of(None)),
            date_bytecode: compile("date.js", DATE_SOURCE)?,
            watch_errors: scan::probes_for_lacking(source),
        });
        Ok(Self {
            instance: None,
            source: source.into(),
            bytecode: compile(MODULE_NAME, source)?,
            globals,
            host: HostObject::new(runner, meter),
        })
    }

    pub fn answer(&mut self, call: &Call) -> Result<Json, Thrown> {
        let meter = &self.globals.meter;
        let kept = self.instance.take().filter(|_| !call.fresh);
        meter.start_call();
        meter.allow_for(&call.request.prompt);
        self.globals.replay.replace(Replay::of(Some(call)));
        let start = || Ok(Instance { state: State::default(), context: self.globals.context(&self.host.runtime()?)? });
        let mut instance = kept.map_or_else(start, Ok).map_err(|error| not_started(meter, &error))?;
        let answer = instance.context.with(|ctx| {
            let answer = self.run(&ctx, &mut instance.state, call).map_err(|error| values::thrown(&ctx, &error));
            self.host.end_call();
            answer
        });
        let entry_line = instance.state.entry_line;
        let Some(halt) = meter.take_halt() else {
            self.instance = instance.state.export.is_some().then_some(instance);
            return answer.map_err(|thrown| Thrown { line: thrown.line.or(entry_line), ..thrown });
        };
        let line = halt.line.or(answer.err().and_then(|thrown| thrown.line)).or(entry_line);
        // QuickJS knows only where a function last made a call, which may be ahead of the loop.
        let endless_loop = meter.is_spent().then(|| scan::endless_loop(&self.source, line.unwrap_or(1)));
        Err(Thrown { line: endless_loop.flatten().or(line), ..halt })
    }

    fn run<'js>(&self, ctx: &Ctx<'js>, state: &mut State, call: &Call) -> rquickjs::Result<Json> {
        let export = self.export(ctx, state)?;
        let provider = self.provider(ctx, state, &export, &call.host)?;
        let this = This(provider.clone());
        let returned = match call.method {
            Method::Describe => return self.describe(&export, &provider),
            Method::Execute => {
                let options = self.host.options(ctx, call)?;
                state.enter(&provider, "execute", (this, call.request.prompt.as_str(), options))?
            }
            Method::IsAvailable => state.enter(&provider, "isAvailable", (this,))?,
            Method::AuthStatus => state.enter(&provider, "authStatus", (this,))?,
        };
        values::to_json(self.host.settle(ctx, returned)?, &self.globals.meter)
    }

    fn export<'js>(&self, ctx: &Ctx<'js>, state: &mut State) -> rquickjs::Result<Value<'js>> {
        if let Some(export) = state.export.clone() {
            return export.restore(ctx);
        }
        let (exports, ended) = globals::evaluate(ctx, &self.bytecode)?;
        self.host.settle(ctx, ended.into_value())?;
        let export: Value = exports.get("default")?;
        state.export = Some(Persistent::save(ctx, export.clone()));
        Ok(export)
    }

    /// What `create` gives. A host calls it once for each participant, whose settings then stay as they are.
    fn provider<'js>(
        &self,
        ctx: &Ctx<'js>,
        state: &mut State,
        export: &Value<'js>,
        context: &clausal_kit::Context,
    ) -> rquickjs::Result<Value<'js>> {
        let settings = clausal_kit::Context { now: 0, ..context.clone() };
        if let Some(created) = state.created.as_ref().filter(|created| created.settings == settings) {
            created.host.clone().restore(ctx)?.set("now", context.now)?;
            return created.provider.clone().restore(ctx);
        }
        if !field(export, "create")?.is_function() {
            return Ok(Value::new_undefined(ctx.clone()));
        }
        let host = self.host.object(ctx, context)?;
        let provider =
            state.enter(export, "create", (This(export.clone()), Object::new(ctx.clone())?, host.clone()))?;
        let saved = Persistent::save(ctx, provider.clone());
        state.created = Some(Created { settings, host: Persistent::save(ctx, host), provider: saved });
        Ok(provider)
    }

    fn describe<'js>(&self, export: &Value<'js>, provider: &Value<'js>) -> rquickjs::Result<Json> {
        self.host.settle(export.ctx(), Value::new_undefined(export.ctx().clone()))?;
        let mut missing = Vec::new();
        for name in METHODS {
            missing.extend((!field(provider, name)?.is_function()).then_some(name));
        }
        let mut description = json!({"missingMethods": missing, "foreignFields": true});
        for name in MANIFEST_FIELDS {
            description[name] = values::to_json(field(export, name)?, &self.globals.meter)?;
        }
        Ok(description)
    }
}

impl State {
    fn enter<'js>(&mut self, owner: &Value<'js>, name: &str, args: impl IntoArgs<'js>) -> rquickjs::Result<Value<'js>> {
        let missing = || Exception::throw_type(owner.ctx(), &format!("`create` gives no `{name}` method"));
        let function: Function = field(owner, name)?.into_function().ok_or_else(missing)?;
        self.entry_line = function.get::<_, Value>("lineNumber")?.as_number().map(|line| line as usize);
        function.call(args)
    }
}

/// `value?.[name]`.
fn field<'js>(value: &Value<'js>, name: &str) -> rquickjs::Result<Value<'js>> {
    value.as_object().map_or_else(|| Ok(Value::new_undefined(value.ctx().clone())), |object| object.get(name))
}

fn not_started(meter: &Meter, error: &rquickjs::Error) -> Thrown {
    meter.take_halt().unwrap_or_else(|| Thrown { message: format!("could not start: {error}"), ..Thrown::default() })
}
