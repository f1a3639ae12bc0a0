//! The tools of an Agente step: scripts, and MCP servers.

use aios_scripted::{Response, Server};
use serde_json::{Value, json};

use crate::agente::{score, scoring};
use crate::project::{Project, step};

const SCRIPTS: &str = r#"secrets = ["TOKEN"]
max_tool_rounds = 5
[tools.lookUp]
script = "tools.py"
version = "1.2.0"
parameters = "object { city: string }"
[tools.wipe]
script = "tools.py"
"#;

const FUNCTIONS: &str = r#"import os
def look_up(arguments):
    return {"people": len(arguments["city"]), "token": os.environ.get("TOKEN")}
def wipe(arguments):
    open("wiped", "w")
"#;

const SERVER: &str = r#"import json, os, sys
open("server.pid", "w").write(f"{os.getpid()}\n")
for line in sys.stdin:
    request = json.loads(line)
    asked = request.get("params", {})
    if request["method"] == "initialize":
        result = {"protocolVersion": asked["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "2.1.0"}}
    elif request["method"] == "tools/list":
        result = {"tools": [{"name": name, "description": name, "inputSchema": {"type": "object"}} for name in ["math.add", "env"]]}
    elif asked.get("name") == "math.add":
        result = {"content": [], "structuredContent": {"sum": sum(asked["arguments"].values())}}
    elif asked.get("name") == "env":
        result = {"isError": True, "content": [{"type": "text", "text": " ".join(sorted(name for name in os.environ if "SEEN" in name))}]}
    else:
        continue
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;

const MCP: &str = "[mcp.maths]\ncommand = ['python3', 'server.py']\nenv = ['SEEN', 'SEEN_TOO=1']\n[tools.add]\nmcp = 'maths'\nname = 'math.add'\n";

fn with_scripts(tools: &str, server: &Server) -> Project {
    scoring(&format!("**Tools:**\n{tools}"))
        .with("aios.toml", SCRIPTS)
        .with("tools.py", FUNCTIONS)
        .asking(server)
}

fn with_mcp(project: Project) -> Project {
    project.with("aios.toml", MCP).with("server.py", SERVER)
}

fn offered(server: &Server) -> Vec<Value> {
    let tools = server.requests()[0].body["tools"].take();
    tools.as_array().into_iter().flatten().map(|tool| tool["function"]["name"].clone()).collect()
}

#[test]
fn a_model_can_call_only_what_the_step_declares_and_only_as_declared() {
    let server = Server::replying([
        Response::calls("wipe", "{}"),
        Response::calls("lookUp", json!({"city": 5})),
        Response::calls("lookUp", "{oops"),
        Response::calls("lookUp", json!({"city": "$(touch x)"})),
        score(1),
    ]);
    let tools = "- lookUp:\n    version: 1.0.0\n    used_for: Counts people\n- callAgent:\n    version: 1.0.0\n- validateHeuristics\n- validateAxioms";
    let project = with_scripts(tools, &server).env("TOKEN", "t0p-secret");
    let ran = project.run(&[]).exits(0);
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    assert_eq!(
        (ran.each("attempts"), &ran.json()["tokens"]["input"]),
        (vec![json!(1)], &json!(500))
    );

    let last = server.requests().pop().unwrap();
    let parameters = json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"], "additionalProperties": false});
    let function =
        json!({"name": "lookUp", "description": "Counts people", "parameters": parameters});
    assert_eq!(last.body["tools"], json!([{"type": "function", "function": function}]));
    assert_eq!(last.body["messages"][8]["tool_call_id"], "c1");
    assert_eq!(
        [2, 4, 6, 8].map(|at| last.message(at)),
        [
            "Error: there is no tool `wipe`",
            "Error: the object of arguments at `city` should be `string`, but is 5",
            "Error: the arguments should be one JSON object",
            r#"{"people":10,"token":"***"}"#
        ]
    );
    assert!(!project.path("wiped").exists() && !project.path("x").exists());
}

#[test]
fn the_loop_is_bounded_and_versions_are_checked() {
    let server = Server::replying([Response::calls("lookUp", json!({"city": "x"}))]);
    with_scripts("- lookUp:\n    version: 2.0.0", &server)
        .run(&[])
        .exits(2)
        .says("is at version 1.2.0");
    with_scripts("- lookUp", &server)
        .run(&[])
        .exits(1)
        .says("had not answered after 5 rounds of tools");
    assert_eq!(server.requests().len(), 6);
}

#[test]
fn a_tool_that_is_not_set_up_is_a_warning_and_is_not_offered() {
    let server = Server::replying([score(1)]);
    with_scripts("- search", &server)
        .run(&[])
        .exits(0)
        .says("`search` is not in aios.toml, so the model cannot use it");
    assert!(offered(&server).is_empty());
}

#[test]
fn a_whole_server_is_offered_sees_only_named_variables_and_ends_with_the_run() {
    let server = Server::replying([
        Response::calls("math_add", json!({"a": 1, "b": 2})),
        Response::calls("env", ""),
        score(1),
    ]);
    let project = with_mcp(scoring("**Tools:**\n- maths:\n    version: 2.0.0"))
        .asking(&server)
        .env("SEEN", "1")
        .env("UNSEEN", "1");
    project.run(&[]).exits(0);
    assert_eq!(offered(&server), ["math_add", "env"]);
    let last = server.requests().pop().unwrap();
    assert_eq!([2, 4].map(|at| last.message(at)), [r#"{"sum":3}"#, "Error: SEEN SEEN_TOO"]);
    let pid = rustix::process::Pid::from_raw(project.read("server.pid").trim().parse().unwrap());
    assert!(rustix::process::test_kill_process(pid.unwrap()).is_err());
}

#[test]
fn one_tool_of_a_server_serves_a_model_or_a_check() {
    let server = Server::replying([score(1)]);
    with_mcp(scoring("**Tools:**\n- add")).asking(&server).run(&[]).exits(0);
    assert_eq!(offered(&server), ["add"]);
    let checked = |sum| {
        let check = format!(
            "    - [ ] It adds\n      validação: expect((await add({{ a: 2, b: 2 }})).sum).toBe({sum})"
        );
        with_mcp(Project::of(&[step(
            "1",
            "go",
            &format!(
                "logic: return\n**Tools:**\n- add\n**Checklist:**\n  pre-conditions:\n{check}"
            ),
        )]))
    };
    checked(4).run(&[]).exits(0);
    checked(5).run(&[]).exits(1);
}

#[test]
fn a_server_that_is_wrong_absent_or_dying_is_named_and_no_model_is_called() {
    let server = Server::replying([score(1)]);
    let project = with_mcp(scoring("**Tools:**\n- add:\n    version: 3.0.0")).asking(&server);
    project
        .run(&[])
        .exits(1)
        .says("the MCP server `maths` is at version 2.1.0, but this step asks for ^3.0.0");
    project.edit("workflow.md", "3.0.0", "2.0.0");
    project.edit("aios.toml", "math.add", "sum");
    project.run(&[]).exits(1).says("has no tool `sum`; it has math.add, env");
    project.write("server.py", "import no_such_module");
    project
        .run(&[])
        .exits(1)
        .says("cannot start the MCP server `maths`")
        .says("No module named 'no_such_module'");
    project.edit("aios.toml", "python3", "no-such-program");
    project
        .run(&[])
        .exits(2)
        .says("`no-such-program` is not installed, and the MCP server `maths` needs it");
    project.edit("aios.toml", "mcp = 'maths'", "mcp = 'math'");
    project.run(&[]).exits(2).says("there is no `[mcp.math]`");
    assert!(server.requests().is_empty());
}

#[test]
fn a_busy_provider_or_a_rate_limit_makes_no_tool_run_twice() {
    let busy = Response::new(429, json!({}));
    let server = Server::replying([Response::calls("note", "{}"), busy, score(1)]);
    let config = "[tools.note]\nscript = 'note.sh'\n[providers.openai]\nrequests_per_minute = 24";
    let project =
        scoring("**Tools:**\n- note\n**Error Handling:**\n- timeout: 2s").with("aios.toml", config);
    let project = project.with("note.sh", "echo >> notes; echo 1").asking(&server);
    project.run(&[]).exits(0);
    assert_eq!((project.read("notes").as_str(), server.requests()[2].message(2)), ("\n", "1"));
}
