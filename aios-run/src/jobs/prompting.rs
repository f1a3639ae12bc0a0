//! What a model is asked: to do a step, or to judge its checks.

use aios_plugin_api::{Arguments, Correction, Failure, Judgement, Offer, Prompt, Values, Work};
use aios_spec::StepId;
use aios_spec::model::root_of;
use aios_spec::plan::ToolPlan;

use super::Jobs;
use crate::values::nest;

impl Jobs<'_> {
    pub(super) fn prompt(
        &self,
        id: StepId,
        inputs: &Values,
        model: Option<String>,
        corrections: Vec<Correction>,
    ) -> Result<Prompt, String> {
        let (step, inputs) = (&self.plan[id], self.shown(id, inputs));
        let wording = step.wording.as_ref().ok_or("it has no prompt")?;
        let model = model.unwrap_or_default();
        Ok(Prompt {
            system: wording.system.as_deref().cloned(),
            text: wording.render(&step.task, &nest(&inputs))?,
            attachments: self.only_files(self.input_paths(id, &inputs)),
            schema: self
                .plan
                .output_schema(step)
                .map(|schema| self.asking_for_files(id, &model, schema)),
            model,
            tools: step.tools.iter().map(|tool| self.offer(tool)).collect(),
            corrections,
            contract: None,
        })
    }

    /// The inputs that a model may see, whether it does the step or judges it.
    fn shown(&self, id: StepId, inputs: &Values) -> Values {
        let mut shown = inputs.clone();
        shown.retain(|name, _| {
            self.plan[id].wording.as_ref().is_some_and(|it| it.shows(root_of(name)))
        });
        shown
    }

    fn offer(&self, tool: &ToolPlan) -> Offer {
        Offer {
            name: tool.name.clone(),
            description: tool.description.clone(),
            parameters: tool.parameters.as_ref().map(|ty| ty.to_schema(&self.plan.schemas)),
            mcp: if let Work::Mcp(mcp) = &tool.work { Some(*mcp.clone()) } else { None },
        }
    }

    pub(super) async fn judge(
        &self,
        id: StepId,
        (inputs, outputs): (&Values, &Values),
        model: Option<String>,
        criteria: &[String],
    ) -> Result<Vec<Judgement>, Failure> {
        let (task, inputs) = (&self.plan[id].task, self.shown(id, inputs));
        let prompt = Prompt {
            model: model.unwrap_or_default(),
            attachments: self.only_files(
                [self.input_paths(id, &inputs), self.output_paths(id, outputs)].concat(),
            ),
            ..Prompt::to_judge(&task.name, criteria, &nest(&inputs), outputs)
        };
        let caller = self.caller(id);
        let request =
            caller.request("verdicts", Work::Prompt(Box::new(prompt)), Arguments::Call(Vec::new()));
        let answer =
            caller.supervise(request, task.error_handling.timeout, &self.stop).await.result?;
        Prompt::judgements(&answer, criteria.len())
    }
}
