//! Whether a step's contract can be kept.

use super::Checker;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{ExecutorKind, Task};

impl Checker<'_> {
    pub(super) fn check_contract(&mut self, task: &Task) {
        let Some(written) = &task.contract else { return };
        if let Some(Err(why)) =
            written.contract.layer.as_ref().map(|name| self.setting.config.layer(name))
        {
            self.report(Diagnostic::new(Code::BadContract, written.span, why));
        }
        if task.executors().any(|it| it == ExecutorKind::Humano) {
            let message =
                "other steps go on while a person works, so a Humano cannot have a contract";
            self.report(
                Diagnostic::new(Code::BadContract, written.span, message)
                    .help("give the person a task in a task list"),
            );
        }
        if task.performance.cacheable {
            let message = "a step with a contract changes files, so it is never cached";
            self.report(
                Diagnostic::new(Code::NotActedOn, written.span, message)
                    .help("take out `cacheable`"),
            );
        }
    }
}
