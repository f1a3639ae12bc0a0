//! The commands around a run: `init`, `validate`, `runs` and `show`, and what they print.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::project::{Project, finish, step};

#[test]
fn init_gives_a_workflow_that_runs_with_nothing_installed() {
    let project = Project::empty();
    project.aios(&["init"]).exits(0);
    project.aios(&["validate", "--strict", "."]).exits(0);
    let ran =
        finish(project.command(&["run", "workflow.md"]).env_clear().spawn().unwrap()).exits(0);
    assert_eq!(ran.stdout, "17 words; the commonest are: a, is, done\n");
    assert_eq!(project.read(".aios/.gitignore"), "*\n");
    assert_eq!(project.path(".aios").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn init_overwrites_nothing() {
    let project = Project::empty().with("new/workflow.md", "mine");
    project.aios(&["init", "new"]).exits(0).says("Kept new/workflow.md");
    assert_eq!(project.read("new/workflow.md"), "mine");
    assert!(project.path("new/aios.toml").exists());
}

fn mistyped() -> Project {
    Project::of(&[
        step(
            "1",
            "make",
            "logic: return { n: 1 }\n**Saída:**\n- n: number (destino: 2, persistido: false)",
        ),
        step("2", "take", "logic: return\n**Entrada:**\n- n: string (Step 1, obrigatório: true)"),
    ])
}

#[test]
fn validate_shows_both_places_and_a_mend() {
    let expected = "\
error[type-mismatch]: `n` should be `string`, but Step 1 gives `number`
  --> workflow.md:20:6
   |
20 | - n: string (Step 1, obrigatório: true)
   |      ^^^^^^
   |
  ::: workflow.md:9:6
   |
 9 | - n: number (destino: 2, persistido: false)
   |      ------ declared here
   |
   = help: change one of the two types

Checked 2 steps: 1 error, 0 warnings
";
    assert_eq!(mistyped().aios(&["validate", "workflow.md"]).exits(1).stdout, expected);
}

#[test]
fn validate_gives_tasks_and_diagnostics_as_json() {
    let report = mistyped().aios(&["validate", "workflow.md", "--format", "json"]).exits(1).json();
    let task = json!({"file": "workflow.md", "line": 3, "id": "1", "task": "make", "executor": "Worker", "inputs": [], "outputs": ["n"]});
    assert_eq!(report["tasks"][0], task);
    let fields = ["file", "line", "column", "severity", "code"]
        .map(|field| report["diagnostics"][0][field].clone());
    assert_eq!(json!(fields), json!(["workflow.md", 20, 6, "error", "type-mismatch"]));
}

#[test]
fn a_workflow_with_an_error_does_not_run() {
    let project = mistyped();
    project.run(&[]).exits(2).says("error[type-mismatch]");
    assert!(!project.path(".aios").exists());
}

#[test]
fn strict_makes_a_departure_an_error() {
    let project =
        Project::empty().with("task.md", "task: go()\nresponsavel_type: Worker\nlogic: return\n");
    project.aios(&["validate", "task.md"]).exits(0);
    project.aios(&["validate", "task.md", "--strict"]).exits(1);
}

#[test]
fn unreadable_files_are_named_with_the_cause() {
    let project = Project::empty().with("notes.md", "# Notes\n");
    std::fs::write(project.path("latin.md"), b"task: go()\nrespons\xe1vel: me\n").unwrap();
    std::fs::File::create(project.path("huge.md")).unwrap().set_len(129 << 20).unwrap();
    for (name, cause) in
        [("notes.md", "has no task"), ("latin.md", "line 2 is not UTF-8"), ("huge.md", "128 MiB")]
    {
        assert!(project.aios(&["validate", name]).exits(1).stdout.contains(cause), "{name}");
    }
    project.aios(&["validate", "gone.md"]).exits(2).says("gone.md does not exist");
}

#[test]
fn a_folder_of_one_task_files_is_one_workflow() {
    let task = |name: &str, rest: &str| format!("task: {name}()\nresponsavel_type: Worker\n{rest}");
    let project = Project::empty()
        .with("tasks/README.md", "No task here.")
        .with(
            "tasks/a.md",
            &task(
                "last",
                "logic: return { m: n + 1 }\nEntrada:\n- n: number (z.md)\nSaída:\n- m: number",
            ),
        )
        .with("tasks/z.md", &task("first", "logic: return { n: 1 }\nSaída:\n- n: number"));
    assert_eq!(project.aios(&["run", "tasks", "--json"]).exits(0).outputs(), json!({"m": 2}));
    assert_eq!(
        project.aios(&["run", "tasks/a.md", "-i", "n=5", "--json"]).exits(0).outputs(),
        json!({"m": 6})
    );
    assert_eq!(
        project.aios(&["-C", "tasks", "runs", "--json"]).json().as_array().unwrap().len(),
        2
    );
}

#[test]
fn show_and_runs_report_what_the_run_did() {
    let rest =
        "logic: return { n: 1 }\n**Saída:**\n- n: number (destino: output, persistido: true)";
    let project = Project::of(&[step("1", "make", rest)]);
    project.aios(&["show"]).exits(2).says("there is no run");
    let [first, second] = [(); 2].map(|()| project.run(&[]).exits(0).json());

    assert_eq!(project.aios(&["show", "--json"]).json(), second);
    assert_eq!(
        project.aios(&["show", &first["run_id"].as_str().unwrap()[16..], "--json"]).json(),
        first
    );
    let runs = project.aios(&["runs", "--json"]).json();
    assert_eq!([&runs[0]["run_id"], &runs[1]["run_id"]], [&second["run_id"], &first["run_id"]]);
    assert!(project.aios(&["runs"]).stdout.contains("succeeded"));
}

#[test]
fn the_summary_sets_time_and_cost_against_the_estimates() {
    let rest = "logic: return\n**Performance:**\n- duration_expected: 2s\n- cost_estimated: $0.02";
    let ran = Project::of(&[step("1", "pay", rest)]).run(&[]).exits(0);
    assert_eq!(ran.json()["cost_usd"], json!(null), "nothing saw what the script spent");
    ran.says("(estimated 2.0 s)").says("unknown (estimated $0.02)");
}

#[test]
fn a_closed_stdout_does_not_fail_the_run() {
    let project = Project::of(&[step("1", "wait", "**Scripts:**\n- wait.sh")])
        .with("wait.sh", "until [ -e go ]; do sleep 0.01; done");
    let mut child = project.start(&["run", "workflow.md", "--json"]);
    drop(child.stdout.take());
    project.write("go", "");
    finish(child).exits(0);
}

#[test]
fn much_is_validated_even_where_no_thread_can_start() {
    let task = |id: u32| step(&id.to_string(), &format!("work{id}"), "logic: return");
    // No stack of that size can be had.
    let project = Project::of(&Vec::from_iter((0..500).map(task)))
        .env("RUST_MIN_STACK", &(1_u64 << 60).to_string());
    (0..20).for_each(|id| project.write(&format!("tasks/{id}.md"), &task(id)));
    for arguments in [["validate", "workflow.md"], ["validate", "tasks"], ["graph", "tasks"]] {
        project.aios(&arguments).exits(0);
    }
}
