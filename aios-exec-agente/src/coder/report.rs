//! What each client prints at the end of a headless run.

use std::collections::BTreeSet;

use aios_plugin_api::Tokens;
use serde_json::Value;

use crate::wire::Usage;

#[derive(Default)]
pub struct Report {
    pub answer: String,
    pub error: Option<String>,
    pub usage: Usage,
    /// The tools that it was not allowed to use.
    pub denied: BTreeSet<String>,
}

pub fn of_claude(stdout: &str) -> Option<Report> {
    // With `--verbose` it lists every message, and the result is the last.
    let whole: Value = serde_json::from_str(stdout).ok()?;
    let result = whole.as_array().map_or(Some(&whole), |messages| messages.last())?;
    let (usage, answer) = (&result["usage"], text(&result["result"]));
    let [fresh, cached, cache_written, output] =
        ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"]
            .map(|key| count(&usage[key]));
    let denials = result["permission_denials"].as_array().into_iter().flatten();
    Some(Report {
        error: (result["is_error"] == true)
            .then(|| if answer.is_empty() { text(&result["subtype"]) } else { answer.clone() }),
        usage: Usage {
            tokens: usage
                .is_object()
                .then_some(Tokens { input: fresh + cached + cache_written, output }),
            cached,
            cache_written,
            cost_usd: result["total_cost_usd"].as_f64(),
        },
        denied: denials.map(|it| text(&it["tool_name"])).collect(),
        answer,
    })
}

pub fn of_codex(stdout: &str) -> Option<Report> {
    let (mut report, mut has_ended) = (Report::default(), false);
    for event in stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        match event["type"].as_str().unwrap_or_default() {
            "item.completed" if event["item"]["type"] == "agent_message" => {
                report.answer = text(&event["item"]["text"])
            }
            "turn.completed" => {
                let [input, cached, cache_written, output] = [
                    "input_tokens",
                    "cached_input_tokens",
                    "cache_write_input_tokens",
                    "output_tokens",
                ]
                .map(|key| count(&event["usage"][key]));
                report.usage = Usage {
                    tokens: Some(Tokens { input, output }),
                    cached,
                    cache_written,
                    cost_usd: None,
                };
                has_ended = true;
            }
            "turn.failed" => {
                (report.error, has_ended) = (Some(text(&event["error"]["message"])), true)
            }
            _ => {}
        }
    }
    has_ended.then_some(report)
}

pub fn of_gemini(stdout: &str) -> Option<Report> {
    let whole: Value = serde_json::from_str(stdout).ok()?;
    let models = whole["stats"]["models"].as_object();
    let sum = |key: &str| {
        models.into_iter().flatten().map(|(_, it)| count(&it["tokens"][key])).sum::<u64>()
    };
    let tokens = models
        .map(|_| Tokens { input: sum("prompt"), output: sum("candidates") + sum("thoughts") });
    Some(Report {
        answer: text(&whole["response"]),
        error: whole.get("error").map(|error| text(&error["message"])),
        usage: Usage { tokens, cached: sum("cached"), ..Usage::default() },
        denied: BTreeSet::new(),
    })
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Small enough that no sum of them overflows.
fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(1 << 48)
}
