//! The tools that one step offers its model, and no others.

use aios_plugin_api::{Failure, Offer, Request, Supervisor};
use serde_json::{Map, Value, json};

use crate::mcp::Servers;
use crate::wire::{ToolCall, safe_name};

#[derive(Default)]
pub struct Toolbox {
    pub tools: Vec<Tool>,
}

pub struct Tool {
    /// What the model calls it.
    pub name: String,
    pub description: String,
    pub parameters: Value,
    /// What the step calls it.
    declared: String,
    /// What its server calls it.
    part: Option<String>,
}

impl Toolbox {
    pub async fn gather(
        offers: &[Offer],
        servers: &Servers,
        request: &Request,
    ) -> Result<Toolbox, Failure> {
        let mut toolbox = Toolbox::default();
        for offer in offers {
            let Some(mcp) = &offer.mcp else {
                toolbox.add(offer, None, offer.description.as_deref(), offer.parameters.clone());
                continue;
            };
            for tool in servers.describe(mcp, request).await? {
                let description = tool.description.as_deref().or(offer.description.as_deref());
                let parameters = offer
                    .parameters
                    .clone()
                    .unwrap_or_else(|| Map::clone(&tool.input_schema).into());
                toolbox.add(
                    offer,
                    mcp.tool.is_none().then_some(&*tool.name),
                    description,
                    Some(parameters),
                );
            }
        }
        Ok(toolbox)
    }

    fn add(
        &mut self,
        offer: &Offer,
        part: Option<&str>,
        description: Option<&str>,
        parameters: Option<Value>,
    ) {
        let mut name = safe_name(part.unwrap_or(&offer.name));
        if self.tools.iter().any(|tool| tool.name == name) {
            name = safe_name(&format!("{}{}_{name}", offer.name, self.tools.len()));
        }
        self.tools.push(Tool {
            name,
            description: description.unwrap_or_default().to_owned(),
            parameters: parameters.unwrap_or_else(|| json!({ "type": "object", "properties": {} })),
            declared: offer.name.clone(),
            part: part.map(String::from),
        });
    }

    /// An error goes back to the model, which may do better.
    pub async fn call(
        &self,
        call: &ToolCall,
        supervisor: &dyn Supervisor,
    ) -> Result<String, String> {
        let ToolCall { name, arguments, .. } = call;
        supervisor.log(format!("the model calls {name} with {arguments}\n").as_bytes());
        let result = match (self.tools.iter().find(|tool| tool.name == *name), arguments) {
            (None, _) => Err(format!("there is no tool `{name}`")),
            (Some(tool), Value::Object(arguments)) => {
                supervisor.call_tool(&tool.declared, tool.part.as_deref(), arguments.clone()).await
            }
            _ => Err("the arguments should be one JSON object".into()),
        };
        result.inspect_err(|why| supervisor.log(format!("{name} failed: {why}\n").as_bytes()))
    }
}
