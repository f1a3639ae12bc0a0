//! Carries `file` values through the store, where each is known by its content.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};
use std::time::SystemTime;

use aios_run::hash_content;
use aios_run::remote::{Manifest, stays_inside};
use object_store::ObjectStoreExt;
use object_store::buffered::{BufReader, BufWriter};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::error::Error;
use crate::store::Store;

/// Where files are put.
pub struct Destination<'d> {
    pub folder: &'d Path,
    /// For what they take the place of, unless the store has that.
    pub aside: &'d Path,
    pub rule: Rule<'d>,
    /// A link is written through, as a script would, except in an output folder.
    pub is_output: bool,
}

/// What becomes of a file that is there already, and differs.
#[derive(Clone, Copy)]
pub enum Rule<'r> {
    Replace,
    Keep,
    /// The run made its version `at` that time, in the place of these. Anything newer stays.
    KeepIfNewer {
        at: SystemTime,
        replaced: &'r Manifest,
    },
}

#[derive(Default)]
pub struct Fetched<'m> {
    pub warnings: Vec<String>,
    /// Those that could not be had.
    pub lacking: Vec<&'m Path>,
}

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

    /// A stored file starts with its permissions, in two bytes.
    async fn send(&self, path: &Path, hash: &str) -> std::io::Result<()> {
        let mut file = tokio::fs::File::open(path).await?;
        let mut stored = BufWriter::new(self.objects.clone(), name(hash).into());
        stored.write_u16((file.metadata().await?.permissions().mode() & 0o777) as u16).await?;
        tokio::io::copy(&mut file, &mut stored).await?;
        if hash_of(path).await.as_deref() != Some(hash) {
            stored.abort().await?;
            return Err(std::io::Error::other("it changed while it was being sent"));
        }
        stored.shutdown().await
    }

    pub async fn fetch_files<'m>(
        &self,
        manifest: &'m Manifest,
        to: Destination<'_>,
    ) -> Result<Fetched<'m>, Error> {
        let mut fetched = Fetched::default();
        for (within, hash) in manifest.iter() {
            let path = to.folder.join(within);
            let present = hash_of(&path).await;
            match (present.as_deref(), to.rule) {
                (Some(present), _) if present == hash => continue,
                (Some(_), Rule::Keep) => continue,
                (Some(present), Rule::KeepIfNewer { at, replaced })
                    if replaced.get(within) != Some(present)
                        && path
                            .metadata()
                            .and_then(|it| it.modified())
                            .is_ok_and(|then| then > at) =>
                {
                    fetched.warnings.push(format!(
                        "{} is newer than the run's, and is left as it is",
                        path.display()
                    ));
                    continue;
                }
                _ if !travels(within) || !self.has(&name(hash)).await? => {
                    fetched.lacking.push(within);
                    continue;
                }
                (Some(present), _) if !self.has(&name(present)).await? => {
                    let kept = to.aside.join(present).join(within.file_name().unwrap_or_default());
                    fs::create_dir_all(to.aside.join(present))
                        .and_then(|()| fs::copy(&path, &kept))
                        .map_err(Error::at(&kept))?;
                    fetched.warnings.push(format!(
                        "{} is now as the run has it; what was there is in {}",
                        path.display(),
                        kept.display()
                    ));
                }
                _ => {}
            }
            let made_at =
                if let Rule::KeepIfNewer { at, .. } = to.rule { at } else { SystemTime::now() };
            let path = match to.is_output {
                true => {
                    stays_inside(to.folder, &path).map(|()| path).map_err(Error::at(to.folder))?
                }
                false => path.canonicalize().unwrap_or(path),
            };
            self.receive(hash, &path, made_at).await.map_err(Error::at(&path))?;
        }
        Ok(fetched)
    }

    /// A file that is there keeps its permissions.
    async fn receive(&self, hash: &str, path: &Path, made_at: SystemTime) -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut stored =
            BufReader::new(self.objects.clone(), &self.objects.head(&name(hash).into()).await?);
        let permissions = Permissions::from_mode(stored.read_u16().await?.into());
        let copy = tempfile::NamedTempFile::new_in(folder)?;
        tokio::io::copy_buf(&mut stored, &mut tokio::fs::File::from_std(copy.reopen()?)).await?;
        if hash_of(copy.path()).await.as_deref() != Some(hash) {
            return Err(std::io::Error::other(format!("{} in the store is damaged", name(hash))));
        }
        copy.as_file()
            .set_permissions(path.metadata().map_or(permissions, |it| it.permissions()))?;
        copy.as_file().set_modified(made_at)?;
        copy.persist(path).map(drop).map_err(|failure| failure.error)
    }
}

async fn hash_of(path: &Path) -> Option<String> {
    let path = path.to_owned();
    tokio::task::spawn_blocking(move || hash_content(&path)).await.ok()?.ok()
}

/// A file outside the project is never sent or written. Each machine must have it already.
pub fn travels(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

fn name(hash: &str) -> String {
    format!("files/{hash}")
}
