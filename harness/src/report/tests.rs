//! Every format, on one invented run whose texts are all hostile.

use clausal_clauses::core::{Code, Evidence, Verdict};

use super::{github, html, junit, markdown};
use crate::run::{NewWaiver, Outcome, ProviderOutcome, Report};
use crate::sys::Error;

const HOSTILE: &str = "<script>a</script></pre>]]> |[b](c) 5%\n::error::d\r ##[error]e \u{1b}[2J\u{ffff}\n```";
const CODE: Code = Code::new("identity/name", "Mend it.");

fn provider(name: &str, checks: Vec<Outcome>) -> ProviderOutcome {
    ProviderOutcome {
        is_adapter: false,
        name: name.into(),
        contract: "agent-cli".into(),
        path: "all/a,b".into(),
        checks,
    }
}

fn outcome(id: &'static str, verdict: Verdict) -> Outcome {
    Outcome::of(id, Ok(verdict), false)
}

fn hostile_report() -> Report {
    let text = format!("{HOSTILE} sk-{}", "a1B2".repeat(8));
    let finding = CODE.finding(&text).at("x.jsonl", 3).excerpt(&text).compared(&text, "other").under(&text).help(&text);
    let waived = clausal_clauses::core::Finding { waived: Some(text.clone()), ..finding.clone() };
    let evidence = vec![Evidence { capability: text.clone(), place: text.clone(), origin: Some("log".into()) }];
    let checks = vec![
        outcome("gate", Verdict { evidence, ..Verdict::default() }.note(&text)),
        outcome("sandbox", Verdict::skip(&text)),
        outcome("identity", Verdict::of([finding])),
        outcome("pin-verbatim", Verdict::of([waived])),
        Outcome::of("tests", Err(Error::Unable(text.clone())), false),
        outcome("coverage", Verdict { percent: Some(79.99), ..Verdict::default() }),
    ];
    Report {
        matrix: Vec::new(),
        providers: vec![provider("acme", checks), provider(&text, vec![outcome("gate", Verdict::default())])],
        new_waivers: vec![NewWaiver { provider: "acme".into(), code: text.clone(), reason: text.clone() }],
        notes: vec![text],
    }
}

fn commands(log: &str) -> Vec<&str> {
    log.lines().filter(|line| line.trim_start().starts_with("::")).collect()
}

#[test]
fn no_format_lets_a_command_an_escape_or_a_secret_through() {
    for render in [junit::render, markdown::render, html::render] {
        let text = render(&hostile_report());
        assert_eq!(commands(&text), [""; 0]);
        for hostile in ["<script", "##[", "\u{1b}", "\r", "a1B2"] {
            assert!(!text.contains(hostile), "{hostile:?} in:\n{text}");
        }
        assert!(text.contains("&lt;script&gt;a"), "{text}");
    }
}

#[test]
fn junit_keeps_failures_errors_and_skips_apart() {
    let report = junit::render(&hostile_report());
    let counts = r#"<testsuite name="acme" tests="6" skipped="1" errors="1" failures="1""#;
    assert!(report.contains(counts) && report.contains(r#"name="acme::identity" classname="acme""#), "{report}");
    assert!(report.contains(r#"type="identity/name""#) && report.contains("all/a,b/x.jsonl:3"), "{report}");
    assert!(!report.contains('\u{ffff}'));
}

#[test]
fn annotations_are_escaped_and_new_waivers_come_first() {
    let log = github::render(&hostile_report());
    let [waiver, finding, error] = commands(&log)[..] else { panic!("{log}") };
    assert!(waiver.starts_with("::warning title=New waiver in acme::"), "{waiver}");
    let start = "::error file=all/a%2Cb/x.jsonl,line=3,title=acme%3A%3Aidentity::identity/name: <script>";
    assert!(finding.starts_with(start) && finding.contains(" 5%25%0A"), "{finding}");
    assert!(error.starts_with("::error title=acme%3A%3Atests::"), "{error}");
    assert!(!log.contains("##[") && !log.contains("a1B2") && !log.contains('\r'), "{log}");
}

#[test]
fn annotations_stay_within_githubs_ten_and_each_check_gets_one() {
    let many = |count| outcome("identity", Verdict::of(vec![CODE.finding("x"); count]));
    let log = |count| {
        let providers = vec![provider("a", vec![many(count)]), provider("b", vec![many(1)])];
        github::render(&Report { providers, ..Report::default() })
    };
    assert!(commands(&log(9)).len() == 10 && !log(9).contains("more"));
    let log = log(20);
    let shown = commands(&log);
    assert!(shown.len() == 10 && shown[1].contains("title=b%3A") && shown[9].contains("::12 more"), "{log}");
}

#[test]
fn markdown_keeps_its_tables_and_blocks_whole() {
    let page = markdown::render(&hostile_report());
    assert!(page.starts_with("## clausal: not all could be checked\n\n### New waivers"), "{page}");
    assert!(
        page.contains("| acme | agent-cli | **error** | 2 passed, 1 failed") && page.contains("| 79.9% |"),
        "{page}"
    );
    assert_eq!((page.matches("<pre").count(), page.matches("</pre>").count()), (2, 2));
    assert_eq!(markdown::inline("a|[b](https://c) *d*\n"), r"a\|\[b\](https\://c) \*d\*\\n");
}

#[test]
fn a_long_summary_is_cut_between_blocks_and_says_so() {
    let failing = outcome("identity", Verdict::of([CODE.finding("<".repeat(3000))]));
    let page = markdown::render(&Report { providers: vec![provider("a", vec![failing]); 200], ..Report::default() });
    assert!(page.len() < 1 << 19 && page.contains("leaves out"), "{}", page.len());
    assert_eq!(page.matches("<pre").count(), page.matches("</pre>").count());
}

#[test]
fn the_page_shows_checks_capabilities_and_coverage() {
    let page = html::render(&hostile_report());
    for part in [r##"href="#p0-identity" title="identity: fail""##, r#"id="capabilities""#, "(log)", ">79.9%<"] {
        assert!(page.contains(part), "no {part} in:\n{page}");
    }
    assert!(html::render(&Report::default()).contains("nothing to check"));
}
