//! A scripted model, in each client's protocol and with each client's tools.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use aios_scripted::{Request, Response, Server};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
}

#[derive(Clone, Copy)]
pub enum Move {
    Read(&'static str),
    Write(&'static str, &'static str),
    Shell(&'static str),
    Say(&'static str),
}

/// Once its moves are used up, it says that it is done.
pub fn serve(client: Client, root: PathBuf, moves: &[Move]) -> Server {
    let moves = Arc::new(Mutex::new(VecDeque::from(moves.to_vec())));
    Server::new(move |number, request: &Request| {
        // Clients also ask for titles and the like, with no tools.
        let has_tools = request.body["tools"].as_array().is_some_and(|it| !it.is_empty())
            && !request.path.contains("count");
        let next = moves
            .lock()
            .ok()
            .and_then(|mut it| it.pop_front_if(|_| has_tools))
            .unwrap_or(Move::Say("Done."));
        let absolute = |path| root.join(path);
        let id = format!("call_{number}");
        let events = match client {
            Client::Claude => claude(match next {
                Move::Read(path) => Ok((id, "Read", json!({ "file_path": absolute(path) }))),
                Move::Write(path, content) => {
                    Ok((id, "Write", json!({ "file_path": absolute(path), "content": content })))
                }
                Move::Shell(command) => Ok((id, "Bash", json!({ "command": command }))),
                Move::Say(text) => Err(text),
            }),
            Client::Codex => codex(&id, next),
            Client::Gemini => {
                let call = |name, args| json!({ "functionCall": { "name": name, "args": args } });
                let part = match next {
                    Move::Read(path) => call("read_file", json!({ "file_path": path })),
                    Move::Write(path, content) => {
                        call("write_file", json!({ "file_path": path, "content": content }))
                    }
                    Move::Shell(command) => {
                        call("run_shell_command", json!({ "command": command }))
                    }
                    Move::Say(text) => json!({ "text": text }),
                };
                let usage = json!({ "promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110 });
                vec![
                    json!({ "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }], "usageMetadata": usage }),
                ]
            }
        };
        let stream = events.iter().map(|it| {
            format!(
                "{}data: {it}\n\n",
                it["type"].as_str().map(|it| format!("event: {it}\n")).unwrap_or_default()
            )
        });
        Response::new(200, stream.collect::<String>().into())
            .header("content-type", "text/event-stream")
    })
}

/// A tool's call, or else words.
fn claude(turn: Result<(String, &str, Value), &str>) -> Vec<Value> {
    let (block, delta, stop) = match turn {
        Ok((id, name, input)) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        Err(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
    };
    let usage = json!({ "input_tokens": 100, "output_tokens": 0 });
    let id = format!("msg_{}", block["id"].as_str().unwrap_or("words"));
    vec![
        json!({ "type": "message_start", "message": { "id": id, "type": "message", "role": "assistant", "model": "claude-opus-5-6", "content": [], "usage": usage } }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": 10 } }),
        json!({ "type": "message_stop" }),
    ]
}

fn codex(id: &str, next: Move) -> Vec<Value> {
    let shell = |command: &str| json!({ "type": "function_call", "call_id": id, "name": "exec_command", "arguments": json!({ "cmd": command }).to_string() });
    let item = match next {
        Move::Read(path) => shell(&format!("cat {path}")),
        Move::Shell(command) => shell(command),
        Move::Write(path, content) => {
            let patch =
                format!("*** Begin Patch\n*** Add File: {path}\n+{content}\n*** End Patch\n");
            json!({ "type": "custom_tool_call", "call_id": id, "name": "apply_patch", "input": patch })
        }
        Move::Say(text) => {
            json!({ "type": "message", "role": "assistant", "id": id, "content": [{ "type": "output_text", "text": text }] })
        }
    };
    let usage = json!({ "input_tokens": 100, "output_tokens": 10, "total_tokens": 110 });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}
