//! However a workflow is laid out or saved, it means the same.

use aios_spec::Plan;
use aios_spec::plan::Test;
use unicode_normalization::UnicodeNormalization;

use crate::memory::{check, step};

pub const LONG: &str = r#"#### Step 1: Fetch

task: fetchPrices()
responsável: Price Desk
responsavel_type: Worker  # a script
atomic_layer: Config
logic: |
  if (região) {
    return { prices: [] };
  }

**Entrada:**
- campo: região
  tipo: "norte" | "são"
  origem: User Input (config)
  obrigatório: false
  padrão: "são"

**Saída:**
- campo: prices
  tipo: array<object { sku: string, cents?: integer }>
  destino: [Step 2a, state (prices.json)]
  persistido: true

**Checklist:**
  pre-conditions:
    - [ ] The region is open (today)
      tipo: pre-condition
      blocker: false
  post-conditions:
    - [ ] There are prices
      tipo: post-condition
      blocker: true
      validação: "expect(prices).not.toEqual([])"
      rollback: true

**Performance:**
- duration_expected: 50ms
- cacheable: true
- skippable_when: [região != "são", offline=true]

**Error Handling:**
- strategy: retry
- retry:
    max_attempts: 4
    backoff: exponential
    backoff_ms: 100
- abort_workflow: false
- timeout: 30s

#### Step 2a: Sum

task: sumPrices()
responsável: Price Desk
responsavel_type: Worker
atomic_layer: Analysis
logic: return

**Entrada:**
- campo: prices
  tipo: array
  origem: Step 1 (fetchPrices)
  obrigatório: true

**Saída:**
- N/A

**Metadata:**
- dependencies: [Step 1]
"#;

const COMPACT: &str = r#"# Prices

Some words, with a list:
- one: thing

<!--
## Step 9: Retired
task: retired()
responsavel_type: Worker
-->

## Step 1 - Fetch

This step fetches.

```yaml
task: fetchPrices()
responsável: Price Desk
responsavel_type: Worker
atomic_layer: Config
logic: |
  if (região) {
    return { prices: [] };
  }
**Entrada:**
- região: "norte" | "são" (User Input, obrigatório: false, padrão: "são")
**Saída:**
- prices: array<object {
    sku: string,
    cents?: integer
  }> (destino: [2a, state (prices.json)], persistido: true)
**Checklist:**
  - [ ] The region is open (today) (blocker: false, tipo: pre-condition)
  - [ ] There are prices (blocker: true, validação: expect(prices).not.toEqual([]), rollback: true)
# What it may cost
**Performance:**
- duration_expected: ~50 ms
- cacheable: yes
- skippable_when:
  - região != "são"
  - offline=true
```

**Error Handling:**
- strategy: retry
  retry: { max_attempts: 4, backoff: exponential, backoff_ms: 100 }
  abort_workflow: false
  timeout: 30s

---

```bash
task: notATask()
responsavel_type: Worker
```

## Step 2a: Sum

~~~
Task: sumPrices()
Responsible: Price Desk
Responsible_type: worker
Atomic_Layer: analysis
logic: return
Inputs:
  - name: prices
    type: list
    source: fetchPrices()
    required: true
Outputs: []
Metadata:
  dependencies:
    - Step 1
~~~

## Step 3: Only a heading in a guide

Nothing to run here.
"#;

type Saving = fn(&str) -> String;

/// All that the plan says, without the places where it says it.
fn meaning(plan: &Plan) -> String {
    let mut text = String::new();
    for step in &plan.steps {
        let (task, handling) = (&step.task, &step.task.error_handling);
        text += &format!(
            "{} {} {:?} {:?} {:?}\n",
            task.id,
            task.name,
            step.executor(),
            task.layer,
            step.needs
        );
        text += &format!("{:?} {:?} {:?}\n", step.feeds, step.skips, step.gates);
        text += &format!(
            "{:?}\n",
            task.logic.as_ref().map(|logic| logic.split_whitespace().collect::<Vec<_>>())
        );
        task.inputs
            .iter()
            .for_each(|it| text += &format!("{} {} {}\n", it.name, it.ty, it.required));
        task.outputs.iter().for_each(|it| {
            text += &format!("{} {} {} {}\n", it.name, it.ty, it.persisted, it.destinations.len())
        });
        text +=
            &format!("{:?} {}\n", task.performance.duration_expected, task.performance.cacheable);
        text += &format!(
            "{:?} {} {:?} {:?} {}\n",
            handling.strategy,
            handling.retry.max_attempts,
            [1, 3].map(|it| handling.retry.wait_after(it)),
            handling.timeout,
            handling.lets_others_continue
        );
    }
    text + &plan.state_file
}

#[test]
fn the_long_layout_is_read_whole() {
    let checked = check(LONG, &[]);
    assert_eq!(checked.problems, [""; 0]);
    let meaning = meaning(&checked.plan);
    for expected in [
        "1 fetchPrices Worker Some(Config) []",
        "2a sumPrices Worker Some(Analysis) [StepId(0)]",
        "região \"norte\" | \"são\" false",
        "prices array<object { sku: string, cents?: integer }> true 2",
        "Some(50ms) true",
        "Retry 4 [100ms, 400ms] Some(30s) true",
        "prices.json",
    ] {
        assert!(meaning.lines().any(|line| line == expected), "{expected} is not in:\n{meaning}");
    }
    assert_eq!((checked.plan.steps[0].gates.len(), checked.plan.steps[0].skips.len()), (2, 2));
}

#[test]
fn every_layout_and_way_of_saving_means_the_same() {
    let expected = meaning(&check(LONG, &[]).plan);
    let savings: [(&str, Saving); 9] = [
        ("CR", |text| text.replace('\n', "\r")),
        ("as it is", |text| text.to_owned()),
        ("CRLF", |text| text.replace('\n', "\r\n")),
        ("trailing spaces", |text| text.replace('\n', "  \n")),
        ("tabs", |text| text.replace("  ", "\t")),
        ("star bullets", |text| text.replace("\n- ", "\n* ").replace("  - ", "  * ")),
        ("decomposed accents", |text| text.nfd().collect()),
        ("no accents", |text| {
            text.replace("Saída", "SAIDA")
                .replace("validação", "validacao")
                .replace("padrão", "Padrao")
        }),
        ("no last newline", |text| text.trim_end().to_owned()),
    ];
    for (layout, text) in [("long", LONG), ("compact", COMPACT)] {
        for (saving, save) in savings {
            let checked = check(&save(text), &[]);
            assert_eq!(checked.problems, [""; 0], "{layout}, {saving}");
            assert_eq!(meaning(&checked.plan), expected, "{layout}, {saving}");
        }
    }
}

#[test]
fn trailing_spaces_do_not_reach_a_text_in_code() {
    let text = "task: go()\nresponsavel_type: Worker\nlogic: |\n  return `a \t\n  b`";
    let plan = check(text, &[]).plan;
    assert_eq!(plan.steps[0].task.logic.as_ref().unwrap().value, "return `a\nb`");
}

#[test]
fn a_form_to_fill_in_is_no_task() {
    let form =
        "#### Step X: [Name]\ntask: name()\nresponsavel_type: Agente | Worker | Humano | Clone\n";
    assert_eq!(check(&(form.to_owned() + &step(1, "")), &[]).plan.steps.len(), 1);
}

#[test]
fn a_list_that_lost_its_indentation_keeps_its_items() {
    let inputs = "inputs:\n  - field: a\n  tipo: string\n  origem: config\n- campo: b\ntipo: number\norigem: config\n- name: string (config)";
    let plan =
        check(&format!("task: go()\nresponsavel_type: Worker\nlogic: return\n{inputs}"), &[]).plan;
    let read: Vec<_> =
        plan.steps[0].task.inputs.iter().map(|it| format!("{}: {}", it.name, it.ty)).collect();
    assert_eq!(read, ["a: string", "b: number", "name: string"]);
}

#[test]
fn a_block_of_code_may_hold_what_looks_like_structure() {
    let logic = "logic: |\n  return { text: `\n  ## Step 2: No\n\n  ---\n  task: no()\n  ` }";
    let plan = check(&step(1, "").replace("logic: return", logic), &[]).plan;
    assert_eq!(plan.steps.len(), 1);
    assert_eq!(
        plan.steps[0].task.logic.as_deref().unwrap(),
        "return { text: `\n## Step 2: No\n\n---\ntask: no()\n` }"
    );
}

/// Step 1, with an output `n` and then `rest`.
fn with_output(rest: &str) -> crate::memory::Checked {
    check(&step(1, &(crate::memory::output("n", "number", "output") + rest)), &[])
}

#[test]
fn a_check_binds_however_it_is_typed() {
    for rest in [
        "#### Checklist\n- [ ] n > 0",
        "## Notes\n\nWords.\n\n**Checklist:**\n- [ ] n > 0",
        "### 3. ✅ Post-Conditions\n\n**Checklist:**\n\n```yaml\n- [ ] It counts\n  validação: n > 0\n```",
        "# Step 2 reads this\n**Checklist (optional):**\n1. [ ] n > 0",
        "__Checklist:__\n• [] n > 0",
        "**Checklist:**\n---\n - [ ] n > 0",
        "**Checklist:**\n- [ ] It counts\n  validação:\n    - n > 0\n    - n < 5",
        "**Checklist:**\n- [ ] It counts\n  validação:\n  ```js\n  n > 0\n  ```",
        "**Checklist:**\n- [ ] It counts (validação: n > 0) (see above)",
        "\nOutput: a number.\nStrategy: we count first.\n\n**Checklist:**\n- [ ] n > 0\n\n### Example\n```\ntimeout: 5\n```",
    ] {
        let checked = with_output(rest);
        assert_eq!(checked.problems, [""; 0], "{rest}");
        let gates = &checked.plan.steps[0].gates;
        assert!(
            matches!(gates.as_slice(), [gate] if gate.blocking && matches!(gate.test, Test::Code(_))),
            "{rest}"
        );
    }
}

#[test]
fn what_would_lose_a_check_or_a_step_is_an_error() {
    for (rest, code) in [
        ("### Checklist\n- [ ] It counts\n  validacoa: n > 0", "misspelt-key"),
        ("### Cheklist\n- [ ] n > 0", "misspelt-key"),
        ("**Checklist:**\n- [ ] It counts\n  validação n > 0", "misspelt-key"),
        ("**Checklist:**\n- [ ] It counts\n  validação: n > 0 and n < 5", "broken-code"),
        ("**Checklist:**\n  pre-conditions:\n  - [ ] n > 0", "broken-code"),
        ("**Entrada:**\n| what | tipo |\n|---|---|\n| a | string |", "bad-value"),
        ("<!-- to do\n**Checklist:**\n- [ ] n > 0", "hidden-step"),
        ("```bash\nls\n\n## Step 2: Next\n```yaml\ntask: next()\n```", "hidden-step"),
        ("## Step 2: Next\n```js\ntask: next()\nresponsavel_type: Worker\n```", "hidden-step"),
        ("## Step 2: Next\ntaks: next()\nresponsavel_typ: Worker", "hidden-step"),
    ] {
        let problems = with_output(rest).problems;
        assert!(problems.iter().any(|problem| problem.starts_with(code)), "{rest}: {problems:?}");
    }
}

#[test]
fn step_headings_come_in_many_forms() {
    for heading in [
        "# Step 7a: A",
        "##\u{a0}Step 7a",
        "## 🚀 STEP7a: A",
        "## Step 7a—A",
        "**Step 7a: A**",
        "Step 7a: A\n-----",
    ] {
        let plan = check(&step(1, "").replace("#### Step 1: Test", heading), &[]).plan;
        assert_eq!(*plan.steps[0].task.id, "7a", "{heading}");
    }
}

#[test]
fn values_may_span_lines_and_items_may_mix_forms() {
    let rest = "**Entrada:**
- source: enum (a | b) (config, padrão: a)
  validação: length > 0
 - size?: \"small\" (config) - a remark
- campo: page
  tipo: object
  padrão:
    text: |
      one
      two
**Error Handling:**
- retry: {
  max_attempts: 5
}
**Metadata:**
- dependencies: Step 1 and Step 2";
    let plan = check(&[step(1, ""), step(2, ""), step(3, rest)].concat(), &[]).plan;
    let step = &plan.steps[2];
    let inputs: Vec<_> = step
        .task
        .inputs
        .iter()
        .map(|it| format!("{}: {}, {}", it.name, it.ty, it.required))
        .collect();
    assert_eq!(
        inputs,
        ["source: \"a\" | \"b\", true", "size: \"small\", false", "page: object, true"]
    );
    assert_eq!(step.feeds[2].default.as_deref(), Some(&serde_json::json!({"text": "one\ntwo"})));
    assert_eq!(
        (step.gates.len(), step.task.error_handling.retry.max_attempts, step.needs.len()),
        (1, 5, 2)
    );
}

#[test]
fn a_long_file_keeps_its_order_and_each_problem() {
    let rest = |id: u32| {
        format!("**Checklist:**\n- [ ] ok\n  validação: unknown{id} === 1\n  blokcer: true")
    };
    let text: String = (0..600).map(|id| step(id, &rest(id))).collect();
    let checked = check(&text, &[]);
    let ids = checked.plan.steps.iter().map(|it| it.task.id.parse::<u32>().unwrap());
    assert!(ids.eq(0..600));
    let places = checked.problems.iter().map(|it| it.split([' ', ':']).nth(2).unwrap());
    let expected = (0..600).flat_map(|id| [format!("unknown{id}"), "blokcer".into()]);
    assert_eq!(Vec::from_iter(places), Vec::from_iter(expected));
}
