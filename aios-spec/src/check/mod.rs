//! Model to plan. Each pass resolves one kind of reference, and reports what it cannot.

mod absence;
mod boundary;
mod cache_keys;
mod compiler;
mod contract;
mod fallback;
mod feeds;
mod flow;
mod gates;
mod graph;
mod links;
mod nests;
mod parallel;
mod persona;
mod plugins;
mod references;
mod rulebook;
mod schemas;
mod scope;
mod skips;
mod state;
mod templates;
mod test_files;
mod tools;
mod value_names;
mod verdict;
mod versions;
mod work;

pub(crate) use schemas::beside;
use std::collections::BTreeMap;
use std::path::Path;

pub use versions::parse_version;
pub(crate) use versions::version_declared_in;

use crate::config::Config;
use crate::diagnostic::Diagnostic;
use crate::files::Files;
use crate::model::{ExecutorKind, Tasks};
use crate::plan::{Plan, Step};
use crate::source::Sources;
use nests::Library;

#[derive(Clone, Copy)]
pub(crate) struct Setting<'s> {
    pub files: &'s dyn Files,
    /// The workflow's folder, where references are tried first.
    pub folder: &'s Path,
    pub root: &'s Path,
    pub config: &'s Config,
    /// The versions of the plugins that an embedding program brings.
    pub registered: &'s BTreeMap<String, semver::Version>,
}

pub(crate) fn has_schema(
    name: &str,
    folder: &Path,
    root: Option<&Path>,
    files: &dyn Files,
) -> bool {
    let mut bases = [folder].into_iter().chain(root);
    bases.any(|base| files.kind(&base.join(format!("schemas/{name}.json"))).is_some())
}

pub(crate) fn check(
    tasks: Tasks,
    setting: Setting,
    sources: &mut Sources,
    diagnostics: &mut Vec<Diagnostic>,
) -> Plan {
    check_within(tasks, setting, sources, diagnostics, &mut Library::default())
}

fn check_within(
    tasks: Tasks,
    setting: Setting,
    sources: &mut Sources,
    diagnostics: &mut Vec<Diagnostic>,
    library: &mut Library,
) -> Plan {
    let mut steps: Vec<_> =
        tasks.into_iter().map(|task| Step { task, ..Step::default() }).collect();
    let layers: Vec<_> = steps.iter_mut().map(|step| step.task.peel().map(Box::new)).collect();
    let mut plan = Plan { steps, ..Plan::default() };

    let directory = links::Directory::of(&plan, sources, diagnostics);
    let mut graph = links::declared_edges(&plan, &directory, diagnostics);
    feeds::connect(&mut plan, &directory, diagnostics);
    state::connect(&mut plan, &mut graph, diagnostics);
    graph.schedule(&mut plan, diagnostics);
    links::mark_results(&mut plan, &directory);
    feeds::mark_lenders(&mut plan);
    parallel::check_claims(&plan, &directory, &graph, diagnostics);

    let mut checker =
        Checker { setting, sources, diagnostics, library, opened: Default::default() };
    checker.load_named_types(&mut plan);
    let (ids, mut handovers) = (plan.ids(), Vec::with_capacity(plan.steps.len()));
    let Plan { steps, schemas, .. } = &mut plan;
    for ((id, step), inner) in ids.zip(steps).zip(layers) {
        checker.attach_schemas(step);
        checker.attach_tools(step);
        checker.check_contract(&step.task);
        let problems = checker.diagnostics.len();
        let workflow = step.task.nesting.as_ref().and_then(|it| it.workflow.clone());
        let runs_its_logic = inner.is_none()
            && workflow.is_none()
            && step.task.executors().any(|it| it == ExecutorKind::Worker);
        match (inner, workflow) {
            (Some(inner), _) => checker.attach_layer(step, inner, schemas),
            (None, Some(path)) => {
                checker.attach_templates(step, schemas);
                checker.attach_workflow(step, &path, schemas);
            }
            (None, None) => checker.attach_work(step, schemas),
        }
        checker.diagnostics[problems..].iter_mut().for_each(|it| it.in_work_of = Some(id));
        let test_files = checker.open_test_files(step, schemas);
        handovers.push(compiler::Handover { id, runs_its_logic, test_files });
        step.files.sort();
        step.files.dedup();
    }
    checker.compile_steps(&mut plan, handovers);

    flow::check_types(&mut plan, diagnostics);
    absence::check(&plan, diagnostics);
    plan
}

/// The passes that read other files.
struct Checker<'c> {
    setting: Setting<'c>,
    sources: &'c mut Sources,
    diagnostics: &'c mut Vec<Diagnostic>,
    library: &'c mut Library,
    opened: references::Opened,
}

impl Checker<'_> {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }
}
