//! Where a settlement's values are kept: in its row, or in a file of their own if they are large.
//!
//! SQLite would write a large value twice, a page at a time, and be slower still to erase it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use aios_plugin_api::Values;
use rusqlite::types::{Value as Column, ValueRef};
use serde::Serializer;

use super::write_atomically;
use crate::record::Settlement;

const LARGEST_IN_A_ROW: usize = 256 * 1024;

/// For one of the journal's two columns of values. The column holds JSON, or the number of a file.
pub struct ValueStore {
    folder: PathBuf,
    persisted: bool,
}

impl ValueStore {
    pub fn beside(journal: &Path, persisted: bool) -> ValueStore {
        ValueStore {
            folder: journal.with_file_name(if persisted { "persisted" } else { "passing" }),
            persisted,
        }
    }

    fn file(&self, number: i64) -> PathBuf {
        self.folder.join(format!("{number:016x}.json"))
    }

    pub fn write(&self, settlement: &Settlement) -> io::Result<Column> {
        let mut outputs =
            settlement.outputs.iter().filter(|it| it.persisted == self.persisted).peekable();
        if outputs.peek().is_none() {
            return Ok(Column::Null);
        }
        let mut json = Vec::new();
        serde_json::Serializer::new(&mut json)
            .collect_map(outputs.map(|output| (&output.name, &output.value)))?;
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
