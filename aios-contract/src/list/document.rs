//! A JSON file that somebody else owns, written back in their layout.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use aios_spec::{Disk, Files};
use serde::Serialize;
use serde::de::{Deserialize, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::error::{At, Error};
use crate::project::write_atomically;

pub(crate) struct Document {
    pub path: PathBuf,
    pub value: Value,
    indent: String,
    has_crlf: bool,
}

impl Document {
    /// A file that is not there, or is empty, is `otherwise` if that is given.
    pub fn open(path: &Path, otherwise: Option<Value>) -> Result<Document, Error> {
        match (Disk.read(path), otherwise) {
            (Err(error), Some(value)) if error.kind() == ErrorKind::NotFound => {
                Document::parse(path, &value.to_string())
            }
            (Ok(text), Some(value)) if text.trim().is_empty() => {
                Document::parse(path, &value.to_string())
            }
            (read, _) => Document::parse(path, &read.at(path)?),
        }
    }

    pub fn parse(path: &Path, text: &str) -> Result<Document, Error> {
        let value =
            serde_json::from_str::<NoRepeats>(text).and_then(|_| serde_json::from_str(text));
        let value = value
            .map_err(|why| {
                format!(
                    "it is not valid JSON ({why}); nothing was changed, so mend it and try again"
                )
            })
            .at(path)?;
        let margin = |line: &str| line[..line.len() - line.trim_start().len()].to_owned();
        let indent = text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(margin)
            .find(|it| !it.is_empty());
        Ok(Document {
            path: path.into(),
            value,
            indent: indent.unwrap_or("  ".into()),
            has_crlf: text.contains("\r\n"),
        })
    }

    pub fn save(&self) -> Result<(), Error> {
        let mut bytes = Vec::new();
        let layout = PrettyFormatter::with_indent(self.indent.as_bytes());
        self.value.serialize(&mut Serializer::with_formatter(&mut bytes, layout)).at(&self.path)?;
        let text = String::from_utf8(bytes).at(&self.path)? + "\n";
        write_atomically(
            &self.path,
            if self.has_crlf { text.replace('\n', "\r\n") } else { text }.as_bytes(),
        )
    }
}

/// Any JSON in which no object has a key twice. Writing such a one back would lose a value.
struct NoRepeats;

impl<'de> Deserialize<'de> for NoRepeats {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<NoRepeats, D::Error> {
        deserializer.deserialize_any(NoRepeats)
    }
}

macro_rules! accept {
    ($($method:ident($($ty:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $ty)?) -> Result<NoRepeats, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for NoRepeats {
    type Value = NoRepeats;

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_str(&str));

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_f64<E: serde::de::Error>(self, number: f64) -> Result<NoRepeats, E> {
        if number.abs() < u64::MAX as f64 {
            Ok(self)
        } else {
            Err(E::custom("a number this large must be in quotes, to keep its digits"))
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<NoRepeats, A::Error> {
        while items.next_element::<NoRepeats>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<NoRepeats, A::Error> {
        let mut keys = HashSet::new();
        while let Some((key, NoRepeats)) = members.next_entry::<String, _>()? {
            if let Some(key) = keys.replace(key) {
                return Err(A::Error::custom(format!("the key `{key}` comes twice")));
            }
        }
        Ok(self)
    }
}
