//! The folder or bucket that a project's submitters and workers share.
//!
//! | Name | Holds |
//! |---|---|
//! | `key` | what seals the payloads in Temporal's history |
//! | `runs/RUN/N` | the batch of records that follows the first N |
//! | `runs/RUN/namespace` | where in Temporal the run is |
//! | `payloads/ID` | a payload that is too large for the history |
//! | `files/HASH`, `cache/HASH`, `projects/HASH` | `file` values, cache entries, and workflows as submitted |

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;

use aios_run::remote::Batch;
use aios_spec::Config;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Error;

const VARIABLE: &str = "AIOS_STORE";
const VERSION: u32 = 1;

#[derive(Clone)]
pub struct Store {
    pub location: String,
    pub objects: Arc<dyn ObjectStore>,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    content: T,
}

impl Store {
    pub fn of(root: &Path, config: &Config) -> Result<Store, Error> {
        let chosen = std::env::var(VARIABLE)
            .ok()
            .filter(|it| !it.is_empty())
            .or(config.temporal.store.clone());
        let location = match chosen {
            Some(url) if url.contains("://") => url,
            Some(folder) => root.join(folder).display().to_string(),
            None => aios_run::Store::of(root).make_folder("store".as_ref())?.display().to_string(),
        };
        match open(&location) {
            Ok(objects) => Ok(Store { location, objects }),
            Err(cause) => Err(Error::Store { location, cause: cause.to_string() }),
        }
    }

    pub fn error(&self, cause: impl ToString) -> Error {
        Error::Store { location: self.location.clone(), cause: cause.to_string() }
    }

    pub async fn has(&self, name: &str) -> Result<bool, Error> {
        Ok(self.if_there(self.objects.head(&name.into()).await)?.is_some())
    }

    pub async fn get(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let bytes = async { self.objects.get(&name.into()).await?.bytes().await };
        Ok(self.if_there(bytes.await)?.map(Vec::from))
    }

    /// Gives whether it was put, which with `PutMode::Create` it is not if one is there.
    pub async fn put(&self, name: &str, bytes: Vec<u8>, mode: PutMode) -> Result<bool, Error> {
        match self.objects.put_opts(&name.into(), bytes.into(), mode.into()).await {
            Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
            put => put.map(|_| true).map_err(|cause| self.error(cause)),
        }
    }

    pub async fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let Some(bytes) = self.get(name).await? else { return Ok(None) };
        let damaged = |cause| self.error(format!("{name} is damaged: {cause}"));
        match serde_json::from_slice::<Stored<&serde_json::value::RawValue>>(&bytes)
            .map_err(damaged)?
        {
            Stored { version: ..=VERSION, content } => {
                serde_json::from_str(content.get()).map_err(damaged)
            }
            Stored { version, .. } => {
                Err(self.error(format!("{name} is in format {version}; upgrade aios")))
            }
        }
    }

    pub async fn write(
        &self,
        name: &str,
        content: &impl Serialize,
        mode: PutMode,
    ) -> Result<bool, Error> {
        self.put(name, self.encode(content)?, mode).await
    }

    /// Gives whether the batch now has its place. If another sitting's has it, this one's is over.
    pub async fn file(&self, run_id: &str, batch: &Batch) -> Result<bool, Error> {
        let (name, bytes) = (batch_name(run_id, batch.after), self.encode(batch)?);
        Ok(self.put(&name, bytes.clone(), PutMode::Create).await?
            || self.get(&name).await? == Some(bytes))
    }

    fn encode(&self, content: &impl Serialize) -> Result<Vec<u8>, Error> {
        serde_json::to_vec(&Stored { version: VERSION, content }).map_err(|cause| self.error(cause))
    }

    fn if_there<T>(&self, found: object_store::Result<T>) -> Result<Option<T>, Error> {
        match found {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => found.map(Some).map_err(|cause| self.error(cause)),
        }
    }
}

pub fn batch_name(run_id: &str, after: u32) -> String {
    format!("runs/{run_id}/{after}")
}

fn open(location: &str) -> Result<Arc<dyn ObjectStore>, Box<dyn std::error::Error>> {
    match location.split_once("://") {
        None => {
            DirBuilder::new().recursive(true).mode(0o770).create(location)?;
            Ok(Arc::new(LocalFileSystem::new_with_prefix(location)?.with_fsync(true)))
        }
        Some(("s3", rest)) => {
            let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
            Ok(Arc::new(PrefixStore::new(
                AmazonS3Builder::from_env().with_bucket_name(bucket).build()?,
                prefix,
            )))
        }
        Some(_) => Err("name a folder, or `s3://BUCKET/PREFIX`".into()),
    }
}
