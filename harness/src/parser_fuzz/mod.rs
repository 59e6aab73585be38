//! No input panics a parser: each gets a good file of its kind, damaged at random. `messages.jsonl` is invented.

mod targets;

use std::path::Path;

use clausal_clauses::codebolt::agent;
use clausal_clauses::core::{BadFile, secrets, text};
use clausal_clauses::formats::capture;
use clausal_clauses::formats::conversation::Conversation;
use clausal_clauses::service::Category;
use clausal_kit::reset;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::build::lock::Lock;
use crate::checks::coverage::lcov::Lines;
use crate::checks::index;
use crate::registry::config::Config;
use crate::registry::provider;

const SPLINTERS: &[&str] = &[
    "",
    "\n",
    "\r",
    " ",
    "\"",
    "'",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "=",
    "#",
    ".",
    "-",
    "&a ",
    "*a",
    "0",
    "9",
    "é",
    "日",
    "😀",
    "\0",
    "\u{feff}",
    "\u{2028}",
    "\\ud800",
    "null",
    "true",
    "1e999",
    "18446744073709551615",
    "-9223372036854775808",
];

fn sample(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
}

/// Runs `parse` on copies of `sample` in which a few short stretches are replaced.
fn damage(sample: &str, cases: u32, parse: impl Fn(&str)) {
    let config = ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let edits = prop::collection::vec((any::<Index>(), prop_oneof![Just(0), 0..12_usize], select(SPLINTERS)), 0..4);
    let damaged = edits.prop_map(|edits| {
        edits.into_iter().fold(sample.to_owned(), |mut text, (place, length, splinter)| {
            let start = text.floor_char_boundary(place.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + length), splinter);
            text
        })
    });
    let parsed = TestRunner::new(config).run(&damaged, |text| {
        parse(&text);
        Ok(())
    });
    parsed.unwrap();
}

/// The sample parses, and a refusal of a damaged copy names no line beyond its end.
fn holds<T>(sample: &str, parse: impl Fn(&str) -> Result<T, BadFile>) {
    assert_eq!(parse(sample).err(), None);
    damage(sample, 256, |text| {
        if let Err(problem) = parse(text) {
            assert!(!problem.message.is_empty() && problem.line <= Some(text.split('\n').count()), "{problem}");
        }
    });
}

#[test]
fn settings() {
    let config =
        "coverage = 80\n[limits]\nmemory_mib = 9\n[allowlist]\nagent = [\"a\"]\n[javascript]\nbuild = [\"b\"]\n";
    holds(config, |text| Config::parse(text, "file").map_err(|error| BadFile::new("file", None, error)));
    holds("format = 1\nsource = \"ab\"\n\n[built]\n\"a key\" = \"cd\"\n", |text| Lock::parse(text.into()));
    holds(&sample("categories/memory/category.toml"), |text| Category::parse(text, "file"));
    let dir = tempfile::tempdir().unwrap();
    holds(r#"{"description": "d", "homepage": null, "waivers": {"a/b": "why"}, "command": ["c"]}"#, |text| {
        std::fs::write(dir.path().join(provider::META_FILE), text).unwrap();
        provider::Meta::read(dir.path())
    });
}

#[cfg(feature = "record")]
#[test]
fn record_toml() {
    holds(&sample("providers-under-test/codex/record.toml"), |text| {
        crate::registry::record_config::RecordConfig::parse(text, "file")
    });
}

#[test]
fn an_index() {
    let index = r#"{"version": 1, "providers": [{"name": "a", "description": "d", "author": "b", "cli": "c",
        "homepage": null, "apiVersion": 1, "platforms": ["linux"], "file": {"url": "a.mjs", "sha256": "ab"}}]}"#;
    holds(index, |text| index::parse(text, "file"));
}

#[test]
fn a_conversation_and_an_agents_manifest() {
    let rows =
        "{\"t_ms\": 0, \"event\": \"spawn\"}\n{\"t_ms\": 1, \"dir\": \"to_subject\", \"frame\": {\"type\": \"a\"}}\n";
    holds(rows, |text| Conversation::parse(text, "file"));
    damage(&sample("providers-under-test/sdk-agent/codeboltagent.yaml"), 256, |text| {
        agent::manifest::entry_point(text);
    });
}

#[test]
fn a_coverage_report() {
    damage("SF:src/lib.rs\nDA:1,5\nDA:2,0\nend_of_record\n", 256, |text| {
        let lines = Lines::parse(text, |path| Some(path.into()));
        assert!(lines.0.values().map(|lines| lines.len()).sum::<usize>() <= text.lines().count());
    });
}

#[test]
fn times_in_words() {
    for words in ["Dec 28th, 2026 9:00 PM", "3pm (Asia/Tokyo)", "1h 2.5m 30s", "Fri, 25 Dec 2026 20:23:30 +0100"] {
        damage(words, 256, |text| {
            let now = jiff::Timestamp::UNIX_EPOCH;
            _ = (
                reset::wall_clock(now, "Europe/Paris", text),
                reset::retry_after(now, text),
                capture::parse_instant(text),
            );
            assert!(reset::after(now, text).is_none_or(|end| end >= now), "{text}");
        });
    }
}

#[test]
fn decoding_and_clipping() {
    damage(&format!("a key é sk-ant-api03-{} and\nmore", "aB3".repeat(30)), 256, |text| {
        let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(text::decode(&utf16, "file"), text::decode(format!("\u{feff}{text}").as_bytes(), "file"));
        assert_eq!(secrets::find(&secrets::redact(text)).len(), 0, "{text}");
        assert!(text::clip(text, 9).chars().count() < 30);
    });
}

#[test]
fn captures() {
    let files =
        targets::CAPTURE_FILES.map(|suffix| sample(&format!("providers-under-test/codex-ts/captures/resume.{suffix}")));
    damage(&files.join(&char::from(targets::FILE_SEPARATOR).to_string()), 256, |text| {
        targets::captures(text.as_bytes())
    });
}

#[test]
fn the_protocol() {
    damage(include_str!("messages.jsonl"), 24, |text| targets::protocol(text.as_bytes()));
}
