//! Works out, from a run's report and the workflow as it is now, what still stands.

use std::collections::HashMap;
use std::sync::Arc;

use aios_spec::plan::Source;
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
pub fn resumption(
    plan: &Plan,
    now: &[StepInfo],
    report: &Report,
    from: &[String],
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
    let review = Review { plan, now, kept: &kept, named: &named };
    let warnings = review.changes()?;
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
            is_accepted: step.is_accepted,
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

    /// A run that succeeded keeps only its persisted values.
    fn lost_values(&self) -> Result<(), Error> {
        let mut must_run: Vec<_> = self.plan.ids().map(|id| !self.is_kept(id)).collect();
        let mut lost = Vec::new();
        for &id in self.plan.order.iter().rev() {
            if !must_run[id.index()] {
                continue;
            }
            for (owner, name) in
                self.plan[id].feeds.iter().flat_map(|feed| self.lost_behind(&feed.source))
            {
                if !std::mem::replace(&mut must_run[owner.index()], true) {
                    lost.push((id, owner, name));
                }
            }
        }
        let Some(&(reader, owner, name)) = lost.first() else { return Ok(()) };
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
