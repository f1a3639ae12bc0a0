//! What a name in scope stands for, and the copy of it that code gets.

use std::sync::Arc;

use rquickjs::object::Property;
use rquickjs::{Array, BigInt, Ctx, Function, IntoJs, Object};
use serde_json::Value;

pub const LARGEST_EXACT: u64 = (1 << 53) - 1;

#[derive(Clone)]
pub enum Binding {
    Value(Arc<Value>),
    Object(Vec<(String, Arc<Value>)>),
    Undefined,
    Tool,
}

impl Binding {
    pub fn object<'v>(members: impl IntoIterator<Item = (&'v String, &'v Arc<Value>)>) -> Binding {
        Binding::Object(members.into_iter().map(|(name, it)| (name.clone(), it.clone())).collect())
    }

    /// What is left of `room`, in bytes of JSON or thereabouts. A tool fits in none.
    pub(crate) fn fit_in(&self, room: usize) -> Option<usize> {
        match self {
            Binding::Value(value) => fit_in(room, value),
            Binding::Object(members) => {
                members.iter().try_fold(room, |room, (_, it)| fit_in(room, it))
            }
            Binding::Undefined => Some(room),
            Binding::Tool => None,
        }
    }

    pub(crate) fn copy<'js>(
        &self,
        ctx: &Ctx<'js>,
        name: &str,
    ) -> rquickjs::Result<rquickjs::Value<'js>> {
        match self {
            Binding::Value(value) => copy(ctx, value),
            Binding::Object(members) => object(ctx, members.iter().map(|(name, it)| (name, &**it))),
            Binding::Undefined => ().into_js(ctx),
            Binding::Tool => {
                ctx.globals().get::<_, Object>("__aios")?.get::<_, Function>("tool")?.call((name,))
            }
        }
    }
}

fn fit_in(room: usize, value: &Value) -> Option<usize> {
    let room = room.checked_sub(value.as_str().map_or(4, |text| text.len() + 2))?;
    match value {
        Value::Array(items) => items.iter().try_fold(room, fit_in),
        Value::Object(members) => members
            .iter()
            .try_fold(room, |room, (key, it)| fit_in(room.checked_sub(key.len())?, it)),
        _ => Some(room),
    }
}

/// Not by way of JSON text, which would be one more copy of a large value.
fn copy<'js>(ctx: &Ctx<'js>, value: &Value) -> rquickjs::Result<rquickjs::Value<'js>> {
    match value {
        Value::Null => Ok(rquickjs::Value::new_null(ctx.clone())),
        Value::Bool(truth) => truth.into_js(ctx),
        Value::Number(number) => match (number.as_u64(), number.as_i64()) {
            (Some(whole), _) if whole > LARGEST_EXACT => {
                BigInt::from_u64(ctx.clone(), whole).into_js(ctx)
            }
            (_, Some(whole)) if whole.unsigned_abs() > LARGEST_EXACT => {
                BigInt::from_i64(ctx.clone(), whole).into_js(ctx)
            }
            _ => number.as_f64().into_js(ctx),
        },
        Value::String(text) => text.into_js(ctx),
        Value::Array(items) => {
            let array = Array::new(ctx.clone())?;
            for (at, item) in items.iter().enumerate() {
                array.set(at, copy(ctx, item)?)?;
            }
            Ok(array.into_value())
        }
        Value::Object(members) => object(ctx, members.iter()),
    }
}

/// Members are defined and not assigned, so that `__proto__` is a key like any other.
fn object<'js, 'v>(
    ctx: &Ctx<'js>,
    members: impl Iterator<Item = (&'v String, &'v Value)>,
) -> rquickjs::Result<rquickjs::Value<'js>> {
    let object = Object::new(ctx.clone())?;
    for (name, value) in members {
        // Given bare bytes, the engine could take `é` for a key `Ã©` that it knows.
        let key = rquickjs::String::from_str(ctx.clone(), name)?;
        object
            .prop(key, Property::from(copy(ctx, value)?).writable().enumerable().configurable())?;
    }
    Ok(object.into_value())
}
