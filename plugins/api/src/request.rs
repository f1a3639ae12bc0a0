//! The request. It is plain data, so that it can cross into a sandbox or onto another machine.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{McpTool, Plugin, Prompt, Rulebook};

/// Named values. They are shared, so that handing on a large one costs nothing.
pub type Values = IndexMap<String, Arc<Value>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub run_id: String,
    pub step_id: String,
    /// The name of the task, or of the tool that is called.
    pub task: String,
    /// Counts from 1.
    pub attempt: u32,
    /// The same for every try of a step, also after a crash. It starts with the run's id.
    pub idempotency_key: String,
    /// The project root, where work is done.
    pub root: PathBuf,
    pub work: Work,
    pub arguments: Arguments,
    /// Whether anything is expected back.
    pub wants_result: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Arguments {
    /// A step's inputs, or what a model passed to a tool. One that was not given is left out.
    Inputs(Values),
    /// What a check passed to a tool.
    Call(Vec<Value>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// A JavaScript function body, and the variables that it uses.
    Logic {
        body: String,
        names: Vec<String>,
    },
    Script(Script),
    /// A test file, which passes by running to its end.
    Test(PathBuf),
    /// A JavaScript test file that expects Jest's globals and the step's values to be supplied.
    Suite(PathBuf),
    Prompt(Box<Prompt>),
    Mcp(Box<McpTool>),
    Plugin(Plugin),
    Clone {
        rulebook: Arc<Rulebook>,
        prompt: Box<Prompt>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Script {
    /// Relative to the project root.
    pub path: PathBuf,
    /// In lower case; without one, the file's extension decides.
    pub language: Option<String>,
    /// Run it as a program, even where it could be loaded as a module.
    pub as_process: bool,
}
