//! `clausal-baseline.json`.
#![cfg(feature = "javascript")]

use serde_json::{Value, json};

use crate::catalog::{findings, with_fault};

const FILE: &str = "clausal-baseline.json";

#[test]
fn a_listed_finding_is_known_a_new_one_of_its_code_fails_and_a_mended_one_must_go() {
    let (project, provider) = with_fault("limits");
    project.clausal(&["check", "--write-baseline"]).exits(0).says("Listed 1 finding in clausal-baseline.json");
    let written: Value = serde_json::from_str(&project.read(FILE)).unwrap();
    let listed = json!({"codex-streaming": {"limit-reported/missed": ["limit-reported/catalog/limit-in-compaction"]}});
    assert_eq!(written, json!({"version": 1, "providers": listed}));
    project.clausal(&["check"]).exits(0).says("known  limit-reported").never_says("fail[");
    let checked = project.clausal(&["check", "--format", "json"]).exits(0);
    assert_eq!(
        (checked.with_status("known"), &findings(&checked)[0]["known"]),
        (vec!["limit-reported".into()], &json!(true))
    );
    project.clausal(&["matrix"]).exits(0).says("fail   0.177.3");

    project.edit(&provider, "|^Quota", "");
    project.clausal(&["check"]).exits(1).says("`catalog/limit-quota` ends in a usage limit");
    project.edit(&provider, "/^You.{0,4} hit", "/^Quota|hit");
    project.clausal(&["check"]).exits(1).says("fail[baseline/gone]").says("--> clausal-baseline.json:5");
    project.clausal(&["check", "--write-baseline"]).exits(0).says("Listed 0 findings");
    project.clausal(&["check"]).exits(0);
}

#[test]
fn it_never_holds_the_start_of_another_program_or_what_hides_it() {
    let (project, provider) = with_fault("replies");
    project.edit(&provider, r#".runner("codex", args"#, r#".runner("sh", args"#);
    project.clausal(&["check", "--write-baseline"]).exits(1).says("fail[own-cli-only/other-program]");
    assert!(!project.read(FILE).contains("other-program"));
    project.edit(FILE, "success-reported/reply", "own-cli-only/other-program");
    project.clausal(&["check"]).exits(1).says("fail[baseline/forbidden]").says("fail[own-cli-only/other-program]");

    project.edit(
        &provider,
        "    const fits",
        r#"    if (this.#host.binary === "codex") throw new Error("no"); const fits"#,
    );
    project.clausal(&["check", "--write-baseline"]).exits(1).says("fail[baseline/hides]");
    project.clausal(&["check"]).exits(1).says("fail[baseline/hides]");
}

#[test]
fn a_pull_request_cannot_add_to_it() {
    let (project, _) = with_fault("replies");
    project.git(&["init", "--quiet"]);
    project.commit();
    project.clausal(&["check", "--write-baseline"]).exits(0);
    let verify = ["verify", "--changed-since", "HEAD", "--clause", "success-reported"];
    project.clausal(&verify).exits(1).says("fail[success-reported/reply]");
    project.commit();
    project.write("providers-under-test/codex-class/notes.txt", "a change");
    project.clausal(&verify).exits(0).says("known");
}

#[test]
fn it_is_read_as_people_save_it_and_a_slip_names_its_line() {
    let (project, _) = with_fault("replies");
    project.clausal(&["check", "--write-baseline"]).exits(0);
    let written = project.read(FILE);
    let wide: Vec<u8> =
        format!("\u{feff}{}", written.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    project.write(FILE, wide);
    project.clausal(&["check"]).exits(0);
    let slips = [
        ("\"version\": 1", "\"version\": 2", 2, "clausal-baseline.json:2: has version 2"),
        ("\"providers\"", "\"provider\"", 2, "clausal-baseline.json:3"),
        ("\"codex-class\"", "\"gone\"", 1, "is no provider"),
    ];
    for (old, new, exit, said) in slips {
        project.write(FILE, written.replace(old, new));
        project.clausal(&["check"]).exits(exit).says(said);
    }
}

#[test]
fn an_unknown_flag_is_listed_by_its_name_and_hides_no_other() {
    let (project, provider) = with_fault("arguments");
    project.clausal(&["check", "--write-baseline"]).exits(0).says("Listed 1 finding");
    project.edit(&provider, r#""--full-auto""#, r#""--full-auto", "--quiet""#);
    project.clausal(&["check"]).exits(1).says("fail[own-cli-only/unknown-argument]");
}
