//! What Node has and the embedded engine lacks, each with the way round.

const ZONES: &str = "Use `Date`, whose local time is that of `host.timeZone`, and format dates and numbers by hand.";

/// Names, and what to do without them.
const GLOBALS: &[(&str, &str)] = &[
    ("Intl Temporal", ZONES),
    (
        "URL URLSearchParams",
        "Build or split the text by hand; `encodeURIComponent` and `decodeURIComponent` are there.",
    ),
    (
        "TextDecoder TextEncoder Buffer Blob File",
        "The runner takes and gives strings; `atob` and `btoa` are there for base64.",
    ),
    (
        "setTimeout setInterval setImmediate clearTimeout clearInterval clearImmediate AbortController AbortSignal",
        "Await the runner, which applies the timeout, and leave waits and retries to the host.",
    ),
    (
        "ReadableStream WritableStream TransformStream TextDecoderStream TextEncoderStream CompressionStream \
         DecompressionStream",
        "Pass `onLine` to the runner to read lines as they come.",
    ),
    (
        "EventTarget Event CustomEvent MessageChannel BroadcastChannel",
        "Call `opts.onEvent`, or keep a list of callbacks.",
    ),
    (
        "WebSocket XMLHttpRequest EventSource Headers Request Response FormData",
        "Only the CLI reaches the network: start it with `host.runner`.",
    ),
    ("WebAssembly", "Write it in JavaScript, which a reviewer can read."),
    ("crypto", "Take a UUID from `host.newId()`, or numbers from `Math.random()`."),
    ("global", "Write `globalThis`."),
    ("navigator", "Read `host.platform`."),
    ("structuredClone", "Copy with `{ ...value }` or `JSON.parse(JSON.stringify(value))`."),
];

/// `RegExp.$1` and its like, which would silently be undefined.
const LAST_MATCH: (&str, &str) = (
    "$1 $2 $3 $4 $5 $6 $7 $8 $9 $& $_ input lastMatch lastParen leftContext rightContext",
    "Read the groups from what `exec` or `match` returns.",
);

/// QuickJS has these methods, but silently ignores a locale or a zone that they are given.
const LOCALE_METHODS: &str = "toLocaleString toLocaleDateString toLocaleTimeString";

pub fn names() -> impl Iterator<Item = &'static str> {
    GLOBALS.iter().flat_map(|(names, _)| names.split(' '))
}

/// What to do without this global, method or property of `RegExp`, if the engine lacks it.
pub fn way_round(name: &str) -> Option<&'static str> {
    let (name, table) = match (name.strip_prefix("RegExp."), name.strip_suffix("(locale)")) {
        (Some(property), _) => (property, &[LAST_MATCH][..]),
        (_, Some(method)) => (method, &[(LOCALE_METHODS, ZONES)][..]),
        _ => (name, GLOBALS),
    };
    table.iter().find(|(names, _)| names.split(' ').any(|lacking| lacking == name)).map(|(_, way_round)| *way_round)
}

pub fn problem(name: &str) -> String {
    format!("uses `{name}`, which clausal's JavaScript engine lacks")
}
