//! Secrets that their own form gives away, or the words around them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{COLOUR, Secret, escape_pattern, values};

/// What each is called, and its pattern. The one group is the secret, and `<start>` is the start of a word.
const BY_FORM: &[(&str, &str)] = &[
    (
        "an API key",
        r"<start>((?:c?sk-|xai-|gsk_|pplx-|[sr]k_(?:live|test)_|nvapi-|tvly-|pcsk_|lsv2_|sb_secret_|lin_api_|PMAK-|NRAK-|tskey-|sq0(?:atp|csp)-|AGE-SECRET-KEY-1)[\w-]{20,})",
    ),
    ("an API key", r"<start>(SG\.[\w-]{16,}\.[\w-]{16,}|(?:SK|key-|dapi)[0-9a-f]{32}\b|[0-9a-f]{32}-us[0-9]+\b)"),
    ("a Google key", r"<start>((?:AIza|1//0)[\w-]{30,}|(?:ya29\.|GOCSPX-)[\w.-]{20,})"),
    ("a GitHub token", r"(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})"),
    ("an AWS key", r"<start>((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|ABSK[A-Za-z0-9+/=]{40,})"),
    ("an Azure secret", r"<start>([\w.~-]{3}[0-9]Q~[\w.~-]{31,})"),
    (
        "an access token",
        r"<start>((?:xox[a-z]|xapp)-[\w-]{10,}|(?:gl(?:pat|dt|rt|ptt|cbt|oas)-|pypi-Ag|dckr_pat_|hv[sbr]\.|figd_|ATATT3|sntry[su]_|gl(?:sa|c)_|pscale_[a-z]+_|dp\.(?:pt|st|ct|sa)\.(?:\w+\.)?|\w{14}\.atlasv1\.)[\w=-]{20,})",
    ),
    (
        "an access token",
        r"<start>((?:(?:npm|hf|r8|fw|ntn|secret|sbp|nfp|vc[pk]|phx|whsec|rubygems|do[opr]_v1|shp(?:at|ss|ca|pa))_|pul-)[A-Za-z0-9]{24,})",
    ),
    ("a bot token", r"(?:<start>|/bot)([0-9]{8,10}:AA[\w-]{30,})"),
    ("a bot token", r"<start>([MNO][A-Za-z0-9]{23,25}\.[\w-]{6}\.[\w-]{27,})"),
    ("a JSON web token", r"(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})"),
    ("a bearer token", r"(?i:bearer)(?:<colour>)?(?: |%20)(?: |<colour>)*([\w.~+/=-]{20,})"),
    (
        "a webhook's address",
        r"(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks|office\.com/webhook(?:b2)?|hooks\.zapier\.com/hooks/catch|/bot/v2/hook|/with/key)/([\w@/-]{12,})",
    ),
    ("a signed address", r"[?&;](?:sig|(?:X-Amz-|X-Goog-)?Signature)=([\w%+/=-]{20,})"),
];

/// Any value in these places is a password. `<word>` is a shell's word, and `<args>` the words before a flag.
const BY_PLACE: &[(&str, &str)] = &[
    ("a password in a URL", r#"://[^\s/:"'\\]*:([^\s/"'\\]+)@[\w\[]"#),
    ("a password in a URL", r"(?i:%3A%2F%2F[\w.-]*%3A)((?:[\w.!*~-]|%25)+)%40"),
    ("a password in a URL", r#"\b\w+:([^\s/"'\\:]+)@(?:tcp|unix)\("#),
    ("a token in a URL", r"https?://([0-9a-f]{32,})@"),
    ("a password in a command", r"\b(?:mysql|mariadb)[a-z]*<args> -p<word>"),
    (
        "a password in a command",
        r"\b(?:sshpass|(?:docker|podman|az|oc|registry) login<args>|mongo[a-z]*<args>) -p ?<word>",
    ),
    (
        "a password in a command",
        r"\b(?:redis-cli<args> -a|sqlcmd<args> -P|(?:un)?zip<args> -P|ldap[a-z]+<args> -w) <word>",
    ),
    ("a password in a command", r#"(?:\bcurl<args> -[a-zA-Z]*u ?| --(?:proxy-)?user[ =])["']?[\w.@-]*:([^\s"'\\]+)"#),
    (
        "a password in a command",
        r#"(?: -pass(?:in|out)? pass:|\bconfig(?:ure)? set \S*(?i:key|token|password) )<word>"#,
    ),
    ("a password in SQL", r"(?:(?i:identified by|(?:with|encrypted|login) password)|PASSWORD) '([^'\s]+)'"),
    ("a password", r"\b(?:machine\s+\S+\s+)login\s+\S+\s+password\s+<word>"),
    ("a password", r"(?m:^)[\w.*-]+:(?:5432|\*):[\w*-]+:[\w-]+:<word>"),
    ("a cookie", r#"\bcurl<args> -b ["']?([\w.-]+=[^"'\s\\;]+(?:; ?[^"'\s\\;]+)*)"#),
    ("a cookie", r"\t(?:TRUE|FALSE)\t[0-9]+\t\S+\t(\S+)"),
];

static FORMS: LazyLock<Regex> = LazyLock::new(|| any_of(BY_FORM));
static PLACES: LazyLock<Regex> = LazyLock::new(|| any_of(BY_PLACE));

fn any_of(shapes: &[(&str, &str)]) -> Regex {
    let patterns: Vec<_> = shapes.iter().map(|(_, pattern)| *pattern).collect();
    let pattern = (patterns.join("|").replace("<start>", &format!(r"(?:\b|{})", escape_pattern())))
        .replace("<colour>", COLOUR)
        .replace("<args>", r"(?: +(?:\\\n *)?[^\s|;&]+){0,12}?(?: +\\\n *)?")
        .replace("<word>", r#"("[^"\n]+"|'[^'\n]+'|[^\s"'`\\-][^\s"'`\\]*)"#);
    RegexBuilder::new(&pattern).unicode(false).build().expect("the patterns are constant")
}

pub fn find(text: &str) -> Vec<(Secret, Range<usize>)> {
    if text.len() < 10 {
        return Vec::new();
    }
    let by_form = matches(&FORMS, BY_FORM, text).filter(|(_, place)| !values::is_worded(&text[place.clone()]));
    let by_place = matches(&PLACES, BY_PLACE, text).filter_map(|(kind, mut place)| {
        if text[place.clone()].starts_with(['"', '\'']) {
            place = place.start + 1..place.end - 1;
        }
        let value = &text[place.clone()];
        let is_real = !values::is_placeholder(value) && !values::is_name_of_a_secret(value);
        is_real.then(|| (Secret::new(kind, values::is_beyond_typing(value)), place))
    });
    by_form.map(|(kind, place)| (Secret::new(kind, true), place)).chain(by_place).collect()
}

fn matches(
    pattern: &'static Regex,
    shapes: &'static [(&'static str, &'static str)],
    text: &str,
) -> impl Iterator<Item = (&'static str, Range<usize>)> {
    // Asked first, as room for the groups costs more than a search of a short string.
    let all = pattern.is_match(text.as_bytes()).then(|| pattern.captures_iter(text.as_bytes()));
    all.into_iter().flatten().filter_map(move |groups| {
        (1..).zip(shapes).find_map(|(group, (kind, _))| Some((*kind, groups.get(group)?.range())))
    })
}
