//! Finds a step's inputs and outputs by name, however many it has.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::plan::{Plan, StepId};

/// Among so few, a search is quicker than making an index.
const FEW: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Names {
    Outputs,
    Inputs,
    /// The `a` of an input `a.b`.
    InputRoots,
}

#[derive(Default)]
pub struct ValueNames(RefCell<HashMap<(StepId, Names), HashMap<String, usize>>>);

impl ValueNames {
    /// Of the first that is called `wanted`.
    pub fn position(&self, plan: &Plan, id: StepId, names: Names, wanted: &str) -> Option<usize> {
        let task = &plan[id].task;
        let count = if names == Names::Outputs { task.outputs.len() } else { task.inputs.len() };
        let name = |at: usize| match names {
            Names::Outputs => task.outputs[at].name.as_str(),
            Names::Inputs => &task.inputs[at].name,
            Names::InputRoots => task.inputs[at].root(),
        };
        if count <= FEW {
            return (0..count).find(|at| name(*at) == wanted);
        }
        let index = || (0..count).rev().map(|at| (name(at).to_owned(), at)).collect();
        self.0.borrow_mut().entry((id, names)).or_insert_with(index).get(wanted).copied()
    }
}
