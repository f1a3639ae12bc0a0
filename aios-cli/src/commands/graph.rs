//! `aios graph`

use aios_spec::Code;
use anyhow::Context;

use crate::args::{Graph, GraphFormat};
use crate::draw::Drawing;
use crate::exit::Exit;
use crate::{load, terminal};

/// A workflow with any other error can still be drawn, which helps in mending it.
const UNDRAWABLE: [Code; 3] = [Code::NoTask, Code::UnreadableFile, Code::Cycle];

pub fn graph(args: &Graph) -> anyhow::Result<Exit> {
    let workflow = if load::is_task_list(&args.path) {
        load::list_as_workflow(&args.path, &[], &args.targets.names)?
            .context("every task of the list is completed")?
    } else {
        let analysis = load::analyse_for(std::slice::from_ref(&args.path), &args.targets.names)?;
        load::workflow(analysis, &args.path, |diagnostic| UNDRAWABLE.contains(&diagnostic.code))?
    };
    let drawing = Drawing::of(&workflow.plan);
    match args.format {
        GraphFormat::Text => terminal::print_text(&drawing.text()),
        GraphFormat::Mermaid => terminal::print_text(&drawing.mermaid()),
        GraphFormat::Dot => terminal::print_text(&drawing.dot()),
        GraphFormat::Svg => terminal::print_text(&drawing.svg()?),
        GraphFormat::Json => terminal::print_json(&drawing.json()),
    }?;
    Ok(Exit::Succeeded)
}
