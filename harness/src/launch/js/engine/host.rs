//! The `host` and `opts` that a provider is handed, and the loop that answers its runner calls.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use clausal_kit::protocol::Call;
use clausal_kit::{Context, Invocation, Output, Runner};
use rquickjs::function::Rest;
use rquickjs::{Ctx, Error, Exception, Function, Object, Persistent, Promise, Result, Runtime, Value};
use serde_json::json;

use super::meter::{Meter, runaway};
use super::values::{self, to_text};
use crate::launch::sealed::MOST_RUNS_IN_A_CALL;

pub struct HostObject {
    runner: Rc<dyn Runner>,
    meter: Rc<Meter>,
    queue: RefCell<VecDeque<QueuedRun>>,
    runs: Cell<usize>,
    unhandled: RefCell<Vec<Rejection>>,
}

struct Rejection {
    promise: Persistent<Value<'static>>,
    reason: Persistent<Value<'static>>,
}

struct QueuedRun {
    invocation: Invocation,
    on_line: Option<Persistent<Function<'static>>>,
    resolve: Persistent<Function<'static>>,
    reject: Persistent<Function<'static>>,
    /// Made at the call, so that a rejection which nobody catches names the provider's line.
    failure: Persistent<Object<'static>>,
}

impl HostObject {
    pub fn new(runner: Rc<dyn Runner>, meter: Rc<Meter>) -> Rc<Self> {
        Rc::new(Self { runner, meter, queue: RefCell::default(), runs: Cell::new(0), unhandled: RefCell::default() })
    }

    /// A runtime whose rejections this host sees.
    pub fn runtime(self: &Rc<Self>) -> Result<Runtime> {
        let (runtime, this) = (self.meter.runtime()?, Rc::clone(self));
        runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, promise, reason, is_handled| {
            let (promise, mut unhandled) = (Persistent::save(&ctx, promise), this.unhandled.borrow_mut());
            if !is_handled {
                unhandled.push(Rejection { promise, reason: Persistent::save(&ctx, reason) });
            } else if let Some(index) = unhandled.iter().rposition(|rejection| rejection.promise == promise) {
                unhandled.remove(index);
            }
        })));
        Ok(runtime)
    }

    pub fn object<'js>(self: &Rc<Self>, ctx: &Ctx<'js>, context: &Context) -> Result<Object<'js>> {
        let host: Object = ctx.json_parse(json!(context).to_string())?.get()?;
        let this = Rc::clone(self);
        let runner = move |ctx: Ctx<'js>, args: Rest<Value<'js>>| this.enqueue(&ctx, &args);
        host.set("runner", Function::new(ctx.clone(), runner)?)?;
        let this = Rc::clone(self);
        host.set("newId", Function::new(ctx.clone(), move || this.runner.new_id())?)?;
        Ok(host)
    }

    pub fn options<'js>(self: &Rc<Self>, ctx: &Ctx<'js>, call: &Call) -> Result<Object<'js>> {
        let options: Object = ctx.json_parse(json!(call.request).to_string())?.get()?;
        options.remove("prompt")?;
        let this = Rc::clone(self);
        let on_event = move |ctx: Ctx<'js>, args: Rest<Value<'js>>| {
            this.runner.emit(values::to_json(argument(&ctx, &args, 0), &this.meter)?);
            Ok::<_, Error>(())
        };
        if !call.no_listener {
            options.set("onEvent", Function::new(ctx.clone(), on_event)?)?;
        }
        Ok(options)
    }

    /// Lets everything run that can, and gives what `value` has come to if it is a promise.
    ///
    /// A run that the provider never awaits is made too, as a real host would have started it.
    pub fn settle<'js>(&self, ctx: &Ctx<'js>, value: Value<'js>) -> Result<Value<'js>> {
        run_jobs(ctx)?;
        while let Some(run) = self.next_run() {
            self.answer(ctx, run)?;
            run_jobs(ctx)?;
        }
        let settled = value.as_promise().map_or(Some(Ok(value.clone())), Promise::result).transpose()?;
        // Under Node, this would end the host's process.
        if let Some(rejection) = self.unhandled.take().into_iter().next() {
            return Err(ctx.throw(rejection.reason.restore(ctx)?));
        }
        settled.ok_or_else(|| {
            self.meter.halt(runaway("waits on a promise that never settles"));
            Error::WouldBlock
        })
    }

    /// Forgets what an exception left. It holds values, which must not outlive their runtime.
    pub fn end_call(&self) {
        self.unhandled.take();
        self.queue.take();
        self.runs.set(0);
    }

    fn next_run(&self) -> Option<QueuedRun> {
        self.queue.borrow_mut().pop_front().filter(|_| !self.meter.is_halted())
    }

    /// The run waits until the provider yields, so that `onLine` never fires inside the call that passed it.
    fn enqueue<'js>(&self, ctx: &Ctx<'js>, args: &[Value<'js>]) -> Result<Promise<'js>> {
        self.runs.update(|runs| runs + 1);
        // The harness counts too, but knows no line, and sees none of the runs that a loop only queues.
        if self.runs.get() > MOST_RUNS_IN_A_CALL {
            let mut reason = runaway(format!("started its CLI more than {MOST_RUNS_IN_A_CALL} times in one call"));
            reason.line = values::current_line(ctx);
            self.meter.halt(reason);
            return Err(Exception::throw_range(ctx, "too many runner calls"));
        }
        let invocation = invocation(ctx, args)?;
        let (promise, resolve, reject) = ctx.promise()?;
        let run = QueuedRun {
            invocation,
            on_line: argument(ctx, args, 2).into_function().map(|on_line| Persistent::save(ctx, on_line)),
            resolve: Persistent::save(ctx, resolve),
            reject: Persistent::save(ctx, reject),
            failure: Persistent::save(ctx, Exception::from_message(ctx.clone(), "")?.into_object()),
        };
        self.queue.borrow_mut().push_back(run);
        Ok(promise)
    }

    fn answer(&self, ctx: &Ctx, run: QueuedRun) -> Result<()> {
        let on_line = run.on_line.map(|on_line| on_line.restore(ctx)).transpose()?;
        let mut delivered = Ok(());
        let mut deliver = |line: &str| {
            if let (Ok(()), Some(on_line)) = (&delivered, &on_line) {
                self.meter.allow_for(line);
                delivered = on_line.call::<_, ()>((line,)).and_then(|()| run_jobs(ctx));
            }
        };
        let outcome = self.runner.run(&run.invocation, on_line.is_some().then_some(&mut deliver));
        delivered?;
        match outcome {
            Ok(Output { stdout, stderr, exit_code }) => {
                let output = Object::new(ctx.clone())?;
                for (name, stream) in [("stdout", stdout), ("stderr", stderr)] {
                    self.meter.allow_for(&stream);
                    output.set(name, stream)?;
                }
                output.set("exitCode", exit_code)?;
                run.resolve.restore(ctx)?.call((output,))
            }
            Err(error) => {
                let failure = run.failure.restore(ctx)?;
                failure.set("message", error.message)?;
                run.reject.restore(ctx)?.call((failure,))
            }
        }
    }
}

fn run_jobs(ctx: &Ctx) -> Result<()> {
    ctx.drain_jobs().or_else(|failed| Err(ctx.throw(failed.into_value(ctx)?)))
}

fn argument<'js>(ctx: &Ctx<'js>, args: &[Value<'js>], index: usize) -> Value<'js> {
    args.get(index).cloned().unwrap_or_else(|| Value::new_undefined(ctx.clone()))
}

/// Reads `runner(binary, args, onLine, input, {env})`. As in Node, an argument that is no string becomes one.
fn invocation<'js>(ctx: &Ctx<'js>, args: &[Value<'js>]) -> Result<Invocation> {
    let given = |index: usize| args.get(index).filter(|value| !value.type_of().is_void());
    let mut invocation = Invocation { binary: to_text(&argument(ctx, args, 0))?, ..Invocation::default() };
    if let Some(words) = given(1) {
        let refusal = || Exception::throw_type(ctx, "the runner's second argument must be an array");
        let words = words.as_array().ok_or_else(refusal)?.iter::<Value>();
        invocation.args = words.map(|word| to_text(&word?)).collect::<Result<_>>()?;
    }
    invocation.stdin = given(3).map(to_text).transpose()?;
    if let Some(options) = given(4).and_then(Value::as_object)
        && let Some(variables) = options.get::<_, Value>("env")?.as_object()
    {
        for variable in variables.props::<String, Value>() {
            let (name, value) = variable?;
            if !value.is_undefined() {
                invocation.env.insert(name, to_text(&value)?);
            }
        }
    }
    Ok(invocation)
}
