//! A frame is one run of a plan: the workflow itself, or an item, a round or a sub-workflow within it.
//!
//! Its steps take the next free ids, so the machine treats them like any others.

use std::path::PathBuf;
use std::sync::Arc;

use aios_plugin_api::Values;
use aios_spec::model::Phase;
use aios_spec::{Plan, Step, StepId};
use serde::{Deserialize, Serialize};

use super::nests::Trouble;
use super::progress::{Progress, State};
use super::{Due, Machine, Past};
use crate::naming;
use crate::record::{Record, StepInfo, StepStatus};

/// What a frame's steps have in common.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scene {
    /// Of its steps' ids.
    pub prefix: String,
    /// A hash of `inputs`. An earlier sitting's results stand only if it is the same.
    pub given: String,
    /// Within the output folder.
    pub folder: PathBuf,
    /// Its run inputs.
    pub inputs: Values,
}

/// Where a job is done.
#[derive(Clone)]
pub struct Site<'p> {
    pub plan: &'p Plan,
    /// A position in `plan`.
    pub defined_as: StepId,
    /// As records have it.
    pub id: StepId,
    /// The workflow's own step that it is, or is inside.
    pub outermost: StepId,
    pub scene: Arc<Scene>,
}

impl<'p> Site<'p> {
    pub fn step(&self) -> &'p Step {
        &self.plan[self.defined_as]
    }

    pub fn name(&self) -> String {
        naming::step(&self.scene.prefix, &self.step().task.id)
    }

    /// How messages refer to it.
    pub fn label(&self) -> String {
        if self.scene.prefix.is_empty() {
            self.step().task.label()
        } else {
            format!("Step {}", self.name())
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Frame<'p> {
    #[serde(skip, default = "super::frozen::no_plan")]
    pub plan: &'p Plan,
    pub scene: Arc<Scene>,
    pub first: StepId,
    /// The step that contains it, and which of that step's frames it is.
    pub within: Option<(StepId, usize)>,
    pub unsettled: usize,
    /// How many of its steps have criteria still to be judged. `None` until all have settled.
    pub unaccepted: Option<usize>,
    /// The open questions in it, at any depth.
    pub questions: usize,
    pub trouble: Option<Trouble>,
    pub is_over: bool,
}

impl<'p> Frame<'p> {
    pub fn new(
        plan: &'p Plan,
        scene: Scene,
        first: StepId,
        within: Option<(StepId, usize)>,
    ) -> Frame<'p> {
        let (scene, unsettled) = (Arc::new(scene), plan.steps.len());
        Frame {
            plan,
            scene,
            first,
            within,
            unsettled,
            unaccepted: None,
            questions: 0,
            trouble: None,
            is_over: false,
        }
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = StepId> + use<> {
        let first = self.first.0;
        self.plan.ids().map(move |it| StepId(first + it.0))
    }
}

impl<'p> Machine<'p> {
    pub(super) fn frame(&self, id: StepId) -> &Frame<'p> {
        &self.frames[self.steps[id.index()].frame]
    }

    pub(super) fn frame_mut(&mut self, id: StepId) -> &mut Frame<'p> {
        &mut self.frames[self.steps[id.index()].frame]
    }

    pub(super) fn planned(&self, id: StepId) -> &'p Step {
        let Frame { plan, first, .. } = *self.frame(id);
        &plan.steps[id.index() - first.index()]
    }

    /// The step that `id`'s own plan knows as `other`.
    pub(super) fn beside(&self, id: StepId, other: StepId) -> StepId {
        StepId(self.frame(id).first.0 + other.0)
    }

    /// The steps that contain it, from the inside out.
    pub(super) fn containers(&self, id: StepId) -> impl Iterator<Item = StepId> {
        std::iter::successors(Some(id), |id| Some(self.frame(*id).within?.0)).skip(1)
    }

    pub fn site(&self, id: StepId) -> Site<'p> {
        let Frame { plan, first, scene, .. } = self.frame(id);
        Site {
            plan,
            defined_as: StepId(id.0 - first.0),
            id,
            outermost: self.containers(id).last().unwrap_or(id),
            scene: scene.clone(),
        }
    }

    /// Each step's position in its plan, from the outermost container down to this one.
    pub fn route(&self, id: StepId) -> Vec<StepId> {
        let outward = [id].into_iter().chain(self.containers(id));
        let mut route: Vec<_> = outward.map(|it| StepId(it.0 - self.frame(it).first.0)).collect();
        route.reverse();
        route
    }

    /// The step's task queue, or that of the nearest step around it that names one.
    pub fn task_queue(&self, id: StepId) -> Option<&'p String> {
        [id].into_iter()
            .chain(self.containers(id))
            .find_map(|it| self.planned(it).task.task_queue.as_ref())
    }

    /// `within` is the container, and which of its frames this is.
    pub(super) fn enter(
        &mut self,
        within: (StepId, usize),
        must_be_fresh: bool,
        plan: &'p Plan,
        scene: Scene,
    ) {
        let (at, first) = (self.frames.len(), StepId(self.steps.len() as u32));
        let infos = StepInfo::of_each(plan, &scene.prefix);
        self.steps.resize_with(first.index() + infos.len(), Progress::default);
        let mut has_moved = false;
        for &own in &plan.order {
            let (name, id) = (&infos[own.index()].id, StepId(first.0 + own.0));
            // A step that has gained a need since it finished must run again.
            let is_settled =
                |need: &StepId| self.steps[first.index() + need.index()].state != State::Pending;
            let stands = plan[own].needs.iter().all(is_settled);
            let earlier = &mut self.settings.earlier;
            let past = earlier.take(name, &scene.given).filter(|_| stands).or_else(|| {
                earlier.take_from_another_place(name, &scene.given).inspect(|_| has_moved = true)
            });
            let past = past.unwrap_or(if must_be_fresh { Past::Discarded } else { Past::Nothing });
            self.steps[id.index()] = Progress { frame: at, ..Progress::new(&plan[own], past) };
            self.settings
                .recorded
                .extend(self.settings.recorded_inside.remove(name).map(|outputs| (id, outputs)));
        }
        self.record(Record::Entered {
            step: within.0,
            first,
            given: scene.given.clone(),
            steps: infos,
        });
        self.frames.push(Frame::new(plan, scene, first, Some(within)));
        if has_moved && let State::Settled(status) = self.steps[first.index()].state {
            self.steps[first.index()].course.reason =
                Some("it had finished at another place".into());
            self.record_result(first, status.max(StepStatus::Cached));
        }
        self.start(at);
    }

    /// Counts a step of its frame as settled, in this sitting or an earlier one.
    pub(super) fn count_settled(&mut self, id: StepId) {
        let at = self.steps[id.index()].frame;
        self.frames[at].unsettled -= 1;
        if self.frames[at].unsettled == 0 && at > 0 {
            self.due.push_back(Due::Frame(at));
        }
    }

    /// A failure inside a step starts nothing more of that one frame.
    pub(super) fn halt_frame(&mut self, failed: StepId) {
        let reason = format!("{} failed", self.site(failed).label());
        for id in self.frame(failed).ids() {
            let step = &mut self.steps[id.index()];
            if matches!(step.state, State::Pending | State::Ready) {
                step.course.reason = Some(reason.clone());
                self.record_settlement(id, StepStatus::Cancelled);
            }
        }
    }

    /// Its steps have all settled. Their acceptance criteria come next, and then its container hears.
    pub(super) fn review_frame(&mut self, at: usize) {
        if self.frames[at].unaccepted.is_none() {
            let is_due =
                |id: &StepId| self.frames[at].trouble.is_none() && self.awaits_acceptance(*id);
            let due: Vec<_> = self.frames[at].ids().filter(is_due).collect();
            self.frames[at].unaccepted = Some(due.len());
            due.into_iter().for_each(|id| self.have_accepted(id));
        }
        if self.frames[at].unaccepted == Some(0) {
            self.leave(at);
        }
    }

    pub(super) fn awaits_acceptance(&self, id: StepId) -> bool {
        let step = &self.steps[id.index()];
        !step.is_accepted
            && step.state != State::Settled(StepStatus::Skipped)
            && self.planned(id).gates(Phase::Acceptance).next().is_some()
    }

    /// Whether the step's question is open. An item that has one makes room for another.
    pub(super) fn set_waiting(&mut self, id: StepId, is_waiting: bool) -> bool {
        if !if is_waiting { self.waiting.insert(id) } else { self.waiting.remove(&id) } {
            return false;
        }
        let mut inner = id;
        while let Frame { within: Some((container, _)), questions, .. } = self.frame_mut(inner) {
            *questions = if is_waiting { *questions + 1 } else { *questions - 1 };
            let has_turned = *questions == usize::from(is_waiting);
            inner = *container;
            if let Some(work) = self.steps[inner.index()].inside.as_mut().filter(|_| has_turned) {
                work.parked = if is_waiting { work.parked + 1 } else { work.parked - 1 };
                self.due.push_back(Due::Container(inner));
            }
        }
        true
    }
}
