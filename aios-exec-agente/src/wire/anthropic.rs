//! Anthropic's Messages API.

use aios_plugin_api::Tokens;
use serde_json::{Value, json};

use super::{Call, Dialect, Ending, Reply, ToolCall, Usage, items, text_of, tokens, without_nulls};
use crate::attachments::Image;
use crate::strict;
use crate::toolbox::Tool;

/// The API has no default, and wants streaming for much more than this.
const USUAL_MAX_TOKENS: u32 = 16_000;

pub struct Anthropic;

impl Dialect for Anthropic {
    fn path(&self) -> &'static str {
        "/v1/messages"
    }

    fn question(&self, text: String, images: &[Image]) -> Value {
        let image = |Image { media_type, base64 }: &Image| json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": base64 } });
        let blocks = images.iter().map(image).chain([json!({ "type": "text", "text": text })]);
        json!({ "role": "user", "content": Value::from_iter(blocks) })
    }

    fn results(&self, results: Vec<(ToolCall, Result<String, String>)>) -> Vec<Value> {
        let block = |(call, result): (ToolCall, Result<_, _>)| json!({ "type": "tool_result", "tool_use_id": call.id, "is_error": result.is_err(), "content": result.unwrap_or_else(|why| why) });
        let blocks: Vec<_> = results.into_iter().map(block).collect();
        Vec::from_iter((!blocks.is_empty()).then(|| json!({ "role": "user", "content": blocks })))
    }

    fn body(&self, call: &Call) -> Value {
        let settings = &call.model.provider.settings;
        let schema = call.schema_to_enforce(true).and_then(strict::for_anthropic);
        let tool = |Tool { name, description, parameters, .. }: &Tool| json!({ "name": name, "description": description, "input_schema": parameters });
        let (system, turns) = call
            .messages
            .split_at(call.messages.iter().take_while(|it| it["role"] == "system").count());
        without_nulls(json!({ "model": call.model.name,
            "max_tokens": settings.max_tokens.map_or(USUAL_MAX_TOKENS, u32::from),
            "system": system.first().map(|it| &it["content"]),
            "messages": turns,
            "output_config": schema.map(|schema| json!({ "format": { "type": "json_schema", "schema": schema } })),
            "tools": (!call.tools.is_empty()).then(|| Value::from_iter(call.tools.iter().map(tool))),
            "temperature": settings.temperature,
        }))
    }

    /// Its `input_tokens` leaves out those that went through the cache.
    fn usage(&self, body: &Value) -> Usage {
        let usage = &body["usage"];
        let [cached, cache_written] = ["cache_read_input_tokens", "cache_creation_input_tokens"]
            .map(|it| usage[it].as_u64().unwrap_or(0));
        let through_cache = Tokens { input: cached.saturating_add(cache_written), output: 0 };
        let tokens =
            tokens(&usage["input_tokens"], &usage["output_tokens"]).map(|it| it + through_cache);
        Usage { tokens, cached, cache_written, cost_usd: None }
    }

    fn reply(&self, body: Value) -> Option<Reply> {
        let content = body.get("content")?;
        let text = text_of(content);
        let ending = match body["stop_reason"].as_str() {
            Some("max_tokens") => Ending::CutOff,
            Some("model_context_window_exceeded") => Ending::ContextFull,
            Some("pause_turn") => Ending::Paused,
            Some("refusal") => Ending::Refused(text.clone()),
            _ => Ending::Done,
        };
        let tool_call = |block: &Value| ToolCall {
            id: block["id"].clone(),
            name: block["name"].as_str().unwrap_or_default().to_owned(),
            arguments: block["input"].clone(),
        };
        let tool_calls =
            items(content).iter().filter(|it| it["type"] == "tool_use").map(tool_call).collect();
        Some(Reply {
            message: json!({ "role": "assistant", "content": content }),
            text,
            tool_calls,
            ending,
        })
    }
}
