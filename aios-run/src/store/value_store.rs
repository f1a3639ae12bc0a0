//! Where a record's values are kept: in its row, or in a file of their own if they are large.
//!
//! SQLite would write a large value twice, a page at a time, and be slower still to erase it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use aios_plugin_api::Values;
use rusqlite::types::{Value as Column, ValueRef};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::write_atomically;

const LARGEST_IN_A_ROW: usize = 256 * 1024;

/// For one of the journal's two columns of values. The column holds JSON, or the number of a file.
pub struct ValueStore {
    folder: PathBuf,
}

impl ValueStore {
    pub fn beside(journal: &Path, name: &str) -> ValueStore {
        ValueStore { folder: journal.with_file_name(name) }
    }

    fn file(&self, number: i64) -> PathBuf {
        self.folder.join(format!("{number:016x}.json"))
    }

    pub fn write<'v>(
        &self,
        values: impl Iterator<Item = (impl Serialize, &'v Arc<Value>)>,
    ) -> io::Result<Column> {
        let mut values = values.peekable();
        if values.peek().is_none() {
            return Ok(Column::Null);
        }
        let mut json = Vec::new();
        serde_json::Serializer::new(&mut json).collect_map(values)?;
        if json.len() <= LARGEST_IN_A_ROW {
            return String::from_utf8(json).map(Column::Text).map_err(io::Error::other);
        }
        let number = fastrand::i64(0..);
        write_atomically(&self.file(number), |file| file.write_all(&json))?;
        fs::File::open(&self.folder)?.sync_all()?;
        Ok(Column::Integer(number))
    }

    pub fn read(&self, column: ValueRef) -> io::Result<Values> {
        match column {
            ValueRef::Text(json) => Ok(serde_json::from_slice(json)?),
            ValueRef::Integer(number) => Ok(serde_json::from_slice(&fs::read(self.file(number))?)?),
            _ => Ok(Values::new()),
        }
    }

    /// Only once no row refers to them.
    pub fn erase_files(&self) -> io::Result<()> {
        if self.folder.exists() { fs::remove_dir_all(&self.folder) } else { Ok(()) }
    }
}
