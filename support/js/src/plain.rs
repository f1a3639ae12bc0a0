//! Takes plain data out of the engine as it stands, which spares a large result two copies as text.

use rquickjs::{Ctx, Object, Type};
use serde_json::Value;

use crate::binding::LARGEST_EXACT;
use crate::engine::{Error, MOST_RESULT_BYTES};

/// Deeper data is left to `JSON.stringify`, which knows a cycle when it meets one.
const DEEPEST: usize = 64;

pub struct Reader<'js> {
    prototype: Option<Object<'js>>,
    /// In bytes, as the engine's limits do not reach here.
    room: usize,
    text_bytes: usize,
}

impl<'js> Reader<'js> {
    /// `None` for anything that `JSON.stringify` has a rule about, such as a date or `undefined`.
    pub fn read(
        ctx: &Ctx<'js>,
        value: &rquickjs::Value<'js>,
        room: usize,
    ) -> Option<Result<Value, Error>> {
        let prototype = Object::new(ctx.clone()).ok()?.get_prototype();
        let mut reader = Reader { prototype, room, text_bytes: 0 };
        let read = reader.value(value, 0);
        if reader.text_bytes > MOST_RESULT_BYTES {
            Some(Err(Error::TooLarge))
        } else {
            read.map(Ok)
        }
    }

    fn value(&mut self, value: &rquickjs::Value<'js>, depth: usize) -> Option<Value> {
        self.room = self.room.checked_sub(size_of::<Value>()).filter(|_| depth < DEEPEST)?;
        match value.type_of() {
            Type::Null => Some(Value::Null),
            Type::Bool => value.as_bool().map(Value::from),
            Type::Int | Type::Float => {
                let number = value.as_number().filter(|it| it.abs() <= LARGEST_EXACT as f64)?;
                Some(if number.fract() == 0.0 { (number as i64).into() } else { number.into() })
            }
            Type::String => self.text(value.as_string()?.clone()).map(Value::from),
            Type::Array => {
                value.as_array()?.iter().map(|item| self.value(&item.ok()?, depth + 1)).collect()
            }
            Type::Object => {
                let object = value.as_object().filter(|it| it.get_prototype() == self.prototype)?;
                let member = |member: rquickjs::Result<_>| {
                    let (key, value) = member.ok()?;
                    Some((self.text(key)?, self.value(&value, depth + 1)?))
                };
                object.props().map(member).collect::<Option<_>>().map(Value::Object)
            }
            _ => None,
        }
    }

    fn text(&mut self, text: rquickjs::String<'js>) -> Option<String> {
        let text = text.to_cstring().ok()?;
        self.text_bytes += text.len();
        self.room = self.room.checked_sub(text.len())?;
        str::from_utf8(text.as_bytes()).ok().map(String::from)
    }
}
