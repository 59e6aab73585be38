use std::collections::BTreeMap;

use clausal_kit::{Invocation, Output, Request, RunError};

use super::*;
use crate::launch::js::lacking;

const MEMORY: u64 = 32 << 20;

/// Prints its stdin, or cannot start if it is named `missing`.
#[derive(Default)]
struct Echo {
    runs: RefCell<Vec<Invocation>>,
    /// Lines and events, in the order in which they crossed.
    log: RefCell<Vec<Json>>,
}

impl Runner for Echo {
    fn run(&self, invocation: &Invocation, on_line: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError> {
        self.runs.borrow_mut().push(invocation.clone());
        if invocation.binary == "missing" {
            return Err(RunError::new("not installed"));
        }
        let stdout = invocation.stdin.clone().unwrap_or_default();
        if let Some(on_line) = on_line {
            for line in stdout.lines() {
                self.log.borrow_mut().push(line.into());
                on_line(line);
            }
        }
        Ok(Output { stdout, stderr: "note".into(), exit_code: 3 })
    }

    fn emit(&self, event: Json) {
        self.log.borrow_mut().push(event);
    }

    fn new_id(&self) -> String {
        "an-id".into()
    }
}

fn call() -> Call {
    let host = clausal_kit::Context { binary: "cli".into(), now: 1_798_230_213_660, ..Default::default() };
    Call::new(Method::Execute, 1, host, Request::new("hi"))
}

/// A module whose `execute` begins on line 2, with `body` on line 3.
fn module(body: &str) -> String {
    format!(
        "let calls = 0;\nexport default {{ create: (cfg, host) => ({{ async execute(prompt, opts) {{\n{body}\n}} }}) }};"
    )
}

struct Session {
    answers: Vec<Result<Json, Thrown>>,
    runs: Vec<Invocation>,
    log: Vec<Json>,
}

fn session(source: &str, calls: &[Call]) -> Session {
    let run = || {
        let echo = Rc::new(Echo::default());
        let answers = match Engine::compile(source, MEMORY, echo.clone()) {
            Ok(mut engine) => calls.iter().map(|call| engine.answer(call)).collect(),
            Err(thrown) => vec![Err(thrown)],
        };
        Session { answers, runs: echo.runs.take(), log: echo.log.take() }
    };
    // As large as a main thread's.
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, run).unwrap().join().unwrap())
}

#[track_caller]
fn returned(body: &str) -> Json {
    session(&module(body), &[call()]).answers.remove(0).unwrap()
}

#[track_caller]
fn thrown(body: &str) -> Thrown {
    session(&module(body), &[call()]).answers.remove(0).unwrap_err()
}

#[test]
fn the_runner_takes_an_invocation_and_gives_the_output() {
    let body = "return host.runner(host.binary, ['-m', undefined, 7], null, prompt, { env: { A: 1, B: undefined } })";
    let session = session(&module(body), &[call()]);
    assert_eq!(session.answers, [Ok(json!({"stdout": "hi", "stderr": "note", "exitCode": 3}))]);
    let env = BTreeMap::from([("A".into(), "1".into())]);
    let args = ["-m", "undefined", "7"].map(String::from).into();
    assert_eq!(session.runs, [Invocation { binary: "cli".into(), args, stdin: Some("hi".into()), env }]);
}

#[test]
fn a_provider_sees_the_settings_and_options_of_its_call() {
    let call = Call { request: Request { read_only: true, ..Request::new("hi").resuming("s") }, ..call() };
    let host = json!({"binary": "cli", "pin": null, "mcp": null, "platform": "linux", "now": call.host.now, "timeZone": "UTC"});
    let expected = json!([{}, host, "an-id", {"sessionId": "s", "readOnly": true}]);
    assert_eq!(session(&module("return [cfg, host, host.newId(), opts]"), &[call]).answers, [Ok(expected)]);
}

#[test]
fn lines_and_events_cross_while_the_cli_runs() {
    let body = "const run = host.runner('cli', [], async (line) => { await 0; opts.onEvent({ line, late }) }, 'a\\nb');
        const late = true; await run";
    let event = |line| json!({"line": line, "late": true});
    assert_eq!(session(&module(body), &[call()]).log, [json!("a"), event("a"), json!("b"), event("b")]);
}

#[test]
fn a_run_that_is_never_awaited_is_seen() {
    let session = session(&module("host.runner('a').then(() => host.runner('b')); return 1"), &[call()]);
    assert_eq!(session.runs.iter().map(|run| &run.binary).collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn a_failing_runner_rejects_with_an_error() {
    let caught =
        returned("return host.runner('missing', []).catch((error) => [error instanceof Error, error.message])");
    assert_eq!(caught, json!([true, "not installed"]));
}

#[test]
fn a_rejection_may_be_handled_late() {
    let body = "const early = host.runner('missing'); await host.runner('cli'); return early.catch(() => 1)";
    assert_eq!(returned(body), json!(1));
}

#[test]
fn a_throw_has_its_text_and_line() {
    for (body, message, line) in [
        ("await 0; null.x", "threw TypeError: cannot read property 'x' of null", 3),
        ("await host.runner('missing', [])", "threw Error: not installed", 3),
        ("await host.runner('cli', [], (line) => { throw new RangeError(line) }, 'a\\nb')", "threw RangeError: a", 3),
        ("host.runner('missing', []); return 1", "threw Error: not installed", 3),
        ("await host.runner('cli', [], async (line) => { throw new Error(line) }, 'a')", "threw Error: a", 3),
        ("throw { code: 7 }", "threw {\"code\":7}", 2),
        ("throw undefined", "threw undefined", 2),
        ("(() => {}).constructor('return 1')()", "threw TypeError: eval is not supported", 3),
        ("const r = {}; r.all = [r]; return r", "gave a cyclic value: `all` holds an object that holds it", 2),
        ("typeof URL; throw new Error('watched')", "threw Error: watched", 3),
    ] {
        assert_eq!(thrown(body), Thrown { message: message.into(), line: Some(line), ..Thrown::default() });
    }
}

#[test]
fn a_runaway_is_stopped_whatever_it_catches() {
    for (body, message, line) in [
        ("for (;;) try { for (;;); } catch {}", "a loop does not end", 3),
        ("for (;;) break;\nwhile (true) calls++", "a loop does not end", 4),
        ("const waiting = true;\n\nwhile (waiting) {}", "a loop does not end", 5),
        ("for (;;) await 0", "a loop does not end", 3),
        ("await 0; while (prompt.length) prompt.trim()", "a loop does not end", 3),
        ("await 0; /^(a+)+$/.test('a'.repeat(60) + 'b')", "a loop does not end", 3),
        ("const all = []; try { for (;;) all.push(new Array(1e5).fill(0)) } catch {} return 1", "limit is 32 MiB", 3),
        ("const all = []; for (;;) all.push({ all })", "limit is 32 MiB", 3),
        ("for (;;) try { await host.runner('missing') } catch {}", "more than 32 times", 3),
        ("for (;;) host.runner('cli')", "more than 32 times", 3),
        ("await new Promise(() => {})", "never settles", 2),
        ("const again = () => 1 + again(); again()", "call stack", 3),
        ("let tree = []; for (let i = 0; i < 60; i++) tree = [tree, tree]; return tree", "steps", 2),
    ] {
        let thrown = thrown(body);
        assert!(thrown.runaway && thrown.message.contains(message), "{body}: {thrown:?}");
        assert_eq!(thrown.line, Some(line), "{body}");
    }
}

#[test]
fn the_budget_grows_with_the_output() {
    let walk = "for (let pass = 0; pass < 12; pass++) for (let i = 0; i < 1 << 20; i++); return 1";
    assert!(thrown(walk).runaway);
    assert_eq!(returned(&format!("await host.runner('cli', [], null, 'x'.repeat(1 << 20)); {walk}")), json!(1));
}

#[test]
fn what_the_engine_lacks_is_named_even_when_caught() {
    for (code, name) in
        [("new Intl.DateTimeFormat()", "`Intl`"), ("await new Promise((wake) => setTimeout(wake))", "`setTimeout`")]
    {
        for body in [format!("typeof URL; {code}"), format!("typeof URL; try {{ {code} }} catch {{}} return 1")] {
            let thrown = thrown(&body);
            assert!(thrown.unsupported && !thrown.runaway && thrown.message.contains(name), "{body}: {thrown:?}");
            assert_eq!(thrown.line, Some(3), "{body}");
        }
    }
    let probes = "console.log(1); return [typeof Intl, 'URL' in globalThis, btoa('a'), performance.now()]";
    assert_eq!(returned(probes), json!(["undefined", false, "YQ==", 0]));
}

#[test]
fn every_listed_global_is_really_absent_and_so_are_the_banned_ones() {
    let names: Vec<_> = lacking::names().chain(["fetch", "process", "require"]).collect();
    assert_eq!(returned(&format!("return {names:?}.filter((name) => name in globalThis)")), json!([]));
}

#[test]
fn a_result_is_what_json_would_keep() {
    let body = "const shared = {}; return { a: undefined, f() {}, list: [undefined, NaN, 0.5, 2 ** 40, 7n],
        at: new Date(0), twice: [shared, shared], cut: '😀'.slice(0, 1).length, map: new Map([[1, 2]]) }";
    let expected = json!({"list": [null, null, 0.5, 1u64 << 40, 7], "at": "1970-01-01T00:00:00.000Z",
        "twice": [{}, {}], "cut": 1, "map": {}});
    assert_eq!(returned(body), expected);
    assert!(returned("return 'a😀'.slice(0, 2)").as_str().unwrap().starts_with("a\u{fffd}"));
    assert_eq!(returned("return"), Json::Null);
    let deep = returned("let deep = 1; for (let i = 0; i < 1e5; i++) deep = [deep]; return deep");
    serde_json::from_str::<Json>(&json!({"return": deep}).to_string()).unwrap();
}

#[test]
fn fresh_means_new_module_state_and_new_globals() {
    let body = "globalThis.seen = (globalThis.seen ?? 0) + 1; this.own = (this.own ?? 0) + 1;
        return [++calls, seen, this.own, host.now, Date.now()]";
    let at = |fresh, now, platform: &str| Call {
        fresh,
        host: clausal_kit::Context { now, platform: platform.into(), ..call().host },
        ..call()
    };
    let calls = [at(true, 5, "linux"), at(false, 6, "linux"), at(false, 7, "win32"), at(true, 8, "linux")];
    let expected = [[1, 1, 1, 5, 5], [2, 2, 2, 6, 6], [3, 3, 1, 7, 7], [1, 1, 1, 8, 8]];
    assert_eq!(session(&module(body), &calls).answers, expected.map(|row| Ok(json!(row))));
}

#[test]
fn random_numbers_follow_the_seed() {
    let calls = [call(), call(), Call { seed: 2, ..call() }];
    let answers = session(&module("return [Math.random(), Math.random()]"), &calls).answers;
    assert!(answers[0] == answers[1] && answers[0] != answers[2]);
    let [first, second]: [f64; 2] = serde_json::from_value(answers[0].clone().unwrap()).unwrap();
    assert!(first != second && (0.0..1.0).contains(&first));
}

/// The right values are Node's, under `TZ=America/New_York`.
#[test]
fn dates_are_in_the_zone_of_the_replay() {
    let in_new_york =
        Call { host: clausal_kit::Context { time_zone: "America/New_York".into(), ..call().host }, ..call() };
    for (code, expected) in [
        ("new Date()", json!("2026-12-25T20:23:33.660Z")),
        ("new Date().getHours()", json!(15)),
        ("new Date().getTimezoneOffset()", json!(300)),
        ("new Date(2026, 6, 1).getTimezoneOffset()", json!(240)),
        ("new Date(Date.UTC(2027, 0, 1)).getDay()", json!(4)),
        ("new Date(2026, 11, 28, 21)", json!("2026-12-29T02:00:00.000Z")),
        ("new Date(2026, 2, 8, 2, 30)", json!("2026-03-08T07:30:00.000Z")),
        ("new Date(2026, 10, 1, 1, 30)", json!("2026-11-01T05:30:00.000Z")),
        ("new Date(new Date().setHours(22, 30, 0, 0))", json!("2026-12-26T03:30:00.000Z")),
        ("new Date(new Date().setMonth(6))", json!("2026-07-25T19:23:33.660Z")),
        ("new Date('Dec 28, 2026 9:00 PM')", json!("2026-12-29T02:00:00.000Z")),
        ("new Date('Dec 28, 2026 9:00 PM UTC')", json!("2026-12-28T21:00:00.000Z")),
        ("new Date('Mon, 28 Dec 2026 21:00:00 +0900')", json!("2026-12-28T12:00:00.000Z")),
        ("new Date('Dec 28, 2026 9:00 pm.')", json!("2026-12-29T02:00:00.000Z")),
        ("new Date('2026-12-28t21:00:00z')", json!("2026-12-28T21:00:00.000Z")),
        ("new Date('2026-12-28')", json!("2026-12-28T00:00:00.000Z")),
        ("new Date('2026-12-28 21:00')", json!("2026-12-29T02:00:00.000Z")),
        ("new Date('2026-12-28 21:00:00Z')", json!("2026-12-28T21:00:00.000Z")),
        ("new Date(Date.parse('2026-12-28T21:00'))", json!("2026-12-29T02:00:00.000Z")),
        ("new Date('2026-12-28T21:00:00+01:00')", json!("2026-12-28T20:00:00.000Z")),
        ("new Date(String(new Date()))", json!("2026-12-25T20:23:33.000Z")),
        ("new Date(new Date().toLocaleString())", json!("2026-12-25T20:23:33.000Z")),
        ("new Date(new Date())", json!("2026-12-25T20:23:33.660Z")),
        ("Date().slice(0, 33)", json!("Fri Dec 25 2026 15:23:33 GMT-0500")),
        ("new Date(Date.UTC(2027, 0, 1)).toDateString()", json!("Thu Dec 31 2026")),
        ("`${new Date('soon')} ${new Date(NaN).getHours()}`", json!("Invalid Date NaN")),
        ("new (class extends Date { hour = this.getHours() })().hour", json!(15)),
        ("new Date() instanceof Date && new Date().constructor === Date", json!(true)),
    ] {
        let answers = session(&module(&format!("return {code}")), std::slice::from_ref(&in_new_york)).answers;
        assert_eq!(answers, [Ok(expected)], "{code}");
    }
}

#[test]
fn describe_names_the_manifest_and_what_create_lacks() {
    let describe = |source| session(source, &[Call { method: Method::Describe, ..call() }]).answers.remove(0);
    let source = "await 0; export default { apiVersion: 1, name: 'n', binary: 'b', capabilities: { liveEvents: true },
        create: () => new (class { execute() {} authStatus = 1 })() }";
    let expected = json!({"apiVersion": 1, "name": "n", "binary": "b", "capabilities": {"liveEvents": true},
        "missingMethods": ["isAvailable", "authStatus"], "foreignFields": true});
    assert_eq!(describe(source), Ok(expected));
    assert_eq!(describe("export default null").unwrap()["missingMethods"], json!(METHODS));
    let loading = describe("\nthrow new Error('at once');\nexport default {}").unwrap_err();
    assert_eq!((loading.message.as_str(), loading.line), ("threw Error: at once", Some(2)));
    assert!(describe("await new Promise(() => {}); export default {}").unwrap_err().runaway);
}
