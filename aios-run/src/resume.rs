//! Works out, from a run's report and the workflow as it is now, what still stands.

use std::collections::HashMap;
use std::sync::Arc;

use aios_spec::model::Phase;
use aios_spec::plan::{Gate, Source, Test};
use aios_spec::{Plan, StepId, closest};

use crate::error::Error;
use crate::machine::Past;
use crate::record::{StepInfo, StepStatus};
use crate::report::{Report, StepReport};
use crate::stamp::Change;

#[derive(Default)]
pub struct Resumption {
    /// One for each step of the plan.
    pub past: Vec<Past>,
    /// Finished steps whose results `--from` discards.
    pub discarded: Vec<StepId>,
    /// For each step, how often it has been discarded, this time included.
    pub generations: Vec<u32>,
    pub warnings: Vec<String>,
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
    let by_id: HashMap<_, _> =
        report.steps.iter().map(|step| (step.info.id.as_str(), step)).collect();
    let before: Vec<_> = now.iter().map(|info| by_id.get(info.id.as_str()).copied()).collect();
    let named = from.iter().map(|name| find_step(plan, name)).collect::<Result<Vec<_>, _>>()?;

    let mut is_redone = vec![false; now.len()];
    for &id in &plan.order {
        is_redone[id.index()] =
            named.contains(&id) || plan[id].needs.iter().any(|need| is_redone[need.index()]);
    }
    let finished = |id: StepId| before[id.index()].filter(|step| step.status.is_finished());
    let kept: Vec<_> =
        plan.ids().map(|id| finished(id).filter(|_| !is_redone[id.index()])).collect();
    let was_interrupted = before
        .iter()
        .map(|step| step.is_some_and(|it| it.status == StepStatus::Interrupted))
        .collect();
    let is_outdated = |step: &Option<&StepReport>| {
        step.is_none_or(|it| it.accepted_after.is_some_and(|then| then < report.settlements))
    };
    let has_work = kept.iter().any(is_outdated);
    let review = Review { plan, now, kept: &kept, named: &named, was_interrupted, has_work };
    let mut warnings = review.changes()?;
    warnings.extend(review.changed_values(changed_files)?);
    review.lost_values()?;

    let past = |id: StepId| match (kept[id.index()], before[id.index()]) {
        (Some(step), _) => Past::Finished {
            was_skipped: step.status == StepStatus::Skipped,
            // Nothing that is still to run reads a value that is no longer kept.
            outputs: step
                .outputs
                .iter()
                .map(|it| (it.name.clone(), it.value.clone().unwrap_or_else(Arc::default)))
                .collect(),
            is_accepted: step.accepted_after.is_some()
                && review.criteria_that_may_lapse(id).next().is_none(),
        },
        _ if named.contains(&id) => Past::Discarded,
        (None, Some(step)) if step.spent_tries > 0 => Past::Tried(step.spent_tries),
        _ => Past::Nothing,
    };
    let is_discarded = |id: &StepId| is_redone[id.index()] && finished(*id).is_some();
    let generation = |id: StepId| {
        before[id.index()].map_or(0, |it| it.generation) + u32::from(is_discarded(&id))
    };
    Ok(Resumption {
        past: plan.ids().map(past).collect(),
        discarded: plan.ids().filter(is_discarded).collect(),
        generations: plan.ids().map(generation).collect(),
        warnings,
    })
}

fn find_step(plan: &Plan, name: &str) -> Result<StepId, Error> {
    let bare = name.trim_start_matches("Step ").trim_start_matches("step ").trim_end_matches("()");
    let by_id = plan.ids().find(|id| plan[*id].task.id.eq_ignore_ascii_case(bare));
    by_id.or_else(|| plan.ids().find(|id| *plan[*id].task.name == bare)).ok_or_else(|| {
        let meant = closest(bare, plan.steps.iter().map(|step| step.task.name.as_str()));
        let help = meant.map_or("give a step's number or its task's name".into(), |it| {
            format!("did you mean `{it}`?")
        });
        Error::refused(format!("there is no step `{name}`; {help}"))
    })
}

struct Review<'r> {
    plan: &'r Plan,
    now: &'r [StepInfo],
    /// The steps whose results are to stand.
    kept: &'r [Option<&'r StepReport>],
    named: &'r [StepId],
    was_interrupted: Vec<bool>,
    /// Some step is to run, or has run since criteria were last judged.
    has_work: bool,
}

impl Review<'_> {
    fn is_kept(&self, id: StepId) -> bool {
        self.kept[id.index()].is_some()
    }

    /// Refuses to keep the result of a step that has changed. Gives warnings for those it lets by.
    fn changes(&self) -> Result<Vec<String>, Error> {
        let (mut refusals, mut warnings) = (Vec::new(), Vec::new());
        for id in self.plan.ids() {
            let Some(step) = self.kept[id.index()] else { continue };
            let label = self.plan[id].task.label();
            if let Some(&need) = self.plan[id].needs.iter().find(|need| !self.is_kept(**need)) {
                let (other, flag) = (self.plan[need].task.label(), &self.now[need.index()].id);
                refusals.push(format!(
                    "{label} has finished, but now needs {other}; resume with `--from {flag}`"
                ));
            }
            let changes = self.now[id.index()].stamp.changes(&step.info.stamp);
            if changes.is_empty() {
                continue;
            }
            // Mending one function changes the file for every step that shares it. Naming the
            // mended step is how the user says that the others stand.
            let shares_them = |other: &StepId| {
                let stamp = &self.now[other.index()].stamp;
                changes
                    .iter()
                    .all(|change| matches!(change, Change::File(path) if stamp.has_file(path)))
            };
            let what = format!("{label} has finished, and {} since", Change::list(&changes));
            if self.named.iter().any(shares_them) {
                warnings.push(format!("{what}; its result is kept"));
                continue;
            }
            let mended =
                self.plan.order.iter().find(|other| !self.is_kept(**other) && shares_them(other));
            let to_keep = mended.map(|it| {
                format!(", or with `--from {}` to keep its result", self.now[it.index()].id)
            });
            refusals.push(format!(
                "{what}; resume with `--from {}` to run it again{}",
                step.info.id,
                to_keep.unwrap_or_default()
            ));
        }
        Error::unless_empty(refusals).map(|()| warnings)
    }

    /// Refuses to build on a file that has changed, unless `--from` shows that the user has chosen.
    fn changed_values(&self, changed_files: &[&str]) -> Result<Vec<String>, Error> {
        let next = self
            .plan
            .order
            .iter()
            .find(|id| !self.is_kept(**id))
            .map(|id| &self.now[id.index()].id);
        // A step that a crash cut short may itself have been rewriting its input.
        let was_rewriting = |id: &StepId| {
            self.was_interrupted[id.index()]
                && self.plan[*id].task.inputs.iter().any(|it| it.ty.has_paths())
        };
        let may_go_on = !self.named.is_empty()
            || next.is_none()
            || self.plan.ids().any(|id| was_rewriting(&id));
        let describe = |path: &&str| {
            let has_it =
                |id: &&StepId| self.kept[id.index()].is_some_and(|step| step.files.has_file(path));
            let task = &self.plan[*self.plan.order.iter().find(has_it)?].task;
            let what = format!(
                "{} has finished, and its file {path} changed or is gone since",
                task.label()
            );
            Some(match next.filter(|_| !may_go_on) {
                Some(next) => format!(
                    "{what}; resume with `--from {}` to run it again, or with `--from {next}` to keep its result",
                    task.id
                ),
                None => format!("{what}; its result is kept"),
            })
        };
        let messages: Vec<_> = changed_files.iter().filter_map(describe).collect();
        if may_go_on { Ok(messages) } else { Error::unless_empty(messages).map(|()| Vec::new()) }
    }

    /// The step's acceptance criteria that look beyond its values, if any step is to run and change that.
    fn criteria_that_may_lapse(&self, id: StepId) -> impl Iterator<Item = &Gate> {
        let step = &self.plan[id];
        step.gates(Phase::Acceptance).filter(move |gate| {
            self.has_work
                && match &gate.test {
                    Test::Code(code) => {
                        code.reads_files
                            || step.task.tools.iter().any(|tool| code.names.contains(&tool.name))
                    }
                    other => matches!(other, Test::Program(_)),
                }
        })
    }

    /// A run that succeeded keeps only its persisted values.
    fn lost_values(&self) -> Result<(), Error> {
        let mut must_run: Vec<_> = self.plan.ids().map(|id| !self.is_kept(id)).collect();
        let mut lost = Vec::new();
        for &id in self.plan.order.iter().rev() {
            let step = &self.plan[id];
            let uses_values =
                |gate: &Gate| !matches!(&gate.test, Test::Code(code) if code.names.is_empty());
            let is_judged_anew = self.criteria_that_may_lapse(id).any(uses_values);
            let inputs = step
                .feeds
                .iter()
                .map(|feed| feed.source.clone())
                .filter(|_| must_run[id.index()] || is_judged_anew);
            let outputs = (0..step.task.outputs.len())
                .map(|at| Source::Output(id, at))
                .filter(|_| is_judged_anew);
            let sources: Vec<_> = inputs.chain(outputs).collect();
            for (owner, name) in sources.iter().flat_map(|source| self.lost_behind(source)) {
                if !std::mem::replace(&mut must_run[owner.index()], true) {
                    lost.push((id, owner, name.to_owned()));
                }
            }
        }
        let Some((reader, owner, name)) = lost.into_iter().next() else { return Ok(()) };
        let is_earliest =
            |id: &StepId| !self.plan[*id].needs.iter().any(|need| must_run[need.index()]);
        let earliest = self.plan.ids().filter(|id| must_run[id.index()]).filter(is_earliest);
        let flags: Vec<_> =
            earliest.map(|id| format!("--from {}", self.now[id.index()].id)).collect();
        let [reader, owner] = [reader, owner].map(|id| self.plan[id].task.label());
        Err(Error::refused(format!(
            "{reader} needs `{name}` from {owner}, which was not persisted and is not kept; resume with `{}`",
            flags.join(" ")
        )))
    }

    fn lost_behind<'s>(&'s self, mut source: &'s Source) -> Vec<(StepId, &'s str)> {
        while let Source::Input(from, at) = source {
            source = &self.plan[*from].feeds[*at].source;
        }
        let outputs: Vec<_> = match source {
            Source::Output(from, at) => vec![(*from, &self.plan[*from].task.outputs[*at])],
            Source::WholeState(writers) => {
                let of = |id: &StepId| std::iter::repeat(*id).zip(&self.plan[*id].task.outputs);
                writers.iter().flat_map(of).filter(|(_, output)| output.is_in_state()).collect()
            }
            _ => Vec::new(),
        };
        let is_lost = |(owner, name): &(StepId, &str)| {
            let mut produced = self.kept[owner.index()].into_iter().flat_map(|step| &step.outputs);
            produced.any(|output| output.name == *name && output.value.is_none())
        };
        outputs
            .into_iter()
            .map(|(owner, output)| (owner, output.name.as_str()))
            .filter(is_lost)
            .collect()
    }
}
