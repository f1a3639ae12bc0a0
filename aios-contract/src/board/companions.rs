//! The tasks that follow a completed one, to review it and to test it.

use std::path::Path;

use serde_json::{Value, json};

use super::Board;
use crate::list::List;
use crate::row::{Row, Status};
use crate::session::Session;
use crate::terms::Terms;

pub const TEST_CREATOR: &str = "test-creator";

fn usual_prompt(companion: &str) -> &'static str {
    match companion {
        "silent-failure-hunter" => {
            "Look for every way in which this code can fail and tell nobody: an error that is caught and dropped, a \
             promise or a result that nothing looks at, a default that stands in for missing data, a retry with no \
             end, a log line where the caller needed an error. For each, ask what a user would see."
        }
        TEST_CREATOR => {
            "Write tests for what the task added, with the framework and in the style that the project uses already. \
             Cover the usual case, each error and each boundary. Run them. A test must fail if the behaviour is \
             taken out. If one shows a fault in the code, leave the code as it is and reject the task."
        }
        "ui-tester" => {
            "Go through the component as its user would: while it loads, when it is empty, when it fails and when it \
             is full. Check that it works by keyboard alone, that each control has a label, and that long text does \
             not break it. Render it if the project gives you a way to, and say whether you did."
        }
        _ => {
            "Take the task's acceptance criteria one at a time, and find in the code the evidence that each holds. The \
             disk has shown that the files changed, but not that the change is right. Look for stubs, hard-coded \
             results, tests that assert nothing, and work items that were passed over."
        }
    }
}

impl Board {
    /// After a revision they are all due again. Gives their ids.
    pub(super) fn add_companions(&self, list: &mut List, at: usize, terms: &Terms) -> Vec<String> {
        let parent = list.rows[at].clone();
        let rows = terms.companions.iter().filter_map(|name| self.companion(name, &parent, terms));
        let mut ids = Vec::new();
        for mut row in rows {
            ids.push(row.id.clone());
            match list.position(&row.id) {
                Ok(earlier)
                    if list.rows[earlier].status() == Status::InProgress
                        || list.rows[earlier].parent().is_none() => {}
                Ok(earlier) => {
                    list.rows[earlier].notes().iter().for_each(|note| row.add_note(note));
                    Session::forget(&self.project, &self.name, &row.id);
                    list.rows[earlier] = row;
                }
                Err(_) => list.rows.insert((at + ids.len()).min(list.rows.len()), row),
            }
        }
        ids
    }

    /// A test-creator is left out if the task has no code that we know how to name a test for.
    fn companion(&self, name: &str, parent: &Row, terms: &Terms) -> Option<Row> {
        let (of, id) = (&parent.id, format!("{}-{name}", parent.id));
        let test = if name == TEST_CREATOR { Some(terms.test_file()?) } else { None };
        let prompt = self.config.companions.get(name).map_or(usual_prompt(name), |it| &it.prompt);
        let reads: Vec<_> = terms.products().collect();
        let list = shlex::try_quote(&self.name).unwrap_or_default();
        let description = format!(
            "## READ FIRST\nRead each of these whole: {reads}. `aios task show {of}` gives the task that made them, with its \
             acceptance criteria.\n\n\
             ## CURRENT STATE\n{of} ({subject}) has kept its contract, which was to {summary}. Its commands and checkers have \
             passed. Nobody has yet judged whether the work is good, and that is your part.\n\n\
             ## WORK ITEMS\n{prompt}\n\n\
             ## ACCEPTANCE CRITERIA\nYou have looked at every file yourself, and taken nobody's word for it. Approve only if \
             you found nothing that must be mended. If you reject, name the file, the line and what is wrong.\n\n\
             ## VERIFICATION\nNo command decides this task.\n\n\
             ## OUTPUT LOCATION\n{output}\n\n\
             ## TASK MANAGEMENT\nBegin with `aios task start {id}`. To approve, run `aios task complete {id}`. To reject, run \
             `aios task fail {id} --reason \"what must be mended\"`, which sends {of} back with your reason. The list is {list}.\n",
            reads = if reads.is_empty() { "no file remains".into() } else { reads.join(", ") },
            subject = parent.text("subject").split_whitespace().collect::<Vec<_>>().join(" "),
            summary = terms.summary(),
            output = test
                .as_ref()
                .map_or("Change no file: your verdict is all that you give.".into(), |it| format!(
                    "{it}, and no other file."
                )),
        );
        let op =
            |path: &String| if self.project.root.join(path).exists() { "modify" } else { "create" };
        let fields = [
            ("task_id", json!(id)),
            ("subject", json!(format!("{name}: {}", parent.text("subject")))),
            ("assigned_to", json!(name)),
            ("companion_of", json!(of)),
            ("depends_on", json!([of])),
            ("layer", json!("test")),
            ("required_reads", json!(reads)),
            (
                "files_expected",
                Value::from_iter(test.iter().map(|path| json!({ "path": path, "op": op(path) }))),
            ),
            ("description", json!(description)),
            ("status", json!(Status::Pending)),
        ];
        Some(parent.sibling(fields))
    }
}

impl Terms {
    /// Where the test of the task's first source file goes, by its language's custom.
    pub(crate) fn test_file(&self) -> Option<String> {
        self.products().map(Path::new).find_map(|path| {
            let (stem, extension) = (path.file_stem()?.to_str()?, path.extension()?.to_str()?);
            let name = match extension {
                _ if stem.starts_with("test_")
                    || [".test", ".spec", "_test"].iter().any(|it| stem.ends_with(it)) =>
                {
                    return None;
                }
                "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" => format!("{stem}.test.{extension}"),
                "py" => format!("test_{stem}.py"),
                "go" | "rb" => format!("{stem}_test.{extension}"),
                _ => return None,
            };
            Some(path.with_file_name(name).to_string_lossy().into_owned())
        })
    }
}
