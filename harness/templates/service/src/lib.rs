//! A start for __NAME__: the `credentials` category, in memory.

use std::collections::BTreeMap;

use clausal_kit::service::{Config, Methods, Result, Service};

pub struct Store {
    secrets: BTreeMap<String, String>,
}

impl Service for Store {
    /// Files belong under `config.dir()`. Name them with `safe_path`, and write secrets with `write_private`.
    fn create(_config: &Config) -> Result<Self> {
        Ok(Self { secrets: BTreeMap::new() })
    }

    fn methods() -> Methods<Self> {
        Methods::<Self>::new()
            .with("set", |store, args| {
                store.secrets.insert(args.at(0)?, args.at(1)?);
                Ok(())
            })
            .with("get", |store, args| Ok(store.secrets.get(args.at::<&str>(0)?).cloned()))
            .with("list", |store, _| Ok(store.secrets.keys().cloned().collect::<Vec<_>>()))
            .with("delete", |store, args| {
                store.secrets.remove(args.at::<&str>(0)?);
                Ok(())
            })
    }
}
