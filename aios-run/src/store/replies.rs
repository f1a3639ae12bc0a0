//! People's replies, one file to a question, which any process may write and none may change.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::RunFolder;
use crate::error::{At, Error};
use crate::people::{Question, Reply, Signature};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<R> {
    version: u32,
    reply: R,
}

impl RunFolder {
    fn replies(&self) -> PathBuf {
        self.path.join("replies")
    }

    pub(crate) fn reply(&self, question_id: &str) -> Result<Option<Reply>, Error> {
        let path = self.replies().join(question_id);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.at(&path)?,
        };
        match serde_json::from_slice(&bytes).at(&path)? {
            Stored { version: VERSION, reply } => serde_json::from_value(reply).at(&path),
            Stored { version, .. } => {
                Err(format!("it is in format {version}; upgrade aios")).at(&path)
            }
        }
    }

    /// Whether it has had its reply, or its time.
    pub fn is_closed(&self, question: &Question) -> bool {
        question.is_overdue() || !matches!(self.reply(&question.id), Ok(None))
    }

    pub fn answerer(&self, question: &Question) -> Option<Signature> {
        match self.reply(&question.id).ok()?? {
            Reply::Answer { signature, .. } => Some(signature),
            Reply::Silence | Reply::Stale => None,
        }
    }

    /// Gives the reply that counts: this one, unless another came first. It is on the disk by then.
    pub(crate) fn reply_first(&self, question_id: &str, reply: &Reply) -> Result<Reply, Error> {
        let (folder, path) = (self.replies(), self.replies().join(question_id));
        let write = || {
            fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(&serde_json::to_vec(&Stored { version: VERSION, reply })?)?;
            file.as_file().sync_data()?;
            file.persist_noclobber(&path).map_err(|failure| failure.error)?;
            [&folder, &self.path].into_iter().try_for_each(|it| fs::File::open(it)?.sync_all())
        };
        match write() {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                self.reply(question_id)?.ok_or(error).at(&path)
            }
            written => written.map(|()| reply.clone()).at(&path),
        }
    }

    pub fn replied_questions(&self) -> impl Iterator<Item = String> + use<> {
        let entries = fs::read_dir(self.replies()).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok())
    }

    /// Their values are not kept past a run's success. Who answered, and when, is in the journal.
    pub(crate) fn erase_replies(&self) -> Result<(), Error> {
        let folder = self.replies();
        if folder.exists() { fs::remove_dir_all(&folder).at(&folder) } else { Ok(()) }
    }
}
