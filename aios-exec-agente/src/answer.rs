//! Finds the JSON object in what a model said.

use aios_plugin_api::{Cause, Failure, Supervisor};
use serde_json::{Deserializer, Value};

use crate::strict;

const EMPTY: &str = "the reply is empty";

/// What is no value goes to the log, so that nothing paid for is lost from sight. One that `has_worked`
/// on files need say nothing.
pub fn read(
    text: String,
    schema: Option<&Value>,
    has_worked: bool,
    supervisor: &dyn Supervisor,
) -> Result<Value, Failure> {
    let found = match schema {
        Some(schema) => find(&text).map(|mut value| {
            strict::drop_padding(&mut value, &[schema]);
            value
        }),
        None if text.trim().is_empty() && !has_worked => Err(EMPTY.into()),
        None => Ok(Value::Null),
    };
    if schema.is_none() || found.is_err() {
        supervisor.log(format!("{}\n", text.trim()).as_bytes());
    }
    found.map_err(|why| Failure::new(Cause::BadAnswer(text), why))
}

/// Fences and words around it do no harm. Two different objects do: either might be the answer.
fn find(reply: &str) -> Result<Value, String> {
    if let Ok(whole) = serde_json::from_str(reply) {
        return Ok(whole);
    }
    let thoughts = reply.trim_start().strip_prefix("<think>");
    let mut rest =
        thoughts.map_or(reply, |it| it.split_once("</think>").map_or("", |(_, after)| after));
    if rest.trim().is_empty() {
        return Err(EMPTY.into());
    }
    let mut found = None;
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        match values.next() {
            Some(Ok(value)) if *found.get_or_insert_with(|| value.clone()) != value => {
                return Err("the reply holds more than one JSON object".into());
            }
            Some(Ok(_)) => rest = &rest[values.byte_offset()..],
            // No part of a broken object may be taken for the whole, so only `{words}` are passed over.
            _ if let Some(end) = rest[1..]
                .find(['{', '}', '"', ':'])
                .filter(|end| rest[1 + end..].starts_with('}')) =>
            {
                rest = &rest[end + 2..]
            }
            broken => {
                let why = broken.and_then(Result::err).map(|error| error.to_string());
                return Err(format!("the reply is not valid JSON: {}", why.unwrap_or_default()));
            }
        }
    }
    found.ok_or_else(|| "the reply holds no JSON object".into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::find;

    #[test]
    fn finds_the_one_object_among_words() {
        for reply in [
            "Here it is:\n```json\n{\"a\": \"}```\"}\n```\nUse {a} freely.",
            "<think>maybe {\"a\": 1}</think>{\"a\": \"}```\"}",
            "{\"a\": \"}```\"}\n{\"a\": \"}```\"}",
        ] {
            assert_eq!(find(reply), Ok(json!({ "a": "}```" })), "{reply}");
        }
    }

    #[test]
    fn does_not_guess() {
        for (reply, why) in [
            (r#"{"a": 1} or {"a": 2}"#, "more than one"),
            (r#"{"outer": {"a": 1}, oops}"#, "not valid JSON"),
            (r#"{title: "Book", parts: [{"title": "One"}]}"#, "not valid JSON"),
            (r#"<think>so {"a": 1}"#, "is empty"),
            ("I cannot say.", "no JSON object"),
        ] {
            assert!(find(reply).unwrap_err().contains(why), "{reply}");
        }
    }
}
