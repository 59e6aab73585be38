//! The report formats, through the command. `src/report/tests.rs` has their details.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Project, Ran};

const FOLDER: &str = "providers-under-test/acme";
const HOSTILE: &str = "<script>document.title='taken'</script><img src=x> ::error::x ##[error]y";

/// A provider that takes a tool's output for a limit, so that a finding quotes the hostile line of its capture.
fn failing() -> Project {
    let project = Project::empty();
    project.copy("providers-under-test/codex-ts", FOLDER);
    let module = project.read(&format!("{FOLDER}/provider.mjs")).replace("\"codex-ts\"", "\"acme\"");
    let gullible = "const gullible = { ...index_default, create(config, host) { const made = index_default.create(config, host); \
        return { ...made, async execute(...call) { const turn = await made.execute(...call); \
        return turn.stdout.includes('<script>') ? { ...turn, rateLimit: { resetsAt: null, message: '' } } : turn; } }; } };\n\
        export { gullible as default };\n";
    project.write(&format!("{FOLDER}/provider.mjs"), module[..module.rfind("export {").unwrap()].to_owned() + gullible);

    let stdout = format!("{FOLDER}/captures/tool-notice.stdout.jsonl");
    project.edit(&stdout, r#"output":"Rate limit"#, &format!(r#"output":"{HOSTILE} Rate limit"#));
    let meta = format!("{FOLDER}/captures/tool-notice.meta.json");
    let mut fields: Value = serde_json::from_str(&project.read(&meta)).unwrap();
    fields.as_object_mut().unwrap().remove("sha256");
    project.write(&meta, fields.to_string());
    project
}

#[test]
fn one_run_writes_every_format_and_annotates_from_the_checkouts_root() {
    let project = failing();
    let reports = ["junit", "markdown", "html"].map(|format| format!("--report={format}=out/{format}"));
    let mut command = project.command(&["check", "--clause=captures", "--clause=no-false-limit", "--format", "github"]);
    let ran = Ran::of(command.args(reports).env("GITHUB_WORKSPACE", project.root().parent().unwrap())).exits(1);

    let registry = project.root().file_name().unwrap().to_str().unwrap();
    let start = format!("::error file={registry}/{FOLDER}/captures/tool-notice.stdout.jsonl,line=4,title=acme%3A%3A");
    assert!(ran.stdout.starts_with(&start), "{}", ran.stdout);
    ran.never_says("##[");
    for file in ["out/junit", "out/markdown", "out/html"] {
        let report = project.read(file);
        assert!(report.contains("&lt;script&gt;document") && !report.contains("<script"), "{report}");
        assert!(report.contains("scripted-model"), "{report}");
    }
}

/// Runs beside the report, as the report allows no script. Follows a link to a closed section too.
const PROBE: &str = r##"<iframe src="report.html" style="width: 400px; height: 600px" onload="probe(this)"></iframe>
<script>
async function probe(frame) {
  const page = frame.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
  const facts = {
    title: page.title,
    first: page.querySelector("h2").textContent + ", " + page.querySelector("h3").textContent,
    active: all("script, img, link, iframe, [src]").length,
    rows: all(".checks tbody th").map((cell) => cell.textContent),
    failed: all(".checks a.fail").map((mark) => mark.title),
    excerpt: page.querySelector(".finding pre").textContent,
    deadLinks: all("a").filter((link) => !page.getElementById(link.hash.slice(1))).length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  };
  const link = all("#capabilities a[title=tokenReporting]").pop(), evidence = page.getElementById(link.hash.slice(1));
  facts.wasOpen = evidence.closest("details").open;
  await new Promise((arrived) => { frame.contentWindow.onhashchange = arrived; link.click(); });
  Object.assign(facts, { isOpen: evidence.closest("details").open, evidence: evidence.textContent });
  document.body.textContent = "FACTS" + JSON.stringify(facts).replace(/[<>&]/g, (sign) => "\\u00" + sign.charCodeAt().toString(16)) + "FACTS";
}
</script>"##;

#[test]
#[cfg(unix)]
#[ignore = "needs chromium"]
fn the_page_works_in_a_browser_and_runs_nothing_from_a_capture() {
    let project = failing();
    project.copy("providers-under-test/codex-ts", "providers-under-test/codex-ts");
    project.clausal(&["check", "--report", "html=report.html"]).exits(1);
    project.write("probe.html", PROBE);

    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--allow-file-access-from-files"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    chromium.args(["--host-resolver-rules=MAP * ~NOTFOUND", "--virtual-time-budget=30000", "--dump-dom"]);
    let is_root = std::os::unix::fs::MetadataExt::uid(&project.root().metadata().unwrap()) == 0;
    chromium
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", project.path("profile").display()));
    let ran = Ran::of(chromium.arg(format!("file://{}", project.path("probe.html").display()))).exits(0);

    let facts: Value = serde_json::from_str(ran.stdout.split("FACTS").nth(1).unwrap()).expect(&ran.stdout);
    let expected = json!({
        "title": "clausal: a provider is wrong", "first": "What failed, fail acme: no-false-limit", "active": 0, "rows": ["acme", "codex-ts"],
        "failed": ["no-false-limit: fail"], "deadLinks": 0, "overflows": false, "wasOpen": false, "isOpen": true,
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(facts[key], *value, "{key}"));
    assert!(facts["excerpt"].as_str().unwrap().contains("<script>document.title='taken'</script>"), "{facts}");
    let evidence = facts["evidence"].as_str().unwrap();
    assert!(evidence.contains("hello.stdout.jsonl:") && evidence.contains("(scripted-model)"), "{evidence}");
}

#[test]
fn a_run_that_checked_nothing_is_exit_3_and_a_headline_counts_skips() {
    let project = Project::with("workspace-local");
    project.edit("providers-under-test/workspace-local/meta.json", "\"node\"", "\"absent-runtime\"");
    project.copy("categories", "categories");
    project.clausal(&["check"]).exits(3).says("nothing was checked").says("absent-runtime");
    project.clausal(&["check", "--format=markdown"]).exits(3).says("clausal: nothing was checked");
    project.copy("providers-under-test/codex", "providers-under-test/codex");
    let some = ["check", "--clause=identity", "--clause=creates", "--format=markdown"];
    project.clausal(&some).exits(0).says("no check failed, and 1 of 2 were skipped");
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_printed_is_exit_3() {
    let project = Project::with("codex");
    for args in [&["check", "--clause=gate"][..], &["explain"]] {
        let full = std::fs::File::create("/dev/full").unwrap();
        crate::support::Ran::of(project.command(args).stdout(full)).exits(3).says("cannot write to stdout");
    }
}

#[test]
#[cfg(unix)]
fn a_report_is_written_through_a_link_and_a_fifo() {
    let project = Project::with("codex");
    let report = |file: &str| project.clausal(&["check", "--clause=gate", &format!("--report=junit={file}")]).exits(0);
    project.write("real.xml", "old");
    for (link, target) in [("link.xml", "real.xml"), ("out", "/dev/stdout")] {
        std::os::unix::fs::symlink(target, project.path(link)).unwrap();
    }
    report("link.xml");
    assert!(project.read("real.xml").contains("<testsuites"));
    report("out").says("<testsuites");

    crate::support::Ran::of(std::process::Command::new("mkfifo").arg(project.path("fifo"))).exits(0);
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| project.read("fifo"));
        report("fifo");
        assert!(reader.join().unwrap().contains("<testsuites"));
    });
}
