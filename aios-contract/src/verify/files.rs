//! `create`, `modify`, `delete`, and the symbols that a file must have or lack.

use std::fs;
use std::path::Path;

use aios_spec::data::composed;
use aios_spec::model::{ExpectedFile, Op};

use super::Clause;
use crate::terms::Terms;

/// Also says whether each file is at least there, or gone, as it should be.
pub fn file_clauses(
    terms: &Terms,
    root: &Path,
    has_changed: impl Fn(&str) -> bool,
    is_new: impl Fn(&str) -> bool,
) -> (Vec<Clause>, bool) {
    let (mut clauses, mut is_in_place) = (Vec::new(), true);
    for ExpectedFile { path, op, symbols_required, symbols_forbidden } in &terms.contract.files {
        let full = root.join(path);
        // A link could stand for any file, inside the project or out of it.
        let is_file = full.canonicalize().is_ok_and(|real| real == full) && full.is_file();
        let exists = full.symlink_metadata().is_ok();
        let fault = match op {
            Op::Delete => exists.then_some("it is still there; delete it"),
            _ if exists && !is_file => Some("it is a link or a folder; make it a plain file"),
            Op::Create if !exists => Some("the file does not exist; create it"),
            Op::Create => {
                (!is_new(path)).then_some("it was there before; its `op` should be modify")
            }
            Op::Modify if !exists => Some("the file does not exist; put it back, and change it"),
            Op::Modify => (!has_changed(path))
                .then_some("its content is as it was at the start; make the change"),
        };
        is_in_place &= fault.is_none();
        clauses.push(Clause::unless(op, path, fault.map(String::from)));

        let Some(content) = fs::read(&full).ok().filter(|_| is_file && *op != Op::Delete) else {
            continue;
        };
        let content = composed(&String::from_utf8_lossy(&content)).replace("\r\n", "\n");
        let line_of = |symbol: &str| {
            content
                .find(&composed(symbol).replace("\r\n", "\n"))
                .map(|at| content[..at].matches('\n').count() + 1)
        };
        for symbol in symbols_required {
            let fault = line_of(symbol)
                .is_none()
                .then(|| "it is not there; add it, exactly as it is written".into());
            clauses.push(Clause::unless(
                "symbolsRequired",
                &format!("`{symbol}` in {path}"),
                fault,
            ));
        }
        for symbol in symbols_forbidden {
            let fault = line_of(symbol).map(|line| format!("it is on line {line}; remove it"));
            clauses.push(Clause::unless(
                "symbolsForbidden",
                &format!("`{symbol}` in {path}"),
                fault,
            ));
        }
    }
    (clauses, is_in_place)
}
