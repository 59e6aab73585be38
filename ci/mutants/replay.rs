// What `ci/mutants.sh` compares the contract with: each capture is replayed as it stands, and the result is held
// to its `expect`. The script adds the line that imports `PROVIDER`.

use clausal_kit::json::json;
use clausal_kit::testing::TestHost;
use clausal_kit::{Provider, SessionIdSource, Timestamp};

#[test]
fn every_capture_gives_what_it_expects() {
    let claims = PROVIDER.manifest().capabilities;
    let files = std::fs::read_dir("captures").unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for file in files.filter(|file| !file.starts_with("auth")) {
        let Some(name) = file.strip_suffix(".meta.json") else { continue };
        let host = TestHost::replaying(name);
        let (turn, expect) = (host.execute(&PROVIDER, &host.recorded_request()), &host.meta()["expect"]);
        let mut result = json!(turn);
        // A vendor's name may stand before the model's.
        result["model"] = json!(turn.model.as_deref().and_then(|model| model.rsplit('/').next()));
        for field in ["ok", "reply", "model", "inferences", "contextTokens"] {
            let is_compared = !expect[field].is_null() && !result[field].is_null();
            assert!(!is_compared || result[field] == expect[field], "{name}: {field}");
        }
        assert_eq!(turn.rate_limit.is_some(), expect["limit"] == true, "{name}: rateLimit");
        if let Some(expected) = expect["resetsAt"].as_str() {
            let actual = turn.rate_limit.and_then(|limit| limit.resets_at).expect(name);
            assert!((actual.as_second() - expected.parse::<Timestamp>().unwrap().as_second()).abs() <= 60, "{name}");
        }
        if turn.ok {
            let has_id = turn.session_id.is_some_and(|id| !id.is_empty() && turn.stdout.contains(&id));
            assert!(has_id || claims.session_id_source == SessionIdSource::None, "{name}: sessionId");
            assert!(expect["reply"].is_null() || turn.reply.is_some(), "{name}: reply");
            let is_total = result["usage"]["cumulative"] == true && expect["sessionUsage"].is_object();
            let usage = &expect[if is_total { "sessionUsage" } else { "usage" }];
            for count in ["inputTokens", "cachedInputTokens", "outputTokens"] {
                let is_compared = claims.token_reporting && !usage[count].is_null();
                assert!(!is_compared || result["usage"][count] == usage[count], "{name}: {count}");
            }
        }
    }
}
