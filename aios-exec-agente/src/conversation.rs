//! One try: the prompt, any rounds of tools, and the answer.

use aios_plugin_api::{Cause, Correction, Failure, Prompt, Request, Supervisor};
use serde_json::{Value, json};

use crate::attachments::Attachments;
use crate::model::Model;
use crate::toolbox::Toolbox;
use crate::wire::{Call, Ending};
use crate::{answer, call};

const LONGEST_OBJECTION: usize = 8 * 1024;

pub struct Conversation<'c> {
    call: Call<'c>,
    toolbox: &'c Toolbox,
    supervisor: &'c dyn Supervisor,
    rounds: u32,
}

/// A conversation that a provider's trouble broke off. The next try goes on with it, so that no tool
/// is called, and no round paid for, twice.
pub struct Transcript {
    model: String,
    messages: Vec<Value>,
    rounds: u32,
}

impl<'c> Conversation<'c> {
    pub async fn open(
        model: &'c Model,
        request: &'c Request,
        prompt: &'c Prompt,
        toolbox: &'c Toolbox,
        supervisor: &'c dyn Supervisor,
    ) -> Result<Conversation<'c>, Failure> {
        let attachments = Attachments::read(&request.root, &prompt.attachments)
            .await
            .map_err(Failure::permanent)?;
        // Some servers steer by a schema that their model never sees, so it is spelt out as well.
        let form = prompt.schema.as_ref().map(|schema| {
            format!("Answer with one JSON object, and nothing else. It must match this JSON Schema:\n{schema}")
        });
        let parts = [prompt.text.clone()].into_iter().chain(attachments.texts).chain(form);
        let text = supervisor.mask(&parts.collect::<Vec<_>>().join("\n\n"), usize::MAX);

        let system = prompt
            .system
            .as_ref()
            .map(|it| json!({ "role": "system", "content": supervisor.mask(it, usize::MAX) }));
        let mut messages = Vec::from_iter(
            system
                .into_iter()
                .chain([model.provider.dialect().question(text, &attachments.images)]),
        );
        for Correction { answer, objection } in &prompt.corrections {
            // Anthropic refuses an empty turn.
            let answer = if answer.trim().is_empty() { "(nothing)" } else { answer };
            let objection = supervisor.mask(objection, LONGEST_OBJECTION);
            let feedback = format!(
                "That answer was refused:\n{objection}\n\nMend it, and give the whole answer again."
            );
            messages.push(json!({ "role": "assistant", "content": answer }));
            messages.push(json!({ "role": "user", "content": feedback }));
        }
        let call = Call {
            model,
            task: &request.task,
            messages,
            schema: prompt.schema.as_ref(),
            tools: &toolbox.tools,
        };
        Ok(Conversation { call, toolbox, supervisor, rounds: 0 })
    }

    pub fn go_on_with(&mut self, transcript: Transcript) {
        if transcript.model == self.call.model.to_string() {
            (self.call.messages, self.rounds) = (transcript.messages, transcript.rounds);
        }
    }

    /// `None` if it has nothing that a fresh one would lack.
    pub fn into_transcript(self) -> Option<Transcript> {
        let Conversation { call: Call { model, messages, .. }, rounds, .. } = self;
        (rounds > 0).then(|| Transcript { model: model.to_string(), messages, rounds })
    }

    pub async fn finish(&mut self, max_rounds: u32) -> Result<Value, Failure> {
        let model = self.call.model;
        let dialect = model.provider.dialect();
        loop {
            let reply = call::send(model, &dialect.body(&self.call), self.supervisor).await?;
            match reply.ending {
                Ending::Done if reply.tool_calls.is_empty() => {
                    return answer::read(reply.text, self.call.schema, false, self.supervisor);
                }
                Ending::Done | Ending::Paused => {}
                Ending::CutOff => {
                    let why = "the reply was cut off at the token limit; it must be shorter, or `max_tokens` higher";
                    return Err(Failure::new(Cause::BadAnswer(String::new()), why));
                }
                Ending::ContextFull => {
                    return Err(Failure::permanent(format!(
                        "the reply was cut off, as the context of {model} is full; give the step less to read"
                    )));
                }
                Ending::Refused(why) => {
                    let why = if why.is_empty() { why } else { format!(": {why}") };
                    return Err(Failure::permanent(format!("{model} refused to answer{why}")));
                }
            }
            if self.rounds == max_rounds {
                return Err(Failure::transient(format!(
                    "{model} had not answered after {max_rounds} rounds of tools; to allow more, set `max_tool_rounds` in aios.toml"
                )));
            }
            self.rounds += 1;
            let mut results = Vec::new();
            for tool_call in reply.tool_calls {
                let result = self.toolbox.call(&tool_call, self.supervisor).await;
                results.push((tool_call, result));
            }
            self.call.messages.push(reply.message);
            self.call.messages.extend(dialect.results(results));
        }
    }
}
