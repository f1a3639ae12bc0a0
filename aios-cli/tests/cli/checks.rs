//! Types, Templates and checks as they bind a run.

use serde_json::json;

use crate::project::{Project, step};

/// Step 1 doubles `n` under these sections, and Step 2 leaves a trace if it is reached.
fn doubling(sections: &str) -> Project {
    let data = "**Entrada:**\n- n: number (User Input, padrão: 2)\n**Saída:**\n- twice: number (destino: 2, persistido: true)";
    let after = "**Entrada:**\n- twice: number (Step 1)\n**Scripts:**\n- after.sh";
    Project::of(&[
        step("1", "double", &format!("logic: return {{ twice: n * 2 }}\n{data}\n{sections}")),
        step("2", "after", after),
    ])
    .with("after.sh", "touch reached")
}

fn checking(phase: &str, keys: &str) -> Project {
    doubling(&format!(
        "**Checklist:**\n  {phase}:\n    - [ ] It holds\n      {}",
        keys.replace('\n', "\n      ")
    ))
}

#[test]
fn a_failed_pre_condition_stops_the_step_and_is_not_retried() {
    let project = checking(
        "pre-conditions",
        "validação: n > 5\nerror_message: Too small\n**Error Handling:**\n- retry: 3\n- fallback: 0",
    );
    let ran = project.run(&[]).exits(1);
    assert_eq!(ran.statuses(), ["failed", "blocked"]);
    assert_eq!(ran.each("attempts"), [0, 0]);
    assert_eq!(
        ran.each("error")[0],
        "pre-condition \"It holds\" failed: Too small (`n > 5` is false)"
    );
    project.run(&["-i", "n=6"]).exits(0);
}

#[test]
fn outputs_that_fail_a_post_condition_reach_nothing() {
    let project = checking(
        "post-conditions",
        "validação: |\n  twice > 100\n  twice > 0\n**Performance:**\n- cacheable: true",
    );
    for _ in 0..2 {
        let ran = project.run(&[]).exits(1);
        assert_eq!(
            (ran.statuses(), ran.each("attempts")),
            (vec![json!("failed"), json!("blocked")], vec![json!(1), json!(0)])
        );
        assert_eq!(ran.json()["state_file"], json!(null));
    }
    assert!(!project.path("reached").exists());
}

#[test]
fn a_check_that_does_not_block_is_reported_and_passed_by() {
    let ran =
        checking("post-conditions", "blocker: false\nvalidação: twice > 100").run(&[]).exits(0);
    let check = &ran.each("checks")[0][0];
    assert_eq!(
        [&check["phase"], &check["result"], &check["by"]],
        ["post-condition", "failed", "code"]
    );
    ran.says("not met   1 double: post-condition \"It holds\" failed");
}

#[test]
fn prose_is_never_passed() {
    let ran = checking("post-conditions", "validação: It looks fine")
        .run(&[])
        .exits(0)
        .says("1 unchecked");
    assert_eq!(ran.each("checks")[0][0]["result"], "unchecked");

    for (phase, keys) in [
        ("pre-conditions", "validação: yolo|interactive"),
        ("acceptance-criteria", "manual_check: true"),
    ] {
        let project = checking(phase, &format!("blocker: true\n{keys}"));
        project.run(&[]).exits(3).says("waiting for a person");
        let ran = project.run(&["--allow-unchecked"]).exits(0).says("to check  1 double: It holds");
        assert_eq!(ran.each("checks")[0][0]["result"], "unchecked");
    }
}

#[test]
fn acceptance_criteria_run_after_the_workflow_and_fail_it_only_as_blockers() {
    let reached = "validação: require('fs').existsSync('reached') && twice === 4";
    assert_eq!(
        checking("acceptance-criteria", reached).run(&[]).exits(0).each("checks")[0][0]["result"],
        "passed"
    );
    checking("acceptance-criteria", "validação: twice === 5").run(&[]).exits(0);

    let project = checking(
        "acceptance-criteria",
        "blocker: true\nvalidação: require('fs').existsSync('signed')",
    );
    assert_eq!(project.run(&[]).exits(1).statuses(), ["succeeded", "succeeded"]);
    project.write("signed", "");
    assert_eq!(project.resume(&[]).exits(0).each("attempts"), [1, 1]);
}

#[test]
fn an_input_rule_sees_the_values_own_properties() {
    let project = Project::of(&[
        step(
            "1",
            "make",
            "logic: return { copy: { title, tags: [] } }\n**Entrada:**\n- title: string (User Input)\n**Saída:**\n- copy: object",
        ),
        step(
            "2",
            "take",
            "logic: return\n**Entrada:**\n- campo: copy\n  tipo: object\n  origem: Step 1\n  validação: |\n    title.length <= 3\n    tags.length === 0",
        ),
    ]);
    project.run(&["-i", "title=Hi"]).exits(0);
    project.run(&["-i", "title=Hello"]).exits(1).says("`title.length <= 3` is false");
}

#[test]
fn a_check_cannot_change_the_values() {
    let project = Project::of(&[step(
        "1",
        "make",
        "logic: return { list: [1] }\n**Saída:**\n- list: array\n**Checklist:**\n- [ ] list.push(2) === 2\n- [ ] list.length === 1",
    )]);
    assert_eq!(project.run(&[]).exits(0).outputs(), json!({"list": [1]}));
}

#[test]
fn checks_call_tools_as_functions_and_as_programs() {
    let project = checking("post-conditions", "validação: |\n  await isMultiple(twice, 4)\n  expect(await echo(n, 'a')).toEqual([n, 'a'])\n**Tools:**\n- isMultiple:\n    version: 1.0.0\n- echo")
        .with("aios.toml", "[tools.isMultiple]\nscript = 'tools.py'\nversion = '1.3.0'\n[tools.echo]\nscript = 'echo.sh'\n")
        .with("tools.py", "def is_multiple(n, of):\n    return n % of == 0\n")
        .with("echo.sh", "cat");
    project.run(&[]).exits(0);
    project.run(&["-i", "n=3"]).exits(1).says("`await isMultiple(twice, 4)` is false");
}

#[test]
fn test_files_run() {
    for (name, content) in [
        (
            "tests/double.test.js",
            "describe('double', () => { test('is four', () => { expect(twice).toBe(4) }) })",
        ),
        (
            "tests/node.js",
            "require('node:assert').equal(JSON.parse(require('fs').readFileSync(0)).twice, 4)",
        ),
        ("tests/plain.py", "import json, sys\nassert json.load(sys.stdin)['twice'] == 4"),
        (
            "tests/imports.test.js",
            "const { four } = require('../four.js'); test('is four', async () => { expect(twice).toBe(four) })",
        ),
        ("tests/shell.sh", "grep -q '\"twice\":4'"),
    ] {
        let project = checking("post-conditions", &format!("validação: {name}"))
            .with(name, content)
            .with("four.js", "exports.four = 4");
        project.run(&[]).exits(0);
        project.run(&["-i", "n=3"]).exits(1);
    }
}

#[test]
fn a_test_file_that_tries_nothing_does_not_pass() {
    for (name, content, code) in [
        (
            "test_it.py",
            "def test_it():\n    assert False\nif __name__ == '__main__':\n    pass\n",
            1,
        ),
        ("check.py", "def check(values):\n    assert False\n", 1),
        ("empty.test.js", "", 2),
        ("idle.test.js", "function testIt() { expect(twice).toBe(0) }", 2),
    ] {
        checking("post-conditions", &format!("test: {name}"))
            .with(name, content)
            .run(&[])
            .exits(code);
    }
}

#[test]
fn criteria_that_read_files_are_judged_anew_after_a_step_runs_again() {
    let project = checking(
        "acceptance-criteria",
        "blocker: true\nvalidação: require('fs').existsSync('reached')",
    );
    project.run(&[]).exits(0);
    project.write("after.sh", "rm reached");
    project.resume(&["--from", "2"]).exits(1).says("acceptance criterion \"It holds\" failed");
}

#[test]
fn templates_are_schemas_for_inputs_and_outputs() {
    let project = doubling("**Template:**\n- path: in.json\n  type: input\n  schema: value.json\n- path: out.json\n  type: output")
        .with("in.json", r#"{"properties": {"n": {"minimum": 1}}}"#)
        .with("out.json", r#"{"properties": {"twice": {"$ref": "parts/small.json"}}}"#)
        .with("parts/small.json", r#"{"maximum": 10}"#)
        .with("value.json", r#"{"multipleOf": 4}"#);
    project.run(&[]).exits(0);
    project
        .run(&["-i", "n=0"])
        .exits(1)
        .says("the inputs do not match in.json: at /n, 0 is less than the minimum of 1");
    project.run(&["-i", "n=6"]).exits(1).says("the outputs do not match out.json");
    project.run(&["-i", "n=3"]).exits(1).says("the outputs do not match value.json");
}

#[test]
fn a_value_of_the_wrong_type_fails_its_step_with_its_place() {
    for (returned, error) in [
        (
            "{ ad: { items: [{ n: 1 }, { n: 'x' }] } }",
            "the output `ad` at `items[1].n` should be `integer`, but is \"x\"",
        ),
        ("{ ad: {} }", "the output `ad` lacks the key `items`"),
        ("{ Ad: {} }", "the output `ad` is missing; is `Ad` meant for it?"),
        ("3", "it should give an object of its outputs, { ad }, but gave 3"),
    ] {
        let rest = format!(
            "logic: return {returned}\n**Saída:**\n- ad: object {{ items: array<object {{ n: integer }}> }}"
        );
        assert_eq!(
            Project::of(&[step("1", "make", &rest)]).run(&[]).exits(1).each("error"),
            [error]
        );
    }
}
