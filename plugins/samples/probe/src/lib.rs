//! Does what it is told to, well or badly, so that tests can try each limit and grant.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use aios_plugin::host::{self, HttpRequest};
use aios_plugin::{Failure, Result};
use serde::Deserialize;
use serde_json::{Value, json};

static CALLS: AtomicU32 = AtomicU32::new(0);

#[derive(Deserialize)]
struct Order {
    action: String,
    #[serde(default)]
    target: String,
}

fn probe(Order { action, target }: Order) -> Result<Value> {
    let answer = match action.as_str() {
        "echo" => target,
        "count" => (CALLS.fetch_add(1, Ordering::Relaxed) + 1).to_string(),
        "log" => {
            host::log(&target);
            format!("{} {}", aios_plugin::call().task, aios_plugin::call().attempt)
        }
        "read" => String::from_utf8(host::read_file(&target)?)?,
        "write" => host::write_file(&target, b"written").map(|()| target)?,
        "variable" => host::variable(&target)?,
        "fetch" => {
            let headers = vec![("x-probe".into(), "1".into()), ("Host".into(), "elsewhere".into())];
            let response = host::fetch(HttpRequest {
                method: "POST".into(),
                url: target,
                headers,
                body: b"7".into(),
            })?;
            format!("{} {}", response.status, String::from_utf8(response.body)?)
        }
        "allocate" => black_box(vec![1_u8; target.parse::<usize>()? << 20]).len().to_string(),
        "recurse" => depth(target.parse()?).to_string(),
        "loop" => loop {
            black_box(&target);
        },
        "panic" => panic!("{target}"),
        "abort" => std::process::abort(),
        "fail" => return Err(target.into()),
        _ => return Err(Failure::permanent(format!("there is no action `{action}`"))),
    };
    Ok(json!({ "answer": answer }))
}

fn depth(left: u64) -> u64 {
    if left == 0 { 0 } else { black_box(depth(black_box(left - 1))) + 1 }
}

aios_plugin::function!(probe);
