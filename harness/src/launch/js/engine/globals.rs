//! The global object that a provider sees: the language itself, with the replay's clock, zone and random numbers.

use std::cell::RefCell;
use std::rc::Rc;

use clausal_kit::protocol::{Call, Seeded, Thrown};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rquickjs::context::{Intrinsic, intrinsic};
use rquickjs::function::This;
use rquickjs::object::{Accessor, Property};
use rquickjs::{Array, Context, Ctx, Error, Function, Module, Object, Result, Runtime, Value, qjs};

use super::meter::Meter;
use super::values::{self, MODULE_NAME};
use crate::launch::js::lacking;

pub const DATE_SOURCE: &str = include_str!("date.js");
const CONSOLE_METHODS: &str = "assert clear count countReset debug dir error group groupCollapsed groupEnd info log table time timeEnd timeLog trace warn";

/// Without `Eval`, so that no function's `constructor` compiles text. `Date` is added on first use.
type Language = (
    intrinsic::RegExp,
    intrinsic::Json,
    intrinsic::Proxy,
    intrinsic::MapSet,
    intrinsic::TypedArrays,
    intrinsic::Promise,
    intrinsic::WeakRef,
);

/// What the globals answer during the current call.
pub struct Replay {
    now: i64,
    zone: String,
    random: Seeded,
}

pub struct Globals {
    pub meter: Rc<Meter>,
    pub replay: RefCell<Replay>,
    pub date_bytecode: Vec<u8>,
    /// The source tests for a global that the engine lacks, so the gate let its uses pass.
    pub watch_errors: bool,
}

impl Replay {
    pub fn of(call: Option<&Call>) -> Self {
        let host = call.map(|call| call.host.clone()).unwrap_or_default();
        // Apart from the new ids, which the same seed gives.
        Self { now: host.now, zone: host.time_zone, random: Seeded(!call.map_or(0, |call| call.seed)) }
    }

    /// How many milliseconds the zone is ahead of UTC at `time`, which is an instant or a reading of the local clock.
    fn offset(&self, time: f64, is_local: bool) -> f64 {
        let offset = || {
            let (zone, time) = (TimeZone::get(&self.zone).ok()?, Timestamp::from_millisecond(time as i64).ok()?);
            Some(match is_local {
                true => time.as_second() - zone.to_timestamp(TimeZone::UTC.to_datetime(time)).ok()?.as_second(),
                false => zone.to_offset(time).seconds().into(),
            })
        };
        offset().unwrap_or(0) as f64 * 1000.0
    }
}

/// Runs a module from bytecode, and gives its exports with the promise of its end.
pub fn evaluate<'js>(ctx: &Ctx<'js>, bytecode: &[u8]) -> Result<(Object<'js>, rquickjs::Promise<'js>)> {
    // SAFETY: this process compiled the bytecode, and the engine keeps it for longer than any context.
    let (module, ended) = unsafe { Module::load(ctx.clone(), bytecode) }?.eval()?;
    Ok((module.namespace()?, ended))
}

impl Globals {
    pub fn context(self: &Rc<Self>, runtime: &Runtime) -> Result<Context> {
        let context = Context::custom::<Language>(runtime)?;
        context.with(|ctx| self.install(&ctx))?;
        Ok(context)
    }

    fn install<'js>(self: &Rc<Self>, ctx: &Ctx<'js>) -> Result<()> {
        // SAFETY: the context is live, and its runtime is locked.
        unsafe { qjs::JS_AddIntrinsicAToB(ctx.as_raw().as_ptr()) };
        let this = Rc::clone(self);
        let random = move || (this.replay.borrow_mut().random.number() >> 11) as f64 / 2f64.powi(53);
        ctx.globals().get::<_, Object>("Math")?.set("random", Function::new(ctx.clone(), random)?)?;
        let this = Rc::clone(self);
        on_first_use(ctx, "Date", move |ctx| this.date(ctx))?;
        on_first_use(ctx, "console", |ctx| {
            // stdout carries the protocol.
            let (console, silent) = (Object::new(ctx.clone())?, Function::new(ctx.clone(), || ())?);
            CONSOLE_METHODS.split(' ').try_for_each(|name| console.set(name, silent.clone()))?;
            Ok(console)
        })?;
        on_first_use(ctx, "performance", |ctx| {
            let performance = Object::new(ctx.clone())?;
            performance.set("now", Function::new(ctx.clone(), || 0)?)?;
            Ok(performance)
        })?;
        if self.watch_errors {
            let meter = Rc::clone(&self.meter);
            let watch = move |error: Object<'js>, frames: Array<'js>| watch_error(&meter, &error, &frames);
            ctx.globals().get::<_, Object>("Error")?.set("prepareStackTrace", Function::new(ctx.clone(), watch)?)?;
        }
        Ok(())
    }

    fn date<'js>(self: &Rc<Self>, ctx: &Ctx<'js>) -> Result<Object<'js>> {
        // SAFETY: the context is live, and its runtime is locked.
        unsafe { intrinsic::Date::add_intrinsic(ctx.as_raw()) };
        let (clock, zone) = (Rc::clone(self), Rc::clone(self));
        let now = Function::new(ctx.clone(), move || clock.replay.borrow().now as f64)?;
        let offset = Function::new(ctx.clone(), move |time, is_local| zone.replay.borrow().offset(time, is_local))?;
        evaluate(ctx, &self.date_bytecode)?.0.get::<_, Function>("replayedDate")?.call((now, offset))
    }
}

/// Most replays never touch these globals, so they do not pay for them.
fn on_first_use<'js>(
    ctx: &Ctx<'js>,
    name: &'static str,
    make: impl Fn(&Ctx<'js>) -> Result<Object<'js>> + 'js,
) -> Result<()> {
    let replace = move |ctx: Ctx<'js>, value: Value<'js>| {
        ctx.globals().prop(name, Property::from(value).writable().configurable())
    };
    let get = move |ctx: Ctx<'js>| {
        let value = make(&ctx)?;
        replace(ctx, value.clone().into_value())?;
        Ok::<_, Error>(value)
    };
    ctx.globals().prop(name, Accessor::new(get, replace).configurable())
}

/// Sees each error as it is made, before the provider can catch it, and gives its `stack`.
fn watch_error(meter: &Meter, error: &Object, frames: &Array) -> Result<String> {
    let mut line = None;
    for frame in frames.iter::<Object>() {
        let frame = frame?;
        let ask = |method: &str| frame.get::<_, Function>(method)?.call::<_, Value>((This(frame.clone()),));
        if values::to_text(&ask("getFileName")?)? == MODULE_NAME {
            line = ask("getLineNumber")?.as_number().map(|line| line as usize);
            break;
        }
    }
    if let Some(name) = values::to_text(&error.get("message")?)?.strip_suffix(" is not defined")
        && let Some(way_round) = lacking::way_round(name)
    {
        let message = format!("{}. {way_round}", lacking::problem(name));
        meter.halt(Thrown { message, line, unsupported: true, ..Thrown::default() });
    }
    Ok(line.map(|line| format!("    at {MODULE_NAME}:{line}\n")).unwrap_or_default())
}
