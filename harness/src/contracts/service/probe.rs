//! Calls for a category that the harness knows only as data: a captured call, with chosen keys and texts in it.

use clausal_clauses::service::shape::Shape;
use clausal_clauses::service::{Arg, Category, Does, Method};
use serde_json::Value;

#[derive(Clone)]
pub struct Probe<'a> {
    pub name: &'a str,
    pub method: &'a Method,
    example: Value,
}

/// One probe for each method that `is_wanted`. An optional one that no capture calls may need what a check lacks.
pub fn probes<'a>(category: &'a Category, is_wanted: impl Fn(&str, &Method) -> bool) -> Vec<Probe<'a>> {
    let wanted = category.methods.iter().filter(|(name, method)| is_wanted(name, method));
    let probes = wanted.filter_map(|(name, method)| {
        let sample = (!method.optional).then(|| method.args.iter().map(Shape::sample).collect());
        let fullest =
            category.examples(name).max_by_key(|args| method.texts(args, |_| true).len()).or(sample.as_ref())?;
        let mut example = fullest.clone();
        // An optional argument narrows a read, and a probe should find all that there is.
        if method.does == Some(Does::Read) {
            for part in method.parts(fullest).iter().rev().filter(|part| part.optional) {
                leave_out(&mut example, &part.pointer);
            }
        }
        Some(Probe { name, method, example })
    });
    probes.collect()
}

impl Probe<'_> {
    /// The arguments with `key` for every key, path and id, and `text` for every text and secret.
    pub fn args(&self, key: &str, text: &str) -> Value {
        let mut args = self.example.clone();
        for (part, _) in self.method.texts(&self.example, |kind| kind.is_name() || kind.is_content()) {
            put(&mut args, &part.pointer, if part.word().is_some_and(Arg::is_name) { key } else { text }.into());
        }
        args
    }

    /// Where its keys, paths and ids stand, and whether each is required. A list counts once.
    pub fn key_slots(&self) -> Vec<(String, bool)> {
        let names = self.method.texts(&self.example, Arg::is_name).into_iter();
        let mut slots: Vec<_> = names.map(|(part, _)| (part.pointer, part.required)).collect();
        slots.dedup_by_key(|(pointer, _)| {
            pointer.rsplit_once('/').map(|(list, last)| match last.parse::<usize>() {
                Ok(_) if !list.is_empty() => list.to_owned(),
                _ => pointer.clone(),
            })
        });
        slots
    }

    /// `args` once with each optional part left out, once without them all, and once with its texts empty.
    pub fn sparse(&self, args: &Value) -> Vec<Value> {
        let (mut all, mut bare, mut blank) = (Vec::new(), args.clone(), args.clone());
        for part in self.method.parts(args).iter().rev().filter(|part| part.optional && !part.value.is_null()) {
            let mut without = args.clone();
            leave_out(&mut without, &part.pointer);
            leave_out(&mut bare, &part.pointer);
            all.push(without);
        }
        for (part, _) in self.method.texts(args, Arg::is_content) {
            put(&mut blank, &part.pointer, "".into());
        }
        all.extend([bare, blank]);
        all.dedup();
        all
    }

    /// `args` once with each required part left out, and once with a value of another type in its place.
    pub fn malformed(&self, args: &Value) -> Vec<Value> {
        let mut spoilt = Vec::new();
        for part in self.method.parts(args).iter().filter(|part| part.required) {
            let Some(wrong) = part.wrong_value() else { continue };
            let (mut without, mut mistyped) = (args.clone(), args.clone());
            leave_out(&mut without, &part.pointer);
            put(&mut mistyped, &part.pointer, wrong);
            spoilt.extend([without, mistyped]);
        }
        spoilt.retain(|args| self.method.malformed(args).is_some());
        spoilt
    }
}

pub fn put(args: &mut Value, pointer: &str, value: Value) {
    if let Some(place) = args.pointer_mut(pointer) {
        *place = value;
    }
}

/// Removes a member, or an item with all that follow it.
fn leave_out(args: &mut Value, pointer: &str) {
    let Some((around, last)) = pointer.rsplit_once('/') else { return };
    match args.pointer_mut(around) {
        Some(Value::Object(members)) => drop(members.remove(last)),
        Some(Value::Array(items)) => items.truncate(last.parse().unwrap_or(0)),
        _ => {}
    }
}
