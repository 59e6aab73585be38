//! A value under a name that says it is secret: in JSON, env, YAML, INI, XML, a header, a URL, a command or code.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::names::{self, Says};
use super::pieces::Piece;
use super::{COLOUR, Secret, escape_pattern, values};

const LONGEST_NAME: usize = 100;
/// A longer value is read once, so that `key=key=…` takes linear time.
const LONGEST_REREAD: usize = 200;
/// A password holds none of these words, and a description of one does.
const PROSE: &str =
    "a an and are as be by can for from if in is it must not of on or should that the this to use when with";

static SECRET_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern("(?i-u:key|token|secret|pass|pwd|psk|_pat|auth|credential|cookie)"));
static ENDS_IN_AN_ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{}$", escape_pattern())));
/// From the end of a name to the start of its value.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    let link = concat!(
        r#"^(?<closed>\\*["'`]\]?|%22)?<gap>*(?:(?<sign>=>|:=|:[\t ]*&?[[:word:]\[\]' .|]{1,30} = |=|:|%3[dDaA]|>"#,
        r#"|\r?\n[^\n]{0,40}?value:|value=)<gap>*)?(?:[bru]?(?<quote>\\*["'`]|%22))?"#
    );
    pattern(&link.replace("<gap>", &format!(r"(?:[ \t]|{COLOUR})")))
});
/// The same, where no sign joins them.
static NEAR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^["']?(?::[\t ]*(?<block>[|>][+-]?)?\r?\n[\t ]+(?:- )?|(?:, *| *\| *| is:? | --(?:body|value) |[\t ]+|: *\[))["']?"#,
    )
});
static SCHEME: LazyLock<Regex> =
    LazyLock::new(|| pattern("^(?i-u:bearer|basic|token|api-?key|key|bot|ntlm|negotiate) +"));
static COOKIES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^[[:word:].-]+=[^[:space:];"'\\=][^[:space:];"'\\]*(?:; ?[^[:space:];"'\\]+)*"#));
/// A call, a subscript, a path through objects, or the start of a longer expression.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"^[&*!@$-]*(?:[A-Za-z_$][[:word:]$]*(?:\.|::|->|\?\.|!?[(\[<])[[:word:]$.:;()\[\]{}<>,&*|?'"=+/%\\!-]*$"#,
        r#"|[()\[{<|>/\\~=:])|^[&*!@-]+[A-Za-z_]*[,;)]*$|\.\.\."#
    ))
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is constant")
}

/// How a value is written, which tells data from code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Written {
    /// In quotes, or where only data stands: after a flag, in a URL, or between tags.
    Literal,
    /// `NAME=value`.
    Variable,
    /// Alone on its line, as in YAML and INI, or as `name=value` in a log.
    Setting,
    /// A word there is more likely a variable of the program, or prose.
    Amid,
    /// Only near the name: in a list, a table, a sentence or a call.
    Beside,
}

pub fn find(piece: Piece<'_>) -> Vec<(Secret, Range<usize>)> {
    let text = piece.text;
    if let Some(name) =
        piece.name.filter(|name| name.len() <= LONGEST_NAME && !name.contains("::") && SECRET_WORD.is_match(name))
        && let Some(says) = names::says(name).filter(|says| !piece.is_number || *says == Says::Password)
        && let Some((secret, place)) = judge(
            name,
            says,
            text,
            0..text.len(),
            if piece.is_loosely_named { Written::Beside } else { Written::Literal },
        )
    {
        return vec![(if piece.is_number { Secret { replacement: "0", ..secret } } else { secret }, place)];
    }
    let (mut found, mut next) = (Vec::new(), 0);
    while let Some(word) = SECRET_WORD.find_at(text, next) {
        let name = name_around(text, next, word.range());
        next = name.end;
        let says = names::says(&text[name.clone()]);
        let Some((says, (value, written))) = says
            .and_then(|says| Some((says, value_near(text, name.end).or_else(|| value_of(text, name.clone(), says))?)))
        else {
            continue;
        };
        let secret = judge(&text[name], says, text, value.clone(), written);
        if secret.is_some() || value.len() > LONGEST_REREAD && !text[value.clone()].contains(' ') {
            next = value.end;
        }
        found.extend(secret);
    }
    found
}

fn name_around(text: &str, floor: usize, word: Range<usize>) -> Range<usize> {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let start = word.start - text[floor..word.start].bytes().rev().take(LONGEST_NAME).take_while(is_part).count();
    let end = word.end + text[word.end..].bytes().take_while(is_part).count();
    // The `n` of `\n` and the `31m` of a colour are no part of it.
    let is_escape =
        |at: &usize| ENDS_IN_AN_ESCAPE.is_match(&text[text.floor_char_boundary(at.saturating_sub(24))..*at]);
    let may_follow_one = text[..start].ends_with(['\\', '%', '[', '(', ';', ':']);
    let start = (start + 1..=word.start.min(start + 6)).find(|at| may_follow_one && is_escape(at)).unwrap_or(start);
    start..end
}

/// A block of YAML, or what a machine made right after the name.
fn value_near(text: &str, name_end: usize) -> Option<(Range<usize>, Written)> {
    let near = NEAR.captures(&text[name_end..])?;
    let start = name_end + near[0].len();
    let place = start..start + bare_length(&text[start..], ",;)]");
    match near.name("block") {
        Some(_) => Some((start..start + bare_length(&text[start..], ""), Written::Setting)),
        None => {
            let value = &text[place.clone()];
            (values::is_generated(value) && !is_camel_case(value) && !CODE.is_match(value.trim_end_matches('.')))
                .then_some((place, Written::Beside))
        }
    }
}

fn value_of(text: &str, name: Range<usize>, says: Says) -> Option<(Range<usize>, Written)> {
    let link = LINK.captures(&text[name.end..])?;
    let before = &text[text.floor_char_boundary(name.start.saturating_sub(LONGEST_REREAD))..name.start];
    let word = &text[name.clone()];
    let (start, sign) = (name.end + link[0].len(), link.name("sign").map_or("", |sign| sign.as_str()));
    let rest = &text[start..];
    let is_flag = word.starts_with("--") && link.name("closed").is_none() && (sign == "=" || link[0].starts_with(' '));
    if sign == ">" {
        let inside = before.ends_with('<').then_some(rest)?;
        let length = inside.find(['<', '\n']).filter(|end| inside[*end..].starts_with("</"))?;
        return Some((start..start + length, Written::Literal));
    }
    if sign.is_empty() && !is_flag {
        return None;
    }
    if let Some(quote) = link.name("quote").map(|quote| quote.as_str()) {
        // In `input("Password: ")` that quote closes a string.
        let opener = before.rsplit('\n').next().unwrap_or_default().bytes();
        let is_closing = link.name("closed").is_none()
            && opener.filter(|byte| quote.as_bytes() == [*byte]).count() % 2 == 1
            && !rest.starts_with(char::is_alphanumeric);
        let is_end = |at: &usize| rest[*at..].starts_with('\n') || !rest[..*at].ends_with('\\');
        let ends = rest.match_indices(['\n', quote.chars().next()?]).map(|(at, _)| at);
        let length = ends.filter(is_end).find(|at| rest[*at..].starts_with('\n') || rest[*at..].starts_with(quote));
        let is_whole = length.is_some_and(|at| rest[at..].starts_with(quote));
        let length = if is_whole { length? } else { bare_length(rest, "") };
        return (!is_closing).then_some((start..start + length, Written::Literal));
    }
    let follows_prose = before.trim_end().rsplit(' ').next().is_some_and(|word| names::is_among(PROSE, word));
    if sign == "=>"
        || (word, sign) == ("PASS", ":")
        || sign.contains(" = ")
        || is_flag && sign.is_empty() && follows_prose
    {
        return None;
    }
    let is_tight = link[0].len() == 1 && sign == "=" || sign.starts_with('%');
    let in_a_url = is_tight && (before.ends_with(['?', '&']) || sign.starts_with('%'));
    let in_a_list = is_tight && before.ends_with(';');
    let scheme = SCHEME.find(rest).map_or(0, |scheme| scheme.end());
    let length = match COOKIES.find(rest).filter(|_| says == Says::Cookie) {
        Some(cookies) => return (sign == ":" || is_flag).then(|| (start..start + cookies.end(), Written::Literal)),
        None => {
            scheme
                + bare_length(
                    &rest[scheme..],
                    if in_a_url {
                        "&#"
                    } else if in_a_list {
                        ";"
                    } else {
                        ""
                    },
                )
        }
    };
    let is_variable = is_tight && !word.contains(char::is_lowercase);
    let line = before.rsplit(['\n', '\t', '→']).next().unwrap_or_default();
    let value = match is_variable && line.is_empty() {
        true => &rest[..length],
        false => rest[..length].trim_end_matches([',', ';', ':', ')', ']', '}', '.', '>']),
    };
    let is_closed = rest[value.len()..length].contains([',', ')', ']', '}']) || !is_tight && value.len() < length;
    let is_code =
        CODE.is_match(&rest[..length]) && (value.contains(['(', '[', '<', ':']) || !values::is_generated(value));
    let is_a_call =
        is_code && rest[..length].contains(['(', '[']) && !values::is_scrambled(value) || rest.starts_with(['(', '=']);
    if is_variable && !is_closed && !is_a_call && !rest[..length].ends_with("...") {
        return Some((start..start + value.len(), Written::Variable));
    }
    if is_code || is_flag && (rest.starts_with('-') || !value.contains(char::is_lowercase) && !values::has_digit(value))
    {
        return None;
    }
    let starts_its_line =
        !line.trim_end().ends_with(char::is_alphabetic) && !line.trim_end().ends_with(['.', '`', '(', ',']);
    let tail = rest[length..].chars().take(LONGEST_REREAD).take_while(|next| !"\r\n#".contains(*next));
    let tail: String = tail.collect();
    let is_indented_code = sign != ":" && line.ends_with("  ");
    let is_setting =
        starts_its_line && !is_indented_code && (link.name("closed").is_none() || !values::has_letter(value));
    let is_phrase = says == Says::Password
        && tail.split_whitespace().count() >= 2
        && tail.chars().chain(value.chars()).all(|letter| letter.is_ascii_lowercase() || letter == ' ');
    let (length, written) = match () {
        () if in_a_url || in_a_list => (value.len(), Written::Literal),
        () if is_closed || is_indented_code => (value.len(), Written::Amid),
        () if is_flag || is_tight || is_setting && tail.trim().is_empty() => (value.len(), Written::Setting),
        () if is_setting && is_phrase => (length + tail.trim_end().len(), Written::Setting),
        () => (value.len(), Written::Amid),
    };
    Some((start..start + length, written))
}

/// A value with no quotes ends at a space, an escape, a closing quote or one of `ends`.
fn bare_length(text: &str, ends: &str) -> usize {
    let is_end = |(at, character): &(usize, char)| match character {
        '"' | '\'' | '`' => !text[at + 1..].starts_with(char::is_alphanumeric),
        '\\' => text[at + 1..].starts_with(['n', 'r', 't', 'u', 'x', '"', '\'', '\\', '\n']),
        _ => character.is_whitespace() || character.is_control() || ends.contains(*character),
    };
    text.char_indices().find(is_end).map_or(text.len(), |(at, _)| at)
}

fn judge(name: &str, says: Says, text: &str, place: Range<usize>, written: Written) -> Option<(Secret, Range<usize>)> {
    let scheme = SCHEME.find(&text[place.clone()]).map_or(0, |scheme| scheme.end());
    let place = place.start + scheme..place.end;
    let value = &text[place.clone()];
    if values::is_placeholder(value) || value.contains('\n') {
        return None;
    }
    let (is_generated, is_mixed) = (values::is_generated(value), values::is_mixed(value));
    let says = match (says, written) {
        (Says::Maybe, Written::Variable) if names::words(name).last().is_some_and(|it| names::is_secret_word(it)) => {
            Says::Secret
        }
        (Says::Little, Written::Variable) => Says::Maybe,
        _ => says,
    };
    let is_secret = match says {
        _ if written == Written::Beside => {
            // After a word that says so little, hexadecimal is a commit or a digest.
            is_generated
                && !is_uuid(value)
                && (says > Says::Maybe || value.contains(|it: char| it.is_ascii_uppercase()))
        }
        Says::Cookie => is_generated || COOKIES.is_match(value),
        Says::Little => is_generated && !is_uuid(value) || name.len() == 3 && value.len() >= 8 && is_plain_key(value),
        _ if written == Written::Amid && is_identifier(value) && !values::is_scrambled(value) => {
            is_mixed && says > Says::Maybe && !names::words(value).iter().any(|word| names::is_secret_word(word))
        }
        Says::Maybe => is_mixed && !is_pattern(value),
        Says::Secret | Says::Password => {
            is_mixed || written != Written::Amid && is_word_a_secret(name, says, value, written)
        }
    };
    let kind = if says == Says::Cookie { "a cookie" } else { "a key or password" };
    is_secret.then(|| (Secret::new(kind, values::is_beyond_typing(value) && says > Says::Little), place))
}

fn is_word_a_secret(name: &str, says: Says, value: &str, written: Written) -> bool {
    let words = names::words(value);
    if words.is_empty() && !values::has_letter(value) {
        let shortest = if says == Says::Password { 4 } else { 6 };
        return values::has_digit(value) && value.len() >= shortest;
    }
    let repeats_name = names::words(name).last().is_some_and(|last| words.contains(last));
    let is_a_type = written == Written::Setting && value.contains(char::is_uppercase);
    let mentions = (is_a_type || value.contains(' ')) && words.iter().any(|word| names::is_secret_word(word));
    let is_prose = value.contains(' ')
        && (says != Says::Password || value.starts_with(' ') || words.iter().any(|word| names::is_among(PROSE, word)));
    let is_a_name = repeats_name || mentions || is_prose || names::is_among(PROSE, value);
    value.chars().count() >= 3 && (written == Written::Variable && !values::is_name_of_a_secret(value) || !is_a_name)
}

fn is_identifier(value: &str) -> bool {
    value.chars().all(|character| character.is_alphanumeric() || character == '_')
}

fn is_plain_key(value: &str) -> bool {
    is_identifier(value) && values::has_digit(value) && values::is_scrambled(value)
}

/// Most of it is capitalised words, as in `X25519PrivateKey`.
fn is_camel_case(value: &str) -> bool {
    let words = value.split(|it: char| !it.is_ascii_lowercase()).filter(|word| !word.is_empty());
    let lengths: Vec<_> = words.map(|word| word.len() + 1).collect();
    lengths.iter().all(|length| *length > 2) && lengths.iter().sum::<usize>() * 5 >= value.len() * 3
}

fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// A lexer's `token` is a regular expression.
fn is_pattern(value: &str) -> bool {
    value.contains(['[', '\\', '|', '<']) && !values::is_scrambled(value)
}
