//! A Clone's heuristics and axioms.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_js::{Form, Reading};
use aios_plugin_api::{Rule, Rulebook, Rules};

use super::Checker;
use super::scope::Scope;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::Text;
use crate::plan::Step;
use crate::read::{RuleFile, WrittenRule, read_rules};
use crate::source::Span;
use crate::types::Schemas;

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
        let [one, other] = [heuristics, axioms].map(|it| it.as_ref().and_then(|it| self.find(it)));
        let is_one_file = one == other;
        let [heuristics, axioms] =
            [(heuristics, ("heuristics", "warning")), (axioms, ("axioms", "critical"))].map(
                |(written, kind)| {
                    let rules = written
                        .as_ref()
                        .and_then(|it| self.rules(it, kind, is_one_file, &scope, &mut step.files));
                    rules.unwrap_or(Rules::Written(Vec::new()))
                },
            );
        let roots = task.inputs.iter().map(|input| input.root());
        let shown = roots
            .filter(|it| step.wording.as_ref().is_some_and(|wording| wording.shows(it)))
            .map(String::from)
            .collect();
        let ai_fallback = task.clone.as_ref().is_some_and(|it| it.ai_fallback);
        let rulebook = Rulebook { heuristics, axioms, ai_fallback, verdict, produces, shown };
        if rulebook.verdict.is_none() {
            self.check_rules_without_verdict(&rulebook, task.name.span);
        }
        step.rulebook = Some(Arc::new(rulebook));
    }

    /// With no verdict to report them in, heuristics only guide the model, and axioms must be decided.
    fn check_rules_without_verdict(&mut self, rulebook: &Rulebook, task: Span) {
        if let Some(rule) = rulebook.heuristics.written().iter().find(|it| it.check.is_some()) {
            let message = format!(
                "no output is a verdict, so the `check` of the heuristic `{}` never runs",
                rule.name
            );
            let help = "add an output of type `object { valid, violations }`, or make it an axiom";
            self.report(Diagnostic::new(Code::NotActedOn, task, message).help(help));
        }
        let open = rulebook.axioms.written().iter().find(|it| it.check.is_none());
        if let Some(rule) = open.filter(|_| !rulebook.ai_fallback) {
            let message = format!("nothing can decide the axiom `{}`", rule.name);
            let help = "give it a `check`, or have the model judge it with `ai_fallback: true`";
            self.report(Diagnostic::new(Code::BadRules, task, message).help(help));
        }
    }

    fn rules(
        &mut self,
        written: &Text,
        kind: Kind,
        gives_both_kinds: bool,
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
        let file = self.written_rules(&path, written.span, kind.0)?;
        if file.has_the_other_kind && !gives_both_kinds {
            let message = format!("only the {} of {written} are applied", kind.0);
            let help = "to apply the rest, name it as both `heuristics:` and `axioms:`";
            self.report(Diagnostic::new(Code::NotActedOn, written.span, message).help(help));
        }
        Some(Rules::Written(
            file.rules.iter().map(|rule| self.compile_rule(rule, kind.1, scope)).collect(),
        ))
    }

    /// A broken file is reported once, at the first reference to it.
    fn written_rules(
        &mut self,
        path: &Path,
        reference: Span,
        kind: &'static str,
    ) -> Option<Arc<RuleFile>> {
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
            Reading::Code(code) => {
                rule.check = Some((code.body, code.names));
                if rule.description.is_empty() {
                    rule.description = format!("This must hold: {check}");
                }
            }
            Reading::Prose => {
                rule.description = format!("{} {check}", rule.description).trim().to_owned()
            }
            Reading::Broken(flaw) => self.compiler().report_flaw(&check, flaw, scope),
        }
        rule
    }
}
