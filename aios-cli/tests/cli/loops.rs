//! `repeat_until`

use serde_json::json;

use crate::items::inside;
use crate::project::{Project, humano, step};

fn counting(header: &str, rest: &str) -> Project {
    let values = "**Entrada:**\n- n: number (User Input, obrigatório: false, padrão: 0)\n\
        **Saída:**\n- n: number (destino: output)";
    Project::of(&[step(
        "1",
        "count",
        &format!("{header}\nlogic: 'return {{n: n + 1}}'\n{values}\n{rest}"),
    )])
}

#[test]
fn a_condition_that_comes_true_in_the_last_round_is_a_success() {
    let project = counting("repeat_until: n >= 3\nmax_rounds: 3", "");
    let ran = project.run(&[]).exits(0);
    assert_eq!(ran.outputs(), json!({"n": 3}));
    assert_eq!(inside(&ran, 0), ["1@1 succeeded", "1@2 succeeded", "1@3 succeeded"]);
    assert_eq!(project.run(&["-i", "n=7"]).exits(0).outputs(), json!({"n": 8}));
}

#[test]
fn running_out_of_rounds_is_a_failure_and_a_resume_goes_on_from_the_last() {
    let project = counting("repeat_until: n >= 3\nmax_rounds: 2", "");
    project.run(&[]).exits(1).says("`n >= 3` still does not hold after round 2");
    project.edit("workflow.md", "max_rounds: 2", "max_rounds: 5");
    let resumed = project.resume(&[]).exits(0);
    let rounds = resumed.each("steps").remove(0);
    assert_eq!(resumed.outputs(), json!({"n": 3}));
    assert_eq!([0, 1, 2].map(|at| rounds[at]["attempts"].clone()), [1, 1, 1]);
}

#[test]
fn a_fallback_stands_in_for_the_whole_loop() {
    let project = counting(
        "repeat_until: n > 9\nmax_rounds: 2",
        "**Error Handling:**\n- strategy: fallback\n- fallback: { n: -1 }",
    );
    let ran = project.run(&[]).exits(0);
    assert_eq!((ran.outputs(), ran.statuses()), (json!({"n": -1}), vec![json!("fallback")]));
}

#[test]
fn a_loop_that_could_not_end_is_refused() {
    for (header, message) in [
        ("repeat_until: n > 1", "this loop has no `max_rounds`"),
        ("repeat_until: n > 1\nmax_rounds: 0", "a count from 1"),
        ("repeat_until: m > 1\nmax_rounds: 2", "`m`"),
        ("repeat_until: it is good enough\nmax_rounds: 2", "write it in JavaScript"),
        ("repeat_untill: n > 1\nmax_rounds: 2", "repeat_until"),
    ] {
        counting(header, "").run(&[]).exits(2).says(message);
    }
}

fn reviewing() -> Project {
    let notes = "**Entrada:**\n- notes: string (User Input, obrigatório: false, padrão: \"\")\n";
    let verdict =
        "- approved: boolean (destino: output)\n- notes: string | null (destino: output)\n";
    let text = "**Saída:**\n- text: string (destino: output)\n";
    let notes = notes.replace("string", "string | null");
    let round = [
        step("1", "draft", &format!("logic: 'return {{text: `draft ${{notes}}`}}'\n{notes}{text}")),
        humano(
            "2",
            "review",
            &format!("**Entrada:**\n- text: string (Step 1)\n**Saída:**\n{verdict}"),
        ),
    ];
    let rest = format!(
        "workflow: round.md\nrepeat_until: approved\nmax_rounds: 3\n{notes}{text}{verdict}"
    );
    Project::of(&[step("1", "polish", &rest)]).with("round.md", &round.concat())
}

#[test]
fn a_reviewers_notes_reach_the_next_round() {
    let project = reviewing();
    project.run(&[]).exits(3);
    project.answer("1", &["approved=no", "notes=shorter"]).exits(0);
    project.resume(&[]).exits(3).says("1@2/2 -i approved=");
    project.answer("1", &["approved=yes"]).exits(0);
    assert_eq!(project.resume(&[]).exits(0).outputs()["text"], "draft shorter");
}

#[test]
fn an_answer_counts_for_no_other_round_or_run_even_on_the_same_content() {
    let project = reviewing();
    project.run(&[]).exits(3);
    project.answer("1", &["approved=no", "notes="]).exits(0);
    assert!(inside(&project.resume(&[]).exits(3), 0).contains(&"1@2/2 waiting".into()));
    assert!(inside(&project.run(&[]).exits(3), 0).contains(&"1@1/2 waiting".into()));
}

#[test]
fn one_equals_sign_compares_as_it_does_in_a_skip() {
    assert_eq!(
        counting("repeat_until: n = 2\nmax_rounds: 3", "").run(&[]).exits(0).outputs(),
        json!({"n": 2})
    );
    counting("repeat_until: n = n + 1\nmax_rounds: 3", "").run(&[]).exits(2).says("`=` assigns");
}

#[test]
fn a_part_of_an_output_is_passed_on() {
    let rest = "repeat_until: a.n > 1\nmax_rounds: 2\nlogic: 'return {a: {n: a.n + 1}}'\n\
        **Entrada:**\n- a.n: number (User Input, padrão: 0)\n**Saída:**\n- a: object { n: number }";
    assert_eq!(
        Project::of(&[step("1", "count", rest)]).run(&[]).exits(0).outputs(),
        json!({"a": {"n": 2}})
    );
}

#[test]
fn a_round_that_is_given_nothing_new_is_not_served_from_the_cache() {
    let project =
        counting("repeat_until: n > 1\nmax_rounds: 2", "**Performance:**\n- cacheable: true");
    project.edit("workflow.md", "n + 1", "0");
    assert_eq!(inside(&project.run(&[]).exits(1), 0), ["1@1 succeeded", "1@2 succeeded"]);
}
