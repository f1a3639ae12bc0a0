//! The ids of steps inside steps: `7[2]` is an item of 7, `7@2` a round, `7/3` a step of its workflow,
//! and `7~2/3` that step in the workflow's second try. All count from 1.

use aios_spec::plan::Repetition;
use aios_spec::{Plan, StepId};

const MARKS: [char; 4] = ['[', '@', '~', '/'];

/// What the ids of one nested run start with. `number` counts from 0.
pub fn prefix(container: &str, repetition: &Repetition, number: usize) -> String {
    match repetition {
        Repetition::ForEach { .. } => format!("{container}[{}]", number + 1),
        Repetition::Until { .. } => format!("{container}@{}", number + 1),
        Repetition::Once if number == 0 => format!("{container}/"),
        Repetition::Once => format!("{container}~{}/", number + 1),
    }
}

/// An item or a round is one step, whose id is the prefix alone.
pub fn step(prefix: &str, own_id: &str) -> String {
    if prefix.is_empty() || prefix.ends_with('/') {
        format!("{prefix}{own_id}")
    } else {
        prefix.to_owned()
    }
}

pub fn is_within(id: &str, container: &str) -> bool {
    id.strip_prefix(container).is_some_and(|rest| rest.starts_with(MARKS))
}

/// The definition of the step with this id.
pub fn locate<'p>(plan: &'p Plan, id: &str) -> Option<(&'p Plan, StepId)> {
    if let Some(own) = plan.ids().find(|it| *plan[*it].task.id == id) {
        return Some((plan, own));
    }
    let container = plan.steps.iter().find(|it| it.nest.is_some() && is_within(id, &it.task.id))?;
    let (mut nest, mut rest) = (container.nest.as_ref()?, &id[container.task.id.len()..]);
    loop {
        let opening = match nest.repetition {
            Repetition::Once => {
                return locate(
                    &nest.body,
                    rest.strip_prefix('~').map_or(rest, after_number).strip_prefix('/')?,
                );
            }
            Repetition::ForEach { .. } => '[',
            Repetition::Until { .. } => '@',
        };
        rest = after_number(rest.strip_prefix(opening)?).trim_start_matches(']');
        if rest.is_empty() {
            return Some((&nest.body, StepId(0)));
        }
        nest = nest.body[StepId(0)].nest.as_ref()?;
    }
}

fn after_number(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_ascii_digit())
}

/// As one word for a shell.
pub fn quoted(id: &str) -> String {
    shlex::try_quote(id).unwrap_or_default().into_owned()
}
