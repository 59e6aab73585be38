//! A provider of the `service` contract: one implementation of a category.
//!
//! It is a binary crate whose `main` calls [`serve`]. Its tests call an [`Instance`].
//!
//! ```
//! use clausal_kit::service::{Config, Instance, Methods, Result, Service, json};
//!
//! struct Greeter;
//!
//! impl Service for Greeter {
//!     fn create(_: &Config) -> Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn methods() -> Methods<Self> {
//!         Methods::new().with("greet", |_, args| Ok(format!("Hello, {}", args.at::<&str>(0)?)))
//!     }
//! }
//!
//! let mut greeter = Instance::<Greeter>::create(json!({})).unwrap();
//! assert_eq!(greeter.call("greet", json!(["Ada"])).unwrap(), "Hello, Ada");
//! assert!(greeter.call("greet", json!([7])).is_err());
//! ```

use std::boxed::Box;
use std::collections::BTreeMap;
use std::format;
use std::path::PathBuf;
use std::vec::Vec;

use serde::{Deserialize, Serialize};
pub use serde_json::{Value, json};

mod files;
mod stdio;

pub use files::{read_if_present, safe_path, write_private};
pub use stdio::serve;

/// The host gets an error's text, so say what is wrong in it.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// One implementation of a category.
pub trait Service: Sized + 'static {
    /// Makes an instance that keeps all of its state in itself or under [`Config::dir`].
    fn create(config: &Config) -> Result<Self>;

    /// Every method of the category.
    fn methods() -> Methods<Self>;
}

/// What [`Service::create`] is handed.
pub struct Config(Value);

impl Config {
    /// The folder of this instance.
    pub fn dir(&self) -> Result<PathBuf> {
        self.get("dir")
    }

    /// One setting. Ask for an `Option` if it may be left out.
    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Result<T> {
        read(&self.0[key], &format!("the setting `{key}`"))
    }
}

/// The arguments of one call.
pub struct Args(Value);

impl Args {
    /// The argument at `index`, counted from 0. Ask for an `Option` if it may be left out. A date is ISO text.
    pub fn at<'a, T: Deserialize<'a>>(&'a self, index: usize) -> Result<T> {
        read(&self.0[index], &format!("argument {}", index + 1))
    }
}

fn read<'a, T: Deserialize<'a>>(value: &'a Value, what: &str) -> Result<T> {
    T::deserialize(value)
        .map_err(|error| if value.is_null() { format!("{what} is missing") } else { format!("{what}: {error}") }.into())
}

type Method<S> = Box<dyn Fn(&mut S, &Args) -> Result<Value>>;

/// A service's methods, by name.
pub struct Methods<S>(BTreeMap<&'static str, Method<S>>);

impl<S> Default for Methods<S> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<S> Methods<S> {
    /// No methods yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one. Its result goes to the host as JSON.
    #[must_use]
    pub fn with<T: Serialize>(
        mut self,
        name: &'static str,
        method: impl Fn(&mut S, &Args) -> Result<T> + 'static,
    ) -> Self {
        self.0.insert(name, Box::new(move |service, args| Ok(serde_json::to_value(method(service, args)?)?)));
        self
    }
}

/// A service as its host sees it.
pub struct Instance<S> {
    service: S,
    methods: Methods<S>,
}

impl<S: Service> Instance<S> {
    /// Calls [`Service::create`] with a JSON object, such as `{"dir": "/tmp/x"}`.
    pub fn create(config: Value) -> Result<Self> {
        Ok(Self { service: S::create(&Config(config))?, methods: S::methods() })
    }

    /// Calls a method with a JSON array of arguments.
    pub fn call(&mut self, method: &str, args: Value) -> Result<Value> {
        match self.methods.0.get(method) {
            Some(method) => method(&mut self.service, &Args(args)),
            None => Err(format!("unknown method `{method}`: the methods are {}", self.names().join(", ")).into()),
        }
    }

    fn names(&self) -> Vec<&'static str> {
        self.methods.0.keys().copied().collect()
    }
}
