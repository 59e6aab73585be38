//! What a name says of the value under it.

/// From the names that say least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Says {
    /// `key` alone, or a secret word that is not the last: most of these hold something else.
    Little,
    /// `token`, `auth`, `stripe_key`: a secret, or a word of some language.
    Maybe,
    /// `api_key`, `client_secret`.
    Secret,
    /// Even a number or a few words are one.
    Password,
    Cookie,
}

const PASSWORDS: [&str; 7] = ["psk", "requirepass", "password", "passwd", "passphrase", "passcode", "pwd"];
const OTHER_SECRETS: &str = "key token secret auth authorization authentication credential credentials pass pat cookie keys tokens secrets passwords";
/// Before `key` or `token`, these make it a credential.
const GRANTING: &str = "access account admin api app application auth bearer bot client consumer deploy encryption \
    license master oauth personal private refresh secret security service shared signing subscription x";
/// Before a secret word, these make it something else.
const HARMLESS: &str = "allow ask cache cancel cancellation continuation enable foreign has hide hot idempotency is \
    max min model needs next no num object page partition per primary progress pub public publishable require \
    requires routing row show sort thread total use uses with";
/// As the last word, these say that the value only tells of a secret.
const DESCRIBING: &str = "algorithm arn at budget command count dir endpoint env error expires expiry field file \
    fingerprint format header helper id ids index kind label len length limit message method mode name names path \
    pattern prefix prompt provider re regex scheme size sock source state status time ttl type uri url usage user \
    username var version";

pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// In lowercase, split at signs, digits and capitals.
pub fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.as_bytes().split(|byte| !byte.is_ascii_alphabetic()).filter(|run| !run.is_empty()) {
        let mut start = 0;
        for at in 1..=run.len() {
            let is_lower = |at: usize| run.get(at).is_some_and(u8::is_ascii_lowercase);
            if at == run.len() || !is_lower(at) && (is_lower(at - 1) || is_lower(at + 1)) {
                words.push(String::from_utf8_lossy(&run[start..at]).to_ascii_lowercase());
                start = at;
            }
        }
    }
    words
}

pub fn is_secret_word(word: &str) -> bool {
    PASSWORDS.contains(&word) || is_among(OTHER_SECRETS, word) || word == "apikey"
}

pub fn says(name: &str) -> Option<Says> {
    let words: Vec<_> = words(name).into_iter().flat_map(unglued).collect();
    let at = words.iter().rposition(|word| is_secret_word(word))?;
    let (before, word, last) = (at.checked_sub(1).map_or("", |at| &words[at]), &*words[at], words.last()?);
    if is_among(HARMLESS, before) || is_among(DESCRIBING, last) && (word, &**last) != ("secret", "id") {
        return None;
    }
    let says = match word {
        "cookie" => Says::Cookie,
        // The working folder, and a test's result.
        "pwd" | "pass" if before.is_empty() || before == "old" => Says::Maybe,
        "pass" if is_among("first second last single multi render", before) => return None,
        "pass" => Says::Password,
        _ if PASSWORDS.contains(&word) => Says::Password,
        "secret" => Says::Secret,
        "keys" if is_among(GRANTING, before) => Says::Secret,
        "tokens" if is_among(GRANTING, before) => Says::Maybe,
        "pat" | "keys" | "tokens" => Says::Little,
        "key" | "token" if is_among(GRANTING, before) => Says::Secret,
        "key" if before.is_empty() => Says::Little,
        _ => Says::Maybe,
    };
    Some(match says {
        _ if at + 1 == words.len() => says,
        Says::Secret | Says::Password => Says::Maybe,
        _ => Says::Little,
    })
}

/// `PGPASSWORD` and `apikey` are two words each, and `monkey` is one.
fn unglued(word: String) -> Vec<String> {
    for ending in ["password", "passwd", "secret", "token", "key", "pass", "pwd", "auth"] {
        let Some(start) = word.strip_suffix(ending).filter(|start| !start.is_empty()) else { continue };
        if ending.len() > 4 || is_among(GRANTING, start) || is_among("db basic proxy ssh user root secretaccess", start)
        {
            return vec![start.into(), ending.into()];
        }
    }
    vec![word]
}
