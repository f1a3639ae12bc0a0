//! `workflow`

use rustix::process::Signal;
use serde_json::json;

use crate::items::inside;
use crate::project::{Project, finish, signal, step};

const N: &str = "**Entrada:**\n- n: number (User Input)\n";
const TWICE: &str = "**Saída:**\n- twice: number (destino: output)\n";

fn calling(path: &str) -> String {
    step("1", "call", &format!("workflow: {path}\n{N}{TWICE}"))
}

fn doubling() -> Project {
    let inner = [
        step("1", "double", &format!("{N}{TWICE}**Scripts:**\n- double.sh")),
        step(
            "2",
            "note",
            "logic: 'return {note: `${twice}`}'\n**Entrada:**\n- twice: number (Step 1)\n**Saída:**\n- note: string (destino: File (note.txt))",
        ),
    ];
    Project::of(&[calling("parts/double.md")])
        .with("parts/double.md", &inner.concat())
        .with("parts/double.sh", "#!/bin/sh\necho '{\"twice\": 42}'\n")
}

#[test]
fn it_runs_as_one_step_with_files_of_its_own() {
    let project = doubling();
    let ran = project.run(&["-i", "n=21", "--out", "out"]).exits(0);
    assert_eq!(
        (ran.outputs(), project.read("out/1/note.txt")),
        (json!({"twice": 42}), "42".into())
    );
    assert_eq!(inside(&ran, 0), ["1/1 succeeded", "1/2 succeeded"]);
}

#[test]
fn what_it_writes_to_a_file_can_be_taken_as_a_result() {
    let project = doubling();
    project.edit(
        "parts/double.md",
        "- twice: number (destino: output)",
        "- twice: number (destino: File (twice.json))",
    );
    assert_eq!(project.run(&["-i", "n=21"]).exits(0).outputs(), json!({"twice": 42}));
}

#[test]
fn values_are_checked_across_the_boundary() {
    for (old, new, message) in [
        ("n: number", "n: string", "`n` should be `number`, but is given `string`"),
        ("twice: number", "twice: boolean", "`twice` should be `boolean`, but is given `number`"),
        ("n: number", "count: number", "parts/double.md needs the input `n`"),
        ("twice: number", "twise: number", "did you mean `twice`?"),
        ("double.md", "dubble.md", "dubble.md"),
    ] {
        let project = doubling();
        project.edit("workflow.md", old, new);
        let report = project.aios(&["validate", "workflow.md"]).exits(1).stdout;
        assert!(report.contains(message), "{report}");
    }
}

#[test]
fn recursion_is_refused() {
    let project =
        Project::of(&[calling("parts/a.md")]).with("parts/a.md", &calling("../workflow.md"));
    project.run(&["-i", "n=1"]).exits(2).says("a workflow runs itself");
}

#[test]
fn workflows_nest_32_deep_and_no_deeper() {
    let last = step("1", "double", &format!("logic: 'return {{twice: 2 * n}}'\n{N}{TWICE}"));
    let project = Project::of(&[calling("2.md")]).with("33.md", &last);
    (1..33).for_each(|at| project.write(&format!("{at}.md"), &calling(&format!("{}.md", at + 1))));
    project.aios(&["run", "workflow.md", "-i", "n=2"]).exits(0);
    project.edit("workflow.md", "2.md", "1.md");
    project.run(&["-i", "n=2"]).exits(2).says("workflows are nested more than 32 deep");
}

#[test]
fn an_interrupt_reaches_inside_and_a_resume_goes_on_there() {
    let project = doubling();
    project.edit("parts/double.sh", "echo", "[ -e began ] || { echo > began; sleep 60; }\necho");
    let child = project.start(&["run", "workflow.md", "-i", "n=21", "--json"]);
    project.wait_for("began");
    signal(&child, Signal::INT);
    assert_eq!(inside(&finish(child).exits(130), 0), ["1/1 cancelled", "1/2 cancelled"]);
    assert_eq!(project.resume(&[]).exits(0).outputs(), json!({"twice": 42}));
}

#[test]
fn a_finished_step_inside_is_not_repeated_nor_built_on_once_it_has_changed() {
    let project = doubling();
    project.edit("parts/double.md", "return {note", "throw 1; return {note");
    project.run(&["-i", "n=21"]).exits(1).says("1/2");
    project.edit("parts/double.md", "throw 1; ", "");
    project.edit("parts/double.sh", "42", "43");
    project.resume(&[]).exits(2).says("Step 1/1 has finished").says("--from 1");
    project.edit("parts/double.sh", "43", "42");
    assert_eq!(project.resume(&[]).exits(0).each("steps")[0][0]["attempts"], 1);
}

#[test]
fn a_retry_runs_the_whole_workflow_again() {
    let project = doubling();
    project.edit(
        "workflow.md",
        TWICE,
        &format!("{TWICE}**Error Handling:**\n- retry: {{ max_attempts: 2, backoff_ms: 1 }}\n"),
    );
    project.edit("parts/double.sh", "echo", "[ -e began ] || { echo > began; exit 1; }\necho");
    let ran = project.run(&["-i", "n=21"]).exits(0);
    assert_eq!(
        inside(&ran, 0),
        ["1/1 failed", "1/2 blocked", "1~2/1 succeeded", "1~2/2 succeeded"]
    );
}

#[test]
fn results_that_its_step_turned_down_are_made_anew_on_a_resume() {
    let project = doubling();
    project.edit(
        "workflow.md",
        TWICE,
        &format!("{TWICE}**Checklist:**\n  post-conditions:\n    - [ ] twice === 2 * n\n"),
    );
    project.write("parts/double.sh", "#!/bin/sh\ncat answer");
    project.write("answer", r#"{"twice": 0}"#);
    project.run(&["-i", "n=21"]).exits(1);
    project.write("answer", r#"{"twice": 42}"#);
    assert_eq!(project.resume(&[]).exits(0).outputs(), json!({"twice": 42}));
}

#[test]
fn a_setting_that_a_finished_workflow_read_cannot_change_unseen() {
    let project = doubling().with("aios.toml", "[config]\nn = 21");
    project.write(
        "workflow.md",
        &(calling("parts/double.md").replace(N, "**Entrada:** N/A\n")
            + &step("2", "fail", "logic: throw 1\n**Entrada:**\n- twice: number (Step 1)")),
    );
    project.run(&[]).exits(1);
    project.edit("aios.toml", "21", "22");
    project.resume(&[]).exits(2).says("the input `n` changed");
}

#[test]
fn in_a_folder_the_file_that_a_step_runs_is_no_step_beside_it() {
    let inner = step("1", "double", &format!("logic: 'return {{twice: 2 * n}}'\n{N}{TWICE}"));
    let project = Project::of(&[calling("double.md")]).with("double.md", &inner);
    assert_eq!(
        project.aios(&["run", ".", "-i", "n=2", "--json"]).exits(0).outputs(),
        json!({"twice": 4})
    );
}
