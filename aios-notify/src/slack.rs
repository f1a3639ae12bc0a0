//! A notice as a Slack message.

use aios_run::Notice;
use serde_json::{Value, json};

const LONGEST_SECTION: usize = 3000;

/// Escaping keeps a script's or a model's words from pinging a channel, and plain text from
/// passing for our own markup.
pub fn message(Notice { title, detail, command, .. }: &Notice) -> Value {
    let section = |text: &&String| json!({ "type": "section", "text": { "type": "plain_text", "text": escape(text), "emoji": false } });
    let sections = [title, detail, command];
    let blocks = sections.iter().filter(|text| !text.is_empty()).map(section);
    json!({ "text": escape(title), "mrkdwn": false, "blocks": Value::from_iter(blocks) })
}

/// It is shortened between characters, never inside an escape.
fn escape(text: &str) -> String {
    let (mut escaped, mut length) = (String::new(), 0);
    for character in text.split_inclusive(|_| true) {
        let piece = match character {
            "&" => "&amp;",
            "<" => "&lt;",
            ">" => "&gt;",
            other => other,
        };
        length += piece.encode_utf16().count();
        if length >= LONGEST_SECTION {
            return escaped + "…";
        }
        escaped += piece;
    }
    escaped
}
