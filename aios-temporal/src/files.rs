//! Carries `file` values through the store, where each is known by its content.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};

use aios_run::hash_content;
use aios_run::remote::Manifest;
use object_store::ObjectStoreExt;
use object_store::buffered::{BufReader, BufWriter};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::error::Error;
use crate::store::Store;

/// A stored file starts with one byte, which says whether it is a program.
const EXECUTABLE: u8 = b'x';

impl Store {
    /// The manifest's paths start from `folder`.
    pub async fn send_files(&self, manifest: &Manifest, folder: &Path) -> Result<(), Error> {
        for (path, hash) in manifest.iter().filter(|(path, _)| travels(path)) {
            let path = folder.join(path);
            if !self.has(&name(hash)).await? {
                self.send(&path, hash).await.map_err(Error::at(&path))?;
            }
        }
        Ok(())
    }

    async fn send(&self, path: &Path, hash: &str) -> std::io::Result<()> {
        let mut file = tokio::fs::File::open(path).await?;
        let is_a_program = file.metadata().await?.permissions().mode() & 0o100 != 0;
        let mut stored = BufWriter::new(self.objects.clone(), name(hash).into());
        stored.write_u8(if is_a_program { EXECUTABLE } else { b'-' }).await?;
        tokio::io::copy(&mut file, &mut stored).await?;
        if hash_of(path).await.as_deref() != Some(hash) {
            stored.abort().await?;
            return Err(std::io::Error::other("it changed while it was being sent"));
        }
        stored.shutdown().await
    }

    /// Puts each file in its place under `folder`. What was there goes to `aside`, unless the store
    /// has it. Gives a sentence for each file that was set aside, and the files that could not be had.
    pub async fn fetch_files<'m>(
        &self,
        manifest: &'m Manifest,
        folder: &Path,
        aside: &Path,
    ) -> Result<(Vec<String>, Vec<&'m Path>), Error> {
        let (mut news, mut lacking) = (Vec::new(), Vec::new());
        for (within, hash) in manifest.iter() {
            let (path, stored) = (folder.join(within), name(hash).into());
            let present = hash_of(&path).await;
            if present.as_deref() == Some(hash) {
                continue;
            }
            let Some(meta) =
                self.if_there(self.objects.head(&stored).await)?.filter(|_| travels(within))
            else {
                lacking.push(within);
                continue;
            };
            let copy = receive(BufReader::new(self.objects.clone(), &meta), &path)
                .await
                .map_err(Error::at(&path))?;
            if hash_of(copy.path()).await.as_deref() != Some(hash) {
                return Err(self.error(format!("{stored} is damaged")));
            }
            if let Some(present) = present
                && !self.has(&name(&present)).await?
            {
                let kept = aside.join(present).join(within.file_name().unwrap_or_default());
                fs::create_dir_all(kept.parent().unwrap_or(aside))
                    .and_then(|()| fs::copy(&path, &kept))
                    .map_err(Error::at(&kept))?;
                news.push(format!(
                    "{} is now as the run has it; what was there is in {}",
                    path.display(),
                    kept.display()
                ));
            }
            copy.persist(&path).map_err(Error::at(&path))?;
        }
        Ok((news, lacking))
    }
}

async fn receive(mut stored: BufReader, beside: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    let folder = beside.parent().unwrap_or(beside);
    fs::create_dir_all(folder)?;
    let mode = if stored.read_u8().await? == EXECUTABLE { 0o777 } else { 0o666 };
    let copy =
        tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    let mut file = tokio::fs::File::from_std(copy.reopen()?);
    tokio::io::copy_buf(&mut stored, &mut file).await?;
    Ok(copy)
}

async fn hash_of(path: &Path) -> Option<String> {
    let path = path.to_owned();
    tokio::task::spawn_blocking(move || hash_content(&path)).await.ok()?.ok()
}

/// A file outside the project is never sent or written. Each machine must have it already.
fn travels(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

fn name(hash: &str) -> String {
    format!("files/{hash}")
}
