//! The form, in a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::json;

use crate::humano::reviewing;
use crate::project::{Project, Ran, finish, step, wait_until};

struct Terminal {
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    /// How much of the screen has been read.
    seen: usize,
    run: Child,
}

impl Terminal {
    fn running(project: &Project, typed_ahead: &str, options: &[&str]) -> Terminal {
        let outer = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&outer, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&outer).and_then(|()| unlockpt(&outer)).unwrap();
        let path = ptsname(&outer, Vec::new()).unwrap().into_string().unwrap();
        let inner = File::options().read(true).write(true).open(path).unwrap();
        let mut keyboard = File::from(outer);
        keyboard.write_all(typed_ahead.as_bytes()).unwrap();
        let mut command = project.command(&[&["run", "workflow.md", "--json"], options].concat());
        let run = command
            .env("TERM", "xterm")
            .stdin(inner.try_clone().unwrap())
            .stderr(inner)
            .spawn()
            .unwrap();

        let screen = Arc::<Mutex<Vec<u8>>>::default();
        let (mut output, shown) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shown.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Terminal { keyboard, screen, seen: 0, run }
    }

    fn unread(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()[self.seen..]).into_owned()
    }

    /// Waits for `text`, and then types `keys`.
    fn on(&mut self, text: &str, keys: &str) -> &mut Terminal {
        wait_until(text, || self.unread().contains(text));
        self.seen += self.unread().find(text).unwrap() + text.len();
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    fn finish(self) -> Ran {
        finish(self.run)
    }
}

#[test]
fn it_shows_the_inputs_and_asks_until_each_value_is_right_while_others_work() {
    let project = reviewing("").with("other.sh", "echo chatter >&2; echo done > other");
    project.write(
        "workflow.md",
        &(project.read("workflow.md") + &step("3", "other", "**Scripts:**\n- other.sh")),
    );
    let mut terminal =
        Terminal::running(&project, "yes\n10\n\nyes\n", &["-j1", "-i", "copy=Buy\x1b[2J now"]);
    terminal
        .on("Step 1: Test, for Tests", "")
        .on("copy: Buy now", "")
        .on("review.approved (yes or no): ", "");
    project.wait_for("other");
    terminal
        .on("", "\n")
        .on("this needs a value", "perhaps\n")
        .on("should be `boolean`", "n\n")
        .on("review.score (integer): ", "11\n")
        .on("review.note (string, optional): ", "\n")
        .on("Send this answer?", "y\n")
        .on("breaks its rule", "")
        .on("review.approved", "y\n")
        .on("review.score", "9\n")
        .on("review.note", "ab\x1b[Dc\n")
        .on("arrow keys", "ótimo\nno\n")
        .on("Send this answer?", "y\n");
    let report = terminal.finish().exits(0).json();
    assert_eq!(report["outputs"], json!({"verdict": "ship"}));
    let state = std::fs::read(report["state_file"].as_str().unwrap()).unwrap();
    let state: serde_json::Value = serde_json::from_slice(&state).unwrap();
    assert_eq!(state["review"], json!({"approved": true, "score": 9, "note": "ótimo"}));
}

#[test]
fn ctrl_d_leaves_the_question_for_later() {
    let project = reviewing("");
    let mut terminal = Terminal::running(&project, "", &[]);
    terminal.on("review.approved", "y\n").on("review.score", "\x04").on("aios answer", "");
    assert_eq!(terminal.finish().exits(3).statuses(), ["waiting", "blocked"]);
}

#[test]
fn the_form_closes_when_somebody_else_answers_or_time_runs_out() {
    let project = reviewing("");
    let mut terminal = Terminal::running(&project, "", &[]);
    terminal.on("review.approved", "");
    project.answer("1", &["review.approved=no", "review.score=1"]).exits(0);
    assert_eq!(terminal.finish().exits(0).outputs(), json!({"verdict": "stop"}));

    let project = reviewing("**Error Handling:**\n- timeout: 300ms");
    Terminal::running(&project, "", &[]).finish().exits(1);
}

#[test]
fn a_check_in_prose_is_put_to_the_person_at_the_terminal() {
    let rest = "logic: return { n: 1 }\n**Saída:**\n- n: number\n**Checklist:**\n  post-conditions:\n    - [ ] It looks right\n      blocker: true";
    let project = Project::of(&[step("1", "count", rest)]);
    let mut terminal = Terminal::running(&project, "", &[]);
    terminal
        .on("n: 1", "")
        .on("check1: It looks right", "")
        .on("check1 (yes or no)", "yes\n")
        .on("comment", "\n")
        .on("Send", "y\n");
    assert_eq!(terminal.finish().exits(0).verdicts(0), ["passed by person"]);
}

#[test]
fn missing_inputs_are_asked_for_before_the_run() {
    let inputs = "- n: integer (User Input)\n- word: string (User Input)\n- given: string (User Input)\n- spare: string (User Input, padrão: s)";
    let project = Project::of(&[step(
        "1",
        "a",
        &format!(
            "logic: return {{ all: n + word + given + spare }}\n**Entrada:**\n{inputs}\n**Saída:**\n- all: string"
        ),
    )]);
    let mut terminal = Terminal::running(&project, "", &["-i", "given=g"]);
    terminal
        .on("This needs 2 inputs", "")
        .on("(integer):", "many\n")
        .on("should be `integer`", "3\n")
        .on("(string):", "007\n");
    assert_eq!(terminal.finish().exits(0).outputs(), json!({"all": "3007gs"}));
}
