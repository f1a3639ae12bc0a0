//! Reads a run's records from the store, which takes neither the server nor a worker.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_run::remote::{Batch, Manifest, Mirror};
use aios_run::{Claim, Observer};
use aios_spec::Config;

use crate::error::Error;
use crate::files::{Destination, Rule, travels};
use crate::store::{Store, batch_name};

pub struct Archive {
    pub(crate) store: Store,
    pub(crate) root: PathBuf,
    config: Arc<Config>,
}

impl Archive {
    pub fn of(root: &Path, config: Arc<Config>) -> Result<Archive, Error> {
        Ok(Archive { store: Store::of(root, &config)?, root: root.into(), config })
    }

    pub fn mirror(&self, claim: Claim, observer: Arc<dyn Observer>) -> Result<Mirror, Error> {
        Ok(Mirror::open(claim, &self.config, observer)?)
    }

    pub async fn has_run(&self, run_id: &str) -> Result<bool, Error> {
        self.store.has(&batch_name(run_id, 0)).await
    }

    /// Takes each new batch, and leaves its files here as a local run would have. Gives whether there was any.
    pub async fn catch_up(&self, mirror: &mut Mirror) -> Result<bool, Error> {
        let (folder, before) = (mirror.folder().clone(), mirror.report().records);
        while let Some(batch) =
            self.store.read::<Batch>(&batch_name(&folder.id, mirror.report().records)).await?
        {
            let (out, aside) = (
                folder.output_folder(mirror.report().opening.options.out.as_deref()),
                folder.displaced_folder(),
            );
            let at = batch.at.try_into().map_err(|it| self.store.error(it))?;
            let rule = |replaced| Rule::KeepIfNewer { at, replaced };
            let nothing = Manifest::default();
            for (files, folder, rule) in [
                (&batch.given, &self.root, Rule::Keep),
                (&batch.files, &self.root, rule(&batch.replaced)),
                (&batch.published, &out, rule(&nothing)),
            ] {
                let fetched = self
                    .store
                    .fetch_files(
                        files,
                        Destination {
                            folder,
                            aside: &aside,
                            rule,
                            is_output: std::ptr::eq(folder, &out),
                        },
                    )
                    .await?;
                fetched.warnings.iter().for_each(|warning| mirror.observer().warn(warning));
                for file in fetched.lacking.iter().filter(|it| travels(it)) {
                    mirror.observer().warn(&format!("the store no longer has {}", file.display()));
                }
            }
            mirror.take(batch)?;
        }
        Ok(mirror.report().records > before)
    }
}
