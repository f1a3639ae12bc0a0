//! Reads a run's records from the store, which takes neither the server nor a worker.

use std::path::{Path, PathBuf};

use aios_run::remote::{Batch, Mirror};
use aios_spec::Config;

use crate::error::Error;
use crate::store::{Store, batch_name};

pub struct Archive {
    pub(crate) store: Store,
    pub(crate) root: PathBuf,
}

impl Archive {
    pub fn of(root: &Path, config: &Config) -> Result<Archive, Error> {
        Ok(Archive { store: Store::of(root, config)?, root: root.into() })
    }

    pub async fn has_run(&self, run_id: &str) -> Result<bool, Error> {
        self.store.has(&batch_name(run_id, 0)).await
    }

    /// Gives whether there was anything new.
    pub async fn catch_up(&self, mirror: &mut Mirror) -> Result<bool, Error> {
        let (folder, before) = (mirror.folder().clone(), mirror.report().records);
        while let Some(batch) =
            self.store.read::<Batch>(&batch_name(&folder.id, mirror.report().records)).await?
        {
            let out = folder.output_folder(mirror.report().opening.options.out.as_deref());
            let (news, _) =
                self.store.fetch_files(&batch.published, &out, &folder.displaced_folder()).await?;
            news.iter().for_each(|news| mirror.observer().warn(news));
            mirror.take(batch)?;
        }
        Ok(mirror.report().records > before)
    }

    /// Puts the run's `file` values in the project, as a run on this machine would have left them.
    pub async fn fetch_files(&self, mirror: &Mirror) -> Result<(), Error> {
        let files = mirror.report().manifest();
        let (news, _) =
            self.store.fetch_files(&files, &self.root, &mirror.folder().displaced_folder()).await?;
        news.iter().for_each(|news| mirror.observer().warn(news));
        Ok(())
    }
}
