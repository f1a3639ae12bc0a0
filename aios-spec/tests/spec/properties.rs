//! No text makes the reader, the checker or the renderer panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::layout::LONG;
use crate::memory::{check, input, step};

const PIECES: &[&str] = &[
    "\n",
    "\r\n",
    "\r",
    "\t",
    "  ",
    " ",
    "- ",
    "* ",
    "- [ ] ",
    ":",
    ": ",
    ": |\n",
    "**",
    ":**",
    "`",
    "```",
    "```yaml\n",
    "---\n",
    "# ",
    "## Step 2: ",
    "<!--",
    "\"",
    "'",
    "\\",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "<",
    ">",
    ",",
    ".",
    "|",
    "?",
    "=",
    "!=",
    "${",
    "()",
    "...",
    "é",
    "e\u{301}",
    "漢",
    "🎉",
    "\u{a0}",
    "\u{feff}",
    "\u{2028}",
    "\0",
    "0",
    "1e999",
    "-1",
    "99999999999999999999h",
    "task: ",
    "responsavel_type: Worker\n",
    "logic: ",
    "campo: ",
    "tipo: ",
    "origem: ",
    "destino: ",
    "padrão: ",
    "validação: ",
    "fallback: ",
    "retry: ",
    "cache_key: ",
    "version: ",
    "path: ",
    "\n**Entrada:**\n",
    "\n**Saída:**\n",
    "\n**Template:**\n",
    "\n**Tools:**\n",
    "\n**Scripts:**\n",
    "\n## Performance\n",
    "Step 1",
    "state",
    "File (",
    "object",
    "array<",
    "prices",
    " in ",
    "expect(",
    "N/A",
];

fn noise(most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..most).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_workflow_is_still_read(edits in prop::collection::vec((any::<Index>(), 0..30_usize, noise(5)), 1..6)) {
        let mut text = LONG.to_owned();
        for (place, removed, inserted) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + removed), &inserted);
        }
        let checked = check(&text, &[]);
        prop_assert!(!checked.plan.steps.is_empty() || !checked.problems.is_empty());
    }

    #[test]
    fn noise_after_a_task_never_loses_the_task(rest in noise(60)) {
        prop_assert!(!check(&step(1, &rest), &[]).plan.steps.is_empty());
    }

    #[test]
    fn any_type_that_is_read_is_written_back_the_same(written in noise(8)) {
        let type_of = |written: &str| {
            let plan = check(&step(1, &input("v", written, "config")), &[]).plan;
            plan.steps[0].task.inputs.first().map(|input| input.ty.to_string())
        };
        if let Some(read) = type_of(&written).filter(|read| !read.contains(['\\', '"'])) {
            prop_assert_eq!(type_of(&read), Some(read));
        }
    }
}
