//! `aios clean`

use rustix::process::Signal;

use crate::project::{Project, finish, humano, signal, step};

const ALL: [&str; 5] = ["clean", "--older-than", "0s", "--keep", "0"];

fn statuses(project: &Project) -> Vec<String> {
    let runs = project.aios(&["runs", "--json"]).json();
    runs.as_array().unwrap().iter().map(|run| run["status"].as_str().unwrap().into()).collect()
}

#[test]
fn it_removes_what_is_old_and_not_among_the_latest() {
    let project =
        Project::of(&[step("1", "idle", "logic: return\n**Performance:**\n- cacheable: true")]);
    let ids = [(); 3].map(|()| project.run(&[]).exits(0).json()["run_id"].take());
    assert_eq!(
        project.aios(&["clean", "--keep", "0"]).exits(0).stdout,
        "Removed 0 runs (0 B) and 0 cached results.\n"
    );
    let listed = project.aios(&[&ALL[..], &["--dry-run"]].concat()).exits(0).stdout;
    assert!(
        listed.contains("Would remove 3 runs") && listed.contains("1 cached result."),
        "{listed}"
    );
    assert_eq!(statuses(&project).len(), 3);
    project.aios(&["clean", "--older-than", "0s", "--keep", "1"]).exits(0);
    assert_eq!(
        (statuses(&project).len(), &project.aios(&["show", "--json"]).json()["run_id"]),
        (1, &ids[2])
    );
    assert_eq!(project.run(&[]).statuses(), ["succeeded"]);
    project.aios(&["clean", "--older-than", "30"]).exits(2).says("such as 30d");
}

#[test]
fn it_keeps_every_run_that_is_live_has_a_question_or_cannot_be_read() {
    let ask = humano("1", "ask", "**Saída:**\n- ok: boolean");
    let project = Project::of(std::slice::from_ref(&ask))
        .with("wait.sh", "#!/bin/sh\necho > began; sleep 20");
    let damaged = project.run_folder(&project.run(&[]).exits(3).json());
    std::fs::write(damaged.join("journal.db"), "no journal").unwrap();
    project.run(&[]).exits(3);
    project.write("workflow.md", &step("1", "fail", "logic: throw 1"));
    project.run(&[]).exits(1);
    project.write("workflow.md", &(ask + &step("2", "wait", "**Scripts:**\n- wait.sh")));
    let children = [(); 2].map(|()| {
        let child = project.start(&["run", "workflow.md"]);
        project.wait_for("began");
        project.wait_for_question();
        project.write("began", "");
        child
    });
    let [killed, live] = children;
    signal(&killed, Signal::KILL);
    finish(killed);

    let cleaned = project.aios(&ALL).exits(1).says("journal.db").stdout;
    assert!(cleaned.contains("Removed 1 run ") && cleaned.contains("waiting: 3 runs"), "{cleaned}");
    assert_eq!(
        (statuses(&project), damaged.exists()),
        (["running", "interrupted", "waiting"].map(String::from).into(), true)
    );
    signal(&live, Signal::INT);
    finish(live);
}
