//! `index`, the `index` check, `search` and `add`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use clausal_clauses::core::digest;
use serde_json::{Value, json};

use crate::support::Project;

/// Invented: all that `index` and `add` ask of a module is that it passes the gate and describes itself.
pub fn module(name: &str) -> String {
    format!(
        "const provider = {{ apiVersion: 1, name: {name:?}, binary: \"acme-cli\", capabilities: {{}}, \
         create: () => ({{}}) }};\nexport {{ provider as default }};\n"
    )
}

fn add_module(project: &Project, name: &str) {
    project.write(&format!("providers-under-test/{name}/provider.mjs"), module(name));
    let meta = json!({"description": "Drives Acme", "author": "The clausal project"});
    project.write(&format!("providers-under-test/{name}/meta.json"), meta.to_string());
}

fn listing(name: &str, url: &str, file: &str) -> String {
    json!({"version": 1, "providers": [{"name": name, "file": {"url": url, "sha256": digest::of_bytes(file)}}]})
        .to_string()
}

/// Serves each path's body on loopback, and announces `missing` more bytes of a module than it sends.
fn serve(files: Vec<(&'static str, String)>, missing: usize) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let file = files.iter().find(|(path, _)| head[0].split(' ').nth(1) == Some(path));
            let (status, body) = file.map_or((404, ""), |(_, body)| (200, body));
            let length = body.len() + if head[0].contains(".mjs") { missing } else { 0 };
            let _hung_up =
                write!(stream, "HTTP/1.1 {status} X\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}");
        }
    });
    base
}

#[test]
fn the_index_lists_files_and_crates_in_autodevs_format() {
    let project = Project::with("codex");
    add_module(&project, "acme");
    let base = serve(Vec::new(), 0);
    project.write("clausal.toml", format!("index_base = '{base}/main/'"));
    project.clausal(&["index"]).exits(0);

    let index = project.read("index.json");
    let start = format!(
        r#"{{
  "version": 1,
  "providers": [
    {{
      "name": "acme",
      "description": "Drives Acme",
      "author": "The clausal project",
      "cli": "acme-cli",
      "homepage": null,
      "apiVersion": 1,
      "platforms": [],
      "file": {{
        "url": "{base}/main/providers-under-test/acme/provider.mjs",
        "sha256": "{}"
      }},
"#,
        digest::of_bytes(module("acme"))
    );
    assert!(index.starts_with(&start) && index.ends_with("]\n}\n"), "{index}");
    let codex = &serde_json::from_str::<Value>(&index).unwrap()["providers"][1];
    assert_eq!(
        (&codex["cli"], &codex["platforms"], codex.get("file")),
        (&json!("codex"), &json!(["linux"]), Some(&Value::Null))
    );
    assert_eq!(codex["source"]["path"], "providers-under-test/codex");

    project.clausal(&["add", "codex"]).exits(2).says("providers-under-test/codex").says("crate");
    project.clausal(&["search", "OPENAI"]).exits(0).says("codex").never_says("acme");
    // The checkout holds the file, so nothing is downloaded.
    project.clausal(&["add", "acme", "--into", "installed"]).exits(0);
    assert_eq!(project.read("installed/acme/provider.mjs"), module("acme"));
}

#[test]
fn check_finds_every_way_to_be_stale_and_writes_nothing() {
    let project = Project::empty();
    add_module(&project, "acme");
    project.clausal(&["index", "--check"]).exits(1).says("clausal index");
    assert!(!project.path("index.json").exists());
    project.clausal(&["index"]).exits(0);
    let fresh: Value = serde_json::from_str(&project.read("index.json")).unwrap();
    let with = |providers: Value| json!({"version": 1, "providers": providers}).to_string();
    let entry = &fresh["providers"][0];
    let mut moved = entry.clone();
    moved["file"]["url"] = json!("other.mjs");
    let mut extended = entry.clone();
    extended["postinstall"] = json!("x");

    let cases = [
        (with(json!([])), "index/unlisted"),
        (with(json!([moved])), "index/stale"),
        (with(json!([extended])), "index/stale"),
        (with(json!([entry, {"name": "gone"}])), "index/stray"),
        (with(json!([entry, entry])), "index/stray"),
        ("<<<<<<< HEAD".into(), "index/unreadable"),
    ];
    for (index, code) in cases {
        project.write("index.json", &index);
        project.clausal(&["index", "--check"]).exits(1).says(code);
        assert_eq!(project.read("index.json"), index);
    }

    project.clausal(&["index"]).exits(0);
    project.write("index.json", format!("\u{feff}{}", project.read("index.json").replace('\n', "\r\n")));
    project.clausal(&["index", "--check"]).exits(0);
    project.write("providers-under-test/acme/provider.mjs", module("acme").replace('\n', "\r\n"));
    project.clausal(&["index", "--check"]).exits(1).says("CRLF");
    project.write("providers-under-test/acme/provider.mjs", module("acme") + "// edited\n");
    project.clausal(&["index", "--check"]).exits(1).says("index/stale").says("sha256");
}

#[test]
fn verify_points_into_the_index_and_leaves_a_wrong_name_to_identity() {
    let project = Project::with("codex-ts");
    std::fs::remove_dir_all(project.path("providers-under-test/codex-ts/src")).unwrap();
    let verify = ["verify", "--clause", "index", "--format", "json"];
    assert_eq!(project.clausal(&verify).exits(1).codes(), ["index/unlisted"]);
    project.clausal(&["index"]).exits(0);
    assert_eq!(project.clausal(&verify).exits(0).with_status("pass"), ["index"]);

    project.edit("providers-under-test/codex-ts/meta.json", "\"description\": \"", "\"description\": \"New: ");
    project.clausal(&verify[..3]).exits(1).says("--> index.json:4\n").says("`description`");
    project.edit("providers-under-test/codex-ts/provider.mjs", "export {", "index_default.name = 'other';\nexport {");
    assert_eq!(project.clausal(&verify).exits(1).with_status("fail"), ["identity"]);
}

#[test]
fn a_provider_that_cannot_be_listed_leaves_the_index_as_it_was() {
    let project = Project::empty();
    add_module(&project, "acme");
    project.clausal(&["index"]).exits(0);
    let before = project.read("index.json");

    project.write("providers-under-test/acme/provider.mjs", module("acme") + "fetch('x');");
    project.clausal(&["index"]).exits(1).says("gate/");
    project.write("providers-under-test/acme/provider.mjs", module("other"));
    project.clausal(&["index"]).exits(1).says("other");
    project.write("clausal.toml", "index_base = ");
    project.clausal(&["index"]).exits(2).says("clausal.toml:1");
    for base in ["not a url", "example.com/main", "https://", "https://example.com/a b", "https://example.com?raw"] {
        project.write("clausal.toml", format!("# index_base\nindex_base = '{base}'"));
        project.clausal(&["index"]).exits(2).says("clausal.toml:2: `index_base` must be a URL");
    }
    assert_eq!(project.read("index.json"), before);
}

#[test]
fn search_and_add_work_from_a_url() {
    let file = module("acme");
    let base = serve(vec![("/r/index.json", listing("acme", "p/provider.mjs", &file)), ("/r/p/provider.mjs", file)], 0);
    let (project, index) = (Project::empty(), format!("{base}/r/index.json"));
    project.clausal(&["search", "--index", &index]).exits(0).says("acme");
    project.clausal(&["search", "zzz", "--index", &index]).exits(0).says("No provider matches");
    project.clausal(&["add", "acne", "--index", &index]).exits(2).says("did you mean `acme`");
    project.clausal(&["add", "acme", "--index", &index]).exits(0);
    assert_eq!(project.read("acme/provider.mjs"), module("acme"));
    project.clausal(&["search", "--index", &format!("{base}/none.json")]).exits(2).says("404");
}

#[test]
fn a_bad_download_installs_nothing() {
    let (good, networked, large) = (module("acme"), module("acme") + "fetch('x');", " ".repeat(2 << 20));
    // The listed name, the file that the digest is of, the file that is served, and how much of it is cut off.
    let cases = [
        ("acme", &good, &networked, 0, 1, "SHA-256"),
        ("acme", &networked, &networked, 0, 1, "gate/"),
        ("acme", &module("other"), &module("other"), 0, 1, "other"),
        ("../x", &module("../x"), &module("../x"), 0, 2, "no provider's name"),
        ("acme", &good, &good, 10, 3, "cut short"),
        ("acme", &large, &large, 0, 2, "limit of 1 MiB"),
    ];
    for (name, listed, served, missing, exit, message) in cases {
        let base = serve(vec![("/index.json", listing(name, "x.mjs", listed)), ("/x.mjs", served.clone())], missing);
        let project = Project::empty();
        project.write("clausal.toml", "limits.module_mib = 1");
        project.write("into/acme/provider.mjs", "before");
        project
            .clausal(&["add", name, "--index", &format!("{base}/index.json"), "--into", "into"])
            .exits(exit)
            .says(message);
        assert_eq!(project.read("into/acme/provider.mjs"), "before");
        assert_eq!(walkdir::WalkDir::new(project.root()).into_iter().count(), 6);
    }
}

#[test]
fn a_local_file_is_installed_under_its_own_name() {
    let project = Project::empty();
    project.write("download.mjs", module("acme"));
    project.clausal(&["add", "download.mjs"]).exits(0);
    assert_eq!(project.read("acme/provider.mjs"), module("acme"));

    project.write("index.json", listing("acme", "x.mjs", "another file"));
    project.clausal(&["add", "download.mjs", "--index", ".", "--into", "into"]).exits(1).says("SHA-256");
    project.write("download.mjs", module("../x"));
    project.clausal(&["add", "download.mjs", "--into", "into"]).exits(2).says("no provider's name");
    assert!(!project.path("x").exists() && !project.path("into").exists());
}

#[test]
fn a_strangers_index_stays_text() {
    let project = Project::empty();
    let entry = json!({"name": "a", "description": "\u{1b}[2J\n::error::x"});
    project.write("index.json", json!({"version": 1, "providers": [entry]}).to_string());
    project.clausal(&["search"]).exits(0).never_says("\u{1b}").never_says("\n::error");
    project.write("index.json", r#"{"version": 2, "providers": {}}"#);
    project.clausal(&["search"]).exits(2).says("index.json:1: has version 2");
}
