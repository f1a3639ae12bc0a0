//! However a workflow is laid out or saved, it means the same.

use aios_spec::Plan;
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
            "{:?} {:?} {:?} {}\n",
            handling.strategy, handling.retry, handling.timeout, handling.lets_others_continue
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
        "Retry Retry { max_attempts: 4, backoff: Exponential, delay: 100ms } Some(30s) true",
        "prices.json",
    ] {
        assert!(meaning.lines().any(|line| line == expected), "{expected} is not in:\n{meaning}");
    }
    assert_eq!((checked.plan.steps[0].gates.len(), checked.plan.steps[0].skips.len()), (2, 2));
}

#[test]
fn every_layout_and_way_of_saving_means_the_same() {
    let expected = meaning(&check(LONG, &[]).plan);
    let savings: [(&str, fn(&str) -> String); 8] = [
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
