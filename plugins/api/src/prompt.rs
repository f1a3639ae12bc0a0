//! What a model is asked.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Values;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Prompt {
    /// `PROVIDER/NAME`, or nothing if none is set.
    pub model: String,
    pub system: Option<String>,
    pub text: String,
    /// Images and text files, relative to the project root.
    pub attachments: Vec<PathBuf>,
    /// The JSON Schema of the object that is wanted, with no references in it.
    pub schema: Option<Value>,
    pub tools: Vec<Offer>,
    /// Earlier answers that were refused, oldest first.
    pub corrections: Vec<Correction>,
    /// The id of the contract that the work is held to.
    pub contract: Option<String>,
}

impl Prompt {
    /// Values under a title. As JSON, none of them can pass for a part of the instructions.
    pub fn list(title: &str, values: &Values) -> Option<String> {
        let json = serde_json::to_string_pretty(values).ok().filter(|_| !values.is_empty())?;
        Some(format!("{title}, as JSON:\n{json}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Correction {
    pub answer: String,
    pub objection: String,
}

/// One of the step's tools, as the model is told of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Offer {
    pub name: String,
    pub description: Option<String>,
    /// A JSON Schema of its arguments.
    pub parameters: Option<Value>,
    /// A server describes its own tools.
    pub mcp: Option<McpTool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct McpTool {
    /// Its name in `aios.toml`.
    pub server: String,
    /// `None` stands for all of the server's tools.
    pub tool: Option<String>,
    /// The requirement that the server's own version must meet.
    pub version: Option<String>,
}
