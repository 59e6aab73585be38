//! Why a command or a check could not give a verdict. A wrong provider is no error: it is a finding.

use std::fmt;
use std::path::Path;

use clausal_clauses::core::BadFile;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The call or an input file is wrong.
    Input(String),
    /// We could not check.
    Unable(String),
    /// A provider's runtime is not installed. Its checks are skipped, and `--strict` fails them.
    NoRuntime(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Passed = 0,
    ProviderWrong = 1,
    InputWrong = 2,
    Unable = 3,
}

impl Error {
    pub fn exit(&self) -> Exit {
        match self {
            Self::Input(_) => Exit::InputWrong,
            Self::Unable(_) | Self::NoRuntime(_) => Exit::Unable,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Input(message) | Self::Unable(message) | Self::NoRuntime(message)) = self;
        formatter.write_str(message)
    }
}

impl From<BadFile> for Error {
    fn from(problem: BadFile) -> Self {
        Self::Input(problem.to_string())
    }
}

pub trait IoContext<T> {
    /// Turns an I/O error into "cannot `verb` `path`: …".
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Error::Unable(format!("cannot {verb} {}: {error}", path.display())))
    }
}
