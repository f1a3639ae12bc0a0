//! What would stop a run halfway, found before it starts.

use aios_spec::model::ExecutorKind;
use aios_spec::plan::{Gate, Test};
use aios_spec::{Step, Workflow};
use indexmap::{IndexMap, IndexSet};

use crate::record::Options;
use crate::runner::Executors;

const STEPS_NAMED: usize = 8;

pub(crate) fn check(
    workflow: &Workflow,
    executors: &Executors,
    options: &Options,
    problems: &mut Vec<String>,
) {
    let plan = &workflow.plan;
    let mut unserved = IndexMap::<ExecutorKind, Vec<String>>::new();
    let mut lacking = IndexSet::new();
    let mut prepare = |work| {
        let worker = executors.get(ExecutorKind::Worker);
        lacking.extend(worker.and_then(|worker| worker.prepare(work, &workflow.root).err()));
    };
    plan.tools.values().for_each(|tool| prepare(&tool.work));

    for step in &plan.steps {
        for executor in step.executors().filter(|executor| executors.get(*executor).is_none()) {
            unserved.entry(executor).or_default().push(step.task.label());
        }
        step.work.iter().for_each(&mut prepare);
        for gate in &step.gates {
            match &gate.test {
                Test::Program(work) => prepare(work),
                Test::Prose | Test::Manual if gate.blocking && !options.allow_unchecked => {
                    problems.push(needs_a_judge(step, gate));
                }
                _ => {}
            }
        }
    }
    problems.extend(lacking);
    for (executor, mut steps) in unserved {
        if steps.len() > STEPS_NAMED {
            let more = steps.split_off(STEPS_NAMED).len();
            steps.push(format!("and {more} more"));
        }
        problems.push(format!(
            "this version has no {executor} executor, so it cannot run {}",
            steps.join(", ")
        ));
    }
}

fn needs_a_judge(step: &Step, Gate { phase, description, .. }: &Gate) -> String {
    format!(
        "{}: the blocking {phase} \"{description}\" needs a person's judgement, which this version \
         cannot ask for; write it in JavaScript, or pass --allow-unchecked",
        step.task.label()
    )
}
