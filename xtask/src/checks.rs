//! Runs a list of checks, so that one failure does not hide the others.

use anyhow::ensure;

pub type Check<World> = (&'static str, fn(&World) -> anyhow::Result<()>);

/// Only those whose name contains one of `filters`, if there are any.
pub fn run_all<World>(
    checks: &[Check<World>],
    world: &World,
    filters: &[String],
) -> anyhow::Result<()> {
    let is_wanted = |name: &str| filters.is_empty() || filters.iter().any(|it| name.contains(it));
    let (mut passed, mut failed) = (0, 0);
    for (name, check) in checks.iter().filter(|(name, _)| is_wanted(name)) {
        match check(world) {
            Ok(()) => {
                println!("ok      {name}");
                passed += 1;
            }
            Err(error) => {
                println!("FAILED  {name}: {error:#}");
                failed += 1;
            }
        }
    }
    println!("{passed} passed, {failed} failed");
    ensure!(failed == 0 && passed > 0, "the checks did not pass");
    Ok(())
}

/// Like `assert_eq!`, but it gives an error.
macro_rules! same {
    ($actual:expr, $expected:expr) => {
        match (&$actual, &$expected) {
            (actual, expected) => {
                anyhow::ensure!(
                    actual == expected,
                    "{} is {actual:?}, not {expected:?}",
                    stringify!($actual)
                )
            }
        }
    };
}
pub(crate) use same;
