//! `parallel_with` is a claim, and changes nothing. This pass sees whether it is true.

use super::graph::Graph;
use super::links::Directory;
use crate::diagnostic::{Code, Diagnostic};
use crate::plan::{Plan, StepId};
use crate::source::Span;

pub fn check_claims(
    plan: &Plan,
    directory: &Directory,
    graph: &Graph,
    diagnostics: &mut Vec<Diagnostic>,
) {
    for id in plan.ids() {
        for claim in &plan[id].task.performance.parallel_with {
            diagnostics.extend(match directory.find(claim) {
                Some(other) => refute(plan, graph, [id, other], claim.span),
                None => Some(directory.dangling(plan, Code::DanglingReference, claim, claim.span)),
            });
        }
    }
}

fn refute(
    plan: &Plan,
    graph: &Graph,
    pair @ [one, other]: [StepId; 2],
    span: Span,
) -> Option<Diagnostic> {
    let label = |id: &StepId| plan[*id].task.label();
    let refusal = |why: String| {
        let message = format!("{} cannot run beside {}: {why}", label(&one), label(&other));
        Diagnostic::new(Code::FalseParallel, span, message)
    };
    if let Some(chain) = graph.chain(one, other).or_else(|| graph.chain(other, one)) {
        let chain = chain.iter().map(label).collect::<Vec<_>>().join(" → ");
        return Some(
            refusal(format!("one waits for the other ({chain})"))
                .help("drop the claim, or the link"),
        );
    }
    let loner = pair.into_iter().find(|id| plan[*id].task.performance.runs_alone())?;
    let setting = plan[loner].task.performance.parallelizable.as_ref()?.span;
    let problem =
        refusal(format!("{} runs alone", label(&loner))).related(setting, "because of this");
    Some(problem.help("drop the claim, or set `parallelizable: true`"))
}
