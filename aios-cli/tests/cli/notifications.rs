//! Slack and webhooks. Email is tested against a real server, in `cargo xtask e2e`.

use aios_scripted::{Response, Server};
use serde_json::json;

use crate::humano::reviewing;
use crate::project::{Project, step};

const PATH: &str = "/services/T0/B0/hush-hush";

fn failing(id: usize, message: &str, channels: &str) -> String {
    let rest = format!(
        "logic: throw new Error({message})\n**Error Handling:**\n- abort_workflow: false\n- notification: {channels}"
    );
    step(&id.to_string(), &format!("fail{id}"), &rest)
}

fn ok() -> Response {
    Response::new(200, json!("ok"))
}

#[test]
fn slack_gets_text_that_pings_nobody_and_fits_a_section() {
    let slack = Server::replying([ok()]);
    let project = Project::of(&[failing(
        1,
        "'<!channel> *a* & \"b\" s3cret-value ' + '<'.repeat(4000)",
        "log + Slack",
    )]);
    let project = project.env("SLACK_WEBHOOK_URL", &slack.url).env("MY_API_KEY", "s3cret-value");
    project.run(&[]).exits(1);
    let message = &slack.requests()[0].body;
    assert_eq!(message["text"], "workflow.md: Step 1 failed");
    let detail = message["blocks"][1]["text"]["text"].as_str().unwrap();
    assert!(
        detail.contains("&lt;!channel&gt; *a* &amp; \"b\" *** &lt;") && detail.ends_with("&lt;…"),
        "{detail}"
    );
    assert!(detail.chars().count() <= 3000);
}

#[test]
fn a_webhook_hears_of_a_wait_once_with_the_command_to_answer() {
    let hook = Server::replying([ok()]);
    let config = "[notify]\ndefault = 'webhook'\nwebhook.url_env = 'HOOK'";
    let project = reviewing("").with("aios.toml", config).env("HOOK", &hook.url);
    let ran = project.run(&[]).exits(3);
    project.resume(&[]).exits(3);
    let [request] = &hook.requests()[..] else { panic!("not one request") };
    let expected = json!({
        "event": "waiting", "run_id": ran.json()["run_id"], "workflow": "workflow.md", "step": "1",
        "title": "workflow.md: Step 1 is waiting for a person", "detail": "", "command": ran.each("question")[0]["command"],
    });
    assert_eq!(request.body, expected);
}

#[test]
fn a_notifier_that_fails_is_reported_without_its_address_and_changes_nothing() {
    for (status, tries) in [(404, 1), (429, 3), (500, 3)] {
        let slack =
            Server::replying([Response::new(status, json!(format!("Cannot POST {PATH}")))
                .header("retry-after", 0)]);
        let project = reviewing("**Error Handling:**\n- notification: slack + pager + webhook");
        let project = project.env("SLACK_WEBHOOK_URL", &format!("{}{PATH}", slack.url));
        let ran = project
            .run(&["-vv"])
            .exits(3)
            .says(&format!(
                "cannot notify by slack: the address in SLACK_WEBHOOK_URL answered {status}"
            ))
            .says("cannot notify by pager: there is no such channel")
            .says("cannot notify by webhook: set AIOS_WEBHOOK_URL");
        assert_eq!(slack.requests().len(), tries);
        assert!(!(ran.stderr + &ran.stdout).contains("hush") && !project.has_stored("hush"));
    }
}

#[test]
fn a_flood_of_failures_is_no_flood_of_messages() {
    let slack = Server::replying([ok()]);
    let project = Project::of(&(1..=30).map(|id| failing(id, "'no'", "slack")).collect::<Vec<_>>());
    project.env("SLACK_WEBHOOK_URL", &slack.url).run(&[]).exits(1).says("no more will");
    assert_eq!(slack.requests().len(), 20);
}
