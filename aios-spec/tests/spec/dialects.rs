//! The spellings of tasks that are one to a file.

use std::time::Duration;

use aios_spec::model::{Backoff, ExecutorKind, Phase, Retry, Task};

use crate::memory::check;

const HEADER: &str =
    "task: write-post\nresponsavel: \"@writer\"\nresponsavel_type: agent\natomic_layer: task";

#[track_caller]
fn read(text: &str) -> Task {
    let mut checked = check(text, &[]);
    assert!(!checked.rendered.contains("error["), "{text}\n{}", checked.rendered);
    assert_eq!(checked.plan.steps.len(), 1, "{text}");
    *checked.plan.steps.remove(0).task
}

fn front_matter(keys: &str) -> String {
    format!("---\n{HEADER}\n{keys}\n---\n\n# Write a post\n\n## Step 1: Think\n")
}

/// Such as `topic string, tone? any`.
fn inputs(task: &Task) -> String {
    let one = |it: &aios_spec::model::Input| {
        format!("{}{} {}", it.name, if it.required { "" } else { "?" }, it.ty)
    };
    task.inputs.iter().map(one).collect::<Vec<_>>().join(", ")
}

#[test]
fn items_come_in_many_forms() {
    let both = "topic string, tone? \"calm\" | \"urgent\"";
    for (keys, expected) in [
        (
            "Entrada:\n  - nome: topic\n    tipo: Markdown\n    origen: User Selection\n  - nome: tone\n    tipo: enum\n    opcoes: [calm, urgent]\n    obrigatorio: false",
            both,
        ),
        (
            "inputs:\n- field: topic\n  type: document\n  source: Workflow Context\n- name: tone\n  type: calm | urgent\n  optional: true",
            both,
        ),
        (
            "Input:\n  - { name: topic, type: text }\n  - { name: tone, type: string, values: [calm, urgent], required: no }",
            both,
        ),
        (
            "Entrada:\n  topic: path\n  tone:\n    tipo: enum (calm | urgent)\n    obrigatorio: conditional",
            both,
        ),
        ("inputs:\n  required:\n    - topic: string\n  optional:\n    - tone: calm | urgent", both),
        (
            "Entrada:\n| Campo | Tipo | Obrigatório |\n|---|---|---|\n| `topic` | string | sim |\n| tone | enum (calm, urgent) | não |",
            both,
        ),
        (
            "Entrada: |\n  - topic: Text to write about (required)\n  - tone: How it sounds (calm | urgent) (opcional)",
            "topic string, tone? any",
        ),
        (
            "Entrada: |\n  - topic: Assunto (kebab-case, obrigatorio)\n  - tone: calm | urgent (optional, default: calm)",
            "topic any, tone? \"calm\" | \"urgent\"",
        ),
        (
            "Entrada: |\n  - pages: List of pages (default: all of them)\n  - force: Flag para sobrescrever (--force)",
            "pages? array, force? boolean",
        ),
        (
            "Entrada:\n  - `topic` (string): What it is about\n  - **tone** (optional) - How it sounds\n  - notes - Anything",
            "topic string, tone? any, notes any",
        ),
        (
            "Entrada: |\n  - a: true | false\n  - b: Object of the ad (not optional)\n  - c: Dir",
            "a boolean, b any, c string",
        ),
        (
            "Entrada:\n  - campo: a\n    tipo: string (optional)\n  - campo: b\n    tipo: strings\n    requires: a",
            "a? string, b any",
        ),
        ("Entrada: [topic, tone]", "topic any, tone any"),
        (
            "Entrada:\n  - nome: topic\n    descricao: The topic\nrelated:\n- other-task\nstory: S-1",
            "topic any",
        ),
        (
            "Entrada:\n  - a: array<file>\n  - b: map\n  - c: flag\n  - d: directory\n  - e: string[]\n  - campo: f\n    tipo: slide deck",
            "a array<file>, b object, c boolean, d directory, e array<string>, f any",
        ),
    ] {
        let text = front_matter(keys);
        let saved = text.replace("  - ", "  * ").replace('\n', "  \r\n");
        for text in [&text, &saved] {
            assert_eq!(inputs(&read(text)), expected, "{text}");
        }
    }
}

#[test]
fn a_task_is_found_wherever_its_keys_stand() {
    let items = "Entrada:\n  - topic: string";
    let indented =
        format!("  id: write-post\n  responsible_type: Hybrid\n  {}", items.replace('\n', "\n  "));
    for text in [
        format!("---\ntitle: Unrelated\n---\n# Post\n\n{HEADER}\n{items}\n\n## Steps\n"),
        format!("```yaml\ntask:\n{indented}\n```"),
        format!(
            "### 1. task\n```yaml\ntask: write-post\n```\n### 2. Who\n```yaml\nresponsavel_type: Agent # or a person\n```\n### 3. Inputs[]\n```yaml\n{items}\n```"
        ),
        format!("<!--\n```yaml\n{HEADER}\n{items}\n```\n-->\n# Write a post\n"),
    ] {
        let task = read(&text);
        assert_eq!(
            (task.name.as_str(), task.executors().next(), inputs(&task).as_str()),
            ("write-post", Some(ExecutorKind::Agente), "topic string"),
            "{text}"
        );
    }
    assert!(check(&format!("<!--\n{HEADER}\n-->\n"), &[]).problems[0].starts_with("no-task"));
}

#[test]
fn checks_come_in_many_forms() {
    let keys = "pre_condition: The brief exists\nChecklist:\n  - \"[ ] It is short\"\n  acceptance-criteria:\n  - blocker: true\n    criteria: It is true\nveto: none";
    let task = read(&front_matter(keys));
    let checks: Vec<_> = task
        .checklist
        .iter()
        .map(|it| (it.phase, it.description.as_str(), it.blocker.is_some()))
        .collect();
    assert_eq!(
        checks,
        [
            (Phase::Pre, "The brief exists", false),
            (Phase::Post, "It is short", false),
            (Phase::Acceptance, "It is true", true)
        ]
    );
}

#[test]
fn retries_and_estimates_come_in_many_forms() {
    let keys = "Performance:\n  duration_expected: 5-15 minutos\n  cost_estimated: ~3000 tokens\nError_handling:\n  strategy: fail_fast\n  max_retries: 4\n  delay: exponential(base=5s, max=30s)";
    let task = read(&front_matter(keys));
    let retry = task.error_handling.retry;
    assert_eq!(
        (retry.max_attempts, [1, 3, 4].map(|it| retry.wait_after(it).as_secs())),
        (5, [5, 20, 30])
    );
    assert_eq!(
        (task.performance.duration_expected, task.performance.cost_estimated),
        (Some(Duration::from_secs(900)), None)
    );
    let retry =
        read(&front_matter("Error Handling:\n  retry:\n    max_attempts: 2\n    delay: 5s"))
            .error_handling
            .retry;
    assert_eq!(
        retry,
        Retry {
            max_attempts: 2,
            backoff: Backoff::Linear,
            delay: Duration::from_secs(5),
            ..Retry::default()
        }
    );
}

#[test]
fn what_is_not_understood_is_said_and_a_slip_is_still_an_error() {
    for (keys, problem) in [
        (
            "Entrada:\n  - The product and its buyers",
            "not-understood at The: this item has no name",
        ),
        ("Entrada: \"all the volumes so far\"", "not-understood"),
        ("Entrada:\n  - campo: a\n    tipo: deck", "unknown-type at deck"),
        ("Entrada:\n  - campo: a\n    tipo: strnig", "bad-type"),
        ("Entrada:\n  - campo: a\n    tipo: Brand", "missing-file"),
        ("Checklist:\n  - [ ] Fine\nblokcer: true", "misspelt-key"),
        ("model: sonnet", "not-acted-on at sonnet"),
        ("Scripts:\n  - script_path: gone.js", "stale-path at gone.js"),
        ("Saida:\n  - campo: a\n    destino: File (logs/*)", "prose-destination"),
    ] {
        let problems = check(&front_matter(keys), &[]).problems;
        assert!(problems.iter().any(|it| it.starts_with(problem)), "{keys}: {problems:#?}");
    }
}

#[test]
fn defaults_and_keys_with_no_section_keep_their_meaning() {
    let keys = "Entrada: |\n  - tags: Tags (default: a, b)\n  - v: Version (default: 1.10, optional)\ntimeout: 30s\ndepends_on:\n  - a() and b() first\n  - None (not c())";
    let step = check(&front_matter(keys), &[]).plan.steps.remove(0);
    assert_eq!(
        serde_json::json!(step.feeds.iter().map(|it| &it.default).collect::<Vec<_>>()),
        serde_json::json!(["a, b", "1.10"])
    );
    let needs: Vec<_> = step.task.metadata.dependencies.iter().map(ToString::to_string).collect();
    assert_eq!(
        (needs.join(" ").as_str(), step.task.error_handling.timeout),
        ("a() b()", Some(Duration::from_secs(30)))
    );
}
