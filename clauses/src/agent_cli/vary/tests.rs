//! Variations that should keep a stream's meaning do, and none of them panics.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::noise::Noise;
use super::{ABRIDGE_ABOVE, Stream, decoy, digits, spread};
use crate::formats::capture::{Format, NOTICE};

fn json_value() -> impl Strategy<Value = Value> {
    let text = r#"[a-z "\\{}\[\],:\n\u{2028}é日]{0,8}"#;
    let leaf = prop_oneof![Just(Value::Null), any::<i32>().prop_map(Value::from), text.prop_map(Value::from)];
    leaf.prop_recursive(3, 12, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(text, inner, 0..4).prop_map(|fields| json!(fields)),
        ]
    })
}

/// Events, and their text with or without space between tokens and a last line end.
fn events() -> impl Strategy<Value = (Vec<Value>, String)> {
    let event = (json_value(), json_value()).prop_map(|(a, b)| json!({"a": a, "type": "known", "z": b}));
    (prop::collection::vec(event, 1..5), any::<[bool; 2]>()).prop_map(|(events, [is_spaced, has_end])| {
        let spelt = |event: &Value| if is_spaced { format!("{event:#}").replace('\n', " ") } else { event.to_string() };
        let text = events.iter().map(spelt).collect::<Vec<_>>().join("\n") + if has_end { "\n" } else { "" };
        (events, text)
    })
}

/// What a tolerant reader makes of a stream.
fn meaning(text: &str) -> Vec<Value> {
    let known = clausal_kit::json::events(text).filter(|event| event["type"] == "known");
    known.map(|event| json!({"a": event["a"], "type": "known", "z": event["z"]})).collect()
}

fn without_strings(value: &Value) -> Value {
    match value {
        Value::String(_) => "".into(),
        Value::Array(items) => items.iter().map(without_strings).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), without_strings(value))).collect(),
        _ => value.clone(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..ProptestConfig::with_cases(128) })]

    #[test]
    fn noise_keeps_every_event((events, text) in events()) {
        let stream = Stream::new(&text, Format::JsonLines);
        let varied: Vec<_> = Noise::ALL.into_iter().filter_map(|(noise, ..)| Noise::applied(&[noise], &stream)).collect();
        prop_assert!(varied.len() >= Noise::ALL.len() - 2);
        for text in varied.into_iter().chain(Noise::applied(&Noise::ALL.map(|(noise, ..)| noise), &stream)) {
            prop_assert_eq!(&meaning(&text), &events);
        }
    }

    #[test]
    fn a_planted_text_replaces_the_notice_and_nothing_else(
        (events, text) in events(),
        cuts in prop::collection::btree_set(1..NOTICE.len(), 0..4),
        planted in r#"[a-z "\\\n\u{2028}é日]{0,12}"#,
    ) {
        let cuts: Vec<_> = [0].into_iter().chain(cuts).chain([NOTICE.len()]).collect();
        let deltas: String = cuts.windows(2).map(|cut| format!("{}\n", json!({"delta": NOTICE[cut[0]..cut[1]]}))).collect();
        let stream = Stream::new(&(deltas + &text), Format::JsonLines);
        let varied = stream.planted(&stream.places_containing(NOTICE), &planted);
        let joined: String = clausal_kit::json::events(&varied).filter_map(|event| clausal_kit::json::text(&event["delta"])).collect();
        prop_assert_eq!(joined, planted);
        prop_assert!(varied.ends_with(&text));
        prop_assert_eq!(meaning(&varied), events);
    }

    #[test]
    fn scrambled_prose_keeps_the_structure((events, text) in events()) {
        let scrambled = meaning(&Stream::new(&text, Format::JsonLines).without_prose());
        prop_assert_eq!(without_strings(&json!(scrambled)), without_strings(&json!(events)));
    }

    #[test]
    fn a_decoy_differs_only_in_its_end(id in "[a-zA-Z0-9_-]{0,30}[a-zA-Z0-9]{8}") {
        let (other, kept) = (decoy(&id), id.len() - 8);
        let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_hexdigit(), byte.is_ascii_uppercase());
        prop_assert_eq!((&other[..kept], other.len()), (&id[..kept], id.len()));
        prop_assert!(id.bytes().zip(other.bytes()).skip(kept).all(|(a, b)| a != b && class(a) == class(b)));
    }

    #[test]
    fn no_output_panics_a_variation(text in r#"([{}\[\]",:\\ \n\r1a日]|"a b"|\{"a":"hello"\}|Rate limit reached\. Try again in 5 hours\.){0,24}"#) {
        for format in [Format::JsonLines, Format::Text] {
            let stream = Stream::new(&text, format);
            Noise::ALL.into_iter().for_each(|(noise, ..)| drop(Noise::applied(&[noise], &stream)));
            stream.planted(&stream.places_containing(NOTICE), "日\"\n");
            stream.planted(&stream.places_equal_to("Hello"), "");
            stream.without_prose();
            stream.excerpt(text.len() / 2);
            prop_assert!(digits::runs(&text).all(|(_, run)| run.bytes().all(|byte| byte.is_ascii_digit())));
        }
    }
}

#[test]
fn an_abridged_stream_keeps_its_ends_and_its_notice() {
    let filler = format!("{}\n", json!({"log": "x".repeat(100)})).repeat(5_000);
    let tool = json!({"output": format!("{0}{NOTICE}{0}", "é".repeat(ABRIDGE_ABOVE))});
    let stream = Stream::new(&format!("{{\"first\":1}}\n{filler}{tool}\n{filler}{{\"last\":1}}\n"), Format::JsonLines);
    assert!(stream.text.len() < ABRIDGE_ABOVE && stream.lines.iter().all(|line| line.is_event));
    assert!(stream.text.starts_with("{\"first\":1}\n") && stream.text.ends_with("{\"last\":1}\n"));
    assert_eq!(stream.lines[stream.places_containing(NOTICE)[0].last_line()].number, 5_002);
}

#[test]
fn a_spread_has_both_ends() {
    let taken = |count, most| spread(count, most).collect::<Vec<_>>();
    assert_eq!(
        [taken(0, 3), taken(1, 3), taken(3, 8), taken(101, 3)],
        [vec![], vec![0], vec![0, 1, 2], vec![0, 50, 100]]
    );
}
