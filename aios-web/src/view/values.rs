//! A value as text, with a preview of each image and HTML document in it.

use std::fs;

use aios_plugin_api::Values;
use aios_run::StepReport;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::Viewer;

const MOST_TEXT_BYTES: usize = 100_000;
const MOST_PREVIEW_BYTES: usize = 16 << 20;
const MOST_PREVIEWS: usize = 12;

pub fn data_address(media_type: &str, content: &[u8]) -> String {
    format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(content))
}

impl Viewer<'_> {
    pub(super) fn values(&self, step: &StepReport, values: &Values) -> Value {
        values.iter().map(|(name, value)| self.value(step, name, Ok(value))).collect()
    }

    /// An `Err` says why there is none.
    pub(super) fn value(
        &self,
        step: &StepReport,
        name: &str,
        value: Result<&Value, &str>,
    ) -> Value {
        let value = match value {
            Ok(value) => value,
            Err(lack) => return json!({ "name": name, "lack": lack, "previews": [] }),
        };
        let mut buffer = vec![0; MOST_TEXT_BYTES];
        let mut room = buffer.as_mut_slice();
        let is_whole = match value {
            Value::String(text) => std::io::Write::write_all(&mut room, text.as_bytes()).is_ok(),
            other => serde_json::to_writer_pretty(&mut room, other).is_ok(),
        };
        let length = MOST_TEXT_BYTES - room.len();
        let previews =
            strings(value).filter_map(|text| self.preview(step, text)).take(MOST_PREVIEWS);
        json!({
            "name": name,
            "text": String::from_utf8_lossy(&buffer[..length]),
            "is_cut": !is_whole,
            "previews": Value::from_iter(previews),
        })
    }

    /// A file is read only if the step had it as a `file` value, and shown only as the step saw it.
    fn preview(&self, step: &StepReport, text: &str) -> Option<Value> {
        if !step.has_file(text) {
            return picture_or_page(text.as_bytes());
        }
        let path = self.root.join(text);
        let mut preview = match path.metadata() {
            Ok(found) if !found.is_file() || found.len() > MOST_PREVIEW_BYTES as u64 => {
                return None;
            }
            Ok(_) if step.is_unchanged(text, self.root) => picture_or_page(&fs::read(&path).ok()?)?,
            _ => json!({ "kind": "changed" }),
        };
        preview["path"] = text.into();
        Some(preview)
    }
}

fn picture_or_page(content: &[u8]) -> Option<Value> {
    let start = String::from_utf8_lossy(&content[..content.len().min(1024)]).to_lowercase();
    let start = start.trim_start_matches('\u{feff}').trim_start();
    let opens_with = |words: &[&str]| words.iter().any(|it| start.starts_with(it));
    let (kind, source) =
        match infer::get(content).filter(|it| it.matcher_type() == infer::MatcherType::Image) {
            _ if content.len() > MOST_PREVIEW_BYTES => return None,
            // Text can begin like a bitmap, but is never one.
            Some(image) if str::from_utf8(content).is_err() => {
                ("image", data_address(image.mime_type(), content))
            }
            _ if opens_with(&["data:image/"]) => ("image", String::from_utf8_lossy(content).into()),
            _ if opens_with(&["<!doctype html", "<html"]) => {
                ("html", String::from_utf8_lossy(content).into())
            }
            _ if opens_with(&["<svg", "<?xml", "<!--"]) && start.contains("<svg") => {
                // Outside an HTML page, it is no picture without its namespace.
                let text = String::from_utf8_lossy(content);
                let named = if text.contains("xmlns=") {
                    "<svg"
                } else {
                    r#"<svg xmlns="http://www.w3.org/2000/svg""#
                };
                ("image", data_address("image/svg+xml", text.replacen("<svg", named, 1).as_bytes()))
            }
            _ => return None,
        };
    Some(json!({ "kind": kind, "source": source }))
}

fn strings(value: &Value) -> Box<dyn Iterator<Item = &str> + '_> {
    match value {
        Value::Array(items) => Box::new(items.iter().flat_map(strings)),
        Value::Object(members) => Box::new(members.values().flat_map(strings)),
        other => Box::new(other.as_str().into_iter()),
    }
}
