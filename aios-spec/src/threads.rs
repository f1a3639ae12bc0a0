//! Whether work can be shared out among threads.

use std::error::Error;
use std::sync::LazyLock;

/// Rayon panics where it cannot start its own, as under a limit on processes.
pub(crate) fn are_at_hand() -> bool {
    // An error with no cause says only that the pool is there already.
    static HAVE_STARTED: LazyLock<bool> = LazyLock::new(|| {
        !rayon::ThreadPoolBuilder::new().build_global().is_err_and(|it| it.source().is_some())
    });
    rayon::current_thread_index().is_some() || *HAVE_STARTED
}
