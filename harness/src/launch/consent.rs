//! What the person who runs clausal allows. A registry has no say in it.

use std::sync::OnceLock;

use super::confinement::Tool;
use super::confinement::seatbelt::sandbox_exec;
use super::{Confinement, probe};
use crate::sys::{Error, Result};

/// Lets code run unconfined on a machine that cannot confine it, and changes nothing on one that can.
const VARIABLE: &str = "CLAUSAL_ALLOW_UNCONFINED";

static GIVEN: OnceLock<Consent> = OnceLock::new();

#[derive(clap::Args, Debug, Default)]
#[command(next_help_heading = "Confinement")]
pub struct Consent {
    /// Run providers, their tests, their builds and recorded CLIs with all your rights
    #[arg(long, global = true)]
    unconfined: bool,
    /// Give this provider the `needs` of its meta.json. Repeatable
    #[arg(long = "grant", value_name = "NAME", global = true)]
    granted: Vec<String>,
}

impl Consent {
    /// For a process of clausal's own that the person has given that flag to before.
    pub fn unconfined() -> Self {
        Self { unconfined: true, ..Self::default() }
    }

    pub fn give(self) {
        GIVEN.get_or_init(|| self);
    }

    pub fn given() -> &'static Self {
        GIVEN.get_or_init(Self::default)
    }

    pub fn grants(&self, provider: &str) -> bool {
        self.unconfined || self.granted.iter().any(|name| name == provider)
    }

    /// The flags that give one provider the same again.
    pub fn flags<'a>(&self, provider: &'a str) -> Vec<&'a str> {
        match (self.unconfined, self.grants(provider)) {
            (true, _) => vec!["--unconfined"],
            (false, true) => vec!["--grant", provider],
            (false, false) => Vec::new(),
        }
    }

    fn allows_no_confinement(&self) -> bool {
        let is_yes = |value: String| ["1", "true", "yes"].iter().any(|yes| value.trim().eq_ignore_ascii_case(yes));
        self.unconfined || std::env::var(VARIABLE).is_ok_and(is_yes)
    }
}

/// A confinement that shows nothing yet. `None` only where the person has allowed that.
pub fn confinement() -> Result<Option<Confinement>> {
    match available() {
        Err(Error::NoRuntime(_)) if Consent::given().allows_no_confinement() => Ok(None),
        found => found,
    }
}

/// For a compiler, which reads a provider's code and runs none of it.
pub fn confinement_if_possible() -> Result<Option<Confinement>> {
    match available() {
        Err(Error::NoRuntime(_)) => Ok(None),
        found => found,
    }
}

/// For an executable that no gate has read.
pub fn require_a_seal() -> Result<()> {
    match probe::gap_in_the_seal()? {
        Some(gap) if !Consent::given().allows_no_confinement() => Err(refusal(&gap, "Name the provider's folder")),
        _ => Ok(()),
    }
}

fn available() -> Result<Option<Confinement>> {
    static FOUND: OnceLock<Result<Confinement>> = OnceLock::new();
    (!Consent::given().unconfined).then(|| FOUND.get_or_init(find).clone()).transpose()
}

fn find() -> Result<Confinement> {
    let bubblewrap = which::which("bwrap").ok().filter(|_| cfg!(target_os = "linux"));
    let (tool, name, remedy) = match (bubblewrap, sandbox_exec()) {
        (Some(bubblewrap), _) => {
            let allow = "Allow user namespaces: on Ubuntu with \
                `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, and in Docker with `--privileged`";
            (Tool::Bubblewrap(bubblewrap), "bubblewrap", allow)
        }
        (_, Some(tool)) => (Tool::Seatbelt(tool), "sandbox-exec", "Run clausal outside any other sandbox"),
        _ if cfg!(target_os = "linux") => {
            let install = "Install it, such as with `apt-get install bubblewrap`";
            return Err(refusal("bubblewrap (`bwrap`) is not on PATH", install));
        }
        _ => {
            return Err(refusal(
                &format!("there is no confinement for {}", std::env::consts::OS),
                "Use Linux or macOS",
            ));
        }
    };
    let confinement = Confinement::new(tool);
    match probe::gap_in(&confinement)? {
        Some(gap) => Err(refusal(&format!("{name} does not work here: {gap}"), remedy)),
        None => Ok(confinement),
    }
}

fn refusal(why: &str, remedy: &str) -> Error {
    Error::NoRuntime(format!(
        "this machine cannot confine the code, so it was not run: {why}. {remedy}. \
         Or, if you trust the code, pass --unconfined or set {VARIABLE}=1"
    ))
}
