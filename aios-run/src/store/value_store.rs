//! Where a record's values are kept: in its row, or in a file of their own if they are large.
//!
//! SQLite would write a large value twice, a page at a time, and be slower still to erase it.

use std::fs;
use std::io::{self, BufWriter, IntoInnerError, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_plugin_api::Values;
use crc32fast::Hasher;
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

    /// What the column holds, and the checksum of the values.
    pub fn write<'v>(
        &self,
        values: impl Iterator<Item = (impl Serialize, &'v Arc<Value>)> + Clone,
    ) -> io::Result<(Column, u32)> {
        if values.clone().next().is_none() {
            return Ok((Column::Null, 0));
        }
        let write = |target: &mut dyn Write, room| {
            let mut tally = Tally { target, room, sum: Hasher::new() };
            let mut buffered = BufWriter::with_capacity(512, &mut tally);
            serde_json::Serializer::new(&mut buffered).collect_map(values.clone())?;
            buffered.into_inner().map_err(IntoInnerError::into_error)?;
            io::Result::Ok(tally.sum.finalize())
        };
        let mut json = Vec::new();
        if let Ok(sum) = write(&mut json, LARGEST_IN_A_ROW) {
            return Ok((Column::Text(String::from_utf8(json).map_err(io::Error::other)?), sum));
        }
        let (number, mut sum) = (fastrand::i64(0..), 0);
        write_atomically(&self.file(number), |file| write(file, usize::MAX).map(|it| sum = it))?;
        fs::File::open(&self.folder)?.sync_all()?;
        Ok((Column::Integer(number), sum))
    }

    pub fn read(&self, column: ValueRef) -> io::Result<(Values, u32)> {
        let parse = |json: &[u8]| Ok((serde_json::from_slice(json)?, crc32fast::hash(json)));
        match column {
            ValueRef::Text(json) => parse(json),
            ValueRef::Integer(number) => parse(&fs::read(self.file(number))?),
            _ => Ok((Values::new(), 0)),
        }
    }

    /// Only once no row refers to them.
    pub fn erase_files(&self) -> io::Result<()> {
        if self.folder.exists() { fs::remove_dir_all(&self.folder) } else { Ok(()) }
    }
}

/// Adds up what passes through it, and refuses more than it has room for.
struct Tally<'t> {
    target: &'t mut dyn Write,
    room: usize,
    sum: Hasher,
}

impl Write for Tally<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.room = self.room.checked_sub(bytes.len()).ok_or(io::ErrorKind::FileTooLarge)?;
        self.sum.update(bytes);
        self.target.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.target.flush()
    }
}
