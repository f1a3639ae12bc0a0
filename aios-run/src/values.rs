//! A step's values, as scripts and checks see them.

use std::sync::Arc;

use aios_plugin_api::Values;
use serde_json::Value;

/// Turns inputs named `a.b` into `a: { b }`, so that code reads them as they are written.
pub(crate) fn nest(declared: &Values) -> Values {
    let mut nested: Values = declared.clone();
    nested.retain(|name, _| !name.contains('.'));
    for (name, value) in declared {
        let Some((root, path)) = name.split_once('.') else { continue };
        let whole = Arc::make_mut(nested.entry(root.to_owned()).or_default());
        let place = path.split('.').try_fold(whole, |place, key| {
            (place.is_null() || place.is_object()).then(|| &mut place[key])
        });
        if let Some(place) = place {
            *place = Value::clone(value);
        }
    }
    nested
}

/// The part of `value` that `path` leads to.
pub(crate) fn pick(value: &Arc<Value>, path: &[String]) -> Option<Arc<Value>> {
    if path.is_empty() {
        return Some(value.clone());
    }
    let part = path.iter().try_fold(&**value, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        other => other.get(key),
    });
    part.cloned().map(Arc::new)
}

pub(crate) fn to_object<'v>(
    values: impl IntoIterator<Item = (&'v String, &'v Arc<Value>)>,
) -> Value {
    values.into_iter().map(|(name, value)| (name.clone(), Value::clone(value))).collect()
}

pub(crate) fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
