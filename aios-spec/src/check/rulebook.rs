//! A Clone's heuristics and axioms, and which of its outputs they decide.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_js::{Form, Reading};
use aios_plugin_api::{Rule, Rulebook, Rules, VerdictPlace};

use super::Checker;
use super::scope::Scope;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Output, Task, Text};
use crate::plan::Step;
use crate::read::{WrittenRule, read_rules};
use crate::source::Span;
use crate::types::{Schemas, Type};

const VERDICT: [&str; 3] = ["valid", "violations", "passed"];
const PLUGIN_EXTENSIONS: [&str; 3] = ["wasm", "so", "dylib"];

/// A kind of rule, and the severity of one that states none.
type Kind = (&'static str, &'static str);

impl Checker<'_> {
    pub(super) fn attach_rulebook(&mut self, step: &mut Step, schemas: &Schemas) {
        let task = &step.task;
        let (verdict, produces) = self.divide_outputs(task, schemas);
        let scope = Scope { sees_outputs: !produces.is_empty(), ..Scope::of_inputs(task, schemas) };
        let [heuristics, axioms] =
            task.clone.as_ref().map_or([&None; 2], |it| [&it.heuristics, &it.axioms]);
        if produces.is_empty() && heuristics.is_none() && axioms.is_none() {
            let problem = Diagnostic::new(
                Code::NothingToRun,
                task.name.span,
                format!("{} is a Clone with no rules", task.label()),
            );
            self.report(
                problem.help("name `heuristics:` or `axioms:` under **Clone Configuration:**"),
            );
        }
        let [heuristics, axioms] =
            [(heuristics, ("heuristics", "warning")), (axioms, ("axioms", "critical"))].map(
                |(written, kind)| {
                    let rules = written
                        .as_ref()
                        .and_then(|it| self.rules(it, kind, &scope, &mut step.files));
                    rules.unwrap_or(Rules::Written(Vec::new()))
                },
            );
        let roots = task.inputs.iter().map(|input| input.root());
        let shown = roots
            .filter(|it| step.wording.as_ref().is_some_and(|wording| wording.shows(it)))
            .map(String::from)
            .collect();
        let ai_fallback = task.clone.as_ref().is_some_and(|it| it.ai_fallback);
        step.rulebook =
            Some(Arc::new(Rulebook { heuristics, axioms, ai_fallback, verdict, produces, shown }));
    }

    /// Where the verdict goes, and the outputs that are left to the model.
    fn divide_outputs(
        &mut self,
        task: &Task,
        schemas: &Schemas,
    ) -> (Option<VerdictPlace>, Vec<String>) {
        let says_verdict = |name: &str| VERDICT[..2].contains(&name);
        let holds_verdict = |output: &&Output| match output.ty.keys(schemas).as_slice() {
            [] => {
                output.ty.part("valid", schemas).is_some()
                    && ["valid", "verdict"].iter().any(|it| output.name.to_lowercase().contains(it))
            }
            keys => keys.iter().copied().any(says_verdict),
        };
        let names = task.outputs.iter().map(|output| output.name.value.clone());
        if names.clone().any(|name| says_verdict(&name)) {
            return (
                Some(VerdictPlace::Outputs),
                names.filter(|it| !VERDICT.contains(&it.as_str())).collect(),
            );
        }
        let Some(holder) = task.outputs.iter().find(holds_verdict) else {
            return (None, names.collect());
        };
        if let Type::Object { fields, .. } = schemas.shape(&holder.ty)
            && let Some(extra) =
                fields.iter().find(|it| !it.optional && !VERDICT.contains(&it.name.as_str()))
        {
            let message = format!(
                "a verdict has `valid`, `violations` and `passed`, and no `{}`",
                extra.name
            );
            let help = "make it an output of its own, which the model will give";
            self.report(Diagnostic::new(Code::BadType, holder.ty.span, message).help(help));
        }
        (
            Some(VerdictPlace::Output(holder.name.value.clone())),
            names.filter(|it| *it != *holder.name).collect(),
        )
    }

    fn rules(
        &mut self,
        written: &Text,
        kind: Kind,
        scope: &Scope,
        files: &mut Vec<PathBuf>,
    ) -> Option<Rules> {
        let path = self.require(written, "rule file")?;
        files.push(path.clone());
        if path
            .extension()
            .is_some_and(|it| PLUGIN_EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)))
        {
            return self.rules_plugin(&path, written.span).map(Rules::Plugin);
        }
        let rules = self.written_rules(&path, written.span, kind.0)?;
        Some(Rules::Written(
            rules.iter().map(|rule| self.compile_rule(rule, kind.1, scope)).collect(),
        ))
    }

    /// A broken file is reported once, at the first reference to it.
    fn written_rules(
        &mut self,
        path: &Path,
        reference: Span,
        kind: &'static str,
    ) -> Option<Arc<[WrittenRule]>> {
        let key = (path.to_owned(), kind);
        if !self.opened.rules.contains_key(&key) {
            let (text, file) = self.read(path, reference)?;
            let rules = read_rules(&text, file, kind)
                .map_err(|problem| self.report(problem.related(reference, "needed here")));
            self.opened.rules.insert(key.clone(), rules.ok().map(Arc::from));
        }
        self.opened.rules[&key].clone()
    }

    fn compile_rule(&mut self, written: &WrittenRule, usual_severity: &str, scope: &Scope) -> Rule {
        let WrittenRule { name, severity, description, check } = written.clone();
        let mut rule = Rule {
            name,
            severity: severity.unwrap_or(usual_severity.into()),
            description,
            check: None,
        };
        let Some(check) = check else { return rule };
        match scope.read(&check, Form::Check, &|name| name == Rule::INCONCLUSIVE) {
            Reading::Code(code) => rule.check = Some((code.body, code.names)),
            Reading::Prose => {
                rule.description = format!("{} {check}", rule.description).trim().to_owned()
            }
            Reading::Broken(flaw) => self.report_flaw(&check, flaw, scope),
        }
        rule
    }
}
