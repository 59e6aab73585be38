use serde::Serialize;

use crate::{Capabilities, Host, Request, Turn};

/// An adapter for one agent CLI.
pub trait Provider {
    /// Its name, its CLI and its claims.
    fn manifest(&self) -> Manifest;

    /// Runs one turn. A failure is a [`Turn`] that is not `ok`, never a panic.
    fn execute(&self, host: &Host, request: &Request) -> Turn;

    /// Whether the CLI is installed. By default, whether `--version` exits 0.
    fn is_available(&self, host: &Host) -> bool {
        host.run(&host.invocation(["--version"])).is_ok_and(|output| output.exit_code == 0)
    }

    /// Whether the CLI is logged in. By default, unknown.
    fn auth_status(&self, _host: &Host) -> AuthStatus {
        AuthStatus::UNKNOWN
    }
}

/// Who a provider is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Manifest {
    /// The version of the provider interface.
    pub api_version: u32,
    /// A lowercase tag, equal to the name of the provider's folder.
    pub name: &'static str,
    /// The bare name of the CLI.
    pub binary: &'static str,
    /// What the provider claims.
    pub capabilities: Capabilities,
}

impl Manifest {
    /// A manifest for the current interface.
    pub const fn new(name: &'static str, binary: &'static str, capabilities: Capabilities) -> Self {
        Self { api_version: 1, name, binary, capabilities }
    }
}

/// Whether the CLI is logged in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AuthStatus {
    /// The provider could tell.
    pub known: bool,
    /// What it found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logged_in: Option<bool>,
}

impl AuthStatus {
    /// The provider cannot tell.
    pub const UNKNOWN: Self = Self { known: false, logged_in: None };

    /// The CLI said so.
    pub const fn known(logged_in: bool) -> Self {
        Self { known: true, logged_in: Some(logged_in) }
    }
}
