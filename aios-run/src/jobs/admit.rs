//! Whether a step may start.

use aios_plugin_api::Values;
use aios_spec::model::Phase;
use aios_spec::plan::{Described, Nest, Repetition};
use aios_spec::{FileKind, StepId};
use serde_json::Value;

use super::{Jobs, Scope};
use crate::machine::{Admission, Answer, Site};
use crate::record::CheckResult;
use crate::values::to_object;

impl Jobs<'_> {
    pub(super) async fn admit(&self, id: StepId, inputs: &Values) -> Answer {
        let mut checks = Vec::new();
        let admission =
            self.admission(id, inputs, &mut checks).await.unwrap_or_else(Admission::Refused);
        Answer::Admitted { checks, admission }
    }

    async fn admission(
        &self,
        id: StepId,
        inputs: &Values,
        checks: &mut Vec<CheckResult>,
    ) -> Result<Admission, String> {
        let no_outputs = Values::new();
        let scope = Scope::new(inputs, &no_outputs);
        if let Some(condition) = self.condition_that_holds(id, &scope).await? {
            return Ok(Admission::Skipped(condition));
        }
        check_input_types(&self.site, inputs, |path, kind| self.exists(path, kind))?;
        for (_, schema) in
            self.plan[id].schemas.iter().filter(|(about, _)| *about == Described::Inputs)
        {
            let refuse =
                |why| format!("the inputs do not match {}: {why}", schema.files[0].display());
            schema.check(&to_object(scope.inputs())).map_err(refuse)?;
        }
        for phase in [Phase::Input, Phase::Pre] {
            checks.extend(self.run_gates(id, phase, &scope).await);
            CheckResult::objections(checks).map_or(Ok(()), Err)?;
        }
        Ok(Admission::Granted)
    }

    async fn condition_that_holds(
        &self,
        id: StepId,
        scope: &Scope<'_>,
    ) -> Result<Option<String>, String> {
        for skip in &self.plan[id].skips {
            let flag =
                skip.flag.as_ref().map(|(name, _)| self.site.scene.inputs.get_key_value(name));
            if flag == Some(None) {
                continue;
            }
            let flag = flag.flatten().map(|(name, value)| (name.as_str(), value));
            let truth = self.evaluate(id, &skip.condition, scope, flag).await;
            if truth.map_err(|why| format!("cannot tell whether `{}` holds: {why}", skip.text))?
                == Value::Bool(true)
            {
                return Ok(Some(skip.text.clone()));
            }
        }
        Ok(None)
    }

    /// Whether a loop is done.
    pub(super) async fn weigh(&self, id: StepId, scope: &Scope<'_>) -> Result<bool, String> {
        let Some(Nest { repetition: Repetition::Until { condition, .. }, .. }) =
            self.plan[id].nest.as_deref()
        else {
            return Ok(true);
        };
        Ok(self.evaluate(id, condition, scope, None).await? == Value::Bool(true))
    }
}

/// The admission of a step that has no code to run for it, and no file to look at.
pub(crate) fn admit_unseen(site: &Site, inputs: &Values) -> Option<Answer> {
    let step = site.step();
    let is_plain = step.skips.is_empty()
        && step.gates(Phase::Input).chain(step.gates(Phase::Pre)).next().is_none()
        && step.schemas.iter().all(|(about, _)| *about != Described::Inputs)
        && step.task.inputs.iter().all(|input| !input.ty.has_paths());
    let admission = || {
        check_input_types(site, inputs, |_, _| false)
            .map_or_else(Admission::Refused, |()| Admission::Granted)
    };
    is_plain.then(|| Answer::Admitted { checks: Vec::new(), admission: admission() })
}

fn check_input_types(
    site: &Site,
    inputs: &Values,
    mut exists: impl FnMut(&str, FileKind) -> bool,
) -> Result<(), String> {
    let problems = site.step().task.inputs.iter().filter_map(|input| {
        let problem = match inputs.get(&*input.name) {
            Some(value) => input.ty.check(value, &site.plan.schemas, &mut exists).err()?,
            None if input.required => "is required, and has no value".to_owned(),
            None => return None,
        };
        Some(format!("the input `{}` {problem}", input.name))
    });
    let problems: Vec<_> = problems.collect();
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n")) }
}
