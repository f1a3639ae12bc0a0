//! The three ways in which providers want a call written, and write their reply.

mod anthropic;
mod ollama;
mod openai;

use aios_plugin_api::Tokens;
use serde_json::Value;

pub use anthropic::Anthropic;
pub use ollama::Ollama;
pub use openai::ChatCompletions;

use crate::attachments::Image;
use crate::model::Model;
use crate::toolbox::Tool;

const LONGEST_NAME: usize = 64;

pub trait Dialect: Sync {
    fn path(&self) -> &'static str;
    /// The first message.
    fn question(&self, text: String, images: &[Image]) -> Value;
    /// The messages that carry tools' results.
    fn results(&self, results: Vec<(ToolCall, Result<String, String>)>) -> Vec<Value>;
    fn body(&self, call: &Call) -> Value;
    /// Read apart from the reply, as a broken or an empty one costs money too.
    fn usage(&self, body: &Value) -> Usage;
    fn reply(&self, body: Value) -> Option<Reply>;
}

pub struct Call<'c> {
    pub model: &'c Model,
    pub task: &'c str,
    pub messages: Vec<Value>,
    pub schema: Option<&'c Value>,
    pub tools: &'c [Tool],
}

pub struct Reply {
    /// As it came: providers want their reasoning back untouched in the next round.
    pub message: Value,
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    pub ending: Ending,
}

pub enum Ending {
    Done,
    /// The provider wants to be asked to go on.
    Paused,
    CutOff,
    ContextFull,
    Refused(String),
}

pub struct ToolCall {
    pub id: Value,
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub tokens: Option<Tokens>,
    /// Two parts of the input that have prices of their own.
    pub cached: u64,
    pub cache_written: u64,
    pub cost_usd: Option<f64>,
}

impl Call<'_> {
    /// Local servers force the very first word into a schema's shape, and so allow no tool call.
    fn schema_to_enforce(&self, mixes_with_tools: bool) -> Option<&Value> {
        let is_wanted =
            self.model.provider.settings.schemas && (mixes_with_tools || self.tools.is_empty());
        self.schema.filter(|_| is_wanted)
    }
}

/// What providers accept as the name of a tool or a schema.
pub fn safe_name(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    name.chars().map(safe).take(LONGEST_NAME).collect()
}

fn tokens(input: &Value, output: &Value) -> Option<Tokens> {
    Some(Tokens { input: input.as_u64()?, output: output.as_u64()? })
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a message whose content is a string, or a list of blocks.
fn text_of(content: &Value) -> String {
    let blocks = items(content).iter().filter(|block| block["type"] == "text");
    content.as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str())).collect()
}

/// Providers refuse some settings even as null, so one that is not set is not sent.
fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
    object
}
