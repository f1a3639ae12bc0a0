//! `task-list.json`, and a task's way through it.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::board::{description, listing, task};
use crate::project::{Project, finish};

fn plain(id: &str) -> Value {
    task(id, &[&format!("create {id}.txt")], json!({}))
}

#[test]
fn add_and_validate_refuse_a_task_that_breaks_a_rule_and_say_how_to_mend_it() {
    let whole = description("true");
    let sized = |length: usize| {
        whole.replace(&"é".repeat(700), &"é".repeat(700 + length - whole.chars().count()))
    };
    let files = |paths: &[&str]| json!({ "files_expected": Value::from_iter(paths.iter().map(|it| json!({ "path": it, "op": "create" }))) });
    for (more, message) in [
        (json!({ "description": sized(799) }), "has 799 characters, and needs 800"),
        (json!({ "description": sized(799).replace('é', "e\u{301}") }), "has 799 characters"),
        (
            json!({ "description": whole.replace("WORK ITEMS", "THINGS TO DO") }),
            "add `## WORK ITEMS`",
        ),
        (files(&["a", "b", "c", "d"]), "split it into several tasks"),
        (files(&["../a"]), "../a is outside the project"),
        (files(&["/etc/a"]), "/etc/a is outside the project"),
        (files(&["out/a"]), "out/a is outside the project"),
        (files(&[".git/config"]), "belongs to git"),
        (files(&["a", "./a"]), "twice"),
        (json!({ "layer": "servcie" }), "did you mean `service`?"),
        (json!({ "required_read": ["a"] }), "did you mean `required_reads`?"),
        (json!({ "files_expected": [{ "path": "a", "op": "edit" }] }), "create, modify or delete"),
        (json!({ "depends_on": ["T9"] }), "T9, which is not in the list"),
        (json!({ "depends_on": ["T1"] }), "cycle"),
        (json!({ "reads_required": ["a"] }), "did you mean `required_reads`?"),
        (files(&["*.ts"]), "is a pattern"),
        (
            json!({ "description": whole.replace("```sh\ntrue\n```", "See that `npm test` passes") }),
            "would not be run",
        ),
    ] {
        let (row, project) = (task("T1", &[], more), Project::empty());
        std::os::unix::fs::symlink("..", project.path("out")).unwrap();
        project.fed(&["task", "add"], &row.to_string()).exits(2).says(message);
        assert!(!project.path("task-list.json").exists());
        project.write("task-list.json", &json!([row]).to_string());
        project.task(&["validate"]).exits(1).prints(message);
        project.task(&["start", "T1"]).exits(2);
    }
    let (row, project) = (task("T1", &[], json!({ "description": sized(800) })), Project::empty());
    project.fed(&["task", "add"], &row.to_string()).exits(0);
    project.fed(&["task", "add"], &row.to_string()).exits(2).says("another task has this id");
    project.aios(&["validate", "task-list.json"]).exits(0).prints("Checked 1 task: 0 problems");
}

#[test]
fn each_shape_of_list_is_written_back_as_it_was_found() {
    let camel = json!({ "taskId": "T1", "layer": "test", "filesExpected": [], "description": description("true"), "owner": { "z": 1, "a": 2 }, "status": "pending" });
    for shape in [
        json!([camel]),
        json!({ "plan": "x", "tasks": [camel] }),
        json!({ "version": 2, "T1": camel }),
        json!({ "tasks": { "T1": camel } }),
    ] {
        let text = format!("{shape:#}\n").replace("  ", "\t").replace('\n', "\r\n");
        let project = Project::empty()
            .with("planner-workflows/auth/task-list.json", &format!("\u{feff}{text}"))
            .started("T1");
        assert_eq!(
            project.read("planner-workflows/auth/task-list.json"),
            text.replace("pending", "in_progress")
        );
        project.task(&["complete", "T1"]).exits(0);
        assert!(
            project
                .read("planner-workflows/auth/task-list.json")
                .contains(r#""taskId": "T1-validator""#)
        );
        project.write("planner-workflows/other/task-list.json", "[]");
        project.task(&["list"]).exits(2).says("name one with `--list`");
    }
}

#[test]
fn a_damaged_list_is_left_untouched() {
    let project = listing(&[plain("T1")])
        .started("T1")
        .with("T1.txt", "")
        .with("new.json", &plain("T2").to_string());
    for damaged in
        ["[{\"task_id\": \"T1\",", "{\"T1\": {\"layer\": \"a\"}, \"T1\": {}}", "[1]", "7"]
    {
        project.write("task-list.json", damaged);
        for command in [
            &["add", "new.json"][..],
            &["next"],
            &["complete", "T1"],
            &["update", "T1", "--note", "a"],
        ] {
            project.task(command).exits(2).says("task-list.json");
            assert_eq!(project.read("task-list.json"), damaged);
        }
    }
}

#[test]
fn sixteen_agents_lose_nothing_and_share_no_task() {
    let project = listing(&[plain("log")]);
    let all_at_once = |arguments: &dyn Fn(usize) -> Vec<String>| {
        let start = |agent| {
            project.start(
                &[vec!["task", "--json"], arguments(agent).iter().map(String::as_str).collect()]
                    .concat(),
            )
        };
        let children: Vec<_> = (0..16).map(start).collect();
        children.into_iter().map(|child| finish(child).exits(0).json()).collect::<Vec<_>>()
    };
    (0..16).for_each(|agent| {
        project.write(&format!("{agent}.json"), &plain(&format!("T{agent}")).to_string())
    });
    project.task(&["start", "log"]).exits(0);
    all_at_once(&|agent| vec!["add".into(), format!("{agent}.json")]);
    all_at_once(&|agent| vec!["update".into(), "log".into(), format!("--note={agent}")]);
    let claimed: HashSet<_> =
        all_at_once(&|_| vec!["next".into()]).into_iter().map(|it| it["task_id"].clone()).collect();
    assert_eq!(claimed.len(), 16);
    (0..16).for_each(|agent| project.write(&format!("T{agent}.txt"), ""));
    all_at_once(&|agent| vec!["complete".into(), format!("T{agent}")]);

    let tasks = project.task(&["list", "--json"]).json()["tasks"].take();
    let count =
        |status: &str| tasks.as_array().unwrap().iter().filter(|it| it["status"] == status).count();
    assert_eq!(
        (count("completed"), count("pending"), tasks[0]["notes"].as_array().unwrap().len()),
        (16, 16, 16)
    );
}

#[test]
fn next_respects_dependencies_and_shared_files() {
    let later = task("T2", &[], json!({ "blockedBy": ["T1"] }));
    let project = listing(&[later, plain("T1"), task("T3", &["modify T1.txt"], json!({}))]);
    project.task(&["next"]).exits(0).prints("T1: Work (in_progress)").prints("- create T1.txt");
    project.task(&["next"]).exits(1).says("T2 waits for T1").says("T1.txt belongs to T1");
    project.write("T1.txt", "");
    project.task(&["complete", "T1"]).exits(0);
    project.task(&["complete", "T1"]).exits(0).prints("completed already");
    assert_eq!(project.task(&["next", "--json"]).json()["task_id"], "T2");
}

#[test]
fn only_complete_or_fail_ends_a_task() {
    let project = listing(&[plain("T1")]);
    project.task(&["update", "T1", "--set", "filesExpected=[{path: b.txt, op: create}]"]).exits(0);
    project.task(&["update", "T1", "--set", "layer=none"]).exits(2).says("unknown layer");
    project.task(&["complete", "T1"]).exits(2).says("aios task start T1");
    project.task(&["start", "T1"]).exits(0);
    for change in ["status=completed", "Status=pending", "files_expected=[]"] {
        project.task(&["update", "T1", "--set", change]).exits(2);
    }
    let cheat = json!([task("T1", &[], json!({ "status": "completed" }))]).to_string();
    project.write("task-list.json", &cheat);
    assert_eq!(
        (project.status("T1"), project.unkept("T1")),
        (json!("in_progress"), vec!["create b.txt".to_owned()])
    );

    project.task(&["fail", "T1", "--reason", "No way"]).exits(0);
    project.task(&["show", "T1"]).prints("Failed: No way");
    project.write("task-list.json", &cheat);
    assert_eq!(project.status("T1"), "failed");
}

#[test]
fn companions_follow_by_layer_and_one_that_rejects_sends_the_task_back() {
    let config = "[layers.service]\ncheckers = []\n[layers.route]\ncheckers = []\n[companions.validator]\nprompt = 'Be strict.'";
    for (layer, expected) in [
        ("schema", json!(["T1-validator"])),
        ("service", json!(["T1-validator", "T1-silent-failure-hunter"])),
        ("route", json!(["T1-validator", "T1-test-creator"])),
        ("component", json!(["T1-validator", "T1-ui-tester"])),
    ] {
        let project = listing(&[task("T1", &["create a.ts"], json!({ "layer": layer }))])
            .with("aios.toml", config)
            .started("T1")
            .with("a.ts", "1");
        assert_eq!(
            project.task(&["complete", "T1", "--json"]).exits(0).json()["companions"],
            expected
        );
        project.task(&["validate"]).exits(0);

        project.task(&["start", "T1-validator"]).exits(0).prints("Be strict.");
        project.task(&["fail", "T1-validator", "--reason", "It is a stub"]).exits(0);
        assert_eq!(project.status("T1"), "needs_revision");
        project.task(&["next"]).exits(0).prints("Sent back by T1-validator: It is a stub");
        assert_eq!(project.unkept("T1"), ["revision"]);
        project.write("a.ts", "2");
        project.task(&["complete", "T1"]).exits(0);

        project.task(&["next"]).exits(0).prints("T1-validator:");
        assert_eq!(project.unkept("T1-validator"), ["required_reads a.ts"]);
        project.task(&["read", "a.ts"]).exits(0);
        assert_eq!(
            project.task(&["complete", "T1-validator", "--json"]).exits(0).json()["companions"],
            json!([])
        );
    }
}
