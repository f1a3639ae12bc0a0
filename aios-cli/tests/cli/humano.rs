//! Humano steps away from a terminal: exit 3, `aios answer`, and deadlines.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::project::{Project, finish, humano, signal, step};

const DATA: &str = "**Entrada:**\n- copy: string (User Input, padrão: Buy now)\n**Saída:**\n\
    - campo: review\n  tipo: object { approved: boolean, score: integer, note?: string }\n  persistido: true\n  validação: score <= 10\n";

const APPROVAL: [&str; 2] = ["review.approved=yes", "review.score=9"];

/// A review, and a step after it.
pub fn reviewing(rest: &str) -> Project {
    let after = "logic: return { verdict: review.approved ? 'ship' : 'stop' }\n**Entrada:**\n- review: object (Step 1)\n**Saída:**\n- verdict: string";
    Project::of(&[humano("1", "review", &format!("{DATA}{rest}")), step("2", "decide", after)])
}

fn add_step(project: &Project, step: &str) {
    project.write("workflow.md", &(project.read("workflow.md") + step));
}

#[test]
fn with_stdin_closed_it_waits_and_says_what_to_type() {
    let project = reviewing("**Performance:**\n- parallelizable: false");
    add_step(&project, &step("3", "other", "logic: return"));
    let ran = project.run(&[]).exits(3);
    assert_eq!(ran.statuses(), ["waiting", "blocked", "succeeded"]);
    let id = ran.json()["run_id"].as_str().unwrap().to_owned();
    ran.says(&format!(
        "aios answer {id} 1 -i review.approved=YES_OR_NO -i review.score=INTEGER --question "
    ));
    assert_eq!(project.resume(&[]).exits(3).each("attempts"), [1, 0, 1]);
    assert!(project.aios(&["show"]).stdout.contains("copy: Buy now"));
    assert_eq!(project.aios(&["runs", "--json"]).json()[0]["status"], "waiting");

    let whole = r#"review={"approved": true, "score": 9, "note": "ação\n$(x)"}"#;
    project
        .aios(&["answer", &id, "review", "-i", whole, "--by", "the editor"])
        .exits(0)
        .says(&format!("Next: aios resume {id}"));
    let ran = project.resume(&[]).exits(0).says("answered by the editor");
    assert_eq!(
        (ran.outputs(), ran.each("attempts")),
        (json!({"verdict": "ship"}), vec![json!(1); 3])
    );
    let answer = &project.aios(&["show", "--json"]).each("answers")[0][0];
    assert!(answer["by"] == "the editor" && answer["at"].as_str().unwrap().ends_with('Z'));
}

#[test]
fn an_answer_is_checked_whole_and_only_the_first_counts() {
    let project = reviewing("");
    project.run(&[]).exits(3);
    project
        .answer("1", &["review.score=high", "approved=yes"])
        .exits(2)
        .says("`approved` is not asked for; did you mean `review.approved`?")
        .says("`review.approved` (boolean) is missing")
        .says("`review.score` should be `integer`, but is \"high\"");
    project.answer("1", &["review={\"approved\": true}"]).exits(2).says("lacks the key `score`");
    project
        .answer("1", &["review.approved=yes", "review.score=11"])
        .exits(2)
        .says("breaks its rule");
    project.answer("2", &[]).exits(2).says("Step 2 is not waiting for an answer; these are: 1");
    project.answer("1", &["review.approved=no", "review.score=1"]).exits(0);
    project.answer("1", &APPROVAL).exits(2).says("answered Step 1 at");
    assert_eq!(project.resume(&[]).exits(0).outputs(), json!({"verdict": "stop"}));
}

#[test]
fn a_rejection_is_not_carried_into_a_new_run_or_the_cache() {
    let project = reviewing("**Performance:**\n- cacheable: true");
    project.run(&[]).exits(3);
    project.answer("1", &["review.approved=no", "review.score=1"]).exits(0);
    project.resume(&[]).exits(0);
    project.run(&[]).exits(3);
}

#[test]
fn an_answer_is_tied_to_the_content_that_it_was_given_for() {
    let project = reviewing("");
    project.run(&[]).exits(3);
    project.answer("1", &APPROVAL).exits(0);
    assert_eq!(
        project.resume(&["-i", "copy=Other"]).exits(3).each("question")[0]["inputs"]["copy"],
        "Other"
    );
    project.answer("1", &APPROVAL).exits(0);
    project.resume(&["--from", "1"]).exits(3);
    project.edit("workflow.md", "<= 10", "<= 20");
    project.answer("1", &APPROVAL).exits(2).says("has changed since it asked");
}

#[test]
fn of_three_reviews_only_the_approved_one_goes_on() {
    let review = |id: usize| {
        let rest = "**Saída:**\n- ok: boolean\n**Checklist:**\n  post-conditions:\n    - [ ] ok === true\n**Error Handling:**\n- abort_workflow: false";
        let after = format!("logic: return\n**Entrada:**\n- ok: boolean (Step {id})");
        humano(&id.to_string(), &format!("review{id}"), rest)
            + &step(&format!("{id}b"), &format!("ship{id}"), &after)
    };
    let project = Project::of(&[1, 2, 3].map(review));
    project.run(&[]).exits(3);
    project.answer("2", &["ok=yes"]).exits(0);
    project.answer("1", &["ok=no"]).exits(0);
    let ran = project.resume(&[]).exits(1);
    assert_eq!(
        ran.statuses(),
        ["failed", "blocked", "succeeded", "succeeded", "waiting", "blocked"]
    );
    project.answer("3", &["ok=yes"]).exits(0);
    assert_eq!(
        project.resume(&[]).exits(3).statuses(),
        ["waiting", "blocked", "succeeded", "succeeded", "succeeded", "succeeded"]
    );
}

#[test]
fn a_live_run_takes_an_answer_up_while_another_branch_works() {
    let project = reviewing("").with("hold.sh", "until [ -e go ]; do sleep 0.02; done");
    add_step(&project, &step("3", "hold", "**Scripts:**\n- hold.sh"));
    let run = project.start(&["run", "workflow.md", "--json", "-j1"]);
    project.wait_for_question();
    let answered = project.answer("1", &APPROVAL);
    project.write("go", "");
    assert_eq!(finish(run).exits(0).outputs(), json!({"verdict": "ship"}));
    answered.exits(0);
}

#[test]
fn a_question_outlasts_a_signal_and_a_crash() {
    let project = reviewing("");
    for (how, code) in [(Signal::INT, 130), (Signal::KILL, -1)] {
        let run = project.start(&["run", "workflow.md", "--wait"]);
        crate::project::wait_until("a live run", || {
            project.aios(&["runs", "-n1"]).stdout.contains("running")
        });
        project.wait_for_question();
        signal(&run, how);
        finish(run).exits(code);
        project.answer("1", &APPROVAL).exits(0).says("Next: aios resume");
        assert_eq!(project.resume(&[]).exits(0).each("attempts"), [1, 1]);
    }
}

#[test]
fn a_deadline_survives_a_restart_and_approves_nothing() {
    let project = reviewing("**Error Handling:**\n- timeout: 1h");
    let deadline = project.run(&[]).exits(3).each("question")[0]["deadline"].clone();
    assert!(deadline.is_string());
    assert_eq!(project.resume(&[]).exits(3).each("question")[0]["deadline"], deadline);

    let project = reviewing(
        "**Error Handling:**\n- timeout: 300ms\n- fallback: Approve it if nobody answers",
    );
    project.run(&[]);
    std::thread::sleep(Duration::from_millis(300));
    project.answer("1", &APPROVAL).exits(2);
    assert_eq!(
        project.resume(&["--wait"]).exits(1).says("nobody answered within 300ms").statuses(),
        ["failed", "blocked"]
    );
}

#[test]
fn when_time_runs_out_only_a_fallback_value_answers() {
    let project = reviewing(
        "**Error Handling:**\n- timeout: 50ms\n- retry: 2\n- fallback: { approved: false, score: 0 }",
    );
    let ran = project.run(&["--wait"]).exits(0);
    assert_eq!(
        (ran.statuses()[0].clone(), ran.each("attempts")[0].clone(), ran.outputs()),
        (json!("fallback"), json!(2), json!({"verdict": "stop"}))
    );
}

#[test]
fn an_answer_given_in_time_counts_when_the_run_resumes_late() {
    let project = reviewing("**Error Handling:**\n- timeout: 3s");
    project.run(&[]).exits(3);
    project.answer("1", &APPROVAL).exits(0);
    std::thread::sleep(Duration::from_secs(3));
    project.resume(&[]).exits(0);
}

#[test]
fn what_was_shown_and_answered_is_not_kept_after_success() {
    let draft =
        step("1", "draft", "logic: return { text: 'pass' + 'word' }\n**Saída:**\n- text: string");
    let review =
        humano("2", "review", "**Entrada:**\n- text: string (Step 1)\n**Saída:**\n- code: string");
    let project = Project::of(&[draft, review]);
    project.run(&[]).exits(3);
    project.answer("2", &["code=one-time"]).exits(0);
    project.resume(&[]).exits(0);
    assert!(!project.has_stored("password") && !project.has_stored("one-time"));
}

#[test]
fn a_live_run_asks_again_if_a_file_or_a_folder_changed_under_the_question() {
    for (ty, value) in [("file", "doc=docs/a"), ("directory", "doc=docs")] {
        let rest = format!("**Entrada:**\n- doc: {ty} (User Input)\n**Saída:**\n- ok: boolean");
        let project = Project::of(&[humano("1", "review", &rest)]).with("docs/a", "seen");
        let run = project.start(&["run", "workflow.md", "--wait", "-i", value]);
        project.wait_for_question();
        project.write("docs/a", "swapped");
        project
            .answer("1", &["ok=yes"])
            .exits(2)
            .says("changed since Step 1 asked, so it will ask again");
        crate::project::wait_until("a new question", || {
            project.aios(&["show"]).stdout.contains("asked again, as docs")
        });
        project.answer("1", &["ok=no"]).exits(0);
        assert_eq!(finish(run).exits(0).stdout, "ok: false\n");
    }
}
