//! Scripts, Tools and rule files, and the choice of what a Worker runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use aios_js::Form;
use aios_plugin_api::Work;

use super::Checker;
use super::scope::Scope;
use crate::config::Mode;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{ExecutorKind, Task, TemplateKind, Text, Tool};
use crate::plan::{Step, ToolPlan};
use crate::types::Schemas;

const BUILT_IN_TOOLS: [&str; 3] = ["callAgent", "validateHeuristics", "validateAxioms"];
const BUILT_IN_VERSION: &str = "1.0.0";

impl Checker<'_> {
    pub(super) fn attach_resources(
        &mut self,
        step: &mut Step,
        schemas: &Schemas,
        tools: &mut BTreeMap<String, ToolPlan>,
    ) {
        self.attach_templates(step);
        let task = &step.task;
        for script in &task.scripts {
            if let Some(path) = self.require(&script.path, "script") {
                self.check_file_version(script.version.as_ref(), &path);
                step.files.push(path);
            }
        }
        for tool in &task.tools {
            step.files.extend(self.attach_tool(tool, tools));
        }
        let rules =
            task.clone.iter().flat_map(|clone| [&clone.heuristics, &clone.axioms]).flatten();
        for path in rules {
            step.files.extend(self.require(path, "rule file"));
        }
        if step.executors().any(|executor| executor == ExecutorKind::Worker) {
            step.work = self.work(step, schemas);
        }
        if let Some(Work::Script(script)) = &step.work {
            step.files.push(script.path.clone());
        }
    }

    fn work(&mut self, step: &Step, schemas: &Schemas) -> Option<Work> {
        let task = &step.task;
        if let Some(logic) = &task.logic {
            let code = self.compile(logic, Form::Body, &Scope::of_inputs(task, schemas))?;
            return Some(Work::Logic { body: code.body, names: code.names });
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
        let Task { executor, error_handling, .. } = &step.task;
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

    /// Gives the tool's script, if it has one.
    fn attach_tool(
        &mut self,
        tool: &Tool,
        tools: &mut BTreeMap<String, ToolPlan>,
    ) -> Option<PathBuf> {
        let config = self.setting.config;
        let what = format!("the tool `{}`", tool.name);
        let Some(entry) = config.tools.get(&*tool.name) else {
            let wanted = tool.version.as_ref()?;
            if BUILT_IN_TOOLS.contains(&tool.name.as_str()) {
                self.check_version(
                    wanted,
                    &what,
                    Some(Text { value: BUILT_IN_VERSION.into(), span: wanted.span }),
                );
            } else {
                let message =
                    format!("{what} is not in aios.toml, so `{wanted}` cannot be checked");
                self.report(self.undefined_tool(Code::UndeclaredVersion, &tool.name, message));
            }
            return None;
        };
        let script = config.spanned(&entry.script);
        let is_first_use = !tools.contains_key(&*tool.name);
        let in_root = self.setting.root.join(&*script);
        if is_first_use && self.setting.files.kind(&in_root).is_none() {
            let message = format!("the script `{script}` of {what} does not exist");
            self.report(
                Diagnostic::new(Code::MissingFile, script.span, message)
                    .help("the path starts from aios.toml"),
            );
        }
        let path = self.relative_to_root(&in_root);
        if let Some(wanted) = &tool.version {
            let declared = entry
                .version
                .as_ref()
                .map(|it| config.spanned(it))
                .or_else(|| self.declared_version(&path));
            self.check_version(wanted, &what, declared);
        }
        let script = aios_plugin_api::Script {
            path: path.clone(),
            language: entry.language.clone(),
            as_process: entry.mode == Mode::Process,
        };
        tools.insert(
            tool.name.value.clone(),
            ToolPlan { work: Work::Script(script), timeout: entry.timeout },
        );
        Some(path)
    }

    pub(super) fn undefined_tool(&self, code: Code, name: &Text, message: String) -> Diagnostic {
        Diagnostic::new(code, name.span, message)
            .help(format!("add `[tools.{name}]` with a `script` to aios.toml"))
            .did_you_mean(closest(name, self.setting.config.tools.keys()))
    }
}
