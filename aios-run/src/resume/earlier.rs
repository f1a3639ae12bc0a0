//! How far the steps inside steps had come in earlier sittings.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::machine::Past;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Earlier {
    /// Each with a hash of what its frame was given.
    by_id: HashMap<String, (String, Past)>,
    /// The ids of the finished items, by their container's and that hash.
    items: HashMap<String, Vec<String>>,
}

impl Earlier {
    pub(super) fn add(&mut self, id: &str, given: &str, past: Past) {
        if let (Some(key), Past::Finished { question: None, .. }) = (item_key(id, given), &past) {
            self.items.entry(key).or_default().push(id.into());
        }
        self.by_id.insert(id.into(), (given.into(), past));
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &String> {
        self.by_id.keys()
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        self.by_id.contains_key(id)
    }

    pub(crate) fn take(&mut self, id: &str, given: &str) -> Option<Past> {
        self.by_id.get(id).filter(|(then, _)| then == given)?;
        self.by_id.remove(id).map(|(_, past)| past)
    }

    /// The result of an equal item, as when one before it has since been taken out of the array.
    pub(crate) fn take_from_another_place(&mut self, id: &str, given: &str) -> Option<Past> {
        if self.items.is_empty() {
            return None;
        }
        let places = self.items.get_mut(&item_key(id, given)?)?;
        std::iter::from_fn(|| places.pop())
            .find_map(|place| self.by_id.remove(&place))
            .map(|(_, past)| past)
    }
}

fn item_key(id: &str, given: &str) -> Option<String> {
    let (container, _) = id.strip_suffix(']')?.rsplit_once('[')?;
    Some(format!("{container} {given}"))
}
