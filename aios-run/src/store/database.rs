//! Opening SQLite files, and getting from SQLite what the system really said.

use std::error::Error;
use std::fs::File;
use std::io;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags};
use rustix::fs::Access;

pub fn open(path: &Path, creates: bool) -> io::Result<Connection> {
    let mut flags = OpenFlags::default();
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, creates);
    // Even a reader makes a log beside the file, unless it is told that nothing can change.
    let is_frozen =
        !creates && is_writable(path.parent().unwrap_or(path)).is_err() && !log(path).exists();
    let opened = if is_frozen {
        let encoded = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        Connection::open_with_flags(format!("file:{encoded}?immutable=1"), flags)
    } else {
        Connection::open_with_flags(path, flags)
    };
    opened.map_err(|error| {
        let by_hand = File::options().append(true).create(creates).open(path);
        by_hand.err().unwrap_or_else(|| io::Error::other(error))
    })
}

pub fn is_writable(folder: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(folder, Access::WRITE_OK)?)
}

pub fn log(database: &Path) -> std::path::PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

/// SQLite's own words for most of the system's errors are "disk I/O error".
#[allow(unsafe_code)]
pub fn explain(connection: &Connection, error: &(dyn Error + 'static)) -> String {
    // SAFETY: the handle lives as long as the connection, and the call only reads from it.
    let number = unsafe { rusqlite::ffi::sqlite3_system_errno(connection.handle()) };
    match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::CannotOpen | ErrorCode::SystemIoFailure) if number != 0 => {
            io::Error::from_raw_os_error(number).to_string()
        }
        _ => error.to_string(),
    }
}
