//! The commands' dealings with Temporal, which only a build with the feature `temporal` has.

#[cfg(not(feature = "temporal"))]
mod absent;
#[cfg(feature = "temporal")]
mod runs;
#[cfg(feature = "temporal")]
mod worker;

use aios_run::{RunFolder, Store};

#[cfg(not(feature = "temporal"))]
pub use self::absent::{cancel, carry_on, catch_up, send_answer, submit, worker};
#[cfg(feature = "temporal")]
pub use self::{
    runs::{cancel, carry_on, catch_up, send_answer, submit},
    worker::worker,
};

/// The run that a command names, with all that its workers have recorded if it is on Temporal.
/// With `address`, it may be one that this machine has not seen.
pub fn find(store: &Store, run: Option<&str>, address: Option<&str>) -> anyhow::Result<RunFolder> {
    let known = store.find(run).and_then(|folder| Ok((folder.summary()?, folder)));
    match (known, run.filter(|_| address.is_some())) {
        (Ok((Some(summary), folder)), _) if summary.temporal.is_some() => {
            catch_up(store, &folder.id)
        }
        (Ok((Some(_), folder)), _) => {
            anyhow::ensure!(
                address.is_none(),
                "the run {} is not on Temporal, and cannot move there",
                folder.id
            );
            Ok(folder)
        }
        (_, Some(unseen)) => catch_up(store, unseen),
        (Ok((None, folder)), None) if folder.last_written().is_none() => {
            anyhow::bail!(
                "the run {} has no journal here; if it is on Temporal, add `--temporal ADDRESS`",
                folder.id
            )
        }
        (known, None) => Ok(known?.1),
    }
}
