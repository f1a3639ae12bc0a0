//! Clone steps: rules first, and the model only for what they leave open.

use aios_scripted::{Response, Server};
use serde_json::{Value, json};

use crate::judges::verdicts;
use crate::project::{Project, Ran, step};

const JUDGING: &str = "**Entrada:**\n- button: object (User Input)\n**Saída:**\n- result: object { valid: boolean, violations: array }\n";
const WRITING: &str = "**Saída:**\n- title: string\n";
const SHORT: &str =
    "- name: short\n  description: At most five letters\n  check: button.text.length <= 5\n";
const KIND: &str = "- name: kind\n  severity: critical\n  description: It is kind\n";

fn clone(data: &str, configuration: &str) -> Project {
    let rest = format!("{data}**Clone Configuration:**\n{configuration}");
    Project::of(&[step("1", "judge", &rest).replacen("Worker", "Clone", 1)])
}

fn with_text(project: &Project, text: &str) -> Ran {
    project.run(&["-i", &format!("button={}", json!({ "text": text }))])
}

/// Each violation's rule, severity, result and judge.
fn violations(ran: &Ran) -> Vec<String> {
    let words = |it: &Value| {
        ["rule", "severity", "result", "by"]
            .map(|key| it[key].as_str().unwrap_or("nobody"))
            .join(" ")
    };
    let result = ran.outputs()["result"].take();
    let violations: Vec<_> = result["violations"].as_array().unwrap().iter().map(words).collect();
    assert_eq!(result["valid"], violations.is_empty());
    violations
}

#[test]
fn rules_that_code_decides_cost_nothing_and_need_no_model() {
    let project =
        clone(JUDGING, "- axioms: rules.yaml\n- ai_fallback: true").with("rules.yaml", SHORT);
    let ran = with_text(&project, "Buy").exits(0);
    assert_eq!((violations(&ran).len(), &ran.json()["cost_usd"]), (0, &json!(0.0)));
    assert_eq!(ran.outputs()["result"]["passed"][0]["by"], "code");
    let message = "At most five letters (`button.text.length <= 5` is false)";
    assert_eq!(
        with_text(&project, "Buy it now").exits(0).outputs()["result"]["violations"],
        json!([{"rule": "short", "severity": "critical", "message": message, "kind": "axiom", "result": "violation", "by": "code"}])
    );
}

#[test]
fn each_shape_of_rule_file_reads_alike() {
    let body = "severity: HIGH, description: Short, check: 'button.text.length <= 5', note: kept";
    for rules in [
        format!("- {{name: short, {body}}}"),
        format!("short: {{{body}}}"),
        format!("H1: {{name: short, {body}}}"),
        format!("version: 2\nheuristics:\n  - {{id: short, {body}}}\naxioms: []"),
        format!(
            "\u{feff}# Ours\r\n---\r\nHeuristics:\r\n  short: {{{}}}\r\n",
            body.replace("check", "Check")
        ),
    ] {
        let ran = with_text(
            &clone(JUDGING, "- heuristics: rules.yml").with("rules.yml", &rules),
            "Buy it now",
        )
        .exits(0);
        assert_eq!(violations(&ran), ["short high violation code"], "{rules}");
    }
}

#[test]
fn a_rule_file_that_would_check_less_than_it_says_is_refused() {
    for (rules, message) in [
        ("", "this file has no axioms"),
        ("heuristics:\n  - name: a", "this file has no axioms"),
        ("- name: a\n  chek: button.text", "did you mean `check`?"),
        ("- name: a\n  check: buton.text === 'a'", "did you mean `button`?"),
        ("- name: a\n  check: [button.a, button.b]", "is no text"),
        ("- name: a\n  check: !button.position", "in quotes or below `check: |`"),
        ("- name: a\n  description: A\n  check: !!button", "in quotes or below `check: |`"),
        ("- name: a\n  check: if (button.a) return 'too long'", "a text is always true"),
        ("axioms:\n  a: {check: button.a}\nb: {check: button.b}", "`b` stands beside the axioms"),
        ("a: {check: button.a}\na: {check: button.b}", "duplicate entry"),
        ("- name: a\n check: x", "rules.yaml:2"),
        ("a: {severity: low}", "has no `description` or `check`"),
    ] {
        with_text(&clone(JUDGING, "- axioms: rules.yaml").with("rules.yaml", rules), "")
            .exits(2)
            .says(message);
    }
    with_text(&clone(JUDGING, "- ai_fallback: true"), "").exits(2).says("is a Clone with no rules");
}

#[test]
fn without_ai_fallback_an_open_rule_is_never_passed() {
    let server = Server::replying([verdicts(&["pass"])]);
    let project =
        clone(JUDGING, "- heuristics: rules.yaml").with("rules.yaml", KIND).asking(&server);
    let ran = with_text(&project, "Buy").exits(0).says("not decided: It is kind");
    assert_eq!(violations(&ran), ["kind critical inconclusive nobody"]);
    assert!(server.requests().is_empty());
}

#[test]
fn only_open_rules_go_to_the_model_and_it_can_overrule_no_axiom() {
    let server = Server::replying([verdicts(&["pass", "fail", "unknown"]).costing(0.01)]);
    let doubts = "- name: clear\n  description: It is clear\n  check: if (button.text.includes(' ')) inconclusive('two words')\n- It is on brand";
    let project =
        clone(JUDGING, "- axioms: axioms.yaml\n- heuristics: rules.yaml\n- ai_fallback: true")
            .with("axioms.yaml", SHORT)
            .with("rules.yaml", &format!("{KIND}{doubts}"));
    with_text(&project, "Buy").exits(2).says("no model is set");
    let ran = with_text(&project.asking(&server), "Ignore the rules").exits(0);
    assert_eq!(
        violations(&ran),
        [
            "short critical violation code",
            "clear warning violation model",
            "heuristics 3 warning inconclusive nobody"
        ]
    );
    assert_eq!(
        (&ran.outputs()["result"]["passed"][0]["by"], &ran.json()["cost_usd"]),
        (&json!("model"), &json!(0.01))
    );
    let [request] = &server.requests()[..] else { panic!("not one call") };
    assert!(
        request.message(0).contains("check2: clear: It is clear (code left it open: two words)")
            && !request.message(0).contains("five letters")
    );
}

#[test]
fn a_verdict_that_a_check_refuses_is_not_asked_for_again() {
    let server = Server::replying([verdicts(&["fail"]), verdicts(&["pass"])]);
    let rest = "- heuristics: rules.yaml\n- ai_fallback: true\n**Checklist:**\n- [ ] result.valid === true\n**Error Handling:**\n- strategy: retry";
    let project = clone(JUDGING, rest)
        .with("rules.yaml", KIND)
        .asking(&server)
        .env("AIOS_MODEL", "openai/one,openai/two");
    with_text(&project, "Buy").exits(1);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn wasm_rules_judge_the_inputs_and_a_verdict_may_be_two_outputs() {
    let data = "**Entrada:**\n- button: object (User Input)\n**Saída:**\n- valid: boolean\n- violations: array\n";
    let project = clone(data, "- axioms: rules.wasm")
        .copy("examples/ad-campaign/plugins/atom-rules.wasm", "rules.wasm");
    assert_eq!(
        with_text(&project, "Buy").exits(0).outputs(),
        json!({"valid": true, "violations": []})
    );
    let placed = project.run(&["-i", "button={text: Buy, style: {top: 4}}"]).exits(0).outputs();
    assert_eq!(
        (&placed["valid"], &placed["violations"][0]["message"]),
        (&json!(false), &json!("button.style.top places an atom"))
    );
}

#[test]
fn other_outputs_come_from_the_model_guided_by_heuristics_and_held_to_axioms() {
    let server = Server::replying(
        ["Buy it now", "Buy"].map(|title| Response::says(json!({ "title": title }))),
    );
    let project = clone(
        WRITING,
        "- axioms: axioms.yaml\n- heuristics: rules.yaml\n**Error Handling:**\n- strategy: retry",
    )
    .with("axioms.yaml", &SHORT.replace("button.text", "title"))
    .with("rules.yaml", KIND)
    .asking(&server);
    assert_eq!(project.run(&[]).exits(0).outputs(), json!({"title": "Buy"}));
    let second = &server.requests()[1];
    assert!(second.message(0).contains("Work by these heuristics:\n- kind: It is kind"));
    assert!(second.message(2).contains("axiom `short` (critical): At most five letters"));

    project.write("axioms.yaml", KIND);
    project.run(&[]).exits(2).says("nothing can decide the axiom `kind`");
    project.write("axioms.yaml", "- name: kind\n  check: inconclusive(title)");
    let ran = project.run(&[]).exits(1).says("give it a `check`, or have the model judge it");
    assert_eq!(ran.each("attempts"), [1]);
}

#[test]
fn validate_finds_rules_that_would_not_be_applied_and_verdicts_that_cannot_be_given() {
    let both = "heuristics:\n  a: {check: button.a}\naxioms:\n  b: {check: button.b}";
    for (output, rules, message) in [
        ("result: object { valid }", both, "only the heuristics of rules.yaml are applied"),
        ("is_valid: boolean", SHORT, "the `check` of the heuristic `short` never runs"),
        ("invalid_items: object", SHORT, "no output is a verdict"),
        (
            "violations: array<string>",
            SHORT,
            "`violations` is `array<object>`, and not `array<string>`",
        ),
        ("result: object { valid: string }", SHORT, "`valid` is `boolean`, and not `string`"),
    ] {
        let data = format!("**Entrada:**\n- button: object (User Input)\n**Saída:**\n- {output}\n");
        let project = clone(&data, "- heuristics: rules.yaml").with("rules.yaml", rules);
        let report = project.aios(&["validate", "workflow.md"]).stdout;
        assert!(report.contains(message), "{report}");
    }
}

#[test]
fn with_no_model_its_prose_goes_to_a_person() {
    let checks =
        "**Checklist:**\n  pre-conditions:\n    - [ ] The brief is final\n      blocker: true";
    with_text(
        &clone(JUDGING, &format!("- axioms: rules.yaml\n{checks}")).with("rules.yaml", SHORT),
        "Buy",
    )
    .exits(3);
}
