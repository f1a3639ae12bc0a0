//! The VERIFICATION commands, and the layer's checkers.

use std::path::Path;

use aios_process::Command;

use super::{Clause, Holding};
use crate::checkers::{self, Inspection};
use crate::program::{self, Ended, shell};
use crate::terms::Terms;

/// A shell's own codes for a command that it could not start.
const NOT_STARTED: [i32; 2] = [126, 127];

/// They run only once the files are in place. Also says whether any command of the user's ran.
pub async fn run_checks(
    terms: &Terms,
    root: &Path,
    is_in_place: bool,
    tree_paths: &(dyn Fn() -> Vec<String> + Sync),
) -> (Vec<Clause>, bool) {
    let not_yet = || (Holding::Unchecked, Some("it runs once the files are in place".to_owned()));
    let scripts = &terms.contract.verification;
    let mut clauses = Vec::new();
    for (name, custom) in &terms.checkers {
        let inspection = Inspection { terms, root, tree_paths };
        let (result, message) = if is_in_place {
            checkers::run(name, custom.as_ref(), &inspection).await
        } else {
            not_yet()
        };
        clauses.push(Clause::new("checker", name, result, message));
    }
    for script in scripts {
        let mut command = Command::new(shell());
        command.args(["-c", &seeing_through_pipes(script)]);
        let (result, message) = if is_in_place {
            judge(program::run(command, root, terms.settings.timeout).await)
        } else {
            not_yet()
        };
        clauses.push(Clause::new("verification", &format!("`{script}`"), result, message));
    }
    if scripts.is_empty() {
        clauses.push(Clause::new(
            "verification",
            "",
            Holding::Unchecked,
            Some("no command is in a shell fence, or in backticks".into()),
        ));
    }
    (clauses, is_in_place && (!scripts.is_empty() || terms.checkers.values().any(Option::is_some)))
}

/// `tests | tail` must not pass for the tests. Elsewhere `pipefail` would fail `a | grep -q b`. 141 is
/// the code of a program that `head` has cut off.
fn seeing_through_pipes(script: &str) -> String {
    let last_stage = script.rsplit_once('|').and_then(|(_, stage)| stage.split_whitespace().next());
    match last_stage {
        Some("tail" | "head" | "tee") if shell() == "bash" => {
            format!("set -o pipefail\n{script}\ncode=$?; exit $((code == 141 ? 0 : code))")
        }
        _ => script.to_owned(),
    }
}

pub(crate) fn judge(ended: Result<Ended, String>) -> (Holding, Option<String>) {
    match ended {
        Err(why) => (Holding::CouldNotCheck, Some(why)),
        Ok(Ended { code: Some(0), .. }) => (Holding::Passed, None),
        Ok(ended) if ended.code.is_some_and(|code| NOT_STARTED.contains(&code)) => {
            (Holding::CouldNotCheck, Some(ended.describe()))
        }
        Ok(ended) => (Holding::Failed, Some(ended.describe())),
    }
}
