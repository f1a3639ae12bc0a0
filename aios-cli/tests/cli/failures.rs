//! Retries, fallbacks, and what a failure does to the rest of the run.

use serde_json::json;

use crate::project::{Project, step};

/// A step that fails until try number `succeeds_on`.
fn flaky(succeeds_on: u32, handling: &str) -> Project {
    let rest = format!(
        "**Entrada:**\n- base: number (User Input, padrão: 5)\n**Saída:**\n- n: number | null\n**Scripts:**\n- flaky.sh\n**Error Handling:**\n{handling}"
    );
    let script = format!(
        "echo $AIOS_IDEMPOTENCY_KEY >> keys; test $AIOS_ATTEMPT -ge {succeeds_on} && echo '{{\"n\": 1}}'"
    );
    Project::of(&[step("1", "flaky", &rest)]).with("flaky.sh", &script)
}

#[test]
fn max_attempts_counts_all_tries_under_any_strategy() {
    for (handling, tries) in [
        ("- strategy: abort", 1),
        ("- strategy: retry", 3),
        ("- strategy: escalate", 1),
        ("- strategy: abort\n- retry:\n    max_attempts: 2", 2),
    ] {
        let project = flaky(99, handling);
        assert_eq!(project.run(&[]).exits(1).each("attempts"), [tries], "{handling}");
        assert_eq!(project.read("keys").lines().count(), tries);
    }
}

#[test]
fn tries_share_a_key_and_back_off() {
    for (backoff, waits) in [("linear", [10, 20, 30]), ("exponential", [10, 20, 40])] {
        let project = flaky(
            4,
            &format!("- retry: {{ max_attempts: 5, backoff: {backoff}, backoff_ms: 10 }}"),
        );
        let ran = project.run(&[]).exits(0);
        assert_eq!((ran.each("attempts"), ran.each("error")), (vec![json!(4)], vec![json!(null)]));
        (1..).zip(waits).fold(ran, |ran, (number, wait)| {
            ran.says(&format!("try {number} failed; trying again in {wait} ms"))
        });
        let keys = project.read("keys");
        assert_eq!(keys, format!("{}\n", keys.lines().next().unwrap()).repeat(4));
    }
}

#[test]
fn a_permanent_failure_is_not_retried() {
    let project = Project::of(&[step(
        "1",
        "absent",
        "**Scripts:**\n- a.py\n**Error Handling:**\n- strategy: retry",
    )])
    .with("a.py", "");
    assert_eq!(project.run(&[]).exits(1).each("attempts"), [1]);
}

#[test]
fn a_fallback_is_an_expression_and_is_checked() {
    for fallback in
        ["{ n: base * 2 }", "base * 2", "\"({ n: 10 })\"", "|\n    {\n      n: 10\n    }"]
    {
        let ran =
            flaky(99, &format!("- strategy: fallback\n- fallback: {fallback}")).run(&[]).exits(0);
        assert_eq!(
            (ran.statuses(), ran.outputs()),
            (vec![json!("fallback")], json!({"n": 10})),
            "{fallback}"
        );
    }
    flaky(99, "- fallback: { n: 'ten' }")
        .run(&[])
        .exits(1)
        .says("the fallback failed: the output `n` should be `number`");
    flaky(99, "- fallback: 10\n**Checklist:**\n- [ ] n < 5")
        .run(&[])
        .exits(1)
        .says("`n < 5` is false");
    flaky(99, "- strategy: fallback\n- fallback: Use the default").run(&[]).exits(1);
    flaky(99, "- strategy: abort\n- fallback: 10").run(&[]).exits(1);
}

#[test]
fn a_second_executor_gets_one_try() {
    let ran = flaky(2, "- fallback_executor: Worker").run(&[]).exits(0);
    assert_eq!((ran.statuses(), ran.each("attempts")), (vec![json!("fallback")], vec![json!(2)]));
}

#[test]
fn the_skip_strategy_turns_a_failure_into_a_skip() {
    let ran = flaky(99, "- strategy: skip").run(&[]).exits(0);
    assert_eq!((ran.statuses(), ran.outputs()), (vec![json!("skipped")], json!({"n": null})));
}

/// A fails. D needs its output and C's.
fn branches(handling: &str) -> Project {
    Project::of(&[
        step("A", "a", &format!("**Saída:**\n- a: number\n**Scripts:**\n- a.sh\n**Error Handling:**\n{handling}")),
        step("C", "c", "logic: return { c: 2 }\n**Saída:**\n- c: number"),
        step("D", "d", "logic: return { d: a + c }\n**Entrada:**\n- a: number (Step A)\n- c: number (Step C)\n**Saída:**\n- d: number"),
    ])
    .with("a.sh", "cat answer.json")
}

#[test]
fn one_failed_branch_fails_the_run_blocks_what_needs_it_and_can_be_resumed() {
    let project = branches("- abort_workflow: false\n- notification: log + email");
    let ran = project.run(&["-j1"]).exits(1).says("cannot notify by email: add `[notify.email]`");
    assert_eq!(ran.json()["status"], "failed");
    assert_eq!(ran.statuses(), ["failed", "succeeded", "blocked"]);

    project.write("answer.json", "{\"a\": 1}");
    let ran = project.resume(&[]).exits(0);
    assert_eq!((ran.outputs(), json!(ran.each("attempts"))), (json!({"d": 3}), json!([2, 1, 1])));
}

#[test]
fn an_abort_starts_nothing_more() {
    assert_eq!(branches("").run(&["-j1"]).exits(1).statuses(), ["failed", "cancelled", "blocked"]);
}

#[test]
fn an_abort_lets_running_steps_finish() {
    let steps = [
        step("1", "fail", "**Scripts:**\n- fail.sh"),
        step("2", "slow", "**Scripts:**\n- slow.sh"),
    ];
    let project = Project::of(&steps)
        .with("fail.sh", "until [ -e begun ]; do sleep 0.01; done; touch failed; exit 1")
        .with("slow.sh", "touch begun; until [ -e failed ]; do sleep 0.01; done; sleep 0.2");
    assert_eq!(project.run(&["-j2"]).exits(1).statuses(), ["failed", "succeeded"]);
}

#[test]
fn a_step_that_backs_off_frees_its_slot_and_an_abort_ends_its_wait() {
    let waits = step(
        "1",
        "waits",
        "logic: throw 'not yet'\n**Error Handling:**\n- retry: { max_attempts: 2, backoff_ms: 3600000 }",
    );
    let project = Project::of(&[waits, step("2", "fails", "logic: throw 'no'")]);
    assert_eq!(project.run(&["-j1"]).exits(1).statuses(), ["cancelled", "failed"]);
}
