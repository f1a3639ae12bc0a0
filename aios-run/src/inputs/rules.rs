//! Tries the `validação` rules that need nothing but what a person gave, so that no step runs in vain.

use std::path::{Path, PathBuf};

use aios_plugin_api::Values;
use aios_spec::model::{Input, Phase, Strategy};
use aios_spec::plan::{Gate, SUBJECT, Source, Test};
use aios_spec::{Step, Workflow};

use crate::jobs::Scope;

pub fn broken_by_run_inputs(step: &Step, run_inputs: &Values, workflow: &Workflow) -> Vec<String> {
    let may_be_skipped =
        !step.skips.is_empty() || step.task.error_handling.strategy == Strategy::Skip;
    if may_be_skipped || step.gates(Phase::Input).next().is_none() {
        return Vec::new();
    }
    let from_run =
        step.task.inputs.iter().zip(&step.feeds).filter(|(_, feed)| feed.source == Source::Run);
    let given = |(input, _): (&Input, _)| {
        Some((input.name.value.clone(), run_inputs.get(&*input.name)?.clone()))
    };
    let (known, no_outputs): (Values, _) = (from_run.filter_map(given).collect(), Values::new());
    broken_rules(step, Phase::Input, &Scope::new(&known, &no_outputs), &workflow.root)
}

/// The rules on single inputs, or on single outputs, that `scope` is enough to show broken.
pub fn broken_rules(step: &Step, phase: Phase, scope: &Scope, root: &Path) -> Vec<String> {
    let noun = if phase == Phase::Input { "input" } else { "output" };

    let verdict = |gate: &Gate| {
        let subject = scope.subject_of(gate).ok()??;
        let why = match &gate.test {
            Test::Schema(schema) => schema.check(subject).err()?,
            Test::Code(code)
                if !code.reads_files
                    && code.names.iter().all(|it| it == SUBJECT || scope.has(it)) =>
            {
                let host = Isolated(root.into());
                let job = scope.job(code, Some((SUBJECT, subject)), |_| false, host);
                aios_js::evaluate(job).err()?.to_string()
            }
            _ => return None,
        };
        Some(format!(
            "the {noun} `{}` breaks its rule in {}: {why}",
            gate.subject.as_ref()?,
            step.task.label()
        ))
    };
    step.gates(phase).filter_map(verdict).collect()
}

struct Isolated(PathBuf);

impl aios_js::Host for Isolated {
    fn root(&self) -> &Path {
        &self.0
    }

    fn log(&self, _: &str) {}

    fn is_stopped(&self) -> bool {
        false
    }
}
