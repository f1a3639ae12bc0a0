//! Works out, from a run's report and the workflow as it is now, what still stands.

mod changes;
mod earlier;
mod generations;
mod inside;
mod lost_values;

use std::collections::HashMap;

use aios_spec::model::Phase;
use aios_spec::plan::{Gate, Test};
use aios_spec::{Plan, StepId, closest};

pub use earlier::Earlier;
pub use generations::Generations;
pub(crate) use inside::Changes;

use crate::error::Error;
use crate::machine::Past;
use crate::record::{Record, StepInfo, StepStatus};
use crate::report::{Report, StepReport};

#[derive(Default)]
pub struct Resumption {
    /// One for each step of the plan.
    pub past: Vec<Past>,
    pub generations: Generations,
    /// What `--from` does to the run, if it was given.
    pub reset: Option<Record>,
    pub warnings: Vec<String>,
    /// The containers that go on from where they were.
    pub unfinished: Vec<StepId>,
}

#[derive(Clone, Copy)]
enum Standing<'r> {
    New,
    Unfinished(&'r StepReport),
    /// It had finished, and is to run again.
    Discarded(&'r StepReport),
    Kept(&'r StepReport),
}

struct Review<'r> {
    plan: &'r Plan,
    now: &'r [StepInfo],
    standings: Vec<Standing<'r>>,
    /// The steps that `--from` names.
    named: Vec<StepId>,
    /// Some step is to run, or has run since acceptance criteria were last judged.
    has_moved_on: bool,
}

/// `now` describes the plan's steps; `from` names those to run again, with all that follows them.
/// `changed_files` are the `file` values that are not as the run left them.
pub fn resumption(
    plan: &Plan,
    now: &[StepInfo],
    report: &Report,
    from: &[String],
    changed_files: &[&str],
) -> Result<Resumption, Error> {
    let named = from.iter().map(|name| find_step(plan, name)).collect::<Result<Vec<_>, _>>()?;
    let standings = standings(plan, report, &named);
    let has_moved_on = standings.iter().any(|standing| match standing {
        Standing::Kept(step) => step.accepted_after.is_some_and(|then| then < report.settlements),
        _ => true,
    });
    let review = Review { plan, now, standings, named, has_moved_on };
    let warnings = [review.changed_steps()?, review.changed_values(changed_files)?].concat();
    review.lost_values()?;

    let generation = |standing: &Standing| match standing {
        Standing::New => 0,
        Standing::Unfinished(step) | Standing::Kept(step) => step.generation,
        Standing::Discarded(step) => step.generation + 1,
    };
    let discarded =
        plan.ids().filter(|id| matches!(review.standings[id.index()], Standing::Discarded(_)));
    Ok(Resumption {
        past: plan.ids().map(|id| review.past(id)).collect(),
        generations: Generations {
            own: review.standings.iter().map(generation).collect(),
            inside: HashMap::new(),
        },
        reset: (!from.is_empty()).then(|| Record::Reset {
            steps: discarded.collect(),
            named: review.named.clone(),
            inside: Vec::new(),
        }),
        warnings,
        unfinished: plan
            .ids()
            .filter(|id| {
                plan[*id].nest.is_some()
                    && matches!(review.standings[id.index()], Standing::Unfinished(_))
            })
            .collect(),
    })
}

pub(crate) fn find_step(plan: &Plan, name: &str) -> Result<StepId, Error> {
    let bare = name.trim_start_matches("Step ").trim_start_matches("step ").trim_end_matches("()");
    let by_id = plan.ids().find(|id| plan[*id].task.id.eq_ignore_ascii_case(bare));
    by_id.or_else(|| plan.ids().find(|id| *plan[*id].task.name == bare)).ok_or_else(|| {
        let help = match closest(bare, plan.steps.iter().map(|step| step.task.name.as_str())) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "give a step's number or its task's name".into(),
        };
        Error::refused(format!("there is no step `{name}`; {help}"))
    })
}

fn standings<'r>(plan: &Plan, report: &'r Report, named: &[StepId]) -> Vec<Standing<'r>> {
    let mut is_redone = vec![false; plan.steps.len()];
    for &id in &plan.order {
        is_redone[id.index()] =
            named.contains(&id) || plan[id].needs.iter().any(|need| is_redone[need.index()]);
    }
    let by_id: HashMap<_, _> = report.own().iter().map(|step| (&step.info.id, step)).collect();
    let standing = |id: StepId| match by_id.get(&plan[id].task.id.value) {
        None => Standing::New,
        Some(step) if is_redone[id.index()] && plan[id].nest.is_some() => Standing::Discarded(step),
        Some(step) if !step.status.is_finished() => Standing::Unfinished(step),
        Some(step) if is_redone[id.index()] => Standing::Discarded(step),
        Some(step) => Standing::Kept(step),
    };
    plan.ids().map(standing).collect()
}

impl<'r> Review<'r> {
    fn kept(&self, id: StepId) -> Option<&'r StepReport> {
        if let Standing::Kept(step) = self.standings[id.index()] { Some(step) } else { None }
    }

    fn still_to_run(&self) -> impl Iterator<Item = StepId> {
        self.plan.order.iter().copied().filter(|id| self.kept(*id).is_none())
    }

    /// The option that would run this step again.
    fn flag(&self, id: StepId) -> String {
        format!("--from {}", self.plan[id].task.id)
    }

    fn past(&self, id: StepId) -> Past {
        match self.standings[id.index()] {
            Standing::Kept(step) => match past_of(step) {
                Past::Finished { was_skipped, outputs, was_refused, .. }
                    if self.lapsed_criteria(id).next().is_some() =>
                {
                    Past::Finished {
                        was_skipped,
                        outputs,
                        was_refused,
                        is_accepted: false,
                        question: None,
                    }
                }
                past => past,
            },
            _ if self.named.contains(&id) => Past::Discarded,
            Standing::Unfinished(step) => past_of(step),
            Standing::New | Standing::Discarded(_) => Past::Nothing,
        }
    }

    /// The step's acceptance criteria that look beyond its values, if the run moves on.
    fn lapsed_criteria(&self, id: StepId) -> impl Iterator<Item = &Gate> {
        let step = &self.plan[id];
        let looks_outside = |gate: &&Gate| match &gate.test {
            Test::Code(code) => {
                code.reads_files
                    || step.task.tools.iter().any(|tool| code.names.contains(&tool.name))
            }
            other => matches!(other, Test::Program(_)),
        };
        step.gates(Phase::Acceptance).filter(|_| self.has_moved_on).filter(looks_outside)
    }
}

fn past_of(step: &StepReport) -> Past {
    match &step.question {
        question if step.status.is_finished() => Past::Finished {
            was_skipped: step.status == StepStatus::Skipped,
            // Null will do for a value that is not kept: nothing still to run reads it.
            outputs: step
                .outputs
                .iter()
                .map(|it| (it.name.clone(), it.value.clone().unwrap_or_default()))
                .collect(),
            is_accepted: step.accepted_after.is_some(),
            was_refused: step.was_refused,
            question: question.clone(),
        },
        Some(question) => Past::Asked(question.clone()),
        None if step.spent_tries > 0 => Past::Tried(step.spent_tries),
        None if step.is_asked_for_anew => Past::Discarded,
        None => Past::Nothing,
    }
}
