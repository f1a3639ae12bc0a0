//! Where texts come from.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const MAX_TEXT_BYTES: u64 = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
}

pub trait Files: Sync {
    fn kind(&self, path: &Path) -> Option<FileKind>;
    /// The file's text, without a byte order mark.
    fn read(&self, path: &Path) -> io::Result<String>;
    fn read_bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read(path).map(String::into_bytes)
    }
    /// What the folder holds, sorted, without links to folders.
    fn list(&self, folder: &Path) -> Vec<PathBuf>;
    /// The same, and whether each is a folder.
    fn entries(&self, folder: &Path) -> Vec<(PathBuf, bool)> {
        let with_kind = |path: PathBuf| {
            let is_a_folder = self.kind(&path) == Some(FileKind::Directory);
            (path, is_a_folder)
        };
        self.list(folder).into_iter().map(with_kind).collect()
    }
}

pub struct Disk;

impl Disk {
    /// Readers see the old file or the new one. It keeps its permissions, and a link to it stays a link.
    pub fn replace(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .prefix(".aios-")
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        if let Ok(earlier) = path.metadata() {
            file.as_file().set_permissions(earlier.permissions())?;
        }
        file.write_all(content)?;
        file.as_file().sync_data()?;
        file.persist(&path).map(drop).map_err(|failure| failure.error)
    }
}

impl Files for Disk {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        let is_directory = path.metadata().ok()?.is_dir();
        Some(if is_directory { FileKind::Directory } else { FileKind::File })
    }

    fn read_bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let too_large = || io::Error::other("it is larger than the limit of 128 MiB");
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        if size > MAX_TEXT_BYTES {
            return Err(too_large());
        }
        // The allocator sets much aside for each size of block, so a folder's files keep to a few sizes.
        let room = if size < 1 << 16 { size.next_power_of_two() } else { size };
        let mut bytes = Vec::with_capacity(room as usize);
        if file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_TEXT_BYTES {
            return Err(too_large());
        }
        Ok(bytes)
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        let mut text = String::from_utf8(self.read_bytes(path)?).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.split(|&byte| byte == b'\n').count();
            io::Error::other(format!("line {line} is not UTF-8 text; save the file as UTF-8"))
        })?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Ok(text)
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        self.entries(folder).into_iter().map(|(path, _)| path).collect()
    }

    fn entries(&self, folder: &Path) -> Vec<(PathBuf, bool)> {
        let with_kind = |entry: fs::DirEntry| {
            let (path, kind) = (entry.path(), entry.file_type());
            let leads_to_a_folder = kind.as_ref().is_ok_and(|it| it.is_symlink()) && path.is_dir();
            (!leads_to_a_folder).then(|| (path, kind.is_ok_and(|it| it.is_dir())))
        };
        let mut entries: Vec<_> =
            folder.read_dir().into_iter().flatten().flatten().filter_map(with_kind).collect();
        entries.sort_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
        entries
    }
}
