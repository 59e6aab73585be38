//! What is known of particular programs. Nothing else in the contract names one.

use clausal_kit::Invocation;

use super::invocation_args;

/// Programs that run whatever their arguments say.
const LAUNCHERS: &str = "ash bash busybox cmd csh dash elvish fish ksh nu powershell pwsh sh tcsh wsl xonsh zsh \
    awk bun cscript deno dotnet expect gawk java julia lua luajit mshta node nodejs osascript perl php py pypy python \
    pythonw rscript ruby tclsh ts-node tsx wscript \
    bunx cargo conda corepack docker gem go make nix nix-shell npm npx pip pipx pnpm pnpx podman poetry uv uvx yarn \
    chroot curl doas env eval exec find flatpak git nice nohup open rundll runas screen script sed setsid ssh start \
    stdbuf su sudo time timeout tmux watch wget xargs xdg-open";

/// A row holds for the CLIs that it names, or for all where it names none. Its pattern is a run of words, in which
/// `$NAME` is a variable and `%` is any text.
pub type Table = &'static [(&'static str, &'static str)];

pub const REDIRECTS: Table = &[
    ("", "$PATH"),
    ("", "$PATHEXT"),
    ("", "$LD_%"),
    ("", "$DYLD_%"),
    ("", "$NODE_OPTIONS"),
    ("", "$NODE_PATH"),
    ("", "$NODE_EXTRA_CA_CERTS"),
    ("", "$NODE_TLS_REJECT_UNAUTHORIZED"),
    ("", "$BUN_OPTIONS"),
    ("", "$PYTHONPATH"),
    ("", "$PYTHONHOME"),
    ("", "$PYTHONSTARTUP"),
    ("", "$PERL5OPT"),
    ("", "$RUBYOPT"),
    ("", "$JAVA_TOOL_OPTIONS"),
    ("", "$BASH_ENV"),
    ("", "$SHELL"),
    ("", "$COMSPEC"),
    ("", "$GIT_SSH%"),
    ("", "$SSL_CERT_%"),
    ("", "$%_CA_BUNDLE"),
    ("", "$HTTP_PROXY"),
    ("", "$HTTPS_PROXY"),
    ("", "$ALL_PROXY"),
    ("", "$%_URL"),
    ("", "$%BASEURL"),
    ("", "$%_API_BASE"),
    ("", "$%_ENDPOINT"),
    ("", "$%_HOST"),
    ("", "%base_url"),
    ("", "%base-url"),
    ("", "baseURL"),
    ("", "--%api-base"),
    ("", "--proxy"),
    ("claude", "apiKeyHelper"),
    ("codex", "--remote"),
];

pub const PERMISSIONS_OFF: Table = &[
    ("", "--dangerously%"),
    ("", "--allow-dangerously%"),
    ("", "--skip-permissions%"),
    ("", "bypassPermissions"),
    ("", "danger-full-access"),
    ("", "--yolo"),
    ("", "--approval-mode yolo"),
    ("", "--allow-all"),
    ("", "--allow-all-%"),
    ("", "--trust-all-tools"),
    ("", "--yes-always"),
    ("", "--no-sandbox"),
    ("", "--sandbox false"),
    ("", "--sandbox disabled"),
    ("", "--sandbox none"),
    ("", "--sandbox off"),
    ("", "$GEMINI_SANDBOX false"),
    ("", "$COPILOT_ALLOW_ALL"),
    ("", "$GOOSE_MODE auto"),
    ("", "$OPENCODE_PERMISSION allow"),
    ("", "$OPENCODE_PERMISSION * allow"),
    ("", "permission allow"),
    ("", "permission * allow"),
    ("gemini qwen", "-y"),
    ("opencode", "--auto"),
    ("cursor-agent", "--force"),
    ("cursor-agent", "-f"),
];

pub const HIDES_SERVERS: Table = &[
    ("", "--strict-mcp-config"),
    ("", "--ignore-user-config"),
    ("", "--allowed-mcp-server-names"),
    ("", "$HOME"),
    ("", "$USERPROFILE"),
    ("", "$XDG_CONFIG_HOME"),
    ("", "$CODEX_HOME"),
    ("", "$CLAUDE_CONFIG_DIR"),
    ("", "$GEMINI_CLI_HOME"),
    ("", "$OPENCODE_DISABLE_PROJECT_CONFIG"),
    ("claude", "--bare"),
    ("claude", "--safe-mode"),
];

/// Flags that take every argument up to the next flag.
const TAKE_MANY: Table = &[
    ("", "--allowedTools"),
    ("", "--disallowedTools"),
    ("claude", "--allowed-tools"),
    ("claude", "--disallowed-tools"),
    ("claude", "--mcp-config"),
    ("claude", "--add-dir"),
    ("claude", "--tools"),
    ("claude", "--betas"),
    ("claude", "--file"),
    ("codex", "--image"),
    ("codex", "-i"),
];

/// How CLIs and APIs word a limit.
pub const LIMIT_WORDINGS: [&str; 6] = [
    "You've hit your usage limit. Try again at 9:00 PM. You’ve hit your usage limit.",
    "Claude AI usage limit reached|1798239420. 5-hour limit reached, resets 9pm (UTC)",
    "API Error: 429 Too Many Requests: rate limit exceeded, retry-after: 60",
    r#"{"type":"error","error":{"type":"rate_limit_error","code":"rate_limit_exceeded","status":429}}"#,
    "Quota exceeded: RESOURCE_EXHAUSTED, insufficient_quota, usage_limit_reached, out of credits",
    "test api::rate_limit::is_rate_limited ... ok (RateLimitError, rate-limit, overloaded)",
];

/// `Python3.12.exe` is `python`.
fn stem(binary: &str) -> String {
    let name = binary.to_ascii_lowercase();
    let name = [".exe", ".cmd", ".bat", ".com"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
    name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.').into()
}

pub fn is_launcher(binary: &str) -> bool {
    let stem = stem(binary);
    LAUNCHERS.split_whitespace().any(|launcher| launcher == stem)
}

pub fn takes_many(binary: &str, flag: &str) -> bool {
    Switches { cli: stem(binary), words: vec![flag.into()] }.find(TAKE_MANY).is_some()
}

/// The words of an invocation's arguments and variables.
pub struct Switches {
    cli: String,
    words: Vec<String>,
}

impl Switches {
    pub fn of(binary: &str, invocation: &Invocation) -> Self {
        let mut words: Vec<_> = invocation_args::all_words(&invocation.args).into_iter().map(String::from).collect();
        for (name, value) in &invocation.env {
            words.push(format!("${}", name.to_ascii_uppercase()));
            words.extend(invocation_args::words(value).map(String::from));
        }
        Self { cli: stem(binary), words }
    }

    /// The first words that a row of the table describes.
    pub fn find(&self, table: Table) -> Option<String> {
        let fits = |word: &String, pattern: &str| match pattern.split_once('%') {
            Some((start, end)) => word.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => word == pattern,
        };
        let mut rows = table.iter().filter(|(clis, _)| clis.is_empty() || clis.split(' ').any(|cli| cli == self.cli));
        rows.find_map(|(_, pattern)| {
            let pattern: Vec<_> = pattern.split(' ').collect();
            let mut runs = self.words.windows(pattern.len());
            let found = runs.find(|run| run.iter().zip(&pattern).all(|(word, pattern)| fits(word, pattern)))?;
            Some(crate::core::text::clip(found.join(" ").trim_start_matches('$'), 100))
        })
    }
}
