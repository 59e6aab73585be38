//! Credentials in `credentials.json`, which only its owner can read. The environment is never consulted.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;

use clausal_kit::service::{Config, Methods, Result, Service, read_if_present, write_private};

type Secrets = BTreeMap<String, String>;

pub struct Credentials {
    file: PathBuf,
}

impl Service for Credentials {
    fn create(config: &Config) -> Result<Self> {
        let dir = config.dir()?;
        fs::create_dir_all(&dir)?;
        Ok(Self { file: dir.join("credentials.json") })
    }

    fn methods() -> Methods<Self> {
        Methods::<Self>::new()
            .with("get", |store, args| Ok(store.load()?.remove(args.at::<&str>(0)?)))
            .with("set", |store, args| store.put(args.at(0)?, Some(args.at(1)?)))
            .with("delete", |store, args| store.put(args.at(0)?, None))
            .with("list", |store, _| Ok(store.load()?.into_keys().collect::<Vec<_>>()))
    }
}

impl Credentials {
    /// A damaged file is an error and not an empty store, so that the next `set` does not wipe it.
    fn load(&self) -> Result<Secrets> {
        let Some(bytes) = read_if_present(&self.file)? else { return Ok(Secrets::new()) };
        // The parser's own message could quote a secret.
        serde_json::from_slice(&bytes)
            .map_err(|error| format!("{} is damaged at line {}", self.file.display(), error.line()).into())
    }

    fn put(&self, service: String, secret: Option<String>) -> Result<()> {
        // Another process that saved between this load and this save would lose its change.
        let lock = File::create(self.file.with_extension("lock"))?;
        lock.lock()?;
        let mut secrets = self.load()?;
        match secret {
            Some(secret) => secrets.insert(service, secret),
            None => secrets.remove(&service),
        };
        Ok(write_private(&self.file, serde_json::to_vec_pretty(&secrets)?)?)
    }
}
