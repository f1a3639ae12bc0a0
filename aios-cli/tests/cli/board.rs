//! Task lists for the tests of contracts, and an agent's moves on them.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::project::{Project, Ran, finish};

pub fn description(commands: &str) -> String {
    let filler = "é".repeat(700);
    format!(
        "## READ FIRST\n## CURRENT STATE\n{filler}\n## WORK ITEMS\n## ACCEPTANCE CRITERIA\n\
         ## VERIFICATION\n```sh\n{commands}\n```\n## OUTPUT LOCATION\n## TASK MANAGEMENT\n"
    )
}

/// Each of `files` is an op and a path, as in `create a.txt`. `more` adds to the row, or overrides it.
pub fn task(id: &str, files: &[&str], more: Value) -> Value {
    let files = files
        .iter()
        .map(|it| it.split_once(' ').unwrap())
        .map(|(op, path)| json!({ "path": path, "op": op }));
    let mut row = json!({ "task_id": id, "subject": "Work", "layer": "test", "files_expected": Value::from_iter(files), "description": description("true") });
    row.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    row
}

pub fn listing(tasks: &[Value]) -> Project {
    Project::empty().with("task-list.json", &format!("{:#}\n", json!(tasks)))
}

impl Project {
    pub fn task(&self, arguments: &[&str]) -> Ran {
        self.aios(&[&["task"], arguments].concat())
    }

    pub fn started(self, id: &str) -> Project {
        self.task(&["start", id]).exits(0);
        self
    }

    pub fn status(&self, id: &str) -> Value {
        self.task(&["show", id, "--json"]).json()["status"].take()
    }

    pub fn unkept(&self, id: &str) -> Vec<String> {
        self.task(&["verify", id, "--json"]).unkept()
    }

    pub fn fed(&self, arguments: &[&str], stdin: &str) -> Ran {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
        finish(child)
    }

    pub fn git(&self, arguments: &str) {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(shlex::split(arguments).unwrap());
        let output = git
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env_remove("GIT_AUTHOR_NAME")
            .current_dir(self.path(""))
            .output()
            .unwrap();
        assert!(output.status.success(), "git {arguments}: {output:?}");
    }

    pub fn committed(self) -> Project {
        ["init", "add .", "commit -m Start"].into_iter().for_each(|it| self.git(it));
        self
    }

    pub fn remove(&self, name: &str) {
        std::fs::remove_file(self.path(name)).unwrap();
    }
}

impl Ran {
    /// The clauses of a verdict that block, each with its subject.
    #[track_caller]
    pub fn unkept(self) -> Vec<String> {
        let unkept = self.clauses_that(&["failed", "could_not_check"]);
        assert_eq!(self.code, i32::from(!unkept.is_empty()));
        unkept
    }

    #[track_caller]
    pub fn clauses_that(&self, results: &[&str]) -> Vec<String> {
        let verdict = self.json();
        let clauses = verdict["clauses"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| results.iter().any(|result| it["result"] == *result));
        clauses
            .map(|it| {
                ["clause", "subject"]
                    .map(|key| it[key].as_str().unwrap())
                    .join(" ")
                    .trim()
                    .to_owned()
            })
            .collect()
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Ran {
        assert!(self.stdout.contains(text), "{text:?} is not in:\n{}{}", self.stdout, self.stderr);
        self
    }
}
