//! The run's state: who writes it, who reads it, and what files values go to.

use std::collections::HashMap;
use std::path::{Component, Path};

use indexmap::IndexMap;

use super::feeds::path_within;
use super::graph::Graph;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Destination, Origin, Output};
use crate::plan::{Feed, Plan, Source, StepId};
use crate::source::Span;
use crate::types::Type;

const DEFAULT_FILE: &str = "state.json";

/// With more writers than this, only the declared edges order them.
const FEW_WRITERS: usize = 8;

/// A step, and the position of one of its inputs or outputs.
type Slot = (StepId, usize);

#[derive(Default)]
struct Variable {
    writers: Vec<Slot>,
    readers: Vec<(Slot, Span)>,
}

pub fn connect(plan: &mut Plan, graph: &mut Graph, diagnostics: &mut Vec<Diagnostic>) {
    plan.state_file = check_file_names(plan, diagnostics);
    let (mut variables, mut whole_state_readers) = variables(plan);
    let has_rivals = variables.values().any(|variable| variable.writers.len() > 1);
    let mut links = Vec::new();

    // Readers with one writer to choose from go first, as their edges may put the rest in order.
    if has_rivals {
        graph.sort();
    }
    for Variable { writers, readers } in
        variables.values_mut().filter(|it| it.writers.len() <= FEW_WRITERS)
    {
        readers.retain(|&(reader, span)| {
            let is_too_late =
                |writer: StepId| writers.len() > 1 && comes_later(graph, writer, reader.0, writers);
            let mut candidates =
                writers.iter().filter(|(writer, _)| *writer != reader.0 && !is_too_late(*writer));
            match (candidates.next(), candidates.next()) {
                (None, _) => whole_state_readers.push((reader, span)),
                (Some(&only), None) => links.push((only, reader, span)),
                _ => return true,
            }
            false
        });
    }
    link(plan, graph, &mut links);

    if has_rivals && graph.sort().len() == plan.steps.len() {
        for (name, variable) in variables.iter_mut().filter(|(_, it)| it.writers.len() > 1) {
            variable.writers.sort_by_key(|(step, _)| graph.depth(*step));
            diagnostics.extend(unordered_writers(plan, graph, variable));
            for pair in variable.writers.windows(2) {
                plan.steps[pair[1].0.index()].replaces.insert(name.clone(), pair[0].0);
            }
            for &(reader, span) in &variable.readers {
                match last_writer_before(graph, reader.0, &variable.writers) {
                    Some(writer) => links.push((writer, reader, span)),
                    None => whole_state_readers.push((reader, span)),
                }
            }
        }
        link(plan, graph, &mut links);
    }

    for (reader, span) in whole_state_readers {
        read_whole_state(plan, graph, reader, span);
    }
}

/// Of two steps that both read and write a name, with nothing to order them, the upper goes first.
fn comes_later(graph: &Graph, writer: StepId, reader: StepId, writers: &[Slot]) -> bool {
    let reader_writes = writers.iter().any(|(step, _)| *step == reader);
    graph.chain(reader, writer).is_some()
        || (reader_writes && writer > reader && graph.chain(writer, reader).is_none())
}

/// `writers` are in order. Only a deeper one can come after the reader, so the search starts there.
fn last_writer_before(graph: &Graph, reader: StepId, writers: &[Slot]) -> Option<Slot> {
    let shallower = writers.partition_point(|(step, _)| graph.depth(*step) < graph.depth(reader));
    let is_earlier = |(step, _): &&Slot| *step != reader && graph.chain(reader, *step).is_none();
    writers[shallower..]
        .iter()
        .take_while(is_earlier)
        .last()
        .or(writers[..shallower].last())
        .copied()
}

/// The names that are written, and the readers of any other name.
fn variables(plan: &Plan) -> (IndexMap<String, Variable>, Vec<(Slot, Span)>) {
    let mut variables = IndexMap::<String, Variable>::new();
    for id in plan.ids() {
        for (at, output) in
            plan[id].task.outputs.iter().enumerate().filter(|(_, it)| it.is_in_state())
        {
            variables.entry(output.name.value.clone()).or_default().writers.push((id, at));
        }
    }
    let mut others = Vec::new();
    for id in plan.ids() {
        for (at, input) in plan[id].task.inputs.iter().enumerate() {
            let Some(origin) = input.origin.as_ref().filter(|it| matches!(***it, Origin::State(_)))
            else {
                continue;
            };
            let name =
                if variables.contains_key(&*input.name) { &input.name } else { input.root() };
            let readers =
                variables.get_mut(name).map_or(&mut others, |variable| &mut variable.readers);
            readers.push(((id, at), origin.span));
        }
    }
    (variables, others)
}

fn link(plan: &mut Plan, graph: &mut Graph, links: &mut Vec<(Slot, Slot, Span)>) {
    for ((writer, output), (reader, input), span) in links.drain(..) {
        let path = path_within(
            &plan[writer].task.outputs[output].name,
            &plan[reader].task.inputs[input].name,
        );
        let feed = Feed {
            source: Source::Output(writer, output),
            path: path.unwrap_or_default(),
            default: None,
        };
        plan.steps[reader.index()].feeds[input] = feed;
        graph.connect(Some(writer), Some(reader), span);
    }
}

fn read_whole_state(plan: &mut Plan, graph: &mut Graph, (reader, input): Slot, span: Span) {
    let later = graph.descendants(reader);
    let writes = |id: &StepId| plan[*id].task.outputs.iter().any(Output::is_in_state);
    let above = plan.ids().take(reader.index());
    let mut writers: Vec<_> = above.filter(|id| writes(id) && !later.contains(id)).collect();
    // Of two that write one name, the later in the graph must come later here.
    writers.sort_by_key(|writer| graph.depth(*writer));
    writers.iter().for_each(|writer| graph.connect(Some(*writer), Some(reader), span));
    // A lone task takes what it would have found in the state as a run input.
    if plan.steps.len() > 1 {
        plan.steps[reader.index()].feeds[input].source = Source::WholeState(writers);
    }
}

fn unordered_writers(plan: &Plan, graph: &Graph, variable: &Variable) -> Option<Diagnostic> {
    let pair =
        variable.writers.windows(2).find(|pair| graph.chain(pair[0].0, pair[1].0).is_none())?;
    let [first, second] = [pair[0], pair[1]]
        .map(|(step, at)| (plan[step].task.label(), &plan[step].task.outputs[at].name));
    let code =
        if variable.readers.is_empty() { Code::StateOverwritten } else { Code::AmbiguousState };
    let message = format!(
        "{} and {} both put `{}` in the state, in no set order",
        first.0, second.0, first.1
    );
    let problem =
        Diagnostic::new(code, second.1.span, message).related(first.1.span, "also written here");
    Some(problem.help("rename one, or make one step depend on the other"))
}

/// Checks the names of the state file and of output files, and gives the first.
fn check_file_names(plan: &Plan, diagnostics: &mut Vec<Diagnostic>) -> String {
    let mut state_file: Option<&str> = None;
    let mut output_files = HashMap::new();
    let outputs = plan.steps.iter().flat_map(|step| &step.task.outputs);
    for (output, destination) in
        outputs.flat_map(|output| std::iter::repeat(output).zip(&output.destinations))
    {
        let (Destination::File(name) | Destination::State(Some(name))) = &**destination else {
            continue;
        };
        let problem = |code, message: String| Diagnostic::new(code, destination.span, message);
        let parts: Vec<_> =
            Path::new(name).components().filter(|part| *part != Component::CurDir).collect();
        if parts.is_empty() || !parts.iter().all(|part| matches!(part, Component::Normal(_))) {
            let outside =
                problem(Code::BadValue, format!("`{name}` is not inside the run's folder"));
            diagnostics
                .push(outside.help(
                    "write a relative name with no `..`, and choose the folder with `--out`",
                ));
        } else if matches!(**destination, Destination::File(_)) {
            if output.ty.members().contains(&Type::Directory) {
                diagnostics.push(
                    problem(Code::BadValue, "a folder cannot be written to a file".into())
                        .help("use `destino: output` to report its path"),
                );
            }
            if let Some(first) = output_files.insert(parts, destination.span) {
                let clash =
                    problem(Code::Duplicate, format!("two outputs are written to `{name}`"));
                diagnostics.push(
                    clash.related(first, "also written here").help("give each a file of its own"),
                );
            }
        } else if let Some(first) =
            Some(*state_file.get_or_insert(name)).filter(|first| first != name)
        {
            let second =
                problem(Code::NotActedOn, format!("a run has one state file, and it is `{first}`"));
            diagnostics.push(second.help(format!("for a file of its own, write `File ({name})`")));
        }
    }
    state_file.unwrap_or(DEFAULT_FILE).to_owned()
}
