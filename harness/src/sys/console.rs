//! All printing. Text from providers and captures stays text here, and no secret passes.

use std::io::{ErrorKind, Write};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use clausal_clauses::core::secrets;
use indicatif::{MultiProgress, ProgressBar};

/// Draws on stderr, and only where that is a terminal.
static SPINNERS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static STDOUT_FAULT: OnceLock<String> = OnceLock::new();

/// Without secrets, terminal escapes or anything that a GitHub Actions log takes for a command.
pub fn safe(text: &str) -> String {
    let mut visible = String::with_capacity(text.len());
    for line in secrets::redact(text).split_inclusive('\n') {
        if line.trim_start().starts_with("::") {
            visible.push('\\');
        }
        for character in line.chars() {
            match is_unprintable(character) {
                true => visible.extend(character.escape_default()),
                false => visible.push(character),
            }
        }
    }
    visible.replace("##[", "##\\[")
}

/// [`safe`], on one line.
pub fn safe_line(text: &str) -> String {
    safe(text).replace('\n', "\\n")
}

/// It moves the cursor, breaks a line or reorders text.
pub fn is_unprintable(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A line on stdout.
pub fn say(text: impl AsRef<str>) {
    print_rendered(&(safe(text.as_ref()) + "\n"));
}

/// A line on stderr.
pub fn tell(text: impl AsRef<str>) {
    let _closed_pipe = SPINNERS.suspend(|| writeln!(std::io::stderr(), "{}", safe(text.as_ref())));
}

/// A report whose format has done its own escaping. Colours are dropped unless stdout is a terminal.
pub fn print_rendered(report: &str) {
    let mut stdout = anstream::stdout().lock();
    match SPINNERS.suspend(|| stdout.write_all(report.as_bytes()).and_then(|()| stdout.flush())) {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => _ = STDOUT_FAULT.set(error.to_string()),
        _ => {}
    }
}

/// Why something that was printed did not reach stdout.
pub fn stdout_fault() -> Option<&'static String> {
    STDOUT_FAULT.get()
}

/// A spinner that lasts until it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start(message: impl AsRef<str>) -> Self {
        let progress = Self(SPINNERS.add(ProgressBar::new_spinner()));
        progress.set(message);
        if !progress.0.is_hidden() {
            progress.0.enable_steady_tick(Duration::from_millis(120));
        }
        progress
    }

    /// For work that can take minutes. A log, which shows no spinner, gets a line.
    pub fn start_aloud(message: impl AsRef<str>) -> Self {
        let progress = Self::start(&message);
        if progress.0.is_hidden() {
            tell(safe_line(message.as_ref()));
        }
        progress
    }

    pub fn set(&self, message: impl AsRef<str>) {
        self.0.set_message(safe_line(message.as_ref()));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
        SPINNERS.remove(&self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::safe;

    #[test]
    fn hostile_text_stays_text() {
        assert_eq!(safe("\u{1b}[2Ja\rb\u{202e}"), r"\u{1b}[2Ja\rb\u{202e}");
        assert_eq!(safe("a::b\n  ::error::x ##[error]y"), "a::b\n\\  ::error::x ##\\[error]y");
        assert_eq!(safe(&format!("key sk-{}", "a1B2".repeat(8))), "key [redacted]");
    }
}
