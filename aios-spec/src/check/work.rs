//! What a step needs in order to be done, and the choice of what a Worker runs.

use std::path::{Path, PathBuf};

use aios_plugin_api::Work;

use super::Checker;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{ExecutorKind, Task, TemplateKind, Text};
use crate::plan::Step;
use crate::types::Schemas;

impl Checker<'_> {
    pub(super) fn attach_work(&mut self, step: &mut Step, schemas: &Schemas) {
        self.attach_templates(step, schemas);
        self.attach_persona(step);
        let task = &step.task;
        let is_a_worker = task.executors().any(|executor| executor == ExecutorKind::Worker);
        let look_for = if is_a_worker { Checker::require } else { Checker::mention };
        for script in &task.scripts {
            if let Some(path) = look_for(self, &script.path, "script") {
                self.check_file_version(script.version.as_ref(), &path);
                step.files.push(path);
            }
        }
        // The compiler makes the work of a step with `logic`.
        if is_a_worker && task.logic.is_none() {
            step.work = self.work(step);
        }
        match &step.work {
            Some(Work::Script(script)) => step.files.push(script.path.clone()),
            Some(Work::Plugin(plugin)) => step.files.extend(plugin.file()),
            _ => {}
        }
        if step.task.executors().any(|executor| executor == ExecutorKind::Clone) {
            self.attach_rulebook(step, schemas);
        } else if let Some(clone) = &step.task.clone {
            // No run reads them, but journals have them in the step's stamp.
            let paths = [&clone.heuristics, &clone.axioms].into_iter().flatten();
            step.files.extend(paths.filter_map(|path| self.mention(path, "rule file")));
        }
    }

    fn work(&mut self, step: &Step) -> Option<Work> {
        let task = &step.task;
        if let Some((name, wanted)) = &task.plugin {
            return self.named_plugin(name, wanted.as_ref()).map(Work::Plugin);
        }
        let responsible = task.responsible.as_ref().map(|name| name.as_str());
        let is_named =
            |path: &Text| responsible.is_some_and(|name| Path::new(&path.value).ends_with(name));
        let listed =
            task.scripts.iter().find(|script| is_named(&script.path)).or(task.scripts.first());
        let template =
            task.templates.iter().find(|template| template.kind == Some(TemplateKind::Script));
        let path =
            match listed.map(|script| &script.path).or(template.map(|template| &template.path)) {
                Some(path) => self.find(path)?,
                None => responsible
                    .and_then(|name| self.find(name))
                    .or_else(|| self.nothing_to_run(step))?,
            };
        Some(Work::Script(aios_plugin_api::Script {
            path,
            language: listed.and_then(|script| script.language.clone()),
            as_process: listed.is_some_and(|script| script.as_process),
        }))
    }

    fn nothing_to_run(&mut self, step: &Step) -> Option<PathBuf> {
        let Task { executor, error_handling, .. } = &*step.task;
        let label = step.task.label();
        let (code, span, message) = match (executor, &error_handling.fallback_executor) {
            (Some(first), _) if **first == ExecutorKind::Worker => {
                (Code::NothingToRun, first.span, format!("{label} is a Worker with nothing to run"))
            }
            (_, second) => (
                Code::NotActedOn,
                second.as_ref()?.span,
                format!("{label} has no script to fall back on"),
            ),
        };
        self.report(
            Diagnostic::new(code, span, message)
                .help("list a script under **Scripts:**, or add `logic: |`"),
        );
        None
    }
}
