//! A real SMTP server, and real MCP servers.

use aios_scripted::{Response, Server};
use anyhow::{Result, ensure};
use serde_json::json;

use super::World;
use crate::checks::same;
use crate::product::{Project, items};

pub fn email(World { aios, supplies, .. }: &World) -> Result<()> {
    let step = "## Step 1: Fail\ntask: fail()\nresponsavel_type: Worker\nlogic: throw new Error('ação\\n.\\nBcc: x right-password')\n\
        **Error Handling:**\n- notification: log + email";
    let project = Project::new(aios, &[("workflow.md", step)])?;
    let server = supplies.python_service("mail.py", project.path())?;
    let config = format!(
        "[notify.email]\nhost = '127.0.0.1'\nport = {}\nusername = 'aios'\nfrom = 'aios <aios@example.com>'\n\
         to = ['one@example.com', 'two@example.com']",
        server.port
    );
    project.write("aios.toml", &config)?;
    let complains = |project: &Project, why: &str| {
        let said = String::from_utf8(project.aios(&["run", "workflow.md"])?.stderr)?;
        ensure!(said.contains("cannot notify by email") && said.contains(why), "it said:\n{said}");
        ensure!(!project.path().join("mail.txt").exists(), "a message arrived");
        Ok(())
    };
    let project = project.env("SMTP_PASSWORD", "right-password");
    complains(&project, "certificate")?;
    let project =
        project.env("SSL_CERT_FILE", "authority.pem").env("SMTP_PASSWORD", "wrong-password");
    complains(&project, "535")?;

    let project = project.env("SMTP_PASSWORD", "right-password");
    let run = project.run(&[])?;
    let title = "workflow.md: Step 1 failed";
    let expected = format!(
        "one@example.com\ntwo@example.com\n{title}\n{title}\n\nação\n.\nBcc: x ***\n\naios resume {}",
        run["run_id"].as_str().unwrap_or_default()
    );
    same!(std::fs::read_to_string(project.path().join("mail.txt"))?.trim_end(), expected);
    Ok(())
}

/// The model is scripted, as one small enough to test with makes no tool calls.
pub fn mcp(World { aios, supplies, .. }: &World) -> Result<()> {
    let noon =
        json!({ "source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo" });
    let model = Server::replying([
        Response::calls("convert_time", noon),
        Response::calls("add", json!({ "a": 20, "b": 22 })),
        Response::says(json!({ "done": true })),
    ]);
    let step = "## Step 1: Ask\ntask: ask()\nresponsavel_type: Agente\n**Saída:**\n- done: boolean\n\
        **Tools:**\n- time\n- add:\n    version: 1.2.0";
    let project = Project::new(aios, &[("workflow.md", step)])?.asking(&model.url);
    let sums = supplies.python_service("sums.py", project.path())?;
    let time = supplies.python_program("mcp-server-time")?;
    let config = format!(
        "[mcp.time]\ncommand = {time:?}\n[mcp.sums]\nurl = '{}/mcp'\n[tools.add]\nmcp = 'sums'",
        sums.url()
    );
    project.write("aios.toml", &config)?;

    let run = project.run(&[])?;
    same!((&run["steps"][0]["error"], &run["outputs"]), (&json!(null), &json!({ "done": true })));
    let last = &model.requests()[2];
    let offered: Vec<_> =
        items(&last.body["tools"]).iter().map(|it| &it["function"]["name"]).collect();
    same!(offered, ["get_current_time", "convert_time", "add"]);
    ensure!(
        last.message(2).contains("T21:00:00+09:00"),
        "the time server said {}",
        last.message(2)
    );
    same!(last.message(4), r#"{"result":42}"#);
    Ok(())
}
