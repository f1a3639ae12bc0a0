//! Each kind of problem: where it is pointed to, and in what words.

use crate::memory::{check, input, output, step};

#[track_caller]
fn reports(steps: &[String], files: &[(&str, &str)], expected: &[&str]) {
    assert_eq!(check(&steps.concat(), files).problems, expected);
}

#[test]
fn a_step_with_a_field_missing_is_reported_and_not_lost() {
    let steps = [
        step(1, "").replace("task: task1()\n", ""),
        step(2, "").replace("responsavel_type: Worker\n", ""),
        step(3, "")
            .replace("atomic_layer: Config\nlogic: return\n", "")
            .replace("Worker", "Wroker"),
        step(4, "").replace("logic: return\n", ""),
    ];
    reports(
        &steps,
        &[],
        &[
            "missing-field at responsável:: this step has no `task`; add a line such as `task: loadBrand()`",
            "missing-field at task2(: Step 2 has no `responsavel_type`; add `responsavel_type:` with one of Agente, Worker, Humano, Clone",
            "omitted-field at task3(: Step 3 has no `atomic_layer`; the specification requires it; `N/A` will do where there is none",
            "bad-value at Wroker: unknown executor `Wroker`; did you mean `Worker`?",
            "nothing-to-run at Worker: Step 4 is a Worker with nothing to run; list a script under **Scripts:**, or add `logic: |`",
        ],
    );
}

#[test]
fn nothing_that_would_change_a_run_is_dropped_quietly() {
    let rest = "**Checklist:**\n- [ ] Fine\n  blokcer: true\n- [ ] Fine (blocker: maybe)\n**Performance:**\n- timeout: 3s\n- colour: red\n**Eror Handling:**\n**Error Handling:**\n- timeout: 30";
    reports(
        &[step(1, rest)],
        &[],
        &[
            "misspelt-key at blokcer:: unknown key `blokcer`; did you mean `blocker`?",
            "bad-value at maybe: cannot read `maybe` as a value of `blocker`; write `true` or `false`",
            "misplaced-key at timeout:: `timeout` has no effect here; move it to **Error Handling:**",
            "unknown-key at colour:: unknown key `colour`, which has no effect; the keys here are duration_expected, cost_estimated, cacheable, cache_key, parallelizable, parallel_with, skippable_when",
            "misspelt-key at Eror: unknown section `Eror Handling`; did you mean `**Error Handling:**`?",
            "bad-value at 30: cannot read `30` as a value of `timeout`; write a duration with a unit, such as `30s` or `5m`",
        ],
    );
}

#[test]
fn duplicates() {
    let twice = input("a", "string", "config").repeat(2)
        + "**Performance:**\n- cacheable: true\n- cacheable: false";
    reports(
        &[step(1, &twice), step(1, "")],
        &[],
        &[
            "duplicate at a:: the input `a` is given twice; remove or rename one",
            "duplicate at cacheable:: `cacheable` is given twice; remove or rename one",
            "duplicate at 1:: Step 1 is defined twice; give each step a number and a task name of its own",
            "duplicate at task1(: the task `task1` is defined twice; give each step a number and a task name of its own",
        ],
    );
}

#[test]
fn dangling_references() {
    let takes = input("total", "number", "Step 7 (task1)")
        + &input("cuont", "number", "Step 1")
        + "**Metadata:**\n- dependencies: [taks1()]";
    reports(
        &[step(1, &output("count", "number", "[Step 9, Step 2]")), step(2, &takes)],
        &[],
        &[
            "dangling-reference at Step: there is no `Step 9` in this workflow; refer to a step as `Step 2` or as `taskName()`",
            "unused-destination at Step: Step 2 has no input `count`; it will wait for this step and get nothing; add the input, or name this step in its `dependencies` instead",
            "unknown-step at Step: there is no `Step 7` in this workflow; did you mean `Step 1`?",
            "unknown-output at cuont:: Step 1 has no output `cuont`; did you mean `count`?",
            "unknown-step at taks1(: there is no `taks1()` in this workflow; did you mean `task1()`?",
        ],
    );
}

#[test]
fn a_cycle_is_shown_whole() {
    let after = |id, need| step(id, &format!("**Metadata:**\n- dependencies: [Step {need}]"));
    let expected = "\
error[cycle]: these steps form a cycle: Step 1 → Step 2 → Step 3 → Step 1
  --> workflow.md:21:18
   |
21 | - dependencies: [Step 1]
   |                  ^^^^^^
   |
  ::: workflow.md:32:18
   |
32 | - dependencies: [Step 2]
   |                  ------ Step 3 waits for Step 2
   |
  ::: workflow.md:10:18
   |
10 | - dependencies: [Step 3]
   |                  ------ Step 1 waits for Step 3
   |
   = help: remove one of these links, so that one of the steps can go first
";
    assert_eq!(
        check(&[after(1, 3), after(2, 1), after(3, 2), after(4, 3)].concat(), &[]).rendered,
        expected
    );
}

#[test]
fn types_along_edges() {
    let gives = output("ad", "object { title: string }", "memory")
        + &output("note", "string | null", "memory");
    let takes = input("ad.titel", "string", "Step 1")
        + &input("ad", "object { title, body }", "Step 1")
        + &input("note", "string", "Step 1");
    let default = "- n: number (config, padrão: many)\n- s: strng (config, padrão: x)";
    reports(
        &[step(1, &gives), step(2, &(takes + default))],
        &[],
        &[
            "unknown-output at ad.titel:: `object { title: string }` has no part `titel`; did you mean `title`?",
            "type-mismatch at object: `ad` should be `object { title, body }`, but Step 1 gives `object { title: string }`: the key `body` is not promised; change one of the two types",
            "possible-mismatch at string: `note` should be `string`, but Step 1 gives `string | null`: it may be `null`; a value that does not fit will fail this step",
            "type-mismatch at many: the default of `n` should be `number`, but is \"many\"; change the default, or the type",
            "bad-type at strng: unknown type `strng`; did you mean `string`?",
        ],
    );
}

#[test]
fn a_false_claim_to_run_in_parallel() {
    let after = |need| format!("**Metadata:**\n- dependencies: [Step {need}]");
    let steps = [
        step(1, "**Performance:**\n- parallel_with: [Step 3, Step 4, Step 5]"),
        step(2, &after(1)),
        step(3, &after(2)),
        step(4, "**Performance:**\n- parallelizable: false"),
        step(5, ""),
    ];
    reports(
        &steps,
        &[],
        &[
            "false-parallel at Step: Step 1 cannot run beside Step 3: one waits for the other (Step 1 → Step 2 → Step 3); drop the claim, or the link",
            "false-parallel at Step: Step 1 cannot run beside Step 4: Step 4 runs alone; drop the claim, or set `parallelizable: true`",
        ],
    );
}

#[test]
fn writers_of_state_must_be_in_order_for_a_reader() {
    let (writes, reads) = (output("n", "number", "state"), input("n", "number", "state"));
    reports(
        &[step(1, &writes), step(2, &writes), step(3, &reads)],
        &[],
        &[
            "ambiguous-state at n:: Step 1 and Step 2 both put `n` in the state, in no set order; rename one, or make one step depend on the other",
        ],
    );
    let checked = check(
        &[step(1, &writes), step(2, &(reads.clone() + &writes)), step(3, &reads)].concat(),
        &[],
    );
    assert_eq!(checked.problems, [""; 0]);
    assert_eq!(checked.plan.steps[2].needs, [aios_spec::StepId(1)]);
}

#[test]
fn template_variables() {
    let template = "**Template:**\n- path: prompt.md\n  type: prompt\n  variables: [items, spare]";
    let prompt = "{{#each items}}{{name}} {{@index}} {{../tone}}{{/each}} {{#if items.length}}{{itmes}}{{/if}}";
    reports(
        &[step(1, &(input("items", "array", "config") + template))],
        &[("prompt.md", prompt)],
        &[
            "unknown-variable at prompt.md: the template uses `tone`, which Step 1 does not supply; declare it under **Entrada:**, or remove it",
            "unknown-variable at prompt.md: the template uses `itmes`, which Step 1 does not supply; did you mean `items`?",
            "unbound-variable at spare: the variable `spare` is no input of Step 1; declare it under **Entrada:**, or remove it",
        ],
    );
}

#[test]
fn missing_and_broken_files() {
    let rest = input("a", "Brand", "config")
        + &input("b", "Bad", "config")
        + &output("c", "string", "File (../up.txt)")
        + "**Scripts:**\n- scripts/laod.py";
    reports(
        &[step(1, &rest)],
        &[("scripts/load.py", ""), ("schemas/Bad.json", r#"{"required": 1}"#)],
        &[
            "missing-file at Brand: the type `Brand` needs `schemas/Brand.json`, which does not exist; create it; it was looked for in `.`",
            "bad-schema at Bad: schemas/Bad.json is not a valid JSON Schema: at /required: 1 is not of type \"array\"",
            "bad-value at File: `../up.txt` is not inside the run's folder; write a relative name with no `..`, and choose the folder with `--out`",
            "missing-file at scripts/laod.py: the script `scripts/laod.py` does not exist; did you mean `scripts/load.py`?",
        ],
    );
}

#[test]
fn broken_check_code() {
    let checks = "**Checklist:**\n  pre-conditions:\n  - [ ] A\n    validação: |\n      count > 0\n        && cuont < 9\n  - [ ] B\n    validação: total > 0\n  - [ ] C\n    validação: \"expect(count).toBe(1\"\n  - [ ] D\n    validação: count = 1\n  - [ ] E\n    validação: lint(count)\n**Tools:**\n- lint";
    reports(
        &[step(
            1,
            &(input("count", "number", "config") + &output("total", "number", "output") + checks),
        )],
        &[],
        &[
            "broken-code at cuont: unknown name `cuont`; did you mean `count`?",
            "broken-code at total: unknown name `total`; it is an output, which only post-conditions and acceptance criteria can see",
            "broken-code at \": this is not valid JavaScript: Expected `)` but found `EOF`",
            "broken-code at count: this check can never fail; `=` assigns; compare with `===`",
            "unknown-tool at lint: a check calls `lint`, which has no script; add `[tools.lint]` with a `script` or an `mcp` server to aios.toml",
        ],
    );
}

#[test]
fn versions_are_checked_against_what_each_thing_declares() {
    let rest = |version: &str| {
        let keys = format!("\n    version: {version}");
        format!(
            "**Template:**\n- path: a.md\n    type: prompt{keys}\n- path: b.json\n    type: input{keys}\n**Tools:**\n- lint:{keys}\n**Scripts:**\n- c.py:{keys}"
        )
    };
    let files = [
        ("a.md", "---\nversion: \"1.4\"\n---\n"),
        ("b.json", r#"{"properties": {"version": {}}, "version": "1.4.0"}"#),
        ("c.py", "# @version v1.4.0"),
        ("aios.toml", "[tools.lint]\nscript = 'c.py'\nversion = '1.4.0'"),
    ];
    reports(&[step(1, &rest("1.2.0"))], &files, &[]);
    let checked = check(&step(1, &rest("1.5.0")), &files);
    assert_eq!(checked.problems.iter().filter(|it| it.starts_with("version-mismatch")).count(), 4);
    let last = "\
error[version-mismatch]: c.py is at version v1.4.0, but this step asks for ^1.5.0
  --> workflow.md:21:14
   |
21 |     version: 1.5.0
   |              ^^^^^
   |
  ::: c.py:1:12
   |
 1 | # @version v1.4.0
   |            ------ declared here
   |
   = help: if the step works with it, ask for `version: 1.4.0`
";
    assert!(checked.rendered.ends_with(last), "{}", checked.rendered);
    let undeclared =
        check(&step(1, "**Scripts:**\n- c.py:\n    version: 1.0.0"), &[("c.py", "")]).problems;
    assert!(undeclared[0].starts_with("undeclared-version"));
}

#[test]
fn a_mistake_in_the_config_has_its_place() {
    reports(
        &[step(1, "")],
        &[("aios.toml", "[confg]\n")],
        &[
            "bad-config at confg: unknown field `confg`, expected one of `secrets`, `model`, `max_tool_rounds`, `config`, `tools`, `mcp`, `plugins`, `interpreters`, `providers`, `prices`, `notify`, `contracts`, `layers`, `checkers`, `companions`, `agents`, `temporal`, `levels`",
        ],
    );
}

#[test]
fn a_skip_that_could_cost_a_result_is_foreseen() {
    let first = output("a", "number", "2") + "**Performance:**\n- skippable_when: [quick=true]";
    reports(
        &[
            step(1, &first),
            step(2, &(input("a", "number", "Step 1") + &output("b", "number", "output"))),
        ],
        &[],
        &[
            "may-be-absent at b:: if Step 1 is skipped, the run fails for want of `b`; give Step 1 a `fallback`, or make this type `number | null`",
        ],
    );
}
