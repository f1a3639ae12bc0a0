//! `Contract`. It holds a task list's keys, so it is read as true YAML, by the same code as they are.

use serde_json::{Map, Value};

use super::Reader;
use crate::diagnostic::{Code, closest};
use crate::model::{Contract, StepContract, member, texts};
use crate::syntax::{Section, dedent, fold, is_contract_title};

const KEYS: [&str; 5] = ["layer", "required_reads", "files_expected", "verification", "rollback"];

/// Without any of a contract's keys, a section of that title is only prose.
pub(super) fn is_contract(section: &Section) -> bool {
    let mut labels = section.entries.iter().filter_map(|entry| entry.label);
    is_contract_title(section.title.raw)
        && labels.any(|it| closest(&fold(it.text.raw), KEYS.map(fold)).is_some())
}

impl Reader<'_> {
    pub(super) fn contract(&mut self, section: &Section) -> StepContract {
        let mut problems = Vec::new();
        let object = self.yaml_below(section).map_err(|why| problems.push(why)).unwrap_or_default();
        let mut contract = Contract::read(&object, &mut problems);
        contract.verification = texts(&object, "verification", &mut problems);
        if problems.is_empty() {
            let unknown =
                object.keys().filter(|key| !KEYS.iter().any(|known| fold(known) == fold(key)));
            problems.extend(unknown.map(|key| match closest(key, KEYS) {
                Some(meant) => format!("unknown key `{key}`; did you mean `{meant}`?"),
                None => format!("unknown key `{key}`"),
            }));
        }
        let rolls_back = member(&object, "rollback").map_or(Some(true), Value::as_bool);
        problems.extend(rolls_back.is_none().then(|| "`rollback` should be true or false".into()));
        for problem in problems {
            self.report(
                Code::BadContract,
                section.title.span,
                problem,
                format!("a contract has {}", KEYS.join(", ")),
            );
        }
        StepContract { contract, rolls_back: rolls_back.unwrap_or(true), span: section.title.span }
    }

    /// Its keys may be those of a map, or each the one key of a list's item.
    fn yaml_below(&self, section: &Section) -> Result<Map<String, Value>, String> {
        let listed = section.entries.iter().take_while(|it| {
            it.is_bullet
                || it.indent > 0
                || it.label.is_some_and(|label| !label.text.raw.contains(' '))
        });
        let (Some(first), Some(last)) = (section.entries.first(), listed.last()) else {
            return Err("this contract is empty".into());
        };
        let start = self.text[..first.line.span.range().start].rfind('\n').map_or(0, |at| at + 1);
        let text = dedent(&self.text[start..last.end()].replace('\t', "    "));
        let parts = match crate::data::strict_yaml(&text).map_err(|(_, why)| {
            format!("this contract is not valid YAML: {why} of it; put a command in quotes")
        })? {
            Value::Array(parts) => parts,
            whole => vec![whole],
        };
        let mut object = Map::new();
        for part in parts {
            let Value::Object(members) = part else {
                return Err(format!("{part} is no key of a contract"));
            };
            for (key, value) in members {
                if object.insert(key.clone(), value).is_some() {
                    return Err(format!("`{key}` comes twice"));
                }
            }
        }
        Ok(object)
    }
}
