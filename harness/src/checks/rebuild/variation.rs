//! The ways in which two builds differ. None needs privileges.

use std::path::Path;

use crate::launch::{self, Launch, Mount};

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
pub fn apply(launch: &mut Launch, variations: &[Variation], spare: &Path) {
    let is_varied = |variation| variations.contains(&variation);
    launch.umask = Some(if is_varied(Variation::Umask) { 0o002 } else { 0o022 });
    launch.mount([Mount::write(spare)]);
    // An unconfined build's scratch home has another path each time.
    let usual_home = if launch.confinement.is_some() { Some(launch::HOME.into()) } else { std::env::home_dir() };
    let command = &mut launch.command;
    command.env("LC_ALL", if is_varied(Variation::Locale) { "et_EE.UTF-8" } else { "C.UTF-8" });
    command.env("TZ", if is_varied(Variation::Zone) { "Etc/GMT-14" } else { "Etc/GMT+12" });
    command.envs(if is_varied(Variation::Home) { Some(spare.into()) } else { usual_home }.map(|home| ("HOME", home)));
    if is_varied(Variation::SearchPath) {
        let path = command.get_envs().find_map(|(name, value)| value.filter(|_| name == "PATH"));
        let path = path.unwrap_or_default().to_owned();
        command.env("PATH", std::env::join_paths(std::env::split_paths(&path).chain([spare.into()])).unwrap_or(path));
    }
    if is_varied(Variation::Variables) {
        command.envs([("CLAUSAL_REBUILD", "second"), ("USER", "second"), ("LOGNAME", "second")]);
    }
}
