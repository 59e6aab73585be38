//! The shapes of arguments and results, as a category writes them: a word, `[shape]` or `{field = shape}`.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq)]
pub enum Shape<Word> {
    Word(Word),
    List(Box<Self>),
    Fields(BTreeMap<String, Field<Word>>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field<Word> {
    pub shape: Shape<Word>,
    pub required: bool,
}

/// What an argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Arg {
    Key,
    Path,
    Id,
    Text,
    Secret,
    String,
    Number,
    Boolean,
    Date,
    Function,
    Any,
}

/// How a part of a result differs between implementations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Varies {
    Id,
    Time,
    Path,
    Any,
}

/// One part of a value, and the shape that is declared for it.
#[derive(Debug)]
pub struct Part<'a, Word> {
    /// A JSON pointer.
    pub pointer: String,
    pub shape: &'a Shape<Word>,
    /// Null where it is left out.
    pub value: &'a Value,
    /// Neither it nor anything around it is optional.
    pub required: bool,
    /// It may be left out of what is around it.
    pub optional: bool,
}

impl Arg {
    /// Whether it names something, so that an implementation may make a file name of it.
    pub fn is_name(self) -> bool {
        matches!(self, Self::Key | Self::Path | Self::Id)
    }

    /// Whether it is stored and handed back, and has no meaning to the provider.
    pub fn is_content(self) -> bool {
        matches!(self, Self::Text | Self::Secret)
    }
}

impl<Word: Copy> Part<'_, Word> {
    pub fn word(&self) -> Option<Word> {
        match self.shape {
            Shape::Word(word) => Some(*word),
            _ => None,
        }
    }
}

impl<'a, Word> Part<'a, Word> {
    /// Adds this part and all that is declared inside it, outermost first.
    pub(super) fn gather(self, parts: &mut Vec<Self>) {
        let inner = |name: &str, shape, value, required: bool| Part {
            pointer: format!("{}/{}", self.pointer, name.replace('~', "~0").replace('/', "~1")),
            shape,
            value,
            required: self.required && required,
            optional: !required,
        };
        let inside: Vec<_> = match (self.shape, self.value) {
            (Shape::List(shape), Value::Array(items)) => {
                items.iter().enumerate().map(|(index, item)| inner(&index.to_string(), &**shape, item, true)).collect()
            }
            (Shape::Fields(fields), Value::Object(members)) => {
                let absent = fields.keys().filter(|name| *name != "*" && !members.contains_key(*name));
                let declared = |name: &String| {
                    let field = field(fields, name)?;
                    Some(inner(name, &field.shape, &self.value[name], field.required))
                };
                members.keys().chain(absent).filter_map(declared).collect()
            }
            _ => Vec::new(),
        };
        parts.push(self);
        inside.into_iter().for_each(|part| part.gather(parts));
    }
}

impl Shape<Arg> {
    /// A value of this shape.
    pub fn sample(&self) -> Value {
        match self {
            Self::List(item) => json!([item.sample()]),
            Self::Fields(fields) => fields.iter().map(|(name, field)| (name, field.shape.sample())).collect(),
            Self::Word(Arg::Number) => json!(1),
            Self::Word(Arg::Boolean) => json!(true),
            Self::Word(Arg::Date) => json!("2026-01-02T03:04:05.000Z"),
            Self::Word(Arg::Function) => json!({"$function": true}),
            Self::Word(_) => json!("sample"),
        }
    }
}

impl Shape<Varies> {
    /// The parts of a value that vary in this way.
    pub fn varying<'a>(&'a self, value: &'a Value, way: Varies) -> Vec<Part<'a, Varies>> {
        let mut parts = Vec::new();
        Part { pointer: String::new(), shape: self, value, required: true, optional: false }.gather(&mut parts);
        parts.retain(|part| part.word() == Some(way) && !part.value.is_null());
        parts
    }
}

/// The field of this name, or else the one named `*`.
pub(super) fn field<'a, Word>(fields: &'a BTreeMap<String, Field<Word>>, name: &str) -> Option<&'a Field<Word>> {
    fields.get(name).or_else(|| fields.get("*"))
}

impl Part<'_, Arg> {
    /// What it should have been, if it is malformed.
    pub fn should_be(&self) -> Option<&'static str> {
        let value = self.value;
        let (fits, kind) = match self.shape {
            Shape::List(_) => (value.is_array(), "a list"),
            Shape::Fields(_) => (value.is_object(), "an object"),
            Shape::Word(Arg::Key | Arg::Path | Arg::Text | Arg::Secret | Arg::String) => {
                (value.is_string(), "a string")
            }
            Shape::Word(Arg::Id) => (value.is_string() || value.is_number(), "a string or a number"),
            Shape::Word(Arg::Number) => (value.is_number(), "a number"),
            Shape::Word(Arg::Boolean) => (value.is_boolean(), "true or false"),
            Shape::Word(Arg::Date) => (instant(value).is_some(), "a date in ISO text"),
            Shape::Word(Arg::Function) => (is_function(value), r#"{"$function":true}"#),
            Shape::Word(Arg::Any) => (true, "anything"),
        };
        (!(fits || self.optional && value.is_null())).then_some(kind)
    }

    /// A value of another type, unless any type will do.
    pub fn wrong_value(&self) -> Option<Value> {
        match self.word() {
            Some(Arg::Any) => None,
            Some(Arg::Id | Arg::Date) => Some(json!(true)),
            Some(Arg::Number | Arg::Boolean) => Some(json!("many")),
            _ => Some(json!(42)),
        }
    }
}

pub(super) fn instant(value: &Value) -> Option<jiff::Timestamp> {
    value.as_str()?.parse().ok()
}

pub(super) fn is_function(value: &Value) -> bool {
    value["$function"] == true
}

/// What the first part of a value is that the Node bridge could not turn into JSON.
pub fn opaque(value: &Value) -> Option<&str> {
    match value {
        Value::Array(items) => items.iter().find_map(opaque),
        Value::Object(members) => value["$opaque"].as_str().or_else(|| members.values().find_map(opaque)),
        _ => None,
    }
}

/// How many functions a value holds.
pub(super) fn functions(value: &Value) -> usize {
    match value {
        Value::Object(members) if members.contains_key("$function") => 1,
        Value::Object(members) => members.values().map(functions).sum(),
        Value::Array(items) => items.iter().map(functions).sum(),
        _ => 0,
    }
}

// Not `untagged`, which would lose the line of a misspelt word and the list of right ones.
impl<'de, Word: Deserialize<'de>> Deserialize<'de> for Shape<Word> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShapeVisitor(PhantomData))
    }
}

struct ShapeVisitor<Word>(PhantomData<Word>);

impl<'de, Word: Deserialize<'de>> Visitor<'de> for ShapeVisitor<Word> {
    type Value = Shape<Word>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a word, a list of one shape, or a table of shapes")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Self::Value, E> {
        Word::deserialize(word.to_lowercase().into_deserializer()).map(Shape::Word)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        match (items.next_element()?, items.next_element::<de::IgnoredAny>()?) {
            (Some(shape), None) => Ok(Shape::List(Box::new(shape))),
            _ => Err(de::Error::custom("a list holds exactly one shape, that of all its items")),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut fields = BTreeMap::new();
        while let Some((name, shape)) = entries.next_entry::<String, _>()? {
            fields.insert(name.trim_end_matches('?').into(), Field { shape, required: !name.ends_with('?') });
        }
        Ok(Shape::Fields(fields))
    }
}
