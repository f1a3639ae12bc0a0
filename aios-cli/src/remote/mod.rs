//! The commands' dealings with Temporal, which only a build with the feature `temporal` has.

cfg_select! {
    feature = "temporal" => {
        mod runs;
        mod worker;
        pub use runs::{cancel, carry_on, catch_up, send_answer, submit};
        pub use worker::worker;
    }
    _ => {
        mod absent;
        pub use absent::{cancel, carry_on, catch_up, send_answer, submit, worker};
    }
}

use aios_run::{RunFolder, Store};

/// The run that a command names, with all that its workers have recorded if it is on Temporal.
/// With `address`, it may be one that this machine has not seen.
pub fn find(
    store: &Store,
    run: Option<&str>,
    address: Option<&str>,
    with_files: bool,
) -> anyhow::Result<RunFolder> {
    let known = store.find(run).and_then(|folder| Ok((folder.summary()?, folder)));
    match (known, run.filter(|_| address.is_some())) {
        (Ok((Some(summary), folder)), _) if summary.temporal.is_some() => {
            catch_up(store, &folder.id, with_files)
        }
        (Ok((Some(_), folder)), _) => {
            anyhow::ensure!(
                address.is_none(),
                "the run {} is not on Temporal, and cannot move there",
                folder.id
            );
            Ok(folder)
        }
        (_, Some(unseen)) => catch_up(store, unseen, with_files),
        (known, None) => Ok(known?.1),
    }
}
