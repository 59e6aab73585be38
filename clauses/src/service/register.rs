//! The one thing that captures can say about calls that are not theirs: a read gives what was last stored under its key.

use std::collections::HashMap;

use serde_json::Value;

use super::{Arg, Category, Does, Method};

/// The last text stored under each list of keys, or null where it has been removed.
#[derive(Default)]
pub(super) struct Register<'a>(HashMap<Vec<&'a str>, &'a Value>);

impl<'a> Register<'a> {
    /// Follows a call that gave a result. For a read of keys that it has seen, it returns what they hold.
    pub fn follow(&mut self, method: &'a Method, args: &'a Value) -> Option<&'a Value> {
        let keys = method.keys(args);
        match (method.does, &method.texts(args, Arg::is_content)[..]) {
            (Some(Does::Read), _) => return self.0.get(&keys).copied(),
            (Some(Does::Store), [(text, _)]) if !keys.is_empty() => drop(self.0.insert(keys, text.value)),
            (Some(Does::Remove), _) if !keys.is_empty() => drop(self.0.insert(keys, &Value::Null)),
            _ => self.0 = HashMap::new(),
        }
        None
    }
}

/// The methods that answer as a register does wherever the captures call them, after a store and after a removal.
pub(super) fn readers(category: &Category) -> Vec<&str> {
    let mut seen = HashMap::<&str, Vec<(&Value, &Value)>>::new();
    for capture in &category.captures {
        let mut register = Register::default();
        for step in &capture.steps {
            let (Some(name), Some(method), Some(result)) = (&step.call, category.method_of(step), &step.result) else {
                continue;
            };
            seen.entry(name).or_default().extend(register.follow(method, &step.args).map(|held| (held, result)));
        }
    }
    seen.retain(|_, reads| {
        let has = |is_removed: bool| reads.iter().any(|(held, _)| held.is_null() == is_removed);
        has(true) && has(false) && reads.iter().all(|(held, result)| held == result)
    });
    seen.into_keys().collect()
}
