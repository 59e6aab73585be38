use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

fn redactor() -> Redactor {
    let names = ["login7", "text", "limit"].map(|name| Name::User(name.into()));
    let names = names.into_iter().chain([Name::Host("box-12".into())]).collect();
    let mut redactor = Redactor { secrets: vec!["plainpassphrase".into()], names, ..Redactor::default() };
    redactor.hide(Path::new("/srv/login7"), HOME);
    redactor.hide(Path::new("/srv/login7/tools/node_modules/"), "/usr/lib/node_modules");
    redactor
}

#[test]
fn replaces_what_names_a_person_or_a_machine() {
    let cases = [
        ("in /srv/login7/a, /srv/login7.", "in /home/user/a, /home/user."),
        ("file:///srv/login7/tools/node_modules/x.js", "file:///usr/lib/node_modules/x.js"),
        ("projects/-srv-login7-app", "projects/-home-user-app"),
        (r"\nlogin7 on box-12", r"\nuser on host"),
        (r"to\nfirst.last+x@mail.example.org.", r"to\nuser@example.com."),
        ("\x1b[1mlogin8@corp.example\x1b[0m", "\x1b[1muser@example.com\x1b[0m"),
        (r"\u001b[1mlogin7 \u001b[2m/srv/login7 on%3Dbox-12", r"\u001b[1muser \u001b[2m/home/user on%3Dhost"),
        ("key plainpassphrase", "key [redacted]"),
        ("/Users/login8/x -Users-login8-x", "/Users/user/x -Users-user-x"),
        (r#"{"a":"C:\\Users\\Login Nine\\x"}"#, r#"{"a":"C:\\Users\\user\\x"}"#),
        ("/var/folders/ab/c1_d2/T/x", "/tmp/x"),
        ("/mnt/c/Users/login8/x cc -I/home/login9/include", "/mnt/c/Users/user/x cc -I/home/user/include"),
        ("?to=login8%40corp.example&cwd=%2Fhome%2Flogin8%2Fx", "?to=user%40example.com&cwd=%2Fhome%2Fuser%2Fx"),
        ("file:///c%3A/Users/login8/x C%3A%5CUsers%5Clogin8", "file:///c%3A/Users/user/x C%3A%5CUsers%5Cuser"),
        (r#"{"a":"login8\u0040corp.example \/home\/login8"}"#, r#"{"a":"user\u0040example.com \/home\/user"}"#),
        ("login8&#64;corp.example", "user&#64;example.com"),
        ("limit\nUSER=limit limit@box-12:~ uid=7(limit)", "user\nUSER=user user@host:~ uid=7(user)"),
        ("/home/sonnet\n-rw-r--r-- 1 sonnet sonnet 7", "/home/user\n-rw-r--r-- 1 user user 7"),
        (r#"{"userName":"limit","type":"limit"}"#, r#"{"userName":"user","type":"limit"}"#),
    ];
    for (text, redacted) in cases {
        assert_eq!(redactor().text(text), redacted);
        assert_eq!(redactor().text(redacted), redacted);
    }
}

#[test]
fn a_name_goes_only_where_it_names_the_person() {
    let event = |home: &str| json!({"cwd": format!("/home/{home}/a"), "model": "opus-5-6", "alias": "opus", "text": "opus hit a usage limit"});
    for name in ["opus", "usage"] {
        assert_eq!(redactor().text(&event(name).to_string()), event("user").to_string());
    }
}

#[test]
fn leaves_what_only_looks_alike() {
    let texts = [
        r#"{"type":"text","login7":1}"#,
        r#"{"output":"import pytest\n@pytest.fixture\n+@app.get\n\t@mock.patch"}"#,
        r"source = 'x\n@pytest.fixture'",
        "/srv/login70 login7_count data/srv/login7x",
        "@scope/cli@1.2.3 x@builtin icon@2x.png git@github.com:a/b a@self.weight http://name:password@db.example",
        "pages/home/usage/index.ts ./home/about https://example.com/home/news --home-dir-name GET /home/dashboard",
    ];
    for text in texts {
        assert_eq!(redactor().text(text), text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]
    #[test]
    fn json_stays_json_and_a_second_pass_changes_nothing(
        text in r#"(/srv/login7|C:\\Users\\a b|/home/|a@b\.org|@b\.org|login7|[\\"\n\t\x01 n/é]){0,10}"#
    ) {
        let redacted = redactor().text(&json!({"text": text, "inner": json!([text]).to_string()}).to_string());
        let outer: Value = serde_json::from_str(&redacted).unwrap();
        prop_assert!(serde_json::from_str::<Value>(outer["inner"].as_str().unwrap()).is_ok(), "{redacted}");
        prop_assert_eq!(redactor().text(&redacted), redacted);
    }
}
