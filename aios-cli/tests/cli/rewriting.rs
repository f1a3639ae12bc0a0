//! `validate --fix` and `migrate`.

use crate::project::{Project, step};

fn as_windows_saves_it(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn fix_makes_only_safe_mends_and_leaves_every_other_byte() {
    let workflow = |required: &str, number, remark, blocker, performance| {
        let input = format!(
            "**Entrada:**\n- campo: n  \n\ttipo: {number}\n\torigem: config # ours{required}\n\n"
        );
        let rest = format!(
            "**Saída:**\n- o: object {remark} (destino: output, persistido: true)\n**Checklist:**\n- [ ] n > 0\n  {blocker}: true\n  tests: a\n**{performance}:**\n"
        );
        as_windows_saves_it(&step("1", "a", &format!("logic: return\n{input}{rest}")))
    };
    let project = Project::empty()
        .with("workflow.md", &workflow("", "nubmer", "of results", "blokcer", "Performence"));
    project.aios(&["validate", "workflow.md"]).exits(1).prints("`--fix` makes 5 mends");
    for made in ["Made 5 mends in 1 file", "Made 0 mends"] {
        project
            .aios(&["validate", "--fix", "workflow.md", "."])
            .exits(1)
            .says(made)
            .prints("unknown key `tests`");
        assert_eq!(
            project.read("workflow.md"),
            workflow("\n\tobrigatório: true", "number", "(of results)", "blocker", "Performance")
        );
    }
}

const OLD: &str = "#### Step 3: Read the brief

task: readBrief()
responsável: Planner

**Entrada:**
**Saída:**
- goal: string (destino: output, persistido: true)

**Validações:**
- ✅ The goal is stated

Some words after it.
";

const NEW: &str = "#### Step 3: Read the brief

task: readBrief()
responsável: Planner
responsavel_type: # TODO: Agente, Worker, Humano or Clone
atomic_layer: # TODO: such as Atom, Content or Strategy

**Entrada:**
# TODO: list each input, or write N/A
**Saída:**
- goal: string (destino: output, persistido: true)

**Checklist:**
- [ ] The goal is stated
  tipo: # TODO: pre-condition or post-condition
  blocker: # TODO: true or false
  validação: # TODO: the check, in JavaScript

**Performance:**
- duration_expected: # TODO
- cost_estimated: # TODO
- cacheable: false

**Error Handling:**
- strategy: # TODO: abort, retry or fallback

Some words after it.
";

#[test]
fn migrate_shows_a_diff_marks_what_it_cannot_know_and_settles() {
    let project = Project::empty().with("workflow.md", &as_windows_saves_it(OLD));
    project.aios(&["migrate", "."]).exits(0).prints("-**Validações:**").says("Add `--write`");
    assert_eq!(project.read("workflow.md"), as_windows_saves_it(OLD));
    for news in ["Changed 1 file. Fill in the 9 places", "nothing to migrate"] {
        project.aios(&["migrate", "--write", "workflow.md"]).exits(0).says(news);
        assert_eq!(project.read("workflow.md"), as_windows_saves_it(NEW));
    }
    project.aios(&["validate", "workflow.md"]).exits(1).prints("Step 3 has no `responsavel_type`");
    project.edit("workflow.md", "responsavel_type:", "responsavel_type: Agente");
    project.aios(&["validate", "workflow.md"]).exits(0).prints("0 errors, 0 warnings");
}
