//! Times `clausal check` side by side with `vitest run`, and prints a Markdown table.
//!
//! It needs GNU time and `npm ci`, and installs codex and claude. The larger captures are padded with invented events, in temporary folders.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/cli/support.rs"]
mod support;

use std::fs;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};
use support::{Project, Ran, repository};

const CODEX: &str = "providers-under-test/codex";
const MIB: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    /// Of the largest process.
    mib: f64,
}

/// The median time and the highest memory of some runs, after one that warms up.
fn measure(runs: usize, mut command: impl FnMut(usize) -> Command) -> Cost {
    let once = |command: Command| {
        let mut timed = Command::new("/usr/bin/time");
        timed.args(["--format", "%M"]).arg(command.get_program()).args(command.get_args());
        let started = Instant::now();
        let ran = Ran::of(timed.current_dir(command.get_current_dir().unwrap())).exits(0);
        let kib: f64 = ran.stderr.lines().last().unwrap().parse().unwrap();
        Cost { seconds: started.elapsed().as_secs_f64(), mib: kib / 1024.0 }
    };
    let mut costs: Vec<_> = (0..=runs).map(|run| once(command(run))).collect::<Vec<_>>().split_off(1);
    costs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
    Cost { mib: costs.iter().map(|cost| cost.mib).fold(0.0, f64::max), ..costs[runs / 2] }
}

fn in_repository(runs: usize, program: &str, args: &[&str]) -> Cost {
    measure(runs, |_| {
        let mut command = Command::new(repository().join(program));
        command.args(args).current_dir(repository());
        command
    })
}

fn check(runs: usize, project: &Project) -> Cost {
    measure(runs, |_| project.command(&["check"]))
}

fn after_an_edit() -> Cost {
    let (project, file) = (Project::with("codex"), format!("{CODEX}/src/lib.rs"));
    let source = project.read(&file);
    measure(7, |run| {
        // The folder's name makes each edit one that the cache has never seen.
        project.write(&file, format!("{source}pub const EDIT: &str = {:?};\n", project.path(&run.to_string())));
        project.command(&["check"])
    })
}

fn providers(count: usize) -> Project {
    let project = Project::empty();
    for name in (0..count).map(|number| format!("copy-{number}")) {
        let dir = format!("providers-under-test/{name}");
        project.copy("providers-under-test/codex-ts", &dir);
        let file = format!("{dir}/provider.mjs");
        project.write(&file, project.read(&file).replace("codex-ts", &name));
    }
    project
}

/// Codex, with each capture that `is_padded` picks grown to about `bytes` by lines after its first.
fn padded(bytes: usize, is_padded: fn(&str) -> bool) -> Project {
    let project = Project::with("codex");
    for entry in fs::read_dir(project.path(&format!("{CODEX}/captures"))).unwrap().flatten() {
        let file_name = entry.file_name().into_string().unwrap();
        let Some(name) = file_name.strip_suffix(".stdout.jsonl").filter(|name| is_padded(name)) else { continue };
        let stdout = fs::read_to_string(entry.path()).unwrap();
        let Some((first, rest)) = stdout.split_once('\n') else { continue };
        let event = |number: usize| {
            let item =
                json!({"id": format!("pad_{number}"), "type": "reasoning", "text": "Thinking it over. ".repeat(20)});
            format!("{}\n", json!({"type": "item.completed", "item": item}))
        };
        let padding: String = (0..bytes / event(0).len()).map(event).collect();
        fs::write(entry.path(), format!("{first}\n{padding}{rest}")).unwrap();
        let meta_file = format!("{CODEX}/captures/{name}.meta.json");
        let mut meta: Value = serde_json::from_str(&project.read(&meta_file)).unwrap();
        meta.as_object_mut().unwrap().remove("sha256");
        project.write(&meta_file, meta.to_string());
    }
    project
}

fn with_ten_times_the_captures() -> Project {
    let (project, captures) = (Project::with("codex"), format!("{CODEX}/captures"));
    for copy in 1..10 {
        for entry in walkdir::WalkDir::new(repository().join(&captures)).into_iter().flatten() {
            if entry.file_type().is_file() {
                let set = entry.path().parent().unwrap().file_name().unwrap().display();
                let file = format!("{captures}/{set}-{copy}/{}", entry.file_name().display());
                project.write(&file, fs::read(entry.path()).unwrap());
            }
        }
    }
    project
}

/// The mean time and CPU time of a short command, in seconds. GNU time is too coarse for one start.
fn per_start(count: u32, project: &Project, line: &str) -> [f64; 2] {
    let script = format!("for _ in $(seq {count}); do {line} </dev/null >/dev/null 2>&1 || exit; done");
    let mut timed = Command::new("/usr/bin/time");
    let ran = Ran::of(timed.args(["--format", "%e %U %S", "sh", "-c", &script]).current_dir(project.root())).exits(0);
    let seconds: Vec<f64> = ran.stderr.split_whitespace().map(|it| it.parse().unwrap()).collect();
    [seconds[0], seconds[1] + seconds[2]].map(|all| all / f64::from(count))
}

fn mocks() {
    let project = Project::bare();
    println!("\n| one start | time | CPU | ratio |\n|---|---|---|---|");
    let row = |work: &str, [time, cpu]: [f64; 2], against: f64, name: &str| {
        println!("| {work} | {:.1} ms | {:.1} ms | {:.3} × {name} |", time * 1e3, cpu * 1e3, time / against);
    };
    let node = per_start(50, &project, "node -e 0");
    row("`node -e 0`", node, node[0], "node");
    for (cli, args) in
        [("codex", "exec --json --skip-git-repo-check hi"), ("claude", "-p --output-format stream-json --verbose hi")]
    {
        project.clausal(&["mock", cli, "--dir", "bin"]).exits(0);
        let mocked = per_start(500, &project, &format!("bin/{cli} {args}"));
        row(&format!("a mocked turn of {cli}"), mocked, node[0], "node");
        let release = clausal_clauses::formats::catalog::find(cli).unwrap().newest();
        project.clausal(&["mock", cli, "--real", "--release", release, "--dir", "bin"]).exits(0);
        row(
            &format!("the real {cli}, by `mock --real`"),
            per_start(5, &project, &format!("bin/{cli} {args}")),
            mocked[0],
            "the mock",
        );
    }
}

/// It hangs wherever a case lets it, under the default deadlines.
fn hanging_adapter() -> Cost {
    let project = Project::bare();
    project.copy("fixtures/adapters", "");
    let command = ["node", "adapter.mjs", "stderr-flood", "stdin-open", "hangs-when-killed", "cancel"];
    project.write(
        "clausal.toml",
        format!("[adapter.mine]\ncli = \"codex\"\ncommand = {command:?}\nreports = [\"cancel\"]"),
    );
    measure(1, |_| project.command(&["check", "--write-baseline"]))
}

fn main() {
    let row = |work: &str, cost: Cost, against: Option<Cost>| {
        let ratio = against.map(|base| format!("{:.2} ×", cost.seconds / base.seconds)).unwrap_or_default();
        println!("| {work} | {:.3} s | {ratio} | {:.0} MiB |", cost.seconds, cost.mib);
        cost
    };
    let clausal = |runs, args| in_repository(runs, env!("CARGO_BIN_EXE_clausal"), args);
    println!("| work | time | ratio | peak memory |\n|---|---|---|---|");

    let vitest = in_repository(11, "node_modules/.bin/vitest", &["run", "--dir=providers-under-test/codex-ts/test"]);
    let vitest = Some(row("`vitest run` of codex-ts", vitest, None));
    let codex = Some(row("`check codex`", clausal(11, &["check", "codex"][..]), vitest));
    row("`check claude`", clausal(11, &["check", "claude"]), vitest);
    row("`check codex-ts`", clausal(11, &["check", "codex-ts"]), vitest);
    let example = Project::typescript_example();
    row("`check` of the TypeScript adapter", check(5, &example), vitest);
    row("`check` of an adapter that hangs wherever it can", hanging_adapter(), None);
    row("edit a line of codex, then `check`", after_an_edit(), vitest);
    row(
        "`check` of the four Rust CLI providers",
        clausal(5, &["check", "claude", "codex", "gemini", "opencode"]),
        None,
    );
    row("`check` of this repository", clausal(1, &["check"]), None);
    let ten = Some(row("10 providers", check(3, &providers(10)), None));
    row("100 providers", check(1, &providers(100)), ten);
    row("codex with ten times as many captures", check(3, &with_ten_times_the_captures()), codex);
    let small = Some(row("codex with every capture at 100 KiB", check(1, &padded(MIB / 10, |_| true)), None));
    row("codex with every capture at 1 MiB", check(1, &padded(MIB, |_| true)), small);
    row("codex with a `tool-notice` of 50 MiB", check(1, &padded(50 * MIB, |name| name == "tool-notice")), None);
    mocks();
}
