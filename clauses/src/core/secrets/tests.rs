//! Every secret here is made up, and put together at run time so that no scanner finds one in this file.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{find, first_certain, redact};

/// What a machine would make, from the letters of `alphabet`.
fn generated(alphabet: &str, length: usize, seed: usize) -> String {
    let digests = (0..).flat_map(|block| crate::core::digest::of_bytes(format!("{seed} {block}")).into_bytes());
    let numbers: Vec<usize> = digests.take(length * 2).map(usize::from).collect();
    numbers.chunks(2).map(|pair| char::from(alphabet.as_bytes()[(pair[0] * 31 + pair[1]) % alphabet.len()])).collect()
}

fn base62(length: usize) -> String {
    generated("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", length, length)
}

fn hex(length: usize) -> String {
    generated("0123456789abcdef", length, length)
}

/// As plain text, as a tool's output in an event, and as JSON within that.
fn wrappings(text: &str) -> [String; 3] {
    let event = json!({"type": "tool", "output": format!("before\n{text}\nafter")});
    [text.into(), event.to_string(), json!({"content": event.to_string()}).to_string()]
}

/// `form` holds `§` where the secret stands.
#[track_caller]
fn assert_only_this_goes(form: &str, secret: &str) {
    let expected = wrappings(&form.replace('§', "[redacted]"));
    for (text, expected) in wrappings(&form.replace('§', secret)).iter().zip(expected) {
        assert_eq!(redact(text), expected, "{secret}");
    }
}

const PASSWORD_FORMS: &str = r#"DB_PASSWORD=§
export PGPASSWORD="§"
db_pass=§
SMTP_PASSWD='§' make deploy
password: §
    - MYSQL_ROOT_PASSWORD=§
  Password: "§"
passphrase = §
spring.datasource.password=§
{"password": "§"}
{"dbPassword":"§","user":"a"}
{"name":"DB_PASSWORD","value":"§"}
["psql","--password","§"]
{'client_secret': '§'}
    12→  "clientSecret": "§",
config.yml:7:  secret: §
+api_key: §
ApiKey = §
STRIPE_KEY=§
MY_TOKEN=§
NPM_AUTH=§
os.environ["API_KEY"] = "§"
password: str = "§"
'password' => '§',
<password>§</password>
Server=db;User Id=sa;Password=§;Encrypt=true
login user=a password=§ ip=b
postgres://app:§@db.example:5432/app
redis://:§@cache
cli --password § --verbose
cli --api-key=§
mysql -u root -p§ app
sshpass -p '§' ssh host
docker login -u a -p § registry
curl -s -u admin:§ https://a.example
aws configure set aws_secret_access_key §
machine a.example login b password §
db.example:5432:app:app:§
CREATE USER a IDENTIFIED BY '§';"#;

const TOKEN_FORMS: &str = r#"aws_secret_access_key = §
aws_session_token=§
{"Credentials":{"SecretAccessKey":"§","SessionToken":"§"}}
{"auths":{"registry":{"auth":"§"}}}
{"key":"§"}
    token: §
    client-key-data: §
SECRET_KEY_BASE=§
//registry.example/:_authToken=§
Authorization: Basic §
authorization: token §
curl -H "X-Api-Key: §" https://a.example
PRIVATE-TOKEN: §
Incorrect API key: §
https://a.example/v1?key=§&alt=sse
https://a.example/?access_token=§#top
https://a.blob.example/c?sv=1&sig=§
AccountName=a;AccountKey=§;EndpointSuffix=b
https://hooks.slack.com/services/§
https://discord.com/api/webhooks/§
"api_keys": ["§"]
{"secret":{"value":"§"}}
[["x-api-key","§"]]
{"ParameterKey":"DbPassword","ParameterValue":"§"}
define('DB_PASSWORD', '§');
ENV API_KEY §
gh secret set API_KEY --body §
| password | § |
GH_PAT=§
requirepass §
app:§@tcp(db.example:3306)/app
const token = "§";"#;

#[test]
fn a_password_goes_in_any_syntax_however_short() {
    for form in PASSWORD_FORMS.lines() {
        for password in ["swordfish", "hunter2", "Tr0ub4dor&3!", "p@ss-w0rd$", &base62(24)] {
            assert_only_this_goes(form, password);
        }
    }
    assert_only_this_goes("- name: DB_PASSWORD\n  value: §", "swordfish");
    assert_only_this_goes("password: |\n  §", "swordfish");
    assert_only_this_goes("api_keys:\n  - §", &base62(20));
    assert_only_this_goes("DB_PASSWORD=§", "ab(c9Xy)zzQ1");
    assert_only_this_goes("  \"password\": §", "482913");
    for form in ["password: §", r#"{"passphrase":"§"}"#, "PASSWORD=\"§\""] {
        assert_only_this_goes(form, "correct horse battery staple");
        assert_only_this_goes(form, "482913");
    }
    assert_eq!(redact(r#"{"password":482913,"n":1}"#), r#"{"password":0,"n":1}"#);
}

#[test]
fn a_token_goes_under_any_name_that_says_so() {
    for form in TOKEN_FORMS.lines() {
        for token in [base62(22), base62(300), hex(40)] {
            assert_only_this_goes(form, &token);
        }
    }
    for form in ["Cookie: §", "< set-cookie: §", r#"{"cookie":"§"}"#, "curl -b '§' a.example"] {
        assert_only_this_goes(form, "sid=abc123; theme=dark");
    }
}

#[test]
fn a_vendors_prefix_needs_no_name() {
    let prefixes = "sk-ant-api03- sk-proj- xai- gsk_ sk_live_ sk_test_ whsec_ AIza ya29. GOCSPX- ghp_ github_pat_ xoxb- \
        xapp- glpat- npm_ hf_ pypi-Ag dop_v1_ shpat_ hvs. lin_api_ ntn_ r8_ nvapi- tvly- dckr_pat_ ATATT3 sbp_";
    let mut keys: Vec<_> = prefixes.split(' ').map(|prefix| format!("{prefix}{}", base62(36))).collect();
    keys.push(format!("AKIA{}", base62(16).to_uppercase()));
    keys.push(format!("SG.{}.{}", base62(22), base62(43)));
    keys.push(format!("123456789:AA{}", base62(33)));
    keys.push(format!("eyJ{0}.eyJ{0}.{0}", base62(20)));
    for key in keys {
        assert_only_this_goes("it said § twice", &key);
        assert!(first_certain(&key).is_some());
    }
}

#[test]
fn an_escape_or_a_colour_code_hides_no_secret() {
    let tail = "A1B2".repeat(8);
    let leads =
        ["\x1b[31m", "\x1b[1;38:5:9m", "\x1b[2K", "\x1b(B", r"\u001b[31m", r"\\u001B[m", r"\u003d", "%3D", "%253d"];
    for key in [format!("sk-proj-{tail}"), format!("AKIA{}", &tail[..16]), format!("hf_{tail}")] {
        for lead in leads {
            assert_eq!(redact(&format!("it{lead}{key}\x1b[0m")), format!("it{lead}[redacted]\x1b[0m"));
        }
    }
    for label in ["API_KEY=\x1b[1m", "\"api_key\"\x1b[0m: \x1b[32m\"", "api_key%3D", "Bearer \x1b[1m", "Bearer%20"] {
        assert_eq!(redact(&format!("{label}{tail}")), format!("{label}[redacted]"));
    }
    assert_eq!(redact(r#"{"a":"\u0070assword: hunter\u0032\n"}"#), r#"{"a":"\u0070assword: [redacted]\n"}"#);
    assert_eq!(redact(r#"{"cut":"a\nPASSWORD=hunter2\nb"#), r#"{"cut":"a\nPASSWORD=[redacted]\nb"#);
}

#[test]
fn a_private_key_loses_its_body_however_it_is_shown() {
    let body: Vec<_> = (60..65).map(|length| base62(length) + "+/").chain(["Ab3dQw==".into()]).collect();
    for kind in ["RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        let [header, footer] = ["BEGIN", "END"].map(|end| format!("-----{end} {kind}-----"));
        let blank = String::new();
        let lines: Vec<_> = [&header, &blank].into_iter().chain(&body).chain([&footer]).collect();
        let shown = |lead: &str, lines: &[&String]| -> Vec<String> {
            (1..).zip(lines).map(|(number, line)| lead.replace('N', &format!("{number}")) + line).collect()
        };
        let mut texts = vec![json!({"lines": shown("+", &lines)}).to_string(), shown("", &lines).join(" ")];
        for lead in ["", "     N\t", "N→", "keys/a.pem:N:", "keys/a.pem-N-", "+", "-", "# "] {
            for part in [&lines[..], &lines[..lines.len() - 1], &lines[1..]] {
                texts.push(shown(lead, part).join("\n"));
            }
        }
        for text in texts.iter().flat_map(|text| wrappings(text)) {
            let redacted = redact(&text);
            assert!(body.iter().all(|line| !redacted.contains(&line[..8])), "{redacted}");
            assert_eq!(
                crate::core::json_spans::is_valid(&redacted),
                crate::core::json_spans::is_valid(&text),
                "{redacted}"
            );
        }
    }
}

const NO_SECRETS: &str = r##"task-0123456789abcdefghijklm [msk-0123456789abcdefghijklm] sk-some-package-of-this-name-v2
commit 3f2a9c1d4e5b6a7980c1d2e3f4a5b6c7d8e9f0a1
{"session_id":"0199a213-81c0-7800-8aa1-bbab2a035a53","cache_key":"3f2a9c1d4e5b6a7980c1d2e3f4a5b6c7"}
max_tokens: 128000
MAX_OUTPUT_TOKENS=128000 TOKEN_LIMIT=4096
{"input_tokens":12345678,"apiKeySource":"ANTHROPIC_API_KEY","authMethod":"oauth_token","auth":"chatgpt"}
{"type":"token","token":"hello!","key":"value1"}
OPENAI_API_KEY=
API_KEY=$API_KEY TOKEN=${TOKEN} PASSWORD=$(cat file) SECRET=<your secret>
{"jsonwebtoken": "^9.0.2", "hash-password": "1.2.1", "Token": "#f8f8f2"}
PWD=/work/project
def login(user, password=None, token=token, api_key: str = ""):
    password = getpass("Password: ") or input("Password: ")
    self.password = password
    password = candidate
    password: Optional[str]
    password: SecretStr
        password: The password to use.
    if password == "":
  password: string;
  apiKey: process.env.API_KEY,
  headers: { Authorization: `Bearer ${token}` },
connect(host, password=pw)
PASS: test_login_2
use keys::{PrivateKey, X25519PrivateKey, PrivatePkcs8KeyDer};
{"required":["password","email2"],"password":["too short"]}
fix the token 3f2a9c1d4e5b6a7980c1d2e3f4a5b6c7d8e9f0a1
def load(self, password=None, secret: bytes):
username, password = split
fn sign(secret_key: &PrivateKey, key: Arc<Ed25519KeyPair>) { let secret = Block::new(SEED); }
Give it with the --password option.
EXAMPLE_API_KEY=ex_... OTHER_API_KEY=ex-your-key-here
PASSWORD_FIELD = "pw"
API_KEY = "x-api-key"
{"password": "Enter your password"}
Invalid API key: please run /login
error: unexpected token: semicolon
usage: cli --password PASSWORD [--token <token>] --api-key is required
postgres://user:password@localhost/db http://localhost:8080/a@b
author: someone1, monkey=banana1
if line == "-----BEGIN RSA PRIVATE KEY-----" or line == "-----END RSA PRIVATE KEY-----":
@pytest.fixture"##;

#[test]
fn what_only_mentions_a_secret_stays() {
    for text in NO_SECRETS.lines().chain([NO_SECRETS]).flat_map(wrappings) {
        assert_eq!(redact(&text), text);
    }
}

#[test]
fn a_made_up_password_is_not_certain() {
    assert_eq!(first_certain("const config = { password: 'hunter2', apiKey: 'made-up-key-for-test-1234' };"), None);
    assert_eq!(first_certain(&format!("\nconst apiKey = '{}';", base62(32))), Some(("a key or password", 2)));
}

const PARTS: &str = r#"(password|API_KEY|token|--secret|Cookie|Bearer |://a:|mysql -p|hunter2|a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8s9T0|sk-|-----BEGIN PRIVATE KEY-----|-----END PRIVATE KEY-----|true|[=:"'\\\n\t\x1b @,;{}\[\]<>né😀]){0,14}"#;

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

    #[test]
    fn json_stays_json_with_the_same_shape(a in PARTS, b in PARTS) {
        let inner = json!([a, true, 1e10, b]).to_string();
        let redacted = redact(&json!({"a": a, "inner": inner, "password": b}).to_string()).into_owned();
        let outer: Value = serde_json::from_str(&redacted).unwrap();
        let inner: Vec<Value> = serde_json::from_str(outer["inner"].as_str().unwrap()).unwrap();
        prop_assert_eq!((outer.as_object().unwrap().len(), inner.len()), (3, 4));
    }

    #[test]
    fn a_second_pass_changes_nothing(text in PARTS) {
        for text in wrappings(&text) {
            prop_assert_eq!(find(&redact(&text)), [], "{}", text);
        }
    }

    #[test]
    fn text_with_no_secret_is_unchanged(
        lines in prop::collection::vec(prop::sample::select(NO_SECRETS.lines().collect::<Vec<_>>()), 0..6)
    ) {
        for text in wrappings(&lines.join("\n")) {
            prop_assert_eq!(&redact(&text), &text);
        }
    }
}
