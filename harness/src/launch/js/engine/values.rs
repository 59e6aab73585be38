//! A provider's values as JSON, and its exceptions as text with a line.

use clausal_clauses::core::text;
use clausal_kit::protocol::Thrown;
use rquickjs::function::This;
use rquickjs::{Coerced, Ctx, Error, Exception, Object, Result, Type, Value};
use serde_json::Value as Json;

use super::meter::Meter;

/// What stack traces call the provider's module, whatever its file is named.
pub const MODULE_NAME: &str = "provider.mjs";
/// Deeper values become null, so that a message stays within what the harness parses.
const DEEPEST: usize = 100;
/// Steps for one converted value, which bounds a graph that shares its nodes.
const STEPS_PER_VALUE: u64 = 20;

/// `String(value)`. Half of a surrogate pair, which `slice` can leave, becomes U+FFFD.
pub fn to_text(value: &Value) -> Result<String> {
    value.get::<Coerced<rquickjs::String>>()?.0.to_string_lossy()
}

/// What `JSON.stringify` would keep. Its text could hold half a surrogate pair, and would be parsed again at once.
pub fn to_json(value: Value, meter: &Meter) -> Result<Json> {
    Ok(Walk { meter, open: Vec::new() }.convert(value, "")?.unwrap_or_default())
}

struct Walk<'a, 'js> {
    meter: &'a Meter,
    open: Vec<Object<'js>>,
}

impl<'js> Walk<'_, 'js> {
    fn convert(&mut self, mut value: Value<'js>, key: &str) -> Result<Option<Json>> {
        if !self.meter.spend(STEPS_PER_VALUE) {
            return Err(Exception::throw_range(value.ctx(), "the value is too large"));
        }
        if let Some(object) = value.as_object()
            && let Some(to_json) = object.get::<_, Value>("toJSON")?.as_function()
        {
            value = to_json.call((This(object.clone()), key))?;
        }
        Ok(Some(match value.type_of() {
            Type::Undefined | Type::Function | Type::Constructor | Type::Symbol => return Ok(None),
            Type::Bool => value.get::<bool>()?.into(),
            Type::Int | Type::Float => number(value.get()?),
            Type::BigInt => number(to_text(&value)?.parse().unwrap_or(f64::NAN)),
            Type::String => to_text(&value)?.into(),
            _ => match value.into_object() {
                Some(object) if self.open.len() < DEEPEST => self.members(object, key)?,
                _ => Json::Null,
            },
        }))
    }

    fn members(&mut self, object: Object<'js>, key: &str) -> Result<Json> {
        if self.open.contains(&object) {
            let message = format!("gave a cyclic value: `{}` holds an object that holds it", text::clip(key, 60));
            self.meter.halt(Thrown { message, ..Thrown::default() });
            return Err(Error::new_from_js("a cyclic value", "JSON"));
        }
        self.open.push(object.clone());
        let json = if object.is_array() {
            let items = (0..object.get::<_, u32>("length")?).map(|index| self.convert(object.get(index)?, key));
            items.map(|item| Ok(item?.unwrap_or_default())).collect::<Result<_>>()?
        } else {
            let mut fields = serde_json::Map::new();
            for field in object.props::<rquickjs::String, Value>() {
                let (key, value) = field?;
                let key = key.to_string_lossy()?;
                fields.extend(self.convert(value, &key)?.map(|value| (key, value)));
            }
            fields.into()
        };
        self.open.pop();
        Ok(json)
    }
}

/// JavaScript has one kind of number, and JSON readers tell 7 from 7.0.
fn number(value: f64) -> Json {
    if value.fract() == 0.0 && value.abs() < 2f64.powi(63) { (value as i64).into() } else { value.into() }
}

/// The provider's line that is running now.
pub fn current_line(ctx: &Ctx) -> Option<usize> {
    line_in(&Exception::from_message(ctx.clone(), "").ok()?.stack()?)
}

/// The innermost of the provider's lines in a stack trace.
pub fn line_in(stack: &str) -> Option<usize> {
    let (_, position) = stack.split_once(&format!("{MODULE_NAME}:"))?;
    position.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

/// Takes the pending exception.
pub fn thrown(ctx: &Ctx, error: &Error) -> Thrown {
    if !error.is_exception() {
        return Thrown { message: error.to_string(), ..Thrown::default() };
    }
    let value = ctx.catch();
    let stack = value.as_object().and_then(|error| to_text(&error.get("stack").ok()?).ok());
    let shown = match value.is_error() {
        true => to_text(&value).ok(),
        false => ctx.json_stringify(&value).ok().flatten().and_then(|json| json.to_string_lossy().ok()),
    };
    // Showing it may have thrown again.
    ctx.catch();
    let shown = shown.unwrap_or_else(|| value.type_name().into());
    Thrown {
        runaway: shown == "RangeError: Maximum call stack size exceeded",
        message: format!("threw {}", text::clip(&shown, 500)),
        line: stack.as_deref().and_then(line_in),
        ..Thrown::default()
    }
}
