//! Ollama's own API. Its OpenAI-style one cannot widen the context, and cuts long input silently.

use serde_json::{Value, json};

use super::openai::{functions, read_message, result_text};
use super::{Call, Dialect, Ending, Reply, ToolCall, Usage, items, tokens, without_nulls};
use crate::attachments::Image;

const ROOM_FOR_THE_REPLY: usize = 4096;
const ROOM_FOR_AN_IMAGE: usize = 2048;

/// Prose has about four, and code or numbers fewer.
const BYTES_TO_A_TOKEN: usize = 2;

pub struct Ollama;

impl Dialect for Ollama {
    fn path(&self) -> &'static str {
        "/api/chat"
    }

    fn question(&self, text: String, images: &[Image]) -> Value {
        let images =
            (!images.is_empty()).then(|| Vec::from_iter(images.iter().map(|it| &it.base64)));
        without_nulls(json!({ "role": "user", "content": text, "images": images }))
    }

    fn results(&self, results: Vec<(ToolCall, Result<String, String>)>) -> Vec<Value> {
        let message = |(call, result): (ToolCall, _)| json!({ "role": "tool", "tool_name": call.name, "content": result_text(result) });
        results.into_iter().map(message).collect()
    }

    fn body(&self, call: &Call) -> Value {
        let settings = &call.model.provider.settings;
        let tools = functions(call.tools);
        let options = json!({
            "num_ctx": context_for(call, tools.as_ref()),
            "num_predict": settings.max_tokens,
            "temperature": settings.temperature,
        });
        without_nulls(json!({
            "model": call.model.name,
            "messages": call.messages,
            "format": call.schema_to_enforce(false),
            "tools": tools,
            "options": without_nulls(options),
            "stream": false,
            // What does not fit is then an error, and not dropped.
            "truncate": false,
            "shift": false,
        }))
    }

    fn usage(&self, body: &Value) -> Usage {
        Usage {
            tokens: tokens(&body["prompt_eval_count"], &body["eval_count"]),
            ..Usage::default()
        }
    }

    fn reply(&self, body: Value) -> Option<Reply> {
        let is_cut_off = body["done_reason"] == "length" || body["done"] == false;
        Some(read_message(
            body.get("message")?,
            if is_cut_off { Ending::CutOff } else { Ending::Done },
        ))
    }
}

/// A power of two, as each new size makes Ollama load the model again.
fn context_for(call: &Call, tools: Option<&Value>) -> usize {
    let texts = call.messages.iter().map(|message| &message["content"]).chain(tools);
    let bytes: usize = texts.map(|text| text.to_string().len()).sum();
    let images: usize = call.messages.iter().map(|message| items(&message["images"]).len()).sum();
    let reply = call.model.provider.settings.max_tokens.map_or(0, |it| it.get() as usize);
    (bytes / BYTES_TO_A_TOKEN + images * ROOM_FOR_AN_IMAGE + reply.max(ROOM_FOR_THE_REPLY))
        .next_power_of_two()
}
