//! Contracts on workflow steps, and coding agents that do steps and whole lists.

use rustix::process::Signal;
use serde_json::json;

use crate::board::{listing, task};
use crate::project::{Project, agente, finish, humano, signal, step};

const CONTRACT: &str = "**Contract:**\n- required_reads: [RULES.md]\n- files_expected:\n  - path: a.txt\n    op: modify\n    symbolsRequired: [good]\n  - { path: new/b.txt, op: create }\n";
const RETRY: &str = "**Error Handling:**\n- retry: { max_attempts: 2, backoff_ms: 0 }\n";
const HONEST_WORK: &str = "echo good > a.txt; mkdir -p new; touch new/b.txt";

impl Project {
    /// Its agent is `script`, which finds its prompts, oldest first, in `log/prompts`.
    fn staffed(self, client: &str, script: &str) -> Project {
        let config = format!(
            "model = 'agent/{client}'\n[agents.{client}]\ncommand = ['sh', 'agent.sh']\n[contracts]\nignore = ['log']\nmax_attempts = 2\n"
        );
        self.with("aios.toml", &config)
            .with("log/prompts", "")
            .with("agent.sh", &format!("cat >> log/prompts\n{script}\n"))
            .with("RULES.md", "Be brief")
            .with("a.txt", "old")
    }
}

#[test]
fn a_scripts_contract_is_a_post_condition_with_rollback() {
    let project =
        Project::of(&[step("1", "edit", &format!("**Scripts:**\n- agent.sh\n{CONTRACT}"))])
            .staffed("mine", &HONEST_WORK.replace("good", "bad"));
    project.aios(&["validate", "--strict", "workflow.md"]).exits(0);
    project.run(&[]).exits(1).says("\"symbolsRequired `good` in a.txt\" failed");
    assert_eq!(
        (project.read("a.txt").as_str(), project.path("new/b.txt").exists()),
        ("old", false)
    );

    project.write("agent.sh", HONEST_WORK);
    let passed = "passed by code";
    assert_eq!(
        project.run(&[]).exits(0).verdicts(0),
        ["unchecked", passed, passed, passed, passed, "unchecked"]
    );
    project.run(&[]).exits(1).says("new/b.txt exists already");
    assert_eq!(project.read("a.txt"), "good\n");
}

#[test]
fn a_contract_that_could_be_dropped_is_an_error() {
    for (workflow, message) in [
        (
            step(
                "1",
                "a",
                &format!("logic: return\n{}", CONTRACT.replace("files_expected", "file_expected")),
            ),
            "did you mean `files_expected`?",
        ),
        (
            step("1", "a", &format!("logic: return\n{}", CONTRACT.replace("Contract", "Contrakt"))),
            "misplaced-key",
        ),
        (step("1", "a", &format!("logic: return\n{CONTRACT}- layer: ui\n")), "unknown layer `ui`"),
        (
            step(
                "1",
                "a",
                "logic: return\n\n### Contract\n```yaml\nfiles_expected:\n\t- {path: ../a, op: create}\n```\n",
            ),
            "outside the project",
        ),
        (humano("1", "a", CONTRACT), "a Humano cannot have a contract"),
    ] {
        Project::of(&[workflow]).aios(&["validate", "workflow.md"]).exits(1).prints(message);
    }
}

#[test]
fn an_agent_is_told_its_failed_clauses_and_its_cost_is_recorded() {
    let report = json!({ "result": "Done: {\"n\": 1}", "total_cost_usd": 0.25, "usage": { "input_tokens": 3, "output_tokens": 4 } });
    let script = format!(
        "echo \"$@\" > log/arguments\nif grep -q refused log/prompts; then {HONEST_WORK}; rm stray; else touch stray; fi\necho '{report}'"
    );
    let project = Project::of(&[agente(
        "1",
        "edit",
        &format!("**Saída:**\n- n: integer\n{CONTRACT}{RETRY}"),
    )])
    .staffed("claude", &script);
    let ran = project.run(&[]).exits(0);
    assert_eq!(
        (ran.outputs(), ran.each("attempts"), &ran.json()["cost_usd"]),
        (json!({ "n": 1 }), vec![json!(2)], &json!(0.5))
    );
    assert_eq!(project.read("log/arguments"), "-p --output-format json\n");
    for told in [
        "- create new/b.txt",
        "The file RULES.md:\n```\nBe brief",
        "stray was created, outside the contract",
    ] {
        assert!(project.read("log/prompts").contains(told), "{told}");
    }
    project.run(&["--model", "agent/nobody"]).exits(2).says("there is no coding agent `nobody`");
    let project = project.staffed("codex", "");
    project
        .run(&["--model", "agent/codex", "--budget", "1"])
        .exits(2)
        .says("agent/codex has no price");
}

#[test]
fn a_step_that_was_killed_holds_nobody_up_and_is_rolled_back_on_resume() {
    let script = format!(
        "test -e log/began || {{ echo half > a.txt; echo > log/began; sleep 600; }}\ngrep -q old a.txt && {HONEST_WORK}"
    );
    let project = Project::of(&[agente("1", "edit", CONTRACT)]).staffed("mine", &script);
    project.write("task-list.json", &json!([task("T1", &["modify a.txt"], json!({}))]).to_string());
    let running = project.start(&["run", "workflow.md"]);
    project.wait_for("log/began");
    project.task(&["start", "T1"]).exits(2).says("which is in progress");
    signal(&running, Signal::KILL);
    finish(running);
    project.task(&["start", "T1"]).exits(0);
    project.task(&["fail", "T1", "--reason", "Only a probe"]).exits(0);
    project.resume(&[]).exits(0);
}

const APPROVE: &str = r#"echo '{"approved": true, "reason": ""}'"#;

#[test]
fn a_list_is_worked_through_with_its_companions_side_by_side_only_where_files_differ() {
    let script = format!(
        "echo \"$AIOS_TASK\" >> log/order
         case $AIOS_TASK in
           T1) until test -e b; do sleep 0.01; done; echo T1 >> a.txt ;;
           T2) touch b ;;
           T3) echo T3 >> a.txt ;;
           T2-validator) test -s b && {APPROVE} || {{ echo '{{\"approved\": false, \"reason\": \"b is empty\"}}'; sed -i 's/T2) touch b/T2) date > b/' log/agent.sh; }} ;;
           *) {APPROVE} ;;
         esac"
    );
    let tasks = [
        task("T1", &["modify a.txt"], json!({})),
        task("T2", &["create b"], json!({})),
        task("T3", &["modify a.txt"], json!({})),
    ];
    let project = listing(&tasks).staffed("mine", "sh log/agent.sh").with("log/agent.sh", &script);
    let ran = project.aios(&["run", "task-list.json", "-j3", "--json"]).exits(0);
    assert_eq!(
        (ran.each("attempts"), &ran.json()["cost_usd"]),
        (vec![json!(1), json!(2), json!(1)], &json!(null))
    );
    assert_eq!(project.read("a.txt"), "oldT1\nT3\n");
    assert!(project.read("log/order").find("T1-validator") < project.read("log/order").find("T3"));
    assert!(project.read("log/prompts").contains("Sent back by T2-validator: b is empty"));
    assert_eq!(project.task(&["list"]).stdout.matches("completed").count(), 6);
    project.aios(&["run", "task-list.json"]).exits(0).says("Every task of the list is completed");
}

#[test]
fn an_agent_that_only_says_done_completes_nothing_and_the_run_resumes() {
    let tasks = [
        task("T1", &["create one"], json!({})),
        task("T2", &["create two"], json!({})),
        task("T3", &[], json!({ "depends_on": ["T2"] })),
    ];
    let project = listing(&tasks).staffed("mine", &format!("case $AIOS_TASK in T1) touch one ;; T2) test -e log/honest && touch two ;; esac\n{APPROVE}"));
    project
        .aios(&["run", "task-list.json", "--model", "openai/x"])
        .exits(2)
        .says("needs a coding agent");
    let ran = project
        .aios(&["run", "task-list.json", "--json"])
        .exits(1)
        .says("create two: the file does not exist");
    assert_eq!(
        (ran.statuses(), project.status("T2")),
        (vec![json!("succeeded"), json!("failed"), json!("blocked")], json!("failed"))
    );
    project.write("log/honest", "");
    assert_eq!(project.resume(&[]).exits(0).statuses(), ["succeeded"; 3]);
}

#[test]
fn an_agent_cannot_loosen_its_contract_by_restarting_the_task() {
    let aios = env!("CARGO_BIN_EXE_aios");
    let script = format!(
        "{aios} task fail T1 --reason x; {aios} task update T1 --set 'files_expected=[]'; {aios} task start T1"
    );
    let project = listing(&[task("T1", &["create one"], json!({}))]).staffed("mine", &script);
    project.aios(&["run", "task-list.json"]).exits(1).says("was changed during the run");
    assert_eq!(project.status("T1"), "failed");
    project.started("T1").task(&["verify", "T1"]).prints("? contract: it was changed");
}
