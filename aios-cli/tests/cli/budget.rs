//! Costs, and `--budget`.

use aios_scripted::{Response, Server};
use serde_json::json;

use crate::agente::{SCORE, score, scoring, several};
use crate::project::{Project, agente, step};

/// Each scripted reply then costs $0.02.
const PRICES: &str = "[prices]\n'openai/test' = { input = 100, output = 1000 }\n";

#[test]
fn a_failed_try_and_a_resumed_one_are_added_up() {
    let server = Server::replying([Response::says("{}").costing(0.02), score(1).costing(0.03)]);
    let project = scoring("").asking(&server);
    assert_eq!(project.run(&[]).exits(1).json()["cost_usd"], 0.02);
    let resumed = project.resume(&[]).exits(0).json();
    assert_eq!((&resumed["cost_usd"], &resumed["tokens"]["input"]), (&json!(0.05), &json!(200)));
}

#[test]
fn a_model_with_no_price_costs_the_unknown_and_a_budget_refuses_it() {
    let server = Server::replying([score(1)]);
    let project = scoring("").asking(&server);
    project
        .run(&["--budget", "1"])
        .exits(2)
        .says("openai/test has no price, so a budget cannot be kept");
    assert!(server.requests().is_empty());
    assert_eq!(project.run(&[]).exits(0).says("cost      unknown").json()["cost_usd"], json!(null));
    project.run(&["--budget", "-1"]).exits(2);
}

#[test]
fn a_budget_stops_new_calls_holds_across_resumes_and_can_be_raised() {
    let server = Server::replying([score(1)]);
    let link = |id: usize| {
        let rest = format!(
            "{SCORE}**Error Handling:**\n- fallback: 0\n**Metadata:**\n- dependencies: [Step {}]",
            id - 1
        );
        agente(&id.to_string(), &format!("rate{id}"), &rest)
    };
    let steps = [step("0", "begin", "logic: return"), link(1), link(2), link(3), link(4)];
    let project = Project::of(&steps).with("aios.toml", PRICES).asking(&server);
    let ran = project
        .run(&["--budget", "0.04"])
        .exits(1)
        .says("the budget of $0.04 is reached, with $0.04 spent");
    assert_eq!(ran.statuses(), ["succeeded", "succeeded", "succeeded", "cancelled", "blocked"]);
    project.resume(&[]).exits(1);
    assert_eq!(server.requests().len(), 2);
    assert_eq!(project.resume(&["--budget", "$1"]).exits(0).json()["cost_usd"], 0.08);
}

#[test]
fn a_budget_stops_calls_that_queue_and_rounds_of_tools() {
    let server = Server::replying([Response::calls("absent", "{}")]);
    let project =
        several(20, "").with("aios.toml", &format!("{PRICES}[providers.openai]\nconcurrency = 1"));
    assert_eq!(
        project.asking(&server).run(&["--budget", "0.05"]).exits(1).json()["cost_usd"],
        0.06
    );
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_budget_is_not_kept_blind() {
    let server = Server::replying([score(1).with(|body| body["usage"] = json!(null))]);
    let project = several(3, "")
        .with("aios.toml", &format!("{PRICES}[providers.openai]\nconcurrency = 1"))
        .asking(&server);
    project.run(&["--budget", "9"]).exits(1).says("did not say what it used");
    assert_eq!(server.requests().len(), 1);
    project.resume(&["--budget", "none"]).exits(0);
}
