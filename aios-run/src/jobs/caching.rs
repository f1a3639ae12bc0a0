//! Looking a step up in the cache, and storing its result.

use std::path::PathBuf;

use aios_plugin_api::{Prompt, Values, Work};
use aios_spec::StepId;

use super::{Jobs, in_background};
use crate::machine::{Answer, Site};
use crate::record::CheckResult;
use crate::stamp::{Change, Stamp, hash_value};
use crate::store::{Cache, CacheEntry};

impl Jobs<'_> {
    pub(super) async fn look_up(
        &self,
        id: StepId,
        inputs: &Values,
        refresh: bool,
        model: Option<String>,
    ) -> Answer {
        let mut stamp = Stamp::of_definition(&self.plan[id], &self.around.contents);
        inputs.iter().for_each(|(name, value)| stamp.add_input(name, hash_value(value)));
        if let Some(model) = model {
            let work = Work::Prompt(Box::new(Prompt { model, ..Prompt::default() }));
            stamp.add_model(self.around.executors.of(&work).and_then(|it| it.fingerprint(&work)));
        }
        let stamp = self.with_files(stamp, self.input_paths(id, inputs)).await;
        if refresh {
            return Answer::Miss { stamp, reason: "a fresh result is needed".into() };
        }
        let Some(CacheEntry { outputs, files, verdicts, .. }) =
            self.using_cache(|cache| cache.entry(&stamp))
        else {
            let latest = self
                .using_cache(|cache| cache.latest_stamp(&cache_name(&self.workflow, &self.site)));
            let changes =
                latest.as_ref().map(|latest| stamp.changes(latest)).filter(|it| !it.is_empty());
            let reason =
                changes.map_or("it is not cached yet".into(), |changes| Change::list(&changes));
            return Answer::Miss { stamp, reason };
        };
        match self.renewed(&files).await.changes(&files).as_slice() {
            [] => Answer::Hit { outputs, verdicts },
            changes => Answer::Miss {
                stamp,
                reason: format!("its output {} or is gone", Change::list(changes)),
            },
        }
    }

    pub(super) async fn store_in_cache(
        &self,
        id: StepId,
        outputs: &Values,
        verdicts: Vec<CheckResult>,
        stamp: &Stamp,
    ) {
        // If a file changed while the step ran, or since an interpreter may have loaded it, nobody
        // knows which version the result is from.
        if !stamp.agrees_with(&self.definitions) || self.renewed(stamp).await != *stamp {
            return;
        }
        let files = self.with_files(Stamp::default(), self.output_paths(id, outputs)).await;
        self.using_cache(|cache| {
            cache
                .store(
                    &cache_name(&self.workflow, &self.site),
                    stamp,
                    &CacheEntry { outputs, files, verdicts, stored_at: jiff::Timestamp::now() },
                )
                .map(Some)
        });
    }

    async fn renewed(&self, stamp: &Stamp) -> Stamp {
        self.with_files(stamp.clone(), stamp.paths()).await
    }

    pub(super) async fn with_files(&self, stamp: Stamp, paths: Vec<PathBuf>) -> Stamp {
        if paths.is_empty() {
            return stamp;
        }
        let around = self.around.clone();
        in_background(move || stamp.with_files(&paths, &around.contents)).await
    }

    /// A run is only slower without its cache, so after any trouble it goes on without.
    fn using_cache<T>(&self, work: impl FnOnce(&Cache) -> Result<Option<T>, String>) -> Option<T> {
        if self.is_cache_broken.get() {
            return None;
        }
        work(self.cache).unwrap_or_else(|why| {
            self.is_cache_broken.set(true);
            self.around.observer.warn(&why);
            None
        })
    }
}

pub(crate) fn cache_name(workflow: &str, site: &Site) -> String {
    format!("{workflow}#{}", site.name())
}
