//! Chat completions: OpenAI, OpenRouter, and every server that speaks like them.

use aios_spec::config::Api;
use serde_json::{Value, json};

use super::{
    Call, Dialect, Ending, Reply, ToolCall, Usage, items, safe_name, text_of, tokens, without_nulls,
};
use crate::attachments::Image;
use crate::strict;
use crate::toolbox::Tool;

pub struct ChatCompletions;

impl Dialect for ChatCompletions {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn question(&self, text: String, images: &[Image]) -> Value {
        if images.is_empty() {
            return json!({ "role": "user", "content": text });
        }
        let image = |Image { media_type, base64 }: &Image| json!({ "type": "image_url", "image_url": { "url": format!("data:{media_type};base64,{base64}") } });
        let parts =
            [json!({ "type": "text", "text": text })].into_iter().chain(images.iter().map(image));
        json!({ "role": "user", "content": Value::from_iter(parts) })
    }

    fn results(&self, results: Vec<(ToolCall, Result<String, String>)>) -> Vec<Value> {
        let message = |(call, result): (ToolCall, _)| json!({ "role": "tool", "tool_call_id": call.id, "content": result_text(result) });
        results.into_iter().map(message).collect()
    }

    fn body(&self, call: &Call) -> Value {
        let provider = &call.model.provider;
        let format = call.schema_to_enforce(provider.is_official && provider.api == Api::OpenAi).map(|schema| {
            let strict = strict::for_openai(schema);
            let schema = json!({ "name": safe_name(call.task), "strict": strict.is_some(), "schema": strict.as_ref().unwrap_or(schema) });
            json!({ "type": "json_schema", "json_schema": schema })
        });
        let limit =
            if provider.name == "openai" || (provider.is_official && provider.api == Api::OpenAi) {
                "max_completion_tokens"
            } else {
                "max_tokens"
            };
        // Without it, OpenRouter may pick a host that ignores the schema or the tools.
        let routing =
            (provider.api == Api::OpenRouter).then(|| json!({ "require_parameters": true }));
        without_nulls(json!({
            "model": call.model.name,
            "messages": call.messages,
            "response_format": format,
            "tools": functions(call.tools),
            "temperature": provider.settings.temperature,
            limit: provider.settings.max_tokens,
            "provider": routing,
        }))
    }

    fn usage(&self, body: &Value) -> Usage {
        let usage = &body["usage"];
        Usage {
            tokens: tokens(&usage["prompt_tokens"], &usage["completion_tokens"]),
            cached: usage["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0),
            cache_written: usage["prompt_tokens_details"]["cache_write_tokens"]
                .as_u64()
                .unwrap_or(0),
            cost_usd: usage["cost"].as_f64().filter(|cost| *cost >= 0.0),
        }
    }

    fn reply(&self, body: Value) -> Option<Reply> {
        // With no choice at all, it is an empty reply.
        let choice = &body.get("choices")?[0];
        let message = &choice["message"];
        let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
        let ending = match (refusal, choice["finish_reason"].as_str()) {
            (Some(refusal), _) => Ending::Refused(refusal.into()),
            (_, Some("content_filter")) => {
                Ending::Refused("its content filter stopped the reply".into())
            }
            (_, Some("length")) => Ending::CutOff,
            _ => Ending::Done,
        };
        Some(read_message(message, ending))
    }
}

pub(super) fn read_message(message: &Value, ending: Ending) -> Reply {
    let tool_call = |call: &Value| ToolCall {
        id: call["id"].clone(),
        name: call["function"]["name"].as_str().unwrap_or_default().to_owned(),
        arguments: match &call["function"]["arguments"] {
            none if none.is_null() || none == "" => json!({}),
            Value::String(text) if let Ok(parsed) = serde_json::from_str(text) => parsed,
            other => other.clone(),
        },
    };
    let tool_calls = items(&message["tool_calls"]).iter().map(tool_call).collect();
    Reply { message: message.clone(), text: text_of(&message["content"]), tool_calls, ending }
}

pub(super) fn functions(tools: &[Tool]) -> Option<Value> {
    let function = |Tool { name, description, parameters, .. }: &Tool| json!({ "type": "function", "function": { "name": name, "description": description, "parameters": parameters } });
    (!tools.is_empty()).then(|| tools.iter().map(function).collect())
}

pub(super) fn result_text(result: Result<String, String>) -> String {
    result.unwrap_or_else(|why| format!("Error: {why}"))
}
