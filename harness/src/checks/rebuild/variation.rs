//! The ways in which two builds differ. None needs privileges.

use std::path::Path;
use std::process::Command;

use crate::os;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    Path,
    Home,
    Locale,
    Zone,
    Umask,
    SearchPath,
    Variables,
}

impl Variation {
    pub const ALL: [Self; 7] =
        [Self::Path, Self::Home, Self::Locale, Self::Zone, Self::Umask, Self::SearchPath, Self::Variables];

    /// What a build that changes with it depends on.
    pub fn leak(self) -> &'static str {
        match self {
            Self::Path => "the path of its folder",
            Self::Home => "the home folder",
            Self::Locale => "the locale",
            Self::Zone => "the time zone",
            Self::Umask => "the umask",
            Self::SearchPath => "the variable PATH",
            Self::Variables => "other variables",
        }
    }
}

/// Gives a command one of two values for each variation but the path, which is the caller's. `spare` is an empty folder.
pub fn apply(command: &mut Command, variations: &[Variation], spare: &Path) {
    let is_varied = |variation| variations.contains(&variation);
    command.env("LC_ALL", if is_varied(Variation::Locale) { "et_EE.UTF-8" } else { "C.UTF-8" });
    command.env("TZ", if is_varied(Variation::Zone) { "Etc/GMT-14" } else { "Etc/GMT+12" });
    os::set_umask(command, if is_varied(Variation::Umask) { 0o002 } else { 0o022 });
    if is_varied(Variation::Home) {
        command.env("HOME", spare);
    }
    if is_varied(Variation::SearchPath) {
        let path = std::env::var_os("PATH").unwrap_or_default();
        command.env("PATH", std::env::join_paths(std::env::split_paths(&path).chain([spare.into()])).unwrap_or(path));
    }
    if is_varied(Variation::Variables) {
        command.envs([("CLAUSAL_REBUILD", "second"), ("USER", "second"), ("LOGNAME", "second")]);
    }
}
