//! The owner's name in a home folder of any machine, as in a log or an older capture.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Edits, pattern, starts_a_path};
use crate::launch::USER;

/// These folders are nobody's.
const NOBODY: &str = "default example foo linuxbrew me myuser name node public runner shared ubuntu user username you";

static HOME: LazyLock<Regex> = LazyLock::new(|| {
    let home = concat!(
        r"(?:<slash>(?:var|usr|export|mnt<slash>[a-z]|[a-z]|System/Volumes/Data))?<slash>(?:home|Users)<slash>(<name>)|",
        r"[A-Za-z](?::|%3[aA])<slash>[Uu]sers<slash>(?:(<letter>+(?:(?: |%20|\.|-)<letter>+){1,2})<slash>|(<name>))|",
        r"(?:[A-Za-z]-|-)?-(?:home|Users)-(<letter>+)-"
    );
    let home = home
        .replace("<name>", "<letter>(?:[.-]?<letter>)*")
        .replace("<slash>", r"(?:\\*/|\\+|%(?:25)?(?:2[fF]|5[cC]))");
    // The regex crate is built without its Unicode tables, and names have letters of all scripts.
    pattern(&home.replace("<letter>", r"(?:[[:word:]\u{c0}-\u{1fff}\u{3040}-\u{d7ff}]|%[89A-F][0-9A-F])"))
});

pub fn owners(text: &str) -> Vec<Range<usize>> {
    let homes = (text.contains("home") || text.contains("sers")).then(|| HOME.captures_iter(text));
    let owners = homes.into_iter().flatten().filter_map(|groups| {
        let (home, owner) = (groups.get_match(), groups.iter().skip(1).flatten().next()?);
        let before = &text[..home.start()];
        // A flag such as `--home-dir-name` is no folder of sessions.
        let is_a_flag = home.as_str().starts_with("--") && !before.ends_with(['/', '\\']);
        let is_a_route = ["GET ", "POST ", "PUT ", "DELETE "].iter().any(|verb| before.ends_with(verb));
        let is_nobody = NOBODY.split(' ').any(|name| name.eq_ignore_ascii_case(owner.as_str()));
        (starts_a_path(before) && !is_a_flag && !is_a_route && !is_nobody).then(|| owner.range())
    });
    owners.collect()
}

pub fn find(text: &str) -> Edits<'static> {
    owners(text).into_iter().map(|place| (USER, place)).collect()
}
