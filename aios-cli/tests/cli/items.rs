//! `for_each`

use aios_scripted::Server;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::agente::{SCORE, score};
use crate::project::{Project, Ran, agente, finish, humano, signal, step};

const WORD: &str = "**Entrada:**\n- word: string (User Input)\n";
const LOUD: &str = "**Saída:**\n- loud: string (destino: output, persistido: true)\n";

/// It notes each call in `calls`, and then does `first`.
fn shouting(first: &str, rest: &str) -> Project {
    let script = format!(
        "import os, time\ndef shout(inputs):\n    word = inputs['word']\n    \
         open('calls', 'a').write(word + '\\n')\n    {first}\n    return {{'loud': word.upper()}}\n"
    );
    let rest = format!("for_each: word\n{rest}\n{WORD}{LOUD}**Scripts:**\n- shout.py\n");
    Project::of(&[step("1", "shout", &rest)]).with("shout.py", &script)
}

fn calls(project: &Project) -> String {
    let mut calls: Vec<_> = project.read("calls").lines().map(String::from).collect();
    calls.sort();
    calls.concat()
}

/// Each step inside the one at `position`, at any depth, as `ID status`.
pub fn inside(ran: &Ran, position: usize) -> Vec<String> {
    fn walk(container: &Value) -> Vec<String> {
        let word = |step: &Value, key: &str| step[key].as_str().unwrap().to_owned();
        let line = |step| format!("{} {}", word(step, "id"), word(step, "status"));
        let steps = container["steps"].as_array().into_iter().flatten();
        steps.flat_map(|step| [vec![line(step)], walk(step)].concat()).collect()
    }
    walk(&ran.json()["steps"][position])
}

const ABC: [&str; 2] = ["-i", r#"word=["a","b","c"]"#];

#[test]
fn outputs_are_in_the_order_of_the_items_however_they_finish() {
    let project = shouting(
        "while word == 'a' and not os.path.exists('c'): time.sleep(0.01)\n    open(word, 'w')",
        "",
    );
    let ran = project.run(&[&ABC[..], &["-j", "3"]].concat()).exits(0);
    assert_eq!(ran.outputs(), json!({"loud": ["A", "B", "C"]}));
    assert_eq!(inside(&ran, 0), ["1[1] succeeded", "1[2] succeeded", "1[3] succeeded"]);
}

#[test]
fn an_empty_array_gives_empty_arrays() {
    let project = shouting("pass", "");
    assert_eq!(project.run(&["-i", "word=[]"]).exits(0).outputs(), json!({"loud": []}));
    assert_eq!(calls(&project), "");
}

#[test]
fn what_feeds_it_and_what_it_feeds_must_be_arrays() {
    let each =
        "for_each: word\nlogic: 'return {loud: word}'\n**Entrada:**\n- word: string (Step 1)\n";
    let project = Project::of(&[
        step("1", "give", "logic: 'return {word: \"a\"}'\n**Saída:**\n- word: string"),
        step("2", "each", &format!("{each}{LOUD}")),
        step("3", "take", "logic: return\n**Entrada:**\n- loud: string (Step 2)"),
    ]);
    let report = project.aios(&["validate", "workflow.md"]).exits(1).stdout;
    assert_eq!(report.matches("error[type-mismatch]").count(), 2, "{report}");
    shouting("pass", "").run(&["-i", "word=[1]"]).exits(2).says("word");
}

#[test]
fn no_more_items_work_at_once_than_its_concurrency() {
    let project =
        shouting("os.mkdir('busy'); time.sleep(0.05); os.rmdir('busy')", "concurrency: 1");
    project.run(&[&ABC[..], &["-j", "3"]].concat()).exits(0);
}

#[test]
fn only_the_item_that_failed_is_tried_again() {
    let fails_once =
        "if word == 'b' and not os.path.exists('b'): open('b', 'w'); raise Exception('no')";
    let project =
        shouting(fails_once, "**Error Handling:**\n- retry: { max_attempts: 2, backoff_ms: 1 }");
    assert_eq!(project.run(&ABC).exits(0).outputs()["loud"], json!(["A", "B", "C"]));
    assert_eq!(calls(&project), "abbc");
}

#[test]
fn a_failed_item_starts_no_more_and_a_resume_does_only_the_rest() {
    let project = shouting("assert word != 'b', 'not b'", "concurrency: 1");
    let ran = project.run(&ABC).exits(1).says("not b");
    assert_eq!(inside(&ran, 0), ["1[1] succeeded", "1[2] failed"]);
    project.edit("shout.py", "word != 'b'", "True");
    let resumed = project.resume(&[]).exits(0).says("the results so far are kept");
    assert_eq!((resumed.outputs(), &*calls(&project)), (json!({"loud": ["A", "B", "C"]}), "abbc"));
    project.resume(&["--from", "1"]).exits(0);
    assert_eq!(calls(&project), "aabbbcc");
}

#[test]
fn an_item_that_is_skipped_keeps_its_place() {
    let project = shouting("assert word != 'b'", "**Error Handling:**\n- strategy: skip");
    assert_eq!(project.run(&ABC).exits(0).outputs()["loud"], json!(["A", null, "C"]));
}

#[test]
fn each_item_is_cached_by_its_value_and_not_its_place() {
    let project = shouting("pass", "**Performance:**\n- cacheable: true");
    project.run(&ABC).exits(0);
    let ran = project.run(&["-i", r#"word=["d","c","a"]"#]).exits(0);
    assert_eq!(inside(&ran, 0), ["1[1] succeeded", "1[2] cached", "1[3] cached"]);
    assert_eq!(ran.outputs()["loud"], json!(["D", "C", "A"]));
}

#[test]
fn a_resume_with_other_items_keeps_no_result_of_one_that_changed() {
    let project = shouting("assert word != 'c'", "concurrency: 1");
    project.run(&ABC).exits(1);
    let resumed = project.resume(&["-i", r#"word=["a","x"]"#]).exits(0);
    assert_eq!((resumed.outputs(), &*calls(&project)), (json!({"loud": ["A", "X"]}), "abcx"));
    assert_eq!(inside(&resumed, 0), ["1[1] succeeded", "1[2] succeeded"]);
}

#[test]
fn after_a_kill_no_finished_item_runs_again() {
    let hangs =
        "if word == 'b' and not os.path.exists('b'): open('b', 'w').write('\\n'); time.sleep(60)";
    let project = shouting(hangs, "concurrency: 1");
    let child = project.start(&[&["run", "workflow.md"], &ABC[..]].concat());
    project.wait_for("b");
    signal(&child, Signal::KILL);
    finish(child);
    assert_eq!(
        inside(&project.aios(&["show", "--json"]), 0),
        ["1[1] succeeded", "1[2] interrupted"]
    );
    assert_eq!(project.resume(&[]).exits(0).outputs()["loud"], json!(["A", "B", "C"]));
    assert_eq!(calls(&project), "abbc");
}

#[test]
fn of_three_reviews_only_the_approved_one_goes_on_and_the_unanswered_one_waits() {
    let review = "**Saída:**\n- approved: boolean\n**Checklist:**\n  post-conditions:\n    - [ ] Approved\n      validação: approved === true\n";
    let publish = format!(
        "logic: 'return {{loud: word}}'\n{WORD}{LOUD}**Metadata:**\n- dependencies: [Step 1]"
    );
    let project = Project::of(&[step(
        "1",
        "each",
        &format!("for_each: word\nworkflow: one.md\n{WORD}{LOUD}"),
    )])
    .with(
        "one.md",
        &(humano("1", "review", &format!("{WORD}{review}")) + &step("2", "publish", &publish)),
    );
    project.run(&ABC).exits(3).says("'1[2]/1'");
    project.answer("1", &["approved=yes"]).exits(2).says("1[1]/1, 1[2]/1, 1[3]/1");
    project.answer("1[2]/1", &["approved=yes"]).exits(0);
    project.answer("1[1]", &["approved=no"]).exits(0);
    let leaves: Vec<_> = inside(&project.resume(&[]).exits(1), 0)
        .into_iter()
        .filter(|it| it.contains('/'))
        .collect();
    let wanted = [
        "1[1]/1 failed",
        "1[1]/2 blocked",
        "1[2]/1 succeeded",
        "1[2]/2 succeeded",
        "1[3]/1 waiting",
        "1[3]/2 blocked",
    ];
    assert_eq!(leaves, wanted);
}

#[test]
fn items_that_wait_for_a_person_make_room_for_the_rest() {
    let project = Project::of(&[humano(
        "1",
        "name",
        &format!("for_each: word\nconcurrency: 1\n{WORD}{LOUD}"),
    )]);
    assert_eq!(
        inside(&project.run(&ABC).exits(3), 0),
        ["1[1] waiting", "1[2] waiting", "1[3] waiting"]
    );
    for (item, value) in [("1[3]", "loud=z"), ("1[1]", "loud=x"), ("1[2]", "loud=y")] {
        project.answer(item, &[value]).exits(0);
    }
    assert_eq!(project.resume(&[]).exits(0).outputs()["loud"], json!(["x", "y", "z"]));
}

#[test]
fn a_budget_stops_between_items_and_a_recording_replays_them() {
    let server = Server::replying([1, 2, 3].map(score));
    let project = Project::of(&[agente(
        "1",
        "rate",
        &format!("for_each: word\nconcurrency: 1\n{WORD}{SCORE}"),
    )])
    .with("aios.toml", "[prices]\n'openai/test' = { input = 100, output = 1000 }\n")
    .asking(&server);
    let ran = project
        .run(&[&ABC[..], &["--budget", "0.04", "--record", "calls.yaml"]].concat())
        .exits(1)
        .says("the budget of $0.04 is reached");
    assert_eq!((ran.each("cost_usd"), server.requests().len()), (vec![json!(0.04)], 2));
    assert_eq!(project.resume(&["--budget", "1"]).exits(0).outputs()["score"], json!([1, 2, 3]));
    let replayed = project.run(&[&ABC[..], &["--replay", "calls.yaml"]].concat()).exits(0);
    assert_eq!((&replayed.outputs()["score"], server.requests().len()), (&json!([1, 2, 3]), 3));
}

#[test]
fn an_optional_input_with_no_value_has_no_items() {
    let project = shouting("pass", "");
    project.edit("workflow.md", "(User Input)", "(User Input, obrigatório: false)");
    assert_eq!(project.run(&[]).exits(0).outputs(), json!({"loud": []}));
}

#[test]
fn taking_out_the_item_that_failed_repeats_none_of_the_others() {
    let project = shouting("assert word != 'a'", "**Error Handling:**\n- abort_workflow: false");
    project.run(&ABC).exits(1);
    let resumed = project.resume(&["-i", r#"word=["c","b","c"]"#]).exits(0);
    assert_eq!((resumed.outputs(), &*calls(&project)), (json!({"loud": ["C", "B", "C"]}), "abcc"));
}

#[test]
fn an_approval_does_not_outlast_a_change_to_its_file() {
    let values = "**Entrada:**\n- page: file (User Input)\n**Saída:**\n- ok: boolean";
    let project = Project::of(&[humano("1", "review", &format!("for_each: page\n{values}"))])
        .with("a", "good")
        .with("b", "")
        .with("c", "");
    project.run(&["-i", r#"page=["a","b","c"]"#]).exits(3);
    for item in ["1[1]", "1[2]"] {
        project.answer(item, &["ok=yes"]).exits(0);
    }
    project.resume(&[]).exits(3);
    project.write("a", "unreviewed");
    project
        .resume(&[])
        .exits(2)
        .says("its file a changed or is gone since; resume with `--from '1[1]'`");
    assert_eq!(
        inside(&project.resume(&["--from", "1[1]"]).exits(3), 0),
        ["1[1] waiting", "1[2] succeeded", "1[3] waiting"]
    );
    assert_eq!(inside(&project.resume(&[]).exits(3), 0)[0], "1[1] waiting");
}

#[test]
fn each_item_writes_its_own_file_and_none_outlasts_its_item() {
    let project = shouting("pass", "");
    project.edit("workflow.md", "destino: output", "destino: File (loud.txt)");
    project.run(&[&ABC[..], &["--out", "out"]].concat()).exits(0);
    let written =
        || ["1/1/", "1/2/", ""].map(|folder| project.read(&format!("out/{folder}loud.txt")));
    assert_eq!(written(), ["A", "B", ""]);
    project.resume(&["--from", "1", "-i", r#"word=["c"]"#]).exits(0);
    assert_eq!(written(), ["C", "", ""]);
}
