//! The Agente executor: one try of a model, with the tools that its step declares, or of a coding agent.

mod answer;
mod attachments;
mod call;
mod coder;
mod conversation;
mod limits;
mod mcp;
mod model;
mod price;
mod provider;
mod strict;
mod toolbox;
mod trouble;
mod wire;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aios_plugin_api::{
    BoxFuture, Cause, Executor, Failure, Outcome, Request, Supervisor, Turn, Work,
};
use aios_spec::Config;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::coder::Coder;
use crate::conversation::{Conversation, Transcript};
use crate::mcp::Servers;
use crate::model::{Catalogue, Model};
use crate::toolbox::Toolbox;

const USUAL_TOOL_ROUNDS: u32 = 16;

pub struct Agente {
    config: Arc<Config>,
    catalogue: Catalogue,
    /// A coding agent builds and tests, which takes a processor.
    coders: Arc<Semaphore>,
    servers: Servers,
    max_tool_rounds: u32,
    /// By their steps' idempotency keys.
    broken_off: Mutex<HashMap<String, Transcript>>,
}

impl Agente {
    /// Nothing is started or connected to until a step needs it. `jobs` is the run's `-j`, which
    /// raises the usual limit on calls at once.
    pub fn new(config: Arc<Config>, jobs: Option<usize>) -> Agente {
        let processors = || std::thread::available_parallelism().map_or(1, usize::from);
        Agente {
            config: config.clone(),
            coders: Arc::new(Semaphore::new(
                jobs.unwrap_or_else(processors).min(Semaphore::MAX_PERMITS),
            )),
            servers: Servers::new(&config.mcp),
            max_tool_rounds: config.max_tool_rounds.unwrap_or(USUAL_TOOL_ROUNDS),
            catalogue: Catalogue::new(config, jobs),
            broken_off: Mutex::default(),
        }
    }

    fn broken_off(&self) -> MutexGuard<'_, HashMap<String, Transcript>> {
        self.broken_off.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn model(&self, work: &Work) -> Option<Arc<Model>> {
        let Work::Prompt(prompt) = work else { return None };
        self.catalogue.model(&prompt.model).ok()
    }

    fn coder(&self, work: &Work) -> Option<Result<Coder, String>> {
        let Work::Prompt(prompt) = work else { return None };
        Coder::find(&prompt.model, &self.config)
    }

    async fn run(&self, request: &Request, supervisor: &dyn Supervisor) -> Result<Value, Failure> {
        match &request.work {
            Work::Prompt(prompt) => {
                let model = self.catalogue.model(&prompt.model).map_err(Failure::permanent)?;
                let toolbox = Toolbox::gather(&prompt.tools, &self.servers, request).await?;
                let mut conversation =
                    Conversation::open(&model, request, prompt, &toolbox, supervisor).await?;
                let key = &request.idempotency_key;
                self.broken_off()
                    .remove(key)
                    .into_iter()
                    .for_each(|earlier| conversation.go_on_with(earlier));
                let result = conversation.finish(self.max_tool_rounds).await;
                if let Err(Failure { cause: Cause::Unavailable { .. }, .. }) = result {
                    self.broken_off()
                        .extend(conversation.into_transcript().map(|it| (key.clone(), it)));
                }
                result
            }
            Work::Mcp(tool) => self.servers.call(tool, request).await,
            _ => Err(Failure::permanent("an Agente runs no scripts")),
        }
    }
}

impl Executor for Agente {
    fn prepare(&self, work: &Work, root: &Path) -> Result<(), String> {
        if let Some(coder) = self.coder(work) {
            return coder?.check_installed(root);
        }
        match work {
            Work::Prompt(prompt) => self.catalogue.model(&prompt.model)?.provider.check_key(),
            Work::Mcp(tool) => self.servers.prepare(&tool.server, root),
            _ => Ok(()),
        }
    }

    fn prepare_to_charge(&self, work: &Work) -> Result<(), String> {
        match self.coder(work) {
            Some(Ok(coder)) => coder.check_price(),
            _ => self.model(work).map_or(Ok(()), |model| model.check_price()),
        }
    }

    fn fingerprint(&self, work: &Work) -> Option<String> {
        match self.coder(work) {
            Some(Ok(coder)) => Some(coder.fingerprint()),
            _ => self.model(work).map(|model| model.fingerprint()),
        }
    }

    fn queue(&self, work: &Work) -> Option<BoxFuture<'static, Turn>> {
        if self.coder(work).is_some() {
            let coders = self.coders.clone();
            return Some(Box::pin(async move { Box::new(coders.acquire_owned().await) as Turn }));
        }
        let model = self.model(work)?;
        Some(Box::pin(async move { model.provider.limits.turn().await }))
    }

    fn execute(&self, request: Request, supervisor: Arc<dyn Supervisor>) -> BoxFuture<'_, Outcome> {
        Box::pin(async move {
            if let (Some(coder), Work::Prompt(prompt)) = (self.coder(&request.work), &request.work)
            {
                return Outcome::free(match coder {
                    Ok(coder) => coder.run(&request, prompt, &*supervisor).await,
                    Err(why) => Err(Failure::permanent(why)),
                });
            }
            // Each call is charged by itself, so the try costs nothing more.
            Outcome::free(tokio::select! {
                biased;
                result = self.run(&request, &*supervisor) => result,
                () = supervisor.stopped() => Err(Failure::transient("it was stopped")),
            })
        })
    }

    fn finish(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.servers.close())
    }
}
