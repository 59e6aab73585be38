//! Where an index or a listed file is: on disk, or at a URL.

use std::fmt;
use std::path::{Path, PathBuf};

use clausal_clauses::core::text;

use super::Download;
use crate::registry::Registry;
use crate::sys::{Error, IoContext, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Path(PathBuf),
    Url(String),
}

impl Location {
    /// What `--index` names, or else the index of the registry around the current folder.
    pub fn of_index(given: Option<&str>) -> Result<Self> {
        let Some(given) = given else {
            let working_dir = std::env::current_dir().cannot("read", Path::new("."))?;
            let index = Registry::root_above(&working_dir).unwrap_or(&working_dir).join(super::FILE);
            return match index.exists() {
                true => Ok(Self::Path(index.strip_prefix(&working_dir).unwrap_or(&index).into())),
                false => {
                    Err(Error::Input("no index.json here: pass --index PATH or URL, or run `clausal index`".into()))
                }
            };
        };
        if is_web(given) {
            return Ok(Self::Url(given.into()));
        }
        let path = Path::new(given.strip_prefix("file://").unwrap_or(given));
        Ok(Self::Path(if path.is_dir() { path.join(super::FILE) } else { path.into() }))
    }

    /// Where this index's `file` is. A checkout that holds the file needs no download.
    pub fn of_file(&self, file: &Download) -> Result<Self> {
        let url = file.url.as_str();
        let stays_inside = is_plain_relative(url);
        match self {
            Self::Path(index) if is_web(url) => {
                // The URL ends in `<folder>/<name>/provider.mjs`.
                let tail = url.rmatch_indices('/').nth(2).map(|(slash, _)| &url[slash + 1..]);
                let copy = tail.filter(|tail| is_plain_relative(tail)).map(|tail| index.with_file_name(tail));
                Ok(copy.filter(|copy| copy.is_file()).map_or_else(|| Self::Url(url.into()), Self::Path))
            }
            Self::Path(index) if stays_inside => Ok(Self::Path(index.with_file_name(url))),
            Self::Path(_) if url.starts_with("file:///") => Ok(Self::Path(url["file://".len()..].into())),
            Self::Path(_) if Path::new(url).is_absolute() => Ok(Self::Path(url.into())),
            Self::Url(_) if is_web(url) => Ok(Self::Url(url.into())),
            Self::Url(index) if stays_inside => {
                let path = index.split(['?', '#']).next().unwrap_or(index);
                let folder = path.rsplit_once('/').filter(|(folder, _)| !folder.ends_with('/'));
                Ok(Self::Url(format!("{}/{url}", folder.map_or(path, |(folder, _)| folder))))
            }
            _ => Err(Error::Input(format!(
                "{self}: {} is neither a web URL nor a path below the index",
                text::shown(&url)
            ))),
        }
    }

    pub fn read(&self, limit: u64) -> Result<Vec<u8>> {
        match self {
            Self::Path(path) => Ok(text::read_bytes(path, &self.to_string(), limit)?),
            Self::Url(url) => download(url, limit),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => formatter.write_str(&text::label(path, Path::new(""))),
            // Without a password, or a token in the query.
            Self::Url(url) => formatter.write_str(&public_part(url)),
        }
    }
}

fn public_part(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let host_end = rest.find('/').unwrap_or(rest.len());
    format!("{scheme}://{}", &rest[rest[..host_end].rfind('@').map_or(0, |at| at + 1)..])
}

fn has_scheme(url: &str, scheme: &str) -> bool {
    url.split_once("://").is_some_and(|(given, _)| given.eq_ignore_ascii_case(scheme))
}

pub fn is_web(url: &str) -> bool {
    has_scheme(url, "https") || has_scheme(url, "http")
}

fn is_plain_relative(path: &str) -> bool {
    !path.contains([':', '\\']) && path.split('/').all(|part| !part.is_empty() && part != "..")
}

#[cfg(feature = "remote")]
fn download(url: &str, limit: u64) -> Result<Vec<u8>> {
    use std::time::Duration;

    #[allow(deprecated, reason = "no post-quantum exchange is needed for public files, and it builds much faster")]
    let _installed_before = rustls::crypto::ring::default_provider().install_default();
    let request = ureq::get(url)
        .config()
        .https_only(has_scheme(url, "https"))
        .timeout_per_read(Some(Duration::from_secs(20)))
        .timeout_global(Some(Duration::from_secs(120)))
        .build();
    let fetch = || {
        let mut body = request.call()?.into_body();
        if body.content_length().is_some_and(|length| length > limit) {
            return Err(ureq::Error::BodyExceedsLimit(limit));
        }
        // ureq refuses a body that reaches its limit.
        body.with_config().limit(limit + 1).read_to_vec()
    };
    let url = public_part(url);
    fetch().map_err(|error| match error {
        ureq::Error::BodyExceedsLimit(_) => {
            Error::Input(format!("{url} is over the limit of {} MiB", limit / text::MIB))
        }
        ureq::Error::StatusCode(status @ 400..500) => Error::Input(format!("{url} answered with status {status}")),
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => Error::Input(format!("{url} is no valid URL")),
        ureq::Error::Io(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
            Error::Unable(format!("the download of {url} was cut short: try again"))
        }
        error => Error::Unable(format!("cannot download {url}: {error}")),
    })
}

#[cfg(not(feature = "remote"))]
fn download(url: &str, _limit: u64) -> Result<Vec<u8>> {
    Err(Error::Unable(format!(
        "cannot download {}: this build of clausal lacks the `remote` feature",
        public_part(url)
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(index: &str, url: &str) -> Option<String> {
        let file = Download { url: url.into(), sha256: String::new() };
        Location::of_index(Some(index)).unwrap().of_file(&file).ok().map(|location| location.to_string())
    }

    #[test]
    fn a_relative_file_lies_beside_its_index() {
        assert_eq!(resolve("https://a.test/r/index.json?t=1/2", "p/x.mjs").unwrap(), "https://a.test/r/p/x.mjs");
        assert_eq!(resolve("https://a.test", "p/x.mjs").unwrap(), "https://a.test/p/x.mjs");
        assert_eq!(resolve("r/index.json", "p/x.mjs").unwrap(), "r/p/x.mjs");
    }

    #[test]
    fn a_remote_index_names_no_file_of_this_machine() {
        for url in ["file:///x.mjs", "/x.mjs", "../x.mjs", "C:\\x.mjs", ""] {
            assert_eq!(resolve("https://a.test/index.json", url), None, "{url}");
        }
    }

    #[test]
    fn credentials_are_not_shown() {
        assert_eq!(public_part("https://me:pw@a.test/@scope/i.json?token=x"), "https://a.test/@scope/i.json");
    }
}
