//! The manual's picture of a finding is what clausal prints.

use crate::support::{Project, Ran, assert_current};

const COLUMNS: usize = 116;

/// Breaks a line as a terminal would, but at a space.
fn wrapped(line: &str) -> String {
    let mut rows = vec![String::new()];
    for word in line.split_inclusive(' ') {
        let width = anstream::adapter::strip_str(&(rows[rows.len() - 1].clone() + word)).to_string().chars().count();
        rows.extend((width > COLUMNS).then(|| " ".repeat(13)));
        *rows.last_mut().unwrap() += word;
    }
    rows.join("\n") + "\n"
}

#[test]
fn the_picture_of_a_finding_is_current() {
    let project = Project::with("codex");
    let search = "if turn.stdout.to_lowercase().contains(\"rate limit\") { turn.rate_limit.get_or_insert_default(); }";
    project.edit("providers-under-test/codex/src/lib.rs", "if turn.ok {", &format!("{search} if turn.ok {{"));
    let ran = Ran::of(project.command(&["check", "codex"]).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1")).exits(1);
    let finding: String = ran.stdout.lines().take_while(|line| !line.is_empty()).map(wrapped).collect();
    // The usual red and blue are hard to read on black.
    let mut palette = anstyle_svg::WIN10_CONSOLE;
    (palette.0[1], palette.0[4]) = ((255, 123, 114).into(), (121, 192, 255).into());
    assert_current(
        "docs/pictures/finding.svg",
        &anstyle_svg::Term::new().palette(palette).render_svg(finding.trim_end()),
    );
}
